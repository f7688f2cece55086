"""Is y the kind of response that the model takes it to be?"""

import numpy as np
from scipy import special

from curvewise._analysis.checks.finding import (
    ALPHA,
    Finding,
    allowing_for_spread,
    as_distribution,
    passed,
    skipped,
    warning,
)
from curvewise._analysis.checks.residuals import Residuals
from curvewise._analysis.checks.scatter import GAMMA_POWER, evened, is_plain, spread_power, unevenness, untestable
from curvewise._data.words import number

SKEWED, HEAVY_TAILED, LIGHT_TAILED = 0.6, 4.2, 2.0
# So small a share of the rows is a few strays, which the check of wild rows names, and not a tail.
STRAYS = 0.0005
OVERDISPERSED = 1.3


def normality(residuals: Residuals) -> Finding:
    from statsmodels.stats.diagnostic import normal_ad
    from statsmodels.stats.stattools import jarque_bera

    fit = residuals.fit
    if fit.data.distribution != "normal":
        return skipped("Only a normal response is expected to have bell-shaped scatter.")
    if refusal := untestable(residuals):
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
    if skew >= SKEWED and is_plain(fit) and fit.data.y.min() > 0:
        return warning(finding, "Try a gamma response, or a model of log y.", as_distribution("gamma"))
    if kurtosis > 3:
        return warning(finding, "Look at the most extreme rows, and treat intervals for single new rows as rough.")
    return warning(finding, "Look for a column that splits the rows into kinds, and group by it.")


def distribution(residuals: Residuals) -> Finding:
    """Whether a y that was taken as normal looks like counts, or like an amount with a constant percentage error."""
    fit, y, name = residuals.fit, residuals.fit.data.y, residuals.data.y_name
    if not is_plain(fit):
        return skipped("A distribution, a transformation or a variance has already been chosen for y.")
    if refusal := untestable(residuals):
        return refusal
    found, power, is_whole = unevenness(fit), spread_power(residuals), bool((y == np.round(y)).all())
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
    if fit.data.distribution not in ("poisson", "binomial") or residuals.data.is_yes_no:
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
