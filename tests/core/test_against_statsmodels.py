"""Estimates, errors and tests against statsmodels and against textbook matrix formulas."""

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import linalg, stats
from simulated import bend, row

import curvewise as cw

DATA = bend()


def test_weighted_groups_and_covariates():
    keywords = {"group": "g", "covariates": ["log(z)", "kind"], "weights": "w", "errors": "classical"}
    ours = cw.fit(DATA, "x", "y", "poly", **keywords)
    theirs = smf.wls("y ~ 0 + g + g:x + g:I(x**2) + np.log(z) + kind", DATA, weights=DATA.w).fit()
    names = {("intercept", "b"): "g[b]", ("x", "a"): "g[a]:x", ("x^2", "b"): "g[b]:I(x ** 2)"}
    for (term, group), name in names.items():
        found = row(ours.coefficients, term=term, group=group)
        expected = [theirs.params[name], theirs.bse[name], *theirs.conf_int().loc[name], theirs.pvalues[name]]
        assert_allclose(found[["estimate", "std_error", "low", "high", "p_value"]].astype(float), expected, rtol=1e-8)
    assert row(ours.coefficients, term="kind[r]").estimate == pytest.approx(theirs.params["kind[T.r]"])
    assert row(ours.coefficients, term="log(z)").std_error == pytest.approx(theirs.bse["np.log(z)"])
    assert (ours.stats.loglik, ours.stats.r2) == pytest.approx((theirs.llf, theirs.rsquared))
    assert ours.stats.aic == pytest.approx(theirs.aic + 2)  # the variance counts, as in R


def test_predictions_and_residual_diagnostics():
    ours = cw.fit(DATA, "x", "y", "log", covariates=["z"], errors="classical")
    theirs = smf.ols("y ~ np.log(x) + z", DATA).fit()
    expected = theirs.get_prediction(DATA.head(1).assign(x=3, z=6)).summary_frame(alpha=0.1).iloc[0]
    mean = ours.predict(3, given={"z": 6}, level=0.9).iloc[0]
    new = ours.predict(3, "prediction", given={"z": 6}, level=0.9).iloc[0]
    assert_allclose([mean.estimate, mean.std_error, mean.low, mean.high, new.low, new.high], expected)
    influence = theirs.get_influence()
    assert_allclose(ours.residuals.leverage, influence.hat_matrix_diag)
    assert_allclose(ours.residuals.influence, influence.cooks_distance[0])
    assert_allclose(ours.residuals.standardized, influence.resid_studentized_internal)
    combined = ours.combination({"intercept": 1, "z": 2}).iloc[0]
    assert combined.std_error == pytest.approx(theirs.t_test([1, 0, 2]).sd.item())


@pytest.mark.parametrize("distribution", ["binomial", "poisson", "gamma"])
def test_non_normal_responses(distribution):
    rng, data = np.random.default_rng(1), bend(400)
    mean = np.exp(0.5 * np.log(data.x) - 0.1 * data.z)
    draws = {"binomial": rng.binomial(1, mean / (1 + mean)), "poisson": rng.poisson(mean), "gamma": rng.gamma(3, mean)}
    data["y"] = draws[distribution]
    families = {"binomial": sm.families.Binomial(), "poisson": sm.families.Poisson()}
    family = families.get(distribution, sm.families.Gamma(sm.families.links.Log()))
    theirs = smf.glm("y ~ np.log(x) + z", data, family=family).fit(tol=1e-12)
    ours = cw.fit(data, "x", "y", "log", covariates=["z"], distribution=distribution, errors="classical")
    assert_allclose(ours.coefficients.estimate, theirs.params, rtol=1e-5)
    assert_allclose(ours.coefficients.std_error, theirs.bse, rtol=1e-5)
    assert_allclose(ours.residuals.fitted, theirs.fittedvalues, rtol=1e-5)


@pytest.mark.parametrize("cluster", [None, "unit"])
def test_robust_errors_and_their_degrees_of_freedom(cluster):
    """CR2 and Bell–McCaffrey written out with full matrices. With a cluster for each row they are HC2."""
    data = bend(60)
    design = np.column_stack([np.ones(60), data.x, data.x**2])
    bread = np.linalg.inv(design.T @ design)
    maker = np.eye(60) - design @ bread @ design.T
    units = np.arange(60) if cluster is None else data.unit.to_numpy()
    columns = []
    for unit in np.unique(units):
        own = units == unit
        adjust = np.linalg.inv(linalg.sqrtm(maker[np.ix_(own, own)]))
        columns.append(maker[:, own] @ adjust @ design[own] @ bread[:, 2])
    gamma = np.array(columns) @ np.array(columns).T
    error, df = np.linalg.norm(np.array(columns) @ data.y), np.trace(gamma) ** 2 / np.sum(gamma**2)
    found = row(cw.fit(data, "x", "y", "poly", cluster=cluster, errors="robust").coefficients, term="x^2")
    assert found.std_error == pytest.approx(error)
    assert found.high - found.estimate == pytest.approx(stats.t.ppf(0.975, df) * error)


