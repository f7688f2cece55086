import json
import xml.etree.ElementTree as ET

import altair as alt
import numpy as np
import pandas as pd
import pytest
from presenting import GROUP, LEVELS, X, Y, bent, hostile, install, large, plain

import curvewise as cw
from curvewise import plugin
from curvewise._export.figure import convert
from curvewise._present import charts
from curvewise._present.theme import DARK, LIGHT, PALETTE


def layer(spec, name):
    return pd.DataFrame(spec["datasets"][name])


def texts(spec):
    svg = ET.fromstring(convert(spec, "svg"))
    return [" ".join(each.itertext()).strip() for each in svg.iter("{http://www.w3.org/2000/svg}text")]


def test_the_curve_and_band_are_the_fits_own():
    fit = plain().recommended
    spec = charts.fit_chart(fit)
    curve, band, points = layer(spec, "curve"), layer(spec, "band"), layer(spec, "points").set_index("row").sort_index()
    table = bent()
    np.testing.assert_allclose(curve["y"], np.polyval(np.polyfit(table["x"], table["y"], 2), curve["x"]))
    np.testing.assert_allclose(band[["low", "high"]], fit.predict(band["x"])[["low", "high"]])
    np.testing.assert_array_equal(points[["x", "y"]], table)


def test_plots_are_valid_altair_charts():
    assert isinstance(plain().recommended.plot(), alt.LayerChart)
    for fit, layer in ((plain().recommended, "points"), (large().recommended, "density")):
        drawn = fit.plot().interactive().to_dict(validate=True)["datasets"]
        assert charts.fit_chart(fit, size=(680, 460))["datasets"][layer] in drawn.values()
    assert len(plain().plot().to_dict(validate=True)["concat"]) == 3


def test_every_chart_draws_odd_names_as_typed():
    comparison = hostile()
    fit, labels = comparison.fits["Quadratic"], list(comparison.fits)
    wide = {"size": (1400, 500)}
    drawn = texts(charts.fit_chart(fit, key="legend", brush=True, **wide))
    assert {X, Y, GROUP, LEVELS[0], LEVELS[2]} <= set(drawn)
    for spec in (
        charts.overlay_chart(comparison, labels, theme=DARK, **wide),
        charts.side_by_side(comparison, labels),
        charts.slope_chart(fit, **wide),
        charts.difference_chart(fit, 1, 0, **wide),
        charts.disagreement_chart(comparison, labels, **wide),
    ):
        json.dumps(spec, allow_nan=False)
        assert X in texts(spec) and spec["description"].startswith("Chart")


def test_a_very_long_name_is_wrapped_and_keeps_its_unit():
    names, units = {"y": "how satisfied are you with the service " * 6}, {"y": "points"}
    spec = charts.fit_chart(cw.fit(bent(), "x", "y", "linear", names=names, units=units))
    lines = spec["layer"][0]["encoding"]["y"]["axis"]["title"]
    assert len(lines) <= 3 and max(map(len, lines)) < 60 and lines[-1].endswith("(points)")


def test_the_error_chart_lists_the_best_first():
    errors = layer(charts.error_chart(plain()), "error")
    expected = plain().table.sort_values("cv_rmse")
    assert errors["y"].tolist() == expected["model"].tolist()
    assert errors["x"][0] == expected["cv_rmse"].iloc[0]
    assert charts.error_chart(cw.compare(bent(), "x", "y", models="linear", cv=0)) is None


def test_slopes_and_differences_match_closed_forms():
    x = np.tile(np.arange(20.0), 2)
    table = pd.DataFrame({"x": x, "g": np.repeat(["a", "b"], 20)})
    table["y"] = x**2 + np.where(table["g"] == "b", 3 * x, 0)
    fit = cw.fit(table, "x", "y", "poly", group="g")
    slope = layer(charts.slope_chart(fit, groups=[0]), "curve")
    np.testing.assert_allclose(slope["y"], 2 * slope["x"], atol=1e-3)
    difference = layer(charts.difference_chart(fit, 1, 0), "curve")
    np.testing.assert_allclose(difference["y"], 3 * difference["x"], atol=1e-8)
    apart = cw.fit(table.assign(x=np.arange(40.0)), "x", "y", "linear", group="g")
    assert charts.difference_chart(apart, 1, 0) is None


