"""How the noise grows or shrinks along x: a log variance that is quadratic in the rank of x."""

from dataclasses import dataclass

import numpy as np

from curvewise._contract.data import Array, Codes, Data

# Squared residuals are pooled into at most this many slices of x, which keeps the fit's cost flat.
SLICES = 100
# About this many rows fix three parameters well enough.
MOST_ROWS = 20_000
# No row counts for more than this many typical ones, even where the noise vanishes.
MOST_WEIGHT = 1000
# A group needs this many rows for a spread of its own.
LEAST_ROWS = 10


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


def row_variances(data: Data, residuals: Array) -> Array:
    """Each row's variance relative to a typical one, by its x and its group. All are 1 when the noise is even."""
    # Rows are thinned by their place in sorted order, so that the table's order makes no difference.
    rows = data.order()[:: 1 + data.n // MOST_ROWS]
    x, group, sizes = data.x[rows], data.group[rows], np.abs(residuals[rows])
    sizes = np.minimum(sizes, np.partition(sizes, -2)[-2])  # one wild row is not a change of spread
    if not sizes.any():
        return np.ones(data.n)
    by_group = _group_variances(group, sizes**2 / np.mean(sizes**2), data.n_groups)
    spread = fit_spread(x, sizes / np.sqrt(by_group[group]))
    if not spread.degree and (by_group == 1).all():
        return np.ones(data.n)
    variances = spread(data.x) * by_group[data.group]
    return np.asarray(np.maximum(variances / variances.mean(), 1 / MOST_WEIGHT))


def _group_variances(group: Codes, squares: Array, n_groups: int) -> Array:
    """Each group's own share of a mean square of 1, if every group earns ln n by having one."""
    counts = np.bincount(group, minlength=n_groups)
    own = np.maximum(np.bincount(group, squares, n_groups) / np.maximum(counts, 1), 1 / MOST_WEIGHT)
    is_earned = counts.min() >= LEAST_ROWS and -(counts @ np.log(own)) > (n_groups - 1) * np.log(len(group))
    return own if is_earned and n_groups > 1 else np.ones(n_groups)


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
