"""Time, repeated units and copies: how they are found, and what they do to folds and intervals."""

import numpy as np
import pandas as pd
import pytest
from scipy import linalg, signal

import curvewise as cw
from curvewise._analysis.structure import is_time_like, repeated_unit


@pytest.fixture
def rng():
    return np.random.default_rng(11)


def line(x, y, others=None, **keywords):
    return cw.fit({"x": x, "y": y, **(others or {})}, "x", "y", "linear", **keywords)


def arma(rng, n, carry=0.8, echo=0.0):
    return signal.lfilter([1, echo], [1, -carry], rng.normal(size=n + 200))[200:]


@pytest.mark.parametrize(
    ("x", "expected"),
    [
        (np.linspace(0, 1, 30), True),
        (np.delete(np.arange(60), [3, 4, 20]), True),
        (np.repeat(np.arange(1990, 2020), 3), True),
        ((2000 + np.arange(40) / 12).round(2), True),
        (pd.to_datetime(np.arange(30) ** 2, unit="D"), True),
        (np.repeat(np.arange(20), 3), False),
        (np.arange(6), False),
        (1.3 ** np.arange(30), False),
        (np.random.default_rng(0).uniform(size=50), False),
    ],
)
def test_what_is_time_like(x, expected, rng):
    assert is_time_like(line(x, rng.normal(size=len(x))).sample) is expected


@pytest.mark.parametrize(("carry", "echo"), [(0.8, 0.0), (0.9, -0.5), (0.5, 0.5)])
def test_serial_errors_match_the_closed_form(carry, echo, rng):
    x = np.arange(1500.0)
    impulse = signal.lfilter([1, echo], [1, -carry], np.eye(1, len(x))[0])
    covariance = linalg.toeplitz(np.correlate(impulse, impulse, "full")[len(x) - 1 :])
    pull = (x - x.mean()) / np.sum((x - x.mean()) ** 2)
    errors = [line(x, arma(rng, len(x), carry, echo)).slope(0)["std_error"][0] for _ in range(12)]
    assert np.mean(errors) == pytest.approx(np.sqrt(pull @ covariance @ pull), rel=0.1)


def test_a_long_series_is_pooled_without_losing_its_correlation(rng):
    x = np.arange(200_000.0)
    # An AR(1) with unit innovations has the long-run standard deviation 1/(1 − 0.8).
    expected = 5 / np.sqrt(np.sum((x - x.mean()) ** 2))
    assert line(x, arma(rng, len(x))).slope(0)["std_error"][0] == pytest.approx(expected, rel=0.1)


def test_rows_of_one_date_are_not_counted_as_independent(rng):
    days, level = pd.date_range("2022-01-01", periods=150), rng.normal(size=150)
    by_row = line(days.repeat(8), level.repeat(8) + rng.normal(0, 0.1, 1200)).slope(days[0])
    by_day = line(days, level, errors="classical").slope(days[0])
    assert by_row["std_error"][0] == pytest.approx(by_day["std_error"][0], rel=0.05)


def test_errors_are_serial_only_when_called_for_and_in_any_row_order(rng):
    x, y, order = np.arange(200.0), arma(rng, 200), rng.permutation(200)
    assert line(x, y).errors == "serial"
    pd.testing.assert_frame_equal(line(x[order], y[order]).coefficients, line(x, y).coefficients)
    assert line(x, y, errors="robust").errors == "robust"
    assert sum(line(x, rng.normal(size=200)).errors == "serial" for _ in range(30)) <= 2


def test_a_trend_under_serial_noise_is_covered(rng):
    x = np.arange(300.0)
    slopes = pd.concat([line(x, arma(rng, 300)).slope(0) for _ in range(150)])
    assert 0.9 <= ((slopes["low"] < 0) & (slopes["high"] > 0)).mean() <= 0.99


def test_new_rows_follow_a_fanning_spread(rng):
    x = rng.uniform(1, 10, 2000)
    table = line(x, rng.normal(x, x / 5)).predict([2, 9], interval="prediction")
    assert ((table["high"] - table["low"]) / 2).tolist() == pytest.approx([1.96 * 0.4, 1.96 * 1.8], rel=0.15)


