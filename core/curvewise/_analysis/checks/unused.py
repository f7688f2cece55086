"""Checks on the columns that the fit leaves out."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from curvewise._analysis.checks.finding import ALPHA, Finding, Remedy, as_group, passed, skipped, warning
from curvewise._analysis.checks.patterns import (
    LEAST_ROWS_PER_LEVEL,
    Probe,
    group_indicators,
    ranks,
    wiggles,
    without,
)
from curvewise._analysis.checks.residuals import Residuals
from curvewise._analysis.checks.shape import straight_columns, working_response
from curvewise._contract.data import Array
from curvewise._data.columns import is_numeric
from curvewise._data.words import count

MOST_COLUMNS = 100
# A column that x or y predicts this well is a restatement of it, such as its log, and explains nothing.
RESTATED = 0.97
# y was calculated from other columns when they leave this share of its standard deviation, which allows for rounding.
CALCULATED = 0.005
# A column explains a bend when no more than this share of the bend survives it.
SURVIVING = 0.2


@dataclass(frozen=True, eq=False)
class _Unused:
    column: str
    columns: Array
    is_category: bool
    known: Array
    """The columns, without the one that marks a category's blanks."""


@dataclass(frozen=True, eq=False)
class _Explanation:
    by: _Unused
    score: float
    sentence: str
    reverses: int = 0
    """The sign of the overall trend, if the column reverses it."""


def _unused(residuals: Residuals, with_numbers: bool = True) -> list[_Unused]:
    """The columns that could explain something, being no restatement of x or y."""
    names = residuals.fit.sample.unused_columns[:MOST_COLUMNS]
    if not names or residuals.fit.data.n < 4 * LEAST_ROWS_PER_LEVEL:
        return []
    data, found = residuals.data, []

    @cache
    def probes() -> list[Probe]:
        axes = (data.x, data.y)
        return [Probe(own, np.column_stack([np.ones(data.n), own - own.mean(), wiggles(ranks(own))])) for own in axes]

    def restates(values: Array, probe: Probe) -> bool:
        left = without(values, probe.known)
        return bool(left @ left <= (1 - RESTATED) * np.var(values) * probe.df)

    for name in names:
        values = residuals.column(name)
        if values.dtype == object:
            values = values.map(str, na_action="ignore")
        if (levels := group_indicators(values)) is not None:
            known = levels[:, levels[values.notna().to_numpy()].any(axis=0)]
            if not _cuts_into_bands(known, data.y):
                found.append(_Unused(name, levels, True, known))
        elif with_numbers and is_numeric(values):
            numbers = values.to_numpy(float, na_value=np.nan)
            if 0 < np.ptp(numbers) < np.inf and not any(restates(numbers, probe) for probe in probes()):
                centred = (numbers - numbers.mean())[:, None]
                found.append(_Unused(name, centred, False, centred))
    parts = _parts_of_y(residuals, names) if found else set()
    return [each for each in found if each.column not in parts]


def _parts_of_y(residuals: Residuals, names: list[str]) -> set[str]:
    """The columns from which y can be calculated, by sums or by products, as a total is from its parts."""
    data, columns = residuals.data, {name: residuals.column(name) for name in names}
    numbers = {name: each.to_numpy(float, na_value=np.nan) for name, each in columns.items() if is_numeric(each)}
    parts: set[str] = set()
    for form in (np.asarray, np.log):
        with np.errstate(all="ignore"):
            formed = {name: form(each) for name, each in {**numbers, "": data.x}.items()}
            y, usable = form(data.y), {name: each for name, each in formed.items() if 0 < each.std() < np.inf}
        if np.isfinite(y).all() and 0 < len(usable) < data.n / 2:
            scaled = np.column_stack([(each - each.mean()) / each.std() for each in usable.values()])
            y = (y - y.mean()) / y.std()
            sizes = np.linalg.lstsq(scaled, y)[0]
            if np.std(y - scaled @ sizes) < CALCULATED:
                parts |= {name for name, size in zip(usable, sizes, strict=True) if name and abs(size) > CALCULATED}
    return parts


def _cuts_into_bands(levels: Array, values: Array) -> bool:
    """Whether a category only cuts these values into bands, which meet. Real groups that do not overlap leave room."""
    ranges = np.array(sorted((values[rows].min(), values[rows].max()) for rows in levels.T > 0))
    gaps = ranges[1:, 0] - ranges[:-1, 1]
    if not len(gaps) or gaps.min() <= 0:
        return False
    distinct = len(np.unique(values))
    return bool(distinct <= 2 or gaps.max() <= 10 * np.ptp(values) / distinct)


def _explained(levels: Array, values: Array) -> float:
    """The share of the values' variance that lies between a category's levels."""
    centred = values - values.mean()
    return float(np.sum((centred @ levels) ** 2 / levels.sum(axis=0)) / (centred @ centred))


