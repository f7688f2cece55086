"""A comparison is fair: the same rows and folds, every search redone, every score on y's own scale."""

import ast
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from simulated import MODELS, bend, row

import curvewise as cw
from curvewise import _registry
from curvewise_datasets import CATALOGUE


@pytest.mark.parametrize("name", CATALOGUE)
def test_no_candidate_fails_on_an_example(name):
    comparison = cw.compare(cw.example(name), **CATALOGUE[name].keywords())
    assert "failed" not in set(comparison.table.status), comparison.table.reason.tolist()
    assert set(comparison.table.family) == set(cw.families())
    assert comparison.recommended is comparison.fits[comparison.table.model[0]]
    for fit in comparison.fits.values():
        assert "is missing" not in " ".join(fit.interpret())


@pytest.mark.parametrize("model", MODELS)
def test_held_out_error_is_that_of_refitting_each_training_set(model):
    data = bend(80)
    comparison = cw.compare(data, "x", "y", models=[model], group="g", cv=4)
    fold = pd.Series(comparison.arena.folds.of_row, comparison.sample.positions).sort_index()
    errors = []
    for held_out in range(4):
        fit = cw.fit(data[fold != held_out], "x", "y", model, group="g")
        for group, rows in data[fold == held_out].groupby("g"):
            errors += list(rows.y - fit.predict(rows.x).set_index("group").estimate[[group]].to_numpy())
    assert comparison.table.cv_rmse[0] == pytest.approx(np.sqrt(np.mean(np.square(errors))), rel=1e-5)


def test_row_order_changes_nothing_even_with_ties():
    data = bend().assign(x=lambda frame: frame.x.round())
    first, second = (cw.compare(rows, "x", "y") for rows in (data, data.sample(frac=1, random_state=0)))
    pd.testing.assert_frame_equal(first.table, second.table)


def test_clusters_stay_whole():
    comparison = cw.compare(bend(), "x", "y", models=["linear"], cluster="unit")
    assert pd.Series(comparison.arena.folds.of_row).groupby(comparison.sample.cluster).nunique().max() == 1


def test_rows_set_aside_take_no_part():
    data = bend()
    comparison = cw.compare(data, "x", "y", models=["log"], holdout=0.25)
    aside = data.drop(data.index[comparison.sample.positions])
    misses = aside.y - cw.fit(data.drop(aside.index), "x", "y", "log").predict(aside.x).estimate.to_numpy()
    assert 25 <= len(aside) <= 35
    assert row(comparison.table, family="log").holdout_rmse == pytest.approx(np.sqrt(np.mean(misses**2)))


def test_models_with_one_name_are_told_apart():
    models = ["log", "log base=2", "log base=10", "log"]
    assert list(cw.compare(bend(), "x", "y", models=models, cv=0).trials) == [
        "Log of x",
        "Log of x (2)",
        "Log of x (3)",
    ]


@pytest.mark.parametrize("removed", list(cw.families()))
def test_removing_a_family_breaks_nothing_else(removed, monkeypatch):
    rest = {name: family for name, family in cw.families().items() if name != removed}
    monkeypatch.setattr(_registry, "_installed", rest)
    comparison = cw.compare(bend(), "x", "y", cv=0)
    assert set(comparison.table.family) == set(rest)
    assert "failed" not in set(comparison.table.status)
    assert comparison.verdict.shape == "curved"
    assert len(comparison.recommended.diagnose())


def test_core_names_no_family():
    # "linear" and "log" are also the names of an axis scale and of a function.
    names = set(cw.families()) - {"linear", "log", "transform"}
    for path in Path(cw.__file__).parent.rglob("*.py"):
        constants = {
            node.value for node in ast.walk(ast.parse(path.read_text("utf-8"))) if isinstance(node, ast.Constant)
        }
        assert not constants & names, path
