"""Cases in which the lowest score would mislead, and the scores to go by instead."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from curvewise._analysis.fit import Fit
from curvewise._analysis.verdict.clusters import UnitNoise
from curvewise._analysis.verdict.contenders import Contender, Contest, own_fit
from curvewise._analysis.verdict.direction import Course, goes_one_way
from curvewise._analysis.verdict.scoring import OVERWHELMING, Board, score
from curvewise._contract.errors import CurvewiseError, NotApplicable
from curvewise._data.words import Doubt
from curvewise._numerics.baselines import parallel_lines

# Units are few when their number alone makes a bend this many times as hard to believe.
FEW_UNITS = 1.5
# A wave on a trend that comes round fewer times than this can pass for any gentle curve.
IMITATING_REPEATS = 3.5


def common_trend(contest: Contest, units: UnitNoise | None, board: Board, wild_row: int | None) -> tuple[float, Course]:
    """How far parallel lines lead the flat fit, and which way they go. Small groups can hide a trend that all share."""
    sample = contest.sample
    if board.winner.rank == 2 or len(sample.groups) < 2:
        return 0.0, Course()
    data = replace(sample.data, weights=contest.weights) if sample.data.distribution == "normal" else sample.data
    try:
        parallel = Contender(None, own_fit(sample, replace(parallel_lines(data), shape="straight"), data))
    except NotApplicable:
        return 0.0, Course()
    kept = None if wild_row is None else 1.0 * (np.arange(data.n) != wild_row)
    needed = [contest.flat, contest.line, contest.flexible, parallel]
    scores = score(replace(contest, contenders=needed), units, kept=kept).scores
    # Its one extra parameter was priced as one of a set, and pays in full here.
    lead = scores[contest.flat] - scores[parallel] - np.log(board.n)
    if not lead > 0:
        return 0.0, Course()
    start, end = parallel.fit.curve.predict(sample.rows_at(np.array(data.x_range), 0))
    return float(lead), Course("rises", "rises") if end > start else Course("falls", "falls")


def without_imitation(contest: Contest, board: Board) -> Board:
    """A few searched waves that only trace a curve which never turns give their score up to the smooth."""
    curve, smooth = board.winner.fit.curve, contest.flexible
    if not (curve.period and curve.search_cost and smooth.is_penalised and smooth in board.scores):
        return board
    if np.ptp(contest.sample.data.x_range) >= IMITATING_REPEATS * curve.period or not goes_one_way(smooth.fit):
        return board
    return replace(board, scores=board.scores | {smooth: board.scores[board.winner]})


def is_doubted(fit: Fit) -> bool:
    """Whether a curve is doubted in every group by its own family, which tests it by other means."""
    try:
        return all(isinstance(view.first_sentence, Doubt) for view in fit.groups)
    except CurvewiseError:
        return False


def without_doubted_cycle(board: Board, fits: Mapping[str, Fit]) -> Board:
    """Waves can follow chance differences between values of x, so a doubted cycle gives way to a clear formula."""
    winner = board.winner
    if winner.label is None or not (winner.fit.curve.period and winner.fit.curve.search_cost):
        return board
    others = replace(board, scores={each: value for each, value in board.scores.items() if each is not winner})
    # A smooth can follow the same differences.
    is_clear = others.winner.rank == 2 and not others.winner.is_penalised and others.lead >= OVERWHELMING
    if not (is_clear and is_doubted(fits[winner.label])):
        return board
    return replace(board, scores=others.scores | {winner: others.scores[others.winner] + 1})


def unproven_curve(contest: Contest, units: UnitNoise | None, board: Board) -> Board | None:
    """The scores of a curve that the rows plainly show, and that lost only because the units are so few."""
    if units is None or units.widening < FEW_UNITS or board.winner.rank == 2 or board.serial:
        return None
    by_row, by_unit = score(contest, None), score(contest, units.at_face_value())
    return by_unit if by_row.winner.rank == by_unit.winner.rank == 2 and by_row.lead >= OVERWHELMING else None