def test_nested_and_group_tests():
    line, cubic = (cw.fit(DATA, "x", "y", model, errors="classical") for model in ("linear", "poly degree=3"))
    small, large = smf.ols("y ~ x", DATA).fit(), smf.ols("y ~ x + I(x**2) + I(x**3)", DATA).fit()
    found = cubic.test_against(line).iloc[0]
    assert (found.f, found.p_value, found.df1) == pytest.approx(large.compare_f_test(small))
    assert found.r2_change == pytest.approx(large.rsquared - small.rsquared)
    groups = cw.fit(DATA, "x", "y", "linear", group="g", errors="classical").test_groups().iloc[0]
    assert (groups.f, groups.p_value, groups.df1) == pytest.approx(
        smf.ols("y ~ g * x", DATA).fit().compare_f_test(small)
    )


def test_a_robust_test_of_one_term_is_its_t_test():
    line, quadratic = (cw.fit(DATA, "x", "y", model, cluster="unit") for model in ("linear", "poly"))
    assert quadratic.test_against(line).p_value[0] == pytest.approx(row(quadratic.coefficients, term="x^2").p_value)


@pytest.mark.parametrize(
    ("larger", "simpler"),
    [("poly", "log"), ("linear", "poly"), ("poly", "log of=y"), ("piecewise n_knots=1", "linear")],
)
def test_fits_that_are_not_nested_are_refused(larger, simpler):
    with pytest.raises(cw.CurvewiseError, match="not nested"):
        cw.fit(DATA, "x", "y", larger).test_against(cw.fit(DATA, "x", "y", simpler))


def test_variance_that_grows_with_the_mean_is_a_gamma_regression():
    with pytest.warns(UserWarning, match="link"):
        theirs = smf.glm("y ~ x", DATA, family=sm.families.Gamma(sm.families.links.Identity())).fit(tol=1e-12)
    ours = cw.fit(DATA, "x", "y", "linear", variance="mean^2", errors="classical").coefficients
    assert_allclose(ours.estimate, theirs.params, rtol=1e-6)
    assert_allclose(ours.std_error, theirs.bse, rtol=1e-6)


def test_a_simultaneous_band_for_a_line_lies_between_pointwise_and_scheffe():
    fit = cw.fit(DATA, "x", "y", "linear", errors="classical")
    band = fit.predict(4, simultaneous=True).iloc[0]
    multiple = (band.high - band.estimate) / band.std_error
    assert 0.96 < multiple / np.sqrt(2 * stats.f.ppf(0.95, 2, 118)) < 1.01


def test_the_vertex_interval_is_fiellers():
    fit = cw.fit(DATA, "x", "y", "poly", errors="classical")
    theirs = smf.ols("y ~ x + I(x**2)", DATA).fit()
    (b1, b2), v, t = theirs.params.to_numpy()[1:], theirs.cov_params().to_numpy()[1:, 1:], stats.t.ppf(0.975, 117)
    roots = np.roots([4 * (b2**2 - t**2 * v[1, 1]), 4 * (b1 * b2 - t**2 * v[0, 1]), b1**2 - t**2 * v[0, 0]])
    found = row(fit.turning_points(), kind="maximum")
    assert_allclose([found.estimate, found.low, found.high], [-b1 / (2 * b2), *sorted(roots)], rtol=1e-6)


def test_the_bootstrap_agrees_with_robust_errors():
    fit = cw.fit(DATA, "x", "y", "poly")
    assert_allclose(fit.bootstrap(400).predict([2, 6]).std_error, fit.predict([2, 6]).std_error, rtol=0.12)


@pytest.mark.parametrize(("groups", "rows"), [(2, 30), (40, 6)])
def test_the_robust_test_of_groups_keeps_its_level_and_has_power(groups, rows):
    rng = np.random.default_rng(0)
    group = np.repeat(np.arange(groups), rows)

    def p_value(difference):
        x = rng.uniform(1, 10, len(group))
        y = x * (1 + difference * (group % 2)) + rng.normal(0, x / 5)
        return cw.fit({"x": x, "y": y, "g": group}, "x", "y", "linear", group="g").test_groups().p_value[0]

    assert np.mean([p_value(0) < 0.05 for _ in range(150)]) <= 0.1
    assert p_value(1) < 1e-6
