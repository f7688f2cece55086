"""The frame around every page: navigation, the sidebar, and the analysis that the pages share."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import streamlit as st

from curvewise._app import drawing, session, sidebar, text
from curvewise._app.launch import Opening
from curvewise._app.screens import compare, data, families, filters, present, reading, shape, understand
from curvewise._app.session import Analysis
from curvewise._app.workspace import Workspace
from curvewise._contract.errors import CurvewiseError

HERE = Path(__file__).parent
FIRST_PAGE = "Shape"
ICONS = {
    "Data": "table",
    "Shape": "show_chart",
    "Compare": "grid_view",
    "Understand": "lightbulb",
    "Present": "co_present",
    "Families": "extension",
}


def main(opening: Opening | None = None) -> None:
    # Streamlit would fetch a named icon from the internet, so ours is a file.
    st.set_page_config("Curvewise", str(HERE / "icon.svg"), layout="wide", initial_sidebar_state=270)
    st.logo(str(HERE / "logo.svg"), size="large", icon_image=str(HERE / "icon.svg"))
    st.html(HERE / "style.css")
    drawing.follow_theme()
    pages = {
        name: st.Page(
            partial(_show, name),
            title=name,
            icon=f":material/{icon}:",
            url_path=name.lower(),
            default=name == FIRST_PAGE,
        )
        for name, icon in ICONS.items()
    }
    st.session_state.pages = pages
    page = st.navigation(list(pages.values()), position="top")
    with st.sidebar:
        sidebar.uploader()
    # One block holds whatever comes and goes, so that the page below keeps its place and is not redrawn.
    with st.container(key="status"), text.guarded():
        st.session_state.analysis = None
        st.session_state.analysis = _prepare(session.start(opening or Opening()))
    with st.container(key=f"page-{page.title}"), text.guarded():
        page.run()


def _prepare(work: Workspace) -> Analysis | None:
    if work.problem:
        reading.trouble(work)
        return None
    with st.sidebar:
        sidebar.question(work)
    for note in work.notes:
        text.notice(note, "warning")
    try:
        analysis = session.analyse(work)
    except CurvewiseError as refusal:
        text.notice(str(refusal), "error")
        with st.container(horizontal=True):
            filters.undo_buttons(work)
        return None
    with st.sidebar:
        sidebar.result(analysis)
    return analysis


def _show(name: str) -> None:
    work, analysis = session.current(), st.session_state.analysis
    results: dict[str, Callable[[Analysis], None]] = {
        "Shape": shape.show,
        "Compare": compare.show,
        "Understand": understand.show,
        "Present": present.show,
    }
    if name == "Families":
        families.show(analysis)
    elif name == "Data" or analysis is None:  # with no result to show, this is where the cause can be fixed
        data.show(work)
    else:
        results[name](analysis)
