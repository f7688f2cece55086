"""An unused category that overturns the direction is named in the headline."""

import numpy as np
import pytest

import curvewise as cw


def table(centres, levels, slope):
    rng = np.random.default_rng(0)
    kind = np.arange(300) % len(centres)
    within = rng.normal(size=300)
    y = np.array(levels)[kind] + slope * within + rng.normal(0, 1, 300)
    return {"x": np.array(centres)[kind] + within, "y": y, "kind": np.array(list("abcdef"))[kind]}


def verdict(data, **keywords):
    return cw.compare(data, "x", "y", cv=0, **keywords).verdict


def test_simpsons_paradox():
    data = table(range(6), range(0, 18, 3), slope=-0.7)
    assert np.corrcoef(data["x"], data["y"])[0, 1] > 0.5
    found = verdict(data)
    assert found.headline == "y rises with x overall, but on average falls among rows with the same kind."
    assert "Set “kind” as the group" in found.notes[0]
    assert verdict(data, covariates=["kind"]).direction == verdict(data, group="kind").direction == "falls"


def test_a_turn_made_by_pooling():
    found = verdict(table([0, 3, 6], [0, 6, 0], slope=0))
    assert found.headline == "y rises and then falls with x, but that may come from differences in kind."


def test_a_category_that_only_shifts_the_level_is_not_named():
    assert "kind" not in verdict(table([0, 1, 2], [0, 3, 6], slope=1)).headline


@pytest.mark.parametrize("edges", [[5], [3, 5, 7]])
def test_stretches_of_x_do_not_explain_a_turn(edges):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, 2000)
    found = verdict({"x": x, "y": rng.normal(-np.abs(x - 5), 0.1), "band": np.digitize(x, edges)})
    assert found.headline == "y rises and then falls with x."


def test_a_nominal_dose_does_not_explain_a_turn_in_the_measured_one():
    rng = np.random.default_rng(0)
    nominal = np.repeat(np.arange(1, 10), 30)
    x = rng.normal(nominal, 0.05)
    assert "nominal" not in verdict({"x": x, "y": rng.normal(-np.abs(x - 5), 0.2), "nominal": nominal}).headline


def test_a_grade_cut_from_y_explains_nothing_though_some_are_blank():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, 400)
    y = rng.normal(np.abs(x - 5), 0.5)
    grade = np.where(rng.random(400) < 0.03, None, np.array(list("ABCDEF"))[np.digitize(y, [1, 2, 3, 4, 4.5])])
    assert "grade" not in verdict({"x": x, "y": y, "grade": grade}).headline
