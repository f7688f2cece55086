"""What else a reader of the verdict should know, a sentence at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from curvewise._analysis.effects import Effects
from curvewise._analysis.trial import Arena
from curvewise._analysis.verdict.direction import counter_move
from curvewise._analysis.verdict.ruling import Ruling
from curvewise._analysis.verdict.wording import row_name
from curvewise._data.words import count, listed, number

# The stretch of disagreement runs as far as the models stay this share of their widest distance apart.
STRETCH = 0.5
# Models that stay within this share of y's range of each other draw the same curve.
NEGLIGIBLE = 0.005
# A formula with this many times the smoother's error is no stand-in for it.
FAR = 1.5


@dataclass(frozen=True)
class Disagreement:
    stretch: tuple[float, float]
    size: float


def disagreement(ruling: Ruling) -> Disagreement | None:
    if len(ruling.shortlist) < 2:
        return None
    sample, found = ruling.sample, []
    for group in range(len(sample.groups)):
        x = sample.grid(group, 100)
        apart = np.nan_to_num(np.ptp([Effects(ruling.fit(each), group).mean(x) for each in ruling.shortlist], axis=0))
        widest = int(apart.argmax())
        close = np.flatnonzero(apart < STRETCH * apart[widest])
        start, end = close[close < widest].max(initial=0), close[close > widest].min(initial=len(x) - 1)
        found.append(Disagreement((float(x[start]), float(x[end])), float(apart[widest])))
    most = max(found, key=lambda each: each.size)
    return most if most.size > NEGLIGIBLE * np.ptp(sample.data.y) else None


def notes(ruling: Ruling, apart: Disagreement | None, arena: Arena) -> Iterator[str]:
    words = ruling.sample.words
    yield from _caveats(ruling)
    if ruling.best_formula:
        yield _formula_cost(ruling, ruling.best_formula)
    if others := [f"“{label}”" for label in ruling.shortlist[1:]]:
        yield f"The data cannot rule out {listed(others, joint='or')}."
    yield from islice(_rivals_that_turn(ruling), 1)
    if apart:
        start, end = (words.x_at(x) for x in apart.stretch)
        yield (
            f"The shortlisted models disagree most where {words.x} is between {start} and {end}, "
            f"by up to {words.y_by(_rounded(apart.size))}."
        )
    if ruling.black_box and ruling.recommended:
        theirs, ours = (ruling.trials[label].cv_rmse for label in (ruling.black_box, ruling.recommended))
        yield (
            f"“{ruling.black_box}” predicts held-out rows clearly better: its typical error is {words.y_by(theirs)}, "
            f"against {words.y_by(ours)}. Prefer it if prediction is all that you need."
        )
    if arena.final_test and ruling.recommended:
        yield _final_test(ruling, ruling.recommended, arena.final_test.n)
    yield from _method(ruling)


def _rivals_that_turn(ruling: Ruling) -> Iterator[str]:
    direction, words = ruling.course.direction, ruling.sample.words
    for label in ruling.shortlist[1:] if direction in ("rises", "falls") else ():
        for view in ruling.fit(label).groups:
            if (move := counter_move(view.whole, view.group, direction)) is not None:
                start, end = (words.x_at(x) for x in move.tolist())
                yield view.for_group(
                    f"The shortlisted “{label}” has {words.y} {'falling' if direction == 'rises' else 'rising'} where "
                    f"{words.x} is between {start} and {end}, so a turn there cannot be ruled out."
                )


def _rounded(size: float) -> float:
    return float(f"{size:.2g}")


def _caveats(ruling: Ruling) -> Iterator[str]:
    sample = ruling.sample
    words = sample.words
    if ruling.pooled is not None:
        role = "the group" if sample.spec.group is None else "a covariate"
        yield (
            f"The overall pattern may come from mixing rows that differ in {sample.name(ruling.pooled)}. "
            f"Set “{ruling.pooled}” as {role} to compare like with like."
        )
    if ruling.overruled and ruling.doubt != "wild row":
        label = ruling.overruled.winner.label
        effect = f"would have tipped the choice to “{label}”" if label and label != ruling.recommended else "sways them"
        yield f"The models were scored without {row_name(ruling)}, which {effect}. Every fit still includes it."
    if ruling.lone_unit is not None:
        yield (
            f"The models were scored without {row_name(ruling)}, which alone would have decided the choice. "
            "Every fit still includes it."
        )
    if ruling.unit and ruling.doubt != "unit":
        yield (
            f"Rows with the same {sample.name(ruling.unit)} are alike. Allowing for that leaves the shape as it is, "
            f"but the intervals cannot be trusted until “{ruling.unit}” is set as the cluster."
        )
    gaps = sorted({gap for group in sample.gaps for gap in group})
    if gaps and ruling.doubt != "few values":
        stretches = listed([f"between {words.x_at(start)} and {words.x_at(end)}" for start, end in gaps], 3, "or")
        whose = "There are no rows" if len(sample.groups) == 1 else "Some groups have no rows"
        yield f"{whose} where {words.x} is {stretches}, so the verdict says nothing about the shape there."


def _formula_cost(ruling: Ruling, formula: str) -> str:
    words, labels = ruling.sample.words, (formula, ruling.recommended or "")
    errors, kind = [ruling.trials[label].cv_rmse for label in labels], "held-out error"
    if not np.isfinite(errors).all():
        errors, kind = [ruling.fit(label).stats.sigma or np.nan for label in labels], "error"
    theirs, ours = errors
    best = "No formula comes close, and the best is" if theirs > FAR * ours else "If you need a formula, the best is"
    opening = f"{best} “{formula}”: its typical {kind} is {words.y_by(theirs)}"
    if not theirs > 1.001 * ours > 0:
        return f"{opening}, which is no more than that of “{labels[1]}”."
    more = "far" if theirs > 10 * ours else f"{number(_rounded(100 * (theirs / ours - 1)))}%"
    return f"{opening}, {more} more than the {words.y_by(ours)} of “{labels[1]}”."


def _final_test(ruling: Ruling, label: str, rows: int) -> str:
    words, trial = ruling.sample.words, ruling.trials[label]
    opening = f"On the {count(rows, 'row')} set aside as a final test, which took no part in the choice,"
    if not np.isfinite(trial.holdout_rmse):
        return f"{opening} “{label}” could not predict every row."
    expected = f", against {words.y_by(trial.cv_rmse)} in cross-validation" if np.isfinite(trial.cv_rmse) else ""
    return f"{opening} the typical error of “{label}” is {words.y_by(trial.holdout_rmse)}{expected}."


def _method(ruling: Ruling) -> Iterator[str]:
    sample, board = ruling.sample, ruling.board
    if board and board.winner in board.serial:
        yield "Neighbouring rows are alike, so each model was scored with an allowance for noise that wanders."
    elif board and sample.units_named:
        yield f"The evidence was weighed by the {sample.units_named}, not by the {count(sample.data.n, 'row')}."
