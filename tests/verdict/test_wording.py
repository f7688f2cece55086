"""The verdict's words must agree with its own numbers, and with the chart beside it."""

import numpy as np
import pandas as pd
from simulated import table

import curvewise as cw


def verdict_of(data, **keywords):
    return cw.compare(data, "x", "y", cv=0, **keywords).verdict


def test_a_panel_whose_yearly_averages_never_change_is_flat():
    data = pd.DataFrame({"x": np.tile(np.arange(1935, 1955), 10), "y": np.repeat(np.arange(1, 11), 20)})
    assert verdict_of(data).shape == "flat"


def test_a_headline_says_when_it_rests_on_setting_a_row_aside():
    data = table(lambda x: 0 * x, n=25, seed=1)
    data.loc[25] = [14, 12]
    verdict = verdict_of(data, models=["linear", cw.model("linear", flat=True)])
    assert verdict.shape == "flat"
    assert verdict.headline.endswith("once one row is set aside.")


def test_a_headline_is_hedged_whenever_its_own_interval_allows_no_change():
    hedged = 0
    for seed in range(40):
        comparison = cw.compare(table(lambda x: 0.17 * x, n=20, seed=seed), "x", "y", cv=0, models="linear")
        verdict, slope = comparison.verdict, comparison.recommended.slope([5])
        if verdict.shape == "straight" and "set aside" not in verdict.headline:
            hedged += (is_hedged := "evidence is weak" in verdict.headline)
            assert is_hedged == (slope.low[0] < 0 < slope.high[0])
    assert hedged


def test_the_group_that_is_quoted_is_one_that_moves():
    data = table(lambda x: 0 * x).assign(side=["a", "b"] * 50)
    data["y"] += 2 * data.x * (data.side == "b")
    assert "For side b, each step" in verdict_of(data, group="side", models="linear").reason


def test_an_indicator_is_not_told_to_take_more_values():
    data = table(lambda x: 0 * x).assign(x=[0, 1] * 50)
    assert "compares two averages" in verdict_of(data.assign(y=data.y + 3 * data.x)).reason


def test_a_limit_that_is_out_of_sight_is_not_the_finding():
    said = cw.fit(table(lambda x: np.exp(x / 3)), "x", "y", cw.model("nls", curve="asymptotic")).interpret()
    assert said[0].startswith("Going from")
    assert any("limit is not determined" in sentence for sentence in said)


def test_no_cycle_is_claimed_that_its_own_test_doubts():
    """Rows that share an x share a shock, and a fast wave can follow those shocks."""
    doubted = 0
    for seed in range(12):
        rng = np.random.default_rng(seed)
        place = rng.integers(24, size=400)
        data = {"x": rng.uniform(1, 10, 24)[place], "y": rng.normal(0, 0.6, 24)[place] + rng.normal(size=400)}
        verdict = cw.compare(data, "x", "y", models=["linear", "periodic"], cv=0).verdict
        doubted += "by its own test" in verdict.reason
        assert not (verdict.shape == "curved" and "may not be a real cycle" in verdict.reason)
    assert doubted


def test_a_curve_that_swings_between_doses_is_not_recommended():
    x = np.repeat([0, 0.01, 0.1, 1, 10, 100], 3)
    for seed in range(10):
        y = 100 / (1 + x) + np.random.default_rng(seed).normal(0, 3, 18)
        curve = cw.compare({"x": x, "y": y}, "x", "y", cv=0).recommended.predict(np.linspace(0, 100, 30)).estimate
        assert curve.min() > -20 and curve.max() < 120


def test_one_country_does_not_decide_the_choice():
    data, keywords = cw.example("gapminder"), {"cluster": "country", "label": "country", "cv": 0}
    verdict = cw.compare(data, "gdpPercap", "lifeExp", **keywords).verdict
    without = cw.compare(data, "gdpPercap", "lifeExp", exclude=["Kuwait"], **keywords).verdict
    assert verdict.recommended == without.recommended
    assert verdict.named_row == "one country (Kuwait)" and without.named_row is None
    assert "doubling" in verdict.reading
