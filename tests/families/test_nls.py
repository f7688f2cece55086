"""The nls family's options, intervals and sentences."""

import cloudpickle
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.optimize import least_squares

import curvewise as cw
from curvewise import plugin

exp = np.exp


def fit(x, y, *, group=None, z=None, errors="classical", **options):
    columns = {name: values for name, values in {"x": x, "y": y, "g": group, "z": z}.items() if values is not None}
    roles = {"group": "g" if "g" in columns else None, "covariates": ["z"] if "z" in columns else []}
    return cw.fit(pd.DataFrame(columns), x="x", y="y", model=cw.model("nls", **options), errors=errors, **roles)


def table(fitted):
    return fitted.coefficients.set_index("term")


def said(fitted, group=0):
    return " ".join(plugin.GroupFit(fitted, group).call("interpret"))


def noise(sd, n, seed=0):
    return np.random.default_rng(seed).normal(0, sd, n)


def test_weights_and_profile_limits_agree_with_r():
    data = cw.example("calcium").assign(w=lambda d: 1 / (1 + d.time))
    shared = {"x": "time", "y": "cal", "model": cw.model("nls", curve="saturating"), "errors": "classical"}
    # m <- nls(cal ~ limit*(1 - exp(-rate*time)), d, list(limit = 4, rate = .2), weights = w); summary(m)
    weighted = cw.fit(data, weights="w", **shared).coefficients[["estimate", "std_error"]]
    assert weighted.to_numpy() == pytest.approx(np.array([[4.320818, 0.3972814], [0.2070339, 0.03874905]]), rel=2e-5)
    # The same without weights; confint(m)
    plain = cw.fit(data, **shared).coefficients[["low", "high"]]
    assert plain.to_numpy() == pytest.approx(np.array([[3.782607, 5.120554], [0.1368594, 0.3019225]]), rel=5e-4)


def test_a_covariate_agrees_with_r():
    # m <- nls(conc ~ s*(exp(-e*Time) - exp(-a*Time)) + b*(Dose - mean(Dose)), ...); summary(m); confint(m)
    expected = [
        [10.08736, 0.5466118, 9.131201, 11.27018],
        [0.07938787, 0.008208881, 0.06461880, 0.09670238],
        [1.577456, 0.1757449, 1.278037, 1.953172],
        [0.3200821, 0.1674558, -0.01125695, 0.6514213],
    ]
    model = cw.model("nls", curve="oral_dose")
    fitted = cw.fit(
        cw.example("theophylline"), x="Time", y="conc", covariates=["Dose"], model=model, errors="classical"
    )
    found = fitted.coefficients[["estimate", "std_error", "low", "high"]].to_numpy()
    assert found == pytest.approx(np.array(expected), rel=5e-4, abs=5e-5)


@pytest.mark.parametrize("rows", [90, 6000])
@pytest.mark.parametrize("how", [{"curve": "logistic4"}, {"formula": "bottom+(top-bottom)/(1+exp(rate*(m-x)))"}])
def test_groups_that_share_levels_and_a_covariate_agree_with_scipy(rows, how):
    rng = np.random.default_rng(0)
    x, group = rng.uniform(0, 10, rows), np.arange(rows) % 3
    z = x / 3 + rng.normal(0, 1, rows)

    def mean(p):
        return p[0] + (p[1] - p[0]) / (1 + exp(-p[2:5][group] * (x - p[5:8][group]))) + p[8] * (z - z.mean())

    truth = np.array([1, 9, 1.2, -2, 0.8, 3, 5, 7, 0.7])
    y = mean(truth) + rng.normal(0, 0.3, rows)
    theirs = least_squares(lambda p: mean(p) - y, truth, xtol=1e-14, ftol=1e-14)
    fitted = fit(x, y, group=group, z=z, shared=["bottom", "top"], **how)
    assert fitted.stats.sse == pytest.approx(2 * theirs.cost, rel=1e-8)
    assert fitted.stats.edf == 9
    errors = np.sqrt(np.diag(np.linalg.inv(theirs.jac.T @ theirs.jac)) * 2 * theirs.cost / (rows - 9))
    assert np.sort(fitted.coefficients.std_error) == pytest.approx(np.sort(errors), rel=1e-3)
    assert table(fitted).group[["bottom", "top", "z"]].isna().all()
    assert (fitted.coefficients.high - fitted.coefficients.low).to_numpy() == pytest.approx(
        2 * stats.t.ppf(0.975, rows - 9) * fitted.coefficients.std_error.to_numpy(), rel=0.1
    )


