import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from presenting import MODELS, awkward, awkward_comparison, bent, hostile, install, large, plain

import curvewise as cw
from curvewise._export import render, saved
from curvewise._present.report import Report

FIRST_VERSION = Path(__file__).with_name("version-1.curvewise")


def content_of(comparison, **choices):
    return render(Report(comparison, **choices), "curvewise")


def edited(content, change=lambda analysis: None, data=None):
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(new := io.BytesIO(), "w", 8) as file:
        change(analysis := json.loads(old.read("analysis.json")))
        file.writestr("analysis.json", json.dumps(analysis))
        file.writestr("data.parquet", data or old.read("data.parquet"))
    return new.getvalue()


@pytest.mark.parametrize("make", [awkward_comparison, hostile, large])
def test_everything_comes_back(make, tmp_path):
    before = make()
    after = cw.load(before.save(tmp_path / "a.curvewise"))
    pd.testing.assert_frame_equal(after.sample.table, before.sample.table, check_exact=True)
    pd.testing.assert_frame_equal(after.table, before.table, check_exact=True)
    pd.testing.assert_frame_equal(after.saved_table, before.table, check_exact=True)
    assert after.sample.spec == before.sample.spec and after.notes == ()
    assert after.verdict == after.saved_verdict == before.verdict
    assert [trial.model for trial in after.trials.values()] == [trial.model for trial in before.trials.values()]


def test_unused_columns_with_one_name_or_any_content_are_kept():
    table = pd.concat([bent(), bent()[["x", "y"]].set_axis(["same", "same"], axis=1)], axis=1)
    table = table.assign(lists=[[1, {"$a": 2}]] * 60, nothing=None, arrow=pd.array([True, None] * 30, "bool[pyarrow]"))
    table.index = pd.Index([f"r{row}" for row in range(60)], name="same")
    after = cw.load(content_of(cw.compare(table, "x", "y", models="linear", cv=0)))
    pd.testing.assert_frame_equal(after.sample.table, table)


def test_the_presenters_choices_come_back_and_shape_later_exports(tmp_path):
    choices = {"chosen": "Log of x", "shown": ("Straight line",), "title": "Ours", "takeaway": "So", "log_x": True}
    reopened = cw.load(plain().save(tmp_path / "a.curvewise", **choices))
    assert reopened.choices == choices
    assert "fits['Log of x']" in reopened.export(tmp_path / "a.py").read_text("utf-8")
    assert cw.load(reopened.save(tmp_path / "b.curvewise", title="New")).choices == choices | {"title": "New"}


def test_the_file_is_strict_json_and_parquet_and_names_no_folder(tmp_path):
    bent().to_csv(source := tmp_path / "data.csv", index=False)
    with zipfile.ZipFile(io.BytesIO(content_of(cw.compare(cw.read(source), "x", "y", models=MODELS)))) as file:
        assert file.namelist() == ["analysis.json", "data.parquet"]
        analysis = json.loads(text := file.read("analysis.json"), parse_constant=pytest.fail)
        np.testing.assert_allclose(pd.read_parquet(file.open("data.parquet")), bent())
    assert (analysis["format"], analysis["version"]) == ("curvewise", 1) and tmp_path.name.encode() not in text


def test_a_path_in_the_file_is_never_followed(tmp_path):
    bent().to_csv(path := tmp_path / "private.csv", index=False)
    reopened = cw.load(edited(content_of(plain()), lambda analysis: analysis["source"].update(path=str(path))))
    assert "private.csv" not in render(Report(reopened), "py").decode()


def test_the_first_version_still_opens():
    reopened = cw.load(FIRST_VERSION)
    pd.testing.assert_frame_equal(reopened.sample.table, awkward())
    assert reopened.sample.spec == awkward_comparison().sample.spec
    assert reopened.choices == {"chosen": "Straight line", "title": "Version 1"}
    assert list(reopened.fits) and set(reopened.fits) == set(reopened.saved_table.query("status == 'ok'")["model"])
    assert reopened.saved_verdict.recommended == reopened.saved_table["model"][0]
    line = reopened.saved_table.set_index("model")["r2"]["Straight line"]
    assert reopened.fits["Straight line"].stats.r2 == pytest.approx(line)