def test_panels_share_axes_that_a_wild_band_cannot_stretch():
    table = pd.concat([bent(14), pd.DataFrame({"x": [30.0], "y": [5.0]})])
    comparison = cw.compare(table, "x", "y", models=["linear", "poly degree=7"], cv=0)
    assert comparison.fits["Polynomial of degree 7"].predict(20)["high"][0] > 1000
    panels = charts.side_by_side(comparison, list(comparison.fits))["concat"]
    ((low, high),) = {tuple(each["encoding"]["y"]["scale"]["domain"]) for panel in panels for each in panel["layer"]}
    assert table["y"].min() - 1 < low < table["y"].min() and table["y"].max() < high < table["y"].max() + 1


def test_a_curve_is_dashed_only_across_a_wide_gap():
    x = np.r_[np.linspace(0, 2, 20), np.linspace(8, 10, 20)]
    spec = charts.fit_chart(cw.fit({"x": x, "y": np.sin(x)}, "x", "y", "linear"))
    assert layer(spec, "across_gaps")["x"].agg(["min", "max"]).tolist() == [2, 8]
    assert not layer(spec, "curve")["x"].between(2, 8, inclusive="neither").any()


def test_rows_left_out_are_hollow_and_a_wild_one_is_pinned_to_the_edge():
    table = bent().assign(g=["a"] * 58 + ["tiny"] * 2)
    table.loc[4, "y"] = 1e6
    spec = charts.fit_chart(cw.fit(table, "x", "y", "linear", group="g", exclude=[3, 4]))
    hollow = layer(spec, "left_out").set_index("row")
    assert hollow["shape"].to_dict() == {3: "circle", 4: "triangle-up", 58: "circle", 59: "circle"}
    assert hollow["y"].max() < 20 and not layer(spec, "points")["row"].isin(hollow.index).any()
    assert "2 rows excluded by choice" in charts.caption(spec)


def test_with_covariates_the_points_are_partial_residuals():
    table = bent().assign(z=np.random.default_rng(1).normal(size=60))
    table["y"] += 5 * table["z"]
    spec = charts.fit_chart(cw.fit(table, "x", "y", "linear", covariates=["z"]))
    effect = np.linalg.lstsq(np.c_[np.ones(60), table["x"], table["z"]], table["y"])[0][2]
    points = layer(spec, "points").sort_values("row")
    np.testing.assert_allclose(points["y"], table["y"] - effect * (table["z"] - table["z"].mean()))
    assert "holds z fixed" in charts.caption(spec)


def test_a_yes_no_response_shows_the_share_at_each_x():
    table = cw.example("anes96")
    spec = charts.fit_chart(cw.fit(table, "selfLR", "vote", "linear"))
    shares = table["vote"].eq(table["vote"].max()).groupby(table["selfLR"]).mean()
    np.testing.assert_allclose(layer(spec, "averages")["y"], shares)
    assert "100%" in texts(spec)


def test_dates_keep_their_own_clock_and_years_have_no_comma():
    dates = pd.date_range("2024-03-01", periods=20, tz="America/New_York")  # across the change of clocks
    spec = charts.fit_chart(cw.fit({"day": dates, "y": np.arange(20.0) ** 2}, "day", "y", "linear"))
    drawn = pd.to_datetime(layer(spec, "points")["x"], unit="ms")
    assert drawn.tolist() == dates.tz_localize(None).tolist()
    assert {"day (2024)", "10 Mar"} <= set(texts(spec))
    assert "1900" in texts(charts.fit_chart(cw.fit(cw.example("nile"), "year", "volume", "linear")))


def test_a_log_axis_is_suggested_for_skewed_values_and_never_drawn_through_zero():
    sample = cw.fit(cw.example("gapminder"), "gdpPercap", "lifeExp", "linear").sample
    assert charts.suggest_log(sample) == (True, False)
    assert charts.Axes.of(sample).x.log and not charts.Axes.of(sample, log_x=False).x.log
    signed = cw.fit(bent() - 5, "x", "y", "linear").sample
    assert not charts.Axes.of(signed, log_x=True).x.log


