"""Charts of what fits say: slopes, differences between groups and between models, and prediction error."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from curvewise._analysis.comparison import Comparison
from curvewise._analysis.fit import Fit
from curvewise._data.sample import Sample
from curvewise._data.words import listed, number
from curvewise._present.charts.axes import Axes, Axis, literal, titled
from curvewise._present.charts.canvas import Canvas
from curvewise._present.charts.comparisons import model_colours
from curvewise._present.charts.curves import Trace, draw_bands, draw_lines, grid, label_ends
from curvewise._present.charts.fits import MOST_BANDS, series_of
from curvewise._present.charts.layers import Spec
from curvewise._present.charts.rows import group_colours
from curvewise._present.theme import LIGHT, PALETTE, Theme

SIZE = (680, 300)
# Errors past this multiple of the best are pinned to the edge, so that the close contest stays readable.
WORST_SHOWN = 3.0


def slope_chart(
    fit: Fit,
    axes: Axes | None = None,
    theme: Theme = LIGHT,
    *,
    size: tuple[int, int] = SIZE,
    colour: str = PALETTE[0],
    groups: Sequence[int] | None = None,
) -> Spec:
    """The slope along x, per the same round step as the sentences use. Only the x of `axes` is used."""
    sample, words, x_axis = fit.sample, fit.sample.words, (axes or Axes.of(fit.sample)).x
    series, factor, traces = series_of(sample, groups), words.step() * _percent(sample), []
    for group, name in series.items():
        x = grid([fit], group, x_axis.log, len(series))
        slope = fit.groups[group].slope(x)
        traces.append(Trace(name, x, slope.value * factor, slope.low * factor, slope.high * factor, sample.gaps[group]))
    step = words.x_by(words.step())
    title = f"{titled('change', _unit(sample))} per {'unit' if step == '1' else step.removeprefix('1 ')}"
    canvas = _against_zero(sample, x_axis, title, traces, theme, size, group_colours(sample) or {"curve": colour})
    if "band" in canvas.datasets:
        canvas.note("Where the 95% band is clear of zero, the curve is clearly rising (above) or falling (below).")
    if sample.spec.group is not None:
        label_ends(canvas, traces)
    return canvas.spec(f"Chart of the slope of {words.y} along {words.x}. {_extent(traces)}")


def difference_chart(
    fit: Fit,
    group: int,
    versus: int,
    axes: Axes | None = None,
    theme: Theme = LIGHT,
    *,
    size: tuple[int, int] = SIZE,
) -> Spec | None:
    """One group's curve minus another's, by their codes, where both have rows. None if their ranges do not overlap."""
    sample, x_axis, names = fit.sample, (axes or Axes.of(fit.sample)).x, series_of(fit.sample)
    (low, high), (other_low, other_high) = sample.x_range(group), sample.x_range(versus)
    x = np.union1d(grid([fit], group, x_axis.log), grid([fit], versus, x_axis.log))
    x = x[(x >= max(low, other_low)) & (x <= min(high, other_high))]
    if len(x) < 2:
        return None
    found, factor = fit.groups[group].effects.minus(versus, x), _percent(sample)
    unsupported = sample.is_extrapolated(x, group) | sample.is_extrapolated(x, versus)
    edges = np.flatnonzero(np.diff(np.r_[False, unsupported, False])).reshape(-1, 2)
    gaps = [(x[max(start - 1, 0)], x[min(end, len(x) - 1)]) for start, end in edges]
    traces = [Trace(names[group], x, found.value * factor, found.low * factor, found.high * factor, gaps)]
    title = titled(f"{names[group]} minus {names[versus]}", _unit(sample))
    canvas = _against_zero(sample, x_axis, title, traces, theme, size, group_colours(sample))
    if "band" in canvas.datasets:
        canvas.note("Where the 95% band is clear of zero, the two groups clearly differ.")
    return canvas.spec(f"Chart of {sample.words.y}, {title}, along {sample.words.x}. {_extent(traces)}")


def disagreement_chart(
    comparison: Comparison,
    labels: Sequence[str],
    axes: Axes | None = None,
    theme: Theme = LIGHT,
    *,
    size: tuple[int, int] = SIZE,
    group: int = 0,
) -> Spec:
    """How far each model's curve lies from that of the first in `labels`, against the first one's own band."""
    sample, x_axis = comparison.sample, (axes or Axes.of(comparison.sample)).x
    fits, factor, gaps = [comparison.fits[label] for label in labels], _percent(sample), sample.gaps[group]
    x = grid(fits, group, x_axis.log, len(fits))
    base = fits[0].groups[group].predict(x)
    low, high = (base.low - base.value) * factor, (base.high - base.value) * factor
    traces = [Trace(literal(labels[0]), x, 0 * x, low, high, gaps)]
    for label, fit in zip(labels[1:], fits[1:], strict=True):
        traces.append(Trace(literal(label), x, (fit.groups[group].effects.mean(x) - base.value) * factor, gaps=gaps))
    colours = {literal(label): shade for label, shade in model_colours(comparison).items()}
    canvas = _against_zero(sample, x_axis, titled("difference", _unit(sample)), traces, theme, size, colours)
    canvas.note(f"Each curve is a model's prediction minus that of {labels[0]}.")
    if "band" in canvas.datasets:
        canvas.note("Where one leaves that model's 95% band, the choice of model matters.")
    if sample.spec.group is not None:
        canvas.note(f"This is for {sample.groups[group]}.")
    label_ends(canvas, traces)
    return canvas.spec(f"Chart of how far {listed(list(labels[1:]))} lie from {labels[0]}. {_extent(traces)}")


def _percent(sample: Sample) -> float:
    return 100.0 if sample.words.is_chance else 1.0


def _unit(sample: Sample) -> str:
    return "percentage points" if sample.words.is_chance or sample.words.y_unit == "%" else sample.words.y_unit


def _extent(traces: Sequence[Trace]) -> str:
    values = np.concatenate([each.y for each in traces])
    return f"It ranges from {number(np.fmin.reduce(values))} to {number(np.fmax.reduce(values))}."


def _against_zero(
    sample: Sample,
    x_axis: Axis,
    title: str,
    traces: Sequence[Trace],
    theme: Theme,
    size: tuple[int, int],
    colours: dict[str, str],
) -> Canvas:
    """The axis holds zero and the bulk of each line and band, since a slope may run to infinity at one end."""
    banded = [each for each in traces if each.low is not None]
    banded = banded if len(banded) <= MOST_BANDS else []
    lines = np.concatenate([each.y for each in traces])
    edges = np.concatenate([lines, *(edge for each in banded for edge in (each.low, each.high) if edge is not None)])
    bulk = np.quantile(np.r_[edges[np.isfinite(edges)], 0], [0.03, 0.97])
    canvas = Canvas(Axes(x_axis, Axis.around(title, np.r_[bulk, 0], further=edges)), theme, size, colours)
    canvas.add("zero", "level", {"y": 0.0}, color=theme.muted)
    draw_bands(canvas, sample, banded)
    draw_lines(canvas, sample, traces, 2.2)
    return canvas


def error_chart(
    comparison: Comparison, labels: Sequence[str] | None = None, theme: Theme = LIGHT, *, width: int = 680
) -> Spec | None:
    """Each model's error on held-out rows, give or take one standard error. None without cross-validation."""
    trials, verdict = comparison.trials, comparison.verdict
    scored = [label for label in labels or comparison.fits if math.isfinite(trials[label].cv_rmse)]
    if not scored:
        return None
    scored.sort(key=lambda label: trials[label].cv_rmse)
    error, spread = (np.array([getattr(trials[label], name) for label in scored]) for name in ("cv_rmse", "cv_rmse_se"))
    near = error <= WORST_SHOWN * error[0]
    title = titled("prediction error", "" if comparison.sample.words.is_chance else comparison.sample.words.y_unit)
    x_axis = Axis.around(title, np.r_[(error - spread)[near], (error + spread)[near]], further=error)
    x_axis = replace(x_axis, low=max(x_axis.low, 0))
    names = [literal(label) for label in scored]
    colours = {literal(label): shade for label, shade in model_colours(comparison).items()}
    size = (width, int(theme.font_size * (1.9 * len(scored) + 5)))
    canvas = Canvas(Axes(x_axis, Axis("", 0, 1)), theme, size, colours)
    common: dict[str, Any] = {"y": names, "series": names}
    common["opacity"] = [1.0 if label in verdict.shortlist else 0.5 for label in scored]
    ends = {"x": x_axis.contain(error - spread), "x2": x_axis.contain(error + spread)}
    canvas.add("spread", "span", common | ends, strokeWidth=2 * theme.zoom)
    shown = x_axis.contain(error, -0.01)
    text = [f"{number(value)} ± {number(each)}" for value, each in zip(error, spread, strict=True)]
    point = {"x": shown, "shape": np.where(shown < error, "triangle-right", "circle"), "text": text}
    canvas.add(
        "error", "point", common | point, {"series": "model", "text": title}, filled=True, size=90 * theme.zoom**2
    )
    guide = {"title": None, "grid": True, "labelColor": theme.ink, "labelOverlap": False}
    rows = {"field": "y", "type": "nominal", "scale": {"domain": names}, "axis": guide}
    for layer in canvas.layers:
        layer["encoding"]["y"] = rows
    canvas.note(
        "The typical miss on rows that the model did not see, give or take one standard error. Lower is better."
    )
    canvas.note("Models off the shortlist are paler." if min(common["opacity"]) < 1 else "All are on the shortlist.")
    if (shown < error).any():
        canvas.note("A triangle marks an error that is off the chart.")
    ranked = listed([f"{label} {number(value)}" for label, value in zip(scored, error, strict=True)], 6)
    return canvas.spec(f"Chart of prediction error by model, lowest first: {ranked}.")
