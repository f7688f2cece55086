"""What a family's `plot` hook adds. A broken hook costs only its own marks or panel, and the reason is shown."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from curvewise._analysis.fit import Fit
from curvewise._contract.errors import CurvewiseError
from curvewise._contract.marks import HorizontalLine, Line, Panel, Point, VerticalLine
from curvewise._present.charts.axes import literal, place_x
from curvewise._present.charts.canvas import Canvas, stacked
from curvewise._present.charts.layers import Spec
from curvewise._present.theme import LIGHT, PALETTE, Theme
from curvewise._registry import guard

# Past this many groups, their knots and peaks would bury the curves.
MOST_MARKED_GROUPS = 3
MOST_MARKS, MOST_LINE_POINTS, MOST_PANEL_GROUPS = 30, 2000, 8


@dataclass(frozen=True)
class DrawnPanel:
    title: str
    caption: str
    spec: Spec | None
    """None when it could not be drawn; the caption then says why."""


def draw_marks(canvas: Canvas, fit: Fit, series: dict[int, str]) -> None:
    """`series` names each group to be marked."""
    if len(series) > MOST_MARKED_GROUPS:
        return
    try:
        found = {group: fit.groups[group].call("plot") for group in series}
        with guard(fit.model.family, "plot"):
            shapes = [
                (*_shape(canvas, fit, mark, shelf), series[group])
                for shelf, (group, marks) in enumerate(found.items())
                for mark in [each for each in marks if not isinstance(each, Panel)][:MOST_MARKS]
            ]
    except CurvewiseError as error:
        canvas.note(f"The model's own marks are not drawn: {str(error).rstrip('.')}.")
        return
    theme = canvas.theme
    guide = {"strokeWidth": theme.zoom, "strokeDash": [4 * theme.zoom, 3 * theme.zoom], "opacity": 0.7}
    styles: dict[str, dict[str, Any]] = {
        "span": {"strokeWidth": 5 * theme.zoom, "opacity": 0.5},
        "upright": guide,
        "level": guide,
        "line": {"strokeWidth": 1.1 * theme.zoom, "color": theme.ink, "opacity": 0.7},
        "point": {"filled": True, "size": 70 * theme.zoom**2, "opacity": 1, "stroke": theme.ink},
    }
    for kind, style in styles.items():
        own = [
            layers[kind] | ({"part": part} if kind == "line" else {"series": name})
            for part, (layers, _, _, name) in enumerate(shapes)
            if kind in layers
        ]
        canvas.add(f"mark_{kind}", kind, stacked(own), **style)
    if "mark_span" in canvas.datasets:
        canvas.note("A bar at the foot of a dashed line shows where that line may lie.")
    uses = Counter(label for _, label, _, _ in shapes)
    for _, label, (x, y), name in shapes:
        if label and (times := uses.pop(label, 0)):
            # A label that is one group's alone, such as its EC50, must not be taken for its neighbour's.
            canvas.write(x, y, literal(label), canvas.colours[name] if times == 1 < len(found) else theme.ink)


def _shape(
    canvas: Canvas, fit: Fit, mark: Any, shelf: int
) -> tuple[dict[str, dict[str, Any]], str, tuple[float, float]]:
    """A mark's columns by kind of layer, its label, and where that goes. Each group has a shelf for intervals."""
    axes = canvas.axes

    def across(x: Any) -> Any:
        return axes.x.contain(place_x(fit.sample, np.atleast_1d(np.asarray(x, dtype=float))))

    def up(y: Any) -> Any:
        return axes.y.contain(np.atleast_1d(np.asarray(y, dtype=float)))

    match mark:
        case VerticalLine():
            layers = {"upright": {"x": across(float(mark.x))}}
            if mark.interval is not None:
                low, high = across(mark.interval)
                layers["span"] = {"x": low, "x2": high, "y": axes.y.at(np.array(0.012 + 0.025 * shelf))}
            place = layers["upright"]["x"][0], axes.y.at(np.array(0.99))
        case HorizontalLine():
            layers = {"level": {"y": up(float(mark.y))}}
            place = axes.x.at(np.array(0.0)), layers["level"]["y"][0]
        case Point():
            layers = {"point": {"x": across(float(mark.x)), "y": up(float(mark.y))}}
            place = layers["point"]["x"][0], layers["point"]["y"][0]
        case Line():
            x, y = np.column_stack([mark.x, mark.y]).astype(float)[:: 1 + len(mark.x) // MOST_LINE_POINTS].T
            if len(x) == 2:  # a straight line bends on a log axis
                x, y = np.linspace(x[0], x[1], 25), np.linspace(y[0], y[1], 25)
            layers = {"line": {"x": across(x), "y": up(y)}}
            place = layers["line"]["x"][-1], layers["line"]["y"][-1]
        case _:
            raise TypeError(f"it yielded a {type(mark).__name__}, which is neither a mark nor a Panel")
    return layers, str(mark.label), (float(place[0]), float(place[1]))


def panels(fit: Fit, theme: Theme = LIGHT, groups: Sequence[int] | None = None) -> list[DrawnPanel]:
    """The family's own charts, for these groups or the first few."""
    drawn, sample = [], fit.sample
    for group in range(min(len(sample.groups), MOST_PANEL_GROUPS)) if groups is None else groups:
        suffix = "" if sample.spec.group is None else f": {sample.groups[group]}"
        try:
            found = [each for each in fit.groups[group].call("plot") if isinstance(each, Panel)]
        except CurvewiseError as error:
            return [DrawnPanel("The model's own charts", f"Not drawn: {error}", None)]
        drawn += [_draw_panel(fit, panel, f"{panel.title}{suffix}", theme) for panel in found]
    return drawn


def _draw_panel(fit: Fit, panel: Panel, title: str, theme: Theme) -> DrawnPanel:
    try:
        with guard(fit.model.family, "plot"):
            spec = panel.draw().to_dict(validate=False)
    except CurvewiseError as error:
        return DrawnPanel(title, f"Not drawn: {error}", None)
    view = {"view": {"stroke": None, "continuousWidth": 560, "continuousHeight": 240}}
    config = theme.config() | view | {"mark": {"color": PALETTE[0]}, "range": {"category": list(PALETTE)}}
    return DrawnPanel(
        title, str(panel.caption), {"description": f"{title}. {panel.caption}"} | spec | {"config": config}
    )
