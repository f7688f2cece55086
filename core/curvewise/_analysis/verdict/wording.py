"""The verdict in words: a headline, and a reason of two sentences at most."""

import re

import numpy as np
import pandas as pd

from curvewise._analysis.verdict.reading import reading
from curvewise._analysis.verdict.ruling import STRONG, Ruling
from curvewise._data.words import count
from curvewise._numerics.links import on_scale

NUMBERS = {2: "two", 3: "three"}
# With a rank correlation this strong, anyone can see which way a series went.
PLAIN = 0.7


def headline(ruling: Ruling) -> str:
    words = ruling.sample.words
    # A headline is repeated on its own, so it carries the one caveat that could overturn it.
    board, overruled = ruling.board, ruling.overruled
    aside = ", once one row is set aside" * bool(board and overruled and overruled.winner.rank != board.winner.rank)
    if ruling.pooled is not None:
        category = ruling.sample.name(ruling.pooled)
        if within := {"rises": "falls", "falls": "rises"}.get(ruling.course.direction):
            return f"{_movement(ruling)} overall, but on average {within} among rows with the same {category}."
        return f"{_movement(ruling)}, but that may come from differences in {category}."
    if ruling.shape == "flat" and board and board.winner in board.serial:
        return f"{_subject(ruling)} wanders {words.along}, with no clear evidence of a trend{aside}."
    if ruling.shape == "flat":
        return f"No clear evidence that {words.y} changes {words.along}{aside}."
    is_weak = (
        _could_be_level(ruling) if ruling.shape == "straight" else ruling.shape == "curved" and _has_flat_rival(ruling)
    )
    if is_weak and not aside:
        return f"{_movement(ruling)}, but the evidence is weak."
    if ruling.shape != "unclear":
        return f"{_shape(ruling)}{aside}."
    if way := _drifted(ruling):
        return f"{_subject(ruling)} went {way} {words.along}, but chance drift could do that."
    if ruling.course.direction == "none":
        return f"The data do not settle how {words.y} changes {words.along}."
    return f"{_movement(ruling)}, but the shape is unclear."


def _drifted(ruling: Ruling) -> str:
    """The way that a drifting series plainly went, in every group. To say nothing of it would defy the chart."""
    board = ruling.board
    if board is None or ruling.doubt != "drift" or ruling.course.direction != "none" or ruling.sample.terms:
        return ""
    groups = (pd.DataFrame({"x": rows.x, "y": rows.y}) for rows in ruling.sample.data.by_group())
    likeness = np.array([each.corr("spearman").iat[0, 1] for each in groups])
    return "up" if (likeness > PLAIN).all() else "down" if (likeness < -PLAIN).all() else ""


def _could_be_level(ruling: Ruling) -> bool:
    """Whether the recommended model's own intervals allow no change from end to end, in every group."""
    views = ruling.fit(ruling.recommended).groups if ruling.recommended else []
    changes = [view.contrast(*view.x_range) for view in views]
    return bool(changes) and all(change.low < 0 < change.high for change in changes) and _has_flat_rival(ruling)


def _has_flat_rival(ruling: Ruling) -> bool:
    board = ruling.board
    assert board is not None
    return bool(board.winner.rank and board.best(0) <= board.scores[board.winner] + STRONG)


def reason(ruling: Ruling) -> tuple[str, str]:
    """The whole reason, and its grounds: what is left beside the headline and the model's own reading."""
    if ruling.doubt:
        return (_doubted(ruling),) * 2
    label, board, claim = ruling.recommended, ruling.board, _claim(ruling)
    assert board is not None
    said, joint = "", ". "
    if label is None:
        choice = "None of the models compared can be recommended."
    elif _is_outdone(ruling):
        missing = ("a flat line", "a straight line", "a flexible curve")[board.winner.rank]
        does = "fits clearly better" if board.winner.rank == 2 else "does as well more simply"
        choice = f"“{label}” is the best of the models compared, but {missing}, not among them, {does}."
    elif label not in ruling.scores:
        choice = f"Of the models compared, “{label}” predicts held-out rows best."
    else:
        merit = f"balances fit and simplicity best{_rival(ruling)}"
        choice, joint = f"“{label}” {merit if len(ruling.scores) > 1 else 'is the only model scored'}.", "; "
        if ruling.overruled:  # the fit includes that row, so its reading cannot be repeated as it stands
            choice += " That row still pulls on the fit, so check it before quoting any figure."
        elif board.winner.rank:
            said = reading(ruling, label)
    return f"{claim}{joint}{choice} {said}".strip(), claim + joint + choice if _provisos(ruling) else choice


def _is_outdone(ruling: Ruling) -> bool:
    """Whether one of core's own fits won, with another shape than the recommended model's or by a strong lead."""
    board, label = ruling.board, ruling.recommended
    if board is None or board.winner.label is not None or label is None:
        return False
    ours = next((each for each in board.scores if each.label == label), None)
    return ours is not None and (
        ours.rank != board.winner.rank or board.scores[ours] - board.scores[board.winner] > STRONG
    )


def _subject(ruling: Ruling) -> str:
    """A column's own name stays as typed. Words given for it take a capital, unless they are such as pH."""
    words = ruling.sample.words
    is_phrase = words.y != str(ruling.sample.spec.y) and re.match(r"[a-z]{3,}( |$)", words.y)
    return words.start(words.y) if is_phrase else words.y


