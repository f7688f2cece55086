"""How often the verdict is right on simulated data, beside the usual rules. Exits with 1 if it misses a target."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import signal, special
from simulation import arguments, generator, marked, print_table, run

import curvewise as cw

Array = NDArray[np.float64]
Columns = dict[str, Any]
SIZES = (50, 300)
SMOOTHERS = ("gam", "spline", "loess")


@dataclass(frozen=True)
class Case:
    draw: Callable[[np.random.Generator, int], Columns]
    right: Callable[[cw.Fit], bool] = lambda fit: fit.curve.shape == "straight"
    """Whether a fit is of the true family."""
    keywords: dict[str, Any] = field(default_factory=dict)


def of(family: str, **options: Any) -> Callable[[cw.Fit], bool]:
    def is_right(fit: cw.Fit) -> bool:
        return fit.model.family == family and all(fit.model.options[name] == value for name, value in options.items())

    return is_right


def is_smoother(fit: cw.Fit) -> bool:
    return fit.model.family in SMOOTHERS


def noisy(
    truth: Callable[[Array], Array],
    noise: Callable[[np.random.Generator, Array], Array] = lambda rng, x: rng.normal(size=len(x)),
    places: Callable[[np.random.Generator, int], Array] = lambda rng, n: rng.uniform(1, 10, n),
) -> Callable[[np.random.Generator, int], Columns]:
    """The noise has half the signal's standard deviation."""

    def draw(rng: np.random.Generator, n: int) -> Columns:
        x = places(rng, n)
        return {"x": x, "y": truth(x) + (truth(x).std() / 2 or 1) * noise(rng, x)}

    return draw


def line(x: Array) -> Array:
    return x


def evenly(rng: np.random.Generator, n: int) -> Array:
    return np.linspace(1, 10, n)


def ar1(rng: np.random.Generator, x: Array) -> Array:
    return np.asarray(signal.lfilter([0.6], [1, -0.8], rng.normal(size=len(x) + 100))[100:])


def multiplied(truth: Callable[[Array], Array]) -> Callable[[np.random.Generator, int], Columns]:
    def draw(rng: np.random.Generator, n: int) -> Columns:
        x = rng.uniform(1, 10, n)
        return {"x": x, "y": truth(x) * np.exp(rng.normal(0, 0.3, n))}

    return draw


def bump(x: Array, centre: float, width: float) -> Array:
    return np.exp(-(((x - centre) / width) ** 2) / 2)


def three_groups(rng: np.random.Generator, n: int) -> Columns:
    x, group = rng.uniform(1, 10, n), np.arange(n) % 3
    return {"x": x, "y": 2 * group + (1 + group / 2) * x + rng.normal(0, 1.3, n), "group": group}


def many_groups(rng: np.random.Generator, n: int) -> Columns:
    """Twenty groups of n rows each, with a slope so weak that a searched step or cycle could pass for it."""
    x, group = rng.uniform(1, 10, 20 * n), np.arange(20 * n) % 20
    return {"x": x, "y": group / 10 + x / 10 + rng.normal(0, 1, 20 * n), "group": group}


def clustered(rng: np.random.Generator, n: int, within: float) -> Columns:
    """Units of 5 or 10 rows, whose own levels hold half the noise. x varies `within` a unit by this share."""
    unit = np.arange(n) // (5 if n < 100 else 10)
    x = (1 - within) * rng.uniform(1, 10, n)[unit] + within * rng.uniform(1, 10, n)
    return {"x": x, "y": x + x.std() / 8**0.5 * (rng.normal(size=n)[unit] + rng.normal(size=n)), "unit": unit}


def yes_no(rng: np.random.Generator, n: int) -> Columns:
    x = rng.uniform(1, 10, n)
    return {"x": x, "y": (rng.random(n) < special.expit(0.6 * (x - 5.5))).astype(float)}


def counts(rng: np.random.Generator, n: int) -> Columns:
    x = rng.uniform(1, 10, n)
    return {"x": x, "y": rng.negative_binomial(5, 5 / (5 + np.exp(0.5 + 0.25 * x)))}


def with_covariate(rng: np.random.Generator, n: int) -> Columns:
    x = rng.uniform(1, 10, n)
    z = (x - 5.5) ** 2 / 6 + rng.normal(size=n)
    return {"x": x, "y": x + z + rng.normal(0, 1.3, n), "z": z}


def surveyed(rng: np.random.Generator, n: int) -> Columns:
    return noisy(line)(rng, n) | {"weight": rng.lognormal(0, 1, n)}


