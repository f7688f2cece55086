"""Charts of a fit's residuals."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import special

from curvewise._analysis.checks import Check
from curvewise._analysis.checks.order import in_time
from curvewise._analysis.checks.scatter import evened
from curvewise._contract.data import Array, Codes
from curvewise._data.columns import as_days, categories, is_date, is_numeric
from curvewise._present.charts import Axes, Spec
from curvewise._present.charts.axes import Axis, literal, place_x, titled
from curvewise._present.charts.canvas import Canvas
from curvewise._present.check_charts.panels import Sheet
from curvewise._present.theme import PALETTE

MOST_COVARIATES, MOST_LAGS = 11, 36


def _title(sheet: Sheet) -> str:
    fit = sheet.fit
    if fit.data.distribution != "normal":
        return "Pearson residual"
    if response := fit.curve.response:
        return f"residual of {'log' if response.power == 0 else 'transformed'} {fit.data.y_name}"
    return "weighted residual" if fit.data.has_weights else titled("residual", fit.sample.words.y_unit)


def _panel(sheet: Sheet, axis: Axis, x: Array, alone: bool, y: Array | None = None, title: str = "") -> Canvas:
    y = sheet.residuals.values if y is None else y
    canvas = sheet.canvas(axis, Axis.around(title or _title(sheet), np.r_[y, 0]), alone)
    sheet.level(canvas, 0.0)
    sheet.points(canvas, x, y)
    return canvas


def _along(sheet: Sheet, axis: Axis, x: Array, alone: bool, y: Array | None = None, title: str = "") -> Canvas:
    canvas = _panel(sheet, axis, x, alone, y, title)
    sheet.average(canvas, x, sheet.residuals.values if y is None else y)
    return canvas


def _x(sheet: Sheet) -> tuple[Axis, Array]:
    return Axes.of(sheet.fit.sample).x, place_x(sheet.fit.sample, sheet.residuals.data.x)


def _fitted(sheet: Sheet) -> tuple[Axis, Array]:
    means, fit = sheet.residuals.means, sheet.fit
    if fit.sample.words.is_chance:
        return Axis.around("fitted chance", means, format="~%"), means
    return Axis.around(f"fitted {fit.data.y_name}", means), means


def against_x_and_fitted(sheet: Sheet, check: Check) -> list[Canvas]:
    residuals, fit = sheet.residuals, sheet.fit
    axes = [_x(sheet), *([_fitted(sheet)] if np.ptp(residuals.means) else [])]
    alone = len(axes) == 1 and not fit.curve.response
    panels = [_along(sheet, *axis, alone) for axis in axes]
    panels[0].note("A residual is a row's distance above the curve. A good curve leaves a level, shapeless cloud.")
    if fit.curve.response:
        title = titled(f"residual of {fit.data.y_name}", fit.sample.words.y_unit)
        panels += [_along(sheet, *axis, False, residuals.data.y - residuals.means, title) for axis in axes]
    return panels


def replicates(sheet: Sheet, check: Check) -> list[Canvas]:
    residuals, (axis, x) = sheet.residuals, _x(sheet)
    canvas = _panel(sheet, axis, x, True)
    cells = pd.Series(residuals.values).groupby([residuals.data.group, x]).agg(["mean", "size"])
    cells = cells[cells["size"] > 1].nlargest(300, "size")
    means = {"x": cells.index.get_level_values(1).to_numpy(), "y": cells["mean"].to_numpy()}
    style: Spec = {"shape": "diamond", "size": 90 * sheet.theme.zoom**1.5, "color": sheet.theme.ink, "opacity": 0.9}
    canvas.add("means", "point", means, filled=True, **style)
    canvas.note("Each diamond is the average residual of replicates. Under the right curve they all lie near 0.")
    return [canvas]


def _by_category(sheet: Sheet, title: str, codes: Codes, names: list[str], alone: bool) -> Canvas:
    """A strip of points for each category, with a bar at its mean."""
    values, places = sheet.residuals.values, np.arange(len(names))
    jitter = 0.5 * (np.arange(len(codes)) * 0.6180339887 % 1 - 0.5)
    canvas = _panel(sheet, Axis(title, -0.6, len(names) - 0.4), codes + jitter, alone)
    canvas.layers[-1]["encoding"]["tooltip"].pop(1)
    means = pd.Series(values).groupby(codes).mean()
    bars = {"x": means.index.to_numpy() - 0.35, "x2": means.index.to_numpy() + 0.35, "y": means.to_numpy()}
    canvas.add("means", "span", bars, color=sheet.theme.ink, strokeWidth=2.2 * sheet.theme.zoom)
    canvas.note("Each bar marks an average.")
    # Names go in as data, never into an expression.
    is_crowded = sum(map(len, names)) * 0.7 * sheet.theme.font_size > canvas.size[0] - 60
    is_named = len(names) * 1.2 * sheet.theme.font_size < canvas.size[0] - 60
    room = (7.5 if is_crowded else 2) * sheet.theme.font_size if is_named else 6
    if is_named:
        columns = {
            "x": places,
            "y": canvas.axes.y.low,
            "text": np.array([literal(name) for name in names], dtype=object),
        }
        style: Spec = {"angle": 270, "align": "right", "dx": -5} if is_crowded else {"baseline": "top", "dy": 6}
        canvas.add(
            "names",
            "text",
            columns,
            clip=False,
            color=sheet.theme.muted,
            limit=6.5 * sheet.theme.font_size if is_crowded else 0,
            **style,
        )
    for layer in canvas.layers:
        if "x" in layer["encoding"]:
            layer["encoding"]["x"]["axis"] = {
                "title": literal(title),
                "labels": False,
                "grid": False,
                "titlePadding": room,
            }
    return canvas


def against_covariates(sheet: Sheet, check: Check) -> list[Canvas]:
    sample = sheet.fit.sample
    first = [check.column] if check.column else []
    columns = list(dict.fromkeys([*first, *sample.held]))[:MOST_COVARIATES]
    panels = []
    for column in columns:
        values, name = sheet.residuals.column(column), sample.name(column)
        if not is_numeric(values) and not is_date(values):
            codes, levels = categories(values)
            panels.append(_by_category(sheet, name, codes, [str(level) for level in levels], False))
            continue
        name += ", days from the first" if is_date(values) else ""
        numbers = as_days(values, values.min()) if is_date(values) else values.to_numpy(float)
        panels.append(_along(sheet, Axis.around(name, numbers), numbers, False))
    panels.append(_split(sheet, columns[0]))
    return panels


def _split(sheet: Sheet, column: str) -> Canvas:
    """Residuals along x at low and high values of a covariate, which part if it changes the slope."""
    values, (axis, x) = sheet.residuals.column(column), _x(sheet)
    codes, levels = categories(values)
    if len(levels) > 6:
        is_ordered = is_numeric(values) or is_date(values)
        codes, levels = (
            (codes > np.median(codes)).astype(np.intp),
            ["low", "high"] if is_ordered else ["first half", "rest"],
        )
    canvas = sheet.canvas(axis, Axis.around(_title(sheet), sheet.residuals.values), False)
    names = [literal(level) for level in levels]
    canvas.colours, canvas.legend = dict(zip(names, PALETTE, strict=False)), sheet.fit.sample.name(column)
    sheet.level(canvas, 0.0)
    sheet.points(canvas, x, sheet.residuals.values, series=np.array(names, dtype=object)[codes])
    for code in np.unique(codes):
        sheet.average(canvas, x[codes == code], sheet.residuals.values[codes == code], color=PALETTE[code])
    return canvas


def by_group(sheet: Sheet, check: Check) -> list[Canvas]:
    sample = sheet.fit.sample
    names = [str(group) for group in sample.groups]
    canvas = _by_category(sheet, sample.name(sample.spec.group or ""), sheet.residuals.data.group, names, True)
    for layer in canvas.layers:
        layer["encoding"].get("color", {}).update(legend=None)
    return [canvas]


def by_unit(sheet: Sheet, check: Check) -> list[Canvas]:
    if check.column is None:
        return []
    codes, units = pd.factorize(sheet.residuals.column(check.column), use_na_sentinel=False)
    order = np.argsort(pd.Series(sheet.residuals.values).groupby(codes).mean().to_numpy())
    title = f"{sheet.fit.sample.name(check.column)}, from the lowest average to the highest"
    canvas = _by_category(sheet, title, np.argsort(order)[codes], [str(unit) for unit in units[order]], True)
    canvas.datasets["means"] = canvas.datasets["means"][:: 1 + len(units) // 500]
    canvas.note("Independent rows would straddle 0 in every unit.")
    return [canvas]


def against_row_order(sheet: Sheet, check: Check) -> list[Canvas]:
    places = sheet.fit.sample.positions[sheet.residuals.rows].astype(float) + 1
    return [_along(sheet, Axis.around("place in the table", places, is_whole=True), places, True)]


def scale_location(sheet: Sheet, check: Check) -> list[Canvas]:
    noise = sheet.residuals.noise
    size = np.sqrt(np.abs(noise) / noise.std())
    axes = [*([_fitted(sheet)] if np.ptp(sheet.residuals.means) else []), _x(sheet)]
    axes = axes[:1] if check.name == "distribution" else axes
    panels = [_along(sheet, *axis, len(axes) == 1, size, "√ size of the residual") for axis in axes]
    panels[0].note("Even scatter gives a level line.")
    return panels


def dispersion(sheet: Sheet, check: Check) -> list[Canvas]:
    canvas = _panel(sheet, *_fitted(sheet), True)
    sheet.level(canvas, np.array([-2.0, 2.0]), dashed=True)
    canvas.note("Without overdispersion, about 19 rows in 20 lie between the dashed lines.")
    return [canvas]


def normal_quantiles(sheet: Sheet, check: Check) -> list[Canvas]:
    from statsmodels.graphics.gofplots import plotting_pos

    noise = evened(sheet.fit)
    order, n = np.argsort(noise), len(noise)
    expected, seen = special.ndtri(plotting_pos(n, a=3 / 8)), (noise[order] - noise.mean()) / noise.std()
    canvas = sheet.canvas(
        Axis.around("expected for a bell curve", expected), Axis.around("standardized residual", np.r_[seen, expected])
    )
    # The kth smallest of n uniform values has a beta distribution.
    k = np.unique(np.r_[1, np.clip(np.round(special.ndtr(np.linspace(-4, 4, 80)) * n), 1, n), n]).astype(int)
    low, high = (special.ndtri(special.betaincinv(k, n + 1 - k, tail)) for tail in (0.025, 0.975))
    canvas.add(
        "band",
        "area",
        {"x": expected[k - 1], "low": low, "high": high, "part": 0},
        color=sheet.theme.muted,
        opacity=0.15,
    )
    sheet.line(canvas, expected[[0, -1]], expected[[0, -1]], color=sheet.theme.muted, strokeWidth=1)
    sheet.points(canvas, expected, seen, sheet.residuals.rows[order])
    canvas.note("Bell-shaped scatter follows the diagonal, and stays mostly inside the band.")
    return [canvas]


def autocorrelation(sheet: Sheet, check: Check) -> list[Canvas]:
    from statsmodels.tsa.stattools import acf

    series = in_time(sheet.residuals)
    correlations = acf(series, nlags=min(MOST_LAGS, len(series) // 3))[1:]
    lags, chance = np.arange(1.0, len(correlations) + 1), np.array([-1.96, 1.96]) / len(series) ** 0.5
    steps = replace(Axis.around("steps apart", np.r_[0.5, lags + 0.5]), is_whole=True)
    canvas = sheet.canvas(steps, Axis.around("correlation", np.r_[correlations, chance]), False)
    canvas.add("bars", "cell", {"x": lags - 0.35, "x2": lags + 0.35, "y": correlations, "y2": 0.0}, color=PALETTE[0])
    sheet.level(canvas, chance, dashed=True)
    canvas.note("Independent residuals keep most of the bars between the dashed lines.")
    return [_panel(sheet, *_x(sheet), False), canvas]
