"""The exact sum of squares for one more knot, wherever it goes, from running sums (Hudson, 1966).

With U = x and V = 1 on one side of a gap between rows and 0 on the other, a step there is the column V, a jump with a
new slope is U and V, and a bend at k is U − k·V. So five sums per gap give all three.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from curvewise.plugin import Array
from curvewise_plugins.piecewise.gaps import REDUNDANT, Gaps

# So that the arithmetic on their sums stays in the processor's cache.
GAPS_AT_ONCE = 8_192


def scan(gaps: Gaps, others: Array, for_interval: bool = False) -> "Scan":
    """Try one more knot in every gap. `for_interval` lets the other knots shift too, to first order."""
    axes = gaps.extend(gaps.base, gaps.knot_columns(others, np.full(len(others), for_interval)))
    residuals, is_open, count = gaps.residuals(axes), gaps.open_to(others), len(gaps.low)
    places, gains = np.empty(count), np.empty(count)
    # A knot on a gap's lower row belongs to the gap before. Only where that one is closed must it move just past.
    after_closed = is_open & ~np.append(True, is_open[:-1])
    runs = _running_sums(gaps, axes, residuals)
    if for_interval or count <= GAPS_AT_ONCE:
        in_order = sorted(runs, key=lambda each: each[0].start)
        runs = iter([(slice(count), np.hstack([totals for _, totals in in_order]))])
    for run, totals in runs:
        sums, low, high = Sums.of(totals), gaps.low[run], gaps.high[run]
        if gaps.form.jumps:
            places[run], gains[run] = (low + high) / 2, sums.jump_gain(is_open[run], gaps.form.bends)
        else:
            places[run], gains[run] = sums.best_bend(low, high, is_open[run], after_closed[run])
    bend = sums if for_interval and not gaps.form.jumps else None
    return Scan(gaps, float(residuals @ residuals), is_open, places, gains, bend)


def _running_sums(gaps: Gaps, axes: Array, residuals: Array) -> Iterator[tuple[slice, Array]]:
    """Runs of gaps, with U's origin and then the sums of U, and of V, times each of U, V, the residuals and the axes.

    U is measured from the end at which its sums start.
    """
    x, cut, count = gaps.x, gaps.n_earlier, len(gaps.low)

    def summed(rows: slice, origin: float, before: Array | float) -> Array:
        root = gaps.root[rows]
        columns = np.vstack([(x[rows] - origin) * root, root, residuals[rows], axes[:, rows]])
        totals = np.empty((1 + 2 * len(columns), len(root)))
        np.multiply(columns[:2, None], columns, out=totals[1:].reshape(2, *columns.shape))
        totals[0] = 0
        totals[:, 0] += before
        totals[0, 0] = origin
        return np.cumsum(totals, axis=1, out=totals)

    done, carried = 0, np.zeros(1)
    for start in range(0, cut, GAPS_AT_ONCE):
        ends = gaps.next_row[run := slice(start, min(start + GAPS_AT_ONCE, cut))]
        totals = summed(slice(done, ends[-1]), x[0], carried)
        yield run, totals if len(ends) == ends[-1] - done else totals[:, ends - done - 1]
        done, carried = ends[-1], totals[:, -1].copy()
    done, carried = len(x), np.zeros(1)
    for stop in range(count, cut, -GAPS_AT_ONCE):
        firsts = gaps.next_row[run := slice(max(stop - GAPS_AT_ONCE, cut), stop)]
        totals = summed(slice(done - 1, firsts[0] - 1, -1), x[-1], carried)[:, ::-1]
        yield run, totals if len(firsts) == done - firsts[0] else totals[:, firsts - firsts[0]]
        done, carried = firsts[0], totals[:, 0].copy()


def _ratio(top: Array, bottom: Array, floor: Array, is_open: NDArray[np.bool_]) -> Array:
    ratios: Array = np.divide(top, bottom, out=np.full(len(top), -np.inf), where=is_open & (bottom > floor))
    return ratios


class Sums(NamedTuple):
    """For each gap, the sums of products of U, V and the residuals, once the other columns are removed."""

    origins: Array
    uu: Array
    uv: Array
    vv: Array
    ur: Array
    vr: Array
    uu_floor: Array
    vv_floor: Array

    @staticmethod
    def of(totals: Array) -> "Sums":
        half = len(totals) // 2
        with_u, with_v = totals[1 : half + 1], totals[half + 1 :]
        (uu, uv, ur), (_, vv, vr), u_axes, v_axes = with_u[:3], with_v[:3], with_u[3:], with_v[3:]

        def removed(first: Array, second: Array) -> Array:
            return np.asarray(np.einsum("ij,ij->j", first, second))

        left = uu - removed(u_axes, u_axes), uv - removed(u_axes, v_axes), vv - removed(v_axes, v_axes)
        return Sums(totals[0], *left, ur, vr, REDUNDANT * uu, REDUNDANT * vv)

    def jump_gain(self, is_open: NDArray[np.bool_], with_slope: bool) -> Array:
        _, uu, uv, vv, ur, vr, uu_floor, vv_floor = self
        if not with_slope:
            return _ratio(vr * vr, vv, vv_floor, is_open)
        floor = uu_floor * np.abs(vv) + vv_floor * np.abs(uu)
        return _ratio(ur * ur * vv - 2 * ur * vr * uv + vr * vr * uu, uu * vv - uv * uv, floor, is_open)

    def gain(self, places: Array, is_open: NDArray[np.bool_], gaps: NDArray[np.intp] | slice = slice(None)) -> Array:
        """Of a bend at each place."""
        k = places - self.origins[gaps]
        length = self.uu[gaps] + k * (k * self.vv[gaps] - 2 * self.uv[gaps])
        floor = self.uu_floor[gaps] + k * k * self.vv_floor[gaps]
        return _ratio((self.ur[gaps] - k * self.vr[gaps]) ** 2, length, floor, is_open)

    def best_bend(
        self, low: Array, high: Array, is_open: NDArray[np.bool_], after_closed: NDArray[np.bool_]
    ) -> tuple[Array, Array]:
        """Each gap's best place and its gain: at an end, or where the gain's derivative is zero."""
        origins, uu, uv, vv, ur, vr, _, _ = self
        with np.errstate(divide="ignore", invalid="ignore"):
            turning = origins + (vr * uu - ur * uv) / (vr * uv - ur * vv)
        places, gains = high.copy(), self.gain(high, is_open)
        margin = (high - low) * 1e-6  # any nearer to a row, and rounding chose the place
        inside, first = np.flatnonzero((turning > low + margin) & (turning < high - margin)), after_closed.nonzero()[0]
        for gaps, trials in ((first, np.nextafter(low[first], np.inf)), (inside, turning[inside])):
            if len(gaps):
                gained = self.gain(trials, is_open[gaps], gaps)
                better = gained > gains[gaps] * (1 + REDUNDANT)
                places[gaps[better]], gains[gaps[better]] = trials[better], gained[better]
        return places, gains


@dataclass(frozen=True, eq=False)
class Scan:
    """Each gap's best place for a knot, and how much that takes off `sse`: minus infinity where none is allowed."""

    gaps: Gaps
    sse: float
    is_open: NDArray[np.bool_]
    places: Array
    gains: Array
    bend: Sums | None

    def span(self, least_gain: float, among: NDArray[np.bool_]) -> tuple[float, float]:
        """The first and last places, `among` some gaps, that gain at least so much. NaN if there are none."""
        good = np.flatnonzero(among & (self.gains >= least_gain))
        if not len(good):
            return np.nan, np.nan
        first, last = good[0], good[-1]
        if self.bend is None:
            return float(self.gaps.low[first]), float(self.gaps.high[last])
        # A bend's gain is continuous, so the span can run on into the next gap, whose best place is its far end.
        ends = []
        for gap, far in ((first, self.gaps.low[first]), (last, self.gaps.high[min(last + 1, len(self.places) - 1)])):
            trials = np.linspace(self.places[gap], far, 513)
            within = self.gaps.gap_of(trials)
            gained = self.bend.gain(trials, (among & self.is_open)[within], within)
            ends.append(float(trials[np.flatnonzero(gained >= least_gain).max(initial=0)]))
        return ends[0], ends[1]
