"""How often default 95% intervals hold the truth, on simulated data. Exits with 1 if one is outside 92 to 98%."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import signal, special
from simulation import arguments, generator, marked, print_table, run

import curvewise as cw

Array = NDArray[np.float64]
Truth = Callable[[Array], Array]
LOWEST, HIGHEST = 92, 98
ROWS, SERIES_ROWS, LINKED_ROWS, ROWS_PER_UNIT = 100, 300, 200, 5
NOISES = ("even", "fanning", "clusters")
PLACES = np.array([2.0, 5.5, 9.0])
NEW_ROWS = 200


@dataclass(frozen=True)
class Measure:
    model: str
    truth: Truth
    covered: Callable[[cw.Fit, Truth, Callable[[Array], Array]], float]
    """The share of intervals that hold the truth, given the fit, the true curve, and a way to draw new noise."""


def holds(table: pd.DataFrame, truth: Array | float) -> float:
    """A missing interval counts as a miss."""
    return float(((table["low"] <= truth) & (truth <= table["high"])).mean()) if len(table) else 0.0


def mean(at: Array, fit: cw.Fit, truth: Truth, _: object) -> float:
    return holds(fit.predict(at), truth(at))


def new_row(at: float, fit: cw.Fit, truth: Truth, noise: Callable[[Array], Array]) -> float:
    x = np.full(NEW_ROWS, at)
    low, high = fit.predict([at], interval="prediction").loc[0, ["low", "high"]]
    y = truth(x) + noise(x)
    return float(np.mean((low <= y) & (y <= high)))


def slope(at: Array, fit: cw.Fit, truth: Truth, _: object) -> float:
    return holds(fit.slope(at), (truth(at + 1e-6) - truth(at - 1e-6)) / 2e-6)


def term(table: str, name: str, value: float, fit: cw.Fit, *_: object) -> float:
    return holds(getattr(fit, table).query("term == @name"), value)


def line(x: Array) -> Array:
    return x


def hump(x: Array) -> Array:
    return -((x - 6.5) ** 2) / 4


def hinge(x: Array) -> Array:
    return x - 2 * np.maximum(x - 5, 0)


def saturating(x: Array) -> Array:
    return 20 * x / (3 + x)


def wave(x: Array) -> Array:
    return 2 * np.sin(x)


MEASURES = {
    "Mean of a line, at x = 2": Measure("linear", line, partial(mean, PLACES[:1])),
    "Mean of a line, at x = 9": Measure("linear", line, partial(mean, PLACES[2:])),
    "Mean of a quadratic, at three x": Measure("poly", hump, partial(mean, PLACES)),
    "Mean of a smooth, at 17 x": Measure("gam", wave, partial(mean, np.linspace(1.5, 9.5, 17))),
    "New row, at x = 2": Measure("linear", line, partial(new_row, 2.0)),
    "New row, at x = 9": Measure("linear", line, partial(new_row, 9.0)),
    "Slope of a line": Measure("linear", line, partial(slope, PLACES[:1])),
    "Slope of a quadratic, at three x": Measure("poly", hump, partial(slope, PLACES)),
    "Knot": Measure("piecewise n_knots=1", hinge, partial(term, "quantities", "knot_1", 5.0)),
    "Vertex": Measure("poly", hump, lambda fit, *_: holds(fit.turning_points(), 6.5)),
    "Michaelis–Menten km": Measure("nls curve=michaelis_menten", saturating, partial(term, "coefficients", "km", 3.0)),
    "Michaelis–Menten vmax": Measure(
        "nls curve=michaelis_menten", saturating, partial(term, "coefficients", "vmax", 20.0)
    ),
}
SERIES = {"AR(1) 0.8": (0.8, 0.0), "AR(1) 0.5": (0.5, 0.0), "AR(1) 0.8 plus as much white noise": (0.8, 1.0)}
# Here a measure's truth is on the log or log-odds scale.
LINKED_MEASURES = {
    "Mean of a line, at three x": Measure("linear", lambda x: x / 3 - 1.5, partial(mean, PLACES)),
    "Slope of a line, at three x": Measure("linear", lambda x: x / 3 - 1.5, partial(slope, PLACES)),
    "Mean of a quadratic, at three x": Measure("poly", lambda x: 1.5 + hump(x) / 2, partial(mean, PLACES)),
    "Mean of a smooth, at 17 x": Measure("gam", lambda x: 0.6 * wave(x), partial(mean, np.linspace(1.5, 9.5, 17))),
    "Knot": Measure("piecewise n_knots=1", lambda x: 0.7 * hinge(x) - 1.5, partial(term, "quantities", "knot_1", 5.0)),
}
RESPONSES = {
    "Yes/no": ("binomial", special.expit, lambda rng, mean: rng.binomial(1, mean)),
    "Counts": ("poisson", np.exp, lambda rng, mean: rng.poisson(mean)),
    "Overdispersed counts": ("poisson", np.exp, lambda rng, mean: rng.negative_binomial(2, 2 / (2 + mean))),
    "Gamma": ("gamma", np.exp, lambda rng, mean: rng.gamma(3, mean / 3)),
}


def trial(name: str, kind: str, seed: int, replicate: int) -> float:
    measure, rng = MEASURES[name], generator(seed, f"{name} {kind}", replicate)

    def noise(x: Array) -> Array:
        return rng.normal(size=len(x)) * (x / 6 if kind == "fanning" else 1)

    x, unit = rng.uniform(1, 10, ROWS), np.arange(ROWS) // ROWS_PER_UNIT
    errors = noise(x)
    if kind == "clusters":
        # A unit's rows lie near each other along x, and its own level holds half the noise.
        x = np.clip(x[unit] + rng.normal(0, 0.5, ROWS), 0.5, 10.5)
        errors = (errors + rng.normal(size=ROWS)[unit]) / 2**0.5
    columns = {"x": x, "y": measure.truth(x) + errors} | ({"unit": unit} if kind == "clusters" else {})
    fit = cw.fit(columns, "x", "y", measure.model, cluster="unit" if kind == "clusters" else None)
    return measure.covered(fit, measure.truth, noise)


def series_trial(name: str, seed: int, replicate: int) -> float:
    (carry, white), rng = SERIES[name], generator(seed, name, replicate)
    x = np.linspace(1, 10, SERIES_ROWS)
    noise = signal.lfilter([(1 - carry**2) ** 0.5], [1, -carry], rng.normal(size=len(x) + 100))[100:]
    fit = cw.fit({"x": x, "y": x + noise + white * rng.normal(size=len(x))}, "x", "y", "linear")
    return slope(PLACES[:1], fit, line, None)


def response_trial(name: str, response: str, seed: int, replicate: int) -> float:
    measure, (distribution, inverse_link, draw) = LINKED_MEASURES[name], RESPONSES[response]
    rng = generator(seed, f"{name} {response}", replicate)

    def truth(x: Array) -> Array:
        return inverse_link(measure.truth(x))

    x = rng.uniform(1, 10, LINKED_ROWS)
    fit = cw.fit({"x": x, "y": draw(rng, truth(x))}, "x", "y", measure.model, distribution=distribution)
    return measure.covered(fit, truth, np.zeros_like)


def main() -> int:
    given = arguments(__doc__, replicates=1000).parse_args()
    misses = []

    def cell(work: Callable[[int], float]) -> str:
        percent = 100 * float(np.mean(run(work, given.replicates, given.jobs)))
        misses.append(not LOWEST <= percent <= HIGHEST)
        return marked(percent, not misses[-1])

    print(f"Percent covered; the target is {LOWEST} to {HIGHEST}. Seed {given.seed}; ", end="")
    print(f"{given.replicates} data sets in each cell.\n")
    print_table(
        [f"Interval, n = {ROWS}", "Even noise", "Fanning noise", f"{ROWS // ROWS_PER_UNIT} clusters"],
        ([name, *(cell(partial(trial, name, kind, given.seed)) for kind in NOISES)] for name in MEASURES),
    )
    print_table(
        [f"Noise about a trend, n = {SERIES_ROWS}", "Slope"],
        ([name, cell(partial(series_trial, name, given.seed))] for name in SERIES),
    )
    print_table(
        [f"Interval, n = {LINKED_ROWS}", *RESPONSES],
        (
            [name, *(cell(partial(response_trial, name, response, given.seed)) for response in RESPONSES)]
            for name in LINKED_MEASURES
        ),
    )
    return int(any(misses))


if __name__ == "__main__":
    sys.exit(main())