def test_a_shared_top_is_the_top_of_every_group():
    x, group = np.tile(np.linspace(0, 10, 20), 2), np.repeat([0, 1], 20)
    y = 4 * group + 5 / (1 + exp(5 - x)) + noise(0.1, 40)
    found = table(fit(x, y, group=group, curve="logistic4", shared=["top"])).estimate
    assert (found["bottom"] < found["top"]).all()


def test_many_rows_give_the_rows_own_optimum_in_any_order():
    rng = np.random.default_rng(1)
    x = rng.lognormal(0, 1, 40_000)
    y = 5 * x / (2 + x) + rng.normal(0, 0.01, len(x))
    theirs = least_squares(lambda p: p[0] * x / (p[1] + x) - y, [5, 2], xtol=1e-14, ftol=1e-14).x
    for order in (slice(None), np.argsort(y)):
        assert table(fit(x[order], y[order], curve="michaelis_menten")).estimate.to_numpy() == pytest.approx(theirs)


def test_initial_decides_between_two_equal_optima():
    x = np.linspace(-5, 5, 41)
    y = exp(-((x - 2.5) ** 2)) + exp(-((x + 2.5) ** 2))
    for side in (-1, 1):
        own = fit(x, y, formula="h*exp(-(x - c)^2)", initial={"c": 2 * side})
        named = fit(x, y, curve="gaussian", initial={"center": 2 * side})
        assert table(own).estimate["c"] == pytest.approx(2.5 * side, abs=1e-3)
        assert table(named).estimate["center"] == pytest.approx(2.5 * side, abs=1e-3)


def test_initial_values_that_lead_astray_are_set_aside_but_bounds_hold():
    x = np.linspace(-5, 5, 41)
    y = 3 * exp(-((x - 2.5) ** 2)) + exp(-((x + 2.5) ** 2)) + noise(0.05, 41)
    astray = fit(x, y, formula="h*exp(-(x - c)^2)", initial={"c": -2})
    assert table(astray).estimate["c"] == pytest.approx(2.5, abs=0.1)
    assert "set aside" in said(astray)
    held = fit(x, y, formula="h*exp(-(x - c)^2)", bounds={"c": (-5, 0)})
    assert table(held).estimate["c"] == pytest.approx(-2.5, abs=0.1)


@pytest.mark.parametrize("bounds", [{"top": (0, 90)}, {"bottom": (5, 50), "hill": (-0.8, 0)}, {"ec50": (2, np.inf)}])
def test_bounds_agree_with_scipy(bounds):
    x = np.repeat([0.01, 0.1, 0.3, 1, 3, 10, 100], 3)
    y = 100 / (1 + x) + noise(3, 21)
    low, high = np.array(
        [({"ec50": (0, np.inf)} | bounds).get(name, (-np.inf, np.inf)) for name in ("bottom", "top", "ec50", "hill")]
    ).T
    theirs = least_squares(
        lambda p: p[0] + (p[1] - p[0]) / (1 + (p[2] / x) ** p[3]) - y,
        [6, 80, 3, -0.7],
        bounds=(low, high),
        ftol=1e-14,
    )
    fitted = fit(x, y, curve="hill", bounds=bounds)
    assert fitted.coefficients.estimate.to_numpy() == pytest.approx(theirs.x, rel=1e-3)
    assert (fitted.coefficients.low >= low).all()
    assert (fitted.coefficients.high <= high).all()
    assert "stopped at its bound" in said(fitted)


def test_a_dose_of_zero_counts_and_fixed_levels_cost_nothing():
    x = np.repeat([0, 0.01, 0.1, 1, 10, 100], 3)
    y = 100 / (1 + x) + noise(3, 18)
    for fixed in ({}, {"top": 100, "bottom": 0}):
        fitted = fit(x, y, curve="hill", fixed=fixed)
        assert table(fitted).estimate[["ec50", "hill"]].tolist() == pytest.approx([1, -1], abs=0.2)
        assert (fitted.stats.n, fitted.stats.edf) == (18, 4 - len(fixed))
    assert table(fitted).estimate["top"] == 100
    assert np.isnan(table(fitted).std_error["top"])
    assert "fixed at 100" in said(fitted)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("curve", "limit"), [("michaelis_menten", "vmax"), ("asymptotic", "limit")])
