"""What the verdict says of cycles, and of waves that only imitate one."""

import numpy as np
import pytest

import curvewise as cw


def compare(x, y, **others):
    return cw.compare({"x": x, "y": y, **others}, "x", "y", group="g" if others else None, cv=0)


def test_the_wave_that_the_eye_sees_is_named_first():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 120, 600)
    comparison = compare(x, rng.normal(np.sin(2 * np.pi * x / 20) + 3 * np.sin(2 * np.pi * x / 5), 0.3))
    assert comparison.verdict.headline == "y moves in a cycle of about 5 units of x, within one of 20."
    found = comparison.recommended.quantities.set_index("term").estimate
    assert [found["period"], found["main_period"]] == pytest.approx([20, 5], rel=0.01)


@pytest.mark.parametrize(("other", "said"), [(3, "a cycle of about 3 units"), (5, "cycles of different lengths")])
def test_groups_share_a_period_only_when_they_have_the_same(other, said):
    rng = np.random.default_rng(0)
    x, group = rng.uniform(0, 60, 600), np.arange(600) % 2
    y = rng.normal(np.sin(2 * np.pi * x / np.where(group, other, 3)), 0.3)
    assert said in compare(x, y, g=group).verdict.headline


def test_a_wave_through_chance_differences_between_sizes_is_not_recommended():
    for seed in range(10):
        rng = np.random.default_rng(seed)
        size = np.repeat(np.arange(16, 56), 15)
        y = 600 / size + rng.normal(0, 1.5, 56)[size] + rng.normal(0, 1, 600)
        assert compare(size / 10, y).verdict.direction != "cycles"


def test_a_real_cycle_in_bunches_of_rows_is_still_found():
    rng = np.random.default_rng(0)
    x = np.repeat(np.arange(36), 10)
    comparison = compare(x, rng.normal(np.sin(2 * np.pi * x / 12)))
    assert (comparison.verdict.shape, comparison.verdict.direction) == ("curved", "cycles")
    assert comparison.recommended.curve.period == pytest.approx(12, abs=0.5)


def test_a_series_that_wanders_is_not_said_to_be_unchanging():
    y = np.convolve(np.random.default_rng(0).normal(size=609), np.ones(10), "valid")
    assert compare(np.arange(600), y).verdict.headline == "y wanders with x, with no clear evidence of a trend."
