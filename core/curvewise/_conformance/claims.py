"""What a family says of itself must be true: its formula, its uncertainty, and each capability."""

from contextlib import suppress

import numpy as np

from curvewise._analysis.fitting import Fitter
from curvewise._conformance.specimen import Breach, Specimen, Untested, require
from curvewise._contract.errors import CurvewiseError, NotApplicable
from curvewise._numerics.formula import Formula
from curvewise._numerics.summary import summarise

# In standard deviations of y. Two honest fits of similar rows come this close; one that ignores something does not.
CLOSE = 0.25
SIMULATIONS = 30
# Thirty simulations fix a standard deviation to within about 13%, and a smoother's errors also allow for its bias.
LEAST_RATIO, MOST_RATIO = 0.6, 2.0
MANY_ROWS = 4000
# A summary should move a curve by no more than this, in standard deviations of y.
SUMMARY_ERROR = 0.03


def formula(specimen: Specimen) -> None:
    curve, x = specimen.fit.curve, specimen.grid
    if curve.formula is None and curve.shape == "curved":
        raise Untested("it declares no formula, and no flat or straight shape")
    values, size = curve.predict(specimen.fit.sample.rows_at(x)), specimen.fit.values.std() + specimen.y.std()
    if curve.formula:
        text, advice = curve.formula(0), "Use only x and numbers in full, as f'{float(slope)!r}*x' gives"
        try:
            gap = np.abs(Formula(text)(x) - values).max()
        except CurvewiseError:
            raise Breach(f"its formula {text[:80]!r} cannot be read. {advice}") from None
        require(gap <= 1e-6 * size, f"its formula differs from its predictions. {advice}")
    if curve.shape != "curved":
        simplest = np.polynomial.Polynomial.fit(x, values, int(curve.shape == "straight"))
        require(np.abs(simplest(x) - values).max() <= 1e-6 * size, f"it is not {curve.shape}. Leave shape as 'curved'")


def uncertainty(specimen: Specimen) -> None:
    """The stated standard errors against the real spread of the curve over simulated data."""
    if specimen.fit.is_black_box:
        raise Untested("it gives no jacobian or no edf, so its intervals come from the bootstrap")
    found = []
    for seed in range(SIMULATIONS):
        with suppress(NotApplicable):
            found.append(
                specimen.refit(specimen.x, specimen.simulate(specimen.x, seed)).groups[0].predict(specimen.grid)
            )
    require(len(found) >= SIMULATIONS / 2, "it declines most data that follow its own curve. Refuse less readily")
    stated = np.median([each.std_error for each in found], axis=0)
    ratio = float(np.median(stated / np.std([each.value for each in found], axis=0, ddof=1)))
    require(
        LEAST_RATIO < ratio < MOST_RATIO,
        f"its standard errors are {ratio:.2g} times the curve's real variation. Give the jacobian a column for every "
        "fitted parameter, searched ones included, or leave it out so that the bootstrap is used",
    )


def groups(specimen: Specimen) -> None:
    x, first = specimen.x, specimen.y
    second = 3 * specimen.simulate(x)
    both = specimen.refit(np.r_[x, x], np.r_[first, second], group=np.repeat([0, 1], len(x)))
    for group, (y, size) in enumerate([(first, 1), (second, 3)]):
        gap = specimen.distance(specimen.heights(both, group), specimen.heights(specimen.refit(x, y))) / size
        advice = "Use data.group and rows.group, or remove 'groups' so that core fits each group"
        require(gap < CLOSE, f"a group's curve is not the one that it has alone. {advice}")


def covariates(specimen: Specimen) -> None:
    """A covariate that follows x would bias a curve that ignored it."""
    x, rng, response = np.tile(specimen.x, 3), np.random.default_rng(3), specimen.fit.curve.response
    z = 0.5 * (x - x.mean()) / x.std() + rng.standard_normal(len(x))
    z, y = z - z.mean(), specimen.simulate(x)
    if response:
        effect = 0.4 * response.forward(specimen.y).std()
        y = response.inverse(response.forward(y) + effect * z)
    else:
        y = y + (effect := 0.8 * specimen.y.std()) * z
    fit = specimen.refit(x, y, covariates=z)
    low, high = (fit.curve.predict(fit.sample.rows_at(specimen.grid, 0, {"covariates": at})) for at in (-0.5, 0.5))
    share = float(np.mean(high - low) / effect)
    advice = "Use data.covariates and rows.covariates, or remove 'covariates'"
    require(0.6 < share < 1.4, f"it finds {share:.0%} of a covariate's effect. {advice}")


def weights(specimen: Specimen) -> None:
    """Rows that lie far off, but have almost no weight, should hardly move the curve."""
    x, y = specimen.x, specimen.y
    fit = specimen.refit(np.r_[x, x], np.r_[y, y + 3 * y.std()], weights=np.repeat([1, 1e-6], len(x)))
    gap = specimen.distance(specimen.heights(fit), specimen.heights(specimen.fit))
    require(gap < CLOSE, "rows with almost no weight move the curve. Use data.weights, or remove 'weights'")


def distribution(specimen: Specimen, name: str) -> None:
    """The fitted curve, rescaled, becomes the log-odds or the log of the mean."""
    rng, x, values = np.random.default_rng(4), np.tile(specimen.x, 8), np.tile(specimen.fit.values, 8)
    scaled = (values - values.mean()) / (np.ptp(values) or 1) if specimen.fit.curve.shape != "flat" else 0 * values
    if name == "binomial":
        means = 1 / (1 + np.exp(-3 * scaled - 0.8))
        y = 1.0 * (rng.random(len(x)) < means)
    else:
        means = np.exp(2 + 1.5 * scaled)
        y = 1.0 * rng.poisson(means) if name == "poisson" else rng.gamma(8, means / 8)
    fit = specimen.refit(x, y, distribution=name)
    scale = "log-odds" if name == "binomial" else "log of the mean"
    gap = np.sqrt(np.mean((fit.means - means) ** 2)) / y.std()
    require(gap < CLOSE, f"it misses the mean of a {name} response. Predict the {scale}, or remove {name!r}")


def compressed(specimen: Specimen) -> None:
    require(specimen.model.installed.can("weights"), "a summary's points are weighted. Declare 'weights' too")
    x = np.quantile(specimen.x, np.random.default_rng(5).random(MANY_ROWS))
    fit = specimen.refit(x, specimen.simulate(x))
    curve, _ = Fitter(specimen.model, fit.sample, 0)(summarise(fit.data))
    rows = fit.sample.rows_at(specimen.grid)
    gap = specimen.distance(fit.scale.mean(curve.predict(rows)), specimen.heights(fit))
    advice = "Use data.weights, data.n and data.sse(), or remove 'compressed'"
    require(gap < SUMMARY_ERROR, f"a summary of the rows gives another curve than the rows do. {advice}")
