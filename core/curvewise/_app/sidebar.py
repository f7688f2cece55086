"""The choices that every page shares: the file, the question and the model."""

from functools import partial

import streamlit as st

from curvewise._app import session, text
from curvewise._app.glossary import HELP
from curvewise._app.screens import downloads
from curvewise._app.session import Analysis
from curvewise._app.widgets import bound, pick
from curvewise._app.workspace import SAVED, Source, Workspace
from curvewise._data import covariates
from curvewise._data.reader import SUFFIXES
from curvewise._present.sentences import describe_rows


def uploader() -> None:
    """Each upload gets a fresh, empty box, so that the same file can be dropped again after an edit."""
    key = f"upload {st.session_state.setdefault('uploads', 0)}"

    def receive() -> None:
        if file := st.session_state[key]:
            st.session_state.uploads += 1
            session.open_source(Source(file.name, file.getvalue()))

    explanation = f"A table ({', '.join(SUFFIXES)}) or a saved .{SAVED} analysis."
    with st.container(gap=None, key="source"):
        st.file_uploader("Drop your file here", key=key, on_change=receive, help=explanation)
        with st.container(horizontal=True):
            for tab, label in (("Examples", "Open an example"), ("Paste", "Paste a table")):
                if st.button(label, type="tertiary", size="small"):
                    session.open_tab("Data", tab)


def question(work: Workspace) -> None:
    spec, roles, columns = work.spec, work.roles, work.columns or []
    groups = [name for name in roles.group if name not in (spec.x, spec.y)]
    with st.container(gap="xsmall"):
        pick("Outcome (y)", roles.y, "y", spec.y, partial(work.set, "y"), help=HELP["y"])
        pick("Against (x)", roles.x, "x", spec.x, partial(work.set, "x"), help=HELP["x"])
        group = partial(work.set, "group")
        pick("A curve for each", groups, "group", spec.group, group, help=HELP["group"], placeholder="No groups")
        others = [name for name in columns if name not in (spec.x, spec.y, spec.group)]
        held = [column for column in covariates.columns_of(spec.covariates, columns) if column in roles.weights]
        curved = [form.format(column) for column in held for form in ("log({})", "{}^2")]
        st.multiselect(
            "Holding fixed",
            list(dict.fromkeys([*spec.covariates, *others, *curved])),
            placeholder="No covariates",
            help=HELP["covariates"],
            **bound("covariates", list(spec.covariates), partial(work.set, "covariates")),
        )


def result(analysis: Analysis) -> None:
    work, comparison = analysis.work, analysis.comparison
    with st.container(gap="xsmall"):
        if fits := comparison.fits:
            whose = "recommended" if analysis.label == comparison.verdict.recommended else "not the recommended one"
            pick(f"Model ({whose})", list(fits), "model", analysis.label, analysis.choose, help=HELP["model"])
        text.aside(" ".join([f"{work.source.name}:", *describe_rows(comparison.sample)]))
    if comparison.fits:
        downloads.menu(analysis)
