"""Where the knots go, and how many there should be."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from curvewise import plugin
from curvewise.plugin import Array
from curvewise_plugins._searching import Series, take_turns
from curvewise_plugins.piecewise import starts
from curvewise_plugins.piecewise.form import Form
from curvewise_plugins.piecewise.gaps import Gaps
from curvewise_plugins.piecewise.pairs import best_pair
from curvewise_plugins.piecewise.rivals import better_knots
from curvewise_plugins.piecewise.scan import scan

NO_KNOTS: Array = np.empty(0)
MOST_CHOSEN = 6
MOST_ROWS_FOR_STARTS = 5_000
MOST_SWEEPS, MOST_SHARPENINGS = 30, 4
# A change in the sum of squares smaller than this share of it is rounding.
NEGLIGIBLE = 1e-11


def find_knots(data: plugin.Data, form: Form, count: int | None) -> list[Array]:
    """Each group's knots: `count` of them, or as many as BIC supports."""

    def turns(rows: plugin.Data, found: list[Array], afresh: bool) -> list[Array]:
        def improve(series: Series, knots: Array) -> Array:
            gaps = Gaps(series, form)
            return _search(gaps, count, knots) if afresh else _polish(gaps, knots)[0]

        return take_turns(rows, found, improve, form.basis, afresh)

    points = data if data.is_summary or (count == 1 and data.distribution == "normal") else plugin.summarise(data)
    found = turns(points, [NO_KNOTS] * data.n_groups, afresh=True)
    if points.is_summary and not data.is_summary:
        # A knot that moves may reach the edge of the rows that were kept, so they are chosen again until none does.
        for _ in range(MOST_SHARPENINGS):
            before, found = found, turns(plugin.sharpened(data, found), found, afresh=False)
            if all(map(np.array_equal, before, found)):
                break
    if data.distribution != "normal" and (better := better_knots(data, form, found)):
        found = turns(data, better, afresh=False)
    return found


def _search(gaps: Gaps, count: int | None, known: Array) -> Array:
    if len(gaps.low) + 1 < gaps.form.size(count or 0) + (count or 0) * (not gaps.form.jumps) or not len(gaps.low):
        raise plugin.NotApplicable(
            f"there are too few distinct x values to place {count or 'any'} knot{'s' * (count != 1)}"
        )
    if count is None:
        return _choose(gaps)
    if count == 1:
        knots, sse = _polish(gaps, gaps.x[:1])
    elif count == 2 and not gaps.form.jumps:
        knots, sse = _two_bends(gaps)
    else:
        found = next(islice(_starts(gaps, count, known), count - 1, None), [])
        knots, sse = _best(gaps, [known, *found] if len(known) == count else found)
    if np.isinf(sse):
        least = gaps.form.min_rows
        rows = f", with at least {least} rows in each" if least > 1 else ""
        raise plugin.NotApplicable(f"there are too few distinct x values for {count + 1} pieces{rows}")
    return knots


def _two_bends(gaps: Gaps) -> tuple[Array, float]:
    coarse = _coarse(gaps)
    knots, is_exact = best_pair(coarse)
    if knots is None:
        return NO_KNOTS, np.inf
    return (knots, gaps.sse(knots)) if is_exact and coarse is gaps else _polish(gaps, knots)


def _coarse(gaps: Gaps) -> Gaps:
    """Starts for bends need a column for each place tried, which many rows would make too long."""
    is_long = len(gaps.x) > MOST_ROWS_FOR_STARTS and not gaps.series.rows.is_summary
    return Gaps(gaps.series.summarised(), gaps.form) if is_long else gaps


