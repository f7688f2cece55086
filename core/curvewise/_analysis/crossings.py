"""Places along x: where a curve turns, and where it reaches a given y. Intervals invert the band, as Fieller's do."""

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np

from curvewise._analysis.effects import Effects
from curvewise._analysis.parameters import Parameters
from curvewise._contract.data import Array
from curvewise._contract.estimate import Estimate, Estimates

Kind = Literal["maximum", "minimum"]
Turn = tuple[Kind, Estimate]

# How far past the data, in ranges, a formula's band is followed before an end is called open.
BEYOND = np.geomspace(1e-3, 1e3, 40)
# Differences below this share of y's range are rounding.
ROUNDING = 1e-9


def turning_places(effects: Effects) -> list[tuple[Kind, float]]:
    """Where the curve turns, without the cost of intervals."""
    grid = effects.grid(400)
    slopes = effects.plain_slope(grid)
    tiny = (ROUNDING * np.ptp(effects.fitted.sample.y_range) + 1e-11 * np.abs(effects.mean(grid)).max()) / np.ptp(grid)
    left, right = _sign_changes(np.where(np.abs(slopes) > tiny, slopes, 0))
    places = _bisect(effects.plain_slope, grid[left], grid[right]).tolist()
    return [("maximum" if slopes[at] > 0 else "minimum", place) for at, place in zip(left, places, strict=True)]


def turning_points(effects: Effects, turns: Sequence[tuple[Kind, float]] | None = None) -> list[Turn]:
    """Every turn with its interval, or only these `turns`."""
    turns = turning_places(effects) if turns is None else turns
    if not turns:
        return []
    fitted, places = effects.fitted, np.array([place for _, place in turns])
    found = _with_intervals(effects, places, effects.slope, effects.plain_slope, 0.0)
    # At a corner the slope never passes through zero, and the turn is as uncertain as the corner's place.
    parameters, near = Parameters(fitted, effects.level), 1e-6 * np.ptp(fitted.sample.x_range(effects.group))
    for corner in parameters.of_group(effects.group):
        if corner.on_x and corner.estimate in fitted.curve.breaks:
            for index in np.flatnonzero(np.abs(places - corner.estimate) < near):
                own, slope = parameters.estimate(corner), found[index]
                found[index] = Estimate(own.value, own.std_error, min(own.low, slope.low), max(own.high, slope.high))
    return [(kind, each) for (kind, _), each in zip(turns, found, strict=True)]


def inverse(effects: Effects, y: float) -> list[Estimate]:
    """Every x in the data's range where the mean equals y. A jump over y does not count."""

    def miss(x: Array) -> Array:
        return effects.mean(x) - y

    grid, y_range = effects.grid(400), np.ptp(effects.fitted.data.y)
    misses = miss(grid)
    misses[np.abs(misses) < ROUNDING * y_range] = 0
    if not misses.any():
        return []
    left, right = _sign_changes(misses)
    places = _bisect(miss, grid[left], grid[right])
    if not effects.fitted.is_black_box and len(places):
        places = places[np.abs(miss(places)) < 1e-5 * y_range]
    at_ends = [grid[end] for end, inner in ((0, 1), (-1, -2)) if misses[end] == 0 and misses[inner] != 0]
    places = np.sort(np.r_[places, at_ends])
    return _with_intervals(effects, places, effects.predict, effects.mean, y) if len(places) else []


def _sign_changes(values: Array) -> tuple[np.ndarray, np.ndarray]:
    """The positions on each side of every change of sign, skipping zeros."""
    signed = np.flatnonzero(np.isfinite(values) & (values != 0))
    changes = np.flatnonzero(np.diff(np.sign(values[signed])))
    return signed[changes], signed[changes + 1]


def _bisect(function: Callable[[Array], Array], start: Array, end: Array, rounds: int = 7) -> Array:
    """Where the function first leaves the sign it has at each start. Each round cuts every bracket into many pieces."""
    if not len(start):
        return start
    pieces = 32 if len(start) < 50 else 2
    cuts, each = np.linspace(0, 1, pieces + 1), np.arange(len(start))
    for _ in range(rounds if pieces > 2 else 4 * rounds):
        x = start[:, None] + (end - start)[:, None] * cuts
        signs = function(x.ravel()).reshape(x.shape) > 0
        changed = signs != signs[:, :1]
        first = np.where(changed.any(axis=1), changed.argmax(axis=1), pieces)
        start, end = x[each, first - 1], x[each, first]
    return (start + end) / 2


def _with_intervals(
    effects: Effects, places: Array, band: Callable[[Array], Estimates], plain: Callable[[Array], Array], target: float
) -> list[Estimate]:
    """Each place with the stretch around it over which the band holds the target."""
    if effects.fitted.noise.kind == "none":
        return [Estimate(float(place)) for place in places]

    def excess(x: Array) -> Array:
        found = band(x)
        return np.maximum(found.low - target, target - found.high)

    grid = effects.grid(200)
    span = grid[-1] - grid[0]
    if not effects.fitted.curve.smoother and not effects.fitted.is_black_box:
        towards_zero = grid[0] / (1 + BEYOND) if grid[0] > 0 else []
        grid = np.unique(np.r_[grid[0] - span * BEYOND, towards_zero, grid, grid[-1] + span * BEYOND])
    with np.errstate(all="ignore"):
        outside = np.r_[-np.inf, grid[excess(grid) > 0], np.inf]
        above = np.searchsorted(outside, places)
        ends, starts = np.r_[outside[above - 1], outside[above]], np.r_[places, places]
        closed = np.isfinite(ends)
        ends[closed] = _bisect(excess, ends[closed], starts[closed], rounds=5)
        before, after = effects.either_side(places)
        errors = band(places).std_error * (after - before) / np.abs(plain(after) - plain(before))
    low, high = ends.reshape(2, -1).tolist()
    return [Estimate(*values) for values in zip(places.tolist(), errors.tolist(), low, high, strict=True)]
