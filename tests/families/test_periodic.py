import numpy as np
import pandas as pd
import pytest
from scipy import optimize

import curvewise as cw
from curvewise import plugin
from curvewise_plugins.periodic.periodogram import _power, periodogram
from curvewise_plugins.periodic.reading import Reading
from curvewise_plugins.periodic.sentences import chance_of_noise


def fit(x, y, settings=None, columns=None, **options):
    rows = pd.DataFrame({"x": x, "y": y, **(columns or {})})
    return cw.fit(rows, x="x", y="y", model=cw.model("periodic", **options), **(settings or {}))


def named(result):
    return result.quantities.set_index("term")


def said(result):
    return " ".join(result.interpret())


def wave(x, period, phase=0.0):
    return np.cos(2 * np.pi * (x - phase) / period)


def design(x, period, harmonics=1, trend=0):
    angles = np.outer(2 * np.pi * x / period, np.arange(1, harmonics + 1))
    return np.column_stack([np.vander(x, trend + 1), np.cos(angles), np.sin(angles)])


def sse(matrix, y, weights=1.0):
    root = np.sqrt(weights * np.ones(len(y)))
    return np.sum((root * (y - matrix @ np.linalg.lstsq(matrix * root[:, None], y * root)[0])) ** 2)


def test_the_periodogram_is_least_squares_at_each_frequency():
    rng = np.random.default_rng(0)
    x, weights = np.sort(rng.choice(200, 60, replace=False)).astype(float), rng.uniform(0.5, 2, 60)
    y = wave(x, 9) + rng.normal(size=60)
    y -= np.average(y, weights=weights)
    spectrum = periodogram(x, y, weights, 0.01, 0.25)
    frequencies = spectrum.frequencies(np.arange(len(spectrum.gains)))[1:-1:5]
    direct = [weights @ y**2 - sse(design(x, 1 / frequency), y, weights) for frequency in frequencies]
    assert spectrum.gains[1:-1:5].astype(float) * spectrum.scale == pytest.approx(direct, rel=1e-3, abs=1e-3)


@pytest.mark.parametrize("seed", range(6))
def test_the_period_is_the_global_optimum_with_weights_a_trend_and_a_covariate(seed):
    rng = np.random.default_rng(seed)
    x, z, weights = np.sort(rng.uniform(0, 50, 40)), rng.normal(size=40), rng.uniform(0.5, 2, 40)
    y = 0.4 * seed * wave(x, rng.uniform(3, 20)) + 0.1 * x + z + rng.normal(size=40)
    result = fit(x, y, {"weights": "w", "covariates": ["z"]}, {"w": weights, "z": z}, harmonics=1, trend=1)
    frequencies = np.linspace(2 / np.ptp(x), 0.5 / np.median(np.diff(x)), 700)
    best = min(sse(np.column_stack([design(x, 1 / each, trend=1), z]), y, weights) for each in frequencies)
    assert result.stats.sse <= best * (1 + 1e-7)
    assert result.stats.edf == 6
    assert result.curve.search_cost == pytest.approx(2 * np.log(10))


def test_an_exact_cycle_is_recovered_with_no_needless_terms():
    x = np.random.default_rng(1).uniform(0, 60, 80)
    result = fit(x, 5 + 0.2 * x + 3 * wave(x, 7.3, 9) + wave(x, 3.65, 9))
    first_peak = 9 + 7.3 * np.ceil((x.min() - 9) / 7.3)
    assert named(result).estimate.tolist() == pytest.approx([7.3, 3, first_peak], rel=1e-6)
    assert result.stats.edf == 7


def test_standard_errors_match_nonlinear_least_squares():
    rng = np.random.default_rng(2)
    x = np.linspace(100, 160, 90)
    y = 2 * wave(x, 11, 104) + rng.normal(0, 0.5, 90)
    found = named(fit(x, y, {"errors": "classical"}, harmonics=1, trend=0))
    solved, covariance = optimize.curve_fit(lambda x, p, a, at, c: c + a * wave(x, p, at), x, y, [11, 2, 104, 0])
    assert found.estimate.tolist() == pytest.approx(solved[:3], rel=1e-6)
    assert found.std_error.tolist() == pytest.approx(np.sqrt(np.diag(covariance))[:3], rel=1e-3)
    assert found.high["period"] - found.low["period"] == pytest.approx(2 * 1.988 * found.std_error["period"], rel=0.03)
    assert found.p_value.isna().all()


def test_a_known_period_is_plain_regression_on_sines_and_cosines_of_x():
    x = np.arange(2001, 2049.0)
    y = wave(x, 12, 5) + np.random.default_rng(3).normal(size=48)
    result = fit(x, y, period=12, harmonics=2, trend=1)
    found = result.coefficients.set_index("term").estimate[["x", "intercept", "cos_1", "cos_2", "sin_1", "sin_2"]]
    assert found.tolist() == pytest.approx(np.linalg.lstsq(design(x, 12, 2, 1), y)[0], rel=1e-6)
    assert result.curve.search_cost == 0 and result.curve.period == pytest.approx(12)