def over_decades(rng: np.random.Generator, n: int) -> Columns:
    x = 10 ** rng.uniform(0, 3, n)
    return {"x": x, "y": x * rng.lognormal(0, 0.5, n)}


def pasted_twice(rng: np.random.Generator, n: int) -> Columns:
    return {name: np.tile(column, 2) for name, column in noisy(line)(rng, n).items()}


def wild_at_edge(rng: np.random.Generator, x: Array) -> Array:
    return np.asarray(rng.normal(size=len(x)) + rng.choice([-10, 10]) * (x == x.max()))


TEN = {
    "flat": Case(noisy(np.zeros_like), lambda fit: fit.curve.shape == "flat"),
    "x": Case(noisy(line)),
    "ln x": Case(noisy(np.log), of("log", of="x")),
    "−(x − 6.5)²": Case(noisy(lambda x: -((x - 6.5) ** 2)), of("poly", degree=2)),
    "x − 1.5(x − 5)₊": Case(noisy(lambda x: x - 1.5 * np.maximum(x - 5, 0)), of("piecewise", jumps=False)),
    "1 − e^(−0.6x)": Case(noisy(lambda x: 1 - np.exp(-0.6 * x)), of("nls", curve="asymptotic")),
    "1/(1 + e^(−1.5(x − 5.5)))": Case(noisy(lambda x: special.expit(1.5 * (x - 5.5))), of("nls", curve="logistic4")),
    "sin(2πx/3)": Case(noisy(lambda x: np.sin(2 * np.pi * x / 3)), of("periodic")),
    "2e^(0.35x), 30% noise": Case(multiplied(lambda x: 2 * np.exp(0.35 * x)), of("log", of="y")),
    "two bumps on a trend": Case(noisy(lambda x: 0.15 * x + 2 * bump(x, 3, 0.5) + 1.5 * bump(x, 7, 1)), is_smoother),
}
# No threshold of the verdict was set with these in view.
UNTUNED = {
    "10x/(1.5 + x)": Case(noisy(lambda x: 10 * x / (1.5 + x)), of("nls", curve="michaelis_menten")),
    "a step at 4": Case(noisy(lambda x: 1.0 * (x > 4)), of("piecewise", jumps=True)),
    "(x − 2)(x − 5)(x − 9)": Case(noisy(lambda x: (x - 2) * (x - 5) * (x - 9)), of("poly", degree=3)),
    "e^(−0.25x) − e^(−0.7x)": Case(noisy(lambda x: np.exp(-0.25 * x) - np.exp(-0.7 * x)), of("nls", curve="oral_dose")),
    "3x^1.8, 30% noise": Case(multiplied(lambda x: 3 * x**1.8), of("log", of="both")),
    "0.3x + cos(2πx/1.7)": Case(noisy(lambda x: 0.3 * x + np.cos(2 * np.pi * x / 1.7)), of("periodic")),
    "2(x − 7)₊": Case(noisy(lambda x: 2 * np.maximum(x - 7, 0)), of("piecewise", jumps=False)),
}
# Each with the most often, in percent, that it may be called curved at the two sizes.
LINES: dict[str, tuple[Case, tuple[float, float] | None]] = {
    "fanning noise": (Case(noisy(line, lambda rng, x: rng.normal(size=len(x)) * x / 6)), (5, 4)),
    "heavy-tailed noise": (Case(noisy(line, lambda rng, x: rng.standard_t(3, len(x)) / 3**0.5)), (5, 4)),
    "three groups": (Case(three_groups, keywords={"group": "group"}), (8, 5)),
    "clusters, one x each": (Case(partial(clustered, within=0), keywords={"cluster": "unit"}), (8, 5)),
    "clusters, x varying within": (Case(partial(clustered, within=1), keywords={"cluster": "unit"}), (8, 5)),
    "a yes/no response": (Case(yes_no), (8, 5)),
    "AR(1) 0.8 noise": (Case(noisy(line, ar1, evenly)), (8, 4)),
    "clusters that are not declared": (Case(partial(clustered, within=0.2)), None),
    "a weak slope, in 20 groups of n rows": (Case(many_groups, keywords={"group": "group"}), None),
    "survey weights": (Case(surveyed, keywords={"weights": "weight"}), None),
    "x over three decades, and noise in proportion": (Case(over_decades), None),
    "every row pasted twice": (Case(pasted_twice), None),
    "one wild point at the edge": (Case(noisy(line, wild_at_edge)), None),
    "a curved covariate": (Case(with_covariate, keywords={"covariates": ["z"]}), None),
    "overdispersed counts": (Case(counts, keywords={"distribution": "poisson"}), None),
}
CASES = TEN | UNTUNED | {name: case for name, (case, _) in LINES.items()}
RULES = ("verdict", "aicc", "cv_rmse")


