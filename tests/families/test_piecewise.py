import tracemalloc
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import curvewise as cw

FORMS = [
    (False, "none"),
    (False, "first"),
    (False, "last"),
    (True, "none"),
    (True, "first"),
    (True, "last"),
    (True, "all"),
]


def fit(x, y, settings=None, columns=None, **options):
    rows = pd.DataFrame({"x": x, "y": y, **(columns or {})})
    return cw.fit(rows, x="x", y="y", model=cw.model("piecewise", **options), **(settings or {}))


def named(result):
    return result.quantities.set_index("term")


def said(result):
    return " ".join(result.interpret())


def design(x, knots, jumps=False, flat="none"):
    """Written from the definition, with no code in common with the family."""
    columns = [np.ones(len(x)), *([x] if flat == "none" else [])]
    for knot in knots:
        columns += [] if flat == "all" else [np.minimum(x - knot, 0) if flat == "last" else np.maximum(x - knot, 0)]
        columns += [x >= knot] if jumps else []
    return np.column_stack(columns)


def sse(matrix, y, weights=1.0):
    root = np.sqrt(weights * np.ones(len(y)))
    solved, _, rank, _ = np.linalg.lstsq(matrix * root[:, None], y * root)
    return np.sum((root * (y - matrix @ solved)) ** 2) if rank == matrix.shape[1] else np.inf


def deviance(matrix, y, distribution):
    import statsmodels.api as sm

    links = {"gamma": sm.families.Gamma(sm.families.links.Log())}
    family = links.get(distribution) or getattr(sm.families, distribution.title())()
    return sm.GLM(y, matrix, family).fit().deviance


def midpoints(x):
    distinct = np.unique(x)
    return (distinct[1:] + distinct[:-1]) / 2


@pytest.mark.parametrize(("jumps", "flat"), FORMS)
@pytest.mark.parametrize("seed", range(3))
def test_one_knot_is_the_global_optimum_with_ties_weights_and_a_covariate(jumps, flat, seed):
    rng = np.random.default_rng(seed)
    x = rng.lognormal(0, 0.7, 30).round(1)
    z, weights = x + rng.normal(size=30), rng.uniform(0.3, 3, 30)
    y = np.abs(x - 1.2) + z + rng.normal(0, 0.3 + seed, 30)
    result = fit(x, y, {"covariates": ["z"], "weights": "w"}, {"z": z, "w": weights}, jumps=jumps, flat=flat)

    def cost(knot):
        return sse(np.column_stack([design(x, [knot], jumps, flat), z]), y, weights)

    places = midpoints(x) if jumps else np.union1d(x, np.linspace(x.min(), x.max(), 300))[1:]
    assert result.stats.sse <= min(map(cost, places)) * (1 + 1e-10)
    assert result.stats.sse == pytest.approx(cost(named(result).estimate["knot_1"]), rel=1e-9)


def test_a_knot_between_rows_is_where_the_two_lines_cross():
    x = np.arange(10.0)
    found = named(fit(x, 1 + 2 * x - 3 * np.maximum(x - 4.37, 0))).estimate
    assert found.to_dict() == pytest.approx({"knot_1": 4.37, "slope_1": 2, "slope_2": -1, "slope_change_1": -3})


@pytest.mark.parametrize(("jumps", "flat"), FORMS)
def test_two_knots_are_no_worse_than_every_pair(jumps, flat):
    rng = np.random.default_rng(5)
    x = np.sort(rng.uniform(0, 10, 18))
    y = np.sin(x) + rng.normal(0, 0.5, 18)
    places = midpoints(x) if jumps else np.union1d(x[1:], midpoints(x))
    best = min(sse(design(x, pair, jumps, flat), y) for pair in combinations(places, 2))
    assert fit(x, y, n_knots=2, jumps=jumps, flat=flat).stats.sse <= best * (1 + 1e-9)


