"""A form for any family's options, generated from their declarations."""

from collections.abc import Mapping
from typing import Any

import streamlit as st

from curvewise._analysis.model import Model, model
from curvewise._app import text
from curvewise._contract.options import EXPECTED, Field, spell
from curvewise._registry import InstalledFamily

# Whole numbers with a range up to this long are offered as a list.
MOST_LISTED = 30
OWN_VALUE = "a value of my own"


def options_form(family: InstalledFamily, start: Mapping[str, Any], key: str) -> Model:
    """The model that the form now describes. Raises the refusal of an option that cannot be read."""
    values, grid = {}, st.grid(2, min_column_width=150, gap="xsmall")
    for field in family.fields:
        with grid.cell(column_span="all" if field.kind in ("text", "flag") else 1), st.container(gap="xsmall"):
            values[field.name] = _widget(field, start.get(field.name, field.default), f"{key} {field.name}")
    return model(family.name, **values)


def _widget(field: Field, start: Any, key: str) -> Any:
    label = field.name.replace("_", " ")
    shared: dict[str, Any] = {"label": label if len(label) == 1 else label.capitalize(), "key": key}
    shared["help"] = text.label(field.about.help) if set(field.about.help) & set("*_$`") else field.about.help or None
    if field.kind == "flag" and not field.choices and not field.optional:
        return st.toggle(value=start, **shared)
    named = [*[None] * field.optional, *field.choices]
    if (every := _every_value(field)) is not None:
        return _select([*named, *every], start, shared)
    if not field.choices:
        return _typed(field, start, shared)
    choice = _select([*named, OWN_VALUE], start if start in named else OWN_VALUE, shared)
    if choice != OWN_VALUE:
        return choice
    own = {"label": f"Value of {label}", "key": f"{key} value", "label_visibility": "collapsed"}
    return _typed(field, None if start in named else start, own)


def _every_value(field: Field) -> list[Any] | None:
    """The values of the field's kind, if they are few enough to list."""
    low, high = field.about.min, field.about.max
    if field.kind == "integer" and low is not None and high is not None and high - low <= MOST_LISTED:
        return list(range(int(low), int(high) + 1))
    return [] if field.kind is None else [True, False] if field.kind == "flag" else None


def _select(options: list[Any], start: Any, shared: dict[str, Any]) -> Any:
    spelled = [spell(option) or "not set" for option in options]
    return options[spelled.index(st.selectbox(options=spelled, index=options.index(start), **shared))]


def _typed(field: Field, start: Any, shared: dict[str, Any]) -> Any:
    assert field.kind is not None
    low, high = field.about.min, field.about.max
    if field.kind == "number" and low is not None and high is not None and (field.choices or not field.optional):
        middle = round((low + high) / 2, 1)
        return st.slider(
            min_value=float(low), max_value=float(high), value=middle if start is None else start, **shared
        )
    hint = EXPECTED[field.kind].partition(", ")[2] or EXPECTED[field.kind]
    # A text box takes 1e-9 and dates as they are typed, where a number box would round or refuse them.
    return st.text_input(value=spell(start), placeholder=hint, **shared)
