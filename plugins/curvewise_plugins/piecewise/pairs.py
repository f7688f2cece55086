"""The best two bends, among every pair of places along x and the cells between them (Hudson, 1966).

Bends of one sign at both ends of a cell act as one bend inside it: exactly so, when no row lies between them. So a knot
is either at a place, or is fitted as two bends whose signs then have to agree.
"""

from itertools import product

import numpy as np
from numpy.typing import NDArray

from curvewise.plugin import Array
from curvewise_plugins.piecewise.gaps import Gaps

Indices = NDArray[np.intp]

# The work grows with the square of the places. A summary has no single rows for close ones to find.
MOST_PLACES, MOST_PLACES_IN_SUMMARY = 600, 160
# Where cells hold rows, every gap is then tried around this many of the places that did best.
LOOKED_AT_CLOSELY = 12
# A unit column with less than this left, once the others are removed, repeats them.
DEPENDENT = 1e-11


def best_pair(gaps: Gaps) -> tuple[Array | None, bool]:
    """The best knots, if any are allowed; and whether every pair was tried, which makes them the true best."""
    every = np.arange(len(gaps.high))
    chosen = gaps.spread(every, MOST_PLACES_IN_SUMMARY if gaps.series.rows.is_summary else MOST_PLACES)
    is_exact = len(chosen) == len(every)
    pairs, knots = Pairs(gaps, chosen).ranked(slack=0.0 if is_exact else 1.0)
    if len(pairs) and not is_exact:
        leading = np.array(list(dict.fromkeys(pairs.ravel().tolist()))[:LOOKED_AT_CLOSELY])
        near = np.isin(chosen.searchsorted(every), leading[:, None] + [-2, -1, 0, 1])
        closer = Pairs(gaps, gaps.spread(every[near], MOST_PLACES), across_rows=False).ranked(slack=0.0)[1]
        knots = closer if len(closer) else knots
    if not len(knots):
        return None, is_exact
    nudged = (np.where(up, np.nextafter(knots[0], np.inf), knots[0]) for up in product((False, True), repeat=2))
    return next(filter(gaps.allows, nudged), knots[0]), is_exact