def trial(name: str, n: int, seed: int, with_cv: int, replicate: int) -> dict[tuple[str, str], bool]:
    """What each rule made of one data set. The verdict does not use the folds, so most data sets go without them."""
    case = CASES[name]
    columns = case.draw(generator(seed, f"{name} {n}", replicate), n)
    comparison = cw.compare(columns, "x", "y", cv=10 * (replicate < with_cv), **case.keywords)
    fits, verdict, table = comparison.fits, comparison.verdict, comparison.table.set_index("model")
    found = {("verdict", "shortlisted"): any(case.right(fits[label]) for label in verdict.shortlist)}
    for rule in RULES:
        if rule != "verdict" and table[rule].isna().all():
            continue
        pick = comparison.recommended if rule == "verdict" else fits[table[rule].idxmin()]
        shape = verdict.shape if rule == "verdict" or pick is None else pick.curve.shape
        found |= {(rule, each): shape == each for each in ("curved", "straight")}
        found[rule, "named"] = pick is not None and case.right(pick)
    return found


def main() -> int:
    parser = arguments(__doc__, replicates=500)
    parser.add_argument("--with-cv", type=int, default=50, help="data sets in each cell that are cross-validated")
    given = parser.parse_args()
    results = {
        (name, n): run(partial(trial, name, n, given.seed, given.with_cv), given.replicates, given.jobs)
        for name in CASES
        for n in SIZES
    }

    def percent(names: Sequence[str], n: int, rule: str, outcome: str) -> float:
        seen = [found[rule, outcome] for name in names for found in results[name, n] if (rule, outcome) in found]
        return 100 * float(np.mean(seen)) if seen else np.nan

    def pair(names: Sequence[str], rule: str, outcome: str) -> str:
        values = [percent(names, n, rule, outcome) for n in SIZES]
        return "" if np.isnan(values).all() else " / ".join(f"{value:.0f}" for value in values)

    measures = [
        ("Noise called curved", ["flat"], "curved", (2, 1.5)),
        ("A line called curved", ["x"], "curved", (5, 4)),
        *((f"… with {name}", [name], "curved", target) for name, (_, target) in LINES.items()),
        ("A plain line called straight", ["x"], "straight", (90, 95)),
        ("True family named, ten truths", list(TEN), "named", (75, 93)),
        ("Shortlist holds the truth, ten truths", list(TEN), "shortlisted", (96, 99)),
        ("True family named, untuned truths", list(UNTUNED), "named", (75, 93)),
        ("Shortlist holds the truth, untuned truths", list(UNTUNED), "shortlisted", (96, 99)),
    ]
    rows, misses = [], 0
    for title, names, outcome, targets in measures:
        sign, values = (-1 if outcome == "curved" else 1), [percent(names, n, "verdict", outcome) for n in SIZES]
        met = [targets is None or sign * (value - targets[at]) >= -1e-9 for at, value in enumerate(values)]
        misses += met.count(False)
        target = f"{'≤' if sign < 0 else '≥'} {targets[0]} / {targets[1]}" if targets else "none"
        ours = " / ".join(map(marked, values, met))
        rows.append([title, target, ours, *(pair(names, rule, outcome) for rule in RULES[1:])])

    with_cv = min(given.with_cv, given.replicates)
    print(f"Percent, at n = {SIZES[0]} / {SIZES[1]}. Seed {given.seed}; {given.replicates} data sets in each cell,")
    print(f"of which the first {with_cv} were cross-validated.\n")
    print_table(["Measure", "Target", "Verdict", "Lowest AICc", "Lowest cross-validated error"], rows)
    print_table(
        ["Truth", "Called curved", "Named", "On the shortlist", "Named by AICc", "Named by cross-validation"],
        (
            [
                name + " (untuned)" * (name in UNTUNED),
                *(pair([name], "verdict", outcome) for outcome in ("curved", "named", "shortlisted")),
                *(pair([name], rule, "named") for rule in RULES[1:]),
            ]
            for name in TEN | UNTUNED
        ),
    )
    return int(misses > 0)


if __name__ == "__main__":
    sys.exit(main())