def test_no_plateau_keeps_its_estimate_with_an_open_end(curve, limit, seed):
    x = np.arange(1.0, 11)
    fitted = fit(x, 2 * x + noise(0.3, 10, seed + 1), curve=curve)
    row = table(fitted).loc[limit]
    assert 20 < row.low < row.estimate < row.high == np.inf
    assert said(fitted) == "The data do not show y levelling off as x increases, so that limit is not determined."
    assert not plugin.GroupFit(fitted, 0).call("plot")


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("shape", [np.log, lambda x: exp(0.35 * x) / 10])
def test_profile_limits_of_half_an_s_curve_match_a_search_of_every_value(shape, seed):
    x = np.sort(np.random.default_rng(seed).uniform(1, 10, 25))
    y = shape(x) + noise(0.1, 25, seed)
    fitted = fit(x, y, curve="logistic4")
    rate, middle = (each.ravel() for each in np.meshgrid(np.geomspace(0.05, 3, 150), np.linspace(-150, 150, 601)))
    sign = np.where(middle < 5, -1, 1)[:, None]  # the small tail of the S, which keeps its digits
    s = exp(-np.logaddexp(0, -sign * rate[:, None] * (x - middle[:, None])))
    s /= s.max(axis=1, keepdims=True)
    s -= s.mean(axis=1, keepdims=True)
    sse = 25 * y.var() - (s @ y) ** 2 / (s * s).sum(axis=1)
    inside = sse <= fitted.stats.sse * (1 + stats.f.ppf(0.95, 1, 21) / 21)
    ends = table(fitted)[["low", "high"]]
    assert ends.loc["rate"].tolist() == pytest.approx([rate[inside].min(), rate[inside].max()], rel=0.08)
    reached = [end if abs(end) < 150 else end * np.inf for end in (middle[inside].min(), middle[inside].max())]
    assert ends.loc["midpoint"].tolist() == pytest.approx(reached, abs=0.6)


def test_profile_intervals_cover_the_truth_in_small_samples():
    x, covered = np.array([0.2, 0.5, 1, 1.5, 2, 3, 5, 8]), []
    for seed in range(200):
        km = plugin.GroupFit(fit(x, 10 * x / (3 + x) + noise(0.8, 8, seed), curve="michaelis_menten"), 0)
        covered.append(km.coefficient("km").low < 3 < km.coefficient("km").high)
    assert 0.91 <= np.mean(covered) <= 0.985


@pytest.mark.parametrize(
    ("formula", "pair"), [("a*exp(b*x + c)", "ac"), ("a*x + b*x + c", "ab"), ("c*exp(a*b*x)", "ab")]
)
def test_redundant_parameters_are_named(formula, pair):
    x = np.arange(1.0, 11)
    fitted = fit(x, exp(0.3 * x) + noise(0.1, 10), formula=formula)
    assert f"{pair[0]} and {pair[1]} cannot be told apart" in said(fitted)
    assert np.isinf(table(fitted).loc[list(pair), ["low", "high"]].to_numpy()).all()
    assert fitted.stats.edf == 2
    assert fitted.predict([5]).std_error[0] < 1


def test_an_estimate_of_zero_has_its_standard_error():
    x = np.arange(-3.0, 4)
    fitted = fit(x, 2 * x + [0.1, -0.2, 0.1, 0, 0.1, -0.2, 0.1], formula="a + b*x")
    assert table(fitted).std_error["a"] == pytest.approx(np.sqrt(0.12 / 5 / 7))


def test_a_step_lies_between_its_neighbours():
    x = np.arange(20.0)
    place = table(fit(x, 3 * (x > 7) + noise(0.2, 20), formula="a + b*step(x - c)", errors="auto")).loc["c"]
    assert [place.low, place.high] == pytest.approx([7, 8], abs=1e-3)


@pytest.mark.parametrize("where", [0, 14, 29])
def test_resisting_an_outlier_is_like_not_having_it(where):
    x = np.linspace(0, 10, 30)
    clean = 2 + 8 * exp(-0.5 * x) + noise(0.1, 30)
    y = clean + 50 * (np.arange(30) == where)
    fitted, without = fit(x, y, curve="asymptotic", resist_outliers=True), fit(x[y == clean], y[y == clean])
    ours, ideal = table(fitted), table(without)
    assert (abs(ours.estimate - ideal.estimate) < 0.7 * ideal.std_error).all()
    assert ((ours.high - ours.low) / (ideal.high - ideal.low)).between(0.7, 1.5).all()
    assert "1 row lies so far from the curve" in said(fitted)


