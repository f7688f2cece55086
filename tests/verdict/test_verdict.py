"""What the verdict says on data whose truth is known."""

import dataclasses

import numpy as np
import pandas as pd
import pytest
from scipy import signal

import curvewise as cw
from curvewise._analysis.comparison import Comparison
from curvewise._analysis.fit import Fit
from curvewise._analysis.trial import Trial
from curvewise._contract.curve import Curve
from curvewise_datasets import CATALOGUE

FEW = ["linear flat=true", "linear", "log", "poly degree=2", "poly degree=3", "gam"]


@pytest.fixture
def rng():
    return np.random.default_rng(7)


def judged(x, y, models=FEW, others=None, cv=0, **keywords):
    return cw.compare({"x": x, "y": y, **(others or {})}, "x", "y", models=models, cv=cv, **keywords).verdict


def ar1(rng, n, carry=0.8):
    return signal.lfilter([(1 - carry**2) ** 0.5], [1, -carry], rng.normal(size=n + 100))[100:]


@pytest.mark.parametrize(
    ("name", "shape", "direction", "phrases"),
    [
        ("gapminder", "curved", "rises", ["Each doubling of GDP per person", "years higher"]),
        ("nile", "curved", "falls", ["1898"]),
        ("co2", "curved", "cycles", ["yearly cycle", "rising trend"]),
        ("theophylline", "curved", "turns", ["oral dose"]),
        ("temperature", "unclear", "rises", ["rises over time", "cannot be told from drift"]),
        ("crickets", "straight", "rises", ["no clear evidence of a curve"]),
        ("three_doses", "unclear", "rises", ["rises with dose, but three doses cannot fix the shape"]),
        ("wages", "curved", "turns", ["peak"]),
    ],
)
def test_examples(name, shape, direction, phrases):
    verdict = cw.compare(cw.example(name), **CATALOGUE[name].keywords(), cv=0).verdict
    assert (verdict.shape, verdict.direction) == (shape, direction)
    assert [phrase for phrase in phrases if phrase not in verdict.reason] == []
    assert verdict.shortlist[0] == verdict.recommended


def test_scores_are_guarded_bic(rng):
    x, n = rng.uniform(1, 10, 80), 80
    y = x + rng.normal(size=n)

    def by_hand(degree):
        sse, k = np.polyfit(x, y, degree, full=True)[1][0], degree + 1
        return n * np.log(sse / n) + k * np.log(n) + 2 * k * (k + 1) / (n - k - 1) + 4 * (degree > 1)

    scores = judged(x, y).scores
    for label, degree in {"Flat": 0, "Quadratic": 2, "Cubic": 3}.items():
        assert scores[label] == pytest.approx(by_hand(degree) - by_hand(1))


def _clustered(rng):
    unit = np.arange(120) // 8
    x = rng.uniform(1, 10, 15)[unit]
    return {"x": x, "y": x + rng.normal(size=15)[unit] + rng.normal(0, 0.5, 120), "others": {"unit": unit}}


def _uniform(respond, **keywords):
    return lambda rng: {"x": (x := rng.uniform(1, 10, 60)), "y": respond(rng, x), **keywords}


LINES = {
    "plain": _uniform(lambda rng, x: x + rng.normal(size=60)),
    "yes/no": _uniform(lambda rng, x: rng.logistic(size=60) < 0.6 * (x - 5.5)),
    "fanning": _uniform(lambda rng, x: x + x * rng.normal(0, 0.25, 60), models=[*FEW, "log of=both"]),
    "overdispersed": _uniform(
        lambda rng, x: rng.negative_binomial(3, 3 / (3 + np.exp(2 + 0.2 * x))), distribution="poisson"
    ),
    "wild": _uniform(lambda rng, x: x + rng.normal(size=60) + 12 * (x == x.max()), models=[*FEW, "piecewise"]),
    "serial": lambda rng: {"x": np.arange(150.0), "y": np.arange(150) / 30 + ar1(rng, 150)},
    "clusters": lambda rng: _clustered(rng) | {"cluster": "unit"},
    "undeclared clusters": _clustered,
    "pasted thrice": lambda rng: {"x": np.tile(x := rng.uniform(1, 10, 40), 3), "y": np.tile(rng.normal(x), 3)},
}


