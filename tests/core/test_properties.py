"""What must hold for every family."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from simulated import MODELS, bend

import curvewise as cw

AT = np.array([1.7, 4.3, 8.9])
NUMBERS = ["estimate", "std_error", "low", "high"]
pytestmark = pytest.mark.parametrize("model", MODELS)


def test_the_models_cover_every_built_in_family(model):
    built_in = {name for name, family in cw.families().items() if family.is_built_in}
    assert model.split()[0] in built_in == {each.split()[0] for each in MODELS}


@pytest.mark.parametrize("seed", [0, 1])
def test_the_slope_is_the_derivative_and_the_inverse_inverts(model, seed):
    fit = cw.fit(bend(seed=seed), "x", "y", model, covariates=["z"])
    rise = fit.predict(AT + 1e-5).estimate - fit.predict(AT - 1e-5).estimate
    assert_allclose(fit.slope(AT).estimate, rise / 2e-5, rtol=1e-4, atol=1e-6)
    for x, y in zip(AT, fit.predict(AT).estimate, strict=True):
        found = fit.inverse(y)
        assert np.abs(found.estimate - x).min() < 1e-6
        assert_allclose(fit.predict(found.estimate).estimate, y)
        assert ((found.low <= found.estimate) & (found.estimate <= found.high)).all()
    assert fit.contrast(AT[0], AT[2]).estimate[0] == pytest.approx(np.diff(fit.predict(AT[::2]).estimate)[0])


def test_row_order_changes_nothing(model):
    data, keywords = bend(), {"group": "g", "covariates": ["z", "kind"], "weights": "w"}
    first, second = (cw.fit(rows, "x", "y", model, **keywords) for rows in (data, data.sample(frac=1, random_state=1)))
    assert_allclose(first.predict(AT)[NUMBERS], second.predict(AT)[NUMBERS], rtol=1e-5)
    assert_allclose(first.residuals.fitted, second.residuals.fitted.sort_index(), rtol=1e-5)


@pytest.mark.parametrize(("x_unit", "y_unit"), [(1e-9, 1e12), (3600, 1e-9)])
def test_units_change_nothing(model, x_unit, y_unit):
    data = bend()
    plain = cw.fit(data, "x", "y", model, group="g")
    scaled = cw.fit(data.assign(x=data.x * x_unit, y=data.y * y_unit), "x", "y", model, group="g")
    assert_allclose(scaled.predict(AT * x_unit)[NUMBERS] / y_unit, plain.predict(AT)[NUMBERS], rtol=1e-4)
    assert_allclose(
        scaled.slope(AT * x_unit)[NUMBERS] * x_unit / y_unit, plain.slope(AT)[NUMBERS], rtol=1e-3, atol=1e-5
    )


def test_bands_nest_and_every_answer_can_be_had(model):
    fit = cw.fit(bend(), "x", "y", model, group="g", covariates=["z"], cluster="unit")
    mean, together, new = fit.predict(AT), fit.predict(AT, simultaneous=True), fit.predict(AT, "prediction")
    assert ((together.low < mean.low) & (mean.low < mean.estimate) & (mean.high < together.high)).all()
    assert ((new.low < mean.low) & (mean.high < new.high)).all()
    gap = mean[mean.group == "b"].estimate.to_numpy() - mean[mean.group == "a"].estimate.to_numpy()
    assert_allclose(fit.compare_groups(AT).estimate, gap)
    assert 0 <= fit.test_groups().p_value[0] <= 1
    said = " ".join(fit.interpret())
    assert "associated with" in said and "nan" not in said and "missing" not in said and "unknown" not in said
    assert list(fit.predict([-50, 5, 50]).extrapolated) == [True, False, True] * 2


def test_the_equation_reproduces_the_curve(model):
    data = bend()
    fit = cw.fit(data, "x", "y", model, covariates=["z"])
    if fit.curve.smoother:
        assert fit.equation is None
        return
    right = fit.equation.split(" = ")[1].replace("^", "**")
    functions = {**vars(np), "max": np.maximum, "min": np.minimum, "x": data.x, "z": data.z}
    assert_allclose(pd.Series(eval(right, functions)), fit.values, atol=1e-4 * np.ptp(fit.values))
    assert fit.equation.latex.count("{") == fit.equation.latex.count("}")
