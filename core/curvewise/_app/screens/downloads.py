"""Every way to take the result away: files, a link, and the Python that reproduces it."""

import re
from dataclasses import replace
from functools import partial
from pathlib import PurePath
from urllib.parse import urlencode, urljoin

import streamlit as st

from curvewise._app import link, text
from curvewise._app.session import Analysis
from curvewise._app.widgets import bound
from curvewise._app.workspace import SAVED
from curvewise._export import media_type, render
from curvewise._export.script import script_text
from curvewise._present.report import Report

FILES = {
    "html": "Web page and slides",
    "pptx": "PowerPoint",
    "xlsx": "Excel workbook",
    "py": "Python script",
    "png": "Figure",
    "svg": "Figure",
    "pdf": "Figure",
}


def menu(analysis: Analysis) -> None:
    dialog = st.dialog("Export and share", width=560, on_dismiss="rerun")(_offers)
    st.button(
        "Export and share", "export", icon=":material/download:", width="stretch", on_click=dialog, args=(analysis,)
    )


def _offers(analysis: Analysis) -> None:
    with st.container(gap="xsmall"), text.guarded():
        _files(analysis)
        _link(analysis)


def rows_switch(analysis: Analysis, key: str) -> None:
    work = analysis.work
    store = partial(work.presentation.__setitem__, "rows")
    st.toggle("Include individual rows", **bound(key, work.presentation.get("rows", True), store))


def _files(analysis: Analysis) -> None:
    report = analysis.presented
    stem = re.sub(r"[^\w -]+", "_", PurePath(analysis.work.source.name).stem)

    def button(label: str, extension: str, content: partial[bytes]) -> None:
        # The suffix keeps a download from taking the name of the file that it was made from.
        name = f"{stem} analysis.{extension}"
        st.download_button(
            f"{label} (.{extension})", content, name, media_type(extension), on_click="ignore", width="stretch"
        )

    rows_switch(analysis, "export rows")
    if report.rows:
        text.notice("These files can hold individual rows of the data. Switch that off to share averages.", "warning")
    else:
        text.notice("These files hold no individual rows, except for the saved analysis at the end.")
    with st.grid(2, min_column_width=150, gap="xsmall"):
        for extension, label in FILES.items():
            button(label, extension, partial(render, report, extension))
    button("Save to reopen later", SAVED, partial(render, replace(report, rows=True), SAVED))
    text.aside(
        "A saved analysis always holds the whole table, unused columns included. Drop it on the page to reopen it."
    )


def _link(analysis: Analysis) -> None:
    if analysis.work.source.is_example:
        st.caption("A link to this analysis, for anyone who can reach this server")
        st.code(urljoin(st.context.url or "", f"?{urlencode(link.to_query(analysis.work))}"), language=None)


def script(analysis: Analysis) -> None:
    """The script without the rows in it, since they would bury the few lines that matter."""
    text.aside("This gives the comparison and the model on the screen. The copy button is at its top right.")
    st.code(analysis.bench.once(_script, analysis.report), language="python")


def _script(report: Report) -> str:
    return script_text(replace(report, rows=False))
