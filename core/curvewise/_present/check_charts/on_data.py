"""Charts that show a check's finding on the data itself, and the flexibility curve."""

import numpy as np
import pandas as pd

from curvewise._analysis.checks import Check, influential_rows
from curvewise._analysis.checks.flexibility import FOLDS, flexibility_curve
from curvewise._analysis.checks.patterns import MOST_LEVELS
from curvewise._analysis.checks.reach import BEYOND, natural_limits, thin_stretches
from curvewise._analysis.checks.rows import row_measures, without_flagged
from curvewise._contract.data import Array
from curvewise._contract.errors import NotApplicable
from curvewise._data.columns import categories
from curvewise._data.words import count
from curvewise._numerics.baselines import line
from curvewise._numerics.smooth import penalised_smooth
from curvewise._present.charts import Axes
from curvewise._present.charts.axes import Axis, adjusted_y, literal, place_x, titled
from curvewise._present.charts.canvas import Canvas
from curvewise._present.charts.curves import draw_lines, grid, trace
from curvewise._present.charts.fits import series_canvas, series_of
from curvewise._present.charts.rows import MOST_NAMED, Dots, draw_rows, name_rows
from curvewise._present.check_charts.panels import HALF, WIDE, Sheet
from curvewise._present.theme import PALETTE, colour


def _fit_panel(sheet: Sheet, axes: Axes | None = None, alone: bool = True) -> Canvas:
    fit, sample = sheet.fit, sheet.fit.sample
    canvas = series_canvas(
        sample, axes or Axes.of(sample, [fit]), sheet.theme, WIDE if alone else HALF, PALETTE[0], "legend"
    )
    draw_rows(canvas, Dots.of(fit), sample.spec.group is not None)
    series, log = series_of(sample), canvas.axes.x.log
    traces = [trace(fit, group, grid([fit], group, log, len(series)), name, False) for group, name in series.items()]
    draw_lines(canvas, sample, traces)
    return canvas


def _dashed(sheet: Sheet, canvas: Canvas, group: int, x: Array, y: Array, ink: str) -> None:
    own = ink if sheet.fit.sample.spec.group is None else colour(group)
    sheet.line(canvas, place_x(sheet.fit.sample, x), y, color=own, strokeDash=[6, 4], strokeWidth=2 * sheet.theme.zoom)


def line_and_curve(sheet: Sheet, check: Check) -> list[Canvas]:
    fit, sample, canvas = sheet.fit, sheet.fit.sample, _fit_panel(sheet)
    is_straight = fit.curve.shape != "curved"
    other = type(fit)(fit.model, sample, (penalised_smooth if is_straight else line)(sample.data), sample.data)
    for group in range(len(sample.groups)):
        x = grid([fit], group, canvas.axes.x.log, len(sample.groups))
        _dashed(sheet, canvas, group, x, other.mean_at(sample.rows_at(x, group)), sheet.theme.warning)
    dashed = "a smooth curve through the rows" if is_straight else "the straight line that a correlation describes"
    canvas.note(f"The solid line is this model, and the dashed one is {dashed}.")
    return [canvas]


def by_unused_column(sheet: Sheet, check: Check) -> list[Canvas]:
    if check.column is None:
        return []
    fit, sample, residuals = sheet.fit, sheet.fit.sample, sheet.residuals
    values = residuals.column(check.column)
    if values.nunique() > MOST_LEVELS:
        codes, levels = (
            pd.qcut(values.rank(method="first"), 4, labels=False).to_numpy(),
            ["lowest", "low", "high", "highest"],
        )
    else:
        codes, levels = categories(values.astype(object).fillna("no value") if values.hasnans else values)
    axes, names = Axes.of(sample, [fit], log_x=False, log_y=False), [literal(level) for level in levels]
    canvas = sheet.canvas(axes.x, axes.y)
    canvas.colours, canvas.legend = {name: colour(code) for code, name in enumerate(names)}, sample.name(check.column)
    x, y = place_x(sample, residuals.data.x), adjusted_y(fit)[residuals.rows]
    sheet.points(canvas, x, y, series=np.array(names, dtype=object)[codes])
    for code in np.unique(codes):
        if np.ptp(own := x[codes == code]):
            ends = np.array([own.min(), own.max()])
            sheet.line(canvas, ends, np.polynomial.Polynomial.fit(own, y[codes == code], 1)(ends), color=colour(code))
    canvas.note(f"Each line is straight, and is fitted to the rows of one colour of {sample.name(check.column)}.")
    return [canvas]