@pytest.mark.parametrize("n", [60, 5_000])
def test_four_knots_are_recovered_exactly_without_noise(n):
    x, knots = np.linspace(0, 10, n), [1.53, 4.01, 5.27, 8.4]
    y = design(x, knots) @ [0, 1, -2, 3, -4, 2.5]
    assert named(fit(x, y, n_knots=4)).estimate.filter(like="knot").tolist() == pytest.approx(knots, abs=1e-6)


@pytest.mark.parametrize("knots", [[], [5], [3, 7], [2, 5, 8]])
@pytest.mark.parametrize("flat", ["none", "all"])
def test_the_number_of_knots_is_chosen(knots, flat):
    rng = np.random.default_rng(1)
    x = rng.uniform(0, 10, 150)
    matrix = design(x, knots, flat == "all", flat)
    y = matrix @ (2.0 * (-1) ** np.arange(matrix.shape[1])) + rng.normal(0, 0.3, 150)
    found = named(fit(x, y, n_knots="auto", flat=flat)).estimate.filter(like="knot")
    assert found.tolist() == pytest.approx(knots, abs=0.3)


def test_slopes_changes_and_the_jump_at_a_given_knot_match_two_separate_lines():
    rng = np.random.default_rng(2)
    x = np.arange(20.0)
    y = 3 + x - 2 * np.maximum(x - 10, 0) + 4 * (x >= 10) + rng.normal(size=20)
    before, after = np.polyfit(x[:10], y[:10], 1), np.polyfit(x[10:], y[10:], 1)
    found = named(fit(x, y, knots=[10], jumps=True))
    jump = np.polyval(after - before, 10)  # at the knot, not at x = 0
    expected = {"slope_1": before[0], "slope_2": after[0], "slope_change_1": after[0] - before[0], "jump_1": jump}
    assert found.estimate.drop("knot_1").to_dict() == pytest.approx(expected)
    assert found.p_value.drop("knot_1").notna().all()


def test_nothing_that_a_search_chose_gets_a_t_test():
    rng = np.random.default_rng(3)
    x, z = rng.uniform(0, 10, 50), rng.normal(size=50)
    result = fit(x, np.abs(x - 5) + z + rng.normal(size=50), {"covariates": ["z"]}, {"z": z}, jumps=True)
    assert result.quantities.p_value.isna().all()
    assert result.coefficients.dropna(subset="p_value").term.tolist() == ["z"]
    assert result.stats.edf == 6


@pytest.mark.parametrize("flat", ["none", "first", "last"])
def test_standard_errors_allow_for_the_knot_as_nonlinear_least_squares_does(flat):
    rng = np.random.default_rng(4)
    x = np.linspace(0, 10, 41)
    y = design(x, [4.1], flat=flat).sum(axis=1) + rng.normal(0, 0.05, 41)
    found = fit(x, y, {"errors": "classical"}, flat=flat).coefficients.set_index("term")
    start = [4.1, 1, 1, 1][: 3 + (flat == "none")]
    solved, covariance = optimize.curve_fit(lambda x, knot, *b: design(x, [knot], flat=flat) @ b, x, y, start)
    assert found.estimate["knot_1"] == pytest.approx(solved[0])
    errors = np.sqrt(np.diag(covariance))[[0, -1]]
    assert found.std_error[["knot_1", "slope_change_1"]].tolist() == pytest.approx(errors, rel=1e-4)


def test_the_knots_interval_ends_where_the_profile_reaches_the_stricter_f_quantile():
    rng = np.random.default_rng(6)
    x = rng.uniform(0, 10, 60)
    y = x - 1.5 * np.maximum(x - 5, 0) + rng.normal(0, 0.7, 60)
    result = fit(x, y, {"errors": "classical"})
    limit = result.stats.sse * (1 + stats.f.ppf(0.97, 1, 56) / 56)
    knot = named(result).loc["knot_1"]
    assert [sse(design(x, [end]), y) for end in (knot.low, knot.high)] == pytest.approx([limit, limit], rel=1e-3)


