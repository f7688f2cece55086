"""Keep only some of the rows: a range of numbers or dates, or a few categories."""

from datetime import date
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from curvewise._app import text
from curvewise._app.widgets import bound, pick
from curvewise._app.workspace import Workspace
from curvewise._data.columns import categories, is_date, is_numeric

# A browser lists this many values without lag.
MOST_VALUES = 2_000
END_OF_DAY = " 23:59:59.999999"


def has_times(dates: pd.Series) -> bool:
    known = dates.dropna()
    return bool((known != known.dt.normalize()).any())


def show(work: Workspace) -> None:
    assert work.table is not None
    where = work.spec.where
    usable = (
        name
        for name, column in work.table.items()
        if column.dtype.kind != "m" and column.first_valid_index() is not None
    )
    unused = [name for name in usable if name not in where]
    pick("Add a filter", unused, "new filter", None, partial(_add, work), placeholder="Choose a column", width=320)
    for name, wanted in where.items():
        with st.container(horizontal=True, vertical_alignment="bottom", border=True):
            if isinstance(wanted, dict):
                for end, word in (("min", "from"), ("max", "up to")):
                    _end(work, work.table[name], end, f"{text.label(name)} {word}")
            else:
                _values(work, work.table[name], wanted if pd.api.types.is_list_like(wanted) else [wanted])
            remove = partial(work.set_for_column, "where", name, None)
            st.button("Remove", key=f"unfilter {name}", icon=":material/close:", on_click=remove)


def undo_buttons(work: Workspace) -> None:
    if work.undo_steps:
        st.button("Undo", icon=":material/undo:", size="small", key="undo", on_click=work.undo)
    if work.spec.exclude_rows or work.spec.exclude:
        st.button("Restore all rows", size="small", key="restore", on_click=work.restore_rows)


def _add(work: Workspace, name: str) -> None:
    """A new filter keeps every row that has a value."""
    assert work.table is not None
    column = work.table[name]
    if is_numeric(column) or is_date(column):
        work.set_for_column("where", name, {})
    elif column.nunique() <= MOST_VALUES:
        work.set_for_column("where", name, categories(column.dropna())[1])
    else:
        work.notes = [f"{name} has over {MOST_VALUES:,} different values, too many to list. Filter on another column."]


def _values(work: Workspace, column: pd.Series, wanted: Any) -> None:
    options = list(dict.fromkeys([*categories(column.dropna())[1][:MOST_VALUES], *wanted]))
    store = partial(work.set_for_column, "where", column.name)
    st.multiselect(f"{text.label(column.name)} is one of", options, **bound(f"in {column.name}", list(wanted), store))


def _end(work: Workspace, column: pd.Series, end: str, label: str) -> None:
    limits, key = work.spec.where[column.name], f"{end} {column.name}"
    given, edge = limits.get(end), getattr(column, end)()

    def store(value: float | date | None) -> None:
        # The last day is kept whole.
        limit = f"{value}{END_OF_DAY * (end == 'max' and has_times(column))}" if isinstance(value, date) else value
        both = {**work.spec.where[column.name], end: limit}
        work.set_for_column("where", column.name, {name: each for name, each in both.items() if each is not None})

    if is_date(column):
        day = pd.Timestamp(edge if given is None else given).date()
        first, last = min(day, column.min().date()), max(day, column.max().date())
        st.date_input(label, min_value=first, max_value=last, format="YYYY-MM-DD", **bound(key, day, store))
    else:
        number = None if given is None else float(given)
        st.number_input(label, value=None, step=1.0, format="%g", placeholder=f"{edge:g}", **bound(key, number, store))