def _movement(ruling: Ruling) -> str:
    """Such as "Yield rises with dose"."""
    sample, course, y, along = ruling.sample, ruling.course, _subject(ruling), ruling.sample.words.along
    if course.phrase:
        return f"{y} {course.phrase}" + ("" if course.direction == "cycles" else f" {along}")
    if sample.spec.group is None:
        return f"{y} changes {along}"
    group = sample.name(sample.spec.group)
    if course.direction in ("rises", "falls"):
        return f"{y} {course.direction} {along} for {'' if ruling.groups_differ else 'at least '}some values of {group}"
    return f"{y} changes {along}" + f" in a way that depends on {group}" * ruling.groups_differ


def _shape(ruling: Ruling) -> str:
    scale, course = on_scale(ruling.sample.data.distribution), ruling.course
    if ruling.shape == "straight":
        is_exact = ruling.board is not None and ruling.board.is_exact
        how = "exactly along a straight line" if is_exact else f"with no clear evidence of a curve{scale}"
        return f"{_movement(ruling)}, {how}"
    is_plain = course.direction in ("turns", "cycles") and course.phrase
    return _movement(ruling) + ("" if is_plain else f", but not in a straight line{scale}")


def _claim(ruling: Ruling) -> str:
    if ruling.shape == "flat":
        words = ruling.sample.words
        return f"There is no clear evidence that {words.y} changes {words.along}{_provisos(ruling)}"
    return _shape(ruling) + _provisos(ruling)


def _provisos(ruling: Ruling) -> str:
    board, said = ruling.board, ""
    assert board is not None
    if board.winner.rank < 2 and board.winner in board.serial:
        said += ", beyond the wandering of a series whose neighbours are alike"
    if ruling.overruled:
        said += f", once {row_name(ruling)} is set aside"
    if ruling.unit is not None:
        said += f", even allowing for the repeated rows of each {ruling.sample.name(ruling.unit)}"
    return said


def _rival(ruling: Ruling) -> str:
    """Says so when a straight line or a flat one is a close second."""
    board = ruling.board
    assert board is not None
    rank, limit = board.winner.rank, board.scores[board.winner] + STRONG
    if rank != 1 and board.best(1) <= limit:
        return ", though a straight line is still on the shortlist"
    return ", though the evidence of any change is modest" if _has_flat_rival(ruling) else ""


def row_name(ruling: Ruling) -> str:
    """What the models were scored without: "one row (…)" or "one country (…)". Empty if nothing."""
    sample, row = ruling.sample, ruling.wild_row
    if ruling.lone_unit is not None and sample.spec.cluster is not None:
        unit = sample.table[sample.spec.cluster].iloc[sample.positions[ruling.lone_unit]]
        return f"one {sample.name(sample.spec.cluster)} ({unit})"
    if row is None:
        return ""
    label, place = sample.labels(slice(row, row + 1))[0], sample.words.where(float(sample.data.x[row]))
    return f"one row ({'row ' * (sample.spec.label is None)}{label}, {place})"


def _doubted(ruling: Ruling) -> str:
    sample, board = ruling.sample, ruling.board
    words, moves = sample.words, ruling.course.direction != "none"
    movement, label = _movement(ruling), ruling.recommended
    leader = f" “{label}” scores best{_rival(ruling)}." if label else ""
    match ruling.doubt:
        case "no line":
            return (
                f"Not even a straight line can be fitted, so there is nothing to judge a curve by: {ruling.obstacle}."
            )
        case "separation":
            opening = f"{movement}, but the" if moves else "The"
            return (
                f"{opening} two outcomes are perfectly separated by {words.x}, so the data cannot say how steep the "
                "change is, or what shape it has. More rows near the dividing value would help."
            )
        case "unit":
            return (
                f"Rows with the same {sample.name(str(ruling.unit))} are alike, and the answer changes when they are "
                f"not counted as independent. If “{ruling.unit}” names a repeated unit, set it as the cluster."
            )
        case "few units":
            opening = f"{movement}, and these rows" if moves else "These rows"
            return (
                f"{opening} follow a curve, but {sample.units_named} are too few to show that others would bend the "
                f"same way.{leader}"
            )
        case "wild row":
            return (
                f"{movement}, but {row_name(ruling)} lies so far from the others that it hides this. "
                "Check that row, and exclude it if it is a mistake."
            )
        case "few values" if all(x.tolist() == [0, 1] for x in sample.distinct_x):
            return f"{movement}, but {words.x} is only ever 0 or 1, so this compares two averages and has no shape."
        case "few values":
            values = NUMBERS[max(len(x) for x in sample.distinct_x)]
            noun = "doses" if "dose" in words.x.lower() else f"values of {words.x}"
            return (
                f"{movement}, but {values} {noun} cannot fix the shape: many different curves pass through the same "
                f"{values} averages. Measure at more {noun} to tell them apart."
            )
        case "few rows":
            assert board is not None
            rows = count(sample.data.n, "row") if board.n >= sample.data.n - 1 else "so few independent rows"
            if moves:
                return f"{movement}, but with {rows} the shape is not settled.{leader}"
            return f"With {rows}, the data cannot settle whether or how {words.y} changes with {words.x}.{leader}"
        case "drift":
            subject = f"{movement}, but any bend" if moves else f"Any trend in {words.y}"
            return f"{subject} cannot be told from drift, since neighbouring values are alike.{leader}"
        case "unconfirmed":
            opening = f"{movement}, but the shape is not settled" if moves else f"No pattern in {words.y} is settled"
            return f"{opening}. “{label}” scores best, yet by its own test chance could explain it."
        case _:
            return (
                f"“{ruling.black_box}” predicts held-out rows clearly better than “{label}”, so there is a pattern "
                "that the scored models miss. It gives no count of its parameters, so it cannot be scored beside them."
            )
