"""Run after `pip install ./examples/isotonic ./examples/forest`. A missing plugin is a failure, not a skip."""

import numpy as np
import pytest
from app.driving import Dashboard
from sklearn.isotonic import IsotonicRegression

import curvewise as cw
from curvewise.testing import check_family

TITLES = {"isotonic": "Isotonic", "forest": "Random forest"}


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    x, z = rng.uniform(0, 10, 300).round(1), rng.normal(size=300)
    return {"x": x, "z": z, "y": 4 * np.tanh(x - 5) + rng.normal(size=300), "w": rng.uniform(1, 3, 300)}


@pytest.mark.parametrize("name", TITLES)
def test_it_keeps_the_contract(name):
    assert cw.families()[name].package == f"curvewise-{name}"
    assert check_family(name)


def test_both_enter_a_default_comparison(table):
    rows = cw.compare(table, "x", "y").table.set_index("model")
    assert rows.loc[list(TITLES.values()), "status"].tolist() == ["ok", "ok"]
    assert (rows.loc[list(TITLES.values()), "cv_rmse"] < 0.8 * rows.loc["Straight line", "cv_rmse"]).all()


@pytest.mark.parametrize("sign", [1, -1])
def test_isotonic_matches_scikit_learn(table, sign):
    y, at = sign * table["y"], np.linspace(0.5, 9.5, 37)
    theirs = IsotonicRegression(increasing=sign > 0).fit(table["x"], y, table["w"])
    ours = cw.fit(table | {"y": y}, "x", "y", "isotonic", weights="w")
    np.testing.assert_allclose(ours.predict(at)["estimate"], theirs.predict(at), atol=1e-10)


def test_the_forest_gets_bands_by_bootstrap(table):
    fit, at = cw.fit(table, "x", "y", "forest"), np.linspace(1, 9, 17)
    assert fit.predict(at)["low"].isna().all()
    band, truth = fit.bootstrap(40).predict(at), 4 * np.tanh(at - 5)
    assert ((band["low"] < truth) & (truth < band["high"])).mean() > 0.8
    assert (band["high"] - band["low"]).median() < 1.5


def test_both_are_in_the_dashboard_with_their_options():
    dashboard = Dashboard(models=None)
    assert set(TITLES.values()) <= set(dashboard.analysis.comparison.fits)
    assert all(f"from curvewise-{name}" in dashboard.go("Families").text for name in TITLES)
    labels = [box.label.lower() for box in dashboard.click("try isotonic").app.selectbox]
    assert "direction" in labels


def test_every_page_works_with_a_black_box_and_its_bootstrap():
    dashboard = Dashboard(models=["forest trees=3"])
    assert dashboard.analysis.fit.errors == "none"
    assert "3 decision trees" in "".join(dashboard.walk().values())
    assert dashboard.go("Shape").click("bootstrap").analysis.fit.errors == "bootstrap"
