"""What the checks found, each with its chart and, where there is one, a remedy in one click."""

from functools import partial

import streamlit as st

from curvewise._analysis.checks import Check, Remedy, run_checks
from curvewise._analysis.fit import Fit
from curvewise._app import drawing, session, text
from curvewise._app.screens import filters
from curvewise._app.session import Analysis
from curvewise._data.words import count, listed
from curvewise._present.charts import Spec
from curvewise._present.check_charts import check_chart
from curvewise._present.theme import Theme


def summary(analysis: Analysis) -> None:
    """For beside a result, so that nobody quotes it without knowing."""
    if titles := [check.title.lower() for check in run_checks(analysis.fit) if check.status == "warning"]:
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            text.notice(f"{count(len(titles), 'check')} to look at: {listed(titles)}.", "warning")
            if st.button("See the checks", size="medium"):
                session.open_tab("Understand", "Checks")


def show(analysis: Analysis) -> None:
    found = run_checks(analysis.fit)
    warnings, passed, skipped = (
        [check for check in found if check.status == status] for status in ("warning", "ok", "not_applicable")
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        text.paragraph(f"{len(warnings)} to look at, {len(passed)} passed, {len(skipped)} not needed here.")
        filters.undo_buttons(analysis.work)
    for check in warnings:
        with st.container(border=True, gap="xsmall"), text.guarded():
            _check(analysis, check)
    listing = st.container(gap="xxsmall")
    for check in passed:
        folded = listing.expander(
            f"{check.title}: no concern",
            icon=":material/check:",
            type="compact",
            key=f"check {check.name}",
            on_change="rerun",
        )
        if folded.open:
            with folded, text.guarded():
                _check(analysis, check)
    if skipped:
        with listing.expander("Not needed here", icon=":material/remove:", type="compact"):
            text.bullets(f"{check.title}: {check.finding}" for check in skipped)


def _check(analysis: Analysis, check: Check) -> None:
    # A check may hold a mapping, so it is remembered by its name.
    spec = analysis.bench.once(_chart, analysis.fit, check.name, drawing.theme())
    if check.status == "warning":
        text.title(check.title)
    text.paragraph(check.finding)
    with st.container(horizontal=True, vertical_alignment="center"):
        if check.remedy:
            _remedy(analysis, check.remedy, f"remedy {check.name}")
        text.aside(check.advice)
    if spec:
        drawing.chart(spec)


def _chart(fit: Fit, name: str, theme: Theme) -> Spec | None:
    return check_chart(fit, next(check for check in run_checks(fit) if check.name == name), theme)


def _remedy(analysis: Analysis, remedy: Remedy, key: str) -> None:
    action = partial(analysis.work.apply, remedy)
    if remedy.more_flexible:
        smoothers = [label for label, fit in analysis.comparison.fits.items() if fit.curve.smoother]
        if not smoothers:
            text.aside("This comparison has no smoother. Add one on the Compare page.")
            return
        action = partial(analysis.choose, smoothers[0])
    st.button(text.label(remedy.label), key, on_click=action, icon=":material/healing:", wrap=True)
