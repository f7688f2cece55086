"""From the scores to what can be claimed, and any reason to claim less."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from curvewise._analysis.checks.residuals import residuals_of
from curvewise._analysis.checks.unused import pooled_category
from curvewise._analysis.fit import Fit
from curvewise._analysis.fitted import Fitted
from curvewise._analysis.nested import separate_groups
from curvewise._analysis.parameters import Parameters
from curvewise._analysis.structure import is_time_like, unit_behind
from curvewise._analysis.trial import Trial
from curvewise._analysis.verdict.clusters import unit_noise, weight_noise
from curvewise._analysis.verdict.contenders import Contest, gather
from curvewise._analysis.verdict.direction import Course, course_of
from curvewise._analysis.verdict.scoring import OVERWHELMING, Board, score
from curvewise._analysis.verdict.second_looks import (
    common_trend,
    is_doubted,
    unproven_curve,
    without_doubted_cycle,
    without_imitation,
)
from curvewise._analysis.verdict.weighting import weighted
from curvewise._analysis.verdict.wild_row import without_lone_unit, without_wild_row
from curvewise._contract.errors import CurvewiseError, NotApplicable
from curvewise._data.sample import Sample

Shape = Literal["flat", "straight", "curved", "unclear"]
Reservation = Literal[
    "no line",
    "separation",
    "unit",
    "few units",
    "wild row",
    "few values",
    "few rows",
    "drift",
    "unconfirmed",
    "black box",
]

# A lead of this much is strong evidence (Kass and Raftery, 1995). Whatever is closer stays on the shortlist.
STRONG = 6.0
# Below this many rows, noise often shows a trend or a bend, so a shape needs an overwhelming lead.
FEW_ROWS = 15
# In a series shorter than this, a formula often soaks up drift and leaves residuals that look independent.
SHORT_SERIES = 40
# A unit that would overturn the answer needs this many times less proof than one that would not.
LENIENCY = 5.0
# From this many rows, a modest turn that the smooth does not show is only a formula's overshoot.
SMOOTH_IS_WITNESS = 200
# A headline says that the course depends on the group only below this chance.
DIFFER_P = 0.01
# Some curve passes through the means at any this many values of x.
FEW_VALUES = 3
# A black box predicts clearly better when it cuts the held-out error by this share, and by this many standard errors.
BETTER_SHARE, BETTER_ERRORS = 0.05, 2.5
# Chance alone seldom puts the two outcomes on either side of one x when each has this many rows.
LEAST_SEPARATED = 4
# A formula with up to this many coefficients can be read as it stands.
SHORT = 4
# A curve that overflows can be any distance behind, and none beyond this is worth printing.
HOPELESS = 1e9


@dataclass(frozen=True, eq=False)
class Ruling:
    sample: Sample
    trials: Mapping[str, Trial]
    doubt: Reservation | None = None
    """Why the shape is unclear."""
    board: Board | None = None
    course: Course = field(default_factory=Course)
    scores: Mapping[str, float] = field(default_factory=dict)
    recommended: str | None = None
    shortlist: tuple[str, ...] = ()
    wild_row: int | None = None
    """The row without which the models were scored."""
    overruled: Board | None = None
    """The scores with that row."""
    lone_unit: int | None = None
    """A row of the unit without which the models were scored."""
    unit: str | None = None
    black_box: str | None = None
    obstacle: str = ""
    """Why no line could be fitted."""

    @property
    def shape(self) -> Shape:
        return "unclear" if self.doubt or not self.board else self.board.winner.fit.curve.shape

    @cached_property
    def groups_differ(self) -> bool:
        """In more than their levels, by the recommended model."""
        fit = self.fit(self.recommended) if self.recommended else None
        try:
            return bool(fit and fit.curve.shape != "flat" and separate_groups(fit, levels=False).p_value < DIFFER_P)
        except CurvewiseError:
            return False

    @cached_property
    def pooled(self) -> str | None:
        """An unused category within which y goes the other way, or does not turn."""
        trend = {"rises": 1, "falls": -1, "turns": 0}.get(self.course.direction)
        if trend is None or not (self.course.phrase and self.recommended):
            return None
        try:
            with np.errstate(all="ignore"):
                return pooled_category(residuals_of(self.fit(self.recommended)), trend)
        except CurvewiseError:
            return None

    def fit(self, label: str) -> Fit:
        fit = self.trials[label].fit
        assert fit is not None
        return fit

    @property
    def best_formula(self) -> str | None:
        if self.recommended is None or _is_formula(self.fit(self.recommended)):
            return None
        # Waves can mimic any curve, so a cycle is offered only for a series, whose data cannot rule it out.
        cycles = self.shortlist if is_time_like(self.sample) else ()
        for label, fit in ((label, self.fit(label)) for label in self.scores):
            is_able = not fit.curve.period or (label in cycles and not is_doubted(fit))
            if is_able and fit.curve.shape != "flat" and _is_formula(fit):
                return label
        return None


def _is_formula(fit: Fit) -> bool:
    """A long formula with no named quantity, such as a spline's, is a smoother in all but name."""
    curve, sample = fit.curve, fit.sample
    if curve.formula is None or curve.smoother or not curve.recommendable:
        return False
    try:
        return (curve.edf or 0) - len(sample.terms) <= SHORT * len(sample.groups) or bool(Parameters(fit).quantities(0))
    except CurvewiseError:
        return False


