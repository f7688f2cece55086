"""Every kind of response, with every role, on a flat, a straight and a turning truth."""

import numpy as np
import pytest
from scipy import special

import curvewise as cw

RESPONSES = {
    "normal": lambda rng, level: rng.normal(level, 0.5),
    "binomial": lambda rng, level: rng.random(len(level)) < special.expit(2 * level),
    "poisson": lambda rng, level: rng.poisson(np.exp(1 + level)),
    "gamma": lambda rng, level: rng.gamma(4, np.exp(level) / 4),
}
ROLES = [{}, {"group": "g"}, {"group": "g", "covariates": ["z"]}, {"group": "g", "cluster": "u"}, {"weights": "w"}]
TRUTHS = {"none": lambda x: 0 * x, "rises": lambda x: x, "turns": lambda x: 1 - 2 * x**2}


@pytest.mark.parametrize("roles", ROLES, ids=lambda roles: "+".join(roles))
@pytest.mark.parametrize("distribution", RESPONSES)
def test_the_direction_is_found(distribution, roles):
    rng = np.random.default_rng(0)
    rows = np.arange(400)
    table = {"x": rng.uniform(-1, 1, 400), "z": rng.normal(size=400), "g": rows % 2, "u": rows // 5, "w": 1 + rows % 3}
    for direction, truth in TRUTHS.items():
        table["y"] = RESPONSES[distribution](rng, truth(table["x"]))
        verdict = cw.compare(table, "x", "y", distribution=distribution, cv=0, **roles).verdict
        # Among twenty flat truths one may well show a pattern by chance, but it must not be stated firmly.
        assert verdict.direction == direction or (direction == "none" and "evidence is weak" in verdict.headline)


def test_clustered_groups_with_hardly_a_row_to_spare():
    rows = np.arange(6)
    table = {"x": [1, 2, 4, 1, 3, 7], "y": [1.0, 3, 2, 5, 4, 9], "g": rows // 3, "u": rows % 3}
    assert cw.compare(table, "x", "y", group="g", cluster="u", cv=0).verdict.shape == "unclear"


def test_a_final_test_that_takes_every_change_in_y_is_refused():
    with pytest.raises(cw.CurvewiseError, match="leaves x or y with one value"):
        cw.compare({"x": np.arange(1990, 2020), "y": [5] * 28 + [6, 9]}, "x", "y", holdout=0.2)
