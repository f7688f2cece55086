"""Ordinary data that is easy to get wrong, whatever the family."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from simulated import bend, row, table

import curvewise as cw


@pytest.mark.parametrize(("origin", "unit"), [(2012, 12), (1.7e9, 86400), (0, 1e-9), (0, 1e12)])
def test_a_cubic_is_the_same_on_any_x(origin, unit):
    u = np.linspace(-1, 1, 25)
    y = 5 + u - 2 * u**2 + 3 * u**3 + np.random.default_rng(0).normal(0, 0.1, 25)
    fit = cw.fit({"x": origin + unit * u, "y": y}, "x", "y", "poly degree=3")
    assert_allclose(fit.residuals.fitted, np.polyval(np.polyfit(u, y, 3), u), rtol=1e-9)


def test_three_distinct_x_bar_a_cubic():
    found = cw.compare(cw.example("three_doses"), "dose", "response").table
    assert row(found, model="Cubic").status == "not_applicable"
    assert "distinct x" in row(found, model="Cubic").reason
    assert "failed" not in set(found.status)


@pytest.mark.parametrize("seed", range(3))
def test_five_rows(seed):
    comparison = cw.compare(table(lambda x: 2 * x + 5, n=5, seed=seed), "x", "y")
    assert "failed" not in set(comparison.table.status)
    assert row(comparison.table, model="Cubic").status == "not_applicable"
    for fit in comparison.fits.values():
        band = fit.predict(np.linspace(*fit.data.x_range, 9))
        assert fit.stats.df_resid >= 2 - 1e-6
        assert (band.high - band.low).max() < 30 * np.ptp(fit.data.y), fit


@pytest.mark.parametrize("constant", ["x", "y"])
def test_a_constant_column_is_refused(constant):
    with pytest.raises(cw.CurvewiseError, match=f"{constant} does not vary"):
        cw.compare(table(np.sqrt).assign(**{constant: 0.1}), "x", "y")


def test_zeros_under_a_log_cost_only_that_model():
    comparison = cw.compare({"x": np.arange(-5, 30), "y": 50 + np.arange(35) + np.sin(np.arange(35) ** 2)}, "x", "y")
    assert row(comparison.table, model="Log of x").status == "not_applicable"
    assert "6 rows" in row(comparison.table, model="Log of x").reason
    assert {fit.stats.n for fit in comparison.fits.values()} == {35}


def test_missing_and_infinite_cells_are_dropped_once_and_counted():
    data = bend().astype({"y": object})
    data.loc[0:1, "x"], data.loc[2, "x"], data.loc[3, "y"], data.loc[4, "z"] = np.nan, np.inf, "broken", np.nan
    comparison = cw.compare(data, "x", "y", covariates=["z"], models=["linear", "log"])
    assert {fit.stats.n for fit in comparison.fits.values()} == {115}
    counts = {each.reason: len(each.positions) for each in comparison.sample.left_out}
    assert counts == {
        "with no value for x": 2,
        "with an infinite x": 1,
        "with no value for y (1 held text, such as 'broken')": 1,
        "with no value for z": 1,
    }


def test_no_claim_is_made_inside_a_wide_gap():
    data = table(lambda x: -((x - 5) ** 2), n=200).query("x < 3 or x > 7")
    fit = cw.fit(data, "x", "y", "poly")
    assert list(fit.predict([2, 5, 8]).extrapolated) == [False, True, False]
    assert "peak" not in " ".join(fit.interpret())
    assert any("no rows between" in sentence for sentence in fit.interpret())


def test_doses_spread_on_a_log_scale_leave_no_gap():
    data = pd.DataFrame({"x": np.repeat(10.0 ** np.arange(-3, 4), 3), "y": np.arange(21) % 5 + np.arange(21)})
    assert not cw.fit(data, "x", "y", "log").predict(500).extrapolated[0]


def test_a_group_of_two_rows_is_named_and_the_rest_are_fitted():
    data = bend()
    data.loc[:1, "g"] = "tiny"
    fit = cw.fit(data, "x", "y", "poly", group="g")
    (left_out,) = fit.sample.left_out
    assert list(fit.predict(5).group) == ["a", "b"]
    assert "too small" in left_out.reason and "tiny" in left_out.reason
    assert_allclose(left_out.points.y, data.y[:2])


@pytest.mark.parametrize("zone", [None, "America/New_York"])
def test_dates_go_in_and_come_out(zone):
    dates = pd.date_range("2024-01-01", periods=9, freq="7D", tz=zone)
    fit = cw.fit({"when": dates, "y": 10 + 0.5 * 7 * np.arange(9)}, "when", "y", "linear")
    assert row(fit.quantities, term="slope").estimate == pytest.approx(0.5)
    assert fit.predict("2024-01-11").iloc[0][["x", "estimate"]].tolist() == [
        pd.Timestamp("2024-01-11", tz=zone),
        pytest.approx(15),
    ]
    assert fit.inverse(15).estimate[0].round("min") == pd.Timestamp("2024-01-11", tz=zone)
    with pytest.raises(cw.CurvewiseError, match="true zero"):
        cw.fit({"when": dates, "y": np.arange(9)}, "when", "y", "log")


@pytest.mark.parametrize(
    "name", ["Sepal.Length", "conc [mM]", "a:b", "it's", "$x$", "*y*", "</script>", "=1+1", "group", r"a\1"]
)
def test_punctuation_in_names_is_kept(name):
    fit = cw.fit(bend().rename(columns={"x": name, "z": "x"}), name, "y", "poly", covariates=["x"])
    assert list(fit.coefficients.term) == ["intercept", name, f"{name}^2", "x"]
    assert name in fit.interpret()[0] and name in fit.equation


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas, lambda frame: frame.convert_dtypes()])
def test_other_tables_give_the_same_fit(convert):
    fits = [cw.fit(data, "x", "y", "log", group="g", covariates=["kind"]) for data in (bend(), convert(bend()))]
    pd.testing.assert_frame_equal(fits[0].coefficients, fits[1].coefficients)


def test_letter_case_and_stray_spaces_change_nothing():
    untidy = bend().rename(columns={"x": "Dose Given"})
    untidy.loc[:9, "g"] = untidy.g[:10].str.upper() + " "
    fit = cw.fit(untidy, "dose_given", "Y", "linear", group="g")
    assert_allclose(fit.coefficients.estimate, cw.fit(bend(), "x", "y", "linear", group="g").coefficients.estimate)


def test_rows_can_be_left_out_by_label_position_or_filter():
    data = bend().assign(name=lambda frame: "row " + frame.index.astype(str))
    fit = cw.fit(data, "x", "y", "linear", label="name", exclude=["row 3"], exclude_rows=[5], where={"x": {"max": 9}})
    assert list(fit.residuals.index) == [at for at in data.index[data.x <= 9] if at not in (3, 5)]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"x": "kidn"}, "Did you mean 'kind'"),
        ({"x": "kind"}, "holds text"),
        ({"y": "x"}, "both x and y"),
        ({"covariates": ["x"]}, "both x and a covariate"),
        ({"covariates": ["log(kind)"]}, "cannot be logged"),
        ({"group": "z"}, "limit is 100 groups"),
        ({"weights": "negative"}, "cannot be negative"),
        ({"distribution": "poisson", "y": "negative"}, "counts of 0 or more"),
        ({"errors": "robsut"}, "Did you mean 'robust'"),
        ({"cluster": "unit", "errors": "classical"}, "independent"),
        ({"exclude": [999]}, "no row labelled 999"),
        ({"grup": "g"}, "Did you mean 'group'"),
        ({"model": "ploy"}, "Did you mean 'poly'"),
        ({"model": "poly degre=2"}, "Did you mean 'degree'"),
        ({"model": "poly degree=2.5"}, "whole number"),
        ({"covariates": ["z", "twice"]}, "repeats what"),
    ],
)
def test_refusals_name_their_cause(keywords, message):
    data = bend().assign(negative=lambda frame: -frame.w, twice=lambda frame: 2 * frame.z)
    with pytest.raises(cw.CurvewiseError, match=message):
        cw.fit(data, **{"x": "x", "y": "y", "model": "linear", **keywords})