@pytest.mark.parametrize("flat", ["none", "all"])
def test_the_knots_interval_covers_it(flat):
    rng, covered = np.random.default_rng(7), []
    for _ in range(120):
        x = rng.uniform(1, 10, 100)
        y = (1.5 * (x >= 5) if flat == "all" else x - 1.5 * np.maximum(x - 5, 0)) + rng.normal(size=100)
        knot = fit(x, y, flat=flat).groups[0].quantity("knot_1")
        covered.append(knot.low <= 5 <= knot.high)
    assert np.mean(covered) >= 0.92


@pytest.mark.parametrize("flat", ["none", "all"])
def test_noise_that_fans_out_is_seldom_called_a_break(flat):
    rng, claims = np.random.default_rng(8), []
    for _ in range(80):
        x = rng.uniform(1, 10, 100)
        y = x * (flat == "none") + rng.normal(size=100) * np.exp(0.4 * x)
        claims.append("no clear evidence of a break" not in fit(x, y, flat=flat).groups[0].call("interpret")[0])
    assert np.mean(claims) <= 0.075


def test_a_straight_line_has_no_break_and_no_limits_to_its_knot():
    x = np.arange(40.0)
    result = fit(x, x + np.tile([0.3, -0.3], 20))
    assert "no clear evidence of a break" in result.interpret()[0]
    assert named(result).loc["knot_1", ["low", "high"]].tolist() == [-np.inf, np.inf]


def test_a_step_through_a_steady_rise_is_not_called_sudden():
    x = np.random.default_rng(9).uniform(0, 10, 80)
    assert "may be gradual" in said(fit(x, x + np.sin(50 * x), flat="all"))


def test_a_bend_fitted_with_a_jump_is_not_said_to_jump():
    x = np.linspace(0, 10, 80)
    y = 3 * np.abs(x - 4) + np.random.default_rng(17).normal(0, 0.3, 80)
    assert "no clear evidence of a jump" in said(fit(x, y, jumps=True))


def test_one_odd_row_at_the_edge_is_not_a_break():
    x = np.arange(30.0)
    y = x + np.random.default_rng(18).normal(size=30) + 10 * (x == 29)
    assert "odd row" in fit(x, y).interpret()[0]


def test_a_bend_beside_a_single_dose_keeps_finite_bands_and_quotes_no_slope_there():
    x = np.repeat(np.arange(5.0), 8)
    result = fit(x, 5 * (x > 0) + np.random.default_rng(19).normal(0, 0.1, 40))
    assert result.predict([0.5]).std_error[0] < 1
    assert "too few values of x to give a slope" in said(result)


def test_the_nile_drops_after_1898():
    result = cw.fit(cw.example("nile"), x="year", y="volume", model=cw.model("piecewise", flat="all", jumps=True))
    assert named(result).estimate["knot_1"] == 1898.5
    assert "from 1898 to 1899" in result.interpret()[0] and "drops by 248" in result.interpret()[0]
    assert "gradual" not in said(result) and "is clear evidence" in said(result)


def test_a_jump_lies_between_its_rows():
    x = np.arange(20.0)
    found = named(fit(x, x + 8 * (x >= 10) + np.random.default_rng(0).normal(0, 0.3, 20), jumps=True))
    assert found.loc["knot_1", ["low", "estimate", "high"]].tolist() == [9, 9.5, 10]
    assert found.estimate["jump_1"] == pytest.approx(8, abs=0.7)


@pytest.mark.parametrize("flat", ["none", "last"])
def test_mostly_one_x(flat):
    x = np.r_[np.zeros(30), np.arange(1, 21)]
    y = np.minimum(x, 10) + np.random.default_rng(0).normal(0, 0.2, 50)
    assert named(fit(x, y, flat=flat)).estimate["knot_1"] == pytest.approx(10, abs=0.3)


def test_a_break_inside_a_wide_gap_is_not_placed():
    rng = np.random.default_rng(0)
    x = np.r_[rng.uniform(0, 3, 30), rng.uniform(7, 10, 30)]
    assert "wide gap" in said(fit(x, 5 * (x > 5) + rng.normal(size=60), flat="all"))


