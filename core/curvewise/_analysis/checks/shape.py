"""Does the curve follow the data along x?"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from curvewise._analysis.checks.finding import ALPHA, Finding, passed, skipped, smoother, warning
from curvewise._analysis.checks.patterns import Probe, indicators, neighbours, wiggles
from curvewise._analysis.checks.residuals import LEAST_SHARE, Residuals
from curvewise._contract.data import Array
from curvewise._data.words import number, p_text

MORE_FLEXIBLE = "Try a more flexible model. No choice of errors makes up for a curve of the wrong shape."
# Residuals at neighbouring x must agree this well to show a pattern too fine for the smooth test.
LEAST_LIKENESS = 0.15
# A cycle stands this many times above the frequencies around it, and holds this share of the residuals' variance.
CYCLE_HEIGHT, CYCLE_SHARE, NEARBY = 40, 0.1, 12
LEAST_REPLICATES = 3
# A correlation below this is commonly read as "no relationship", and a curve that explains this share is strong.
WEAK_CORRELATION, STRONG_CURVE = 0.25, 0.25


def curvature(residuals: Residuals) -> Finding:
    if refusal := residuals.no_pattern_to_test:
        return refusal
    fit, bend, words = residuals.fit, residuals.bend, residuals.fit.sample.words
    if residuals.is_time_like and (period := _cycle(residuals)):
        finding = f"The residuals repeat about every {words.x_by(period)}, a cycle that the curve misses."
        return warning(finding, "Try a model with a cycle, or a more flexible one.", smoother(fit))
    if residuals.matters(bend):
        finding = (
            f"The curve runs too high along some stretches of {words.x} and too low along others. The pattern holds "
            f"{bend.share:.0%} of the residuals' variance ({p_text(bend.p_value)})."
        )
        if residuals.serial_odds and bend.p_value > ALPHA**2:
            finding += " In a series, slowly drifting noise can look the same."
        return warning(finding, MORE_FLEXIBLE, smoother(fit))
    if not residuals.is_time_like and residuals.cluster is None:
        cells = _cells(residuals)
        likeness, p_value = neighbours((cells["total"] / np.sqrt(cells["weight"])).to_numpy())
        if likeness > LEAST_LIKENESS and p_value < ALPHA / 5:
            finding = f"Rows with nearly the same {words.x} miss the curve on the same side ({p_text(p_value)})."
            return warning(f"{finding} There is a fine pattern that it does not follow.", MORE_FLEXIBLE, smoother(fit))
    if bend.p_value < ALPHA:
        return passed(f"A pattern along {words.x} can be detected, but it is too slight to matter.")
    return passed(f"There is no clear evidence of a pattern along {words.x} that the curve misses.")


def _cycle(residuals: Residuals) -> float | None:
    """The period of a sharp peak in the spectrum of the largest group's residuals."""
    data, order = residuals.fit.data, residuals.all_in_order
    order = order[data.group[order] == np.bincount(data.group).argmax()]
    x, values = data.x[order], residuals.all_values[order]
    steps = np.diff(x)
    if len(x) < 4 * NEARBY or not (step := float(np.median(steps))) or np.ptp(x) > 4 * step * len(x):
        return None
    even = np.interp(np.arange(x[0], x[-1], step), x, values)
    power = np.abs(np.fft.rfft(even - even.mean())) ** 2
    peaks = np.flatnonzero(np.convolve(power, np.ones(3), "same") > CYCLE_SHARE * power.sum())
    for peak in sorted(peaks[peaks >= 4], key=lambda at: -power[at]):
        reach = min(NEARBY, peak - 1)
        if power[peak] > CYCLE_HEIGHT * np.median(power[peak - reach : peak + reach + 1]):
            around = np.arange(peak - 1, min(peak + 2, len(power)))
            return len(even) * step / float(np.average(around, weights=power[around]))
    return None


def _cells(residuals: Residuals) -> pd.DataFrame:
    """A row for each distinct group and x. Rows of one cluster in one cell count as one, as they are not replicates."""
    data, root = residuals.data, residuals.root_weights
    cell = np.cumsum(np.r_[True, (np.diff(data.x) != 0) | (np.diff(data.group) != 0)])
    rows = pd.DataFrame({"cell": cell, "total": residuals.values * root, "weight": root**2, "n": 1})
    if residuals.cluster is not None:
        rows = rows.groupby([cell, residuals.cluster]).agg(
            {"cell": "first", "total": "sum", "weight": "sum", "n": "min"}
        )
    return rows.assign(squares=rows["total"] ** 2 / rows["weight"]).groupby(rows["cell"].to_numpy()).sum()


@dataclass(frozen=True)
class Replicates:
    f_ratio: float
    df: tuple[float, float]
    p_value: float
    cautious_p_value: float
    """Allowing each x a variance of its own (Box 1954)."""
    share: float


