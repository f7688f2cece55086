"""The kinds of layer that charts are made of. Each is built with Altair once, and then only given new data.

Fields have fixed names, because Vega-Lite reads dots, brackets and quotes in a column's name as syntax.
"""

from functools import cache
from typing import Any

Spec = dict[str, Any]

POSITIONS = {
    "point": {"x": "x", "y": "y"},
    "line": {"x": "x", "y": "y", "detail": "part"},
    "area": {"x": "x", "y": "low", "y2": "high", "detail": "part"},
    "cell": {"x": "x", "x2": "x2", "y": "y", "y2": "y2"},
    "stripe": {"x": "x", "x2": "x2"},
    "upright": {"x": "x"},
    "level": {"y": "y"},
    "span": {"x": "x", "x2": "x2", "y": "y"},
    "text": {"x": "x", "y": "y", "text": "text"},
    "margin": {"y": "y", "text": "text"},
}
MARKS: dict[str, Any] = {
    "cell": "rect",
    "stripe": "rect",
    "upright": "rule",
    "level": "rule",
    "span": "rule",
    "margin": "text",
}


@cache
def template(kind: str, is_coloured: bool, varying: tuple[str, ...]) -> Spec:
    """`varying` names further channels, such as size, whose values the data give as they are to be drawn."""
    import altair as alt

    channels: dict[str, Any] = {
        channel: {"field": field} | ({"type": "nominal"} if channel in ("detail", "text") else {})
        for channel, field in POSITIONS[kind].items()
    }
    channels |= {"color": alt.Color("series:N")} if is_coloured else {}
    channels |= {name: {"field": name, "type": "nominal" if name == "shape" else "quantitative"} for name in varying}
    chart = alt.Chart(alt.NamedData("rows"), mark=alt.MarkDef(MARKS.get(kind, kind))).encode(**channels)
    built = chart.to_dict(validate=False)
    for name in varying:
        built["encoding"][name]["scale"] = None
    return {"mark": built["mark"], "encoding": built["encoding"]}
