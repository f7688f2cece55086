"""The helper as a plugin author meets it, and its search with no start."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import curve_fit

import curvewise as cw
from curvewise import plugin
from curvewise._numerics.nonlinear import search
from curvewise._numerics.nonlinear.descent import descend
from curvewise._registry import lent

X, PER_X, Y, SLOPE, NONE = (1, 0), (-1, 0), (0, 1), (-1, 1), (0, 0)
# Each formula's true parameters when x runs over 10 units, with their powers of the units of x and y; and x's origin.
PROBLEMS = [
    ("a*x^n/(k^n + x^n)", [(2, Y), (2.5, NONE), (3, X)], 0),
    ("a*exp(-k*x)*cos(w*x + p) + c", [(2, Y), (0.2, PER_X), (5, PER_X), (1, NONE), (3, Y)], 0),
    ("a*sin(2*pi*(x - s)/T) + b*x", [(2, Y), (0.3, X), (0.9, X), (0.01, SLOPE)], 2000),
    ("v*x/(k + x + x^2/i)", [(2, Y), (1, X), (4, X)], 0),
    ("a/(1 + exp(b - c*x))", [(2, Y), (2005, NONE), (1, PER_X)], 2000),
    ("a + b*tanh((x - m)/w)", [(1, Y), (2, Y), (1e6 + 3, X), (0.5, X)], 1e6),
    ("min(a + b*x, c)", [(1, Y), (1.5, SLOPE), (8, Y)], 0),
    ("a*exp(-((x - m)/s)^2) + b*exp(-((x - n)/t)^2)", [(2, Y), (3, X), (0.5, X), (1, Y), (5, X), (1.5, X)], 0),
    ("a*log(x - c) + b", [(2, Y), (99, X), (1, Y)], 100),
    ("a*exp(-E/x)", [(1e8, Y), (600, X)], 28),
    ("a/sqrt((1 - (x/w)^2)^2 + (x/(q*w))^2)", [(2, Y), (5, X), (8, NONE)], 0),
    ("K*n*exp(r*x)/(K + n*(exp(r*x) - 1))", [(7, Y), (0.05, Y), (1, PER_X)], 0),
]


def rows(x, y):
    return plugin.Data(x, np.zeros(len(x), dtype=np.intp), np.zeros((len(x), 0)), y, np.ones(len(x)))


@pytest.mark.parametrize(("text", "truth", "origin"), PROBLEMS)
def test_a_formula_is_solved_unaided_at_any_scale(text, truth, origin):
    rng, formula = np.random.default_rng(len(text)), plugin.Formula(text)
    for _ in range(2):
        x_unit, y_unit = 10 ** rng.uniform(-11, 14, 2)
        x = (origin + rng.uniform(0.05, 10, 120)) * x_unit
        values = [value * x_unit**of_x * y_unit**of_y for value, (of_x, of_y) in truth]
        mean = formula(x, **dict(zip(formula.parameters, values, strict=True)))
        data = rows(x, mean + rng.normal(0, 0.03 * mean.std(), 120))
        curve = plugin.nonlinear_least_squares(data, text)
        assert data.sse(data.y - curve.predict(data)) <= data.sse(data.y - mean)


@pytest.mark.parametrize("x", [np.r_[0:30, 60:90], np.arange(3000)])
def test_a_period_is_not_mistaken_for_an_alias(x):
    y = 2 * np.sin(2 * np.pi * x / 7 + 4) + np.random.default_rng(0).normal(0, 0.2, len(x))
    curve = plugin.nonlinear_least_squares(rows(x * 1.0, y), "a*sin(2*pi*x/period + phase)")
    assert curve.details.parameters(0)["period"] == pytest.approx(7, abs=0.02)
    assert curve.search_cost > 0


def bump(x, base, height, centre, width):
    return base + height * np.exp(-(((x - centre) / width) ** 2))


@pytest.mark.parametrize("origin", [-4, 1.7e9])
@pytest.mark.parametrize("form", ["sequence", "several", "function", "initial"])
def test_a_python_function_agrees_with_scipy_from_any_form_of_start(form, origin):
    x = np.linspace(0, 10, 50)
    y = bump(x, 0, 3, 4, 1) + np.random.default_rng(0).normal(0, 0.1, 50)
    theirs, covariance = curve_fit(bump, x, y, [0.1, 3, 4, 1])
    named = {"base": 0, "height": 2, "centre": origin + 4.5, "width": 2}
    how = {
        "sequence": {"start": list(named.values())},
        "several": {"start": named | {"centre": origin + np.arange(-20, 20)}},
        "function": {"start": lambda group: named | {"centre": group.x[group.y.argmax()]}},
        "initial": {"initial": named},
    }
    data = rows(x + origin, y)
    curve = plugin.nonlinear_least_squares(data, bump, **how[form])
    found = np.array([each.estimate for each in curve.coefficients]) - [0, 0, origin, 0]
    assert found == pytest.approx(theirs, abs=1e-4)
    jacobian = curve.jacobian(data)
    ours = np.linalg.inv(jacobian.T @ jacobian) * data.sse(y - curve.predict(data)) / 46
    assert np.diag(ours) == pytest.approx(np.diag(covariance), rel=1e-3)
    low, high = curve.coefficients[2].profile(4 * data.sse(y - curve.predict(data)) / 46)
    assert high - low == pytest.approx(4 * covariance[2, 2] ** 0.5, rel=0.02)


@pytest.mark.parametrize(
    ("start", "message"),
    [(None, "needs a start for base, height"), ([1, 2], "has 2 values"), ({"center": 1}, "Did you mean 'centre'")],
)
def test_a_faulty_start_is_refused(start, message):
    with pytest.raises(plugin.CurvewiseError, match=message):
        plugin.nonlinear_least_squares(rows(np.arange(9.0), np.arange(9.0)), bump, start)


def test_a_fit_that_has_not_converged_is_never_returned(monkeypatch):
    monkeypatch.setattr(search, "descend", lambda problem, start, tolerance: descend(problem, start, tolerance, 1))
    x = np.arange(1.0, 20)
    with pytest.raises(plugin.NotApplicable, match="does not converge"):
        plugin.nonlinear_least_squares(rows(x, np.exp(-0.3 * x)), "a*exp(-k*x)", {"k": 0.01})


class Inhibition:
    """A whole plugin for one self-starting curve."""

    @plugin.hookimpl
    def describe(self):
        return plugin.Family("Substrate inhibition", capabilities=("groups", "covariates", "weights", "compressed"))

    @plugin.hookimpl
    def fit(self, data):
        def start(group):
            return dict.fromkeys(("km", "ki"), group.x.max() * np.geomspace(0.01, 10, 10))

        return plugin.nonlinear_least_squares(data, "vmax*x/(km + x + x^2/ki)", start)

    @plugin.hookimpl
    def quantities(self, params):
        return {"best_dose": np.sqrt(params["km"] * params["ki"])}


def test_a_short_plugin_gets_groups_and_intervals():
    x, ki = np.tile(np.linspace(0.2, 20, 40), 2), np.repeat([4, 9], 40)
    y = 5 * x / (1 + x + x * x / ki) + np.random.default_rng(0).normal(0, 0.01, 80)
    with lent("inhibition", Inhibition()):
        found = cw.fit(pd.DataFrame({"x": x, "y": y, "g": ki}), x="x", y="y", group="g", model="inhibition").quantities
    assert found.estimate.tolist() == pytest.approx([2, 3], rel=0.01)
    assert (found.high - found.low).between(0.001, 0.1).all()
