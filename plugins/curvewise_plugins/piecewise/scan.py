"""The exact sum of squares for one more knot, wherever it goes, from running sums (Hudson, 1966).

With U = x and V = 1 on one side of a gap between rows and 0 on the other, a step there is the column V, a jump with a
new slope is U and V, and a bend at k is U − k·V. So five sums per gap give all three.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from curvewise.plugin import Array
from curvewise_plugins._searching import Series
from curvewise_plugins.piecewise.form import Form

# A column that keeps less than this share of its sum of squares, once the others are removed, is rounding error.
REDUNDANT = 1e-11
# So that the arithmetic on their sums stays in the processor's cache.
GAPS_AT_ONCE = 16_384


class Gaps:
    """One group's rows, and the gaps between its distinct x values, in each of which a knot may lie."""

    def __init__(self, series: Series, form: Form) -> None:
        self.series, self.form = series, form
        x, counts = series.x, series.rows.counts
        self.x, self.root = x, series.root
        self.next_row = np.flatnonzero(x[1:] > x[:-1]) + 1
        self.low, self.high = x[self.next_row - 1], x[self.next_row]
        self.rows_below = self.next_row if counts is None else np.round(np.cumsum(counts)[self.next_row - 1])
        self.target = np.append((series.y - series.y[len(x) // 2]) * self.root, series.elsewhere[:, -1])
        # Where either side would do, sums run in from the nearer end, which keeps small pieces precise.
        self.n_earlier = {"none": len(self.low) // 2, "last": len(self.low)}.get(form.flat, 0)
        self.base = self.extend(np.empty((0, len(self.target))), self.base_columns())

    def base_columns(self) -> Array:
        """The curve without knots, then the covariates. Like all columns here they are weighted, and lie as rows."""
        own = [np.ones(len(self.x)), *([self.x - self.x[len(self.x) // 2]] if self.form.flat == "none" else [])]
        columns = self.weighted(np.vstack([*own, self.series.rows.covariates.T]))
        columns[len(own) :, len(self.x) :] = self.series.elsewhere[:, :-1].T
        return columns

    def weighted(self, columns: Array) -> Array:
        extra = len(self.series.elsewhere)
        return np.pad(columns * self.root, ((0, 0), (0, extra))) if extra else columns * self.root

    def _facing(self, knots: Array) -> Array:
        """A column of −1 for each knot whose columns lie before it, and 1 for the rest."""
        return np.where(self.gap_of(knots) < self.n_earlier, -1.0, 1.0)[:, None]

    def knot_columns(self, knots: Array, stepped: NDArray[np.bool_] | None = None) -> Array:
        """A bend for each knot, then a step for each one that jumps or is `stepped`."""
        signs = self._facing(knots)
        offsets = self.x - knots[:, None]
        stepping = slice(None) if self.form.jumps else slice(0) if stepped is None else stepped
        steps = (offsets[stepping] >= 0) != (signs[stepping] < 0)
        if not self.form.bends:
            return self.weighted(steps)
        offsets *= signs
        bends = np.maximum(offsets, 0, out=offsets)
        bends *= signs
        return self.weighted(np.concatenate([bends, steps]) if len(steps) else bends)

    def unit_bends(self, places: Array) -> tuple[Array, Array]:
        """What an upward bend at each place adds to the base, as a unit column; and its length, which may be 0."""
        columns = self.knot_columns(places)
        before = np.vecdot(columns, columns)
        columns -= columns @ self.base.T @ self.base
        squares = np.vecdot(columns, columns)
        lengths = np.sqrt(squares * (squares > REDUNDANT * before))
        columns *= self._facing(places) / np.where(lengths > 0, lengths, np.inf)[:, None]
        return columns, lengths

    def spread(self, among: NDArray[np.intp], most: int) -> NDArray[np.intp]:
        """These gaps or, when they are too many, some that are spread evenly by rank and by x."""
        if len(among) <= most:
            return among
        by_x = self.high[among].searchsorted(np.linspace(self.high[among[0]], self.high[among[-1]], most // 3))
        return among[np.union1d(np.linspace(0, len(among) - 1, most - most // 3).astype(int), by_x)]

    @staticmethod
    def extend(axes: Array, columns: Array) -> Array:
        """Orthonormal `axes`, with one more for each column that they cannot already make."""
        kept = len(axes)
        axes = np.concatenate([axes, columns]) if len(columns) else axes
        for column in columns:
            rest = column - (axes[:kept] @ column) @ axes[:kept]
            if rest @ rest > REDUNDANT**2 * (column @ column):
                rest -= (axes[:kept] @ rest) @ axes[:kept]
                axes[kept] = rest / np.sqrt(rest @ rest)
                kept += 1
        return axes[:kept]

    def residuals(self, axes: Array) -> Array:
        residuals: Array = self.target - (axes @ self.target) @ axes
        return residuals

    def gap_of(self, knots: Array) -> NDArray[np.intp]:
        return np.minimum(self.high.searchsorted(knots), len(self.high) - 1)

    def open_to(self, knots: Array) -> NDArray[np.bool_]:
        """The gaps in which one more knot would leave every piece enough rows."""
        is_open = np.ones(len(self.low), bool)
        least = self.form.min_rows
        for taken in (0, self.series.rows.n, *self.rows_below[self.gap_of(knots)]):
            is_open[slice(*self.rows_below.searchsorted([taken - least + 1, taken + least]))] = False
        return is_open

    def allows(self, knots: Array) -> bool:
        """Whether these sorted knots lie inside the data, and leave every piece enough rows."""
        edges = [0, *self.rows_below[self.gap_of(knots)].tolist(), self.series.rows.n]
        fewest = min(end - start for start, end in pairwise(edges))
        return not len(knots) or bool(self.x[0] < knots[0] and knots[-1] <= self.x[-1] and fewest >= self.form.min_rows)

    def sse(self, knots: Array) -> float:
        """The sum of squares with these sorted knots, or infinity if they are not allowed."""
        if not self.allows(knots):
            return np.inf
        columns = self.knot_columns(knots)
        axes = self.extend(self.base, columns)
        residuals = self.residuals(axes)
        return float(residuals @ residuals) if len(axes) == len(self.base) + len(columns) else np.inf

    def _side_sums(self, values: Array) -> Array:
        cut = self.n_earlier
        earlier, later = self.next_row[:cut], len(self.x) - self.next_row[cut:]
        rising = values[: earlier[-1] if cut else 0].cumsum()
        falling = values[len(self.x) - 1 :: -1][: later[0] if len(later) else 0].cumsum()
        if len(self.low) == len(self.x) - 1:
            return np.concatenate([rising, falling[::-1]])
        return np.concatenate([rising[earlier - 1], falling[later - 1]])

    def scan(self, others: Array, loosened: bool = False) -> "Scan":
        """Try one more knot in every gap. If `loosened`, the other knots may shift too, to first order."""
        axes = self.extend(self.base, self.knot_columns(others, np.full(len(others), loosened)))
        sums, sse = self._sums(axes)
        is_open, runs = self.open_to(others), range(0, len(self.low), GAPS_AT_ONCE)
        places, gains = np.empty(len(self.low)), np.empty(len(self.low))
        # A knot on a gap's lower row belongs to the gap before. Only where that one is closed must it move just past.
        after_closed = is_open & ~np.append(True, is_open[:-1])
        for run in (slice(start, start + GAPS_AT_ONCE) for start in runs):
            own, low, high = Sums(*(each[run] for each in sums)), self.low[run], self.high[run]
            if self.form.jumps:
                places[run], gains[run] = (low + high) / 2, own.jump_gain(is_open[run], self.form.bends)
            else:
                places[run], gains[run] = own.best_bend(low, high, is_open[run], after_closed[run])
        return Scan(self, sse, is_open, places, gains, None if self.form.jumps else sums)

    def _sums(self, axes: Array) -> tuple["Sums", float]:
        """And the sum of squares that `axes` leave."""
        residuals, n, cut = self.residuals(axes), len(self.x), self.n_earlier
        # U is measured from the end at which its sums start. The two runs of sums share no row.
        u = self.x - self.x[-1]
        first_later = self.next_row[cut - 1] if cut else 0
        u[:first_later] = self.x[:first_later] - self.x[0]
        u *= self.root

        def with_u(column: Array) -> Array:
            return self._side_sums(u * column[:n]) if self.form.bends else np.zeros(len(self.low))

        vv, vr = self._side_sums(self.series.weights), self._side_sums(residuals[:n] * self.root)
        uu, uv, ur = with_u(u), with_u(self.root), with_u(residuals)
        uu_floor, vv_floor = REDUNDANT * uu, REDUNDANT * vv
        for axis in axes:
            qu, qv = with_u(axis), self._side_sums(axis[:n] * self.root)
            uv -= qu * qv
            uu -= np.square(qu, out=qu)
            vv -= np.square(qv, out=qv)
        origins = np.repeat(self.x[[0, -1]], [cut, len(self.low) - cut])
        return Sums(origins, uu, uv, vv, ur, vr, uu_floor, vv_floor), float(residuals @ residuals)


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
