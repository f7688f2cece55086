"""Is the scatter about the curve of the size and shape that the model takes it to be?"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from curvewise._analysis.checks.finding import (
    ALPHA,
    Finding,
    Remedy,
    allowing_for_spread,
    as_distribution,
    passed,
    skipped,
    warning,
)
from curvewise._analysis.checks.patterns import indicators, ranks, wiggles
from curvewise._analysis.checks.residuals import Residuals, once_per_fit, residuals_of
from curvewise._analysis.fit import Fit
from curvewise._contract.data import Array
from curvewise._data.words import number, p_text
from curvewise._numerics.spread import fit_spread

LEAST_ROWS = 12
# Standard deviations that differ by less than this factor hardly move an interval.
UNEVEN = 1.5
# Residuals are capped at this many times their median size, so that one wild row is not taken for a trend in spread.
CAP = 6
SKEWED, HEAVY_TAILED, LIGHT_TAILED = 0.6, 4.2, 2.0
# So small a share of the rows is a few strays, which the check of wild rows names, and not a tail.
STRAYS = 0.0005
OVERDISPERSED = 1.3
# The spread grows as the mean to a power: a half for counts, 1 for a constant percentage. This parts the two.
GAMMA_POWER = 0.75


@dataclass(frozen=True, eq=False)
class Unevenness:
    p_value: float
    ratio: float
    """The scatter of the noisiest fifth of the rows over the quietest fifth's, by the fitted trend."""
    along: str
    trend: Array
    """The fitted size of each residual."""
    follows_mean: bool

    @property
    def matters(self) -> bool:
        return self.p_value < ALPHA and self.ratio > UNEVEN


def sizes(residuals: Residuals) -> Array:
    """Each residual's size, allowing for its leverage."""
    noise, probe = residuals.noise, residuals.probe
    size = np.abs(noise) / np.sqrt(1 - np.minimum((probe.known**2).sum(axis=1), 0.9))
    capped: Array = np.minimum(size, CAP * (np.median(size) or size.mean()))
    return capped


@once_per_fit
def unevenness(fit: Fit) -> Unevenness:
    """The Breusch–Pagan test in Koenker's form, on the residuals' sizes, along x and along the fitted values."""
    from statsmodels.stats.diagnostic import het_breuschpagan

    residuals = residuals_of(fit)
    size, fitted = sizes(residuals), ranks(residuals.means)
    axes = {fit.sample.words.x: residuals.x_ranks}
    if np.ptp(fitted) and not np.allclose(np.abs(fitted), np.abs(residuals.x_ranks)):
        axes["the fitted value"] = fitted
    found = []
    for along, places in axes.items():
        design = np.column_stack([np.ones(len(size)), wiggles(places, min(2, len(np.unique(places)) - 1))])
        statistic = het_breuschpagan(np.sqrt(size), design)[0] / residuals.redundancy
        p_value = min(1.0, len(axes) * float(special.chdtrc(design.shape[1] - 1, statistic)))
        trend = np.maximum(design @ np.linalg.lstsq(design, size)[0], 0.1 * size.mean())
        low, high = np.quantile(trend, [0.1, 0.9])
        follows = bool(np.ptp(fitted) and np.corrcoef(trend, fitted)[0, 1] > 0.8)
        found.append(Unevenness(p_value, float(high / low), along, trend, follows))
    return min(found, key=lambda each: each.p_value)


def _untestable(residuals: Residuals) -> Finding | None:
    if residuals.is_yes_no:
        return skipped("The scatter of a yes/no response follows from its chance, so there is nothing to test.")
    if residuals.no_scatter_to_test is None and residuals.data.n < LEAST_ROWS:
        return skipped("There are too few rows to tell.")
    return residuals.no_scatter_to_test


def _is_plain(fit: Fit) -> bool:
    """Whether y is fitted as it stands, with one variance throughout."""
    return fit.data.distribution == "normal" and not fit.curve.response and fit.sample.spec.variance == "constant"


