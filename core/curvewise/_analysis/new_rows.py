"""Prediction intervals: where one new row may fall."""

import numpy as np
from scipy import special

from curvewise._analysis.effects import Effects
from curvewise._contract.data import Array
from curvewise._contract.errors import CurvewiseError
from curvewise._contract.estimate import Estimates
from curvewise._numerics.noise import critical
from curvewise._numerics.spread import LEAST_ROWS, fit_spread

# A variance term that pays only this much still helps an interval, though the verdict asks more of it.
SPREAD_PRICE = 3.0


def predict_new_row(effects: Effects, x: Array, median: bool = False) -> Estimates:
    fitted, level = effects.fitted, effects.level
    data, noise = fitted.data, fitted.noise
    if data.distribution == "binomial":
        raise CurvewiseError("One new row of a yes/no response is either yes or no. Ask for its chance instead.")
    centre, rows = effects.predict(x, median=median), effects.rows(x)
    # A new row is taken to have a typical weight.
    typical = float(np.mean(1 / fitted.sample.data.weights))
    if data.distribution != "normal":
        residuals = fitted.influence.residuals
        estimated = float(residuals @ residuals) / (fitted.stats.df_resid or data.n)
        dispersion = noise.dispersion if noise.kind == "classical" else estimated
        return _skewed(centre, data.distribution, dispersion * typical, level)

    values, gradient = fitted.curve.predict(rows), fitted.gradient_at(rows)
    scatter, df = _scatter(effects, x)
    scatter = scatter * typical * np.abs(centre.value) ** fitted.sample.spec.variance_power
    error = np.sqrt(noise.variance(gradient) + scatter)
    reach = critical(level, df) * error
    with np.errstate(all="ignore"):
        low, high = np.sort([fitted.scale.median(values - reach), fitted.scale.median(values + reach)], axis=0)
        return Estimates(centre.value, error * np.abs(fitted.scale.slope(values)), low, high, centre.p_value)


def _scatter(effects: Effects, x: Array) -> tuple[Array | float, float]:
    """The variance of a weighted residual at each x, and its degrees of freedom."""
    fitted = effects.fitted
    data, noise = fitted.data, fitted.noise
    if noise.kind in ("classical", "none", "bootstrap"):
        return noise.dispersion, noise.df_resid
    own = data.group == effects.group
    if own.sum() < LEAST_ROWS:
        own = np.ones(data.n, dtype=bool)
    spread = fit_spread(data.x[own], fitted.influence.residuals[own], SPREAD_PRICE)
    df = noise.df_resid * own.mean()
    return spread(x) * data.n / noise.df_resid, max(df / (1 + spread.degree), 2)


def _skewed(mean: Estimates, distribution: str, dispersion: float, level: float) -> Estimates:
    """A gamma or negative binomial with the new row's mean and its whole variance."""
    tails = np.array([[(1 - level) / 2], [(1 + level) / 2]])
    variance = dispersion * mean.value ** (2 if distribution == "gamma" else 1) + mean.std_error**2
    if distribution == "gamma":
        low, high = special.gammaincinv(mean.value**2 / variance, tails) * variance / mean.value
    else:
        from scipy import stats

        chance = np.minimum(mean.value / variance, 1 - 1e-9)
        low, high = stats.nbinom.ppf(tails, mean.value * chance / (1 - chance), chance)
    return Estimates(mean.value, np.sqrt(variance), low, high, mean.p_value)