@pytest.mark.parametrize("options", [{}, {"n_knots": 3}, {"flat": "all", "n_knots": 2}])
@pytest.mark.parametrize(("shift", "stretch", "size"), [(1.7e9, 86_400, 1e12), (0, 1e-9, 1e-9)])
def test_units_origin_and_row_order_do_not_matter(options, shift, stretch, size):
    rng = np.random.default_rng(10)
    x = rng.uniform(0, 10, 60).round(1)
    y, order = np.sin(x) + rng.normal(0, 0.3, 60), rng.permutation(60)
    moved = fit(shift + stretch * x[order], size * (y[order] + 1000), **options)
    assert moved.stats.sse / size**2 == pytest.approx(fit(x, y, **options).stats.sse, rel=1e-7)


@pytest.mark.parametrize("options", [{}, {"jumps": True}, {"n_knots": 2}, {"n_knots": 3, "flat": "all"}])
def test_every_piece_keeps_its_least_rows(options):
    x = np.arange(40.0)
    y = np.random.default_rng(11).normal(size=40) + 30 * np.isin(x, [0, 20, 39])
    knots = named(fit(x, y, min_rows=6, **options)).estimate.filter(like="knot").to_numpy()
    assert np.bincount(knots.searchsorted(x, side="right")).min() >= 6


def test_groups_have_their_own_knots_and_share_the_covariate():
    rng = np.random.default_rng(12)
    x, later = rng.uniform(0, 10, 40), np.arange(40) >= 20
    z = np.abs(x - 5) + rng.normal(size=40)
    y = 2 * np.abs(x - np.where(later, 7, 3)) + z + rng.normal(0, 0.5, 40)
    result = fit(x, y, {"group": "g", "covariates": ["z"]}, {"g": np.where(later, "b", "a"), "z": z})

    def cost(knots):
        own = [design(x, [knot]) * rows[:, None] for knot, rows in zip(knots, (~later, later), strict=True)]
        return sse(np.column_stack([*own, z]), y)

    best = optimize.minimize(cost, [3, 7], method="Nelder-Mead", options={"xatol": 1e-7, "fatol": 1e-10})
    assert result.stats.sse <= best.fun * (1 + 1e-5)
    assert named(result).estimate["knot_1"].tolist() == pytest.approx(best.x, abs=0.01)


@pytest.mark.parametrize("flat", ["none", "all"])
@pytest.mark.parametrize("distribution", ["binomial", "poisson", "gamma"])
def test_other_responses_reach_the_least_deviance(distribution, flat):
    rng = np.random.default_rng(13)
    x = rng.integers(0, 21, 200) / 2
    linear = 2.5 * (x > 6) - 1 if flat == "all" else 1.5 - 0.6 * np.abs(x - 4)
    draws = {
        "binomial": rng.binomial(1, 1 / (1 + np.exp(-linear))),
        "poisson": rng.poisson(np.exp(linear)),
        "gamma": rng.gamma(3, np.exp(linear) / 3),
    }
    y = draws[distribution]
    knot = named(fit(x, y, {"distribution": distribution}, flat=flat)).loc["knot_1"]

    def cost(place):
        return deviance(design(x, [place], flat == "all", flat), y, distribution)

    assert cost(knot.estimate) <= min(map(cost, np.arange(1.25, 9, 0.25))) + 1e-3
    assert knot.low < (6.25 if flat == "all" else 4) < knot.high < knot.low + 4


def test_counts_that_start_from_nothing_are_a_clear_break():
    x = np.arange(60.0)
    y = np.random.default_rng(14).poisson(6 * (x >= 30))
    result = fit(x, y, {"distribution": "poisson"}, flat="all")
    assert named(result).estimate["knot_1"] == 29.5
    assert "is clear evidence" in said(result)