def rule(sample: Sample, trials: Mapping[str, Trial]) -> Ruling:
    if (course := _separation(sample)) is not None:
        return Ruling(sample, trials, "separation", course=course)
    fits = {label: trial.fit for label, trial in trials.items() if trial.fit}
    try:
        contest = weighted(gather(sample, fits))
        units = weight_noise(contest) if sample.cluster is None else unit_noise(contest, sample.cluster)
    except NotApplicable as refusal:
        return Ruling(sample, trials, "no line", obstacle=str(refusal))
    board = score(contest, units)
    ruling = Ruling(sample, trials)
    if without := without_wild_row(contest, units, board):
        ruling, board = replace(ruling, wild_row=without.row, overruled=board), without.board
    elif lone := without_lone_unit(contest, units, board):
        ruling, board = replace(ruling, lone_unit=lone[0]), lone[1]
    is_whole = not without and ruling.lone_unit is None
    lead, shared = common_trend(contest, units, board, ruling.wild_row) if ruling.lone_unit is None else (0.0, Course())
    if is_shared_only := lead > 0 and not board.winner.rank:
        board = replace(board, scores=board.scores | {contest.line: board.scores[board.winner] - lead})
    board = without_doubted_cycle(without_imitation(contest, board), fits)
    unit, by_unit = _unused_unit(contest, board)
    if unproven := unproven_curve(contest, units, board) if is_whole else None:
        board = by_unit = unproven
    # Where the two disagree, the model to recommend is the one that does not count on independent rows.
    ruling = _ranked(ruling, board if by_unit.winner.rank == board.winner.rank else by_unit)
    black_box = _better_black_box(trials, ruling.recommended)
    winner = board.winner
    # Drift is no explanation for what a formula accounts for so well that its residuals are independent.
    may_be_drift = bool(board.drifting) and (winner in board.serial or winner.is_penalised or board.n < SHORT_SERIES)
    doubts: dict[Reservation, bool] = {
        "unit": by_unit.winner.rank != winner.rank,
        "few units": unproven is not None,
        "wild row": bool(ruling.overruled and ruling.overruled.winner.rank == 0 < winner.rank and not is_shared_only),
        "few values": winner.rank > 0 and max(len(x) for x in sample.distinct_x) <= FEW_VALUES,
        "few rows": board.n < FEW_ROWS and not (winner.rank and board.lead >= OVERWHELMING),
        "drift": winner in board.drifting or (may_be_drift and board.lead < STRONG),
        "unconfirmed": _is_unconfirmed(ruling, board),
        "black box": black_box is not None and winner.rank < 2,
    }
    doubt = next((name for name, applies in doubts.items() if applies), None)
    needs_lead = may_be_drift or board.n < FEW_ROWS
    course = Course()
    if by_unit.winner.rank and not (needs_lead and board.lead_over_flat < STRONG):
        shown = winner.fit if winner.label is None else ruling.fit(winner.label)
        course = course_of(without.fit) if without else course_of(shown, _witnesses(contest, board))
        if is_shared_only or (lead and not course.phrase and not ruling.groups_differ):
            course = shared
    may_be_straight = doubt in ("drift", "few rows", "unit", "few units") or (
        doubt == "unconfirmed" and (course.direction == "cycles" or not _is_seconded(board))
    )
    if may_be_straight and course.direction in ("turns", "cycles"):
        course = _plain_course(contest, by_unit)
    return replace(ruling, doubt=doubt, course=course, unit=unit, black_box=black_box)


