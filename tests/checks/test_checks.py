import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import vl_convert

import curvewise as cw
from curvewise import _registry, plugin
from curvewise._analysis.checks import CHECKS, influential_rows, run_checks
from curvewise._analysis.checks.flexibility import flexibility_curve
from curvewise._analysis.checks.residuals import residuals_of
from curvewise._analysis.checks.shape import replicates
from curvewise._analysis.fitting import Fitter
from curvewise._present.check_charts import check_chart
from curvewise_datasets import CATALOGUE


def check(fit, name):
    return next(each for each in run_checks(fit) if each.name == name)


def warned(fit):
    return {each.name for each in run_checks(fit) if each.status == "warning"}


def mended(fit, name):
    """The same model after the check's remedy."""
    remedy = check(fit, name).remedy
    spec = remedy.apply(fit.sample.spec)
    return cw.fit(fit.sample.table, model="gam" if remedy.more_flexible else fit.model, **spec.changed())


def every_chart(fit):
    charts = {each.name: check_chart(fit, each) for each in run_checks(fit)}
    json.dumps(charts, allow_nan=False)
    return charts


@pytest.fixture
def draw(cases):
    return cases.Draw(150, np.random.default_rng(3))


@pytest.mark.parametrize("name", CHECKS)
def test_each_check_finds_its_fault_and_draws_it(cases, name):
    case = cases.FAULTY[name][1]
    assert cases.warnings(case, 120, 5, seed=11)[0][name] >= 4
    fit = case(cases.Draw(120, np.random.default_rng([11, 120, 0])))
    found = check(fit, name)
    assert found.advice
    chart = check_chart(fit, found)
    assert found.finding in chart["description"]
    assert vl_convert.vegalite_to_svg(chart, allowed_base_urls=[]).count("<path") > 15


def test_clean_data_seldom_raises_a_warning(cases):
    counts = [cases.warnings(case, 80, 10, seed=50 + seed)[0] for seed, case in enumerate(cases.CLEAN.values())]
    total = sum(counts[1:], counts[0])
    assert total.pop("any") <= 0.1 * 10 * len(counts)
    assert max(total.values(), default=0) <= 0.04 * 10 * len(counts)


def test_awkward_noise_is_not_blamed_on_the_curve(cases):
    counts = [cases.warnings(case, 100, 10, seed=9)[0] for case in cases.RIGHT_CURVE.values()]
    assert sum(each["curvature"] + each["lack_of_fit"] for each in counts) <= 2


@pytest.mark.parametrize(
    "name",
    [
        "curvature",
        "lack_of_fit",
        "covariates",
        "unused_column",
        "repeated_unit",
        "flexibility",
        "influence",
        "support",
        "bounds",
        "distribution",
        "spread",
    ],
)
def test_the_remedy_mends_the_fault(cases, draw, name):
    fit = cases.FAULTY[name][1](draw)
    assert name in warned(fit)
    if name == "spread":  # weighting by the mean needs a y that is never negative
        fit = draw.fit(draw.x * (1 + 0.2 * draw.noise))
    assert name not in warned(mended(fit, name))


@pytest.mark.parametrize("name", ["spread", "group_spread", "serial", "dispersion"])
def test_a_finding_says_whether_the_intervals_allow_for_it(cases, draw, name):
    default = cases.FAULTY[name][1](draw)
    classical = cw.fit(default.sample.table, model="linear", **default.sample.spec.changed(), errors="classical")
    assert "already allow" in check(default, name).finding
    assert "do not allow" in check(classical, name).finding
    assert "already allow" in check(mended(classical, name), name).finding


def test_lack_of_fit_matches_r():
    # anova(lm(cal ~ time), lm(cal ~ factor(time))) on the calcium example
    found = replicates(residuals_of(cw.fit(cw.example("calcium"), model="linear", **CATALOGUE["calcium"].keywords())))
    assert found.df == (7, 18)
    assert (found.f_ratio, found.p_value) == pytest.approx((4.53128, 0.0045446), rel=1e-4)


