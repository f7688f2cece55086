"""What a fit says, on the kinds of real data that make it easy to say something wrong."""

import numpy as np
import pandas as pd
import pytest
from simulated import table

import curvewise as cw
from curvewise._contract.estimate import Estimate
from curvewise._data.words import amount, difference, each_extra, p_text


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        (each_extra(1, "h", "time"), "each step of 1 h in time"),
        (each_extra(1, "years", "school"), "each extra year of school"),
        (each_extra(1, "kg", "weight"), "each extra kg of weight"),
        (each_extra(1000, "$", "income"), "each extra $1,000 of income"),
        (amount(23.6, "US$"), "US$23.60"),
        (difference(Estimate(-4, 3, -11, 3)), "4.0 lower (95% interval 11 lower to 3.0 higher)"),
        (difference(Estimate(4, 3, -3, 11), "%"), "4.0% higher (95% interval 3.0% lower to 11% higher)"),
        (difference(Estimate(-4, 1, -6, -2)), "4.0 lower (95% interval 2.0 to 6.0)"),
        (p_text(0.7, searched=True), "p > 0.5, allowing for the search"),
    ],
)
def test_phrases_read_aloud(said, expected):
    assert said == expected


def test_a_spline_gives_its_shape_before_its_knots():
    said = cw.fit(table(lambda x: -((x - 5) ** 2)), "x", "y", "spline").interpret()
    assert said[0].startswith("The curve has a peak")
    assert any("pieces that join" in sentence for sentence in said[2:])


def test_a_wiggle_on_a_rising_curve_is_not_its_peak():
    said = cw.fit(
        table(lambda x: x + 2 * np.sin(1.2 * x), n=400, noise=0.2, low=0, high=7), "x", "y", "gam"
    ).interpret()
    assert not any("has a peak" in sentence for sentence in said)
    assert any("local peak" in sentence for sentence in said)


def test_groups_open_their_sentences_and_share_the_credit():
    data = table(lambda x: 0 * x).assign(kind=["a", "b"] * 50)
    said = cw.fit(data.assign(y=data.y + 9 * (data.kind == "b")), "x", "y", "linear", group="kind").interpret()
    assert said[0].startswith("For kind a, each step")
    assert any(sentence.startswith("With kind included, the model accounts for") for sentence in said)


@pytest.mark.parametrize(("truth", "marked"), [(lambda x: -((x - 5) ** 2), True), (lambda x: 0 * x, False)])
def test_only_a_clear_turn_is_marked(truth, marked):
    fit = cw.fit(table(truth, seed=1), "x", "y", "poly")
    assert len(fit.turning_points()) == 1
    labels = {getattr(mark, "label", "") for mark in fit.groups[0].call("plot")}
    assert bool(labels & {"peak", "low point"}) == marked


def test_a_doubtful_bend_is_marked_as_such():
    (mark,) = cw.fit(table(lambda x: x), "x", "y", cw.model("piecewise", n_knots=1)).groups[0].call("plot")
    assert mark.label == "possible bend"


def test_a_part_of_y_is_not_offered_as_a_covariate():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, 100)
    parts = pd.DataFrame({"x": x, "first": rng.normal(0, 3, 100), "last": -(x**2) / 3 + rng.normal(0, 9, 100)})
    parts["last"] -= 4 * (x - 5) ** 2
    parts["total"] = parts["first"] * 4 + parts["last"]

    def blames_last(data):
        return cw.fit(data, "x", "total", "linear").diagnose().finding.str.contains("last held fixed").any()

    assert blames_last(parts.drop(columns="first"))
    assert not blames_last(parts)


@pytest.mark.parametrize(
    ("first", "truth", "highest"),
    [
        (0.5, lambda x: 10 * x * np.exp(-x / 2), (7.36, 8.5)),
        # No row falls on the way up, so the dose could have been absorbed at once, and the peak be 10.
        (0.0, lambda x: 10 * (np.exp(-0.2 * x) - np.exp(-3 * x)), (9.5, 12)),
    ],
)
def test_a_peak_height_survives_an_open_coefficient(first, truth, highest):
    x = np.repeat([first, 1, 2, 3, 5, 8, 12], 3)
    y = truth(x) + np.random.default_rng(3).normal(0, 0.5, len(x))
    fit = cw.fit({"x": x, "y": y}, "x", "y", cw.model("nls", curve="oral_dose"))
    assert np.isinf(fit.coefficients.high).any()
    peak = fit.quantities.set_index("term").loc["peak"]
    assert 5 < peak.low < truth(np.linspace(0, 5, 500)).max()
    assert highest[0] < peak.high < highest[1]


def test_a_band_with_no_real_top_is_open():
    data = {"x": np.arange(12.0), "y": [0, 0, 0, 0, 0, 0, 0, 0, 1, 3, 9, 4]}
    band = cw.fit(data, "x", "y", "poly", distribution="poisson").predict(np.arange(12.0))
    assert np.isinf(band.high[0])
    assert band.high[np.isfinite(band.high)].max() < 10_000
    assert band.high[10] < 100