def _power(residuals: Residuals) -> float:
    """The power of the mean that the spread follows."""
    thirds = np.array_split(np.argsort(residuals.means), 3)
    (low, low_size), (high, high_size) = (
        (residuals.data.y[rows].mean(), np.abs(residuals.noise[rows]).mean()) for rows in (thirds[0], thirds[-1])
    )
    return float(np.log(high_size / low_size) / np.log(high / low)) if high > low > 0 and low_size else 0.0


def spread(residuals: Residuals) -> Finding:
    if refusal := _untestable(residuals):
        return refusal
    fit, found = residuals.fit, unevenness(residuals.fit)
    if not found.matters:
        return passed("There is no clear and sizeable change in the scatter along the curve.")
    finding = (
        f"The scatter changes with {found.along}: it is about {found.ratio:.1f} times as wide in the noisiest part "
        f"as in the quietest ({p_text(found.p_value)})."
    )
    if _is_plain(fit) and found.follows_mean and fit.data.y.min() >= 0:
        variance, weighting = ("mean^2", "1/y²") if _power(residuals) > GAMMA_POWER else ("mean", "1/y")
        remedy = Remedy(f"Weight rows by {weighting}", {"variance": variance})
        return allowing_for_spread(fit, finding, f"Weighting by {weighting} would make the curve more precise.", remedy)
    return allowing_for_spread(fit, finding)


def group_spread(residuals: Residuals) -> Finding:
    """Levene's test, with Welch's allowance for groups of different sizes."""
    from statsmodels.stats.oneway import anova_oneway

    sample, group = residuals.fit.sample, residuals.data.group
    if len(sample.groups) == 1:
        return skipped("The fit has no groups.")
    if refusal := _untestable(residuals):
        return refusal
    size = pd.Series(sizes(residuals)).groupby(group)
    parts = {code: part.to_numpy() for code, part in size if len(part) >= 5}
    if len(parts) < 2:
        return skipped("The groups have too few rows to tell.")
    test = anova_oneway(list(parts.values()), use_var="bf")
    p_value = float(special.fdtrc(*test.df, test.statistic / residuals.redundancy))
    means = size.mean()[list(parts)]
    if not (p_value < ALPHA and means.max() > UNEVEN * means.min()):
        return passed("There is no clear and sizeable difference in scatter between the groups.")
    widest, narrowest = sample.groups[means.idxmax()], sample.groups[means.idxmin()]
    times = (
        f"{number(round(means.max() / means.min(), 1))} times as wide as"
        if means.min() > 1e-6 * means.max()
        else "far wider than"
    )
    finding = f"The scatter in the group {widest} is {times} in {narrowest} ({p_text(p_value)})."
    return allowing_for_spread(residuals.fit, finding)


@once_per_fit
def evened(fit: Fit) -> Array:
    """The noise divided by its local size, so that uneven scatter is not taken for heavy tails."""
    residuals = residuals_of(fit)
    return residuals.noise / local_size(fit)


@once_per_fit
def local_size(fit: Fit) -> Array:
    """The noise's standard deviation at each tested row, up to a factor."""
    residuals = residuals_of(fit)
    size, scale = sizes(residuals), np.ones(residuals.data.n)
    if not size.any():
        return scale
    if residuals.data.n_groups > 1:
        groups = indicators(residuals.data.group)
        # Each group's own size is drawn towards the common one, as if by five more rows.
        scale = groups @ ((size @ groups / size.mean() + 5) / (groups.sum(axis=0) + 5))
    for axis in (residuals.means, residuals.data.x):
        scale = scale * np.sqrt(fit_spread(axis, size / scale)(axis))
    return scale


