"""Gathers layers and their data into one Vega-Lite dict."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np

from curvewise._present.charts.axes import Axes, literal
from curvewise._present.charts.layers import Spec, template
from curvewise._present.theme import Theme

SCHEMA = "https://vega.github.io/schema/vega-lite/v6.json"
VARYING = ("size", "opacity", "shape")
SIZE = (680, 400)
MOST_LETTERS = 28
# An average letter's width, in units of the type size.
LETTER = 0.55


@dataclass
class Canvas:
    axes: Axes
    theme: Theme
    size: tuple[int, int] = SIZE
    colours: Mapping[str, str] = field(default_factory=dict)
    """By the name that a layer's `series` holds."""
    legend: str | None = None
    """The legend's title; None for no legend."""
    layers: list[Spec] = field(default_factory=list)
    datasets: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    """Sentences that say how to read what was drawn."""
    written: list[tuple[float, float, float]] = field(default_factory=list)
    """The left end, right end and height, in pixels, of the words written so far."""

    def add(
        self, name: str, kind: str, columns: Mapping[str, Any], tips: Mapping[str, str] | None = None, **style: Any
    ) -> None:
        """Draw a layer. A `series` column colours it; `tips` maps columns to their titles in its tooltip."""
        rows = records(columns) if columns else []
        if not rows:
            return
        while name in self.datasets:
            name += "_"
        base = template(kind, "series" in columns, tuple(each for each in VARYING if each in columns))
        shared = self._shared()
        encoding = {channel: own | shared.get(channel, {}) for channel, own in base["encoding"].items()}
        if self.axes.x.is_date and "x2" in encoding:  # Vega-Lite misreads a domain of dates here; other layers give it
            encoding["x"]["scale"] = {"type": "utc"}
        layer = {"data": {"name": name}, "mark": base["mark"] | {"clip": True} | style, "encoding": encoding}
        if tips:
            encoding["tooltip"] = [self._tip(column, title) for column, title in tips.items()]
            if self.axes.x.is_date and "x" in tips:
                layer["transform"] = [{"calculate": f"utcFormat(datum.x, '{self.axes.x.format}')", "as": "date"}]
        self.datasets[name] = rows
        self.layers.append(layer)

    def _pixels(self, x: float, y: float) -> tuple[float, float]:
        """Roughly where a place falls, from the plot's bottom left. The axes take a few letters' room."""
        (width, height), size = self.size, self.theme.font_size
        across, up = self.axes.x.share(np.array(x)), self.axes.y.share(np.array(y))
        return float(across) * (width - 5 * size), float(up) * (height - 4 * size)

    def keep_clear(self, x: float, y: float) -> None:
        """No words will be written over this place."""
        across, up = self._pixels(x, y)
        self.written.append((across - self.theme.font_size / 2, across + self.theme.font_size / 2, up))

    def write(self, x: float, y: float, text: str, colour: str) -> None:
        """A few words beside a place: on whichever side is inside the chart and clear of earlier words."""
        size, (across, up) = self.theme.font_size, self._pixels(x, y)
        width, height = self._pixels(self.axes.x.high, self.axes.y.high)
        length = LETTER * size * min(len(text), MOST_LETTERS)
        if not (text and 0 <= across <= width and 0 <= up <= height):
            return
        for rise, side in product((1, -1, 2.4, -2.4, -3.8), (1, -1)):
            left = across + (0.6 * size if side > 0 else -0.6 * size - length)
            middle = up + 0.8 * size * rise
            is_inside = 0 <= left <= width - length and size / 2 <= middle <= height - size / 2
            if is_inside and not any(
                left < end and start < left + length and abs(middle - level) < size
                for start, end, level in self.written
            ):
                break
        else:
            return
        self.written.append((left, left + length, middle))
        style: Spec = {"align": "left" if side > 0 else "right", "dx": 0.6 * size * side, "dy": -0.8 * size * rise}
        style |= {"limit": LETTER * size * MOST_LETTERS, "clip": False}
        halo: Spec = {"stroke": self.theme.background, "strokeWidth": size / 4, "strokeJoin": "round", "opacity": 0.85}
        self.add("halo", "text", {"x": x, "y": y, "text": text}, **style, **halo)
        self.add("words", "text", {"x": x, "y": y, "text": text}, **style, color=colour)

    def note(self, sentence: str) -> None:
        if sentence not in self.notes:
            self.notes.append(sentence)

    def _shared(self) -> dict[str, Spec]:
        (width, height), size = self.size, self.theme.font_size
        legend = None
        if self.legend is not None:
            longest = min(max(map(len, self.colours), default=1), 32)
            columns = max(1, int((width / size - 0.6 * len(self.legend)) // (LETTER * longest + 3)))
            legend = {"title": literal(self.legend) if self.legend else None, "columns": columns}
            legend |= {"symbolType": "circle", "symbolSize": size**2}
        return {
            "x": self.axes.x.channel(max(3, min(8, width // (7 * size))), max(12, int((width / size - 5) / LETTER))),
            "y": self.axes.y.channel(max(3, min(6, height // (4 * size))), max(12, int((height / size - 4) / LETTER))),
            "color": {"scale": {"domain": list(self.colours), "range": list(self.colours.values())}, "legend": legend},
        }

    def _tip(self, column: str, title: str) -> Spec:
        if column == "x" and self.axes.x.is_date:
            column = "date"
        if column in ("date", "series", "label", "text"):
            return {"field": column, "type": "nominal", "title": tip_title(title)}
        axis = self.axes.x if column == "x" else self.axes.y
        form = "," if column == "count" else {"~%": ".1%", "~f": ".6~r"}.get(axis.format or "", ",.6~g")
        return {"field": column, "type": "quantitative", "title": tip_title(title), "format": form}

    def spec(self, description: str) -> Spec:
        width, height = self.size
        view = {"width": width, "height": height, "autosize": {"type": "fit", "contains": "padding"}}
        return whole(view | {"layer": self.layers}, self.datasets, self.theme, description, self.notes)


def tip_title(title: str) -> str:
    """Vega-Lite pastes a tooltip's titles into an expression, and escapes their quotes but not their backslashes."""
    return literal(title).replace("\\", "\\\\")


def whole(view: Spec, datasets: Mapping[str, Any], theme: Theme, description: str, notes: list[str]) -> Spec:
    about = {"description": description, "usermeta": {"notes": notes}}
    return {"$schema": SCHEMA, **about, **view, "config": theme.config(), "datasets": dict(datasets)}


def caption(spec: Spec) -> str:
    """How to read a chart, as plain text to show below it. Its alt text is `spec["description"]`."""
    return " ".join(spec.get("usermeta", {}).get("notes", []))


def records(columns: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Rows that JSON can hold. A column may be one value for all rows."""
    arrays = np.broadcast_arrays(*(np.atleast_1d(values) for values in columns.values()))
    lists = [
        [value if math.isfinite(value) else None for value in array.tolist()]
        if array.dtype.kind == "f" and not np.isfinite(array).all()
        else array.tolist()
        for array in arrays
    ]
    return [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]


def stacked(parts: list[dict[str, Any]]) -> dict[str, Any]:
    """Several sets of the same columns, end to end."""
    arrays = [np.broadcast_arrays(*(np.atleast_1d(values) for values in part.values())) for part in parts]
    return {name: np.concatenate([each[at] for each in arrays]) for at, name in enumerate(parts[0] if parts else ())}