@pytest.mark.parametrize("n", [40, 5000])
def test_copies_count_once(n, rng):
    x = rng.uniform(1, 10, n)
    y = rng.normal(x).round(2)
    once, twice = line(x, y), line(np.tile(x, 2), np.tile(y, 2))
    pd.testing.assert_frame_equal(twice.coefficients, once.coefficients, rtol=0.01)
    assert twice.stats.n == 2 * n
    assert "exact copies" in twice.sample.notes[0]
    assert not line(np.tile(x, 2), np.tile(y, 2), errors="classical").sample.notes


def test_a_series_pasted_twice_keeps_its_serial_errors(rng):
    x, y = np.arange(200.0), arma(rng, 200)
    pd.testing.assert_frame_equal(line(np.tile(x, 2), np.tile(y, 2)).slope(0), line(x, y).slope(0), rtol=0.02)


def test_ties_by_chance_are_not_copies(rng):
    x = np.repeat(np.arange(1.0, 11), 40)
    ratings, rounded = rng.integers(1, 6, 400), rng.normal(10 * x, 0.7).round()
    floored = np.maximum(rng.normal(x - 8, 0.5), 0)
    assert [line(x, y).errors for y in (ratings, rng.poisson(x), rounded, floored)] == ["robust"] * 4


def test_a_repeated_unit_is_told_from_other_columns(rng):
    unit = np.arange(300) // 10
    x = rng.uniform(1, 10, 30)[unit] + rng.normal(0, 0.2, 300)
    age = rng.normal(40, 6, 300).round()
    y = x + rng.normal(size=30)[unit] + rng.normal(size=300) + age / 6
    others = {"age": age, "band": pd.cut(x, 8).astype(str), "grade": pd.cut(y, 6).astype(str), "row": np.arange(300)}
    others["colour"] = rng.choice(list("abcdefgh"), 300)
    assert repeated_unit(line(x, y, others)) is None
    others["farm"] = [f"farm {each}" for each in unit]
    assert repeated_unit(line(x, y, others)) == "farm"
    assert repeated_unit(line(x, y, others, cluster="farm")) is None


def folds(x, y, others=None, **keywords):
    arena = cw.compare({"x": x, "y": y, **(others or {})}, "x", "y", models="linear", cv=5, **keywords).arena
    return arena.folds, arena.sample


def test_folds_follow_the_data(rng):
    x, white, unit = np.arange(100.0), rng.normal(size=100), np.arange(100) % 20
    assert folds(x, np.sin(x / 30) + white / 10)[0].kind == "rows"
    for series in ((x, arma(rng, 100)), (x + 1900, white), (pd.date_range("2020-01-01", periods=100), white)):
        assert folds(*series)[0].of_row.tolist() == np.repeat(np.arange(5), 20).tolist()
    for found, sample in (
        folds(x, white, {"unit": unit}, cluster="unit"),
        folds(np.tile(x**2, 2), np.tile(white, 2)),
    ):
        assert found.count == 5
        assert (pd.Series(found.of_row).groupby(sample.cluster).nunique() == 1).all()


def test_an_ordinary_category_is_not_taken_for_a_repeated_unit():
    rng = np.random.default_rng(0)
    kind = np.repeat(np.arange(6), 15)
    x = 50 + 35 * kind + rng.uniform(0, 70, 90)
    y = 3000 / x + rng.normal(0, 2, 6)[kind] + rng.normal(0, 2, 90)
    verdict = cw.compare({"x": x, "y": y, "type": np.array(list("abcdef"))[kind]}, "x", "y", cv=0).verdict
    assert verdict.shape == "curved"
    assert "cluster" not in " ".join([verdict.reason, *verdict.notes])


def test_answers_picked_from_a_list_are_not_copies(rng):
    rating = rng.integers(1, 6, 1500)
    amount = np.array([0, 2, 5, 20, 50, 100, 250])[np.clip(np.round(rng.normal(2 + rating / 3, 2)), 0, 6).astype(int)]
    assert line(rating, amount).errors == "robust"
    assert cw.compare({"x": rating, "y": amount}, "x", "y", cv=0).verdict.direction == "rises"