def test_the_left_out_error_matches_refitting_without_each_row(draw):
    fit = draw.fit(np.sin(draw.x) + draw.noise, model="poly degree=5")
    x, y = fit.data.x, fit.data.y
    misses = [y[at] - np.polyval(np.polyfit(np.delete(x, at), np.delete(y, at), 5), x[at]) for at in range(len(x))]
    assert f"{(np.sum(np.square(misses)) / fit.stats.sse) ** 0.5:.2f} times" in check(fit, "flexibility").finding


def test_held_out_error_turns_up_while_training_error_falls(cases):
    draw = cases.Draw(40, np.random.default_rng(0))
    curve = (
        flexibility_curve(draw.fit(draw.x**2 + 2 * draw.noise, model="poly")).set_index("setting").drop("this model")
    )
    assert curve["training"].is_monotonic_decreasing
    assert curve["held_out"].idxmin() in ("degree 2", "degree 3")


def test_wild_rows_are_named_by_label_and_kept(draw):
    table = pd.DataFrame({"x": draw.x, "y": draw.x + draw.noise, "town": [f"town {i}" for i in range(draw.n)]})
    table.loc[0, "y"] = np.nan
    table.loc[[7, 8, 9], "y"] += [30, 40, 50]
    fit = cw.fit(table, "x", "y", "linear", label="town", exclude_rows=[1])
    assert sorted(influential_rows(fit)["position"]) == [7, 8, 9]
    assert "town 8" in check(fit, "influence").finding
    assert fit.stats.n == draw.n - 2
    assert sorted(mended(fit, "influence").sample.spec.exclude_rows) == [1, 7, 8, 9]


def test_a_far_row_that_holds_up_the_line_is_flagged_though_it_fits(draw):
    fit = draw.with_row(500, 0)
    assert influential_rows(fit)["position"].tolist() == [0]
    assert "only 2 rows" in check(fit, "support").finding


def test_a_gamma_response_is_suggested_for_a_constant_percentage_error(draw):
    fit = draw.fit(draw.rng.gamma(8, draw.x))
    assert check(fit, "distribution").remedy.keywords["distribution"] == "gamma"
    assert "distribution" not in warned(draw.fit(np.clip(np.round(draw.x / 2 + draw.noise), 1, 7)))


def test_a_percentage_has_a_ceiling(draw):
    y = 99 * (1 - np.exp(-draw.x / 2)) - np.abs(draw.noise)
    assert "above 100%" in check(draw.fit(y, units={"y": "%"}), "bounds").finding
    assert "bounds" not in warned(draw.fit(y))


def test_a_reversed_trend_is_reported(draw):
    x = draw.x + 6 * draw.group
    assert (
        "falls with x, though overall it rises"
        in check(draw.fit(12 * draw.group - x + draw.noise, x), "unused_column").finding
    )


def test_columns_worked_out_from_x_or_y_explain_nothing(draw):
    y = 10 + 5 * np.log(draw.x) + 0.3 * draw.noise
    table = pd.DataFrame({"x": draw.x, "y": y, "log_x": np.log(draw.x), "log_y": np.log(y), "cells": [[]] * draw.n})
    table = table.assign(x_band=pd.cut(draw.x, 3), y_band=pd.qcut(y, 4))
    assert check(cw.fit(table, "x", "y", "poly"), "unused_column").status == "ok"


def test_a_covariate_that_changes_the_slope_becomes_the_group(draw):
    fit = draw.fit(draw.x * draw.group + draw.noise, covariates=["g"])
    assert mended(fit, "covariates").sample.spec.group == "g"


def test_missed_cycles_are_found(cases):
    co2 = cw.fit(cw.example("co2"), model="poly", **CATALOGUE["co2"].keywords())
    assert "every 12 months" in check(co2, "curvature").finding
    draw = cases.Draw(600, np.random.default_rng(0))
    assert "curvature" in warned(draw.fit(draw.x + np.sin(25 * draw.x) + draw.noise))


def test_a_gap_in_dates_can_be_filtered_out(draw):
    days = np.r_[np.arange(100), np.arange(400, 450)]
    fit = draw.fit(days + draw.noise, pd.Timestamp("2020-01-01", tz="Europe/Oslo") + pd.to_timedelta(days, "D"))
    assert mended(fit, "support").stats.n == 100


