import cloudpickle
import numpy as np
import pandas as pd
import pytest
from families.wavy import AT, data, e, fit, g, heights, said, w, x, y, z
from scipy import optimize, special, stats

import curvewise as cw

GRID = np.linspace(-2, 12, 701)
# R 4.2, mgcv: m = gam(y ~ s(x, k=20), family=..., method="REML"); predict(m, at, se=TRUE, type="response"); sum(m$edf)
MGCV = {
    "normal": (y, [0.6918, -0.1765, -0.9064, 0.8131, 0.2699], [0.1081, 0.1063, 0.1060, 0.1091, 0.1086], 9.68),
    "binomial": (
        1 * (np.sin(x) + e > 0),
        [0.6473, 0.4005, 0.3172, 0.5990, 0.6517],
        [0.0925, 0.0824, 0.0743, 0.0826, 0.0916],
        4.18,
    ),
    "poisson": (
        stats.poisson.ppf(special.ndtr(e), np.exp(1 + np.sin(x))),
        [5.649, 2.204, 1.182, 6.025, 3.519],
        [0.6488, 0.3530, 0.2312, 0.6946, 0.4780],
        8.60,
    ),
    "gamma": (np.exp(y), [2.303, 0.8773, 0.4257, 2.352, 1.407], [0.2553, 0.0956, 0.0463, 0.2633, 0.1567], 9.72),
}


def assert_agrees(table, estimates, errors):
    """The bases differ, so within half a standard error."""
    assert (np.abs(table.estimate - estimates) < 0.5 * np.array(errors)).all()
    np.testing.assert_allclose(table.std_error, errors, rtol=0.15)


@pytest.mark.parametrize("distribution", MGCV)
def test_agrees_with_mgcv(distribution):
    values, estimates, errors, edf = MGCV[distribution]
    fitted = fit("gam", y=values, distribution=distribution)
    assert_agrees(fitted.predict(AT), estimates, errors)
    assert fitted.stats.edf == pytest.approx(edf, rel=0.15)


def test_two_smooths_agree_with_mgcv_and_each_has_a_panel():
    # gam(y + (z-3)^2/2 ~ s(x, k=20) + s(z, k=20), method="REML") at x = 5; summary(m)$edf
    fitted = fit(cw.model("gam", smooth=["z"]), y=y + (z - 3) ** 2 / 2, z=z, names={"z": "depth"})
    table = pd.concat([fitted.predict([5], given={"z": at}) for at in (1, 3, 5)])
    assert_agrees(table, [1.1272, -0.8173, 0.9622], [0.1455, 0.1325, 0.1631])
    along_x, along_z = fitted.curve.details
    assert [along_x.edf - 1, along_z.edf] == pytest.approx([8.62, 6.08], rel=0.15)
    assert f"depth has {along_z.edf:.1f} effective" in said(fitted)
    assert fitted.coefficients.empty  # its straight part alone would mislead

    panels = fitted.groups[0].call("plot")
    assert [panel.title for panel in panels] == ["Partial effect of x", "Partial effect of depth"]
    drawn, truth = panels[1].draw().layer[2].data, (z - 3) ** 2 / 2
    assert (drawn.x.min(), drawn.x.max()) == pytest.approx((z.min(), z.max()))
    assert np.abs(drawn.effect - ((drawn.x - 3) ** 2 / 2 - truth.mean())).mean() < 0.1


def test_cyclic_agrees_with_mgcv_and_joins_smoothly():
    # gam(sin(x*pi/5) + 0.4*e ~ s(x, k=20, bs="cc"), knots=list(x=c(0, 10)), method="REML")
    values = np.sin(x * np.pi / 5) + 0.4 * e
    fitted = fit(cw.model("gam", period=10), y=values)
    assert_agrees(
        fitted.predict(AT), [0.5208, 0.8463, 0.0425, -1.1226, -0.6601], [0.0966, 0.096, 0.095, 0.0973, 0.0965]
    )
    spread_over_cycles = fit(cw.model("gam", period=10), x=x + 10 * (np.arange(120) % 4) * (x > x.min()), y=values)
    np.testing.assert_allclose(heights(spread_over_cycles, AT + 50), heights(fitted), atol=1e-6)

    joined, ends = fit(cw.model("gam", cyclic=True)), [x.min() + 1e-9, x.max() - 1e-9]
    assert np.ptp(heights(joined, ends)) < 1e-6
    assert np.ptp(joined.slope(ends).estimate) < 1e-2


def test_december_is_not_january():
    months = np.tile(np.arange(1, 13), 10)
    fitted = fit(cw.model("gam", cyclic=True), x=months, y=np.sin(months * np.pi / 6) + 0.1 * e)
    np.testing.assert_allclose(heights(fitted, [1, 12, 13]), [0.5, 0, 0.5], atol=0.07)
    assert "repeat every 12" in said(fitted)


@pytest.mark.parametrize(
    ("shape", "constraint"), [("any", None), ("increasing", "monotonic_inc"), ("concave", "concave")]
)
def test_pygam_with_our_penalty_gives_our_curve(shape, constraint):
    from pygam import LinearGAM, s

    values = np.minimum(x, 5) / 3 + 0.3 * np.sin(x) + 0.2 * e
    values -= values.mean()
    fitted = fit(cw.model("gam", shape=shape), y=values)
    term = s(0, n_splines=20, lam=fitted.curve.details[0].strength, constraints=constraint)
    theirs = LinearGAM(term, fit_intercept=False, tol=1e-9)
    theirs._constraint_l2 = 1e-9  # the ridge that pyGAM adds beside a constraint
    theirs.fit(x[:, None], values)
    np.testing.assert_allclose(heights(fitted, GRID), theirs.predict(GRID[:, None]), atol=1e-4)
    if shape == "any":
        assert fitted.stats.edf == pytest.approx(theirs.statistics_["edof"], abs=1e-3)


