"""Charts of fits on their data: one fit, several overlaid, and several side by side."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np

from curvewise._analysis.comparison import Comparison
from curvewise._analysis.fit import Fit
from curvewise._contract.errors import CurvewiseError
from curvewise._data.sample import Sample
from curvewise._data.words import count, listed, number
from curvewise._present.charts.axes import Axes, literal, place_x
from curvewise._present.charts.canvas import SIZE, Canvas, caption, whole
from curvewise._present.charts.curves import Trace, draw_bands, draw_lines, grid, label_ends, trace
from curvewise._present.charts.layers import Spec
from curvewise._present.charts.plugins import draw_marks
from curvewise._present.charts.rows import SMALL_WIDTH, Dots, draw_rows, group_colours, group_names, name_rows
from curvewise._present.theme import LIGHT, PALETTE, Theme, colour

Key = Literal["direct", "legend", "none"]

BRUSH = "brush"
# With more groups than this, their bands would hide one another.
MOST_BANDS = 6
MOST_LEGEND_ENTRIES = 16
CONTENDERS = 4


def model_colours(comparison: Comparison) -> dict[str, str]:
    """Each model's colour, by its label."""
    return {label: colour(position) for position, label in enumerate(comparison.ranking)}


def contenders(comparison: Comparison, most: int = CONTENDERS) -> list[str]:
    """The leading models, and the straight line that an audience will ask about."""
    fits = comparison.fits
    leading = [
        label for label, fit in fits.items() if fit.curve.shape != "flat" or label in comparison.verdict.shortlist
    ]
    line = next((label for label, fit in fits.items() if fit.curve.shape == "straight"), None)
    needed = [label for label in (comparison.verdict.recommended, comparison.verdict.best_formula, line) if label]
    kept = list(dict.fromkeys([*needed, *leading, *fits]))[:most]
    return [label for label in fits if label in kept]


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
    draw_rows(canvas, dots, is_grouped, rows)
    if brush:
        # The brush needs one layer to belong to, and the rows' own layers come and go with the data.
        canvas.add("frame", "point", {"x": canvas.axes.x.low, "y": canvas.axes.y.low}, opacity=0)
        canvas.layers[-1]["params"] = [{"name": BRUSH, "select": {"type": "interval", "encodings": ["x", "y"]}}]
    others = [other for other in envelope if other is not fit]
    if others and has_room:
        outer = [_envelope([fit, *others], group, name, canvas.axes.x.log) for group, name in series.items()]
        has_envelope = draw_bands(canvas, sample, outer, "envelope", 0.13)
    if draw_bands(canvas, sample, traces):
        canvas.note("The band is the 95% interval for the curve.")
    elif has_room:
        canvas.note("This model gives no interval, so it has no band.")
    if others and has_room and has_envelope:
        canvas.note(
            f"The paler band also covers the {count(len(others), 'other model')} that the data cannot rule out."
        )
    draw_lines(canvas, sample, traces, 2.5 if has_room else 1.5, sample.name(sample.spec.group or ""))
    if marks:
        draw_marks(canvas, fit, series, labelled=size[0] >= SMALL_WIDTH)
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


def headline_chart(
    comparison: Comparison, label: str, axes: Axes | None = None, theme: Theme = LIGHT, **rest: Any
) -> Spec:
    """One model's `fit_chart` in its own colour, inside the envelope of the shortlist if it is on it."""
    fits, shortlist = comparison.fits, comparison.verdict.shortlist
    envelope = [fits[each] for each in shortlist if each in fits] if label in shortlist else []
    return fit_chart(fits[label], axes, theme, colour=model_colours(comparison)[label], envelope=envelope, **rest)


def overlay_chart(
    comparison: Comparison,
    labels: Sequence[str],
    axes: Axes | None = None,
    theme: Theme = LIGHT,
    *,
    size: tuple[int, int] = SIZE,
    groups: Sequence[int] | None = None,
    rows: bool = True,
    disagreement: bool = False,
) -> Spec:
    """Several models' curves on one chart, each named at its end. With no labels, it is the rows alone."""
    sample, fits = comparison.sample, comparison.fits
    first = fits[labels[0]] if labels else next(iter(fits.values()))
    axes, series = axes or Axes.of(sample, [first]), series_of(sample, groups)
    colours = {literal(label): shade for label, shade in model_colours(comparison).items() if label in labels}
    canvas = Canvas(axes, theme, size, colours, "" if len(series) > 1 else None)
    if disagreement and comparison.verdict.disagreement:
        start, end = place_x(sample, np.array(comparison.verdict.disagreement))
        canvas.add("disagreement", "stripe", {"x": start, "x2": end}, color=theme.warning, opacity=0.09)
        canvas.note("The shaded stretch is where the shortlisted models disagree most.")
    draw_rows(canvas, Dots.of(first, groups), False, rows)
    among = len(labels) * len(series)
    traces = [
        trace(fits[label], group, grid([fits[label]], group, axes.x.log, among), literal(label), band=False)
        for label in reversed(labels)  # the leading model is drawn last, on top
        for group in series
    ]
    draw_lines(canvas, sample, traces, 2.2 if among <= 12 else 1.3, "model")
    if traces:
        label_ends(canvas, *((traces[-len(series) :], list(series.values())) if len(series) > 1 else (traces,)))
    words = sample.words
    return canvas.spec(f"Chart of {words.y} against {words.x}, with the curves of {listed(list(labels), 8)} overlaid.")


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


