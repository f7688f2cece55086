import dataclasses
import json
import types
from typing import Annotated

import numpy as np
import pandas as pd
import pytest

import curvewise as cw
from app.driving import ODD_GROUP, ODD_LEVELS, ODD_X, ODD_Y, Dashboard, odd_table
from curvewise import _registry, plugin
from curvewise._app import bench, link
from curvewise._app.screens.calculators import read_values
from curvewise._export import render
from curvewise_datasets import CATALOGUE


@pytest.fixture
def fitted(monkeypatch):
    """The models that the dashboard has asked to have fitted."""
    asked, run_trials = [], bench.run_trials

    def counting(models, *arguments, **keywords):
        asked.extend(map(str, models))
        return run_trials(models, *arguments, **keywords)

    monkeypatch.setattr(bench, "run_trials", counting)
    return asked


def test_it_opens_on_the_verdict_that_the_library_gives():
    board = Dashboard(models=None)
    expected = cw.compare(cw.example("calcium"), **CATALOGUE["calcium"].keywords())
    assert expected.verdict.headline in board.text
    pd.testing.assert_frame_equal(board.analysis.comparison.table, expected.table)
    assert board.go("Compare", "Table").app.dataframe[0].value["model"].tolist() == list(expected.fits)


def test_every_screen_shows_odd_names_as_typed_and_refits_nothing(fitted):
    board = Dashboard().upload("odd.csv", odd_table(60)).set("group", ODD_GROUP).set("covariates", ["other"])
    assert (board.work.spec.x, board.work.spec.y) == (ODD_X, ODD_Y)
    fitted.clear()
    said = board.walk()
    assert fitted == []
    assert f"{ODD_Y} against {ODD_X}, by {ODD_GROUP}" in said["Shape", None]
    assert all(level in said["Understand", "Calculators"] for level in ODD_LEVELS)
    assert board.work.spec.covariates == ("other",)


def test_a_yes_no_outcome_is_asked_and_answered_in_percent():
    board = (
        Dashboard("anes96")
        .go("Understand", "Calculators")
        .fill("the chance that vote for Dole is yes in percent", "50")
    )
    x = board.analysis.fit.inverse(0.5)["estimate"].item()
    assert f"The curve is at 50% where left–right position is {x:.2f}" in board.text


def test_calculators_agree_with_a_line_fitted_by_numpy_and_warn_outside_the_data():
    table = cw.example("calcium")
    slope, intercept = np.polyfit(table["time"], table["cal"], 1)
    board = Dashboard(models=["linear"]).go("Understand", "Calculators").fill("time", "10").fill("From", "2")
    board.fill("To", "12").fill("calcium uptake", "3")
    assert f"calcium uptake is {intercept + 10 * slope:.2f} nmol/mg" in board.text
    assert f"{10 * slope:.1f} nmol/mg higher" in board.text
    assert f"where time is {(3 - intercept) / slope:.1f} min" in board.text
    assert "is a guess" not in board.text
    assert "no rows around 90 min" in board.fill("time", "90").text
    assert "(99% interval" in board.fill("Interval", "99%").text
    assert "no rows around 90 min" in board.go("Shape").go("Understand").text


@pytest.mark.parametrize("typed", ["1,5", "1,000", "", "ten", "nan", "1e999", "1 " * 201])
def test_a_value_that_could_be_misread_is_refused(typed):
    with pytest.raises(cw.CurvewiseError, match="cannot be read"):
        read_values(typed)


def test_several_values_can_be_typed():
    assert read_values(" 1, 2.5;−3 4e2 ") == [1, 2.5, -3, 400]
    assert read_values("2024-03-01 2024-03-02 10:30", True) == list(
        pd.to_datetime(["2024-03-01 00:00", "2024-03-02 10:30"])
    )


def test_tuning_adding_and_removing_fit_only_the_new_model(fitted):
    board = Dashboard().go("Compare").click("Use Straight line")
    assert board.analysis.label == "Straight line" != board.analysis.comparison.verdict.recommended
    fitted.clear()
    board.click("Tune Quadratic").fill("Degree", "3").click("accept")
    assert (fitted, set(board.analysis.comparison.fits)) == (["poly degree=3"], {"Straight line", "Cubic"})
    board.click("Duplicate Cubic").fill("Degree", "2").click("accept").click("Remove Straight line")
    assert (fitted, set(board.analysis.comparison.fits)) == (["poly degree=3"], {"Quadratic", "Cubic"})
    assert "removed by you" in board.go("Compare", "Left out").text
    assert "Straight line" in board.click("Put back").analysis.comparison.fits


def test_a_formula_is_previewed_and_a_wrong_one_is_explained():
    board = Dashboard().go("Compare").click("formula").fill("Formula", "a + open(x)")
    assert "open" in board.text
    assert "accept" not in [button.key for button in board.app.button]
    board.fill("Formula", "top*x/(half + x)").click("accept")
    assert any(
        fit.model.options.get("formula") == "top*x/(half + x)" for fit in board.analysis.comparison.fits.values()
    )


def test_every_familys_form_starts_from_its_defaults(fitted):
    board = Dashboard(models=["linear flat=true"]).go("Families")
    for name in cw.families():
        board.click(f"try {name}")
        assert fitted[-1] == str(cw.model(name))
        board.run()


def test_with_every_model_removed_the_pages_say_so():
    board = Dashboard(models=["linear"]).go("Compare").click("Remove Straight line")
    assert "No model could be fitted" in board.go("Understand").text
    assert len(board.go("Compare").click("reset").analysis.comparison.fits) > 10


