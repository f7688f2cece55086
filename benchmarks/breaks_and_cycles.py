"""Simulate how often `piecewise` and `periodic` claim a break or a cycle in noise, and how often their intervals cover.

Usage: python benchmarks/breaks_and_cycles.py [DATA_SETS_FOR_EACH_CELL]. Every data set has 100 rows.
"""

import sys
from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import curvewise as cw
from curvewise.plugin import Array, GroupFit

N = 100
MODELS = {
    "bend": cw.model("piecewise", min_rows=5),
    "step": cw.model("piecewise", flat="all", min_rows=5),
    "cycle": cw.model("periodic"),
}
TRUTHS: dict[str, tuple[Callable[[Array], Array], str, float]] = {
    "bend": (lambda x: x - 1.5 * np.maximum(x - 5, 0), "knot_1", 5),
    "step": (lambda x: 1.5 * (x >= 5), "knot_1", 5),
    "cycle": (lambda x: np.sin(np.pi * x), "period", 2),
}


def fit(x: Array, y: Array, model: str) -> GroupFit:
    return cw.fit(pd.DataFrame({"x": x, "y": y}), x="x", y="y", model=MODELS[model]).groups[0]


def noises(rng: np.random.Generator) -> dict[str, tuple[Array, Array]]:
    x, time, errors = rng.uniform(1, 10, N), np.arange(float(N)), rng.normal(size=2 * N)
    return {
        "even scatter": (x, errors[:N]),
        "scatter that grows 37-fold": (x, errors[:N] * np.exp(0.4 * x)),
        "AR(1) of 0.8": (time, lfilter([1], [1, -0.8], errors)[N:]),
        "random walk": (time, errors[:N].cumsum()),
        "yes/no": (x, 1.0 * (errors[:N] > 0.5)),
    }


def main(each: int = 400) -> None:
    rng, claims, covered = np.random.default_rng(0), [], []
    for _ in range(each):
        for noise, (x, y) in noises(rng).items():
            openings = {model: fit(x, y, model).call("interpret")[0] for model in MODELS}
            claims.append({"noise": noise} | {model: "no clear evidence" not in openings[model] for model in MODELS})
        for sd in (0.5, 1, 2):
            x, row = rng.uniform(1, 10, N), {"noise sd": sd}
            for model, (truth, term, value) in TRUTHS.items():
                found = fit(x, truth(x) + rng.normal(0, sd, N), model).quantity(term)
                row[model] = found.low <= value <= found.high
            covered.append(row)
    print(f"Claims made of noise, %\n{100 * pd.DataFrame(claims).groupby('noise', sort=False).mean()}\n")
    print(f"Coverage of 95% intervals, %\n{100 * pd.DataFrame(covered).groupby('noise sd').mean()}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