def _choose(gaps: Gaps) -> Array:
    """The knots with the least BIC. A knot's place counts twice, as a search finds more in noise than one term can."""
    form, n, hidden = gaps.form, gaps.series.rows.n, gaps.series.hidden
    without = gaps.sse(NO_KNOTS)

    def bic(count: int, sse: float) -> float:
        floor = NEGLIGIBLE * without + np.finfo(float).tiny
        return float(n * np.log(max(sse + hidden, floor)) + (form.size(count) + 2 * count) * np.log(n))

    room = min(len(gaps.low) + 1, n // 2)
    most = sum(form.size(count) + count <= room for count in range(1, MOST_CHOSEN + 1))
    best, least = NO_KNOTS, bic(0, without)
    for count, found in enumerate(_starts(gaps, most, NO_KNOTS), 1):
        knots, sse = _best(gaps, found)
        if bic(count, sse) < least:
            best, least = knots, bic(count, sse)
        elif count >= len(best) + 3:  # a peak on a flat line gains little until its third knot
            break
    return best


def _starts(gaps: Gaps, most: int, known: Array) -> Iterator[list[Array]]:
    if not gaps.form.jumps:
        yield from starts.for_bends(_coarse(gaps), most)
        return
    if not gaps.series.rows.covariate_terms:
        yield from starts.for_jumps(gaps, gaps.series.y, most)
        return
    # The pieces are separate only once the covariates are taken out, and that is best done with good knots.
    for count, found in enumerate(starts.for_jumps(gaps, _without_covariates(gaps, known), most), 1):
        adjusted = _without_covariates(gaps, _best(gaps, found)[0])
        yield [*found, *list(starts.for_jumps(gaps, adjusted, count))[-1]]


def _without_covariates(gaps: Gaps, knots: Array) -> Array:
    covariates = gaps.series.rows.covariates
    solved = _solve(gaps, gaps.knot_columns(knots))
    return gaps.series.y - covariates @ solved[len(solved) - covariates.shape[1] :]


def _solve(gaps: Gaps, columns: Array) -> Array:
    """The coefficients of some knots' columns, and then of the base columns."""
    matrix = np.concatenate([columns, gaps.base_columns()])
    lengths = np.linalg.norm(matrix, axis=1) + np.finfo(float).tiny
    solved: Array = np.linalg.lstsq(matrix.T / lengths, gaps.target)[0] / lengths
    return solved


def _best(gaps: Gaps, found: list[Array]) -> tuple[Array, float]:
    return min((_polish(gaps, knots) for knots in found), key=lambda pair: pair[1], default=(NO_KNOTS, np.inf))


def _polish(gaps: Gaps, knots: Array) -> tuple[Array, float]:
    """Move each knot to its best place anywhere, and all of them together, until neither helps."""
    if len(knots) == 1:
        scanned = scan(gaps, NO_KNOTS)
        best = scanned.gains.argmax()
        return scanned.places[[best]], max(scanned.sse - scanned.gains[best], 0)
    sse = gaps.sse(knots)
    for _ in range(MOST_SWEEPS):
        if len(knots) and not gaps.form.jumps:
            knots, sse = _move_together(gaps, knots, sse)
        before = sse
        for knot in knots.copy():
            others = knots[knots != knot]
            scanned = scan(gaps, others)
            best = scanned.gains.argmax()
            if scanned.sse - scanned.gains[best] < sse * (1 - NEGLIGIBLE) and scanned.places[best] != knot:
                moved = np.sort(np.append(others, scanned.places[best]))
                lower = gaps.sse(moved)
                if lower < sse or np.isinf(sse):
                    knots, sse = moved, lower
        if sse >= before * (1 - NEGLIGIBLE):
            break
    return knots, sse


def _move_together(gaps: Gaps, knots: Array, sse: float) -> tuple[Array, float]:
    """Fit the pieces apart and move the knots to where they cross: exact, if no knot passes a row on the way."""
    for _ in range(MOST_SWEEPS):
        home = gaps.gap_of(knots)
        between_rows = knots < gaps.high[home]
        before = sse
        for free in [np.ones(len(knots), bool), *([between_rows] if 0 < between_rows.mean() < 1 else [])]:
            solved = _solve(gaps, gaps.knot_columns(knots, free))
            bends, steps = solved[: len(knots)][free], solved[len(knots) :][: free.sum()]
            crossings = knots.copy()
            crossings[free] -= steps / np.where(bends == 0, np.inf, bends)
            kept_home = np.clip(crossings, gaps.low[home], gaps.high[home])
            for trial in [np.sort(crossings), *([] if (kept_home == crossings).all() else [kept_home])]:
                lower = gaps.sse(trial)
                if lower < sse * (1 - NEGLIGIBLE):
                    knots, sse = trial, lower
                    break
            if sse < before:
                break
        if sse == before:
            break
    return knots, sse
