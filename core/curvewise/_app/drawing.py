"""Puts the shared charts on the page, in the viewer's theme."""

from typing import Any, Literal

import streamlit as st

from curvewise._app import text
from curvewise._present import charts
from curvewise._present.theme import DARK, LIGHT, Theme

# The main area of a 1280-pixel window. Charts stretch to the real width; this sets their ticks and labels.
WIDE = 900
# A page holds several charts, and a canvas draws many points much faster than SVG does.
MOST_SVG_MARKS = 800
# Unless told otherwise, Streamlit leaves 20 pixels under every chart.
PADDING = {"left": 2, "right": 4, "top": 4, "bottom": 2}

# Streamlit reruns nothing when the viewer changes theme, which would leave the charts in the old one.
_WATCH_THEME = """
export default function ({ data, setTriggerValue }) {
  const app = document.querySelector(".stApp");
  const check = () => getComputedStyle(app).colorScheme !== data && setTriggerValue("switched", true);
  const watcher = new MutationObserver(check);
  watcher.observe(app, { attributeFilter: ["class"] });
  return () => watcher.disconnect();
}
"""


def theme() -> Theme:
    return DARK if st.context.theme.type == "dark" else LIGHT


def follow_theme() -> None:
    watcher = st.components.v2.component("curvewise_theme", js=_WATCH_THEME)
    with st.container(key="unseen"):
        watcher(data=st.context.theme.type, key="theme", on_switched_change=lambda: None)


def chart(spec: charts.Spec, has_caption: bool = True, **keywords: Any) -> Any:
    """The chart, with its description as alt text, and under it how to read it."""
    drawn = {"padding": PADDING} | {name: part for name, part in spec.items() if name != "description"}
    if any(len(rows) > MOST_SVG_MARKS for rows in spec.get("datasets", {}).values()):
        drawn["usermeta"] = {"embedOptions": {"renderer": "canvas"}}
    width: Literal["stretch", "content"] = "stretch" if "layer" in spec or "mark" in spec else "content"  # grids do not
    shown = st.vega_lite_chart(spec=drawn, theme=None, width=width, alt=spec.get("description"), **keywords)
    if has_caption:
        text.aside(charts.caption(spec))
    return shown
