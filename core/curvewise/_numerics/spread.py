"""How the noise grows or shrinks along x: a log variance that is quadratic in the rank of x."""

from dataclasses import dataclass

import numpy as np

from curvewise._contract.data import Array

# Squared residuals are pooled into at most this many slices of x, which keeps the fit's cost flat.
SLICES = 100


@dataclass(frozen=True, eq=False)
class Spread:
    x: Array
    variance: Array
    degree: int
    """0 when the noise is even."""

    def __call__(self, x: Array) -> Array:
        return np.interp(x, self.x, self.variance)


def fit_spread(x: Array, residuals: Array, price: float | None = None) -> Spread:
    """Each term must lower the deviance by `price`, which is ln n unless given."""
    n = len(x)
    order = slice(None) if (x[1:] >= x[:-1]).all() else np.argsort(x)
    x, squares = x[order], residuals[order] ** 2
    starts = np.unique(np.searchsorted(x, x[np.linspace(0, n, SLICES, endpoint=False).astype(int)]))
    counts = np.diff(starts, append=n)
    level = squares.mean()
    best = Spread(x[:1], np.array([level]), 0)
    if level == 0:
        return best
    means = np.add.reduceat(squares, starts) / counts / level
    powers = np.vander(2 * (starts + counts / 2) / n - 1, 3, increasing=True)
    best_score = float(n)
    for degree in range(1, min(3, len(starts))):
        logs = _log_variance(powers[:, : degree + 1], means, counts.astype(float))
        score = float(counts @ (logs + means * np.exp(-logs))) + degree * (np.log(n) if price is None else price)
        if score < best_score:
            best, best_score = Spread(x[starts + counts // 2], level * np.exp(logs), degree), score
    return best


def _log_variance(design: Array, means: Array, counts: Array) -> Array:
    """A gamma regression by Fisher scoring, whose information matrix never changes."""
    weighted = design.T * counts
    project = design @ np.linalg.solve(weighted @ design, weighted)
    logs = np.zeros(len(means))
    for _ in range(50):
        step = project @ (means * np.exp(-logs) - 1)
        longest = np.abs(step).max()
        logs += step / max(1, longest)
        if longest < 1e-4:
            break
    return logs