@pytest.mark.parametrize("name", LINES)
def test_a_line_is_seldom_called_curved(name, rng):
    assert sum(judged(**LINES[name](rng)).shape == "curved" for _ in range(25)) <= 3


@pytest.mark.parametrize("name", ["fanning", "wild", "serial", "clusters", "pasted thrice"])
def test_the_guards_do_not_hide_a_real_curve(name, rng):
    case = LINES[name](rng)
    along = (case["x"] - case["x"].min()) / np.ptp(case["x"])
    verdict = judged(**case | {"y": case["y"] - 60 * (along - 0.5) ** 2, "models": FEW})
    assert (verdict.shape, verdict.direction) == ("curved", "turns")


def test_row_order_and_units_make_no_difference(rng):
    x = rng.uniform(1, 10, 90).round(1)
    y, order = np.log(x) + x * rng.normal(0, 0.04, 90), rng.permutation(90)
    first, second = judged(x, y), judged(x[order] * 1e6, y[order] * 1e-7)
    assert (first.shape, first.direction, first.shortlist) == (second.shape, second.direction, second.shortlist)
    assert first.scores == pytest.approx(second.scores, abs=1e-3)


def test_the_shape_does_not_depend_on_which_models_were_picked(rng):
    x = rng.uniform(1, 10, 80)
    on_a_line = judged(x, rng.normal(x), ["poly degree=2", "poly degree=3"])
    assert (on_a_line.shape, on_a_line.recommended) == ("straight", "Quadratic")
    on_a_bowl = judged(x, rng.normal((x - 5) ** 2), ["linear"])
    assert (on_a_bowl.shape, on_a_bowl.direction, on_a_bowl.recommended) == ("curved", "turns", "Straight line")
    assert "fits clearly better" in on_a_bowl.reason
    assert judged(x, rng.normal((x - 5) ** 2), ["loess"]).recommended is None


def test_exact_data():
    x = np.arange(1.0, 41)
    assert judged(x + 1e6, 3 - 0.1 * x, None).shape == "straight"
    assert judged(x, (x - 20) ** 2).shortlist[0] == "Quadratic"


def test_few_rows_need_overwhelming_evidence(rng):
    x = np.arange(8.0)
    weak = judged(x, [0, 2, 1, 1.5, 4, 2, 3, 4.5])
    assert (weak.shape, weak.recommended) == ("unclear", "Straight line")
    assert judged(x, 2 * x + rng.normal(0, 0.1, 8)).shape == "straight"


def test_separation(rng):
    x = rng.uniform(1, 10, 40)
    verdict = judged(x, x < 5)
    assert (verdict.shape, verdict.direction, verdict.recommended) == ("unclear", "falls", None)
    assert "separated" in verdict.reason


def test_a_wild_row_is_named_and_kept(rng):
    x = np.sort(rng.uniform(1, 10, 50))
    table = pd.DataFrame({"x": x, "y": rng.normal(x), "site": [f"s{row}" for row in range(50)]})
    table.loc[49, "y"] += 20
    comparison = cw.compare(table, "x", "y", models=FEW, label="site", cv=0)
    assert comparison.verdict.shape == "straight"
    assert "s49" in comparison.verdict.reason
    assert comparison.recommended.stats.n == 50

    table.loc[49, "y"] = -5000
    hidden = cw.compare(table, "x", "y", models=FEW[:2], label="site", cv=0).verdict
    assert hidden.direction == "rises"
    assert "s49" in hidden.reason


def test_a_random_walk_cannot_be_told_from_drift(rng):
    days = pd.date_range("2021-01-01", periods=200)
    verdicts = [judged(days, rng.normal(size=200).cumsum()) for _ in range(10)]
    assert sum("cannot be told from drift" in each.reason for each in verdicts) >= 9


def test_an_unused_unit_that_changes_the_answer_is_named(rng):
    patient, week = np.arange(120) // 6, np.arange(120) % 6.0
    y = week - 0.1 * week**2 + rng.normal(0, 3, 20)[patient] + rng.normal(0, 0.2, 120)
    undeclared = judged(week, y, others={"patient": patient})
    assert undeclared.shape == "unclear"
    assert "“patient”" in undeclared.reason
    assert judged(week, y, others={"patient": patient}, cluster="patient").shape == "curved"