@pytest.mark.parametrize("distribution", MGCV)
@pytest.mark.parametrize(
    ("shape", "order", "sign"), [("increasing", 1, 1), ("decreasing", 1, -1), ("convex", 2, 1), ("concave", 2, -1)]
)
def test_shapes_hold_against_the_data_in_every_group_and_beyond_the_range(shape, order, sign, distribution):
    skewed = np.exp(x / 2) / 15
    fitted = fit(cw.model("gam", shape=shape), skewed, MGCV[distribution][0], z, w, g, distribution=distribution)
    for group in (0, 1):
        rows = data(GRID, GRID, np.full(len(GRID), group), np.zeros((len(GRID), 1)))
        assert (sign * np.diff(fitted.curve.predict(rows), order)).min() > -1e-9


@pytest.mark.parametrize(("shape", "order", "sign"), [("increasing", 1, 1), ("concave", 2, -1)])
def test_shapes_hold_on_noiseless_repeats_of_a_few_values(shape, order, sign):
    levels = np.round(x / 2)
    curve = heights(fit(cw.model("gam", shape=shape), levels, np.sin(2 * levels) + levels / 3), GRID)
    assert (sign * np.diff(curve, order)).min() > -1e-12


def test_a_constrained_fit_is_the_constrained_optimum_at_any_level_of_y():
    fitted = fit(cw.model("gam", shape="increasing"), y=y + x / 3)
    (smooth,) = fitted.curve.details
    # In steps between spline coefficients the constraint is a bound.
    steps = np.linalg.solve(smooth.term.to_splines, np.tril(np.ones((20, 20))))
    matrix = np.vstack([smooth.term.basis.columns(x), np.sqrt(smooth.strength) * np.eye(20)[2:]]) @ steps
    best = optimize.lsq_linear(matrix, np.r_[y + x / 3, np.zeros(18)], (np.r_[-np.inf, np.zeros(19)], np.inf), "bvls")
    np.testing.assert_allclose(heights(fitted, x), matrix[:120] @ best.x, atol=1e-6)
    assert fitted.stats.edf < fit("gam", y=y + x / 3).stats.edf
    assert fitted.turning_points().empty
    raised = fit(cw.model("gam", shape="increasing"), y=1e6 + 1e3 * (y + x / 3))
    np.testing.assert_allclose((heights(raised) - 1e6) / 1e3, heights(fitted), atol=1e-6)
    assert "assumption" in said(fitted)


def test_a_straight_line_usually_spends_under_three_degrees_of_freedom():
    rng = np.random.default_rng(0)
    edfs = [fit("gam", x[:100], 1 + 2 * x[:100] + rng.normal(size=100)).stats.edf for _ in range(60)]
    assert np.mean(np.array(edfs) < 3) > 0.75
    assert "close to a straight line" in said(fit("gam", y=2 * x + 1))


@pytest.mark.parametrize("errors", ["classical", "robust"])
def test_bands_cover_the_true_curve(errors):
    rng, covered = np.random.default_rng(1), []
    for _ in range(100):
        band = fit("gam", y=np.sin(x) + 0.5 * rng.normal(size=120), errors=errors).predict(x[:30])
        covered.append((band.low <= np.sin(x[:30])) & (np.sin(x[:30]) <= band.high))
    assert 0.93 < np.mean(covered) < 0.985


def test_three_doses_give_their_means():
    doses = np.repeat([0.5, 1, 2], 40)
    np.testing.assert_allclose(
        heights(fit("gam", doses, np.log(doses) + 0.05 * e), [0.5, 1, 2]), np.log([0.5, 1, 2]), atol=0.03
    )


def test_each_group_gets_its_own_flexibility():
    straight, curved = fit("gam", y=np.where(g, 2 * np.sin(x), x) + 0.2 * e, g=g).curve.details
    assert straight.edf < 4 and curved.edf > 8


@pytest.mark.parametrize("options", [{}, {"shape": "convex"}, {"cyclic": True}, {"smooth": ["z"]}])
def test_order_and_units_change_nothing_and_the_curve_can_travel(options):
    model, order = cw.model("gam", **options), np.random.default_rng(2).permutation(120)
    plain = fit(model, z=z, w=w)
    other = fit(model, 1.7e9 + 3600 * x[order], 1e-9 * y[order], 1e6 * z[order], 100 * w[order])
    np.testing.assert_allclose(heights(other, 1.7e9 + 3600 * AT) * 1e9, heights(plain), atol=1e-5)
    np.testing.assert_array_equal(cloudpickle.loads(cloudpickle.dumps(plain.curve)).predict(plain.data), plain.values)


@pytest.mark.parametrize(
    ("options", "covariate", "message"),
    [
        ({"smooth": ["z"]}, None, "Add it to the covariates"),
        ({"smooth": ["z"]}, np.array(list("abc"))[w - 1], "categories"),
        ({"cyclic": True, "shape": "increasing"}, None, "cannot also be increasing"),
        ({"period": 0}, None, "above 0"),
    ],
)
def test_refusals(options, covariate, message):
    with pytest.raises(cw.CurvewiseError, match=message):
        fit(cw.model("gam", **options), z=covariate)
