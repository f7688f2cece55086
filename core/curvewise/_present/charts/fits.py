"""The chart of one fit on its data."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from curvewise._analysis.fit import Fit
from curvewise._data.sample import Sample
from curvewise._data.words import count, listed
from curvewise._numerics.links import on_scale
from curvewise._present.charts.axes import Axes
from curvewise._present.charts.canvas import SIZE, Canvas
from curvewise._present.charts.curves import Trace, draw_bands, draw_lines, grid, label_ends, trace
from curvewise._present.charts.layers import Spec
from curvewise._present.charts.plugins import draw_marks
from curvewise._present.charts.rows import Dots, draw_rows, group_colours, group_names, name_rows
from curvewise._present.theme import LIGHT, PALETTE, Theme

Key = Literal["direct", "legend", "none"]

BRUSH = "brush"
# With more groups than this, their bands would hide one another.
MOST_BANDS = 6
MOST_LEGEND_ENTRIES = 16


def fit_chart(
    fit: Fit,
    axes: Axes | None = None,
    theme: Theme = LIGHT,
    *,
    size: tuple[int, int] = SIZE,
    colour: str = PALETTE[0],
    key: Key = "direct",
    envelope: Sequence[Fit] = (),
    named: Sequence[int] = (),
    groups: Sequence[int] | None = None,
    brush: bool = False,
    marks: bool = True,
    rows: bool = True,
) -> Spec:
    """The rows, the curve, its band and the family's marks.

    `colour` is the model's; groups keep their own, and `key` says how they are named. `envelope` is the shortlist.
    `named` holds the table positions of rows to name, and `groups` the codes of the only groups to draw. With `brush`,
    the selection `BRUSH` goes to `brushed_rows`. Without `rows`, the chart holds averages and no row of the data.
    """
    sample = fit.sample
    canvas = series_canvas(sample, axes or Axes.of(sample, [fit]), theme, size, colour, key)
    series = series_of(sample, groups)
    dots, is_grouped, has_room = Dots.of(fit, groups), sample.spec.group is not None, len(series) <= MOST_BANDS
    traces = [
        trace(fit, group, grid([fit], group, canvas.axes.x.log, len(series)), name, has_room)
        for group, name in series.items()
    ]
    if has_room:
        _draw_intervals(canvas, fit, traces, series, [other for other in envelope if other is not fit])
    draw_rows(canvas, dots, is_grouped, rows)  # over the bands, which would otherwise take their tooltips
    if brush:
        # The brush needs one layer to belong to, and the rows' own layers come and go with the data.
        canvas.add("frame", "point", {"x": canvas.axes.x.low, "y": canvas.axes.y.low}, opacity=0)
        canvas.layers[-1]["params"] = [{"name": BRUSH, "select": {"type": "interval", "encodings": ["x", "y"]}}]
    draw_lines(canvas, sample, traces, 2.5 if has_room else 1.5, sample.name(sample.spec.group or ""))
    note_bent_line(canvas, [fit])
    if marks:
        draw_marks(canvas, fit, series)
    if rows and len(named):
        name_rows(canvas, dots, named)
    if is_grouped and key == "direct":
        label_ends(canvas, traces)
    return canvas.spec(_describe(fit, traces))


def series_of(sample: Sample, groups: Sequence[int] | None = None) -> dict[int, str]:
    """The name under which each group's curve is coloured."""
    names = ["curve"] if sample.spec.group is None else group_names(sample)
    return {group: names[group] for group in (range(len(names)) if groups is None else groups)}


def series_canvas(sample: Sample, axes: Axes, theme: Theme, size: tuple[int, int], colour: str, key: Key) -> Canvas:
    """A canvas coloured by group or, with no groups, in the model's colour."""
    group = sample.spec.group
    has_legend = group is not None and key == "legend" and len(sample.groups) <= MOST_LEGEND_ENTRIES
    legend = sample.name(group or "") if has_legend else None
    return Canvas(axes, theme, size, group_colours(sample) or {"curve": colour}, legend)


def _draw_intervals(
    canvas: Canvas, fit: Fit, traces: Sequence[Trace], series: dict[int, str], others: Sequence[Fit]
) -> None:
    if others:
        outer = [_envelope([fit, *others], group, name, canvas.axes.x.log) for group, name in series.items()]
        draw_bands(canvas, fit.sample, outer, "envelope", 0.15)
    has_band = draw_bands(canvas, fit.sample, traces)
    canvas.note("The band is the 95% interval for the curve." if has_band else "A model with no interval has no band.")
    if others:
        canvas.note(f"The paler band also covers the {count(len(others), 'other model')} on the shortlist.")


def note_bent_line(canvas: Canvas, fits: Sequence[Fit]) -> None:
    for fit in (each for each in fits if each.curve.shape == "straight"):
        if fit.data.distribution != "normal":
            canvas.note(f"A straight line is straight{on_scale(fit.data.distribution)}, so it bends here.")
        elif canvas.axes.x.log or canvas.axes.y.log:
            canvas.note("A straight line bends on a log axis.")


def _envelope(fits: Sequence[Fit], group: int, name: str, log: bool) -> Trace:
    x = grid(fits, group, log, len(fits[0].sample.groups))
    traces = [trace(fit, group, x, name) for fit in fits]
    edges = np.array([edge for each in traces for edge in (each.y, each.low, each.high)])
    return Trace(name, x, traces[0].y, np.fmin.reduce(edges), np.fmax.reduce(edges))


def _describe(fit: Fit, traces: Sequence[Trace]) -> str:
    sample, words = fit.sample, fit.sample.words
    opening = f"Chart of {words.y} against {words.x} for {count(fit.data.n, 'row')}, with the model {fit.model.label}."
    if len(traces) > 1:
        return f"{opening} There is a curve for each of {listed([each.series for each in traces])}."
    x, y = traces[0].x, traces[0].y
    places = sorted({0, int(np.nan_to_num(y).argmin()), int(np.nan_to_num(y).argmax()), len(x) - 1})
    stops = [f"{words.y_at(float(y[at]))} at {sample.words.x_at(float(x[at]))}" for at in places]
    return f"{opening} The curve runs from {' to '.join(stops)}."


def data_chart(
    fit: Fit, axes: Axes | None = None, theme: Theme = LIGHT, *, size: tuple[int, int] = SIZE, rows: bool = True
) -> Spec:
    """The rows of a fit, with no curve."""
    sample, words = fit.sample, fit.sample.words
    canvas = series_canvas(sample, axes or Axes.of(sample, [fit]), theme, size, PALETTE[0], "direct")
    canvas.add("frame", "point", {"x": canvas.axes.x.low, "y": canvas.axes.y.low}, opacity=0)
    draw_rows(canvas, Dots.of(fit), sample.spec.group is not None, rows)
    if sample.spec.group is not None:
        series = series_of(sample).items()
        label_ends(canvas, [trace(fit, group, sample.distinct_x[group][-1:], name, False) for group, name in series])
    return canvas.spec(f"Chart of {words.y} against {words.x} for {count(fit.data.n, 'row')}, with no curve.")