def test_groups_that_go_opposite_ways_have_no_common_direction(rng):
    x, side = rng.uniform(1, 10, 80), np.arange(80) % 2
    verdict = judged(x, rng.normal((2 * side - 1) * x), others={"side": side}, group="side")
    assert (verdict.shape, verdict.direction) == ("straight", "none")
    assert "depends on side" in verdict.headline


def test_a_covariate_that_bends_is_not_blamed_on_x(rng):
    x = rng.uniform(1, 10, 100)
    z = rng.normal((x - 5) ** 2 / 3)
    y = rng.normal(x + z)
    assert judged(x, y).shape == "curved"
    assert judged(x, y, others={"z": z}, covariates=["z"]).shape == "straight"


def test_no_peak_is_placed_inside_a_gap(rng):
    x = np.r_[rng.uniform(1, 3, 30), rng.uniform(7, 10, 30)]
    verdict = judged(x, rng.normal(-((x - 5) ** 2), 0.5))
    assert "peak" not in verdict.reason
    assert any("says nothing about the shape there" in note for note in verdict.notes)


def test_a_smoother_comes_with_the_best_formula_and_its_cost(rng):
    x = rng.uniform(1, 10, 400)
    comparison = cw.compare({"x": x, "y": rng.normal(x + np.sin(2 * x), 0.4)}, "x", "y", models=FEW, cv=0)
    verdict, sigma = comparison.verdict, comparison.table.set_index("model")["sigma"]
    assert comparison.recommended.model.family == "gam"
    cost = 100 * (sigma[verdict.best_formula] / sigma[verdict.recommended] - 1)
    assert any(
        f"“{verdict.best_formula}”" in note and f" {float(f'{cost:.2g}'):g}% more" in note for note in verdict.notes
    )


def test_the_shortlist_disagrees_where_rows_are_thin(rng):
    x = np.r_[rng.uniform(10, 15, 60), 17, 19, 21]
    verdict = judged(x, rng.normal(x, 1.5), ["linear", "log"])
    assert len(verdict.shortlist) == 2
    assert verdict.disagreement[0] > 16
    assert verdict.disagreement[1] == 21


def test_a_black_box_that_predicts_clearly_better_is_reported(rng):
    x = rng.uniform(1, 10, 80)
    plain = cw.compare({"x": x, "y": rng.normal(x)}, "x", "y", models=["linear"])
    line = plain.trials["Straight line"]
    box = Fit(cw.model("loess"), plain.sample, Curve(lambda rows: rows.x), plain.sample.data)

    def with_box(share):
        trial = Trial(box.model, "ok", "", box, line.fold_errors * share, line.cv_rmse * share**0.5)
        return Comparison.of(plain.arena, [line, trial]).verdict

    assert with_box(0.5).shape == "unclear"
    assert "predicts held-out rows clearly better" in with_box(0.5).reason
    assert dataclasses.asdict(with_box(0.98)) == dataclasses.asdict(plain.verdict)


def test_the_final_test_takes_no_part_in_the_choice(rng):
    x = rng.uniform(1, 10, 100)
    table = pd.DataFrame({"x": x, "y": rng.normal(np.log(x), 0.1)})
    first = cw.compare(table, "x", "y", models=FEW, holdout=0.2, cv=0)
    aside = first.sample.left_out[-1].positions
    table.loc[aside, "y"] += 5
    second = cw.compare(table, "x", "y", models=FEW, holdout=0.2, cv=0)
    assert len(aside) == 20
    assert second.verdict.scores == first.verdict.scores
    assert second.table["holdout_rmse"][0] == pytest.approx(5, abs=0.1)
    assert any("20 rows set aside" in note for note in second.verdict.notes)


def test_a_plain_turn_is_reported_though_the_winner_misfits_a_long_series(rng):
    x = np.arange(150_000) / 150_000
    counts = rng.poisson(np.exp(5 * np.maximum(x - 0.3, 0) - 9 * np.maximum(x - 0.7, 0)))
    models = ["linear", "piecewise", "poly degree=3", "spline"]
    verdict = cw.compare({"x": x, "y": counts}, "x", "y", distribution="poisson", models=models).verdict
    assert verdict.direction == "turns" and "rises and then falls" in verdict.headline
