"""How often each check warns on clean data, and on data made to have its fault.

Run `python benchmarks/checks.py [DATA_SETS]`. It prints the two tables of docs/checks.md.
"""

import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import curvewise as cw

SIZES = (50, 300)


@dataclass
class Draw:
    """The makings of one data set: x uniform on 1 to 10, standard normal noise, three groups and a covariate."""

    n: int
    rng: np.random.Generator

    def __post_init__(self) -> None:
        self.x, self.noise = self.rng.uniform(1, 10, self.n), self.rng.normal(size=self.n)
        self.group, self.z = self.rng.permutation(self.n) % 3, self.rng.normal(size=self.n)
        self.unit, self.steps = self.rng.permutation(self.n) // 5, np.linspace(1, 10, self.n)
        self.unit_effect = self.rng.normal(size=self.n)[self.unit]
        self.doses = 1.0 + 2 * (self.rng.permutation(self.n) % 5)
        self.drifting = lfilter([0.6], [1, -0.8], self.rng.normal(size=self.n + 50))[50:]

    def fit(self, y: Any, x: Any = None, model: str = "linear", **keywords: Any) -> cw.Fit:
        columns = {"x": self.x if x is None else x, "y": y, "g": self.group, "z": self.z, "unit": self.unit}
        return cw.fit(pd.DataFrame(columns), "x", "y", model, **keywords)

    def with_row(self, x: float, miss: float) -> cw.Fit:
        self.x[0], self.noise[0] = x, miss
        return self.fit(self.x + self.noise)

    def weighted(self) -> cw.Fit:
        self.z = np.exp(self.z)
        return self.fit(self.x + self.noise / self.z**0.5, weights="z")


Case = Callable[[Draw], cw.Fit]

CLEAN: dict[str, Case] = {
    "a line": lambda d: d.fit(10 + d.x + d.noise),
    "a quadratic": lambda d: d.fit(d.x**2 / 5 - 9 + d.noise, model="poly"),
    "a smoother": lambda d: d.fit(3 * np.log(d.x) - 9 + d.noise, model="gam"),
    "three groups": lambda d: d.fit(d.x * (1 + d.group) - 9 + d.noise, group="g"),
    "covariates": lambda d: d.fit(d.x + d.z + d.group - 9 + d.noise, covariates=["z", "g"]),
    "weights": Draw.weighted,
    "clusters": lambda d: d.fit(d.x + d.unit_effect - 9 + d.noise, cluster="unit"),
    "five doses": lambda d: d.fit(10 + d.doses + d.noise, d.doses),
    "dates": lambda d: d.fit(10 + d.steps + d.noise, pd.date_range("2020", periods=d.n)),
    "log y": lambda d: d.fit(np.exp(0.3 * d.x + 0.3 * d.noise), model="log of=y"),
    "yes/no": lambda d: d.fit(d.rng.logistic(size=d.n) < 0.5 * (d.x - 5)),
    "Poisson": lambda d: d.fit(d.rng.poisson(np.exp(0.3 * d.x)), distribution="poisson"),
    "gamma": lambda d: d.fit(d.rng.gamma(5, np.exp(0.3 * d.x)), distribution="gamma"),
}

# Data with another fault, which must not be blamed on the curve.
RIGHT_CURVE: dict[str, Case] = {
    "fanning noise": lambda d: d.fit(d.x + d.x * d.noise),
    "fanning noise at five doses": lambda d: d.fit(d.doses + d.doses * d.noise, d.doses),
    "heavy tails": lambda d: d.fit(d.x + d.rng.standard_t(3, d.n)),
    "AR(1) noise of 0.8": lambda d: d.fit(d.steps + d.drifting, d.steps),
    "AR(1) noise of 0.8 plus white noise": lambda d: d.fit(d.steps + d.drifting + 0.7 * d.noise, d.steps),
}

