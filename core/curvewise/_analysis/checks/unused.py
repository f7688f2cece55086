"""Checks on the columns that the fit leaves out."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from curvewise._analysis.checks.finding import ALPHA, Finding, Remedy, as_group, passed, skipped, warning
from curvewise._analysis.checks.patterns import (
    LEAST_ROWS_PER_LEVEL,
    Probe,
    group_indicators,
    ranks,
    wiggles,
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


def _unused(residuals: Residuals) -> Iterator[_Unused]:
    sample, data = residuals.fit.sample, residuals.data
    names = sample.unused_columns
    if not names:
        return
    of_x, of_y = (
        Probe(own, np.column_stack([np.ones(data.n), own - own.mean(), wiggles(ranks(own))]))
        for own in (data.x, data.y)
    )

    def restates(values: Array, probe: Probe) -> bool:
        left = values - probe.known @ (probe.known.T @ values)
        return bool(left @ left <= (1 - RESTATED) * np.var(values) * probe.df)

    parts = _parts_of_y(residuals, names[:MOST_COLUMNS])
    for name in (name for name in names[:MOST_COLUMNS] if name not in parts):
        values = residuals.column(name)
        if values.dtype == object:
            values = values.astype(str)
        if (levels := group_indicators(values)) is not None:
            y_ranges = pd.Series(data.y).groupby(levels.argmax(axis=1)).agg(["min", "max"]).sort_values("min")
            is_banded_y = (y_ranges["min"].to_numpy()[1:] > y_ranges["max"].to_numpy()[:-1]).all()
            if not (is_banded_y and _has_no_gaps(data.y, y_ranges)):
                yield _Unused(name, levels, True)
        elif is_numeric(values):
            numbers = values.to_numpy(float, na_value=np.nan)
            if 0 < np.ptp(numbers) < np.inf and not restates(numbers, of_x) and not restates(numbers, of_y):
                yield _Unused(name, (numbers - numbers.mean())[:, None], False)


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


def _has_no_gaps(y: Array, ranges: pd.DataFrame) -> bool:
    """Bands cut from y meet one another. Real groups that do not overlap in y leave room between them."""
    gaps = ranges["min"].to_numpy()[1:] - ranges["max"].to_numpy()[:-1]
    return bool(gaps.max() <= 10 * np.ptp(y) / len(np.unique(y)) or len(np.unique(y)) <= 2)


def unused_column(residuals: Residuals) -> Finding:
    """Straight groups can pool into a bend, or into a trend that runs the other way."""
    sample, data, words = residuals.fit.sample, residuals.data, residuals.fit.sample.words
    unused = list(_unused(residuals))
    if not unused or data.n < 4 * LEAST_ROWS_PER_LEVEL:
        return skipped("The table has no unused column that could be tested, or too few rows.")
    y, straight, x = working_response(residuals), straight_columns(residuals), data.x - data.x.mean()
    pooled, shapes = residuals.probe_of(y, straight), residuals.weighted(wiggles(residuals.x_ranks, 6))
    bends = pooled.new(shapes)
    bend = pooled.bends(bends)
    gains = np.cumsum(np.r_[0, (bends.T @ pooled.residuals) ** 2])
    best_curve = min(_bic(pooled.sse - gain, pooled.df - width, data.n) for width, gain in enumerate(gains))
    level = straight_columns(residuals, with_x=False)
    trend = _trend(residuals, y, level, x)
    found, is_bent = [], residuals.matters(bend)
    for each in unused:
        added = np.hstack([each.columns, each.columns * x[:, None]]) if each.is_category else each.columns
        within = residuals.probe_of(y, np.hstack([straight, added]))
        score, name = _bic(within.sse, within.df, data.n), sample.name(each.column)
        if within.df < data.n / 2 or score > best_curve - 2:
            continue
        holding = f"Within each value of {name}" if each.is_category else f"With {name} held fixed"
        if trend and _trend(residuals, y, np.hstack([level, each.columns]), x) == -trend:
            overall, inside = ("rises", "falls") if trend > 0 else ("falls", "rises")
            found.append((score, each, f"{holding}, {words.y} {inside} with {words.x}, though overall it {overall}."))
        elif is_bent and within.bends(within.new(shapes)).share * within.sse < SURVIVING * bend.share * pooled.sse:
            cause = "pooling them" if each.is_category else f"{name}, unless that is another measure of {words.y}"
            found.append((score, each, f"{holding}, little or none of the bend remains. It may come from {cause}."))
    if not found:
        return passed(f"No unused column explains a bend or reverses the trend ({count(len(unused), 'column')} tried).")
    _, best, finding = min(found, key=lambda each: each[0])
    name, spec = sample.name(best.column), sample.spec
    if best.is_category and spec.group is None:
        return warning(
            finding, f"Give each value of {name} a curve of its own.", as_group(spec, best.column), best.column
        )
    remedy = Remedy(f"Hold {best.column} fixed", {"covariates": (*spec.covariates, best.column)})
    return warning(
        finding, f"Add {name} as a covariate, unless it is itself a result of {words.y}.", remedy, best.column
    )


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