class Pairs:
    """A pair's first knot is at a place or in the cell below, and its second at a later place or in the cell above."""

    def __init__(self, gaps: Gaps, chosen: Indices, across_rows: bool = True) -> None:
        """The places are the first x and the `chosen` gaps' high ends. `across_rows` allows cells that hold rows."""
        rows, least = gaps.series.rows, gaps.form.min_rows
        self.gaps, self.places = gaps, np.append(gaps.x[0], gaps.high[chosen])
        bends, self.lengths = gaps.unit_bends(self.places)
        residuals = gaps.residuals(gaps.base)
        self.products, self.with_y, self.sse = bends @ bends.T, bends @ residuals, float(residuals @ residuals)

        # The rows before a knot, or NaN if too few are left on its outer side. At a place it may go just past the row.
        counts = np.concatenate([[0], gaps.rows_below, [rows.n]])
        below, through = counts[np.append(0, chosen + 1)], counts[np.append(1, chosen + 2)]
        self.first_inside = np.where(below >= least, below, np.nan)
        self.second_inside = np.where(through <= rows.n - least, through, np.nan)
        self.first_at = np.fmin(self.first_inside, np.where(through >= least, through, np.nan))
        self.second_at = np.fmax(self.second_inside, np.where(below <= rows.n - least, below, np.nan))
        if not across_rows:
            holds_rows = through[:-1] < below[1:]
            self.first_inside[1:][holds_rows] = self.second_inside[:-1][holds_rows] = np.nan

    def ranked(self, slack: float) -> tuple[Indices, Array]:
        """The pairs that may come within `slack` times a row's noise of the best, and their knots, best first."""
        gains, is_distinct = self._at_places()
        is_allowed = is_distinct & (self.second_at >= self.first_at[:, None] + self.gaps.form.min_rows)
        gained = (gains * is_allowed).max()
        noise = (self.sse - gained + self.gaps.series.hidden) / self.gaps.series.rows.n
        enough = gained - slack * noise - DEPENDENT * self.sse
        pairs = np.divmod(np.flatnonzero(is_allowed & self._could_gain(gains, enough)), len(gains))
        knots, gains = self._in_cells(*pairs)
        order = np.argsort(-gains, kind="stable")
        return np.column_stack(pairs)[order], knots[order]

    def _at_places(self) -> tuple[Array, NDArray[np.bool_]]:
        """Each pair's gain with both knots at their places, and whether its two bends add two things to the base."""
        left = 1 - self.products * self.products
        is_distinct = (left > DEPENDENT) & (self.lengths > 0) & (self.lengths > 0)[:, None]
        gains = self.with_y[:, None] * self.products
        gains -= self.with_y
        gains *= gains
        gains /= np.maximum(left, DEPENDENT, out=left)
        gains += self.with_y[:, None] ** 2
        return gains, is_distinct

    def _could_gain(self, gains: Array, enough: float) -> NDArray[np.bool_]:
        """Whether knots in a pair's cells might gain enough.

        Their curve is an average of those at the cells' corners. So it gains more than the best corner only as far as
        averaging shortens it, which is by a share of at most the longer of their chords² / 4 over 1 − |correlation|.
        """
        chords = (1 - np.concatenate([[1], self.products.diagonal(1), [1]])) / 2
        shortfall = _of_corners(gains)
        shortfall -= enough
        shortfall *= _of_corners(np.abs(self.products)) - 1
        return np.asarray((shortfall <= enough * chords[:-1, None]) | (shortfall <= enough * chords[1:]))

    def _in_cells(self, first: Indices, second: Indices) -> tuple[Array, Array]:
        """Each pair's best knots, and their gain."""
        ends = np.clip([first - 1, first, second, second + 1], 0, len(self.places) - 1)
        table = np.zeros((5, 5, len(first)))
        table[:4, :4] = self.products[ends[:, None], ends]
        table[:4, 4] = table[4, :4] = self.with_y[ends]
        neither = _swept(_swept(table, 1), 2)
        lower, upper = _swept(neither, 0), _swept(neither, 3)
        # From here on, arrays run by which knots are inside their cells: neither, the first, the second, or both.
        solved = np.array([neither, lower, upper, _swept(lower, 3)])[:, :, 4]
        solved[::2, 0] = solved[:2, 3] = 0
        sizes = solved[:, :4] / np.where(self.lengths > 0, self.lengths, np.inf)[ends]
        at_place, at_far_end = sizes[:, 1:3], sizes[:, ::3]
        is_inside = at_far_end != 0
        starts = np.where(is_inside[:, 0], self.first_inside[first], self.first_at[first])
        stops = np.where(is_inside[:, 1], self.second_inside[second], self.second_at[second])
        is_valid = (at_place * at_far_end >= 0).all(axis=1) & (stops - starts >= self.gaps.form.min_rows)
        gains = np.where(is_valid, -solved[:, 4], -np.inf)
        shares = np.divide(at_far_end, at_far_end + at_place, out=np.zeros_like(at_place), where=is_inside)
        knots = self.places[ends[1:3]] + shares * (self.places[ends[::3]] - self.places[ends[1:3]])
        return knots[gains.argmax(axis=0), :, np.arange(len(first))], gains.max(axis=0)


def _of_corners(values: Array) -> Array:
    """The greatest among each pair of places, the place below its first, and the place above its second."""
    across = values.copy()
    np.maximum(values[:, :-1], values[:, 1:], out=across[:, :-1])
    greatest = across.copy()
    np.maximum(across[1:], across[:-1], out=greatest[1:])
    return greatest


def _swept(table: Array, column: int) -> Array:
    """One step of Gauss–Jordan elimination on a stack of cross-products. A column that repeats the others gets 0."""
    row = table[column] / np.where(table[column, column] > DEPENDENT, table[column, column], np.inf)
    swept: Array = table - table[:, column, None] * row
    swept[column] = row
    return swept
