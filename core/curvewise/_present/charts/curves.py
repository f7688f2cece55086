"""Curves on a chart: lines that are dashed across gaps, bands, and names at their ends."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from curvewise._analysis.fit import Fit
from curvewise._contract.data import Array
from curvewise._data.sample import Sample
from curvewise._present.charts.axes import evenly, place_x, shortened
from curvewise._present.charts.canvas import LETTER, Canvas, stacked

# Points on one curve: one every few pixels, fewer when many curves share the chart, and enough for every cycle.
POINTS, LEAST_POINTS, POINTS_IN_ALL, PER_CYCLE, MOST_FOR_CYCLES = 200, 50, 1600, 16, 6000


@dataclass(frozen=True, eq=False)
class Trace:
    """One line, with x as curves take it."""

    series: str
    x: Array
    y: Array
    low: Array | None = None
    high: Array | None = None
    gaps: Sequence[tuple[float, float]] = ()


def grid(fits: Sequence[Fit], group: int, log: bool, among: int = 1) -> Array:
    """x values that draw these fits well: even on the axis, through every cycle, and on both sides of each break."""
    sample = fits[0].sample
    low, high = sample.x_range(group)
    cycles = max(((high - low) / fit.curve.period for fit in fits if fit.curve.period), default=0)
    even = evenly(sample, low, high, log, max(LEAST_POINTS, min(POINTS, POINTS_IN_ALL // among)))
    dense = np.linspace(low, high, int(min(cycles * PER_CYCLE, MOST_FOR_CYCLES)))
    breaks = np.array([at for fit in fits for at in fit.groups[group].curve.breaks if low < at < high])
    return np.unique(np.r_[even, dense, breaks, breaks - 1e-7 * (high - low), np.ravel(sample.gaps[group])])


def trace(fit: Fit, group: int, x: Array, series: str, band: bool = True) -> Trace:
    effects, gaps = fit.groups[group].effects, fit.sample.gaps[group]
    if not band:
        return Trace(series, x, effects.mean(x), gaps=gaps)
    found = effects.predict(x)
    return Trace(series, x, found.value, found.low, found.high, gaps)


def draw_bands(
    canvas: Canvas, sample: Sample, traces: Sequence[Trace], name: str = "band", opacity: float = 0.2
) -> bool:
    """Returns whether any of the traces has a band."""
    contain = canvas.axes.y.contain
    parts = [
        {"x": place_x(sample, each.x), "low": contain(each.low), "high": contain(each.high), "part": part}
        | {"series": each.series}
        for part, each in enumerate(traces)
        if each.low is not None and each.high is not None and not np.isnan(each.low).all()
    ]
    canvas.add(name, "area", stacked(parts), opacity=opacity)
    return bool(parts)


def draw_lines(canvas: Canvas, sample: Sample, traces: Sequence[Trace], width: float = 2.5, tip: str = "") -> None:
    """`tip` is the title, in a tooltip, of the series' name."""
    solid: list[dict[str, Any]] = []
    dashed: list[dict[str, Any]] = []
    for each in traces:
        ends = [-np.inf, *np.ravel(each.gaps), np.inf]
        for piece in range(len(ends) - 1):
            inside, parts = (each.x >= ends[piece]) & (each.x <= ends[piece + 1]), dashed if piece % 2 else solid
            place = {"x": place_x(sample, each.x[inside]), "y": canvas.axes.y.contain(each.y[inside])}
            parts.append(place | {"series": each.series, "part": len(parts)})
    width *= canvas.theme.zoom
    style: dict[str, Any] = {"strokeWidth": width, "strokeJoin": "round"}
    tips = {"series": tip} if tip else None
    canvas.add("curve", "line", stacked(solid), tips, **style)
    canvas.add("across_gaps", "line", stacked(dashed), tips, **style, strokeDash=[2 * width, 2 * width])
    if dashed:
        canvas.note("A curve is dashed where there are no rows to support it.")


def label_ends(canvas: Canvas, traces: Sequence[Trace], texts: Sequence[str] | None = None) -> None:
    """Name each curve in the right margin, level with its end. If there is no room for all, the outermost are named."""
    axis, size = canvas.axes.y, canvas.theme.font_size
    line = 1.2 * size / (canvas.size[1] - 5 * size)
    ends = np.clip(np.nan_to_num(axis.share(np.array([each.y[-1] for each in traces]))), 0, 1)
    order, room = np.argsort(ends, kind="stable"), int(1 / line)
    if len(order) > room:
        order = np.r_[order[:3], order[-3:]]
        canvas.note("The curves that end highest and lowest are named.")
    names = [each.series for each in traces]
    letters = int(min(14, canvas.size[0] / size / 3.2) / LETTER)
    shown = [shortened((texts or names)[at], letters) for at in order]
    columns = {"y": axis.at(_spread(ends[order], line)), "text": shown, "series": [names[at] for at in order]}
    style: dict[str, Any] = {"align": "left", "dx": size / 3, "fontWeight": "bold"}
    canvas.add("names", "margin", columns, x="width", clip=False, **style)


def _spread(wanted: Array, gap: float) -> Array:
    """The heights nearest to the sorted `wanted` that are `gap` apart and between 0 and 1."""
    from scipy.optimize import isotonic_regression

    steps = gap * np.arange(len(wanted))
    heights: Array = np.clip(isotonic_regression(wanted - steps).x, 0, max(1 - steps[-1], 0)) + steps
    return heights