def normality(residuals: Residuals) -> Finding:
    from statsmodels.stats.diagnostic import normal_ad
    from statsmodels.stats.stattools import jarque_bera

    fit = residuals.fit
    if fit.data.distribution != "normal":
        return skipped("Only a normal response is expected to have bell-shaped scatter.")
    if refusal := _untestable(residuals):
        return refusal
    noise = evened(fit)
    noise = np.clip(noise, *np.quantile(noise, [STRAYS, 1 - STRAYS]))
    _, _, skew, kurtosis = jarque_bera(noise)
    # Dependent rows count for less, so the test sees as many of their quantiles as they are worth.
    worth = max(8, round(len(noise) / residuals.redundancy))
    statistic, p_value = normal_ad(np.quantile(noise, (np.arange(worth) + 0.5) / worth, method="hazen"))
    is_clear = p_value < ALPHA or not np.isfinite(statistic)
    if not is_clear or (abs(skew) < SKEWED and LIGHT_TAILED < kurtosis < HEAVY_TAILED):
        return passed("There is no clear and sizeable departure from a bell shape.")
    shape = "has heavier tails than a bell curve" if kurtosis > 3 else "is flatter than a bell curve, or has two humps"
    if abs(skew) >= SKEWED:
        shape = f"is lopsided, with a long tail {'above' if skew > 0 else 'below'} the curve"
    effect = (
        "Intervals for single new rows do not allow for this; the curve's own is little affected"
        if fit.data.n >= 50
        else "The intervals do not allow for this, and with so few rows they are rough"
    )
    finding = f"The scatter {shape} (skewness {number(round(skew, 1))}, kurtosis {kurtosis:.1f}). {effect}."
    if skew >= SKEWED and _is_plain(fit) and fit.data.y.min() > 0:
        return warning(finding, "Try a gamma response, or a model of log y.", as_distribution("gamma"))
    if kurtosis > 3:
        return warning(finding, "Look at the most extreme rows, and treat intervals for single new rows as rough.")
    return warning(finding, "Look for a column that splits the rows into kinds, and group by it.")


def distribution(residuals: Residuals) -> Finding:
    """Whether a y that was taken as normal looks like counts, or like an amount with a constant percentage error."""
    fit, y, name = residuals.fit, residuals.fit.data.y, residuals.data.y_name
    if not _is_plain(fit):
        return skipped("A distribution, a transformation or a variance has already been chosen for y.")
    if refusal := _untestable(residuals):
        return refusal
    found, power, is_whole = unevenness(fit), _power(residuals), bool((y == np.round(y)).all())
    grows = found.matters and found.follows_mean
    # Small counts pile up at zero, and their variance is near or above their mean.
    piles_up = (y == 0).mean() > 0.1 and np.mean(residuals.noise**3) > 0.5 * np.mean(residuals.noise**2) ** 1.5
    if y.min() > 0 and grows and power > (GAMMA_POWER if is_whole else 0.6):
        finding = f"The values of {name} are positive, and their scatter grows about in step with their mean."
        advice = "A gamma response, or a model of log y, suits such amounts and never predicts below 0."
        return warning(finding, advice, as_distribution("gamma"))
    if y.min() >= 0 and is_whole and (grows or piles_up):
        how = "whose scatter grows with their mean" if grows else "that pile up at 0"
        finding = f"The values of {name} look like counts: whole numbers {how}."
        return warning(
            finding, "A Poisson response suits counts, and never predicts below 0.", as_distribution("poisson")
        )
    return passed(f"Nothing suggests that {name} needs a Poisson or gamma response.")


def dispersion(residuals: Residuals) -> Finding:
    fit = residuals.fit
    if fit.data.distribution not in ("poisson", "binomial") or residuals.is_yes_no:
        return skipped("It applies to counts, and to shares of several trials.")
    if refusal := residuals.no_scatter_to_test:
        return refusal
    squares, df = residuals.noise**2, residuals.data.n - (fit.curve.edf or 1)
    ratio = float(squares.sum() / df)
    # Where few events are expected, Pearson's statistic varies more than a chi-square does.
    variance = 2 + float(np.mean(1 / np.maximum(residuals.root_weights**2, 0.02)))
    worth = 2 * df / variance
    kind = "Poisson" if fit.data.distribution == "poisson" else "binomial"
    finding = f"The variance about the curve is {ratio:.1f} times what a {kind} response allows."
    if ratio > OVERDISPERSED and special.chdtrc(worth, worth * ratio) < ALPHA:
        return allowing_for_spread(fit, finding, "Treat AICc, BIC and intervals for single new rows with caution.")
    return passed(f"{finding} That is no clear and sizeable excess.")
