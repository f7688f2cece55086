"""The chosen model as numbers: its equation, coefficients and tests."""

import numpy as np
import pandas as pd
import streamlit as st

from curvewise._analysis.fit import Fit
from curvewise._app import text, widgets
from curvewise._app.glossary import HELP
from curvewise._app.session import Analysis
from curvewise._numerics.noise import DESCRIPTIONS
from curvewise._present.equation import equation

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
