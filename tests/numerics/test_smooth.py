import subprocess
import sys

import numpy as np
import pytest
from families import wavy
from scipy.optimize import minimize

from curvewise import plugin
from curvewise._numerics import summary


def smooth(x, y, **keywords):
    rows = wavy.data(x, y, **keywords)
    curve = plugin.penalised_smooth(rows)
    return curve, curve.predict(rows)


def test_groups_and_covariates_reach_the_optimum_of_reml_written_out_in_full():
    y = np.sin(wavy.x * (0.5 + 0.5 * wavy.g)) + (wavy.z - 3) ** 2 / 2 + 0.4 * wavy.e
    rows = wavy.data(wavy.x, y, group=wavy.g, covariates=wavy.z[:, None])
    curve = plugin.penalised_smooth(rows, smooth=[0])
    matrix, bends = curve.jacobian(rows), [each.columns[-(each.term.size - 2) :] for each in curve.details]

    def solve(logs):
        penalty = np.zeros(matrix.shape[1])
        for columns, log in zip(bends, logs, strict=True):
            penalty[columns] = np.exp(log)
        information = matrix.T @ matrix + np.diag(penalty)
        fitted = matrix @ np.linalg.solve(information, matrix.T @ y)
        spare = len(y) - (penalty == 0).sum()
        score = (
            spare * np.log(y @ (y - fitted)) + np.linalg.slogdet(information)[1] - np.log(penalty[penalty > 0]).sum()
        )
        return score, fitted, np.linalg.inv(information)

    ours = np.log([each.strength for each in curve.details])
    score, fitted, covariance = solve(ours)
    assert score == pytest.approx(
        minimize(lambda logs: solve(logs)[0], np.zeros(3), method="Nelder-Mead").fun, abs=0.01
    )
    np.testing.assert_allclose(curve.predict(rows), fitted, atol=1e-7)
    np.testing.assert_allclose(curve.root @ curve.root.T, covariance, atol=1e-7)
    assert curve.edf == pytest.approx(np.trace(matrix @ covariance @ matrix.T))


@pytest.mark.parametrize("x", [wavy.x, np.exp(2 * wavy.x), 1.7e9 + wavy.x, np.repeat([0.5, 1, 2], 5)])
def test_an_exact_line_costs_nothing_and_goes_on_straight(x):
    curve, _ = smooth(x, 3 + 2 * (x - x.min()))
    beyond = x.min() + np.ptp(x) * np.array([-5, 0.3, 7])
    assert curve.edf == pytest.approx(2, abs=1e-3)
    np.testing.assert_allclose(curve.predict(wavy.data(beyond, beyond)), 3 + 2 * (beyond - x.min()), rtol=1e-6)


def test_skewed_x_is_followed_where_the_rows_are_dense():
    rng = np.random.default_rng(0)
    x = np.exp(2 * rng.normal(size=500))
    assert np.std(smooth(x, np.log(x) + 0.3 * rng.normal(size=500))[1] - np.log(x)) < 0.1


@pytest.mark.parametrize("n", [1000, 20_000])
def test_the_basis_grows_for_cycles_that_twenty_functions_cannot_see(n):
    rng = np.random.default_rng(1)
    x, noise = rng.uniform(0, 1, n), 0.5 * rng.normal(size=n)
    truth = np.sin(2 * np.pi * 22 * x)
    assert np.std(smooth(x, truth + noise)[1] - truth) < 0.2
    assert smooth(x, x + noise)[0].details[0].term.size == 20


def test_noiseless_rows_are_followed_but_a_few_are_not_just_joined_up():
    assert np.abs(smooth(wavy.x, np.sin(wavy.x))[1] - np.sin(wavy.x)).max() < 1e-3
    for n in range(4, 10):
        assert n - smooth(wavy.x[:n], np.sin(wavy.x[:n]))[0].edf >= 1.999


@pytest.mark.parametrize("yes", [wavy.x > 5, abs(wavy.x - 5) < 2, wavy.x > 9.5])
def test_perfect_separation_gives_a_finite_curve_on_the_right_side(yes):
    curve, log_odds = smooth(wavy.x, yes, distribution="binomial")
    assert np.isfinite(curve.root).all()
    assert ((log_odds > 0) == yes).all()


def test_overdispersed_counts_are_not_read_as_wiggles():
    rng = np.random.default_rng(2)
    assert smooth(rng.uniform(0, 1, 400), rng.negative_binomial(2, 0.02, 400), distribution="poisson")[0].edf < 4


@pytest.mark.parametrize("distribution", ["normal", "binomial", "poisson", "gamma"])
def test_a_summary_gives_the_curve_that_its_rows_give(distribution, monkeypatch):
    rng = np.random.default_rng(3)
    x = rng.uniform(0, 10, 5000)
    mean = np.exp(np.sin(x))
    draws = [rng.normal(mean), rng.random(5000) < mean / 3, rng.poisson(mean), rng.gamma(2, mean / 2)]
    y = dict(zip(["normal", "binomial", "poisson", "gamma"], draws, strict=True))[distribution]
    summarised, values = smooth(x, y, distribution=distribution)
    monkeypatch.setattr(summary, "LEAST_ROWS_PER_BIN", 1000)
    exact, exact_values = smooth(x, y, distribution=distribution)
    assert summarised.edf == pytest.approx(exact.edf, abs=0.2)
    np.testing.assert_allclose(values, exact_values, atol=0.01)


@pytest.mark.parametrize("distribution", ["normal", "binomial"])
def test_a_covariate_that_repeats_x_is_refused(distribution):
    with pytest.raises(plugin.NotApplicable, match="repeats"):
        smooth(wavy.x, wavy.y > 0, covariates=2 * wavy.x[:, None], distribution=distribution)


def test_quantiles_of_a_summary_are_those_of_its_rows():
    rng, shares = np.random.default_rng(4), np.linspace(0, 1, 12)
    for x in (rng.lognormal(size=20_000), rng.integers(0, 5, 20_000)):
        points = plugin.summarise(wavy.data(x, rng.normal(size=len(x))))
        np.testing.assert_allclose(plugin.x_quantiles(points, shares), np.quantile(x, shares), rtol=0.01)


def test_the_plain_smooth_does_not_wait_for_pygam():
    code = """
import sys, pandas, curvewise
curvewise.fit(pandas.DataFrame({"x": range(9), "y": [1, 3, 2, 5, 4, 7, 6, 6, 9]}), x="x", y="y", model="gam")
assert "pygam" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)
