"""What a curve says: its height, slope and differences, each with an interval from the same noise model."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from curvewise._analysis.fitted import Fitted
from curvewise._contract.data import Array, Rows
from curvewise._contract.estimate import Estimate, Estimates

# A slope is a difference over this share of the curve's own length scale. A black box may have stairs, so needs more.
STEP, BLACK_BOX_STEP = 1e-4, 0.025
POINTS_PER_CYCLE, MOST_POINTS = 24, 20_000
# Undoing a log can blow a band up. Wider than this many ranges of y, and heights of the curve, it is open.
OPEN_RANGES, OPEN_HEIGHTS = 1000, 10
# Standard errors of a log or a log-odds: the first rests on under ten events, and the second on none.
ROUGHLY_KNOWN, NOTHING_KNOWN = 0.33, 3.0


@dataclass(frozen=True, eq=False)
class Effects:
    """One group's curve, with the covariates held at their means or as `given`."""

    fitted: Fitted
    group: int = 0
    given: Mapping[str, Any] | None = None
    level: float = 0.95

    def rows(self, x: Array) -> Rows:
        return self.fitted.sample.rows_at(x, self.group, self.given)

    def grid(self, points: int = 200) -> Array:
        """Enough x values to draw the curve: across the range, through every cycle, and on both sides of each break."""
        sample, curve = self.fitted.sample, self.fitted.curve
        low, high = sample.x_range(self.group)
        cycles = (high - low) / curve.period if curve.period else 0
        dense = np.linspace(low, high, int(min(cycles * POINTS_PER_CYCLE, MOST_POINTS)))
        breaks = np.array([place for place in curve.breaks if low < place < high])
        return np.unique(np.r_[sample.grid(self.group, points), dense, breaks, breaks - 1e-7 * (high - low)])

    def mean(self, x: Array) -> Array:
        return self.fitted.mean_at(self.rows(x))

    def linearised(self, x: Array) -> tuple[Array, Array]:
        """The mean of y, and its gradient."""
        fitted, rows = self.fitted, self.rows(x)
        values = fitted.curve.predict(rows)
        with np.errstate(all="ignore"):
            return fitted.scale.mean(values), fitted.scale.slope(values)[:, None] * fitted.gradient_at(rows)

    def predict(self, x: Array, simultaneous: bool = False, median: bool = False) -> Estimates:
        """The interval is built on the model's scale, so that a chance stays between 0 and 1."""
        fitted, rows = self.fitted, self.rows(x)
        noise, scale, level = fitted.noise, fitted.scale, self.level
        if simultaneous:
            level = noise.simultaneous_level(fitted.gradient_at(self.rows(self._across(x))), level)
        blur = 0.0 if median or noise.kind == "classical" else scale.blur
        inner = noise.estimates(fitted.curve.predict(rows), fitted.gradient_at(rows), level, blur)
        back = scale.median if median else scale.mean
        with np.errstate(all="ignore"):
            value, ends = back(inner.value), np.sort([back(inner.low), back(inner.high)], axis=0)
            ends = self._opened(x, value, ends)
            step = 1e-4 * inner.std_error
            error = np.abs(back(inner.value + step) - value) * 1e4 if median else scale.slope(inner.value) * step * 1e4
        return Estimates(value, np.abs(error), ends[0], ends[1], np.full(len(x), np.nan))

    def slope(self, x: Array, simultaneous: bool = False) -> Estimates:
        noise, level = self.fitted.noise, self.level
        if simultaneous:
            level = noise.simultaneous_level(self._slope(self._across(x))[1], level)
        return noise.estimates(*self._slope(x), level)

    def plain_slope(self, x: Array) -> Array:
        before, after = self.either_side(x)
        return (self.mean(after) - self.mean(before)) / (after - before)

    def contrast(self, start: float, end: float) -> Estimate:
        return self._difference(np.array([end]), self, np.array([start]), NOTHING_KNOWN, np.minimum)[0]

    def minus(self, other_group: int, x: Array) -> Estimates:
        return self._difference(x, replace(self, group=other_group), x, ROUGHLY_KNOWN, np.maximum)

    def _difference(self, x: Array, other: "Effects", at: Array, loose: float, of_both: np.ufunc) -> Estimates:
        """By the delta method. That fails where the standard errors on a link's scale are above `loose`."""
        fitted, noise = self.fitted, self.fitted.noise
        (ours, our_gradient), (theirs, gradient) = self.linearised(x), other.linearised(at)
        found = noise.estimates(ours - theirs, our_gradient - gradient, self.level)
        if fitted.data.distribution not in ("binomial", "poisson"):
            return found
        sides = [(fitted.curve.predict(rows), fitted.gradient_at(rows)) for rows in (self.rows(x), other.rows(at))]
        first, second = (noise.estimates(*side, self.level).std_error for side in sides)
        if not (fails := of_both(first, second) > loose).any():
            return found
        # Near a chance or a rate of zero, each side's own lopsided interval is combined (Zou and Donner, 2008).
        linked = noise.estimates(sides[0][0] - sides[1][0], sides[0][1] - sides[1][1], self.level)
        tie = np.clip((first**2 + second**2 - linked.std_error**2) / (2 * first * second), -1, 1)
        a, b = self.predict(x), other.predict(at)
        down = _combined(a.value - a.low, b.high - b.value, tie)
        up = _combined(a.high - a.value, b.value - b.low, tie)
        low, high = np.where(fails, [found.value - down, found.value + up], [found.low, found.high])
        return replace(found, low=low, high=high, p_value=np.where(fails, linked.p_value, found.p_value))

    def _opened(self, x: Array, value: Array, ends: Array) -> Array:
        """An end too far off to be a limit is infinite. Only past the data is a plain band meant to be that wide."""
        fitted = self.fitted
        far = np.maximum(OPEN_RANGES * np.ptp(fitted.data.y), OPEN_HEIGHTS * np.abs(value)) / 2
        is_open = np.abs(ends - value) > far
        if is_open.any() and fitted.data.distribution == "normal" and not fitted.curve.response:
            is_open &= ~fitted.sample.is_extrapolated(x, self.group)
        return np.where(is_open, [[-np.inf], [np.inf]], ends)

    def _across(self, x: Array) -> Array:
        """A simultaneous band holds over the whole range, wherever it is asked for."""
        grid = self.grid(100)
        return np.append(grid[:: 1 + len(grid) // 500], [x.min(), x.max()])

    def _slope(self, x: Array) -> tuple[Array, Array]:
        before, after = self.either_side(x)
        (low, low_gradient), (high, high_gradient) = self.linearised(before), self.linearised(after)
        run = after - before
        return (high - low) / run, (high_gradient - low_gradient) / run[:, None]

    def either_side(self, x: Array) -> tuple[Array, Array]:
        sample, curve = self.fitted.sample, self.fitted.curve
        distinct = sample.distinct_x[self.group]
        low, high = sample.x_range(self.group)
        if self.fitted.is_black_box:
            step = BLACK_BOX_STEP * (high - low)
            inside = (x >= low) & (x <= high)
            return np.where(inside, np.maximum(x - step, low), x - step), np.where(
                inside, np.minimum(x + step, high), x + step
            )
        # Near zero a log or a power bends on the scale of x itself.
        nearness = np.maximum(np.abs(x), distinct[distinct > 0][0] if low == 0 else 0) if low >= 0 else np.inf
        length = np.minimum(min(high - low, curve.period or np.inf), np.where(x > 0, nearness, np.inf))
        step = np.maximum(STEP * length * np.where((x == 0) & (low >= 0), 1e-3, 1), 16 * np.spacing(np.abs(x)))
        before, after = np.where((x >= 0) & (low >= 0), np.maximum(x - step, 0), x - step), x + step
        for place in curve.breaks:  # a row at a break belongs to the later side
            before = np.where((before < place) & (place <= x), x, before)
            crossing = (x < place) & (place <= after)
            before, after = np.where(crossing, x - step, before), np.where(crossing, x, after)
        return before, after


def _combined(first: Array, second: Array, correlation: Array) -> Array:
    """The margin of a difference, from those of its two sides."""
    with np.errstate(all="ignore"):
        margin = np.sqrt(np.abs(first**2 + second**2 - 2 * correlation * first * second))
    return np.where(np.isinf(first + second), np.inf, margin)