def test_large_data_is_density_that_accounts_for_every_row_and_keeps_the_outliers():
    table = bent(100_000)
    table.loc[77, "y"] = 20
    spec = charts.fit_chart(cw.fit(table, "x", "y", "linear"))
    points, cells = layer(spec, "points"), layer(spec, "density")
    assert len(points) + cells["count"].sum() == 100_000
    assert 77 in points["row"].tolist() and len(points) + len(cells) < 5000


def test_a_brush_finds_the_rows_inside_it():
    table = bent()
    inside = table.index[table["x"].between(2, 5) & table["y"].between(7, 9)].tolist()
    assert inside and charts.brushed_rows(plain().recommended, {"x": [5, 2], "y": [7, 9]}) == inside
    assert charts.brushed_rows(plain().recommended, {}) == []
    dated = cw.fit(table.assign(x=pd.date_range("2024-01-01", periods=60)), "x", "y", "linear")
    for ends in ([1704153600000, 1704326400000], ["2024-01-02T00:00:00.000Z", "2024-01-04T00:00:00.000Z"]):
        assert charts.brushed_rows(dated, {"x": ends}) == [1, 2, 3]


def test_the_envelope_holds_every_shortlisted_band():
    fits = list(plain().fits.values())
    envelope = layer(charts.fit_chart(fits[0], envelope=fits), "envelope")
    bands = [fit.predict(envelope["x"]) for fit in fits]
    np.testing.assert_allclose(envelope["low"], np.min([band["low"] for band in bands], axis=0))
    np.testing.assert_allclose(envelope["high"], np.max([band["high"] for band in bands], axis=0))


def test_names_at_the_ends_of_curves_never_collide():
    table = bent(400).assign(g=np.arange(400) % 12)
    names = layer(charts.fit_chart(fit := cw.fit(table, "x", "y", "linear", group="g")), "names")
    axis = charts.Axes.of(fit.sample).y
    assert sorted(names["text"]) == sorted(map(str, range(12)))
    assert np.diff(np.sort(axis.share(names["y"].to_numpy()))).min() * 340 >= LIGHT.font_size


def doses():
    dose = np.repeat([0, 0.01, 0.1, 1, 10, 100], 4)
    y = 100 * dose / (dose + 0.5) + np.random.default_rng(0).normal(0, 3, 24)
    return cw.compare({"dose": dose, "y": y}, "dose", "y", models=["nls curve=hill"], cv=0)


def test_doses_are_evenly_spaced_with_the_zero_dose_beside_them():
    comparison = doses()
    spec, axis = charts.fit_chart(comparison.recommended), charts.Axes.of(comparison.sample).x
    svg = ET.fromstring(convert(spec, "svg"))
    ticks = next(each for each in svg.iter() if "role-axis-label" in each.get("class", ""))
    assert [tick.text for tick in ticks] == ["0", "0.01", "0.1", "1", "10", "100"]
    drawn = np.array([float(tick.get("transform").removeprefix("translate(").split(",")[0]) for tick in ticks])
    assert np.diff(drawn).min() > np.diff(drawn).max() / 2
    shares = axis.share(np.array([0, 0.01, 0.1, 1, 10, 100]))
    np.testing.assert_allclose(drawn / drawn[-1], shares / shares[-1], atol=0.003)
    np.testing.assert_allclose(axis.at(shares), [0, 0.01, 0.1, 1, 10, 100], atol=1e-12)
    curve = layer(spec, "curve")["x"].to_numpy()
    assert (curve[0], curve[-1]) == (0, 100) and np.diff(axis.share(curve)).max() < 0.01
    assert not charts.Axes.of(comparison.sample, log_x=False).x.log


