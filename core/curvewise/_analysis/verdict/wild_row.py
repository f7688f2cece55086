"""The verdict must not rest on one row, nor on one repeated unit."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from curvewise._analysis.fitted import Fitted
from curvewise._analysis.verdict.clusters import UnitNoise
from curvewise._analysis.verdict.contenders import SOLVERS, Contender, Contest, own_fit
from curvewise._analysis.verdict.scoring import Board, score
from curvewise._analysis.verdict.weighting import reweighted
from curvewise._contract.data import Array, Codes
from curvewise._contract.errors import NotApplicable
from curvewise._numerics.smooth import penalised_smooth

# A row is wild when normal noise would put any row that far out with less than this chance.
WILD_P = 0.05
# A row with this much leverage sets the line's end by itself.
LONE = 0.5
# One with this share of the misfit widens every interval by a third or more.
DOMINANT = 0.45
# Among more rows than this, one moves a curve too little to be worth working out.
MOST_ROWS = 5000
# A unit with this much leverage in all has nearly a parameter to itself. Among few units, that is true of every one.
LONE_UNIT, LEAST_UNITS_PER_PARAMETER = 0.8, 10


@dataclass(frozen=True, eq=False)
class WithoutRow:
    row: int
    board: Board
    fit: Fitted
    """A fit to the other rows, of the shape that wins without it."""


def without_wild_row(contest: Contest, units: UnitNoise | None, board: Board) -> WithoutRow | None:
    """The scores without the most influential row, if it is wild and sways the choice or the figures."""
    winner, data = board.winner, contest.sample.data
    if board.is_exact or data.distribution == "binomial":
        return None
    # A winner that bends to reach the row hides it, so it is looked for from the next simpler shape first.
    simpler = [(contest.flat, contest.line)[winner.rank - 1]] if winner.rank else []
    dominant = _dominant_row(winner)
    suspects = [
        dominant,
        *(_wild_row(contest.weights, each) for each in (*simpler, winner)),
        _lone_row(contest) if winner.rank else None,
    ]
    for row in dict.fromkeys(each for each in suspects if each is not None):
        rows = np.flatnonzero((data.x == data.x[row]) & (data.y == data.y[row]) & (data.group == data.group[row]))
        if data.n - len(rows) - contest.line.size < 2:
            continue
        cleared, other = _score_without(contest, units, rows)
        # To a line, the end of a steep curve looks wild, and so does the noisiest row of a wide fan.
        sways = row == dominant or other.winner.label != winner.label
        if other.winner.rank != winner.rank or (sways and _wild_row(cleared.weights, other.winner) == row):
            rest = contest.sample.take(np.delete(np.arange(data.n), rows))
            try:
                curve = (*SOLVERS, penalised_smooth)[other.winner.rank](rest.data)
                return WithoutRow(row, other, own_fit(rest, curve, rest.data))
            except NotApplicable:  # the row is its group's only one at another x, so no line can do without it
                continue
    return None


def without_lone_unit(contest: Contest, units: UnitNoise | None, board: Board) -> tuple[int, Board] | None:
    """A row of the unit that the winner bends to follow, and the scores without that unit, if another then wins."""
    cluster, winner = contest.sample.cluster, board.winner
    if cluster is None or contest.sample.spec.cluster is None or len(cluster) > MOST_ROWS or winner.fit.is_black_box:
        return None
    leverage = np.bincount(cluster, winner.fit.influence.leverage)
    if leverage.max() < LONE_UNIT or len(leverage) < LEAST_UNITS_PER_PARAMETER * winner.size:
        return None
    rows = np.flatnonzero(cluster == leverage.argmax())
    other = _score_without(contest, units, rows)[1]
    return None if other.winner.label == winner.label else (int(rows[0]), other)


def _score_without(contest: Contest, units: UnitNoise | None, rows: Codes) -> tuple[Contest, Board]:
    kept = np.ones(contest.sample.data.n)
    kept[rows] = 0
    with np.errstate(all="ignore"):
        if units is None:  # the row may have passed for a wider spread around it
            contest = reweighted(contest, contest.flexible.fit.scale.mean(_without(contest.flexible, rows)))
        return contest, score(contest, units, {each: _without(each, rows) for each in contest.contenders}, kept)


def _wild_row(weights: Array, contender: Contender) -> int | None:
    """By the largest residual, each measured from the fit to the other rows."""
    data, fit = contender.fit.sample.data, contender.fit
    squares = fit.influence.residuals**2 if fit.curve.response else weights * (data.y - fit.means) ** 2
    total = squares.sum()
    if contender.rank < 2 and data.n <= MOST_ROWS and not fit.is_black_box:
        squares = squares / np.maximum(1 - fit.influence.leverage, 1e-8)
    row, df = int(squares.argmax()), data.n - contender.size - 1
    if df < 1:
        return None
    copies = np.count_nonzero(squares == squares[row])
    limit = special.stdtrit(df, WILD_P / 2 / data.n) ** 2
    return row if copies < data.n / 4 and squares[row] * df > limit * (total - copies * squares[row]) else None


def _dominant_row(contender: Contender) -> int | None:
    """Judged without the variance function, which so gross a row can bend to excuse itself."""
    data = contender.fit.sample.data
    if data.distribution != "normal":
        return None
    row = _wild_row(data.weights, contender)
    squares = data.weights * (data.y - contender.fit.means) ** 2
    return row if row is not None and squares[row] > DOMINANT * squares.sum() else None


def _lone_row(contest: Contest) -> int | None:
    fit = contest.line.fit
    if fit.data.n > MOST_ROWS or fit.is_black_box:
        return None
    row = int(fit.influence.leverage.argmax())
    return row if fit.influence.leverage[row] > LONE else None


def _without(contender: Contender, rows: Codes) -> Array:
    """The predictions of a refit without some rows: exact for least squares, and otherwise one Newton step."""
    fit = contender.fit
    if fit.is_black_box or (fit.data.n > MOST_ROWS and contender.rank == 2):
        return fit.values
    influence = fit.influence
    pull, response = influence.of(rows)
    # A parameter that only these rows fix moves nothing else, so it is left as it is.
    sizes, directions = np.linalg.eigh(np.eye(len(rows)) - response @ pull.T)
    free = directions[:, sizes > 1e-8]
    step = pull.T @ (free @ (free.T @ influence.residuals[rows] / sizes[sizes > 1e-8]))
    moves = np.concatenate([influence.of(run)[1] @ step for run, _ in fit.data.chunks()])
    moved: Array = fit.values - moves / np.sqrt(influence.weights)
    return moved