def _plain_course(contest: Contest, board: Board) -> Course:
    """A turn is a claim of a curve. What is left is the direction of the line or the best curve, if that is earned."""
    if board.best(0) - board.best(1) >= STRONG:
        return course_of(contest.line.fit)
    best = min((each for each in board.scores if not each.fit.curve.period), key=board.scores.__getitem__)
    course = course_of(best.fit) if board.best(0) - board.scores[best] >= STRONG else Course()
    return course if course.direction in ("rises", "falls") else Course()


def _witnesses(contest: Contest, board: Board) -> list[Fitted]:
    """The curves that must all have a modest turn for it to count."""
    limit, smooth = board.best(2) + STRONG, contest.flexible
    close = [each.fit for each, value in board.scores.items() if each.rank == 2 and value <= limit]
    return close + [smooth.fit] * (smooth.is_penalised and board.n >= SMOOTH_IS_WITNESS)


def _ranked(ruling: Ruling, board: Board) -> Ruling:
    order = sorted(board.scores, key=lambda each: (board.scores[each], not each.is_penalised))
    scores = {each.label: board.scores[each] for each in order if each.label is not None}
    able = [label for label in scores if ruling.fit(label).curve.recommendable]
    if not able:
        # Held-out error is the only score that a black box has.
        errors = {
            label: trial.cv_rmse
            for label, trial in ruling.trials.items()
            if trial.fit and trial.fit.curve.recommendable and np.isfinite(trial.cv_rmse)
        }
        able = sorted(errors, key=errors.__getitem__)
    recommended, least = next(iter(able), None), min(scores.values(), default=0.0)
    limit = scores.get(recommended or "", -np.inf) + STRONG
    others = [label for label in scores if scores[label] <= limit and label != recommended]
    return replace(
        ruling,
        board=board,
        scores={label: min(value - least, HOPELESS) for label, value in scores.items()},
        recommended=recommended,
        shortlist=(recommended, *others) if recommended else (),
    )


def _is_unconfirmed(ruling: Ruling, board: Board) -> bool:
    label = board.winner.label
    if board.winner.rank < 2 or label is None or board.winner.is_penalised or board.is_exact:
        return False
    return is_doubted(ruling.fit(label))


def _is_seconded(board: Board) -> bool:
    """Whether a curve of another family than the winner's is also far ahead of every simpler shape."""
    family, limit = board.winner.fit.model.family, board.best(0, 1) - OVERWHELMING
    return any(value <= limit and each.fit.model.family != family for each, value in board.scores.items())


def _unused_unit(contest: Contest, board: Board) -> tuple[str | None, Board]:
    """An unused column that looks like a repeated unit, and the scores if it were the cluster."""
    if board.is_exact or board.serial:
        return None, board
    if found := unit_behind(board.winner.fit):
        return found[0], score(contest, unit_noise(contest, found[1]))
    # A curve may owe its lead to following the units, which hides them. So the line's residuals are asked too.
    if board.winner.rank and (found := unit_behind(contest.line.fit, LENIENCY)):
        by_unit = score(contest, unit_noise(contest, found[1]))
        if by_unit.winner.rank != board.winner.rank:
            return found[0], by_unit
    return None, board


def _better_black_box(trials: Mapping[str, Trial], recommended: str | None) -> str | None:
    ours = trials[recommended] if recommended else None
    if ours is None or ours.fold_errors is None:
        return None
    better = {}
    for label, trial in trials.items():
        if trial.fit and trial.fit.curve.edf is None and trial.fold_errors is not None:
            gains = ours.fold_errors - trial.fold_errors
            is_clear = gains.mean() > BETTER_ERRORS * gains.std(ddof=1) / len(gains) ** 0.5
            if is_clear and trial.cv_rmse < (1 - BETTER_SHARE) * ours.cv_rmse:
                better[label] = trial.cv_rmse
    return min(better, key=better.__getitem__, default=None)


def _separation(sample: Sample) -> Course | None:
    """The course of a yes/no response whose outcomes lie on either side of some x in every group; else None."""
    data = sample.data
    if not data.is_yes_no:
        return None
    courses = set()
    for part in data.by_group():
        no, yes = part.x[part.y == 0], part.x[part.y == 1]
        if len(no) and len(yes):
            if no.max() > yes.min() and yes.max() > no.min():
                return None
            courses.add(Course("rises", "rises") if no.max() <= yes.min() else Course("falls", "falls"))
    if not courses:
        return None
    return courses.pop() if len(courses) == 1 and min(data.y.sum(), (1 - data.y).sum()) >= LEAST_SEPARATED else Course()
