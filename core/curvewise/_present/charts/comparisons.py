"""Charts of a comparison's fits: the headline, several overlaid, and several side by side."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from curvewise._analysis.comparison import Comparison
from curvewise._data.words import listed
from curvewise._present.charts.axes import Axes, literal, place_x
from curvewise._present.charts.canvas import LETTER, SIZE, Canvas, whole
from curvewise._present.charts.curves import draw_lines, grid, label_ends, trace
from curvewise._present.charts.fits import fit_chart, note_bent_line, series_of
from curvewise._present.charts.layers import Spec
from curvewise._present.charts.rows import Dots, draw_rows
from curvewise._present.theme import LIGHT, PALETTE, Theme, colour

CONTENDERS = 4
# With more curves than this overlaid, only the leading model's carry their group's name.
MOST_NAMED = 12


def model_colours(comparison: Comparison) -> dict[str, str]:
    """Only eight colours stay apart for colour-blind readers, so they go first to the models shown together."""
    first = contenders(comparison, len(PALETTE))
    return {label: colour(position) for position, label in enumerate(dict.fromkeys([*first, *comparison.ranking]))}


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


def place_in_ranking(comparison: Comparison, label: str) -> str:
    verdict = comparison.verdict
    if label == verdict.recommended:
        return "recommended"
    return "also plausible" if label in verdict.shortlist else "weaker" if label in verdict.scores else "not scored"


def standing(comparison: Comparison, label: str) -> str:
    """A few words on how a model fared, for under its name."""
    error = comparison.trials[label].cv_rmse
    miss = f" · typical miss {comparison.sample.words.y_by(error)}" if math.isfinite(error) else ""
    return place_in_ranking(comparison, label) + miss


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
    if len(series) > 1:  # the groups take the margin, so the models go in a legend, whose symbols copy this layer
        unseen = {"x": axes.x.low, "y": axes.y.low, "series": list(colours)}
        canvas.add("key", "point", unseen, filled=True, size=0)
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
    note_bent_line(canvas, [fits[label] for label in labels])
    if traces and len(series) > 1:
        named = len(labels) if among <= MOST_NAMED else 1
        label_ends(canvas, traces[-named * len(series) :], list(series.values()) * named)
    elif traces:
        label_ends(canvas, traces)
    words = sample.words
    return canvas.spec(f"Chart of {words.y} against {words.x}, with the curves of {listed(list(labels), 8)} overlaid.")


def side_by_side(
    comparison: Comparison,
    labels: Sequence[str],
    axes: Axes | None = None,
    theme: Theme = LIGHT,
    *,
    panel: tuple[int, int] = (300, 220),
    columns: int | None = None,
    marks: bool = True,
    rows: bool = True,
) -> Spec:
    """A panel for each model, on identical axes and with one legend. `panel` is the size of each plotting area."""
    sample, fits, colours = comparison.sample, comparison.fits, model_colours(comparison)
    axes = axes or Axes.of(sample, [fits[label] for label in labels])
    columns = columns or (2 if len(labels) == 4 else min(len(labels), 3))
    outer = (panel[0] + 5 * theme.font_size, panel[1] + 4 * theme.font_size)
    subtitles = [[literal(standing(comparison, label))] for label in labels]
    if max(len(line) for (line,) in subtitles) * LETTER * theme.font_size > panel[0]:
        subtitles = [line.split(" · ", 1) for (line,) in subtitles]
    views, datasets, notes = [], dict[str, Any](), list[str]()
    for position, label in enumerate(labels):
        fit, shade = fits[label], colours[label]
        one = fit_chart(fit, axes, theme, size=outer, colour=shade, key="legend", marks=marks, rows=rows)
        notes += [note for note in one["usermeta"]["notes"] if note not in notes]
        hidden = ["y"] * bool(position % columns) + ["x"] * (position + columns < len(labels))
        layers = [_as_panel(layer, one["datasets"], datasets, hidden, columns) for layer in one["layer"]]
        title = {"text": literal(label), "subtitle": subtitles[position], "limit": panel[0], "offset": 8}
        views.append({"title": title, "width": panel[0], "height": panel[1], "layer": layers})
    if any(math.isfinite(comparison.trials[label].cv_rmse) for label in labels):
        notes.append("The typical miss is on rows that the model did not see; the ranking also weighs complexity.")
    colour_scale = "independent" if sample.spec.group is None else "shared"
    view = {"concat": views, "columns": columns, "spacing": 1.5 * theme.font_size}
    description = f"Charts of {sample.words.y} against {sample.words.x} on identical axes, for "
    description += listed([f"{label} ({standing(comparison, label)})" for label in labels], 12) + "."
    spec = whole(view | {"resolve": {"scale": {"color": colour_scale}}}, datasets, theme, description, notes)
    spec["config"]["axisY"] = {"labelFlush": True}  # a label that stuck out above a panel would lift its title
    return spec


def _as_panel(
    layer: Spec, own: Mapping[str, Any], shared: dict[str, Any], untitled: Sequence[str], columns: int
) -> Spec:
    """The layer with its data moved into `shared`, where panels that draw the same rows keep one copy of them."""
    rows = own[layer["data"]["name"]]
    name = next((name for name, other in shared.items() if other == rows), f"{layer['data']['name']}_{len(shared)}")
    shared[name] = rows
    encoding = dict(layer["encoding"])
    for channel in encoding.keys() & set(untitled):
        bare = {"title": None} | ({"labels": False} if channel == "y" else {})
        encoding[channel] = encoding[channel] | {"axis": encoding[channel]["axis"] | bare}
    if legend := encoding.get("color", {}).get("legend"):  # it has the width of all the panels
        encoding["color"] = encoding["color"] | {"legend": legend | {"columns": legend["columns"] * columns}}
    return layer | {"data": {"name": name}, "encoding": encoding}
