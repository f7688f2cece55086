"""Which way a curve goes, counting only the moves that the data support."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from curvewise._analysis.effects import Effects
from curvewise._analysis.fitted import Fitted
from curvewise._analysis.parameters import Parameters
from curvewise._contract.data import Array

Direction = Literal["rises", "falls", "turns", "cycles", "none"]

# A move against the main one is a turn when it is this share of it and clear of the noise, or the larger share anyway.
SMALL_TURN, LARGE_TURN = 0.1, 0.6
# The two ends of a move were picked for being far apart, so it must be clear at a stricter level than usual.
CLEAR = 0.99
# A modest turn must also hold this share of the rows, or it is a few odd ones at the edge.
LEAST_SHARE = 0.02
# A group that moves less than this share of the most is counted only if its move is clear.
SLIGHT = 0.25
# With this few values of x, the curve between them is the model's guess.
FEW_VALUES = 20
LEAST_CYCLES, LEAST_PER_CYCLE = 1.9, 4
# Groups share a period when theirs are within this ratio.
SAME_PERIOD = 1.1


@dataclass(frozen=True)
class Course:
    direction: Direction = "none"
    phrase: str = ""
    """Follows y's name: "rises and then falls". Empty when there is nothing that the groups have in common."""


def course_of(fit: Fitted, rivals: Sequence[Fitted] = ()) -> Course:
    """`rivals` are the curves that fit about as well. A modest turn counts only if they all have it."""
    if fit.curve.shape == "flat":
        return Course()
    effects = [Effects(fit, group, level=CLEAR) for group in range(len(fit.sample.groups))]
    courses = [_course(each, rivals) for each in effects]
    if len(courses) > 1:
        sizes = [np.ptp(each.mean(move)) for (_, move), each in zip(courses, effects, strict=True)]
        agree = len({course for course, _ in courses}) == 1
        courses = [
            (course, move)
            for (course, move), each, size in zip(courses, effects, sizes, strict=True)
            if (agree and size >= SLIGHT * max(sizes)) or _is_clear(each, move)
        ]
    found = {course for course, _ in courses}
    if len(found) == 1 and len(courses) == len(effects):
        return found.pop()
    directions = {course.direction for course in found}
    if len(directions) == 1:
        return Course(directions.pop())
    return Course("turns" if "turns" in directions else "none")


def counter_move(fit: Fitted, group: int, direction: Direction) -> Array | None:
    """The two ends of a stretch in which one group's curve clearly goes against this direction."""
    effects = Effects(fit, group, level=CLEAR)
    x = _supported_grid(effects)
    y = effects.mean(x)
    size, ends = _largest_rise(-y if direction == "rises" else y)
    is_real = size > SMALL_TURN * np.ptp(y) and _is_populated(effects, x[ends]) and _is_clear(effects, x[ends])
    return x[ends] if is_real else None


def goes_one_way(fit: Fitted) -> bool:
    """Whether no group's curve has even a modest turn."""
    effects = (Effects(fit, group) for group in range(len(fit.sample.groups)))
    return all(_turn_share(each.mean(_supported_grid(each))) < SMALL_TURN for each in effects)


def _supported_grid(effects: Effects) -> Array:
    """x values across a group's range, but none inside a wide gap or between a few doses."""
    sample = effects.fitted.sample
    if len(distinct := sample.distinct_x[effects.group]) <= FEW_VALUES:
        return distinct
    grid = effects.grid(100)
    return np.compress(~sample.is_extrapolated(grid, effects.group), grid)


def _course(effects: Effects, rivals: Sequence[Fitted]) -> tuple[Course, Array]:
    """One group's course, and the two ends of its largest move."""
    x, period = _supported_grid(effects), Parameters(effects.fitted).period(effects.group)
    y = effects.mean(x)
    (rise, up), (fall, down) = _largest_rise(y), _largest_rise(-y)
    main, other = (x[up], x[down]) if rise >= fall else (x[down], x[up])
    if period and x[-1] - x[0] >= LEAST_CYCLES * period:
        return Course("cycles", _cycles(effects, period, x[0], x[-1])), main
    if not max(rise, fall) > 0:
        return Course(), main
    shared = (_turn_share(Effects(each, effects.group).mean(x)) >= SMALL_TURN for each in (effects.fitted, *rivals))
    if _turn_share(y) < LARGE_TURN and not (
        all(shared) and _is_populated(effects, other) and _is_clear(effects, other)
    ):
        return Course("rises", "rises") if rise > fall else Course("falls", "falls"), main
    return Course("turns", _turns(y, min(rise, fall) / 2, rises_first=up[0] < down[0])), main


def _cycles(effects: Effects, period: float, low: float, high: float) -> str:
    fit, cycle = effects.fitted, np.linspace(0, period, 24, endpoint=False)
    trend = effects.mean(high - cycle).mean() - effects.mean(low + cycle).mean()
    # Between the rows of a quarterly series the wave is free to swing, so its height is read at the rows.
    distinct = fit.sample.distinct_x[effects.group]
    swing = np.ptp(effects.mean(distinct[: max(distinct.searchsorted(low + period), LEAST_PER_CYCLE)]))
    on = f" on a {'rising' if trend > 0 else 'falling'} trend" if abs(trend) > swing / 2 else ""
    return f"moves in {_lengths(fit)}{on}"


def _lengths(fit: Fitted) -> str:
    """The same words for every group, so that the groups can share a course."""
    parameters, groups, words = Parameters(fit), range(len(fit.sample.groups)), fit.sample.words
    whole, seen = (np.array([parameters.period(group, name) for group in groups]) for name in ("period", "main_period"))
    if seen.max() > SAME_PERIOD * seen.min():
        return "cycles of different lengths"
    length = words.x_by(float(np.median(seen)))
    length += "" if words.x_unit or words.is_time else f" unit{'s' * (length != '1')} of {words.x}"
    within = f", within one of {words.x_by(float(np.median(whole)))}" * bool((whole > seen).all())
    return f"a cycle of about {length}{within}"


def _turn_share(y: Array) -> float:
    smaller, larger = sorted([_largest_rise(y)[0], _largest_rise(-y)[0]])
    return smaller / larger if larger > 0 else 0.0


def _largest_rise(y: Array) -> tuple[float, list[int]]:
    end = int((y - np.minimum.accumulate(y)).argmax())
    start = int(y[: end + 1].argmin())
    return float(y[end] - y[start]), [start, end]


def _turns(y: Array, size: float, rises_first: bool) -> str:
    """One turn, unless either side of it holds a further move of this size."""
    y = y if rises_first else -y
    top = int(y.argmax())
    if max(_largest_rise(-y[: top + 1])[0], _largest_rise(y[top:])[0]) > size:
        return "rises and falls more than once"
    return "rises and then falls" if rises_first else "falls and then rises"


def _is_populated(effects: Effects, move: Array) -> bool:
    x = effects.fitted.sample.data.by_group()[effects.group].x
    return bool(np.mean((x >= move[0]) & (x <= move[1])) >= LEAST_SHARE)


def _is_clear(effects: Effects, move: Array) -> bool:
    return effects.fitted.is_black_box or effects.contrast(*move).excludes_zero
