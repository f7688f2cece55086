"""The Data page: where the table comes from, and what its columns mean."""

import io
from functools import partial
from typing import Any, get_args

import streamlit as st

from curvewise._analysis import suggest
from curvewise._analysis.trial import MOST_FOLDS
from curvewise._app import session, text, widgets
from curvewise._app.glossary import HELP
from curvewise._app.screens import filters, reading
from curvewise._app.widgets import bound, pick
from curvewise._app.workspace import Source, Workspace
from curvewise._data import covariates
from curvewise._data.receipt import receipt
from curvewise._data.spec import DistributionChoice, Errors, Variance
from curvewise._data.words import count
from curvewise_datasets import CATALOGUE

PREVIEW_ROWS, PREVIEW_COLUMNS = 1_000, 200
SETTINGS = {
    "distribution": ("Kind of y", DistributionChoice),
    "errors": ("Intervals", Errors),
    "variance": ("Scatter", Variance),
}
SETTING_NAMES = {
    "auto": "Automatic",
    "normal": "A measurement (normal)",
    "binomial": "Yes/no or a share (binomial)",
    "poisson": "A count (Poisson)",
    "gamma": "Positive and skewed (gamma)",
    "classical": "Classical",
    "robust": "Robust",
    "constant": "The same everywhere",
    "mean": "Grows with y (1/y weights)",
    "mean^2": "In proportion to y (1/y² weights)",
}


def show(work: Workspace) -> None:
    if work.problem is None:
        entry = CATALOGUE[work.source.name] if work.source.is_example else None
        with st.container(horizontal=True, vertical_alignment="bottom"):
            text.heading(entry.title if entry else work.source.name, entry.question if entry else "Your data")
            reading.way_back()
    parts = {"Table": _table, "Related columns": _related, "Roles and names": _roles, "Filters": filters.show}
    parts = {"Table": _table} if work.problem else parts | {"Method": _method}
    parts |= {"Examples": _gallery, "Paste": _paste}
    widgets.tabs({name: partial(part, work) for name, part in parts.items()}, work.open_tabs, "data")


def _table(work: Workspace) -> None:
    reading.show_receipt(work)
    if work.table is None:
        return
    preview = work.table.iloc[:PREVIEW_ROWS, :PREVIEW_COLUMNS]
    midnights = (name for name, column in preview.items() if column.dtype.kind == "M" and not filters.has_times(column))
    dates = {name: st.column_config.DateColumn() for name in midnights}
    st.dataframe(preview, height=360, column_config=dates, placeholder="", alt="The table as it was read")
    if preview.shape != work.table.shape:
        text.aside(f"Showing the first {count(len(preview), 'row')} of {count(preview.shape[1], 'column')}.")


def _related(work: Workspace) -> None:
    spec = work.spec
    ranked = work.related.get(spec.y, lambda: suggest.related(work.table, spec.y))
    text.paragraph(
        f"How much of the variation in {spec.y} each column accounts for on its own, with curves allowed. This is a "
        f"quick look at up to {suggest.SCREENED_ROWS:,} rows of the whole table: among many columns, some will look "
        "related by chance."
    )
    uses = ["Use as x" if name in work.roles.x and name != spec.x else None for name in ranked["column"]]

    def use() -> None:
        work.set("x", ranked["column"][st.session_state.related_click["row"]])

    share = partial(st.column_config.ProgressColumn, min_value=0, max_value=1, format="%.2f", color="primary")
    config: dict[str, Any] = {
        "column": "Column",
        "strength": share("Any shape", help="The adjusted R² of a flexible curve, or of a category's means."),
        "straight": share("Straight line only", help="The adjusted R² of a straight line."),
        "pattern": st.column_config.TextColumn("Pattern", help="A first impression. Use it as x for the verdict."),
        "rows": st.column_config.NumberColumn("Rows", format="localized"),
        "use": st.column_config.ButtonColumn("", on_click=use, key="related_click"),
    }
    alt = "Columns by the strength of their relationship with y"
    st.dataframe(ranked.assign(use=uses), hide_index=True, column_config=config, placeholder="", alt=alt)


def _roles(work: Workspace) -> None:
    spec, columns = work.spec, work.columns or []
    with st.grid(3):
        for role, label, options in (
            ("cluster", "Cluster (repeated unit)", columns),
            ("weights", "Weights", work.roles.weights),
            ("label", "Row label", columns),
        ):
            pick(
                label, options, role, getattr(spec, role), partial(work.set, role), help=HELP[role], placeholder="None"
            )
    text.title("Names and units")
    text.aside("These go into every chart, sentence and export.")
    held = covariates.columns_of(spec.covariates, columns)
    found_units = receipt(work.table).units
    for column in dict.fromkeys([spec.y, spec.x, *([] if spec.group is None else [spec.group]), *held]):
        with st.grid(3):
            for keyword, label, hint in (("names", "Name", column), ("units", "Unit", found_units.get(column))):
                store = partial(_set_words, work, keyword, column)
                value = bound(f"{keyword} {column}", str(getattr(spec, keyword).get(column, "")), store)
                st.text_input(f"{label} of {text.label(column)}", placeholder=hint, **value)


def _set_words(work: Workspace, keyword: str, column: str, typed: str) -> None:
    work.set_for_column(keyword, column, typed.strip() or None)


def _method(work: Workspace) -> None:
    text.aside("The defaults suit most data, and the checks on the Understand page say when one of these would help.")
    with st.grid(3):
        for keyword, (label, choices) in SETTINGS.items():
            value, store = getattr(work.spec, keyword), partial(work.set, keyword)
            pick(label, get_args(choices), keyword, value, store, format_func=SETTING_NAMES.get, help=HELP[keyword])

        def stored(keyword: str, kind: type) -> dict[str, Any]:
            return {"help": HELP[keyword], **bound(keyword, kind(work.validation[keyword]), partial(work.set, keyword))}

        folds = sorted({0, 2, 3, 5, 10, 20, 50, MOST_FOLDS, work.validation["cv"]})
        st.selectbox("Cross-validation folds", folds, format_func=lambda n: str(n or "None"), **stored("cv", int))
        st.slider("Rows set aside as a final test", 0.0, 0.5, step=0.05, format="percent", **stored("holdout", float))
        st.number_input("Seed", min_value=0, step=1, **stored("seed", int))


def _gallery(work: Workspace) -> None:
    with st.grid(3, min_column_width=240):
        for name, entry in CATALOGUE.items():
            with st.card(entry.title, help=f"{entry.source} {entry.licence}"):
                text.aside(entry.question)
                st.space("stretch")
                if st.button("Open", key=f"example {name}", size="small"):
                    _open(Source(name))


def _paste(work: Workspace) -> None:
    hint = "Copy the cells in your spreadsheet, with their column names, and paste them here."
    with st.form("paste", border=False):
        pasted = st.text_area("Pasted table", placeholder=hint, height=300, key="pasted", label_visibility="collapsed")
        if st.form_submit_button("Use this table", type="primary"):
            _open(Source("Pasted table", io.StringIO(pasted)))


def _open(source: Source) -> None:
    session.open_source(source)
    st.switch_page(st.session_state.pages["Shape"])