def replicates(residuals: Residuals) -> Replicates | None:
    """The F test of the misses of the means at each x against the scatter about those means."""
    cells, fit = _cells(residuals), residuals.fit
    counts, between = cells["n"].to_numpy(), (cells["total"] ** 2 / cells["weight"]).to_numpy()
    within, n_covariates = np.maximum(cells["squares"].to_numpy() - between, 0), len(fit.sample.terms)
    df_between = len(cells) - ((fit.curve.edf or 1) - n_covariates)
    df_within = counts.sum() - len(cells) - n_covariates
    if df_between < 0.5 or df_within < LEAST_REPLICATES or within.sum() <= 1e-12 * between.sum():
        return None
    pure = within.sum() / df_within
    ratio = between.sum() / df_between / pure
    repeated = counts > 1
    variances = within[repeated] / (counts[repeated] - 1)
    evenness = variances.mean() ** 2 / np.mean(variances**2 * (counts[repeated] - 1) / (counts[repeated] + 1))
    own_df = variances.sum() ** 2 / np.sum(variances**2 / (counts[repeated] + 1))
    cautious = special.fdtrc(
        max(1, df_between * min(evenness, 1)), min(own_df, df_within), ratio * pure / variances.mean()
    )
    share = (between.sum() - df_between * pure) / (between.sum() + within.sum())
    p_value = float(special.fdtrc(df_between, df_within, ratio))
    return Replicates(ratio, (df_between, df_within), p_value, max(p_value, float(cautious)), share)


def lack_of_fit(residuals: Residuals) -> Finding:
    words = residuals.fit.sample.words
    if residuals.is_exact and (refusal := residuals.no_pattern_to_test):
        return refusal
    if (found := replicates(residuals)) is None:
        return skipped(f"It needs rows that share a value of {words.x}, and more values than the curve has parameters.")
    test = f"F = {number(found.f_ratio)} on {number(found.df[0])} and {found.df[1]:,} degrees of freedom"
    if found.cautious_p_value < ALPHA and found.share > LEAST_SHARE:
        finding = (
            f"The curve misses the average at some values of {words.x} by more than the replicates' scatter explains"
        )
        return warning(f"{finding} ({test}, {p_text(found.p_value)}).", MORE_FLEXIBLE, smoother(residuals.fit))
    return passed(f"The curve has no clear and sizeable miss of the average at any value of {words.x} ({test}).")


def working_response(residuals: Residuals) -> Array:
    """y on the model's scale, multiplied by the root of the weights."""
    values: Array = residuals.fit.values[residuals.rows] * residuals.root_weights + residuals.values
    return values


def straight_columns(residuals: Residuals, with_x: bool = True) -> Array:
    """A level and a line for each group, and the covariates."""
    data, groups = residuals.data, indicators(residuals.data.group)
    slopes = [groups * (data.x - data.x.mean())[:, None]] if with_x else []
    return np.hstack([groups, *slopes, data.covariates])


def hidden_curve(residuals: Residuals) -> Finding:
    fit, data, words = residuals.fit, residuals.data, residuals.fit.sample.words
    root = np.sqrt(fit.sample.data.weights[residuals.rows])[:, None]
    y = data.y * root[:, 0]
    flat = Probe(y, root * straight_columns(residuals, with_x=False))
    line = Probe(y, root * straight_columns(residuals), residuals.cluster, residuals.serial_odds)
    if line.df < 8 or flat.sse <= 1e-14 * (y @ y):
        return skipped("There are too few rows, or too little variation, to tell.")
    correlation = max(1 - line.sse / flat.sse, 0) ** 0.5
    held = " (within groups, and with any covariates held fixed)" if flat.known.shape[1] > 1 else ""
    opening = f"The correlation of {data.y_name} with {words.x}{held} has a size of {correlation:.2f}"
    if correlation < max(WEAK_CORRELATION, 2 / line.df**0.5):
        bend = line.bends(line.new(root * wiggles(residuals.x_ranks)))
        missed = float(np.sum((y - root[:, 0] * residuals.means) ** 2))
        own = 1 - missed / max(data.n - (fit.curve.edf or data.n), 1e-9) / (flat.sse / flat.df)
        is_own_clear = own > 2 * STRONG_CURVE and data.n >= 10 * (fit.curve.edf or data.n)
        if is_own_clear or (bend.p_value < ALPHA and bend.share > STRONG_CURVE):
            strength = max(own, bend.share)
            finding = f"{opening}, yet a curve explains {strength:.0%} of the variation."
            advice = "Do not quote the correlation or a single slope: both suggest that there is no relationship."
            if residuals.no_pattern_to_test is None and residuals.matters(residuals.bend):
                return warning(f"{finding} This model misses it.", f"{advice} Use a curve.", smoother(fit))
            return warning(f"{finding} This model follows it.", advice)
        return passed(f"{opening}, and there is no clear evidence of a strong curve behind it.")
    return passed(f"{opening}, so it does not hide the relationship.")
