"""The Shape page: one large chart and one sentence."""

from functools import partial

import streamlit as st

from curvewise._app import drawing, text
from curvewise._app.glossary import HELP
from curvewise._app.screens import checks, filters, models
from curvewise._app.session import Analysis
from curvewise._app.widgets import bound
from curvewise._data.words import count
from curvewise._present import charts
from curvewise._present.report import Report

SIZE = (drawing.WIDE, 380)
LOG_NOTE = "On a log axis a straight line looks bent, and a curve can look straight."


def show(analysis: Analysis) -> None:
    fit, report, comparison = analysis.fit, analysis.report, analysis.comparison
    with st.container(gap="xsmall"):
        text.heading(comparison.verdict.headline, analysis.question)
        text.lead(report.message)
    toolbar = st.container(horizontal=True, vertical_alignment="center")
    spec = analysis.bench.once(Report.chart, report, drawing.theme(), size=SIZE, brush=True)
    # A new fit or new axes get a new key, and so an empty brush.
    event = drawing.chart(spec, key=f"shape {id(fit)} {hash(analysis.axes)}", on_select="rerun")
    with toolbar:
        text.title(analysis.label or "", analysis.colour, charts.standing(comparison, analysis.label or ""), "content")
        st.space("stretch")
        _exclusions(analysis, charts.brushed_rows(fit, event["selection"].get(charts.BRUSH) or {}))
        _log_axes(analysis)
    is_logged = analysis.axes.x.log or analysis.axes.y.log
    text.aside(" ".join([*report.departure, *[LOG_NOTE] * is_logged]))
    models.offer_bootstrap(analysis)
    checks.summary(analysis)
    with st.container(horizontal=True):
        st.page_link(st.session_state.pages["Compare"], label="Why this model?")
        st.page_link(st.session_state.pages["Understand"], label="What does it say?")


def _log_axes(analysis: Analysis) -> None:
    sample, axes, work = analysis.comparison.sample, analysis.axes, analysis.work
    possible, suggested = charts.can_log(sample), analysis.bench.once(charts.suggest_log, sample)
    for at, (name, axis) in enumerate((("x", axes.x), ("y", axes.y))):
        if possible[at]:
            store = partial(work.log_axes.__setitem__, getattr(sample.spec, name))
            why = "Suggested here, because most values crowd into the low end. " * suggested[at] + HELP["log"]
            st.toggle(f"Log {name}", help=why, **bound(f"log {name}", axis.log, store))


def _exclusions(analysis: Analysis, brushed: list[int]) -> None:
    work = analysis.work
    if brushed:
        exclude = partial(work.exclude, brushed)
        st.button(
            f"Exclude {count(len(brushed), 'row')}", key="exclude", type="primary", size="small", on_click=exclude
        )
    elif not work.undo_steps:
        st.caption("Drag over points to exclude them", width="content")
    filters.undo_buttons(work)
