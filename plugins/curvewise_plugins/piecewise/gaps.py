"""Where knots may lie among one group's rows, and the sum of squares that any of them leave."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from curvewise.plugin import Array
from curvewise_plugins._searching import Series
from curvewise_plugins.piecewise.form import Form

# A column that keeps less than this share of its sum of squares, once the others are removed, is rounding error.
REDUNDANT = 1e-11


class Gaps:
    """One group's rows, and the gaps between its distinct x values, in each of which a knot may lie."""

    def __init__(self, series: Series, form: Form) -> None:
        self.series, self.form = series, form
        x, counts = series.x, series.rows.counts
        self.x, self.root = x, series.root
        self.next_row = np.flatnonzero(np.append(False, x[1:] > x[:-1]))
        distinct = x if len(self.next_row) == len(x) - 1 else np.append(x[:1], x[self.next_row])
        self.low, self.high = distinct[:-1], distinct[1:]
        self.rows_below = self.next_row if counts is None else np.round(np.cumsum(counts)[self.next_row - 1])
        self.target = self.weighted(series.y[None] - series.y[len(x) // 2])[0]
        self.target[len(x) :] = series.elsewhere[:, -1]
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
        """It overwrites them."""
        columns = columns.astype(float, copy=False)
        columns *= self.root
        extra = len(self.series.elsewhere)
        return np.pad(columns, ((0, 0), (0, extra))) if extra else columns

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
                np.divide(rest, np.sqrt(rest @ rest), out=axes[kept])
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