def unused_column(residuals: Residuals) -> Finding:
    """Straight groups can pool into a bend, or into a trend that runs the other way."""
    sample, unused = residuals.fit.sample, _unused(residuals)
    if not unused:
        return skipped("The table has no unused column that could be tested, or too few rows.")
    found = min(_explanations(residuals, unused), key=lambda each: each.score, default=None)
    if found is None:
        return passed(f"No unused column explains a bend or reverses the trend ({count(len(unused), 'column')} tried).")
    column, spec = found.by.column, sample.spec
    name = sample.name(column)
    if found.by.is_category and spec.group is None:
        return warning(found.sentence, f"Give each value of {name} a curve of its own.", as_group(spec, column), column)
    remedy = Remedy(f"Hold {column} fixed", {"covariates": (*spec.covariates, column)})
    advice = f"Add {name} as a covariate, unless it is itself a result of {sample.words.y}."
    return warning(found.sentence, advice, remedy, column)


def pooled_category(residuals: Residuals, trend: int) -> str | None:
    """An unused category that reverses this overall trend (Simpson's paradox) or, for 0, explains a turn."""
    categories = _unused(residuals, with_numbers=False)
    if not categories:
        return None
    x = residuals.data.x
    if trend:  # only a category that differs in x by more than chance can reverse it
        categories = [each for each in categories if _explained(each.columns, x) > 2 * each.columns.shape[1] / len(x)]
    else:  # stretches of x can follow any curve
        categories = [
            each
            for each in categories
            if not _cuts_into_bands(each.known, x) and _explained(each.columns, x) < RESTATED
        ]
    found = [each for each in _explanations(residuals, categories) if trend in (0, each.reverses)] if categories else []
    return min(found, key=lambda each: each.score).by.column if found else None


def _explanations(residuals: Residuals, unused: list[_Unused]) -> Iterator[_Explanation]:
    sample, data, words = residuals.fit.sample, residuals.data, residuals.fit.sample.words
    y, straight, x = working_response(residuals), straight_columns(residuals), data.x - data.x.mean()
    pooled, shapes = residuals.probe_of(y, straight), residuals.weighted(wiggles(residuals.x_ranks, 6))
    bends = pooled.new(shapes)
    bend = pooled.bends(bends)
    gains = np.cumsum(np.r_[0, (bends.T @ pooled.residuals) ** 2])
    best_curve = min(_bic(pooled.sse - gain, pooled.df - width, data.n) for width, gain in enumerate(gains))
    level = straight_columns(residuals, with_x=False)
    trend, is_bent = _trend(residuals, y, level, x), residuals.matters(bend)
    for each in unused:
        added = np.hstack([each.columns, each.columns * x[:, None]]) if each.is_category else each.columns
        within = residuals.probe_of(y, np.hstack([straight, added]))
        score, name = _bic(within.sse, within.df, data.n), sample.name(each.column)
        if within.df < data.n / 2 or score > best_curve - 2:
            continue
        holding = f"Within each value of {name}" if each.is_category else f"With {name} held fixed"
        if trend and _trend(residuals, y, np.hstack([level, each.columns]), x) == -trend:
            overall, inside = ("rises", "falls") if trend > 0 else ("falls", "rises")
            sentence = f"{holding}, {words.y} {inside} with {words.x}, though overall it {overall}."
            yield _Explanation(each, score, sentence, reverses=trend)
        elif is_bent and within.bends(within.new(shapes)).share * within.sse < SURVIVING * bend.share * pooled.sse:
            cause = "pooling them" if each.is_category else f"{name}, unless that is another measure of {words.y}"
            yield _Explanation(each, score, f"{holding}, little or none of the bend remains. It may come from {cause}.")


def _bic(sse: float, df: int, n: int) -> float:
    return float(n * np.log(max(sse, 1e-300)) + (n - df) * np.log(n))


def _trend(residuals: Residuals, y: Array, held: Array, x: Array) -> int:
    """The sign of the common slope with these columns held fixed, or 0 if it is unclear."""
    probe = residuals.probe_of(y, held)
    added = probe.new(residuals.weighted(x[:, None]))
    return int(np.sign(added[:, 0] @ y)) if probe.test(added).p_value < ALPHA else 0


def repeated_units(residuals: Residuals) -> Finding:
    sample = residuals.fit.sample
    if sample.units_named:
        finding = f"The rows are clustered by the {sample.units_named}, which any intervals allow for."
        return Finding("ok", finding, column=sample.spec.cluster)
    if sample.cluster is not None:
        return passed("Most rows are copies of another. Each set counts as one unit, which any intervals allow for.")
    if residuals.unit is None:
        return passed("No unused column looks like a unit that was measured several times.")
    column = residuals.unit
    name = sample.name(column)
    finding = (
        f"Rows with the same {name} tend to miss the curve alike, so they are probably not independent. "
        "The intervals do not allow for this, and are probably too narrow."
    )
    errors = "auto" if sample.spec.errors == "classical" else sample.spec.errors
    remedy = Remedy(f"Cluster by {column}", {"cluster": column, "errors": errors})
    return warning(finding, f"Name {name} as the cluster.", remedy, column)