@pytest.mark.parametrize("options", [{"curve": "gompertz"}, {"curve": "logistic4", "resist_outliers": True}])
@pytest.mark.parametrize("sign", [1, -1])
def test_an_s_curve_on_exponential_data_runs_off_and_says_so(options, sign):
    x = np.linspace(0, 10, 30)
    for seed in range(3):
        fitted = fit(x, sign * exp(sign * 0.4 * x) * (1 + noise(0.01, 30, seed)), **options)
        assert fitted.stats.r2 > 0.99
        assert "do not pin down" in said(fitted)


def test_resisting_outliers_changes_nothing_on_exact_data():
    x = np.arange(1.0, 9)
    fitted = fit(x, 10 * x / (2 + x), curve="michaelis_menten", resist_outliers=True)
    assert table(fitted).estimate.tolist() == pytest.approx([10, 2])


def test_dates_are_read_as_dates_and_have_no_true_zero():
    days = pd.date_range("2020-01-01", periods=41, freq="D")
    y = 50 / (1 + exp(0.4 * (np.arange(41) - 20.5))) + noise(0.2, 41)
    assert "Half of the fall in y is done where x is 21 January 2020" in said(fit(days, y, curve="logistic4"))
    with pytest.raises(cw.CurvewiseError, match="true zero"):
        fit(days, y, curve="michaelis_menten")
    with pytest.raises(cw.CurvewiseError, match="5 rows are negative"):
        fit(np.arange(41) - 5, y, curve="power")


def test_sentences_give_the_half_life_and_find_no_peak_in_noise():
    x = np.linspace(0, 20, 60)
    assert "x goes up by 3.0" in said(fit(x, 2 + 8 * 2 ** (-x / 3.05) + noise(0.01, 60), curve="asymptotic"))
    assert "y doubles whenever x goes up by 5.0" in said(fit(x, 2 ** (x / 5.05) + noise(0.01, 60), curve="exponential"))
    assert sum("no clear evidence" in said(fit(x, noise(1, 60, seed), curve="gaussian")) for seed in range(20)) >= 19


@pytest.mark.parametrize(
    ("x", "sigmoid"), [(np.linspace(0, 10, 40), "logistic4"), (np.geomspace(0.01, 100, 40), "hill")]
)
def test_a_default_comparison_holds_five_curves_that_all_fit_a_line(x, sigmoid):
    comparison = cw.compare(pd.DataFrame({"x": x, "y": 2 * x + noise(0.3, 40)}), x="x", y="y")
    rows = comparison.table[comparison.table.family == "nls"]
    curves = {comparison.fits[label].model.options["curve"] for label in rows.model}
    assert curves == {"asymptotic", "accelerating", "michaelis_menten", sigmoid, "oral_dose"}
    assert rows.cv_rmse.between(0.2, 3).all()


def test_a_fit_survives_being_sent_to_another_process():
    x = np.arange(1.0, 11)
    curve = fit(x, 10 * x / (2 + x) + noise(0.1, 10), curve="michaelis_menten").curve
    assert cloudpickle.loads(cloudpickle.dumps(curve)).coefficients[1].profile(0.05) == curve.coefficients[1].profile(
        0.05
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"curve": "hill", "formula": "a*x"}, "not both"),
        ({"formula": "ax + b"}, "does not use x"),
        ({"formula": "2*x"}, "no parameter to fit"),
        ({"formula": "a*log(x)"}, "no finite value"),
        ({"curve": "hill", "fixed": {"Top": 1}}, "no parameter 'Top'. Choose from bottom, top, ec50, hill"),
        ({"formula": "a*x", "fixed": {"a": 1}}, "no parameter left to fit"),
        ({"formula": "a*x", "initial": {"a": 5}, "bounds": {"a": (0, 1)}}, "outside its bounds"),
    ],
)
def test_refusals_name_the_cause(options, message):
    with pytest.raises(cw.CurvewiseError, match=message):
        fit(np.arange(10.0), noise(1, 10), **options)
