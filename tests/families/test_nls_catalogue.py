"""Every self-starting curve finds its own parameters, whatever the units of x and y."""

import typing

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import curve_fit

import curvewise as cw
from curvewise import plugin
from curvewise_plugins import nls

exp = np.exp
# Each curve written out afresh, with the range of each parameter when x runs from 0 to 10, and its units.
X, PER_X, Y, NONE = (1, 0), (-1, 0), (0, 1), (0, 0)
LEVELS = {"bottom": (-2, 2, Y), "top": (5, 9, Y)}
S = {"rate": (0.9, 2.5, PER_X), "midpoint": (3.5, 6.5, X)}
PEAK = {"baseline": (1, 3, Y), "height": (3, 9, Y), "center": (2, 8, X), "width": (0.3, 1.5, X)}
CURVES = {
    "saturating": (lambda x, a, k: a * (1 - exp(-k * x)), {"limit": (2, 9, Y), "rate": (0.2, 2, PER_X)}),
    "asymptotic": (
        lambda x, a, b, k: a + (b - a) * exp(-k * x),
        {"limit": (1, 3, Y), "start": (5, 9, Y), "rate": (0.2, 2, PER_X)},
    ),
    "exponential": (lambda x, a, k: a * exp(k * x), {"start": (1, 9, Y), "rate": (0.1, 0.5, PER_X)}),
    "accelerating": (
        lambda x, b, a, k: b + a * exp(k * x),
        {"baseline": (1, 3, Y), "gap": (0.05, 0.3, Y), "rate": (0.2, 0.5, PER_X)},
    ),
    "biexponential": (
        lambda x, a, j, b, k: a * exp(-j * x) + b * exp(-k * x),
        {"a1": (4, 9, Y), "rate1": (1.5, 3, PER_X), "a2": (2, 5, Y), "rate2": (0.1, 0.3, PER_X)},
    ),
    "power": (lambda x, a, b: a * x**b, {"scale": (1, 9, Y), "exponent": (0.3, 2.5, NONE)}),
    "michaelis_menten": (lambda x, v, k: v * x / (k + x), {"vmax": (2, 9, Y), "km": (0.2, 8, X)}),
    "logistic3": (lambda x, t, k, m: t / (1 + exp(-k * (x - m))), {"top": (5, 9, Y)} | S),
    "logistic4": (lambda x, b, t, k, m: b + (t - b) / (1 + exp(-k * (x - m))), LEVELS | S),
    "logistic5": (
        lambda x, b, t, k, m, s: b + (t - b) / (1 + exp(-k * (x - m))) ** s,
        LEVELS | S | {"asymmetry": (0.4, 2.5, NONE)},
    ),
    "hill": (
        lambda x, b, t, c, h: b + (t - b) / (1 + (c / x) ** h),
        LEVELS | {"ec50": (1, 4, X), "hill": (1, 4, NONE)},
    ),
    "gompertz": (lambda x, a, k, m: a * exp(-exp(-k * (x - m))), {"limit": (5, 9, Y)} | S),
    "weibull": (
        lambda x, a, d, s, k: a - d * exp(-((x / s) ** k)),
        {"limit": (5, 9, Y), "drop": (2, 5, Y), "scale": (2, 5, X), "shape": (1, 4, NONE)},
    ),
    "gaussian": (lambda x, b, h, c, w: b + h * exp(-(((x - c) / w) ** 2) / 2), PEAK),
    "lorentzian": (lambda x, b, h, c, w: b + h / (1 + ((x - c) / w) ** 2), PEAK),
    "oral_dose": (
        lambda x, a, j, k: a * (exp(-j * x) - exp(-k * x)),
        {"scale": (2, 9, Y), "elimination": (0.1, 0.4, PER_X), "absorption": (1, 4, PER_X)},
    ),
}
MAY_FALL = {"exponential": "rate", "power": "exponent", "hill": "hill", "gaussian": "height", "lorentzian": "height"}
MAY_FALL |= {"accelerating": "gap"}
MAY_FALL |= dict.fromkeys(["logistic3", "logistic4", "logistic5", "gompertz"], "rate")


def fit(x, y, curve, **options):
    model = cw.model("nls", curve=curve, **options)
    return cw.fit(pd.DataFrame({"x": x, "y": y}), x="x", y="y", model=model, errors="classical")


def estimates(fitted):
    return {each.term: each.estimate for each in fitted.curve.coefficients}


def simulate(curve, rng, noise, rows=60):
    f, ranges = CURVES[curve]
    truth = {name: rng.uniform(low, high) for name, (low, high, _) in ranges.items()}
    if curve in MAY_FALL and rng.random() < 0.5:
        truth[MAY_FALL[curve]] *= -1
    x = (np.arange(rows) + rng.uniform(0.2, 1, rows)) * 10 / rows
    mean = f(x, *truth.values())
    return x, mean + rng.normal(0, noise * mean.std(), rows), truth


def test_the_option_lists_the_whole_catalogue():
    assert list(typing.get_args(nls.Name)) == list(nls.CATALOGUE) == list(CURVES)


@pytest.mark.parametrize("curve", CURVES)
def test_recovers_random_parameters_at_any_scale(curve):
    rng = np.random.default_rng(1)
    for noise in [0, 1e-4] * 8:
        x, y, truth = simulate(curve, rng, noise)
        x_unit, y_unit = 10.0 ** rng.uniform(-10, 12, 2)
        units = {name: x_unit ** unit[0] * y_unit ** unit[1] for name, (_, _, unit) in CURVES[curve][1].items()}
        found = estimates(fit(x * x_unit, y * y_unit, curve))
        if curve == "power":
            units["scale"] /= x_unit ** found["exponent"]
        tolerance = 100 * noise + 1e-7
        assert {name: found[name] / units[name] for name in found} == pytest.approx(truth, rel=tolerance, abs=tolerance)


