"""Is the scatter about the curve as even as the model takes it to be?"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from curvewise._analysis.checks.finding import (
    ALPHA,
    Finding,
    Remedy,
    allowing_for_spread,
    passed,
    skipped,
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


def untestable(residuals: Residuals) -> Finding | None:
    if residuals.data.is_yes_no:
        return skipped("The scatter of a yes/no response follows from its chance, so there is nothing to test.")
    if residuals.no_scatter_to_test is None and residuals.data.n < LEAST_ROWS:
        return skipped("There are too few rows to tell.")
    return residuals.no_scatter_to_test


def is_plain(fit: Fit) -> bool:
    """Whether y is fitted as it stands, with one variance throughout."""
    return fit.data.distribution == "normal" and not fit.curve.response and fit.sample.spec.variance == "constant"


def spread_power(residuals: Residuals) -> float:
    """The power of the mean that the spread follows."""
    thirds = np.array_split(np.argsort(residuals.means), 3)
    (low, low_size), (high, high_size) = (
        (residuals.data.y[rows].mean(), np.abs(residuals.noise[rows]).mean()) for rows in (thirds[0], thirds[-1])
    )
    return float(np.log(high_size / low_size) / np.log(high / low)) if high > low > 0 and low_size else 0.0


def spread(residuals: Residuals) -> Finding:
    if refusal := untestable(residuals):
        return refusal
    fit, found = residuals.fit, unevenness(residuals.fit)
    if not found.matters:
        return passed("There is no clear and sizeable change in the scatter along the curve.")
    finding = (
        f"The scatter changes with {found.along}: it is about {found.ratio:.1f} times as wide in the noisiest part "
        f"as in the quietest ({p_text(found.p_value)})."
    )
    if is_plain(fit) and found.follows_mean and fit.data.y.min() >= 0:
        variance, weighting = ("mean^2", "1/y²") if spread_power(residuals) > GAMMA_POWER else ("mean", "1/y")
        remedy = Remedy(f"Weight rows by {weighting}", {"variance": variance})
        return allowing_for_spread(fit, finding, f"Weighting by {weighting} would make the curve more precise.", remedy)
    return allowing_for_spread(fit, finding)


def group_spread(residuals: Residuals) -> Finding:
    """Levene's test, with Welch's allowance for groups of different sizes."""
    from statsmodels.stats.oneway import anova_oneway

    sample, group = residuals.fit.sample, residuals.data.group
    if len(sample.groups) == 1:
        return skipped("The fit has no groups.")
    if refusal := untestable(residuals):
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
