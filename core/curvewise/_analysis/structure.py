"""Ways in which rows depend on each other that the user may not have declared: time, and repeated units."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import special

from curvewise._contract.data import Array, Codes
from curvewise._data.columns import is_numeric
from curvewise._data.sample import Sample
from curvewise._numerics.serial import Timeline

if TYPE_CHECKING:
    from curvewise._analysis.fitted import Fitted

# Fewer moments than this in a group are doses or visits, and say nothing about how neighbours are related.
LEAST_MOMENTS = 12
# Spacing is even when this share of the steps is this close to the usual one. That allows for months and missing rows.
EVEN_SHARE, EVEN_WITHIN = 0.7, 0.15
YEARS = (1700, 2100)

# A column with fewer values than this is a group or a covariate, unless its name says that it is a unit.
LEAST_UNITS, LEAST_NAMED_UNITS = 10, 5
# Whole numbers with fewer values than this are more often ages, grades or months.
LEAST_NUMBERED_UNITS = 15
UNIT_WORDS = (
    "id subj subject patient participant person animal unit cluster batch site plot school store lab machine device "
    "operator clinic hospital household farm plate tree mouse rat"
)
UNIT_NAME = re.compile(rf"(?<![a-z])({UNIT_WORDS.replace(' ', '|')})s?(?![a-z])")
# Rows of a unit must be alike beyond this chance. A column whose name says that it is a unit needs less proof.
ALIKE_P, NAMED_ALIKE_P = 1e-3, 0.01
# It matters when it raises the variance of an estimate this much.
LEAST_DESIGN_EFFECT = 1.5


def is_calendar(sample: Sample) -> bool:
    """Whether x holds dates, or a run of calendar years."""
    low, high = sample.data.x_range
    if sample.data.x_is_date or not YEARS[0] <= low < high <= YEARS[1]:
        return sample.data.x_is_date
    return all((np.diff(x) == 1).mean() >= EVEN_SHARE for x in sample.distinct_x)


def is_time_like(sample: Sample) -> bool:
    """Whether each group is one series: x holds dates or years, or is evenly spaced with one row at each value."""
    if sample.spec.cluster is not None:
        return False
    if sample.data.x_is_date:
        return True
    moments = sum(len(x) for x in sample.distinct_x)
    if moments < LEAST_MOMENTS * len(sample.groups):
        return False
    return is_calendar(sample) or bool(moments >= 0.95 * sample.n_units and all(_is_even(x) for x in sample.distinct_x))


def _is_even(x: Array) -> bool:
    steps = np.diff(x[:10_000])
    return bool((np.abs(steps / np.median(steps) - 1) <= EVEN_WITHIN).mean() >= EVEN_SHARE)


def timeline_of(sample: Sample) -> Timeline | None:
    """The rows in order of time, when they are a series that is long enough to have a noise model."""
    key = ("timeline", sample.spec.cluster)
    if key not in sample.data.cache:
        timeline = Timeline.of(sample.data) if is_time_like(sample) else None
        is_long = timeline is not None and timeline.length >= LEAST_MOMENTS * len(sample.groups)
        sample.data.cache[key] = timeline if is_long else None
    found: Timeline | None = sample.data.cache[key]
    return found


def repeated_unit(fit: Fitted) -> str | None:
    """An unused column that looks like a repeated unit, and whose rows are alike enough to matter for this fit."""
    found = unit_behind(fit)
    return found[0] if found else None


def unit_behind(fit: Fitted, leniency: float = 1.0) -> tuple[str, Codes] | None:
    """The name and codes of the unused column whose units are most alike. `leniency` multiplies the chances."""
    sample = fit.sample
    alike = {
        name: codes
        for name, codes in _unit_columns(sample).items()
        if _chance(codes, fit.influence.residuals) < leniency * (NAMED_ALIKE_P if _is_named_as_unit(name) else ALIKE_P)
    }
    if not alike:
        return None
    x, residuals = sample.data.x, fit.influence.residuals
    shapes = np.linalg.qr(np.vander((x - x.mean()) / x.std(), 3, increasing=True))[0].T
    # Any category shifts the level of y, so for a column that is not named as a unit only a trend or a bend counts.
    mattering = [
        name
        for name, codes in alike.items()
        if max(_design_effect(codes, shape, residuals) for shape in shapes[0 if _is_named_as_unit(name) else 1 :])
        >= LEAST_DESIGN_EFFECT
    ]
    if not mattering:
        return None
    name = max(mattering, key=lambda name: (_is_named_as_unit(name), _strength(alike[name], residuals)))
    return name, alike[name]


def _analysis_of_variance(codes: Codes, residuals: Array) -> tuple[float, float]:
    """The mean squares between and within units."""
    sizes, centred = np.bincount(codes), residuals - residuals.mean()
    between = float(np.sum(np.bincount(codes, centred) ** 2 / sizes))
    within = max(float(centred @ centred) - between, 1e-12 * between, 1e-300)
    return between / (len(sizes) - 1), within / (len(codes) - len(sizes))


def _chance(codes: Codes, residuals: Array) -> float:
    """How often independent rows would make the units differ this much."""
    between, within = _analysis_of_variance(codes, residuals)
    return float(special.fdtrc(codes.max(), len(codes) - codes.max() - 1, between / within))


def _strength(codes: Codes, residuals: Array) -> float:
    """The correlation between two rows of one unit."""
    between, within = _analysis_of_variance(codes, residuals)
    return (between - within) / (between + (len(codes) / (int(codes.max()) + 1) - 1) * within)


def _design_effect(codes: Codes, shape: Array, residuals: Array) -> float:
    """By the sandwich or, since that runs low with few units, by the units' correlation (Moulton's factor)."""
    scores = shape * residuals
    by_sandwich = np.sum(np.bincount(codes, scores) ** 2) / max(float(scores @ scores), 1e-300)
    return float(max(by_sandwich, 1 + _strength(codes, residuals) * (np.sum(np.bincount(codes, shape) ** 2) - 1)))


def _is_named_as_unit(name: str) -> bool:
    return bool(UNIT_NAME.search(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name)).lower()))


def _unit_columns(sample: Sample) -> dict[str, Codes]:
    """Unused columns of labels or whole numbers whose values repeat."""
    if sample.spec.cluster is not None:
        return {}
    if "unit columns" not in sample.data.cache:
        coded = {name: _unit_codes(sample, sample.table[name]) for name in sample.unused_columns}
        sample.data.cache["unit columns"] = {name: codes for name, codes in coded.items() if codes is not None}
    found: dict[str, Codes] = sample.data.cache["unit columns"]
    return found


def _unit_codes(sample: Sample, column: pd.Series) -> Codes | None:
    data, is_named = sample.data, _is_named_as_unit(str(column.name))
    # If values come even in pairs, this many rows hold about 200 repeats. That spares coding a long column in vain.
    size = min(data.n, int(20 * data.n**0.5))
    probe = column.iloc[sample.positions[np.random.default_rng(0).choice(data.n, size, replace=False)]].dropna()
    try:
        if (is_numeric(column) and not is_named and (np.modf(probe.to_numpy(float))[0] != 0).any()) or probe.is_unique:
            return None
        codes, values = pd.factorize(column.iloc[sample.positions], use_na_sentinel=False)
    except TypeError:  # cells that hold lists
        return None
    if not (LEAST_NAMED_UNITS if is_named else LEAST_UNITS) <= len(values) <= data.n / 1.5:
        return None
    if is_named:
        return np.asarray(codes, dtype=np.intp)
    sizes = np.bincount(codes)
    # Units have similar numbers of rows. A measurement in whole numbers has a common middle and rare ends.
    if is_numeric(column) and (len(values) < LEAST_NUMBERED_UNITS or sizes.std() > 0.35 * sizes.mean()):
        return None
    for axis in (data.x, data.y):
        ranges = pd.Series(axis).groupby(codes).agg(["min", "max"]).sort_values("min").to_numpy()
        is_point = axis is data.x and (ranges[:, 0] == ranges[:, 1]).all()
        if (ranges[1:, 0] > ranges[:-1, 1]).all() and not is_point:
            return None  # it only cuts x or y into stretches, as a decade or a grade does
    return np.asarray(codes, dtype=np.intp)
