"""Many trials at once, on a few points that stand for one group."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from curvewise._contract.data import Array, Data
from curvewise._numerics.nonlinear.problem import agree, rounding_in
from curvewise._numerics.nonlinear.space import Space

# Added to the diagonal of unit columns' cross-products, so that a trial with repeated columns still has an answer.
RIDGE = 1e-13
# Trials times points in one pass: few enough to stay in the processor's cache.
CELLS = 30_000
# The finest grid of the periodogram that suggests starts for a wave.
MOST_CELLS = 100_000


@dataclass(frozen=True, eq=False)
class Points:
    x: Array
    y: Array
    root: Array
    """The square root of each weight."""
    spacing: float = 0.0
    """For a formula with waves: the usual short step in x among all the rows."""
    periods: Array | None = None
    """Likewise: periods drawn by their strength in all the rows."""


def thinned(data: Data, most: int) -> Points:
    """Means of runs of neighbouring rows. Half the cuts are at equal counts and half at equal widths."""
    if ("thinned", most) not in data.cache:
        rows = data.sorted()
        x, y, weights = rows.x, rows.y, rows.weights
        if len(x) > most:
            half = np.arange(most // 2) / (most // 2)
            cuts = np.concatenate([x[(half * len(x)).astype(int)], x[0] + half * (x[-1] - x[0])])
            starts = np.unique(np.searchsorted(x, cuts))
            weights, sum_x, sum_y = np.add.reduceat([weights, weights * x, weights * y], starts, axis=1)
            x, y = (sums[weights > 0] / weights[weights > 0] for sums in (sum_x, sum_y))
            weights = weights[weights > 0]
        data.cache["thinned", most] = Points(x, y, np.sqrt(weights))
    points: Points = data.cache["thinned", most]
    return points


def sampled(data: Data, most: int, rng: np.random.Generator) -> Points:
    """Some of the rows as they are, since means would blur a fast cycle."""
    order = np.lexsort((data.y, data.x))
    chosen = order[np.sort(rng.choice(len(order), min(most, len(order)), replace=False))]
    x, y = data.x[order] - data.x[order[0]], data.y[order]
    gaps = np.diff(np.unique(x))
    spacing = float(np.quantile(gaps, 0.25)) if len(gaps) else 1.0
    # A periodogram of y less its trend, from the rows rounded to an even grid and padded to sharpen its peaks.
    cell = max(spacing / 2, x[-1] / MOST_CELLS)
    line = np.column_stack([np.ones_like(x), x / (x[-1] or 1)])
    gridded = np.bincount(np.rint(x / cell).astype(int), y - line @ np.linalg.lstsq(line, y)[0])
    length = 1 << (8 * len(gridded)).bit_length()
    sizes = np.abs(np.fft.rfft(gridded, length))[1 : length // 4]
    strength = (sizes / (sizes.max() or 1)) ** 4 + 1e-300
    periods = length * cell / (1 + rng.choice(len(strength), 1000, p=strength / strength.sum()))
    return Points(data.x[chosen], data.y[chosen], np.sqrt(data.weights[chosen]), spacing, periods)


def score(space: Space, points: Points, trials: Array) -> tuple[Array, Array]:
    """The trials (a row each) with their linear parameters solved for, and their sums of squares."""
    size = max(CELLS // len(points.x), 1)
    if len(trials) > size:
        parts = [score(space, points, trials[start : start + size]) for start in range(0, len(trials), size)]
        return np.vstack([part[0] for part in parts]), np.concatenate([part[1] for part in parts])
    evaluated = space.function.derivatives(space.linear, zeroed=True)(points.x, *trials.T[:, :, None])
    columns, residuals = _weighted(points, evaluated, len(trials))
    if space.linear:
        solved = _solve(columns, residuals, RIDGE)
        residuals -= (solved[:, None] @ columns)[:, 0]
        trials = trials.copy()
        trials[:, space.linear] = solved
    sse = np.einsum("ij,ij->i", residuals, residuals)
    return trials, np.where(sse >= 0, sse, np.inf)


def improve(space: Space, points: Points, trials: Array, steps: int) -> tuple[Array, Array]:
    """Some Levenberg–Marquardt steps for every trial. The best comes back first."""
    trials, sse = score(space, points, trials)
    searched, count = list(space.searched), len(space.linear)
    box, evaluator = space.box.take(searched), space.function.derivatives(space.linear + space.searched)
    damping = np.full(len(trials), 1e-3)
    sse[~_is_sound(space, points, trials, sse)] = np.inf
    moving = np.flatnonzero(sse < np.inf)
    for _ in range(steps):
        if not len(moving):
            break
        moved = trials[moving]
        columns, residuals = _weighted(points, evaluator(points.x, *moved.T[:, :, None]), len(moved))
        columns[~np.isfinite(columns)] = 0
        ridges = RIDGE + damping[moving, None] * (np.arange(columns.shape[1]) >= count)
        step = _solve(columns, residuals, ridges)[:, count:] / box.stretch(moved[:, searched])
        moved[:, searched] = box.move(moved[:, searched], np.where(box.logged, np.clip(step, -2, 2), step))
        moved, reached = score(space, points, moved)
        better = (reached < sse[moving]) & _is_sound(space, points, moved, reached)
        settled = (np.abs(reached / sse[moving] - 1) < 1e-8) | (damping[moving] > 1e4)
        trials[moving[better]], sse[moving[better]] = moved[better], reached[better]
        damping[moving] *= np.where(better, 0.15, 8)
        moving = moving[~settled]
    order = np.argsort(sse)
    return trials[order], sse[order]


def _is_sound(space: Space, points: Points, trials: Array, sse: Array) -> Any:
    if len(space.linear) < 2:  # nothing can cancel
        return np.isfinite(sse)
    _, residuals = _weighted(points, space.function.derivatives(())(points.x, *trials.T[:, :, None]), len(trials))
    return agree(np.vecdot(residuals, residuals), sse, rounding_in(points.root * points.y))


def _weighted(points: Points, evaluated: list[Any], count: int) -> tuple[Array, Array]:
    matrix = np.empty((len(evaluated), count, len(points.x)))
    for index, column in enumerate((*evaluated[:-1], points.y - evaluated[-1])):
        np.multiply(column, points.root, out=matrix[index])
    return matrix[:-1].transpose(1, 0, 2), matrix[-1]


def _solve(columns: Array, target: Array, ridge: Array | float) -> Array:
    """Least squares for each trial, by the normal equations. They are rough, but every answer is scored afresh."""
    products = np.vecdot(columns[:, :, None], columns[:, None])
    right = np.vecdot(columns, target[:, None])
    diagonal = np.arange(columns.shape[1])
    lengths = np.sqrt(products[:, diagonal, diagonal]) + 1e-150
    if len(diagonal) == 1:
        return np.asarray(right / lengths**2 / (1 + ridge))
    products /= lengths[:, :, None] * lengths[:, None]
    products[~np.isfinite(products)] = 0
    products[:, diagonal, diagonal] = 1 + ridge
    return np.asarray(np.linalg.solve(products, (right / lengths)[:, :, None])[:, :, 0] / lengths)
