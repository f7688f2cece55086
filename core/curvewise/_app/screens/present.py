"""The Present page: the HTML export's own slides, and the presenter's choices."""

from functools import partial

import streamlit as st

from curvewise._app import text, widgets
from curvewise._app.screens import downloads
from curvewise._app.session import Analysis
from curvewise._export.html import slides_html
from curvewise._present.report import MOST_SHOWN, MOST_TAKEAWAY_LETTERS, MOST_TITLE_LETTERS

# Browsers allow full screen only from the click itself, so this button cannot be one of Streamlit's.
_BUTTON = '<button type="button" class="cw-start">Present full screen</button>'
_FILL_SCREEN = """
export default function ({ parentElement }) {
  parentElement.querySelector("button").onclick = () => {
    const slides = document.querySelector(".st-key-slides iframe");
    slides?.requestFullscreen().finally(() => slides.contentWindow.focus());
  };
}
"""


def show(analysis: Analysis) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.components.v2.component("curvewise_present", html=_BUTTON, js=_FILL_SCREEN, isolate_styles=False)(
            width="content"
        )
        with st.popover("Edit the slides", icon=":material/edit:"), st.container(width=460):
            _choices(analysis)
        st.caption("Click a slide or use the arrow keys. Esc leaves full screen.")
    with st.container(key="slides"), st.spinner("Making the slides…"):
        st.iframe(analysis.bench.once(slides_html, analysis.presented), alt="The slides")


def _choices(analysis: Analysis) -> None:
    presentation, report = analysis.work.presentation, analysis.report
    for name, box, usual, most in (
        ("title", st.text_input, report.heading, MOST_TITLE_LETTERS),
        ("takeaway", st.text_area, report.message, MOST_TAKEAWAY_LETTERS),
    ):
        state = widgets.bound(name, presentation.get(name) or "", partial(presentation.__setitem__, name))
        box(name.capitalize(), placeholder=usual, max_chars=most, **state)
    widgets.pick_models("Models side by side", analysis, "shown", report.labels, MOST_SHOWN)
    downloads.rows_switch(analysis, "slide rows")
    text.aside("These choices go into every export. The model to explain is the one in the sidebar.")