def place_in_ranking(comparison: Comparison, label: str) -> str:
    verdict = comparison.verdict
    if label == verdict.recommended:
        return "recommended"
    return "also plausible" if label in verdict.shortlist else "weaker" if label in verdict.scores else "not scored"


def standing(comparison: Comparison, label: str) -> str:
    """A few words on how a model fared, for under its name."""
    error = comparison.trials[label].cv_rmse
    return place_in_ranking(comparison, label) + (f" · error {number(error, error / 10)}" * math.isfinite(error))


def side_by_side(
    comparison: Comparison,
    labels: Sequence[str],
    axes: Axes | None = None,
    theme: Theme = LIGHT,
    *,
    panel: tuple[int, int] = (300, 220),
    columns: int | None = None,
    rows: bool = True,
) -> Spec:
    """A panel for each model, on identical axes and with one legend. `panel` is the size of each plotting area."""
    sample, fits, colours = comparison.sample, comparison.fits, model_colours(comparison)
    axes = axes or Axes.of(sample, [fits[label] for label in labels])
    columns = columns or (2 if len(labels) == 4 else min(len(labels), 3))
    views, datasets, notes = [], dict[str, Any](), list[str]()
    for position, label in enumerate(labels):
        one = fit_chart(fits[label], axes, theme, size=panel, colour=colours[label], key="legend", rows=rows)
        notes += [note for note in one["usermeta"]["notes"] if note not in notes]
        hidden = ["y"] * bool(position % columns) + ["x"] * (position + columns < len(labels))
        layers = [_as_panel(layer, one["datasets"], datasets, hidden) for layer in one["layer"]]
        title = {"text": literal(label), "subtitle": standing(comparison, label), "limit": panel[0]}
        views.append({"title": title, "width": panel[0], "height": panel[1], "layer": layers})
    if any(math.isfinite(comparison.trials[label].cv_rmse) for label in labels):
        notes.append("Error is the typical miss on rows that the model did not see.")
    colour_scale = "independent" if sample.spec.group is None else "shared"
    view = {"concat": views, "columns": columns, "spacing": 1.5 * theme.font_size}
    description = f"Charts of {sample.words.y} against {sample.words.x} on identical axes, for "
    description += listed([f"{label} ({standing(comparison, label)})" for label in labels], 12) + "."
    return whole(view | {"resolve": {"scale": {"color": colour_scale}}}, datasets, theme, description, notes)


def _as_panel(layer: Spec, own: Mapping[str, Any], shared: dict[str, Any], untitled: Sequence[str]) -> Spec:
    """The layer with its data moved into `shared`, where panels that draw the same rows keep one copy of them."""
    rows = own[layer["data"]["name"]]
    name = next((name for name, other in shared.items() if other == rows), f"{layer['data']['name']}_{len(shared)}")
    shared[name] = rows
    encoding = dict(layer["encoding"])
    for channel in encoding.keys() & set(untitled):
        encoding[channel] = encoding[channel] | {"axis": encoding[channel]["axis"] | {"title": None}}
    return layer | {"data": {"name": name}, "encoding": encoding}


def plot_fit(fit: Fit) -> Any:
    return _as_altair(fit_chart(fit, size=(680, 460)), fit.model.label)


def plot_comparison(comparison: Comparison) -> Any:
    if not comparison.fits:
        raise CurvewiseError("No model could be fitted, so there is nothing to draw. The table gives the reasons.")
    return _as_altair(side_by_side(comparison, contenders(comparison, 6)))


def with_caption(spec: Spec, letters: int = 105, title: str = "") -> Spec:
    """The chart with its caption drawn on it, for when it travels alone: under the title, or else under the chart."""
    lines = [literal(line) for line in textwrap.wrap(caption(spec), letters)]
    if title:
        heading = [literal(line) for line in textwrap.wrap(title, letters * 2 // 3)]
        return spec | {"title": {"text": heading, "subtitle": lines, "fontSize": 16, "offset": 14, "frame": "bounds"}}
    usual = spec["config"]["title"]
    style = {"fontSize": usual["subtitleFontSize"], "color": usual["subtitleColor"], "fontWeight": "normal"}
    return spec | {"title": {"text": lines, "orient": "bottom", "frame": "bounds", "offset": 14, **style}}


def _as_altair(spec: Spec, title: str = "") -> Any:
    import altair as alt

    datasets = spec.pop("datasets")  # Altair would wrap and check every row
    kind = alt.LayerChart if "layer" in spec else alt.ConcatChart
    chart = kind.from_dict(with_caption(spec, title=title), validate=False)
    chart.datasets = datasets
    return chart