def with_and_without(sheet: Sheet, check: Check) -> list[Canvas]:
    fit, sample, flagged = sheet.fit, sheet.fit.sample, influential_rows(sheet.fit)
    panels = [] if flagged.empty and not fit.is_black_box else [_fit_panel(sheet, alone=fit.is_black_box)]
    if not flagged.empty:
        canvas = panels[0]
        try:
            refit = without_flagged(fit)
            for group in np.unique(refit.data.group).tolist():
                x = grid([fit], group, canvas.axes.x.log, len(sample.groups))
                _dashed(sheet, canvas, group, x, refit.mean_at(sample.rows_at(x, group)), sheet.theme.warning)
            canvas.note(f"The dashed curve is the same model without the {count(len(flagged), 'flagged row')}.")
        except NotApplicable as refusal:
            canvas.note(f"The model cannot be fitted without the flagged rows: {refusal}.")
        name_rows(canvas, Dots.of(fit), flagged["position"].tolist()[:MOST_NAMED])
    if not fit.is_black_box:
        misses, leverage = row_measures(fit)
        across, up = Axis.around("leverage", np.r_[0, leverage]), Axis.around("miss, in standard deviations", misses)
        canvas, rows = sheet.canvas(across, up, not panels), np.arange(fit.data.n)
        canvas.colours = panels[0].colours if panels else canvas.colours
        sheet.level(canvas, 0.0)
        sheet.points(canvas, leverage, misses, rows)
        name_rows(canvas, Dots(sample, rows, leverage, misses, misses), flagged["position"].tolist())
        canvas.note("A row with high leverage can move the curve. It does so when it also misses by much.")
        panels.append(canvas)
    return panels


def support(sheet: Sheet, check: Check) -> list[Canvas]:
    sample = sheet.fit.sample
    canvas = _fit_panel(sheet, Axes.of(sample, [sheet.fit], log_x=False))
    if stretches := thin_stretches(sheet.fit):
        starts, ends = (place_x(sample, np.array([each[side] for each in stretches])) for side in (1, 2))
        canvas.add("thin", "stripe", {"x": starts, "x2": ends}, color=sheet.theme.warning, opacity=0.1)
        canvas.note("Shaded stretches have few rows or none.")
    return [canvas]


def bounds(sheet: Sheet, check: Check) -> list[Canvas]:
    fit, sample = sheet.fit, sheet.fit.sample
    limits = np.array([0.0, 1.0] if sample.words.is_chance else [end for end in natural_limits(fit) if end is not None])
    axes, slack = Axes.of(sample, [fit], log_y=False), BEYOND * np.ptp(fit.data.y)
    curves = np.concatenate([group.effects.mean(group.effects.grid(50)) for group in fit.groups])
    heights = np.r_[limits, axes.y.low, axes.y.high, np.clip(curves, axes.y.low - 2 * slack, axes.y.high + 2 * slack)]
    canvas = _fit_panel(sheet, Axes(axes.x, Axis.around(axes.y.title, heights, format=axes.y.format)))
    canvas.add("limits", "level", {"y": limits}, color=sheet.theme.warning, strokeDash=[4, 4], strokeWidth=1.5)
    canvas.note("A dashed level marks a limit that no row crosses.")
    return [canvas]


def flexibility(sheet: Sheet, check: Check) -> list[Canvas]:
    table = flexibility_curve(sheet.fit)
    is_own = table["setting"] == "this model"
    steps = table[~is_own].dropna().sort_values("edf")
    if len(steps) < 2:
        return []
    own, words, theme = table[is_own].dropna(), sheet.fit.sample.words, sheet.theme
    # One wild held-out error would flatten the rest, so the axis stops at a few times the best.
    top = max(
        2.5 * table["held_out"].min(),
        steps["held_out"].iloc[0],
        *own["held_out"].clip(upper=6 * table["held_out"].min()),
    )
    errors = table[["training", "held_out"]].to_numpy().ravel()
    x = Axis.around(
        "flexibility (effective number of parameters)",
        table["edf"].to_numpy(float),
        len(steps) > 5 and steps["edf"].max() > 8 * steps["edf"].min(),
    )
    canvas = sheet.canvas(x, Axis.around(titled("typical error", words.y_unit), np.minimum(errors, top)))
    canvas.colours, canvas.legend = {"on its own rows": PALETTE[0], "on held-out rows": PALETTE[1]}, ""
    for series, column in zip(canvas.colours, ("training", "held_out"), strict=True):
        place = {
            "x": steps["edf"].to_numpy(float),
            "y": canvas.axes.y.contain(steps[column].to_numpy()),
            "series": series,
        }
        canvas.add(column, "line", place | {"part": 0}, strokeWidth=2.2 * theme.zoom)
        tips = {"text": "setting", "y": "error"}
        canvas.add(column, "point", place | {"text": steps["setting"].to_numpy(object)}, tips, filled=True, opacity=1)
        canvas.add(
            "own",
            "point",
            {"x": own["edf"].to_numpy(float), "y": own[column].to_numpy(), "series": series},
            size=140 * theme.zoom**1.5,
            opacity=1,
        )
    for edf in own["edf"]:
        canvas.add("here", "upright", {"x": edf}, color=theme.muted, strokeDash=[4, 4])
        canvas.write(edf, float(canvas.axes.y.at(np.array(0.92))), "this model", theme.ink)
    canvas.note(
        f"Error on a model's own rows always falls. Held-out error ({FOLDS} folds) turns up once it fits noise."
    )
    if sheet.residuals.is_time_like:
        canvas.note("Whole stretches of a series are held out, which is hard on a wiggly curve at either end.")
    canvas.note(f"The settings run from {steps['setting'].iloc[0]} to {steps['setting'].iloc[-1]}.")
    return [canvas]
