"""Speed changes no answer: fits that go through a summary of the rows, against the same fits without one."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from simulated import bend

import curvewise as cw
from curvewise._contract.data import Data
from curvewise._numerics import influence, summary

N = 12_000
SHAPES = {
    "smooth": (lambda rng: rng.uniform(1, 10, N), lambda x: 3 + np.log(x), 0.3),
    "skewed": (lambda rng: rng.lognormal(0, 1.5, N), lambda x: 12 + np.log(x), 0.3),
    "low noise": (lambda rng: rng.uniform(1, 10, N), lambda x: 9 - 8 * np.exp(-0.5 * x), 1e-4),
    "stepped": (lambda rng: rng.uniform(1, 10, N), lambda x: 2.0 + 5 * (x > 4.321), 0.1),
    "fast cycles": (lambda rng: rng.uniform(1, 10, N), lambda x: 5 + 0.3 * np.sin(2 * np.pi * x * 80), 0.5),
}


def both_ways(monkeypatch, *arguments, **keywords):
    fast = cw.compare(*arguments, cv=3, **keywords)
    assert summary.summarise(fast.sample.data).is_summary
    monkeypatch.setattr(summary, "LEAST_ROWS_PER_BIN", 10**9)
    return fast, cw.compare(*arguments, cv=3, **keywords)


@pytest.mark.parametrize("shape", SHAPES)
def test_the_default_comparison(shape, monkeypatch):
    draw, truth, noise = SHAPES[shape]
    rng = np.random.default_rng(0)
    x = draw(rng)
    fast, plain = both_ways(monkeypatch, {"x": x, "y": truth(x) + rng.normal(0, noise, N)}, "x", "y")
    assert fast.verdict.recommended == plain.verdict.recommended
    assert fast.verdict.shortlist == plain.verdict.shortlist
    ours, theirs = (each.table.set_index("model") for each in (fast, plain))
    winner = plain.verdict.recommended
    assert ours.cv_rmse[winner] == pytest.approx(theirs.cv_rmse[winner], rel=1e-3)
    assert ours.sigma[winner] == pytest.approx(theirs.sigma[winner], rel=1e-8)
    # LOESS is interpolated between vertices, which a summary places a little differently. That shows where it misfits.
    is_local = ours.family == "loess"
    assert_allclose(ours.sigma[~is_local], theirs.sigma[ours.index[~is_local]], rtol=1e-3)
    assert_allclose(ours.sigma[is_local], theirs.sigma[ours.index[is_local]], rtol=3e-2)


@pytest.mark.parametrize(
    "keywords",
    [
        {"group": "g", "covariates": ["z", "kind"], "weights": "w"},
        {"y": "yes"},
        {"y": "unit", "distribution": "poisson"},
    ],
)
def test_groups_covariates_weights_and_other_responses(keywords, monkeypatch):
    data = bend(N).assign(z=lambda frame: frame.z + frame.x, yes=lambda frame: frame.y > 30)
    models = ["linear", "log", "log of=y", "poly degree=3", "spline knots=3,5,7"]
    fast, plain = both_ways(monkeypatch, data, **{"x": "x", "y": "y", **keywords}, models=models)
    assert_allclose(fast.table.cv_rmse, plain.table.cv_rmse, rtol=1e-5)
    assert_allclose(fast.table.sigma, plain.table.sigma, rtol=1e-6)


@pytest.mark.parametrize("model", ["gam", "loess span=0.4"])
def test_a_smoothers_robust_errors(model, monkeypatch):
    data = bend(2 * N).assign(y=lambda frame: frame.y + frame.x * np.random.default_rng(1).normal(size=2 * N))
    data.loc[0, "kind"], data.loc[1, "x"] = "rare", 14
    fast = cw.fit(data, "x", "y", model, group="g", covariates=["z", "kind"], weights="w")
    assert fast.influence.is_summarisable
    answers = fast.predict([1, 5, 13]), fast.coefficients
    monkeypatch.setattr(influence, "LEAST_ROWS_TO_SUMMARISE", 10**9)
    plain = replace(fast)
    assert not plain.influence.is_summarisable
    for ours, theirs in zip(answers, (plain.predict([1, 5, 13]), plain.coefficients), strict=True):
        assert_allclose(ours.std_error, theirs.std_error, rtol=1e-3)
        assert_allclose(ours.high - ours.low, theirs.high - theirs.low, rtol=1e-3)


@pytest.mark.parametrize("model", ["piecewise n_knots=2", "piecewise n_knots=2 jumps=true"])
@pytest.mark.parametrize("seed", range(3))
def test_several_knots_are_placed_as_on_all_the_rows(model, seed, monkeypatch):
    rng = np.random.default_rng(seed)
    x = rng.uniform(1, 10, N)
    y = np.abs(x - 3.3) - 2 * np.maximum(x - 7.1, 0) + ("jumps" in model) * ((x > 3.3) + 2.0 * (x > 7.1))
    data = {"x": x, "y": y + rng.normal(0, 0.3, N)}
    fast = cw.fit(data, "x", "y", model).stats.sse
    monkeypatch.setattr(summary, "LEAST_ROWS_PER_BIN", 10**9)
    assert fast == pytest.approx(cw.fit(data, "x", "y", model).stats.sse, rel=1e-9)


@pytest.mark.parametrize("curve", ["michaelis_menten", "logistic4", "asymptotic"])
def test_a_mechanistic_curve_and_its_errors(curve, monkeypatch):
    rng = np.random.default_rng(0)
    x, g = rng.uniform(0, 10, N), rng.integers(2, size=N)
    data = {"x": x, "g": g, "y": 1 + (5 + g) / (1 + np.exp(2 - x)) + rng.normal(0, 0.4, N)}
    fast = cw.fit(data, "x", "y", f"nls curve={curve}", group="g")
    assert fast.curve.root is not None
    monkeypatch.setattr(summary, "LEAST_ROWS_PER_BIN", 10**9)
    ours, theirs = fast.coefficients, cw.fit(data, "x", "y", f"nls curve={curve}", group="g").coefficients
    assert (np.abs(ours.estimate - theirs.estimate) < 1e-3 * theirs.std_error).all()
    assert_allclose(ours.std_error, theirs.std_error, rtol=1e-4)


@pytest.mark.parametrize("n_groups", [1, 2, 100])
@pytest.mark.parametrize("seed", range(5))
def test_rows_are_ordered_as_lexsort_orders_them(n_groups, seed):
    rng = np.random.default_rng(seed)
    x = [
        rng.normal(size=4096),
        rng.integers(-3, 3, 4096) * 1.0,
        rng.lognormal(0, 30, 4096),
        np.append(1e9 + rng.integers(50, size=4095) * np.spacing(1e9), -1e15),
        np.zeros(4096),
    ][seed]
    group = rng.integers(n_groups, size=4096)
    data = Data(x, group, np.empty((4096, 0)), x, np.ones(4096), n_groups)
    np.testing.assert_array_equal(data.order(), np.lexsort((x, group)))
