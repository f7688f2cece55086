"""Each row's residual under the chosen model."""

from functools import partial

import numpy as np
import pandas as pd
import streamlit as st

from curvewise._analysis.fit import Fit
from curvewise._app import text, widgets
from curvewise._app.screens import filters
from curvewise._app.session import Analysis
from curvewise._data.words import count

MOST_ROWS = 2_000


def show(analysis: Analysis) -> None:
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
