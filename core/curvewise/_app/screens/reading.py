"""How the file was read, the overrides that fix it, and the question when it can be read in two ways."""

from dataclasses import Field, fields
from functools import partial
from typing import Any

import streamlit as st

from curvewise._app import session, text
from curvewise._app.widgets import bound, pick
from curvewise._app.workspace import Workspace
from curvewise._data.reader import Ambiguous, ReadOptions, receipt

LABELS = {
    "day_first": "Order in dates",
    "decimal": "Decimal mark",
    "units_row": "Row of units",
    "as_text": "Read as text",
    "as_numbers": "Read as numbers",
}


def trouble(work: Workspace) -> None:
    """In place of a page, while there is no table to work on."""
    problem = work.problem
    if isinstance(problem, Ambiguous):
        text.heading("One question before this file can be read", work.source.name)
        text.lead(problem.question)
        with st.container(horizontal=True):
            for index, (label, value) in enumerate(problem.choices.items()):
                answer = partial(work.reread, problem.option, value)
                st.button(f"Read as {text.label(label)}", key=f"answer {index}", type="primary", on_click=answer)
    else:
        text.heading("This file cannot be used as it was read", work.source.name)
        text.notice(str(problem), "error")
    way_back()


def way_back() -> None:
    if previous := session.previous():
        st.button(f"Go back to {text.label(previous.source.name)}", icon=":material/undo:", on_click=session.go_back)


def show_receipt(work: Workspace) -> None:
    if work.table is not None:
        text.bullets(receipt(work.table).notes)
    if work.source.is_table_file:
        if len(work.sheets) > 1:
            store = partial(work.reread, "sheet")
            pick("Sheet", work.sheets, "sheet", work.read_options.get("sheet"), store, placeholder="Automatic")
        with st.expander("Read it differently", expanded=bool(work.read_options), icon=":material/build:"), st.grid(3):
            for option in fields(ReadOptions):
                # Until a workbook has been read, its sheets are not known and the name must be typed.
                if option.name != "sheet" or (work.table is None and len(work.sheets) < 2):
                    _override(work, option)


def _override(work: Workspace, option: Field[Any]) -> None:
    name, kind, explanation = option.name, option.metadata["kind"], option.metadata["help"]
    label, key = LABELS.get(name, name.replace("_", " ").capitalize()), f"read {name}"
    value, store = work.read_options.get(name), partial(work.reread, name)
    choices = option.metadata["choices"] or ({"yes": True, "no": False} if kind is bool else None)
    names = {meaning: word for word, meaning in (choices or {}).items()}
    guess = None if work.table is None else receipt(work.table).settings.get(name)
    shared: dict[str, Any] = {"help": explanation}
    shared["placeholder"] = "Automatic" + ("" if guess is None else f" ({names.get(guess, guess)})")
    if choices:
        pick(label, list(names), key, value, store, format_func=lambda each: names.get(each, str(each)), **shared)
    elif kind is int:
        st.number_input(label, min_value=0, value=None, **bound(key, value, store), **shared)
    elif kind is tuple:
        columns = list(dict.fromkeys([*(value or []), *([] if work.table is None else work.table.columns)]))
        st.multiselect(label, columns, accept_new_options=True, **bound(key, list(value or []), store), **shared)
    else:
        st.text_input(label, **bound(key, str(value or ""), lambda typed: store(typed.strip() or None)), **shared)
