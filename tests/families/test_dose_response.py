"""EC50s by compound: their intervals, their ratios, and what is said of them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

import curvewise as cw

MODEL = "nls curve=hill shared=top,bottom"


def assay(ec50s=(1.0, 3.0), hills=(1.0, 1.0), noise=4.0, seed=0):
    dose = np.tile(np.repeat(np.geomspace(0.01, 100, 9), 3), 2)
    second = np.arange(len(dose)) >= len(dose) // 2
    mean = 5 + 90 / (1 + (np.where(second, *ec50s[::-1]) / dose) ** np.where(second, *hills[::-1]))
    response = np.random.default_rng(seed).normal(mean, noise)
    return pd.DataFrame({"dose": dose, "response": response, "compound": np.where(second, 2, 1)})


def fitted(data):
    return cw.fit(data, "dose", "response", MODEL, group="compound", errors="classical")


def test_the_ratio_of_ec50s_is_that_of_a_fit_with_the_log_ratio_as_a_parameter():
    data = assay()
    second = (data.compound == 2).to_numpy()

    def curve(dose, bottom, top, log_ec50, log_ratio, hill, other_hill):
        logs = log_ec50 + log_ratio * second - np.log(dose)
        return bottom + (top - bottom) / (1 + np.exp(logs * np.where(second, other_hill, hill)))

    found, covariance = optimize.curve_fit(curve, data.dose, data.response, [5, 95, 0, 1, 1, 1])
    t, error = stats.t(len(data) - 6), covariance[3, 3] ** 0.5
    (ratio,) = fitted(data).compare_quantity("ec50", ratio=True).itertuples()
    assert (ratio.group, ratio.versus) == (2, 1)
    expected = np.exp(found[3] + error * t.ppf([0.5, 0.025, 0.975]))
    assert_allclose([ratio.estimate, ratio.low, ratio.high], expected, rtol=1e-4)
    assert ratio.p_value == pytest.approx(2 * t.sf(abs(found[3]) / error), rel=1e-2)


def test_a_difference_of_slopes_is_the_difference_of_the_curves_rises():
    fit = cw.fit(assay(), "dose", "response", "log", group="compound", errors="classical")
    name = fit.quantities.term[0]
    each = fit.quantities.query("term == @name")
    (difference,) = fit.compare_quantity(name).itertuples()
    assert difference.estimate == pytest.approx(np.diff(each.estimate)[0])
    assert difference.std_error == pytest.approx(np.hypot(*each.std_error))


def test_curves_that_differ_only_in_steepness_are_not_said_to_differ_in_potency():
    said = [" ".join(fitted(assay(ec50s=(1, 1), hills=(0.6, 2), seed=seed)).interpret()) for seed in range(20)]
    assert all("curves clearly differ" in each for each in said)
    assert sum("so the two could be the same" in each for each in said) >= 17
    assert "could be the same" not in " ".join(fitted(assay()).interpret())


def test_no_dose_has_a_negative_limit():
    doses = fitted(assay(hills=(0.4, 0.5), noise=10)).quantities.query("term in ('ec10', 'ec90')")
    assert (doses.std_error > doses.estimate / 2).any() and (doses.low >= 0).all()


def test_a_shared_term_leaves_numbered_groups_whole():
    assert [str(group) for group in fitted(assay()).coefficients.group.dropna()] == ["1", "1", "2", "2"]


def test_a_curve_that_too_few_runs_cannot_prove_is_not_called_straight():
    rng = np.random.default_rng(1)
    dose, run = np.tile(np.repeat(np.geomspace(0.01, 100, 7), 3), 3), np.repeat(np.arange(3), 21)
    response = rng.normal(np.array([1.2, 1.8, 2.3])[run] / (1 + dose), 0.05)
    verdict = cw.compare({"dose": dose, "y": response, "run": run}, "dose", "y", cluster="run").verdict
    assert verdict.shape == "unclear" and "too few" in verdict.reason
    assert "Straight line" not in verdict.shortlist


@pytest.mark.parametrize(("name", "meant"), [("hill", "nls curve=hill"), ("quadratic", "poly")])
def test_a_curves_own_name_leads_to_its_model(name, meant):
    with pytest.raises(cw.CurvewiseError, match=f"the model '{meant}'"):
        cw.model(name)
