"""Verdicts and differences where many groups, or few events, make chance look like a finding."""

import numpy as np
import pytest
from scipy import special, stats

import curvewise as cw

SEEDS = range(6)


def grouped(truth, sizes, seed):
    rng = np.random.default_rng(seed)
    group = np.repeat(np.arange(len(sizes)), sizes)
    x = rng.uniform(0, 10, len(group))
    return {"x": x, "g": group, "y": rng.normal(truth(x) + rng.normal(0, 0.5, len(sizes))[group])}


def verdicts(truth, sizes):
    return [cw.compare(grouped(truth, sizes, seed), "x", "y", group="g", cv=0).verdict for seed in SEEDS]


@pytest.mark.parametrize(("slope", "shape"), [(0, "flat"), (0.1, "straight")])
def test_a_search_in_each_of_many_groups_finds_no_step(slope, shape):
    assert {each.shape for each in verdicts(lambda x: slope * x, [150] * 20)} == {shape}


def test_a_trend_that_small_groups_share_is_found():
    assert {each.direction for each in verdicts(lambda x: -0.12 * x, [10] * 30)} == {"falls"}


def test_the_course_depends_on_the_group_only_when_the_shapes_differ():
    assert not any("depends on" in each.headline for each in verdicts(lambda x: 0.04 * (x - 5.5) ** 2, [100] * 3))
    opposed = verdicts(lambda x: 0.3 * x * np.repeat([1, -1], 100), [100] * 2)
    assert all("depends on g" in each.headline for each in opposed)


def test_a_small_group_whose_period_is_lost_in_noise_does_not_differ():
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        x, group = rng.uniform(0, 10, 1020), np.repeat([0, 1, 2], [500, 500, 20])
        fit = cw.fit({"x": x, "g": group, "y": rng.normal(np.sin(2.5 * x))}, "x", "y", "periodic", group="g")
        assert fit.test_groups().p_value[0] > 0.05


def test_an_s_curve_in_counts_is_no_cycle():
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        x = rng.uniform(0, 10, 20_000)
        counts = rng.poisson(np.exp(1 + 1.5 * special.expit(1.5 * (x - 5))))
        verdict = cw.compare({"x": x, "y": counts}, "x", "y", distribution="poisson", cv=0).verdict
        assert verdict.direction == "rises" and verdict.recommended != "Cycle"


@pytest.mark.parametrize("distribution", ["binomial", "poisson"])
@pytest.mark.parametrize("events", [0, 1])
def test_a_small_group_with_hardly_an_event_does_not_differ(distribution, events):
    rng = np.random.default_rng(0)
    x, y = rng.uniform(0, 10, 3030), np.r_[rng.random(3000) < 0.04, np.arange(30) < events].astype(int)
    assert stats.fisher_exact([[y[:3000].sum(), 3000 - y[:3000].sum()], [events, 30 - events]]).pvalue > 0.5
    data = {"x": x, "y": y, "g": np.repeat(["a", "b"], [3000, 30])}
    fit = cw.fit(data, "x", "y", "linear", group="g", distribution=distribution)
    (difference,) = fit.compare_groups(5).itertuples()
    assert difference.low < 0 < difference.high and difference.p_value > 0.05
    assert fit.coefficients.query("group == 'b' and term == 'x'").p_value.item() > 0.05


def test_calendar_years_are_not_measured_from_zero():
    years = np.arange(1999, 2024)
    growth = np.exp(np.random.default_rng(0).normal(0.1 * (years - 1999), 0.1))
    fits = cw.compare({"year": years, "y": growth}, "year", "y", cv=0).fits
    assert [label for label in fits if label.startswith("Log")] == ["Log of y"]
    assert "Michaelis–Menten" not in fits and "Approach to a limit" in fits