def test_a_different_verdict_is_announced_and_the_old_one_kept():
    def as_an_older_version_had_it(analysis):
        analysis["verdict"] |= {"shape": "straight", "recommended": "Straight line", "retired_field": 1}
        analysis["ranking"][0]["cv_rmse"] *= 2

    reopened = cw.load(edited(content_of(plain()), as_an_older_version_had_it))
    changed, moved = reopened.notes
    assert changed.startswith("The verdict has changed") and "Straight line is recommended. Now" in changed
    assert "Quadratic differ" in moved
    assert (reopened.saved_verdict.recommended, reopened.verdict.recommended) == ("Straight line", "Quadratic")
    assert changed in render(Report(reopened), "html").decode()


def test_a_missing_plugin_is_named_and_the_rest_opens(monkeypatch):
    with monkeypatch.context() as patch:
        install(patch)
        content = content_of(cw.compare(bent(), "x", "y", models=["slices", "poly"], cv=3), chosen="Slices")
    reopened = cw.load(content)
    assert list(reopened.fits) == ["Quadratic"] and "Slices" in reopened.saved_table["model"].tolist()
    assert "'slices' is not installed (it came from the package curvewise-slices)" in reopened.notes[0]
    assert "had chosen Slices" in reopened.notes[1] and reopened.choices == {}
    passed_on = content_of(reopened)
    install(monkeypatch)
    assert "Slices" in cw.load(passed_on).fits


def test_a_formula_in_the_file_is_never_run(tmp_path):
    def plant(analysis):
        formula = f"__import__('pathlib').Path({str(tmp_path / 'ran')!r}).touch()"
        analysis["models"][0] |= {"family": "nls", "options": {"formula": formula}}

    assert "left out" in " ".join(cw.load(edited(content_of(plain()), plant)).notes)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda analysis: analysis.update(version=2), "Upgrade Curvewise"),
        (lambda analysis: analysis.update(models=analysis["models"] * 400), "at most 1,000 models"),
        (lambda analysis: analysis["validation"].update(cv=10**9), "number of folds"),
        (lambda analysis: analysis["table"]["columns"].pop(), "damaged"),
    ],
)
def test_refusals(change, message):
    with pytest.raises(cw.CurvewiseError, match=message):
        cw.load(edited(content_of(plain()), change))


def test_a_member_that_is_small_only_when_zipped_is_refused(monkeypatch):
    monkeypatch.setitem(saved.MOST_BYTES, "data.parquet", 100_000)
    with pytest.raises(cw.CurvewiseError, match="1,000,000 bytes in data"):
        cw.load(edited(content_of(plain()), data=bytes(1_000_000)))


def test_any_damage_ends_in_a_result_or_a_refusal():
    rng, content = (
        np.random.default_rng(0),
        content_of(cw.compare(bent(20), "x", "y", models="linear", cv=0), title="a"),
    )

    def spoil(part):
        key = list(part)[rng.integers(len(part))] if isinstance(part, dict) else rng.integers(len(part))
        if isinstance(part[key], dict | list) and part[key] and rng.random() < 0.75:
            return spoil(part[key])
        part[key] = [None, -1, 1e300, "text", [], [[1]], {}, {"$float": "nan"}, {"$tuple": 1}][rng.integers(9)]
        return None

    cut = [content[:length] for length in rng.integers(len(content), size=10)]
    refused = 0
    for damaged in [b"", b"x,y\n1,2", *cut, *(edited(content, spoil) for _ in range(200))]:
        try:
            render(Report(cw.load(damaged)), "py")
        except cw.CurvewiseError:
            refused += 1
    assert 50 < refused < 212
