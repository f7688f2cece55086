"""Weights that stand for a population, and weights that stand for precision."""

import numpy as np
import pytest
from scipy import special

import curvewise as cw


def shapes(draw):
    found = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        x, weights = rng.uniform(-1, 1, 1500), rng.lognormal(0, 1, 1500)
        found.append(cw.compare({"x": x, "y": draw(rng, x, weights), "w": weights}, "x", "y", weights="w", cv=0))
    return [each.verdict.shape for each in found]


@pytest.mark.parametrize(
    "draw", [lambda rng, x, _: rng.normal(x), lambda rng, x, _: rng.random(len(x)) < special.expit(x)]
)
def test_heavy_rows_of_a_survey_do_not_bend_a_line(draw):
    assert shapes(draw).count("straight") >= 9


def test_precise_rows_keep_their_worth():
    assert shapes(lambda rng, x, weights: rng.normal(x + 0.45 * x**2, weights**-0.5)).count("curved") >= 9
