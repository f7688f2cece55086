"""The verdict must not rest on one row."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from curvewise._analysis.verdict.clusters import UnitNoise
from curvewise._analysis.verdict.contenders import Contender, Field
from curvewise._analysis.verdict.scoring import Board, score
from curvewise._contract.data import Array, Codes

# A row is wild when normal noise would put any row that far out with less than this chance.
WILD_P = 0.05
# A row with this much leverage sets the line's end by itself.
LONE = 0.5
# Among more rows than this, one moves a curve too little to be worth working out.
MOST_ROWS = 5000


@dataclass(frozen=True, eq=False)
class WithoutRow:
    row: int
    board: Board
    values: dict[Contender, Array]


def without_wild_row(field: Field, units: UnitNoise | None, board: Board) -> WithoutRow | None:
    """The scores without the most influential row, if it is wild and leaving it out changes the answer."""
    winner, data = board.winner, field.sample.data
    if board.is_exact or data.distribution == "binomial":
        return None
    # A winner that bends to reach the row hides it, so it is looked for from the next simpler shape too.
    simpler = [field.flat, field.line][winner.rank - 1] if winner.rank else None
    found = (_wild_row(field, each) for each in (winner, simpler) if each)
    if (row := next((each for each in found if each is not None), None)) is None and winner.rank:
        row = _lone_row(field)
    if row is None:
        return None
    rows = np.flatnonzero((data.x == data.x[row]) & (data.y == data.y[row]) & (data.group == data.group[row]))
    if data.n - len(rows) - field.line.size < 2:
        return None
    values = {
        each: _without(each, rows) if data.n <= MOST_ROWS or each.rank < 2 else each.fit.values for each in board.scores
    }
    kept = np.ones(data.n)
    kept[rows] = 0
    with np.errstate(all="ignore"):
        other = score(field, units, values, kept)
    if other.winner is winner:
        return None
    # To a line, the end of a steep curve looks wild. That is no reason to choose another curve without it.
    if other.winner.rank == winner.rank and _wild_row(field, other.winner) != row:
        return None
    return WithoutRow(row, other, values)


def _wild_row(field: Field, contender: Contender) -> int | None:
    """By the largest residual, each measured from the fit to the other rows."""
    data, fit = field.sample.data, contender.fit
    squares = field.weights * (data.y - fit.means) ** 2
    total = squares.sum()
    if contender.rank < 2 and data.n <= MOST_ROWS and not fit.is_black_box:
        squares = squares / np.maximum(1 - fit.influence.leverage, 1e-8)
    row, df = int(squares.argmax()), data.n - contender.size - 1
    if df < 1:
        return None
    copies = np.count_nonzero(squares == squares[row])
    limit = special.stdtrit(df, WILD_P / 2 / data.n) ** 2
    return row if copies < data.n / 4 and squares[row] * df > limit * (total - copies * squares[row]) else None


def _lone_row(field: Field) -> int | None:
    fit = field.line.fit
    if fit.data.n > MOST_ROWS or fit.is_black_box:
        return None
    row = int(fit.influence.leverage.argmax())
    return row if fit.influence.leverage[row] > LONE else None


def _without(contender: Contender, rows: Codes) -> Array:
    """The predictions of a refit without some rows: exact for least squares, and otherwise one Newton step."""
    fit = contender.fit
    if fit.is_black_box:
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