@pytest.mark.parametrize("curve", CURVES)
def test_is_no_worse_than_scipy_started_from_the_truth(curve):
    rng, f = np.random.default_rng(2), CURVES[curve][0]
    for rows in [25, 60, 400] * 3:
        x, y, truth = simulate(curve, rng, 0.05, rows)
        with np.errstate(all="ignore"):
            theirs = y - f(x, *curve_fit(f, x, y, list(truth.values()), maxfev=5000)[0])
        assert fit(x, y, curve).stats.sse <= theirs @ theirs * (1 + 1e-5)


@pytest.mark.parametrize("curve", CURVES)
def test_reads_marks_and_writes_every_curve(curve):
    x, y, _ = simulate(curve, np.random.default_rng(3), 0.02)
    fitted = fit(x, y, curve)
    view = plugin.GroupFit(fitted, 0)
    said = " ".join(view.call("interpret"))
    assert "95% interval" in said
    assert "not determine" not in said
    assert view.call("plot")
    assert (fitted.quantities.low <= fitted.quantities.estimate).all()
    assert plugin.Formula(fitted.curve.formula(0))(x) == pytest.approx(fitted.means, rel=1e-12)


@pytest.mark.parametrize("curve", ["logistic3", "logistic4", "logistic5", "gompertz", "weibull"])
def test_an_s_curves_quantities_are_where_the_curve_says(curve):
    x, y, _ = simulate(curve, np.random.default_rng(4), 0.001)
    fitted = fit(x, y, curve)
    found = fitted.quantities.set_index("term").estimate
    fine = np.linspace(0 if curve == "weibull" else -40, 50, 200_001)
    heights = plugin.Formula(fitted.curve.formula(0))(fine)
    tenth, half, nine_tenths = np.interp([0.1, 0.5, 0.9], (heights - heights[0]) / (heights[-1] - heights[0]), fine)
    assert found["halfway"] == pytest.approx(half, abs=1e-3)
    assert found["transition_width"] == pytest.approx(nine_tenths - tenth, abs=1e-3)
    assert found["inflection"] == pytest.approx(fine[np.abs(np.diff(heights)).argmax()], abs=2e-3)


@pytest.mark.parametrize("curve", ["gaussian", "lorentzian", "oral_dose"])
def test_a_peaks_quantities_are_where_the_curve_says(curve):
    x, y, _ = simulate(curve, np.random.default_rng(5), 0.001)
    fitted = fit(x, y, curve)
    found = fitted.quantities.set_index("term").estimate
    fine = np.linspace(0 if curve == "oral_dose" else -1000, 1000, 1_000_001)
    heights = plugin.Formula(fitted.curve.formula(0))(fine) - estimates(fitted).get("baseline", 0)
    assert found["area"] == pytest.approx(np.trapezoid(heights, fine), rel=2e-3)
    if curve == "oral_dose":
        assert [found["peak_at"], found["peak"]] == pytest.approx([fine[heights.argmax()], heights.max()], abs=1e-3)
    else:
        assert found["full_width"] == pytest.approx(np.ptp(fine[abs(heights) > abs(heights).max() / 2]), abs=5e-3)


@pytest.mark.parametrize("curve", [name for name, named in nls.CATALOGUE.items() if not named.needs_zero])
@pytest.mark.parametrize("origin", [-5, -500, 30, 1990, 1.7e9])
def test_the_origin_of_x_does_not_change_the_curve(curve, origin):
    x, y, _ = simulate(curve, np.random.default_rng(6), 0.02)
    moved = fit(x + origin, y, curve)
    assert moved.means == pytest.approx(fit(x, y, curve).means, abs=1e-5 * np.ptp(y))
    assert np.isfinite(list(estimates(moved).values())).all()
    assert plugin.Formula(moved.curve.formula(0))(x + origin) == pytest.approx(moved.means, abs=1e-6 * np.ptp(y))


def test_a_start_that_would_overflow_is_given_at_the_first_x_and_says_so():
    x = np.arange(1990.0, 2020)
    assert estimates(fit(x, 3 * exp(0.9 * (x - 1990)), "exponential")) == pytest.approx(
        {"start (at x = 1990)": 3, "rate": 0.9}
    )
    slow = estimates(fit(x, 3 * exp(0.02 * (x - 1990)), "exponential"))
    assert slow == pytest.approx({"start": 3 * exp(-0.02 * 1990), "rate": 0.02}, rel=1e-6, abs=0)


@pytest.mark.parametrize("curve", CURVES)
def test_a_curve_of_the_wrong_shape_still_fits_and_reads(curve):
    rng = np.random.default_rng(7)
    x = np.sort(rng.uniform(1, 10, 30))
    for mean in (0 * x, 2 * x, 5 * np.log(x), 9 * (x > 5)):
        y = 20 + mean + rng.normal(0, 0.3, 30)
        fitted = fit(x, y, curve)
        band = fitted.predict(x)
        assert np.isfinite(band[["low", "high"]].to_numpy()).all()
        assert plugin.GroupFit(fitted, 0).call("interpret")
        tends_to_line = curve in ("asymptotic", "accelerating", "logistic4", "logistic5")
        if tends_to_line and mean[-1] == 2 * x[-1]:
            assert fitted.stats.sse <= np.polyfit(x, y, 1, full=True)[1][0] * 1.001
