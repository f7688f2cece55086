"""Widgets that show a choice held elsewhere, and tables in one style."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from curvewise._app.glossary import COLUMNS, HELP
from curvewise._app.session import Analysis
from curvewise._app.text import guarded

LEVELS = (0.8, 0.9, 0.95, 0.99)
ENDS = ("estimate", "low", "high")
AS_GIVEN = ("x", "y", "label", "group", "versus")
ROUGH = ("std_error", "cv_rmse_se", "standardized", "leverage", "influence")


def bound(key: str, value: Any, store: Callable[[Any], object]) -> dict[str, Any]:
    """Keywords for a widget that shows `value` and hands each change to `store`.

    Streamlit forgets a widget that is off the screen, so widgets hold no choice themselves.
    """
    st.session_state[key] = value
    return {"key": key, "on_change": lambda: store(st.session_state[key])}


def pick(
    label: str, options: Sequence[Any], key: str, value: Any, store: Callable[[Any], object], **keywords: Any
) -> None:
    """A bound select box. A value from a link or a saved file is shown even if it would not have been offered."""
    offered = options if value is None or value in options else [value, *options]
    st.selectbox(label, offered, index=None if "placeholder" in keywords else 0, **bound(key, value, store), **keywords)


def pick_models(label: str, analysis: Analysis, key: str, default: list[str], most: int | None = None) -> list[str]:
    """Some of the fitted models. The pick outlasts a change of page, and forgets models that are gone."""
    picked = analysis.picked_models(key) or default
    state = bound(f"{key} models", picked, partial(analysis.work.picked_models.__setitem__, key))
    st.multiselect(label, list(analysis.comparison.fits), max_selections=most, **state)
    return picked


def pick_group(label: str, analysis: Analysis, key: str, first: int = 0) -> int:
    """The code of one group."""
    names = [str(group) for group in analysis.comparison.sample.groups]
    name = st.selectbox(label, names, first, key=f"{key} {names}", persist_state="session", width=240)
    return names.index(name)


def pick_level(key: str) -> float:
    labels = {f"{level:.0%}": level for level in LEVELS}
    shown = st.selectbox(
        "Interval", list(labels), LEVELS.index(0.95), key=key, help=HELP["level"], width=130, persist_state="session"
    )
    return labels[shown]


def tabs(parts: Mapping[str, Callable[[], None]], remembered: dict[str, str], key: str) -> None:
    """Tabs of which only the open one is worked out, and which reopen where they were left."""
    first = remembered[key] if remembered.get(key) in parts else next(iter(parts))
    key_of_set = f"{key} tabs {list(parts)}"
    st.session_state[key_of_set] = first
    shown = st.tabs(
        list(parts), key=key_of_set, on_change=lambda: remembered.update({key: st.session_state[key_of_set]})
    )
    for tab, part in zip(shown, parts.values(), strict=True):
        if tab.open:
            with tab, guarded():
                part()


def table(frame: pd.DataFrame, alt: str, own: Mapping[str, Any] | None = None, **keywords: Any) -> Any:
    """One of the library's tables, with headings and help in plain words and without its empty columns.

    `own` gives a column another heading, or a whole configuration.
    """
    shown = frame.dropna(axis="columns", how="all") if len(frame) else frame
    mixed = [name for name in ENDS if name in shown and shown[name].dtype == object]
    shown, config = shown.assign(**{name: shown[name].map(_date_or_number) for name in mixed}), {}
    for name, column in shown.items():
        heading, explanation = COLUMNS.get(name, (name.replace("_", " ").capitalize(), None))
        given = (own or {}).get(name, heading)
        heading = given if isinstance(given, str) else heading
        if not isinstance(given, str):
            config[name] = given
        elif column.dtype.kind == "f":
            form = "plain" if name in AS_GIVEN else f"%.{_digits(shown, name)}g"
            config[name] = st.column_config.NumberColumn(heading, help=explanation, format=form)
        else:
            config[name] = st.column_config.Column(heading, help=explanation)
    return st.dataframe(shown, hide_index=True, column_config=config, placeholder="", alt=alt, **keywords)


def _date_or_number(value: Any) -> str:
    """When x is a date, one column may hold a peak's date and its height."""
    if pd.isna(value):
        return ""
    return f"{value:%Y-%m-%d %H:%M}" if isinstance(value, pd.Timestamp) else f"{value:.5g}"


def _digits(frame: pd.DataFrame, name: str) -> int:
    """Significant digits: five, or more where it takes more to tell an interval's ends apart."""
    if name == "p_value" or name in ROUGH:
        return 2 if name == "p_value" else 3
    if name not in ENDS or "std_error" not in frame:
        return 5
    ratios = (frame[name].abs() / frame["std_error"]).to_numpy(float)
    return int(np.clip(np.log10(ratios[ratios < 1e10].max(initial=1)) + 3, 5, 12))
