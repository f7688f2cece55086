from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from families.wavy import AT, data, e, fit, g, heights, i, said, w, x, y, z

import curvewise as cw
from curvewise_plugins.loess.fitting import loess

# R 4.2: m = loess(y ~ x, span=, degree=, weights=, surface="direct"); predict(m, at + 0.5, se=TRUE); m$trace.hat
R = {
    "even": (
        0.3,
        2,
        x,
        None,
        [0.7992, -0.5602, -0.6291, 0.7307, 0.0565],
        [0.1127, 0.1149, 0.1145, 0.1122, 0.1073],
        11.271,
    ),
    "lines": (
        0.5,
        1,
        x,
        None,
        [0.5557, -0.3801, -0.4263, 0.4174, 0.2316],
        [0.074, 0.0728, 0.0718, 0.0693, 0.1119],
        4.238,
    ),
    "skewed": (
        0.75,
        2,
        np.exp(x / 2),
        None,
        [0.6857, 0.2154, -0.0711, -0.4239, -0.5509],
        [0.0801, 0.0596, 0.0568, 0.0658, 0.0718],
        5.534,
    ),
    "tied": (
        0.4,
        2,
        np.round(2 * x) / 2,
        None,
        [0.8026, -0.5721, -0.6488, 0.7324, 0.1034],
        [0.092, 0.1059, 0.0975, 0.0977, 0.1038],
        8.491,
    ),
    "weighted": (
        0.4,
        2,
        x,
        w,
        [0.8385, -0.5605, -0.616, 0.6671, 0.1073],
        [0.0918, 0.1028, 0.0983, 0.0966, 0.109],
        8.509,
    ),
}


def direct(x, at, span, degree=2):
    """The definition: each row's share in the fit at each place."""
    shares = []
    for place in at:
        radius = np.sort(np.abs(x - place))[int(len(x) * span) - 1]
        roots = np.maximum(1 - np.abs((x - place) / radius) ** 3, 0) ** 1.5
        shares.append(np.linalg.pinv(np.vander((x - place) / radius, degree + 1) * roots[:, None])[-1] * roots)
    return np.array(shares)


@pytest.mark.parametrize("case", R)
def test_agrees_with_r(case):
    span, degree, places, weights, estimates, errors, trace = R[case]
    fitted = fit(cw.model("loess", span=span, degree=degree), places, w=weights)
    np.testing.assert_allclose(heights(fitted, AT + 0.5), estimates, atol=0.004)
    np.testing.assert_allclose(fitted.predict(AT + 0.5).std_error, errors, rtol=0.015)
    assert fitted.stats.edf == pytest.approx(trace, abs=0.01)


def test_resisting_outliers_agrees_with_r():
    # predict(loess(y + 8*(i %% 15 == 0) ~ x, span=0.4, family="symmetric", surface="direct"), at)
    fitted = fit(cw.model("loess", span=0.4, resist_outliers=True), y=y + 8 * (i % 15 == 0))
    np.testing.assert_allclose(heights(fitted), [0.7707, -0.2158, -0.8997, 0.7929, 0.3213], atol=0.004)
    clean = fit(cw.model("loess", span=0.4))
    np.testing.assert_allclose(fitted.predict(AT).std_error, clean.predict(AT).std_error, rtol=0.15)
    assert "8 of the 120 got none" in said(fitted)


@pytest.mark.parametrize("span", [0.05, 0.5])
def test_many_rows_match_the_definition(span):
    rng = np.random.default_rng(0)
    many = rng.gamma(4, size=30_000)
    values, shares = np.sin(many) + rng.normal(size=len(many)), direct(many, AT, span)
    fitted = fit(cw.model("loess", span=span), many, values)
    np.testing.assert_allclose(heights(fitted), shares @ values, atol=0.01)
    np.testing.assert_allclose(
        fitted.predict(AT).std_error, fitted.stats.sigma * np.linalg.norm(shares, axis=1), rtol=0.02
    )


def test_groups_and_covariates_follow_speckman():
    values = np.where(g, np.cos(x), np.sin(x)) + 2 * z + 0.4 * e
    smoother = np.zeros((120, 120))
    for group in (0, 1):
        smoother[np.ix_(g == group, g == group)] = direct(x[g == group], x[g == group], 0.5)
    rough = np.eye(120) - smoother
    left = rough @ z
    to_slope = left @ rough / (left @ left)
    hat = smoother + np.outer(left, to_slope)
    fitted = fit(cw.model("loess", span=0.5), y=values, z=z, g=g)
    (row,) = fitted.coefficients.itertuples()
    assert (row.estimate, row.std_error) == pytest.approx(
        (to_slope @ values, fitted.stats.sigma * np.linalg.norm(to_slope)), rel=1e-3
    )
    assert fitted.stats.edf == pytest.approx(np.trace(hat), abs=0.02)
    assert fitted.stats.sse == pytest.approx(np.sum((values - hat @ values) ** 2), rel=2e-3)


