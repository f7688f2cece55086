"""Verdicts on growth and on wandering series, where weights and ignored rows can mislead the score."""

import numpy as np
import pytest

import curvewise as cw

SEEDS = range(20)
YEARS = np.arange(1990, 2020)


def verdict(x, y):
    return cw.compare({"x": x, "y": y}, "x", "y", cv=0).verdict


def test_thousandfold_growth_is_not_taken_for_drift():
    for seed in range(15, 30):
        found = verdict(YEARS, np.exp(np.random.default_rng(seed).normal(0.25 * (YEARS - 1990), 0.2)))
        assert found.direction == "rises" and found.recommended != "Flat"


def test_the_peak_of_a_random_walk_is_no_wild_row():
    walks = (np.exp(np.random.default_rng(seed).normal(0, 0.5, 80).cumsum()) for seed in SEEDS)
    assert not any("hides this" in verdict(1940 + np.arange(80), walk).reason for walk in walks)


def test_a_wild_row_in_a_wandering_series_is_still_found():
    x = np.arange(200)
    y = 0.2 * x + np.convolve(np.random.default_rng(0).normal(size=204), np.ones(5) / 5**0.5, "valid")
    y[120] += 500
    assert "row 120" in verdict(x, y).named_row


@pytest.mark.parametrize("sign", [1, -1])
def test_growth_that_never_slows_is_no_s_curve(sign):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, 100)
    comparison = cw.compare({"x": x, "y": rng.normal(20 + sign * 2 ** (x / 1.4), 4)}, "x", "y", cv=0)
    assert comparison.verdict.recommended == "Accelerating curve"
    assert f"{'above' if sign > 0 else 'below'} its baseline doubles" in comparison.verdict.reason
    (doubling,) = comparison.recommended.quantities.itertuples()
    assert doubling.low < 1.4 < doubling.high


def test_a_curve_that_has_collapsed_to_a_line_gets_no_credit_for_a_bend():
    x = np.arange(80.0)
    scores = verdict(x, (5 + x**2 / 5) * np.exp(np.random.default_rng(1).normal(0, 0.1, 80))).scores
    assert scores["Approach to a limit"] > scores["Straight line"] > scores["Quadratic"]


@pytest.mark.parametrize(("power", "expected"), [(1, "Straight line"), (0.75, "Log of both")])
def test_x_and_y_that_span_decades(power, expected):
    right = 0
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        x = 10 ** rng.uniform(-1, 3.5, 60)
        right += verdict(x, x**power * rng.lognormal(0, 0.6, 60)).recommended == expected
    assert right >= 17


def test_a_cubic_through_two_stray_rows_is_not_recommended():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, 50)
    assert verdict(np.r_[x, 400, 2500], np.r_[rng.normal(3 + 5 * x, 6), 3, 14]).recommended != "Cubic"


def test_the_headline_says_which_way_a_drifting_series_went():
    told = 0
    for seed in SEEDS:
        y = np.random.default_rng(seed).normal(size=60).cumsum()
        found = verdict(1950 + np.arange(60), y)
        if "chance drift" in found.headline:
            assert found.direction == "none" and ("went up" in found.headline) == (y[30:].mean() > y[:30].mean())
            told += 1
    assert told >= 3


def test_a_line_is_straight_though_its_relative_scatter_shrinks():
    for seed in range(5):
        rng = np.random.default_rng(seed)
        x = 10 ** rng.uniform(0, 3, 1000)
        share = x**-0.15
        assert verdict(x, rng.gamma(share**-2, x * share**2)).shape == "straight"
