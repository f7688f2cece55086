"""The chosen model as numbers: its equation, coefficients, tests and rows."""

from functools import partial

import numpy as np
import pandas as pd
import streamlit as st

from curvewise._analysis.fit import Fit
from curvewise._app import text, widgets
from curvewise._app.glossary import HELP
from curvewise._app.screens import filters
from curvewise._app.session import Analysis
from curvewise._data.words import count
from curvewise._numerics.noise import DESCRIPTIONS
from curvewise._present.equation import equation

MOST_ROWS = 2_000
# Past this length a typeset line runs off the page.
LONGEST_TYPESET = 110
TEST_HEADINGS = {"f": "F", "df1": "Terms added", "df2": "Spare rows", "r2_change": "Gain in R²", "errors": "Intervals"}


def show(analysis: Analysis) -> None:
    fit, bench = analysis.fit, analysis.bench
    if written := bench.once(equation, fit):
        if max(map(len, written.splitlines())) <= LONGEST_TYPESET:
            st.latex(written.latex)
        st.code(written.text, language=None, wrap_lines=True)
    else:
        text.aside("This model has no short equation. The calculators give its value at any x.")
    level = widgets.pick_level("numbers level")
    coefficients = bench.once(Fit.coefficients_at, fit, level)
    for title, table in (("Named values", bench.once(Fit.quantities_at, fit, level)), ("Coefficients", coefficients)):
        if len(table):
            text.title(title)
            widgets.table(table, title)
    if len(coefficients) and fit.errors != "none":
        other = " For those of R's lm or a textbook, choose classical under Method, on the Data page."
        text.aside(f"These intervals come from {DESCRIPTIONS[fit.noise.kind]}.{other * (fit.errors != 'classical')}")
    text.title("Fit")
    widgets.table(pd.DataFrame([vars(fit.stats)]), "Measures of fit")
    with st.expander("Test against a simpler model"), text.guarded():
        _nested_test(analysis)
    if len(coefficients):
        with st.expander("Combine coefficients"), text.guarded():
            _combination(fit, list(dict.fromkeys(coefficients["term"])), level)


def _nested_test(analysis: Analysis) -> None:
    fit, fits = analysis.fit, analysis.comparison.fits
    simpler = [label for label, other in fits.items() if (other.stats.edf or np.inf) < (fit.stats.edf or 0)]
    if label := st.selectbox("Simpler model", simpler, None, key="simpler", help=HELP["nested"]):
        widgets.table(analysis.bench.once(Fit.test_against, fit, fits[label]), "The F test", TEST_HEADINGS)


def _combination(fit: Fit, terms: list[str], level: float) -> None:
    chosen = st.multiselect("Terms", terms, key="terms", help=HELP["combination"])
    with st.grid(4):
        weights = {
            term: st.number_input(f"{text.label(term)} times", value=1.0, format="%g", key=f"times {term}")
            for term in chosen
        }
    if weights:
        widgets.table(fit.combination(weights, level), "The weighted sum")


def rows(analysis: Analysis) -> None:
    """The residuals, most influential first, with a way to exclude rows that needs no mouse on a chart."""
    fit, work, sample = analysis.fit, analysis.work, analysis.comparison.sample
    table = analysis.bench.once(_by_influence, fit)
    shown = f"the {MOST_ROWS:,} most influential of " * (fit.data.n > MOST_ROWS) + count(fit.data.n, "row")
    text.aside(f"Showing {shown}. Tick rows to exclude them, but only if you know that they are wrong.")
    toolbar = st.container(horizontal=True)
    headings = {"x": sample.words.x, "y": sample.name(sample.spec.y), "label": "Row"}
    ticked = widgets.table(table, "Each row's residual", headings, key=f"rows {id(fit)}", on_select="rerun")
    with toolbar:
        positions = table.index[ticked["selection"]["rows"]].tolist()
        label, exclude = f"Exclude {count(len(positions), 'row')}", partial(work.exclude, positions)
        st.button(label, key="exclude ticked", size="small", disabled=not positions, on_click=exclude)
        filters.undo_buttons(work)


def _by_influence(fit: Fit) -> pd.DataFrame:
    """Indexed by position in the user's table."""
    table = fit.residuals.set_axis(np.sort(fit.sample.positions))
    return table.sort_values(["influence", "standardized"], key=abs, ascending=False).head(MOST_ROWS)
