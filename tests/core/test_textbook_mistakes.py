"""Readings that course material gets wrong."""

import numpy as np
import pandas as pd
import pytest
from simulated import row, table

import curvewise as cw


def said(fit):
    return " ".join(fit.interpret())


@pytest.mark.parametrize("base", [np.e, 2, 10])
def test_doubling_a_logged_x_adds_b_ln_2_in_the_units_of_y(base):
    data = table(lambda x: 3 + 5 * np.log(x), noise=0)
    fit = cw.fit(data, "x", "y", cw.model("log", base=base, percent=25), units={"y": "kg"})
    assert row(fit.quantities, term="per_doubling").estimate == pytest.approx(5 * np.log(2))
    assert row(fit.quantities, term="per_percent").estimate == pytest.approx(5 * np.log(1.01))
    assert row(fit.quantities, term="per_change").estimate == pytest.approx(5 * np.log(1.25))
    assert "Each doubling of x is associated with y being 3.47 kg higher" in said(fit)
    assert "% higher" not in said(fit)


def test_a_coefficient_on_logged_y_is_exponentiated_also_for_a_category():
    data = table(lambda x: np.exp(0.311 * x), noise=0).assign(kind=["a", "b"] * 50)
    data["y"] *= np.exp(0.311 * (data.kind == "b"))
    fit = cw.fit(data, "x", "y", "log of=y", covariates=["kind"])
    assert row(fit.quantities, term="percent_per_unit").estimate == pytest.approx(36.479, abs=1e-3)
    assert "in x is associated with y being 36.5% higher" in said(fit)
    assert "kind being b rather than a is associated with y being 36.5% higher" in said(fit)


def test_a_logged_y_is_scored_and_predicted_on_its_own_scale():
    data = table(lambda x: 0.2 * x, n=4000, noise=0.8)
    data["y"] = np.exp(data.y)
    fit = cw.fit(data, "x", "y", "log of=y")
    assert fit.predict(5, median=True).estimate[0] == pytest.approx(np.exp(1), rel=0.04)
    assert fit.predict(5).estimate[0] == pytest.approx(np.exp(1 + 0.8**2 / 2), rel=0.04)
    assert fit.stats.r2 == pytest.approx(1 - (fit.residuals.residual**2).sum() / (data.y.var() * 3999))
    on_logs = cw.fit(data.assign(y=np.log(data.y)), "x", "y", "linear")
    assert fit.stats.loglik == pytest.approx(on_logs.stats.loglik - np.log(data.y).sum())


def test_a_quadratics_slope_and_its_gain_from_one_more_unit():
    fit = cw.fit(table(lambda x: 1 + 24.8 * x - x**2, noise=0, high=14), "x", "y", "poly")
    assert fit.slope([3, 12]).estimate.tolist() == pytest.approx([24.8 - 6, 0.8])
    assert fit.contrast(12, 13).estimate[0] == pytest.approx(-0.2)


def test_a_peak_comes_with_its_interval_and_a_word_about_the_edge():
    sentences = cw.fit(table(lambda x: 24.8 * x - x**2, n=300, high=13.6), "x", "y", "poly").interpret()
    peak = next(sentence for sentence in sentences if "peak" in sentence)
    assert "12.4" in peak and "95% interval" in peak and "near the edge" in peak
    assert any("associated with" in sentence for sentence in sentences)


def test_an_equation_in_years_keeps_enough_digits():
    data = table(lambda x: 5 + (x - 2012) - 0.2 * (x - 2012) ** 2, low=2000, high=2024)
    fit = cw.fit(data, "x", "y", "poly")
    printed = eval(fit.equation.split("=")[1].replace("^", "**"), {"x": data.x})
    assert np.abs(printed - fit.residuals.fitted).max() < 0.01


def test_a_quadratic_through_three_doses_claims_no_peak():
    data = pd.DataFrame({"dose": np.repeat([0.5, 1, 2], 6), "y": np.repeat([10, 20, 18], 6) + np.tile([-1, 1], 9)})
    text = said(cw.fit(data, "dose", "y", "poly"))
    assert "reproduces the means" in text and "peak" not in text


def test_a_log_curve_has_no_limit():
    assert "never levels off" in said(cw.fit(table(lambda x: 4 * np.log(x)), "x", "y", "log"))


def test_a_change_in_a_percentage_is_in_points():
    data = table(lambda x: 46 + 7 * x, noise=0, high=6)
    assert "7 percentage points higher" in said(cw.fit(data, "x", "y", "linear", units={"y": "%"}))
    votes = said(cw.fit(cw.example("anes96"), "selfLR", "vote", "linear"))
    assert "percentage points higher" in votes and "the odds that" in votes


def test_no_significant_bend_is_only_no_clear_evidence():
    assert "no clear evidence of a bend" in said(cw.fit(table(lambda x: x), "x", "y", "poly"))


def test_nothing_is_added_before_a_log_unless_asked():
    data = table(np.exp, noise=0, high=3).assign(y=lambda frame: frame.y.mask(frame.index < 2, 0))
    with pytest.raises(cw.CurvewiseError, match="2 rows are zero or negative"):
        cw.fit(data, "x", "y", "log of=y")
    assert "depend on the shift" in said(cw.fit(data, "x", "y", "log of=y shift_y=1"))


def test_rates_are_quoted_per_a_sensible_step():
    data = table(lambda x: 0.0004 * x, low=1_000, high=90_000).rename(columns={"x": "income"})
    assert "Each extra $1,000 of income" in said(cw.fit(data, "income", "y", "linear", units={"income": "$"}))