def test_a_step_among_many_rows_is_exact_and_so_are_its_folds():
    rng = np.random.default_rng(15)
    x = rng.lognormal(0, 2, 30_000)
    rows = pd.DataFrame({"x": x, "y": 3 * (x >= 0.4) + rng.normal(0, 0.3, 30_000)})
    comparison = cw.compare(rows, x="x", y="y", models=[cw.model("piecewise", flat="all")])
    assert named(comparison.fits["Step"]).estimate["knot_1"] == (x[x < 0.4].max() + x[x >= 0.4].min()) / 2
    assert comparison.table.cv_rmse[0] == pytest.approx(0.3, rel=0.03)


def test_knots_may_be_dates():
    days = np.arange(30)
    dates = pd.Timestamp("2024-03-01") + pd.to_timedelta(days, "D")
    y = np.maximum(days - 10, 0) + np.random.default_rng(16).normal(0, 0.01, 30)
    given, searched = named(fit(dates, y, knots=["2024-03-11"])), named(fit(dates, y))
    assert given.estimate["slope_change_1"] == pytest.approx(1, abs=0.01)
    assert abs(searched.estimate["knot_1"] - given.estimate["knot_1"]) < pd.Timedelta(hours=2)


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        (np.arange(12.0), {"knots": [20]}, "inside the range of x"),
        (np.arange(12.0), {"knots": [2], "min_rows": 5}, "min_rows"),
        (np.arange(12.0), {"knots": [4], "n_knots": 2}, "only one of them"),
        (np.arange(12.0), {"min_rows": 7}, "at least 7 rows"),
        (np.arange(12.0), {"n_knots": 2, "min_rows": 7}, "at least 7 rows"),
        (np.arange(12.0), {"n_knots": 2, "min_rows": 7, "jumps": True}, "at least 7 rows"),
        (np.repeat([0.5, 1, 2], 4), {}, "too few distinct x"),
    ],
)
def test_refusals_name_their_cause(x, options, message):
    with pytest.raises(cw.CurvewiseError, match=message):
        fit(x, np.sin(np.arange(12.0)), **options)


@pytest.mark.parametrize("flat", ["none", "first", "last"])
@pytest.mark.parametrize("seed", range(8))
def test_two_bends_are_the_global_optimum(flat, seed):
    rng = np.random.default_rng(seed)
    x, least = rng.lognormal(0, 0.7, 14).round(1), 1 + seed % 3
    y, weights = np.abs(x - 1) + rng.normal(0, 0.5, 14), rng.uniform(0.3, 3, 14)
    result = fit(x, y, {"weights": "w"}, {"w": weights}, n_knots=2, flat=flat, min_rows=least)

    def cost(knots):
        sizes = np.bincount(np.searchsorted(knots, x, side="right"), minlength=3)
        return sse(design(x, knots, flat=flat), y, weights) if sizes.min() >= least else np.inf

    distinct = np.unique(x)
    places = np.interp(np.arange(1, 6 * len(distinct) - 5) / 6, np.arange(len(distinct)), distinct)
    assert result.stats.sse <= min(map(cost, combinations(places, 2))) * (1 + 1e-9)
    assert result.stats.sse == pytest.approx(cost(named(result).estimate[["knot_1", "knot_2"]].to_numpy()), rel=1e-6)


@pytest.mark.parametrize("n_knots", [2, 3])
def test_bends_in_many_counts_with_a_covariate_need_little_memory(n_knots):
    rng = np.random.default_rng(0)
    x, z = rng.uniform(0, 10, 12_000), rng.normal(size=12_000)
    y = rng.poisson(np.exp(0.5 * np.clip(x, 3, 7) + 0.2 * z))
    tracemalloc.start()
    result = fit(x, y, {"covariates": ["z"], "distribution": "poisson"}, {"z": z}, n_knots=n_knots)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30e6  # a column for each of 600 places would take 58 MB
    ours, truth = (np.column_stack([design(x, knots), z]) for knots in (result.curve.breaks, [3, 7]))
    assert deviance(ours, y, "poisson") <= deviance(truth, y, "poisson")
