import numpy as np
import pandas as pd
import pytest
from families.wavy import AT, e, fit, g, heights, said, w, x, z

import curvewise as cw
from curvewise import plugin

# R 4.2, splines: predict(lm(y ~ ...), at, se=TRUE)
R = {
    "ns(x, df=4)": ({}, [0.685753, -0.0643856, -0.9342172, 0.8619511, 0.3962142], 0.0767171),
    "bs(x, df=7)": ({"basis": "bspline", "df": 7}, [0.6587691, -0.18136, -0.8764267, 0.9096167, 0.1739056], 0.111401),
    "bs(x, degree=1, knots=c(2, 5, 8))": (
        {"basis": "bspline", "degree": 1, "knots": [8, 2, 5]},
        [0.623647, -0.01925651, -1.087376, 0.8795055, 0.3726193],
        0.07881852,
    ),
    "bs(x, degree=2, df=5)": (
        {"basis": "bspline", "degree": 2, "df": 5},
        [0.902433, -0.38714, -0.6285978, 0.6844548, 0.5020645],
        0.09098007,
    ),
}


def knots(fitted, group=0):
    return [mark.x for mark in fitted.groups[group].call("plot")]


@pytest.mark.parametrize("case", R)
def test_agrees_with_r(case):
    options, estimates, first_error = R[case]
    table = fit(cw.model("spline", **options)).predict(AT)
    np.testing.assert_allclose(table.estimate, estimates, atol=1e-6)
    assert table.std_error[0] == pytest.approx(first_error, rel=1e-5)


def test_groups_covariates_and_weights_agree_with_r():
    # predict(lm(y ~ g*ns(x, knots=c(2, 5, 8)) + z, weights=w), data.frame(x=c(3.3, 12), g="1", z=2), se=TRUE)
    table = fit(cw.model("spline", knots=[2, 5, 8]), z=z, w=w, g=g).predict([3.3, 12], given={"z": 2}).tail(2)
    np.testing.assert_allclose(table.estimate, [-0.2032755, -2.229509], rtol=1e-6)
    np.testing.assert_allclose(table.std_error, [0.1010975, 0.6061409], rtol=1e-6)


def test_a_yes_no_response_agrees_with_r():
    # predict(glm(sin(x) + e > 0 ~ ns(x, df=4), family=binomial), at, type="response")
    expected = [0.6625001, 0.4052321, 0.2033287, 0.7115677, 0.6674514]
    np.testing.assert_allclose(heights(fit("spline", y=1 * (np.sin(x) + e > 0))), expected, atol=1e-6)


@pytest.mark.parametrize(
    "options", [{}, {"df": 1}, {"df": 9}, *({"basis": "bspline", "degree": d} for d in range(1, 6))]
)
def test_the_equation_is_the_curve_inside_and_outside_the_range(options):
    fitted, grid = fit(cw.model("spline", **options), x - 4, g=g), np.linspace(-9, 11, 41)
    table = fitted.predict(grid)
    np.testing.assert_allclose(
        plugin.Formula(fitted.curve.formula(1))(grid), table.estimate[table.group == 1], atol=1e-7
    )
    beyond = fitted.predict([10, 20, 30]).head(3)
    assert beyond.extrapolated.all()
    assert np.diff(beyond.estimate, 2) == pytest.approx(0, abs=1e-8)


def test_no_equation_is_given_that_rounding_would_spoil():
    assert fit(cw.model("spline", df=8), np.exp(2 * x)).equation is None


def test_a_natural_spline_reports_its_heights_at_the_drawn_knots():
    fitted = fit("spline")
    assert knots(fitted) == pytest.approx(np.quantile(x, [0.25, 0.5, 0.75]))
    np.testing.assert_allclose(fitted.coefficients.estimate, heights(fitted, [x.min(), *knots(fitted), x.max()]))
    assert fitted.coefficients.p_value.isna().all()
    assert "not evidence" in said(fitted)


def test_a_chosen_df_follows_the_shape():
    model = cw.model("spline", df="auto")
    assert fit(model, y=x + 0.4 * e).stats.edf == 2
    assert np.std(heights(fit(model, y=np.sin(2 * x) + 0.2 * e), x) - np.sin(2 * x)) < 0.1


def test_ties_do_not_merge_the_knots():
    places = np.r_[np.zeros(100), 1:21]
    assert knots(fit("spline", places, np.minimum(places, 10) + 0.2 * e)) == [5, 10, 15]


def test_groups_on_different_ranges_get_their_own_knots():
    fitted = fit("spline", x + 20 * g, g=g)
    assert knots(fitted, 1) == pytest.approx(20 + np.quantile(x[g == 1], [0.25, 0.5, 0.75]))
    assert knots(fit(cw.model("spline", knots=[5, 23, 26]), x + 20 * g, g=g), 1) == [23, 26]


def test_dates_and_large_x_give_the_same_curve():
    dates = pd.Timestamp("2020-01-01") + pd.to_timedelta(x, "D")
    by_date, plain = (
        fit(cw.model("spline", knots=["2020-01-04", "2020-01-07"]), dates),
        fit(cw.model("spline", knots=[3, 6])),
    )
    assert by_date.stats.sse == pytest.approx(plain.stats.sse)
    assert "4 January 2020" in said(by_date)
    np.testing.assert_allclose(heights(fit("spline", 1.7e9 + x), 1.7e9 + AT), heights(fit("spline")), atol=1e-5)


@pytest.mark.parametrize(
    ("options", "places", "message"),
    [
        ({"knots": [5, 11]}, x, "inside the range"),
        ({"knots": [5], "df": 3}, x, "not both"),
        ({"degree": 2}, x, "bspline"),
        ({"basis": "bspline", "df": 2}, x, "at least 3"),
        ({}, w, "more distinct x values"),
    ],
)
def test_refusals(options, places, message):
    with pytest.raises(cw.CurvewiseError, match=message):
        fit(cw.model("spline", **options), places)
