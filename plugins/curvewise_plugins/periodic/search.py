"""The period, the harmonics and the trend that fit one group best."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from curvewise import plugin
from curvewise.plugin import Array
from curvewise_plugins._searching import Series
from curvewise_plugins.periodic.cycle import Cycle
from curvewise_plugins.periodic.fits import Fits
from curvewise_plugins.periodic.periodogram import Periodogram

Limits = tuple[float, float]

MOST_HARMONICS, MOST_TREND = 6, 3
# Tight clusters far apart would ask for millions of cycles, and the work grows with them.
MOST_CYCLES = 200_000
# A summary follows a wave only with this many bins to a cycle.
BINS_PER_CYCLE = 4
# With this many, its best period is the rows' own to a hundredth of a standard error.
BINS_PER_CYCLE_TO_POLISH, ROWS_WORTH_A_BIN = 16, 10
# Peaks to compare on the true x, and the share of the highest that they must reach, which allows for the grid's losses.
SHORTLIST, LEAST_HEIGHT = 8, 0.6
# Among more rows than this, a peak that does not rise above the noise must come this near the highest.
FEW_ROWS, NEAR_TIE = 100, 0.85
# So many lower peaks, or fractions of peaks, join them. Those peaks must reach this share of the highest.
SECOND_CHANCES, NOTABLE = 5, 0.1
# With more points than this, a candidate is worth a pass over them only if the periodogram stands out from noise there.
FEW_POINTS = 4_000
MOST_STEPS, FORESEEN_STEPS = 14, 5
# Polishing ends with a step that gains less than this share of one row's noise, counting up to so many rows.
SETTLED, SETTLED_ROWS = 1e-3, 10_000
# A candidate this far behind in BIC, even after twice the gain that its next step promises, is dropped.
HOPELESS = 1.0
# A harmonic faster than the rows can follow mimics a slower one, so a cycle that needs it must win by this much BIC.
ALIAS_COST = 10.0
AROUND = np.array([[0.0], [-1.0], [1.0]])


@dataclass(frozen=True)
class Wanted:
    """What the user fixed. None is left to the search."""

    period: float | None
    harmonics: int | None
    trend: int | None


@dataclass(frozen=True)
class Optimum:
    cycle: Cycle
    sse: float
    curvature: float
    """The second derivative of the sum of squares by the frequency."""


def frequency_limits(rows: plugin.Data) -> Limits:
    """From two cycles in the range of x, to one in twice the median spacing."""
    low, high = rows.x_range
    spacings = np.sort(np.diff(rows.sorted().x))
    # Rows a rounding error apart are at the same x.
    spacings = spacings[spacings.searchsorted(1e-14 * max(abs(low), abs(high)), "right") :]
    if len(spacings) < 5:
        raise plugin.NotApplicable("a search for a period needs at least six distinct x values")
    slowest, median = 2 / (high - low), float(spacings[(len(spacings) - 1) // 2] + spacings[len(spacings) // 2]) / 2
    fastest = min(0.5 / median, max(rows.n, MOST_CYCLES) / (high - low), resolution(rows))
    if fastest <= slowest:
        raise plugin.NotApplicable("its x values are too far apart to show a cycle twice")
    return slowest, fastest


def resolution(rows: plugin.Data) -> float:
    """The highest frequency that a summary can follow."""
    widest = 0.0 if rows.extent is None else float(np.diff(rows.extent).max())
    return 1 / (BINS_PER_CYCLE * widest) if widest else np.inf


def stands_out(cycle: Cycle, n: int) -> bool:
    """A rough screen: the best of about n frequencies gains 2·ln n in pure noise, and seldom 8 more."""
    return bool(cycle.strength > 2 * np.log(n) + 8)


def search(series: Series, wanted: Wanted, known: Cycle) -> Cycle:
    """The best cycle. One that is `known` from an earlier round is among the candidates."""
    fits = Fits(series, _trends(series, wanted))
    fewest, most = wanted.harmonics or 1, wanted.harmonics or MOST_HARMONICS
    if wanted.period:
        return _best_terms(fits, 1 / wanted.period, fewest, most)
    limits = frequency_limits(series.rows)
    candidates = np.array([known.frequency] if known.harmonics else [])
    # With many rows, reweighting them cannot change which peak is highest by enough to be worth another look.
    if not known.harmonics or len(series.x) <= FEW_POINTS:
        candidates = np.append(shortlist(fits, fits.periodogram(*limits), most), candidates)
    bins = BINS_PER_CYCLE_TO_POLISH * candidates.max() * most * fits.span
    if not series.rows.is_summary and len(series.x) > max(FEW_POINTS, ROWS_WORTH_A_BIN * bins):
        fits = Fits(series.summarised(2 ** int(np.log2(bins) + 1)), fits.trends.tolist())
    # Even a fixed number of harmonics must earn their place at first, or half the frequency would do as well.
    cycle = polish(fits, candidates, limits, 1, most).cycle
    if cycle.harmonics >= fewest:
        return cycle
    own = polish(fits, np.array([cycle.frequency]), limits, most, most).cycle
    # A candidate in the same peak would only lead there again.
    others = candidates[np.abs(candidates - cycle.frequency) > 0.25 / fits.span]
    best = polish(fits, others, limits, most, most).cycle if len(others) else own
    return best if best.strength > own.strength + 2 * most * np.log(fits.n) else own


def _trends(series: Series, wanted: Wanted) -> Sequence[int]:
    if wanted.trend is not None:
        return [wanted.trend]
    distinct = int(np.count_nonzero(series.x[1:] > series.x[:-1])) + 1
    spare = min(distinct, series.rows.n - 2) - 1 - 2 * (wanted.harmonics or 1) - (wanted.period is None)
    return range(min(max(spare, 0), MOST_TREND) + 1)


def _best_terms(fits: Fits, frequency: float, fewest: int, most: int) -> Cycle:
    if fewest == most and len(fits.trends) == 1:
        return Cycle(frequency, most, int(fits.trends[0]))
    scores = fits.bic(*fits.table(np.array([frequency]), most), fewest)
    trend, last = divmod(int(scores.argmin()), most)
    return Cycle(frequency, last + 1, int(fits.trends[trend]))


def shortlist(fits: Fits, spectrum: Periodogram, harmonics: int) -> Array:
    """The highest peaks, and the slower cycles of which they could be harmonics."""
    peaks, heights = spectrum.peaks(SHORTLIST)
    multiples, is_high = np.arange(1, harmonics + 1), heights >= LEAST_HEIGHT * heights[0]
    highest_of_noise = 2 * (fits.left + fits.series.hidden) / fits.n * np.log(fits.n)
    # Harmonics leak into each other's peaks on uneven x, so a lower peak may yet belong to the best cycle.
    least = max(NOTABLE * heights[0], highest_of_noise * (0.6 if fits.n <= FEW_ROWS else 1.3))
    is_notable = heights >= min(least, heights[0])
    is_high &= is_notable | (heights >= NEAR_TIE * heights[0]) | (fits.n <= FEW_ROWS)
    slower = peaks[is_notable, None] / multiples[1:]
    if len(fits.x) > FEW_POINTS:
        is_high &= is_notable
        is_strong = spectrum.at(slower[:1, :, None] * multiples) > highest_of_noise / 2
        slower = slower[:1][(is_strong & (multiples % multiples[1:, None] > 0)).any(axis=2)]
    rest = np.append(peaks[is_notable & ~is_high], slower)
    rest = rest[rest >= spectrum.limits[0]]
    if len(rest) > SECOND_CHANCES:
        scores = fits.bic(*fits.table(rest, harmonics), 1).min(axis=(1, 2))
        rest = rest[np.argsort(scores)[:SECOND_CHANCES]]
    return np.append(peaks[is_high], rest)


def polish(fits: Fits, frequencies: Array, limits: Limits, fewest: int, most: int) -> Optimum:
    """Newton's method on each candidate's own best terms, dropping candidates as they fall behind."""
    reach, harmonics = np.full(len(frequencies), 0.02 / fits.span), most
    settled = SETTLED / min(fits.n, SETTLED_ROWS)
    for steps_taken in range(MOST_STEPS):
        count, multiples = len(frequencies), np.arange(1, harmonics + 1)
        sse, distinct = fits.table((frequencies + AROUND * reach).ravel(), harmonics)
        # From here on, arrays run by candidate, trend and number of harmonics.
        here, below, above = sse.reshape(3, count, *sse.shape[1:])
        at, by = frequencies[:, None, None], reach[:, None, None]
        slope, curvature = (above - below) / (2 * by), (above + below - 2 * here) / by**2
        longest = 0.25 / (fits.span * np.sqrt(multiples))  # a peak is about one cycle per range wide
        step = (at - slope / np.maximum(curvature, np.abs(slope) / longest + 1e-300)).clip(*limits) - at
        gain = np.minimum(-slope * step / 2, here)
        too_fast = at * multiples > limits[1] + 1 / fits.span
        scores = fits.bic(here, distinct[:count], fewest) + ALIAS_COST * too_fast
        # On evenly spaced rows, a harmonic that comes round about once a row is seen as a slow trend.
        mimics_trend = np.abs(at * multiples - 2 * limits[1]) < 2 / fits.span
        scores = scores + 1e12 * np.logical_or.accumulate(mimics_trend, axis=-1)
        promise = fits.n * np.log((here - 0.99 * gain + fits.floor) / (here + fits.floor))
        # Simpler terms may only win at their own best frequency, so at first terms are judged by where they lead.
        judged = scores + promise * (steps_taken < FORESEEN_STEPS)
        terms = np.arange(count), *np.divmod(judged.reshape(count, -1).argmin(axis=1), harmonics)
        (_, trend, last), best = terms, scores[terms].argmin()
        alive = (scores + 2 * promise)[terms] <= scores[terms][best] + HOPELESS
        frequencies, least = frequencies + step[terms], float(here[terms][best])
        cycle = Cycle(
            float(frequencies[best]), int(last[best]) + 1, int(fits.trends[trend[best]]), fits.strength(least)
        )
        if (gain <= settled * here + fits.floor / 100)[terms][alive].all():
            break
        reach = np.clip(np.abs(step[terms]) / 2, 1e-4 / fits.span, reach)[alive]
        frequencies, harmonics = frequencies[alive], min(int(last[alive].max()) + 3, most)
    return Optimum(cycle, least, float(curvature[terms][best]))