FAULTY: dict[str, tuple[str, Case]] = {
    "curvature": ("a line fitted to 5·ln x", lambda d: d.fit(5 * np.log(d.x) + 0.7 * d.noise)),
    "lack_of_fit": (
        "one of five doses off by 2.5 SD",
        lambda d: d.fit(d.doses + 2.5 * (d.doses == 5) + d.noise, d.doses),
    ),
    "hidden_curve": ("a line fitted to a U", lambda d: d.fit((d.x - d.x.mean()) ** 2 / 3 + d.noise)),
    "covariates": (
        "a covariate that acts as its square",
        lambda d: d.fit(d.x + 1.5 * d.z**2 + d.noise, covariates=["z"]),
    ),
    "unused_column": (
        "three straight groups that pool into a bend",
        lambda d: d.fit((x := d.x / 2 + 3 * d.group) + 8 * (d.group == 1) + d.noise, x, "poly"),
    ),
    "repeated_unit": (
        "five rows a unit, at nearly one x",
        lambda d: d.fit((x := d.steps[5 * d.unit] + d.z / 5) + 2 * d.unit_effect + d.noise, x),
    ),
    "flexibility": (
        "a spline of n/2 terms (60 at most) on a line",
        lambda d: d.fit(d.x + d.noise, model=f"spline df={min(d.n // 2, 60)}"),
    ),
    "influence": ("one row off by 7 SD", lambda d: d.with_row(9, 7)),
    "support": ("no rows in the middle third of x", lambda d: d.fit((x := d.x + 5 * (d.x > 5)) + d.noise, x)),
    "bounds": ("a line fitted to a decay", lambda d: d.fit(np.exp(-0.6 * d.x + 0.1 * d.noise))),
    "distribution": ("counts taken as normal", lambda d: d.fit(d.rng.poisson(np.exp(0.45 * d.x - 1.5)), model="poly")),
    "dispersion": (
        "counts with three times the Poisson variance",
        lambda d: d.fit(d.rng.negative_binomial(np.exp(1 + 0.2 * d.x) / 2, 1 / 3), distribution="poisson"),
    ),
    "spread": ("SD in proportion to x", RIGHT_CURVE["fanning noise"]),
    "group_spread": (
        "one group with four times the SD",
        lambda d: d.fit(d.x + d.noise * (1 + 3 * (d.group == 0)), group="g"),
    ),
    "normality": ("exponential noise", lambda d: d.fit(d.x + d.rng.exponential(size=d.n))),
    "serial": ("AR(1) noise of 0.8", RIGHT_CURVE["AR(1) noise of 0.8"]),
    "row_order": ("a drift of 3 SD down the table", lambda d: d.fit(d.x + d.steps / 3 + d.noise)),
}


def warnings(case: Case, n: int, data_sets: int, seed: int = 0) -> tuple[Counter[str], Counter[str]]:
    """For each check, how many of the data sets it warned of and how many it applied to. "any" counts every check."""
    warned: Counter[str] = Counter()
    applied: Counter[str] = Counter(any=data_sets)
    for index in range(data_sets):
        table = case(Draw(n, np.random.default_rng([seed, n, index]))).diagnose()
        names = table["check"][table["status"] == "warning"].tolist()
        warned.update([*names, "any"] if names else [])
        applied.update(table["check"][table["status"] != "not_applicable"])
    return warned, applied


def main(data_sets: int) -> None:
    clean = {
        (name, n): warnings(case, n, data_sets, seed) for seed, (name, case) in enumerate(CLEAN.items()) for n in SIZES
    }

    def rates(check: str, n: int) -> tuple[float, float]:
        found = [(warned[check], applied[check]) for (_, size), (warned, applied) in clean.items() if size == n]
        return 100 * sum(w for w, _ in found) / max(sum(a for _, a in found), 1), 100 * max(
            w for w, _ in found
        ) / data_sets

    print("| Check | False alarms, % | In the worst setting, % | Fault | Found, % |\n|---|---|---|---|---|")
    for check, (fault, case) in {**FAULTY, "any": ("", None)}.items():
        overall, worst = zip(*(rates(check, n) for n in SIZES), strict=True)
        found = [100 * warnings(case, n, data_sets)[0][check] / data_sets for n in SIZES if case]
        cells = [_pair(overall, 1), _pair(worst, 1), fault, _pair(found, 0)]
        print(f"| {f'`{check}`' if case else 'Any check'} | {' | '.join(cells)} |")
    print("\n| A true line with | `curvature` or `lack_of_fit` blames the curve, at most % |\n|---|---|")
    for name, case in RIGHT_CURVE.items():
        counts = [warnings(case, n, data_sets)[0] for n in SIZES]
        blamed = [100 * (each["curvature"] + each["lack_of_fit"]) / data_sets for each in counts]
        print(f"| {name} | {_pair(blamed, 1)} |")


def _pair(values: Any, digits: int) -> str:
    return " / ".join(f"{value:.{digits}f}" for value in values)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 200)
