"""Good places for several knots at once, on a grid. They are then polished off it."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from curvewise.plugin import Array
from curvewise_plugins.piecewise.gaps import REDUNDANT, Gaps

Picks = NDArray[np.intp]

# The work grows with the square of the grid. A summary has no single rows for a fine grid to find.
FINE_GRID, COARSE_GRID = 600, 200
RANDOM_STARTS, DESCENDED, POLISHED = 60, 48, 8
MOST_SWEEPS = 6


def _grid(gaps: Gaps, most: int) -> Picks:
    return gaps.spread(np.flatnonzero(gaps.open_to(np.empty(0))), most)


def for_jumps(gaps: Gaps, y: Array, most_knots: int) -> Iterator[list[Array]]:
    """For 1, 2, 3… knots, the best split of y into separate pieces, by dynamic programming (Bellman and Roth, 1969)."""
    grid, form, weights = _grid(gaps, FINE_GRID), gaps.form, gaps.series.weights
    x, y = gaps.x - np.median(gaps.x), y - np.median(y)
    terms = weights * np.array([np.ones(len(x)), x, y, x * x, x * y])
    totals = np.pad(terms.cumsum(axis=1), ((0, 0), (1, 0)))[:, [0, *gaps.next_row[grid], len(x)]]
    w, sx, sy, xx, xy = totals[:, None, :] - totals[:, :, None]
    rows, rank = np.array([0, *gaps.rows_below[grid], gaps.series.rows.n]), np.array([-1, *grid, len(gaps.low)])
    allowed = (rows - rows[:, None] >= form.min_rows) & (w > 0)
    w = np.where(allowed, w, 1)
    # gains[i, j] is what one piece from edge i to edge j takes off the sum of squares.
    gains = np.where(allowed, sy * sy / w, -np.inf)
    if form.bends:
        spread = xx - sx * sx / w
        has_slope = (rank - rank[:, None] > 1) & (spread > 0)
        sloped = np.where(has_slope, gains + (xy - sx * sy / w) ** 2 / np.where(has_slope, spread, 1), -np.inf)
        if form.flat == "first":
            sloped[0] = gains[0]
        if form.flat == "last":
            sloped[:, -1] = gains[:, -1]
        gains = sloped
    best, previous = gains[0], []
    for _ in range(most_knots):
        joined = best[:, None] + gains
        best = joined.max(axis=0)
        previous.append(joined.argmax(axis=0))
        edges = [-1]
        for choice in reversed(previous):
            edges.append(choice[edges[-1]])
        chosen = rank[edges[:0:-1]]
        yield [(gaps.low[chosen] + gaps.high[chosen]) / 2] if np.isfinite(best[-1]) else []


class Bends:
    """Subset selection among bends at the grid's places, for many starts at once."""

    def __init__(self, gaps: Gaps, most: int = COARSE_GRID) -> None:
        grid = _grid(gaps, most)
        places = gaps.high[grid]
        if 2 * len(grid) <= COARSE_GRID:
            places = np.union1d(places, (gaps.low[grid] + places) / 2)
        columns, lengths = gaps.unit_bends(places)
        self.places, columns = places[lengths > 0], columns[lengths > 0]
        self.products, self.with_y = columns @ columns.T, columns @ gaps.target
        rows_below = gaps.rows_below[gaps.gap_of(self.places)]
        self.clash = np.abs(rows_below - rows_below[:, None]) < gaps.form.min_rows

    def complete(self, picks: Picks) -> tuple[Picks, Array]:
        """Each row of picks with the best further bend added at its end, and what they gain together."""
        count = picks.shape[1]
        pairs = picks[:, :, None], picks[:, None, :]
        whiten = np.linalg.inv(np.linalg.cholesky(self.products[pairs] + REDUNDANT * np.eye(count)))
        shared, fitted = whiten @ self.products[picks], whiten @ self.with_y[picks][:, :, None]
        left = 1 - np.einsum("bkm,bkm->bm", shared, shared)
        left[self.clash[picks].any(axis=1) | (left < 100 * REDUNDANT)] = np.inf
        gains = (self.with_y - (fitted.transpose(0, 2, 1) @ shared)[:, 0]) ** 2 / left
        added = gains.argmax(axis=1)
        each = np.arange(len(picks))
        fits = np.isfinite(left[each, added]) & (self.clash[pairs].sum(axis=(1, 2)) == count)
        total = np.where(fits, gains[each, added] + (fitted * fitted).sum(axis=(1, 2)), -np.inf)
        return np.column_stack([picks, added]), total

    def with_each(self, picks: Picks, *shifts: int) -> Picks:
        """Some picks followed by each place in turn, and by its neighbours so many places on."""
        each = np.arange(len(self.places))
        more = [np.minimum(each + shift, len(each) - 1) for shift in (0, *shifts)]
        return np.column_stack([np.tile(picks, (len(each), 1)), *more])

    def descend(self, starts: list[Picks]) -> Picks:
        """Complete the starts, then move one bend at a time to its best place. The best come first."""
        picks, gains = self.complete(np.concatenate(starts))
        for _ in range(MOST_SWEEPS):
            picks = _ranked(picks, gains)[:DESCENDED]
            before = picks
            for _ in range(picks.shape[1] * bool(len(picks))):
                picks, gains = self.complete(picks[:, 1:])
            if np.array_equal(picks, before):
                break
        return _ranked(picks, gains) if len(picks) else picks


def _ranked(picks: Picks, gains: Array) -> Picks:
    """The distinct sets that are allowed, each sorted, from the best down."""
    order = np.argsort(-gains, kind="stable")[: np.isfinite(gains).sum()]
    distinct = dict.fromkeys(map(tuple, np.sort(picks[order], axis=1).tolist()))
    return np.array(list(distinct), np.intp).reshape(-1, picks.shape[1])


def for_bends(gaps: Gaps, most_knots: int) -> Iterator[list[Array]]:
    """For 1, 2, 3… knots, the best few sets that a search of the grid finds. Two knots are tried in every pair."""
    bends = Bends(gaps, COARSE_GRID if gaps.series.rows.is_summary else FINE_GRID)
    rng = np.random.default_rng(0)  # fixed, so that a fit depends on its rows alone
    best = [np.empty((1, 0), np.intp)]
    for count in range(1, most_knots + 1):
        if not len(best[-1]) or not len(bends.places):
            return
        starts = [best[-1]]
        if count >= 2:
            starts.append(bends.with_each(best[-2][0]))
        if count >= 3:
            # Three close bends make a spike, which no one or two of them hint at.
            starts.append(bends.with_each(best[-3][0], 1))
            starts.append(rng.integers(len(bends.places), size=(RANDOM_STARTS * count, count - 1)))
        picks = bends.descend(starts)
        if count >= 3 and len(picks):
            # Two bends may have to move together, so free each pair of the best set too.
            freed = [bends.with_each(np.delete(picks[0], pair)) for pair in combinations(range(count), 2)]
            picks = bends.descend([picks[:, 1:], *freed])
        best.append(picks)
        yield list(bends.places[picks[:POLISHED]])