@pytest.mark.parametrize(("x", "is_log"), [([0, 10, 20, 40, 80, 160, 320], True), ([0, 1, 2, 4, 6, 8, 12], False)])
def test_a_dilution_series_gets_a_log_axis_and_sampling_times_do_not(x, is_log):
    fit = cw.fit({"x": x, "y": [1, 3, 2, 5, 4, 7, 6]}, "x", "y", "linear")
    assert charts.Axes.of(fit.sample).x.log == is_log


def test_the_models_shown_together_have_different_colours_from_the_safe_palette():
    comparison = cw.compare(bent(), "x", "y", cv=0)
    colours = charts.model_colours(comparison)
    assert colours.keys() == comparison.trials.keys()
    assert sorted(colours[label] for label in charts.contenders(comparison, 8)) == sorted(PALETTE)


def test_a_standing_names_its_error_and_gives_the_unit():
    comparison = cw.compare(bent(), "x", "y", models=["linear"], units={"y": "kg"})
    words, size, unit = charts.standing(comparison, "Straight line").rsplit(" ", 2)
    assert (words, unit) == ("recommended · typical miss", "kg")
    assert float(size) == pytest.approx(comparison.table["cv_rmse"][0], rel=0.005)


def test_a_model_has_one_colour_on_every_chart():
    comparison, colours = plain(), charts.model_colours(plain())
    assert len(set(colours.values())) == 3
    overlay = charts.overlay_chart(comparison, ["Straight line"])["layer"][-1]["encoding"]["color"]["scale"]
    alone = charts.headline_chart(comparison, "Straight line")["layer"][0]["encoding"]["color"]["scale"]
    assert overlay["range"] == alone["range"] == [colours["Straight line"]]


@pytest.mark.parametrize(
    "vision",  # Machado, Oliveira and Fernandes (2009), at full severity
    [
        [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
        [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
        [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
    ],
    ids=["protan", "deutan", "tritan"],
)
def test_the_palette_stays_apart_under_colour_blindness(vision):
    rgb = np.array([list(bytes.fromhex(each[1:])) for each in PALETTE]) / 255
    seen = np.clip(np.where(rgb < 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4) @ np.transpose(vision), 0, 1)
    to_xyz = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])
    x, y, z = np.cbrt(seen @ to_xyz.T / to_xyz.sum(axis=1)).T
    lab = np.c_[116 * y, 500 * (x - y), 200 * (y - z)]
    assert np.linalg.norm(lab[:, None] - lab, axis=2)[np.triu_indices(len(lab), 1)].min() > 15


def test_a_black_box_has_marks_and_no_band(monkeypatch):
    def plot():
        yield plugin.VerticalLine(4.0, "knot", (3.0, np.inf))
        yield plugin.HorizontalLine(8.0, "limit")
        yield plugin.Point(np.nan, 1.0, "nowhere")

    install(monkeypatch, plot=plot)
    spec = charts.fit_chart(cw.fit(bent(), "x", "y", "slices"))
    json.dumps(spec, allow_nan=False)
    assert "band" not in spec["datasets"] and "no band" in charts.caption(spec)
    assert layer(spec, "mark_upright")["x"].tolist() == [4] and {"knot", "limit"} <= set(texts(spec))


@pytest.mark.parametrize(
    "plot", [lambda: 1 / 0, lambda: ["text"], lambda: [plugin.Point("a", 1)], lambda: [plugin.Line([1, 2], [1])]]
)
def test_a_broken_plot_hook_costs_only_its_marks(monkeypatch, plot):
    install(monkeypatch, plot=plot)
    spec = charts.fit_chart(cw.fit(bent(), "x", "y", "slices"))
    assert {"points", "curve"} <= spec["datasets"].keys()
    assert "the family 'slices' failed in plot" in charts.caption(spec)


def test_a_broken_panel_costs_only_itself(monkeypatch):
    good = alt.Chart(bent()).mark_point().encode(x="x", y="y")
    install(monkeypatch, plot=lambda: [plugin.Panel("Bad", lambda: 1 / 0), plugin.Panel("Good", lambda: good)])
    bad, drawn = charts.panels(cw.fit(bent(), "x", "y", "slices"))
    assert bad.spec is None and "ZeroDivisionError" in bad.caption
    assert "x" in texts(drawn.spec)
