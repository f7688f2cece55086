"""What a cycle says."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from curvewise import plugin
from curvewise_plugins._evidence import CLEAR, evidence_for, say_p
from curvewise_plugins.periodic import calendar
from curvewise_plugins.periodic.reading import Reading
from curvewise_plugins.periodic.search import frequency_limits

# A wave seen fewer times than this could be any slow rise and fall.
FEW_CYCLES = 3
# The time of a peak is not quoted when its interval covers more than this share of the cycle.
VAGUE_PEAK = 0.5


def chance_of_noise(reading: Reading) -> float:
    """The p-value of the cycle against the trend alone, allowing for the choice of period and harmonics."""
    survey, cycle = reading.survey, reading.survey.cycle
    evidence = evidence_for(reading.fit, survey.bases(), reading.wave_terms, survey.bases(replace(cycle, harmonics=0)))
    tries = 1.0
    if reading.searched:
        slowest, fastest = frequency_limits(survey.rows)
        tries = evidence.tries_along(2 * np.pi * float(survey.rows.x.std()) * (fastest - slowest) * cycle.harmonics)
    # With 1/(h·(h + 1)) of the risk spent on h harmonics, all their numbers together spend it once.
    choices = cycle.harmonics * (cycle.harmonics + 1) if reading.fit.whole.model.options["harmonics"] == "auto" else 1
    return min(evidence.p_value * tries * choices, 1.0)


def about(fit: plugin.GroupFit, searched: bool) -> Iterator[str]:
    reading, words = Reading(fit), fit.words
    p_value, length = chance_of_noise(reading), words.x_by(reading.period)
    if p_value >= CLEAR:
        if searched:
            yield (
                f"There is no clear evidence of a cycle in {words.y} ({say_p(p_value)}, allowing for the search). "
                f"The best period is {length}, but chance alone often gives one as strong, so do not rely on it."
            )
        else:
            yield f"There is no clear evidence that {words.y} follows a cycle of {length} ({say_p(p_value)})."
    else:
        named = calendar.named(fit)
        kind = f"{'an' if named.adjective == 'hourly' else 'a'} {named.adjective} cycle" if named else "a cycle"
        every = f"{words.x_by(fit.quantity('period'))}" + ("" if fit.data.x_is_date else f" along {words.x}")
        allowing = ", allowing for the search" * searched
        yield f"There is {kind} in {words.y}, which repeats every {every}. The evidence is clear ({say_p(p_value)}{allowing})."
        yield from _highs_and_lows(reading, named)
        yield from _cautions(reading)
    if reading.survey.cycle.trend:
        yield _trend(reading)


def _highs_and_lows(reading: Reading, named: calendar.Named | None) -> Iterator[str]:
    fit, words = reading.fit, reading.fit.words
    top, bottom = reading.extreme(1), reading.extreme(-1)
    high, low = top.value, bottom.value
    if named and named.adjective == "weekly" and np.diff(fit.distinct_x).min() > 0.9:
        # Daily rows say nothing about the hours between them, nor about days that never occur.
        days = fit.distinct_x[np.argsort(np.abs(fit.distinct_x - high))[:28]]
        high, low = (float(days[(sign * reading.cycle_at(days)).argmax()]) for sign in (1, -1))
    elif top.high - top.low > VAGUE_PEAK * reading.period:
        yield "The rows do not determine where in the cycle it peaks."
        return
    elif not _is_seen(reading, high) or not _is_seen(reading, low):
        yield "The fitted cycle is at its highest or lowest where no rows fall, so its peak and swing are a guess."
        return
    if named:
        margin = ""
        if named.adjective != "weekly" and top.is_bounded:
            margin = f" (give or take {words.x_by(float(f'{top.high - top.value:.1g}'))})"
        yield f"It peaks {named.when(words.date(high))}{margin} and is lowest {named.when(words.date(low))}."
    else:
        first = fit.quantity("peak_at")
        fall = words.x_by((low - high) % reading.period)
        yield f"It first peaks where {words.x} is {words.x_at(first)}, and is lowest {fall} after each peak."
    yield f"The top of the cycle, compared with its bottom, is associated with {fit.describe_change(reading.swing(high, low))}."


def _is_seen(reading: Reading, x: float) -> bool:
    """Whether rows fall near this point of the cycle: within an eighth of a turn, or a step of their usual spacing."""
    distinct = reading.fit.distinct_x
    nearest = np.abs(((distinct - x) / reading.period + 0.5) % 1 - 0.5).min()
    return bool(nearest <= max(1 / 8, min(np.median(np.diff(distinct)) / reading.period, 0.5) / 2) + 1e-6)


def _cautions(reading: Reading) -> Iterator[str]:
    fit, words = reading.fit, reading.fit.words
    cycles = float(np.ptp(fit.x_range)) / reading.period
    if cycles < FEW_CYCLES:
        yield f"The rows span only {cycles:.1f} cycles: too few to be sure that the pattern repeats."
    if reading.searched:
        period = fit.quantity("period")
        others = [1 / each.cycle.frequency for each in reading.survey.optima[1:]]
        # The same optimum can be reached from two peaks.
        apart = [each for each in others if abs(reading.period / each - 1) * cycles > 0.25]
        if period.is_bounded and (rivals := [each for each in apart if period.low <= each <= period.high]):
            yield f"The rows cannot tell this period from one of {words.x_by(rivals[0])}, which fits about as well."


def _trend(reading: Reading) -> str:
    fit, words, change = reading.fit, reading.fit.words, reading.trend_change()
    steps = np.diff(reading.trend_at(np.linspace(*fit.x_range, 50)))
    steady = change.excludes_zero and (steps * change.value >= 0).all()
    kind = ("a rising" if change.value > 0 else "a falling") if steady else "an underlying"
    first, last = (words.x_at(end) for end in fit.x_range)
    return f"There is {kind} trend: with the cycle taken out, going from {first} to {last} is associated with {fit.describe_change(change)}."