def test_exclusions_can_be_undone_and_their_count_reaches_the_export():
    board = Dashboard()
    board.work.exclude([0, 1])
    board.work.exclude([5])
    assert "3 rows excluded by choice" in board.run().text
    assert b"3 rows excluded by choice" in render(board.analysis.presented, "html")
    assert board.click("undo").analysis.fit.stats.n == 25
    assert board.click("restore").analysis.fit.stats.n == 27
    board.work.exclude(range(27))
    assert "at least 3 usable rows" in board.run().text
    assert board.click("undo").analysis.fit.stats.n == 27


def test_a_remedy_is_one_click():
    x = np.arange(40.0)
    y = 2 * x + np.random.default_rng(1).normal(size=40) + 500 * (x == 39)
    board = Dashboard().upload("wild.csv", pd.DataFrame({"x": x, "y": y})).go("Understand", "Checks")
    assert 39 in board.click("remedy influence").work.spec.exclude_rows
    assert board.click("undo").work.spec.exclude_rows == ()


def test_filters_keep_the_rows_that_pandas_keeps():
    table = odd_table(80)
    table[ODD_X] += pd.Timedelta(hours=9)
    last = table[ODD_X].sort_values().iloc[60]
    board = Dashboard().upload("odd.csv", table).go("Data", "Filters")
    board.set("new filter", ODD_X).set(f"max {ODD_X}", last.date()).set("new filter", "other").set("min other", 3.0)
    board.set("new filter", ODD_GROUP).set(f"in {ODD_GROUP}", ODD_LEVELS[:1])
    kept = (table[ODD_X] <= last) & (table["other"] >= 3) & (table[ODD_GROUP] == ODD_LEVELS[0])
    assert sorted(board.analysis.comparison.sample.positions) == np.flatnonzero(kept).tolist()


def test_choosing_y_as_x_swaps_them_and_drops_the_old_takeaway():
    board = Dashboard().go("Present").set("takeaway", "It levels off.")
    assert board.analysis.presented.message == "It levels off."
    board.set("x", "cal")
    assert (board.work.spec.x, board.work.spec.y) == ("cal", "time")
    assert board.analysis.presented.message != "It levels off."


def test_a_link_reopens_the_same_analysis():
    board = Dashboard("crickets").go("Data", "Method").set("cv", 5).go("Compare").click("Use Quadratic")
    board.work.exclude([3])
    again = Dashboard(query=link.to_query(board.run().work))
    pd.testing.assert_frame_equal(again.analysis.comparison.table, board.analysis.comparison.table)
    assert (again.analysis.label, again.analysis.fit.stats.n) == ("Quadratic", 30)


@pytest.mark.parametrize("choices", ['{"keywords":{"x":"ti', "[1]", json.dumps({"keywords": {"cv": "many"}})])
def test_a_damaged_link_says_so_and_opens_the_example(choices):
    work = link.from_query({"example": "calcium", "choices": choices})
    work.read()
    assert "cannot be used" in work.notes[0]
    assert work.spec.x == "time"


def test_a_saved_analysis_reopens_with_every_choice():
    board = Dashboard().go("Compare").click("Use Straight line").go("Present").set("title", "Uptake </script>")
    again = Dashboard("nile").upload("kept.curvewise", render(board.analysis.presented, "curvewise"))
    pd.testing.assert_frame_equal(again.analysis.comparison.table, board.analysis.comparison.table)
    assert (again.analysis.label, again.analysis.presented.heading) == ("Straight line", "Uptake </script>")


def test_the_downloads_say_whether_they_hold_rows():
    board = Dashboard().click("export")
    assert "can hold individual rows" in board.text
    assert "hold no individual rows" in board.set("export rows", False).text
    assert not board.analysis.presented.rows


def test_the_python_on_the_page_reproduces_it(capsys):
    board = Dashboard().go("Understand", "Python")
    exec(board.app.code[0].value, {})
    printed = capsys.readouterr().out
    assert all(each in printed for each in [board.analysis.comparison.verdict.reason, *board.analysis.fit.interpret()])


@dataclasses.dataclass(frozen=True)
class SliceOptions:
    slices: Annotated[int, plugin.Option("How many", min=2, max=6)] = 3


def test_a_strangers_family_gets_a_form_and_bands_and_a_broken_one_a_reason():
    @plugin.hookimpl
    def describe():
        return plugin.Family(title="Slices", options=SliceOptions)

    @plugin.hookimpl
    def fit(data, options):
        edges = np.quantile(data.x, np.arange(1, options.slices) / options.slices)
        slot = np.searchsorted(edges, data.x)
        means = np.bincount(slot, data.y, options.slices) / np.maximum(np.bincount(slot, None, options.slices), 1)
        return plugin.Curve(predict=lambda rows: means[np.searchsorted(edges, rows.x)])

    good, broken = types.SimpleNamespace(describe=describe, fit=fit), types.SimpleNamespace(describe=describe)
    with _registry.lent("slices", good), _registry.lent("broken", broken):
        board = Dashboard().go("Families")
        assert "'broken' did not load: it needs a function fit" in board.text
        board.click("try slices").fill("Slices", "2").click("accept").set("model", "Slices (slices 2)").go("Shape")
        assert board.analysis.fit.errors == "none"
        assert board.click("bootstrap").analysis.presented.fit.predict(5)["std_error"].item() > 0