def test_noiseless_data(draw):
    assert not warned(exact := draw.fit(2 + 3 * draw.x))
    assert warned(wrong := draw.fit(draw.x**2 + 50)) == {"curvature"}
    assert every_chart(exact)["curvature"] is None
    assert every_chart(wrong)["curvature"]


def test_a_transformed_y_is_drawn_on_both_scales(cases, draw):
    assert len(every_chart(cases.CLEAN["log y"](draw))["curvature"]["concat"]) == 4


def test_a_black_box_is_checked_from_its_residuals_alone(draw):
    class Box:
        @plugin.hookimpl
        def describe(self):
            return plugin.Family("Box")

        @plugin.hookimpl
        def fit(self, data):
            return plugin.Curve(plugin.line(data).predict)

    draw.noise[5] = 25
    with _registry.lent("box", Box()):
        fit = draw.fit(draw.x**2 / 2 + draw.noise, model="box")
        assert {"curvature", "influence"} <= warned(fit)
        assert influential_rows(fit)["position"].tolist() == [5]
        assert every_chart(fit)["influence"]
        assert "curvature" in warned(fit.bootstrap(20))


def test_checks_refit_nothing_and_are_worked_out_once(draw, monkeypatch):
    fit, call, calls = draw.with_row(9, 9), Fitter.__call__, []
    monkeypatch.setattr(Fitter, "__call__", lambda *arguments: calls.append(1) or call(*arguments))
    assert run_checks(fit) is run_checks(fit)
    assert not calls
    for _ in range(2):
        check_chart(fit, check(fit, "influence"))
    assert len(calls) == 1
    assert run_checks(replace(fit)) == run_checks(fit)


def test_many_rows_are_searched_in_full_and_drawn_in_part(cases):
    draw = cases.Draw(60_000, np.random.default_rng(0))
    draw.noise[123] = 40
    fit = draw.fit(10 + draw.x + 0.004 * draw.x**2 + draw.noise)
    assert warned(fit) == {"influence"}
    assert influential_rows(fit)["position"].tolist() == [123]
    assert all(len(json.dumps(chart)) < 1_000_000 for chart in every_chart(fit).values())


@pytest.mark.parametrize("seed", range(24))
def test_any_small_or_odd_table_gets_a_full_report(seed):
    rng = np.random.default_rng(seed)
    n = [5, 9, 14, 40][seed % 4]
    x = [rng.normal(size=n), np.arange(n) % 3, np.arange(n) + 1990, np.exp(3 * rng.normal(size=n))][seed // 2 % 4]
    y = [rng.normal(size=n) * 1e9, np.arange(n) // 2 % 2, np.r_[np.zeros(n - 2), 1, 5]][seed % 3]
    table = pd.DataFrame({"x": x, "y": y, "g": np.arange(n) % 2, "</script>": rng.normal(size=n)})
    roles = [{}, {"group": "g"}, {"covariates": ["</script>"]}, {"cluster": "g"}][seed // 6] if n > 9 else {}
    fit = cw.fit(table, "x", "y", "linear flat=true" if seed % 5 == 0 or seed % 3 == 1 else "linear", **roles)
    report = fit.diagnose()
    assert list(report) == ["check", "status", "finding", "remedy"]
    assert report["check"].tolist() == list(CHECKS)
    assert not report["finding"].str.contains(r"\b(?:nan|inf|unknown)\b").any()
    assert ((report["status"] == "warning") == (report["remedy"] != "")).all()
    every_chart(fit)


@pytest.mark.parametrize(("model", "is_offered"), [("linear", True), ("nls curve=power", False)])
def test_a_distribution_is_offered_only_to_a_model_that_can_take_it(model, is_offered):
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 10, 300)
    fit = cw.fit({"x": x, "y": rng.gamma(6, x)}, "x", "y", model)
    check = next(check for check in run_checks(fit) if check.name == "distribution")
    assert check.status == "warning" and (check.remedy is not None) == is_offered
