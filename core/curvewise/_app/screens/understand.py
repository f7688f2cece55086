"""The Understand page: what the chosen model says."""

from functools import partial

import streamlit as st

from curvewise._analysis.fit import Fit
from curvewise._app import drawing, text, widgets
from curvewise._app.glossary import HELP
from curvewise._app.screens import calculators, checks, downloads, models, numbers, rows
from curvewise._app.session import Analysis
from curvewise._contract.errors import CurvewiseError
from curvewise._data.words import p_text
from curvewise._present import charts
from curvewise._present.sentences import explain

BESIDE_TEXT, FULL = (480, 340), (drawing.WIDE, 320)


def show(analysis: Analysis) -> None:
    fit, label = analysis.fit, analysis.label or ""
    with st.container(horizontal=True, vertical_alignment="bottom", wrap=False):
        text.heading(label, f"{analysis.question} · {charts.standing(analysis.comparison, label)}")
        st.button(
            "Tune", icon=":material/tune:", size="medium", key="tune", on_click=models.tune, args=(analysis, fit.model)
        )
    models.offer_bootstrap(analysis)
    views = {"In words": _words, "Slope": _slope, "Calculators": calculators.show}
    views |= {"Groups": _groups} if len(fit.groups) > 1 else {}
    views |= {"Its own charts": _panels} if analysis.bench.once(charts.panels, fit, drawing.theme()) else {}
    views |= {"Checks": checks.show, "Numbers": numbers.show, "Rows": rows.show, "Python": downloads.script}
    parts = {name: partial(view, analysis) for name, view in views.items()}
    widgets.tabs(parts, analysis.work.open_tabs, "understand")


def _words(analysis: Analysis) -> None:
    fit, bench, theme = analysis.fit, analysis.bench, drawing.theme()
    said = bench.once(explain, fit)
    sentences, picture = st.columns(2, gap="medium")
    with sentences:
        for sentence in said.main:
            text.lead(sentence)
        text.bullets(said.details)
        for title, section in (("The other columns", said.covariates), ("How far to trust it", said.method)):
            if section:
                text.title(title)
                text.bullets(section)
    with picture:
        drawing.chart(bench.once(charts.fit_chart, fit, analysis.axes, theme, size=BESIDE_TEXT, colour=analysis.colour))
        checks.summary(analysis)


def _panels(analysis: Analysis) -> None:
    for panel in analysis.bench.once(charts.panels, analysis.fit, drawing.theme()):
        text.title(panel.title)
        if panel.spec:
            drawing.chart(panel.spec)
        text.aside(panel.caption)


def _slope(analysis: Analysis) -> None:
    fit, bench = analysis.fit, analysis.bench
    st.subheader("How fast y changes along x", anchor=False, help=HELP["slope"])
    drawing.chart(
        bench.once(charts.slope_chart, fit, analysis.axes, drawing.theme(), size=FULL, colour=analysis.colour)
    )
    if len(turns := bench.once(Fit.turning_points, fit)):
        text.title("Where the curve turns")
        widgets.table(turns, "The x of each maximum and minimum", {"estimate": fit.sample.words.x})


def _groups(analysis: Analysis) -> None:
    fit, bench = analysis.fit, analysis.bench
    with st.container(horizontal=True):
        group = widgets.pick_group("This group", analysis, "group", first=1)
        versus = widgets.pick_group("Minus this one", analysis, "versus")
    if group == versus:
        text.notice("Choose two different groups.")
    elif spec := bench.once(charts.difference_chart, fit, group, versus, analysis.axes, drawing.theme(), size=FULL):
        drawing.chart(spec)
    else:
        text.notice("These two groups have no stretch of x in common, so their curves cannot be compared.")
    try:
        p_value = float(bench.once(Fit.test_groups, fit)["p_value"].iloc[0])
        text.paragraph(f"The test of one curve for all the groups, against a curve for each, gives {p_text(p_value)}.")
        text.aside("A small p-value, such as under 0.05, is evidence that the groups need curves of their own.")
    except CurvewiseError as refusal:
        text.aside(f"This model cannot test one curve for all the groups against a curve for each. {refusal}")
    calculators.group_differences(analysis)
