"""Cycles: a wave and its harmonics, on a trend."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np

from curvewise import plugin
from curvewise_plugins._searching import take_turns
from curvewise_plugins.periodic import panels, sentences
from curvewise_plugins.periodic.cycle import Cycle, amplitudes, basis, main_harmonic, peak, phase_origin
from curvewise_plugins.periodic.search import BINS_PER_CYCLE, Wanted, resolution, search, stands_out
from curvewise_plugins.periodic.survey import Survey

Auto = Literal["auto"]

# A fold's summary follows frequencies this many times the fastest that all the rows showed.
HEADROOM = 1.5
# The verdict's price for a parameter falls as groups grow, but each has its own noise to search.
GROUP_COST = 3.0


@dataclass(frozen=True)
class Options:
    period: Annotated[float | Auto, plugin.Option("The length of one cycle, in days if x is a date", min=0)] = "auto"
    harmonics: Annotated[int | Auto, plugin.Option("1 is a plain wave; more let it be lopsided", 1, 24)] = "auto"
    trend: Annotated[int | Auto, plugin.Option("The degree of the trend: 0 is level, 1 straight", 0, 3)] = "auto"


@plugin.hookimpl
def describe() -> plugin.Family:
    suits = "A pattern that repeats, such as seasons or days of the week, with or without a trend."
    return plugin.Family("Cycle", suits, Options, plugin.CAPABILITIES)


@plugin.hookimpl
def label(options: Options) -> str:
    name = "Cycle" if options.period == "auto" else f"Cycle of {options.period:g}"
    if options.harmonics != "auto":
        name += f", {options.harmonics} harmonic{'s' * (options.harmonics > 1)}"
    return (
        name if options.trend == "auto" else f"{name}, {('no', 'straight', 'quadratic', 'cubic')[options.trend]} trend"
    )


@plugin.hookimpl
def fit(data: plugin.Data, options: Options) -> plugin.Curve:
    if options.period == 0:
        raise plugin.CurvewiseError("The period must be more than 0. Give the length of one cycle, or 'auto'.")
    wanted = Wanted(
        None if options.period == "auto" else options.period,
        None if options.harmonics == "auto" else options.harmonics,
        None if options.trend == "auto" else options.trend,
    )
    if data.is_summary:
        data = _fine_enough(data, wanted)
    cycles, searched = _cycles(data, wanted), wanted.period is None
    surveys = [Survey(data, cycles, group) for group in range(data.n_groups)]
    bases = [basis(each.rows, each.cycle, each.profile if searched else None) for each in surveys]
    try:
        curve = plugin.least_squares(data, bases)
    except plugin.NotApplicable as refusal:
        if "distinct x" not in str(refusal):
            raise
        raise plugin.NotApplicable("its rows fall at too few different points of the cycle for these terms") from None
    # A search picks the period at which the waves look largest, so their t tests would mislead.
    coefficients = [
        replace(each, testable=False) if searched and _is_wave(each) else each for each in curve.coefficients
    ]
    return replace(
        curve,
        coefficients=(*coefficients, *(_peak_at(curve, each, searched) for each in surveys)),
        period=min(1 / cycle.frequency for cycle in cycles),
        search_cost=_search_cost([each.rows.n for each in surveys]) if searched else 0.0,
        details=surveys,
    )


def _search_cost(sizes: list[int]) -> float:
    return sum(2 * float(np.log(n / 4)) for n in sizes) + GROUP_COST * (len(sizes) - 1)


def _cycles(data: plugin.Data, wanted: Wanted) -> list[Cycle]:
    if wanted not in data.cache:
        if wanted.period and wanted.harmonics and wanted.trend is not None:
            return [Cycle(1 / wanted.period, wanted.harmonics, wanted.trend)] * data.n_groups
        trend_alone = [Cycle(1.0, 0, 1 if wanted.trend is None else wanted.trend)] * data.n_groups
        data.cache[wanted] = take_turns(data, trend_alone, lambda series, known: search(series, wanted, known), basis)
    cycles: list[Cycle] = data.cache[wanted]
    return cycles


def _fine_enough(summary: plugin.Data, wanted: Wanted) -> plugin.Data:
    """A fold's rows in bins narrow enough for any cycle that all the rows show. The fold still makes its own search."""
    whole = plugin.all_rows(summary)
    needs = [
        (
            HEADROOM * cycle.frequency * cycle.harmonics if wanted.period or stands_out(cycle, rows.n) else 0,
            rows.x_range,
        )
        for rows, cycle in zip(whole.by_group(), _cycles(whole, wanted), strict=True)
    ]
    if all(frequency <= resolution(rows) for (frequency, _), rows in zip(needs, summary.by_group(), strict=True)):
        return summary
    bins = BINS_PER_CYCLE * max(frequency * (high - low) for frequency, (low, high) in needs)
    return plugin.summarise(summary, bins=max(int(bins) + 2, 300))


def _is_wave(coefficient: plugin.Coefficient) -> bool:
    return coefficient.covariate is None and coefficient.term.startswith(("cos_", "sin_"))


def _peak_at(curve: plugin.Curve, survey: Survey, searched: bool) -> plugin.Coefficient:
    """The first top of the whole cycle, about its trend, that is not before the first row."""
    own = {each.term: each for each in curve.coefficients if each.group == survey.group}
    pairs = [each for each in own.values() if _is_wave(each)]
    turn, rates = peak(amplitudes(np.array([each.estimate for each in pairs])))
    period, low = 1 / survey.cycle.frequency, survey.rows.x_range[0]
    start = phase_origin(low, period, searched)
    turns = turn + np.ceil((low - start) / period - turn - 1e-9)
    gradient = period * rates @ np.array([each.gradient for each in pairs])
    if searched and own["period"].gradient is not None:
        gradient += turns * own["period"].gradient
    place = float(start + turns * period)
    return plugin.Coefficient("peak_at", place, gradient, group=survey.group, testable=False, on_x=True)


@plugin.hookimpl
def quantities(params: Mapping[str, float], options: Options) -> dict[str, plugin.Quantity]:
    period = params["period"] if options.period == "auto" else options.period
    waves = amplitudes(np.array([value for term, value in params.items() if term.startswith(("cos_", "sin_"))]))
    found = {
        "period": plugin.Quantity(period, testable=False),
        "amplitude": plugin.Quantity(float(abs(waves[0])), testable=False),
        "peak_at": plugin.Quantity(params["peak_at"], testable=False, on_x=True),
    }
    if (main := main_harmonic(waves)) > 1:
        found["main_period"] = plugin.Quantity(period / main, testable=False)
    return found


@plugin.hookimpl
def interpret(fit: plugin.GroupFit) -> Iterator[str]:
    return sentences.about(fit)


@plugin.hookimpl
def plot(fit: plugin.GroupFit) -> Iterator[plugin.Mark | plugin.Panel]:
    return panels.of(fit)
