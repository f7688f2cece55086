"""What a cycle says."""

from collections.abc import Iterator

import numpy as np

from curvewise import plugin
from curvewise_plugins._evidence import is_clear, say_change
from curvewise_plugins.periodic import calendar
from curvewise_plugins.periodic.cycle import main_harmonic
from curvewise_plugins.periodic.evidence import chance_of_noise, may_follow_bunches
from curvewise_plugins.periodic.reading import Reading

# A wave seen fewer times than this could be any slow rise and fall.
FEW_CYCLES = 2.5
# The time of a peak is not quoted when its interval covers more than this share of the cycle.
VAGUE_PEAK = 0.5
# Enough daily or monthly rows to hold every day of the week, or month of the year.
NEARBY_ROWS = 36
# When more times than this tie for the top or the bottom, it is a plateau and none is named.
MOST_TIED = 3
UNPLACED = "peaks at a point that the rows do not determine"


def about(fit: plugin.GroupFit) -> Iterator[str]:
    reading, words = Reading(fit), fit.words
    p_value, length = chance_of_noise(reading), words.x_by(reading.period)
    tested, cycles = words.p_text(p_value, reading.searched), float(np.ptp(fit.x_range)) / reading.period
    clear = is_clear(fit, p_value, reading.searched)
    if not clear and reading.searched:
        yield plugin.Doubt(f"There is no clear evidence of a cycle in {words.y} ({tested}).")
        yield f"The best period is {length}, but chance often gives one as strong, so do not rely on it."
    elif not clear:
        yield plugin.Doubt(
            f"There is no clear evidence that {words.y} follows a cycle with a period of {length} ({tested})."
        )
    elif reading.searched and may_follow_bunches(reading):
        yield plugin.Doubt(
            f"A wave with a period of {length} fits {words.y}, but it may not be a real cycle: the rows share "
            f"{len(fit.distinct_x):,} values of {words.x}, whose chance differences a wave can follow."
        )
    elif cycles < FEW_CYCLES and reading.searched:
        yield (
            f"A wave with a period of {words.x_by(fit.quantity('period'))} fits {words.y} ({tested}), but the rows "
            f"span only {cycles:.1f} of its cycles: too few to be sure that it repeats."
        )
        yield from _highs_and_lows(reading, None, "It")
    else:
        named = calendar.named(fit)
        period = fit.quantity("period")
        if named:
            yield from _highs_and_lows(reading, named, f"There is {named.phrase} in {words.y}, which")
            if reading.searched:
                yield f"Its period is {words.amount(period * (1 / named.unit_days), named.unit)}."
        else:
            yield (
                f"There is a cycle in {words.y}, which repeats along {words.x} with a period of {words.x_by(period)}"
                f"{_quicker_wave(reading)}."
            )
            yield from _highs_and_lows(reading, None, "It")
        yield f"The evidence of a cycle is clear ({tested})."
        if cycles < FEW_CYCLES:
            yield f"The rows span only {cycles:.1f} cycles: too few to be sure that the pattern repeats."
        if reading.searched and period.is_bounded and (rival := _rival(reading, period, cycles)):
            yield f"The rows cannot tell this period from one of {words.x_by(rival)}, which fits about as well."
    if reading.survey.cycle.trend:
        yield _trend(reading)


def _quicker_wave(reading: Reading) -> str:
    if (main := main_harmonic(reading.waves)) == 1:
        return ""
    return f", though most of it is a quicker wave with a period of {reading.fit.words.x_by(reading.period / main)}"


def _highs_and_lows(reading: Reading, named: calendar.Named | None, subject: str) -> Iterator[str]:
    fit, words = reading.fit, reading.fit.words
    top = reading.extreme(1)
    high, low = top.value, reading.extreme(-1).value
    is_coarse = named is not None and named.is_coarse(fit)
    if not is_coarse and not (_is_seen(reading, high) and _is_seen(reading, low)):
        yield f"{subject} is fitted as highest or lowest at a point where no rows fall, so its peak is a guess."
        return
    if not is_coarse and top.high - top.low > VAGUE_PEAK * reading.period:
        yield f"{subject} {UNPLACED}."
        return
    if named:
        (high, peaks), (low, lows) = (_times(reading, named, *pair) for pair in ((1, high), (-1, low)))
        reach = float(f"{top.high - top.value:.1g}")
        is_loose = reach > reading.period / 50 and len(peaks) == 1 and not is_coarse
        margin = f" (give or take {words.x_by(reach)})" if is_loose else ""
        clauses = [f"peaks {' or '.join(peaks)}{margin}"] if len(peaks) <= MOST_TIED else []
        clauses += [f"is lowest {' or '.join(lows)}"] if len(lows) <= MOST_TIED else []
        yield f"{subject} {', and '.join(clauses) or UNPLACED}."
    else:
        first, fall = words.x_at(fit.quantity("peak_at")), words.x_by((low - high) % reading.period)
        yield f"{subject} first peaks where {words.x} is {first}, and is lowest {fall} after each peak."
    swing = say_change(fit, reading.swing(high, low))
    yield f"The top of the cycle, compared with its bottom, is associated with {swing}."


def _times(reading: Reading, named: calendar.Named, sign: int, extreme: float) -> tuple[float, list[str]]:
    """The x of the top (1) or bottom (−1), and its name followed by those of the times that are not clearly behind."""
    fit, say = reading.fit, named.when
    if named.is_coarse(fit):
        # A row for a whole day or month says nothing about its parts, nor about days or months that never occur.
        places, say = fit.distinct_x[np.argsort(np.abs(fit.distinct_x - extreme))[:NEARBY_ROWS]], named.roughly
    else:
        places = extreme + reading.period * np.linspace(0, 1, 200, endpoint=False)
        heights = sign * reading.cycle_at(places)
        places = places[(heights > np.roll(heights, 1)) & (heights >= np.roll(heights, -1))]
    best, *rest = places[np.argsort(-sign * reading.cycle_at(places))].tolist()
    tied = [place for place in rest if (gap := reading.swing(best, place)).low <= 0 <= gap.high]
    return best, list(dict.fromkeys(say(fit.words.date(place)) for place in (best, *tied)))


def _is_seen(reading: Reading, x: float) -> bool:
    """Whether rows fall near this point of the cycle: within an eighth of a turn, or a step of their usual spacing."""
    distinct = reading.fit.distinct_x
    nearest = np.abs(((distinct - x) / reading.period + 0.5) % 1 - 0.5).min()
    return bool(nearest <= max(1 / 8, min(np.median(np.diff(distinct)) / reading.period, 0.5) / 2) + 1e-6)


def _rival(reading: Reading, period: plugin.Estimate, cycles: float) -> float | None:
    """Another peak of the periodogram that lies within the period's interval."""
    others = [1 / each.cycle.frequency for each in reading.survey.optima[1:]]
    # The same optimum can be reached from two peaks.
    apart = [each for each in others if abs(reading.period / each - 1) * cycles > 0.25]
    return next((each for each in apart if period.low <= each <= period.high), None)


def _trend(reading: Reading) -> str:
    fit, words, change = reading.fit, reading.fit.words, reading.trend_change()
    steps = np.diff(reading.trend_at(np.linspace(*fit.x_range, 50)))
    steady = change.excludes_zero and (steps * change.value >= 0).all()
    kind = ("a rising" if change.value > 0 else "a falling") if steady else "an underlying"
    first, last = (words.x_at(end) for end in fit.x_range)
    return (
        f"There is {kind} trend: with the cycle taken out, going from {first} to {last} is associated with "
        f"{say_change(fit, change)}."
    )
