"""Whether a cycle is more than a search would find by chance."""

from dataclasses import replace

import numpy as np
from scipy import special

from curvewise_plugins._evidence import CLEAR, Evidence, evidence_for
from curvewise_plugins.periodic.reading import Reading
from curvewise_plugins.periodic.search import frequency_limits

# Rows come in bunches when this many share each x.
BUNCH = 5


def chance_of_noise(reading: Reading) -> float:
    """The p-value of the cycle against the trend alone."""
    survey = reading.survey
    without = survey.bases(replace(survey.cycle, harmonics=0))
    return _after_choices(reading, evidence_for(reading.fit, survey.bases(), reading.wave_terms, without))


def may_follow_bunches(reading: Reading) -> bool:
    """Rows that share an x, such as an engine's size, likely share more. So their averages are tested too."""
    fit, cycle, x = reading.fit, reading.survey.cycle, reading.fit.distinct_x
    if fit.words.is_time or fit.data.n < BUNCH * len(x):
        return False
    terms = 2 * cycle.harmonics
    df = len(x) - terms - cycle.trend - 2
    if df < 1:
        return True
    whole = fit.whole
    is_own = whole.data.group == fit.group
    bunch = x.searchsorted(whole.data.x[is_own])
    misses = np.bincount(bunch, (whole.data.y - whole.means)[is_own]) / np.bincount(bunch)
    averages = fit.effects.mean(x) + misses
    about_trend = averages - np.polynomial.Polynomial.fit(x, averages, cycle.trend)(x)
    ratio = (about_trend @ about_trend / (misses @ misses + 1e-300) - 1) * df / terms
    p_value = max(float(special.fdtrc(terms, df, np.clip(ratio, 0, 1e100))), 1e-300)
    return _after_choices(reading, Evidence(p_value, float(special.chdtri(terms, p_value)))) >= CLEAR


def _after_choices(reading: Reading, evidence: Evidence) -> float:
    """The p-value, allowing for the choice of period and harmonics."""
    rows, harmonics, tries = reading.survey.rows, reading.survey.cycle.harmonics, 1.0
    if reading.searched:
        slowest, fastest = frequency_limits(rows)
        tries = evidence.tries_along(2 * np.pi * float(rows.x.std()) * (fastest - slowest) * harmonics)
    # With 1/(h·(h + 1)) of the risk spent on h harmonics, all their numbers together spend it once.
    choices = harmonics * (harmonics + 1) if reading.fit.whole.model.options["harmonics"] == "auto" else 1
    return min(evidence.p_value * tries * choices, 1.0)
