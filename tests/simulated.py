"""Small seeded tables that many tests share."""

import numpy as np
import pandas as pd

# One model of each kind, all of which suit `bend`.
MODELS = [
    "linear",
    "log",
    "log of=y",
    "log of=both",
    "poly degree=3",
    "transform x=sqrt y=sqrt",
    "transform x=reciprocal y=boxcox",
    "piecewise n_knots=1",
    "spline",
    "gam",
    "loess span=0.6",
    "periodic",
    "nls curve=asymptotic",
]


def table(truth, n=100, noise=1.0, seed=0, low=1, high=10):
    rng = np.random.default_rng(seed)
    x = rng.uniform(low, high, n)
    return pd.DataFrame({"x": x, "y": truth(x) + rng.normal(0, noise, n)})


def bend(n=120, seed=0):
    """A curve that levels off, with a group, a covariate, a category, weights and clusters to choose from."""
    rng = np.random.default_rng(seed)
    x, z, g = rng.uniform(1, 10, n), rng.normal(5, 1, n), rng.choice(["a", "b"], n)
    y = 30 - 20 * np.exp(-0.4 * x) + 2 * (g == "b") + 0.5 * z + rng.normal(0, 0.8, n)
    extras = {"kind": rng.choice(["p", "q", "r"], n), "w": rng.uniform(0.5, 2, n), "unit": rng.integers(12, size=n)}
    return pd.DataFrame({"x": x, "y": y, "z": z, "g": g, **extras})


def row(frame, **where):
    """The one row of a result that has these values."""
    for column, value in where.items():
        frame = frame[frame[column] == value]
    assert len(frame) == 1, frame
    return frame.iloc[0]