@pytest.mark.parametrize("harmonics", ["auto", 1, 2, 3])
@pytest.mark.parametrize("seed", range(3))
def test_a_cycle_across_a_gap_is_neither_an_alias_nor_a_multiple(harmonics, seed):
    x = np.r_[0:30, 60:90].astype(float)
    y = 2 * np.sin(2 * np.pi * x / 7 + 4) + np.random.default_rng(seed).normal(0, 0.2, 60)
    assert named(fit(x, y, harmonics=harmonics)).estimate["period"] == pytest.approx(7, abs=0.02)


@pytest.mark.parametrize("seed", range(8))
def test_a_slow_cycle_on_a_trend_across_a_gap_is_no_worse_by_bic_than_the_truth(seed):
    rng = np.random.default_rng(seed)
    x, period = np.r_[0:100, 200:300].astype(float), rng.uniform(60, 145)
    y = wave(x, period, rng.uniform(0, 99)) + 0.6 * wave(x, period / 2) + x / 100 + rng.normal(0, 0.05, 200)
    found = fit(x, y).stats
    assert 200 * np.log(found.sse / sse(design(x, period, 2, 1), y)) + (found.edf - 7) * np.log(200) <= 0


def test_periods_that_a_long_gap_cannot_tell_apart_are_named():
    x = np.r_[0:25, 700:725].astype(float)
    result = fit(x, wave(x, 7) + np.random.default_rng(4).normal(0, 0.4, 50))
    assert "cannot tell this period from" in said(result)
    assert named(result).low["period"] < 7 < named(result).high["period"]


@pytest.mark.parametrize(
    ("period", "pattern"),
    [
        (10, lambda x: 0.5 * wave(x, 10) + 2 * wave(x, 5)),
        (7, lambda x: 4.0 * (x % 7 == 5)),
        (4, lambda x: np.array([0.0, 3, 1, 5])[x % 4]),
        (2, lambda x: 2.0 * (x % 2)),
    ],
    ids=["stronger second harmonic", "one day a week", "quarters", "alternating"],
)
@pytest.mark.parametrize("known", [False, True])
def test_patterns_that_are_not_plain_waves(period, pattern, known):
    x = np.arange(84)
    result = fit(x, pattern(x) + np.random.default_rng(5).normal(0, 0.2, 84), period=period if known else "auto")
    assert named(result).estimate["period"] == pytest.approx(period, rel=0.005)
    assert result.predict(x).estimate.to_numpy() == pytest.approx(pattern(x), abs=0.3)
    assert np.abs(result.predict(x[:-1] + 0.5).estimate).max() < 6


@pytest.mark.parametrize("even", [True, False])
def test_a_weak_cycle_repeated_thousands_of_times_is_found_in_every_fold(even):
    rng = np.random.default_rng(6)
    x = np.arange(20_000.0) if even else rng.uniform(0, 20_000, 20_000)
    rows = pd.DataFrame({"x": x, "y": 0.3 * wave(x, 9.37) + rng.normal(size=20_000)})
    comparison = cw.compare(rows, x="x", y="y", models=["periodic"])
    result = comparison.fits["Cycle"]
    assert named(result).estimate["period"] == pytest.approx(9.37, rel=3e-5)
    assert comparison.table.cv_rmse[0] == pytest.approx(result.stats.sigma, rel=1e-3)  # without the cycle, 2% more


def test_folds_follow_a_cycle_in_a_finer_summary():
    rng = np.random.default_rng(7)
    x = rng.uniform(0, 1000, 20_000)
    rows = pd.DataFrame({"x": x, "y": 0.3 * wave(x, 3.1) + rng.normal(size=20_000)})
    comparison = cw.compare(rows, x="x", y="y", models=["periodic", cw.model("periodic", period=3.1)])
    assert comparison.table.cv_rmse.tolist() == pytest.approx([comparison.fits["Cycle"].stats.sigma] * 2, rel=1e-3)


@pytest.mark.parametrize(("shift", "stretch", "size"), [(1.7e9, 86_400, 1e12), (0, 1e-9, 1e-9)])
def test_units_origin_and_row_order_do_not_matter(shift, stretch, size):
    rng = np.random.default_rng(8)
    x = rng.uniform(0, 50, 80).round(1)
    y, order = wave(x, 6) + (x / 30) ** 2 + rng.normal(0, 0.3, 80), rng.permutation(80)
    moved = fit(shift + stretch * x[order], size * (y[order] + 1000))
    assert moved.stats.sse / size**2 == pytest.approx(fit(x, y).stats.sse, rel=1e-6)


def test_groups_have_their_own_periods_and_share_the_covariate():
    rng = np.random.default_rng(9)
    x, later = rng.uniform(0, 50, 120), np.arange(120) >= 60
    z = wave(x, 5) + rng.normal(size=120)
    y = 2 * wave(x, np.where(later, 8, 5)) + z + rng.normal(0, 0.5, 120)
    columns = {"g": np.where(later, "b", "a"), "z": z}
    result = fit(x, y, {"group": "g", "covariates": ["z"]}, columns, harmonics=1, trend=0)

    def cost(periods):
        own = [design(x, period) * rows[:, None] for period, rows in zip(periods, (~later, later), strict=True)]
        return sse(np.column_stack([*own, z]), y)

    best = optimize.minimize(cost, [5, 8], method="Powell", bounds=[(4.9, 5.1), (7.8, 8.2)], tol=1e-10)
    assert result.stats.sse == pytest.approx(best.fun, rel=1e-5)