def test_influence_is_the_derivative_of_the_fit():
    rows = replace(data(x, y, g, np.column_stack([z, e**2])), weights=1.0 * w)
    curve = loess(rows, 0.6, 2)
    hat = curve.jacobian(rows) @ curve.influence(rows).T
    np.testing.assert_allclose(hat @ e, loess(replace(rows, y=e), 0.6, 2).predict(rows), atol=1e-9)
    np.testing.assert_allclose(curve.influence(rows.take(slice(7, 9))), curve.influence(rows)[7:9], atol=1e-12)
    assert curve.edf == pytest.approx(np.trace(hat))


def test_a_covariate_is_recovered_from_a_summary():
    rng = np.random.default_rng(1)
    many, noise, groups = rng.uniform(0, 10, 20_000), rng.normal(size=(2, 20_000)), rng.integers(0, 3, 20_000)
    covariate = np.cos(many) + noise[0]
    (row,) = fit(
        "loess", many, np.sin(many + groups) + covariate / 2 + noise[1], covariate, g=groups
    ).coefficients.itertuples()
    assert row.estimate == pytest.approx(0.5, abs=0.02)
    assert row.std_error == pytest.approx(20_000**-0.5, rel=0.03)


@pytest.mark.parametrize("copies", [1, 100])
def test_a_pile_of_ties_gives_its_mean_in_any_order(copies):
    rng = np.random.default_rng(2)
    places = rng.permutation(np.tile(np.r_[np.zeros(40), 1:11], copies))
    values = 5 + places + rng.normal(size=len(places))
    fitted = fit(cw.model("loess", span=0.5), places, values)
    assert heights(fitted, [0])[0] == pytest.approx(values[places == 0].mean())
    assert np.abs(heights(fitted, np.linspace(0, 10, 99)) - np.linspace(5, 15, 99)).max() < 2


@pytest.mark.parametrize(
    "places", [np.where(x > 5, x + 100, x), np.r_[1e6, x[1:]], np.round(x / 3) + 1e-3 * z, np.round(x / 3) + 1e-13 * z]
)
def test_gaps_are_crossed_without_wild_swings(places):
    curve = heights(fit(cw.model("loess", span=0.3), places), np.linspace(places.min(), places.max(), 300))
    assert y.min() - 0.5 < curve.min() and curve.max() < y.max() + 0.5


def test_skewed_y_follows_the_mean_unless_asked_to_resist():
    rng = np.random.default_rng(3)
    many, values = rng.uniform(0, 10, 3000), rng.lognormal(size=3000)
    assert heights(fit("loess", many, values)).mean() == pytest.approx(values.mean(), rel=0.05)
    assert heights(fit(cw.model("loess", resist_outliers=True), many, values)).mean() < 1.2


def test_a_chosen_span_suits_the_shape():
    wiggly, straight = fit("loess", y=np.sin(3 * x) + 0.2 * e), fit("loess", y=x + 0.2 * e)
    assert np.std(heights(wiggly, x) - np.sin(3 * x)) < 0.13
    assert straight.stats.edf < 5
    assert "chosen from the data" in said(wiggly)


@pytest.mark.parametrize("options", [{}, {"span": 0.4}, {"resist_outliers": True}])
def test_order_and_units_change_nothing(options):
    model, order = cw.model("loess", **options), np.random.default_rng(4).permutation(120)
    for scale, origin in ((1e-9, 0), (3600, 1.7e9)):
        other = fit(model, origin + scale * x[order], 1e9 + y[order])
        np.testing.assert_allclose(heights(other, origin + scale * AT) - 1e9, heights(fit(model)), atol=1e-5)


def test_it_is_ranked_but_never_recommended():
    comparison = cw.compare(pd.DataFrame({"x": x, "y": y}), x="x", y="y", models=["linear", "loess"], cv=3)
    table = comparison.table.set_index("family")
    assert table.cv_rmse["loess"] < table.cv_rmse["linear"]
    assert comparison.recommended is None or comparison.recommended.model.family != "loess"


def test_the_panel_shows_windows_that_hold_the_span():
    (panel,) = fit(cw.model("loess", span=0.25)).groups[0].call("plot")
    for _, window in panel.draw().data.groupby("place"):
        assert ((x >= window.x.min()) & (x <= window.x.max())).sum() == pytest.approx(30, abs=1)


def test_a_covariate_that_repeats_x_is_refused():
    with pytest.raises(cw.CurvewiseError, match="repeats"):
        fit("loess", z=x**2)