def test_a_smooth_takes_values_that_differ_only_by_rounding():
    data = table(np.sin, n=300, noise=0.1, low=-10)
    data.loc[:199, "x"] = 1 + np.arange(200) % 20 * 2e-16
    data["y"] = np.sin(data.x) + np.random.default_rng(1).normal(0, 0.1, 300)
    assert cw.fit(data, "x", "y", "gam").stats.r2 > 0.9


@pytest.mark.parametrize(
    "convert",
    [
        lambda data: data.convert_dtypes(),
        lambda data: data.convert_dtypes(dtype_backend="pyarrow"),
        lambda data: data.astype({"country": "category", "continent": "category", "year": "category"}),
    ],
    ids=["nullable", "arrow", "categorical"],
)
def test_the_kind_of_column_changes_nothing(convert):
    def everything(data):
        keywords = {"group": "continent", "covariates": ["log(gdpPercap)"], "models": ["linear", "poly"], "cv": 2}
        comparison = cw.compare(data, "year", "lifeExp", **keywords)
        fit = comparison.recommended
        return comparison.verdict.reason, fit.interpret(), fit.diagnose().finding.tolist(), bool(fit.plot().to_dict())

    data = cw.example("gapminder").iloc[:240].copy()
    data.loc[3, "lifeExp"] = np.nan
    assert everything(convert(data)) == everything(data)


def test_a_wave_through_bunches_of_rows_is_not_called_a_cycle():
    rng = np.random.default_rng(0)
    school = np.repeat(np.arange(30), 20)
    data = {"x": rng.uniform(0, 5, 30)[school], "y": rng.normal(0, 1, 30)[school] + rng.normal(0, 1, 600)}
    assert "may not be a real cycle" in cw.fit(data, "x", "y", "periodic").interpret()[0]


def test_a_cycle_that_alternates_from_row_to_row_can_be_read():
    x = np.tile(np.arange(1.0, 8), 2)
    fit = cw.fit({"x": x, "y": 60 + 25 * (-1) ** x + np.random.default_rng(0).normal(0, 1, 14)}, "x", "y", "periodic")
    assert fit.curve.period == pytest.approx(2, rel=0.05)
    assert not any("reading is missing" in sentence or "e1" in sentence for sentence in fit.interpret())


def test_the_long_end_of_an_interval_rounds_nothing_else_to_zero():
    assert amount(Estimate(0.38, low=0.01, high=1.3e7)) == "0.38 (95% interval 0.010 to 13,000,000)"
    assert amount(Estimate(1e-17, low=-3, high=3)) == "0 (95% interval −3.0 to 3.0)"


def test_the_intercept_of_a_log_is_read_where_x_is_one():
    fit = cw.fit(cw.example("three_doses"), "dose", "response", "log")
    (said,) = [each for each in fit.interpret() if "intercept" in each]
    assert said.startswith("Where dose is 1 mg") and f"{fit.coefficients.estimate[0]:.1f}" in said


def test_stray_labels_in_a_covariate_are_named_and_hide_no_effect():
    rng = np.random.default_rng(0)
    x, sex = rng.uniform(0, 10, 200), np.array(["F"] * 2 + ["Female"] * 78 + ["Male"] * 120)
    fit = cw.fit({"x": x, "y": rng.normal(x + (sex == "Male")), "sex": sex}, "x", "y", "linear", covariates=["sex"])
    first = next(each for each in fit.interpret() if "rather than" in each)
    assert "Female rather than Male" in first and "no change" not in first
    assert "F (2 rows)" in fit.sample.notes[0]


def test_a_break_that_cuts_off_a_sliver_says_so():
    x = np.r_[np.linspace(0, 0.04, 6), np.linspace(0.1, 10, 200)]
    y = np.random.default_rng(0).normal(np.minimum(x, 0.05) * 200 + x, 0.3)
    assert "rows at the very edge" in " ".join(cw.fit({"x": x, "y": y}, "x", "y", "piecewise").interpret())


def test_a_shortlisted_turn_is_not_hidden_by_a_curve_that_levels_off():
    noted = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        x = rng.uniform(0, 10, 150)
        y = rng.normal(np.minimum(x, 4) - 0.13 * np.maximum(x - 5, 0), 0.5)
        comparison = cw.compare({"x": x, "y": y}, "x", "y", models=["nls curve=logistic4", "poly degree=3"])
        if any("a turn there cannot be ruled out" in note for note in comparison.verdict.notes):
            noted.append(comparison)
    assert noted
    for comparison in noted:
        assert comparison.verdict.direction == "rises" and comparison.fits["Cubic"].slope([8]).estimate[0] < 0