@pytest.mark.parametrize("distribution", ["binomial", "poisson", "gamma"])
def test_other_responses_are_a_plain_wave_on_their_own_scale(distribution):
    rng = np.random.default_rng(10)
    x = rng.uniform(0, 100, 600)
    linear = 0.5 + 1.5 * wave(x, 13)
    draws = {
        "binomial": rng.binomial(1, 1 / (1 + np.exp(-linear))),
        "poisson": rng.poisson(np.exp(linear)),
        "gamma": rng.gamma(3, np.exp(linear) / 3),
    }
    result = fit(x, draws[distribution], {"distribution": distribution})
    found = named(result)
    assert result.stats.edf == 4
    assert (abs(found.estimate - [13, 1.5, 0]) < 3 * found.std_error).iloc[:2].all()
    assert "evidence of a cycle is clear" in said(result)


@pytest.mark.parametrize("fans_out", [False, True])
def test_noise_is_seldom_called_a_cycle(fans_out):
    rng, p_values = np.random.default_rng(11), []
    for _ in range(80):
        x = rng.uniform(1, 10, 100)
        result = fit(x, rng.normal(size=100) * np.exp(0.4 * x * fans_out))
        p_values.append(chance_of_noise(Reading(result.groups[0])))
    assert np.mean(np.array(p_values) < 0.05) <= 0.075
    assert "no clear evidence of a cycle" in result.interpret()[0] and "peaks" not in said(result)


def test_co2_has_a_yearly_cycle_on_a_rising_trend():
    result = cw.fit(cw.example("co2"), x="date", y="co2", model="periodic")
    assert named(result).estimate["period"] == pytest.approx(365.25, abs=0.5)
    assert "yearly cycle" in result.interpret()[0] and "peaks in May" in result.interpret()[0]
    assert "rising trend" in said(result)


@pytest.mark.parametrize(
    ("every", "count", "period", "peak", "words"),
    [
        ("D", 1500, 365.2425, "2021-05-15", "peaks in mid-May"),
        ("D", 90, 7, "2021-01-08 21:00", "peaks on Saturdays"),
        ("h", 240, 1, "2021-01-02 14:00", "peaks around 14:00"),
    ],
)
def test_peaks_are_said_in_the_calendars_words(every, count, period, peak, words):
    dates = pd.date_range("2021-01-01", periods=count, freq=every)
    days = ((dates - pd.Timestamp(peak)) / pd.Timedelta(days=1)).to_numpy()
    result = fit(dates, wave(days, period) + np.random.default_rng(12).normal(0, 0.1, count))
    assert words in result.interpret()[0]
    panels = [each for each in result.groups[0].call("plot") if isinstance(each, plugin.Panel)]
    assert [panel.title for panel in panels] == ["Folded cycle", "Periodogram"]
    assert all(len(panel.draw().to_dict()["layer"]) == 2 for panel in panels)


def test_days_that_tie_are_named_together_and_a_plateau_is_not_named():
    dates = pd.date_range("2021-01-04", periods=140)
    y = 10 - 5 * (dates.day_of_week >= 5) + np.random.default_rng(14).normal(0, 0.5, 140)
    opening = fit(dates, y).interpret()[0]
    assert "weekly cycle" in opening and "Saturdays" in opening and "Sundays" in opening and "peaks" not in opening


def test_a_peak_in_a_part_of_the_cycle_without_rows_is_a_guess():
    rng = np.random.default_rng(13)
    x = rng.integers(0, 20, 100) + rng.uniform(0.25, 0.75, 100)
    assert "peak is a guess" in said(fit(x, wave(x, 1) + rng.normal(0, 0.1, 100), period=1))


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        (np.arange(12.0), {"period": 0}, "more than 0"),
        (np.arange(12.0), {"period": 1}, "too few different points of the cycle"),
        (np.arange(12.0), {"period": 3, "harmonics": 2}, "too few different points of the cycle"),
        (np.repeat([0.5, 1, 2], 4), {}, "six distinct x"),
    ],
)
def test_refusals_name_their_cause(x, options, message):
    with pytest.raises(cw.CurvewiseError, match=message):
        fit(x, np.sin(np.arange(12.0)), **options)


@pytest.mark.parametrize("size", [32, 2 * 3**7, 2 * 5**5, 86_400])
def test_the_power_in_short_transforms_is_that_of_one_long_one(size):
    values = np.random.default_rng(0).normal(size=size).astype(np.float32)
    expected = np.abs(np.fft.rfft(values.astype(float))[: size // 4 + 1]) ** 2
    np.testing.assert_allclose(_power(values, len(expected)), expected, atol=1e-4 * expected.mean())
