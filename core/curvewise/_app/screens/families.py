"""The Families page: every installed family, with its options and any load error."""

import streamlit as st

from curvewise import _registry
from curvewise._app import text
from curvewise._app.screens import models
from curvewise._app.session import Analysis
from curvewise._contract.options import spell
from curvewise._data.words import listed
from curvewise._registry import InstalledFamily

HANDLES = {
    "covariates": "covariates",
    "weights": "weights",
    "binomial": "yes/no outcomes",
    "poisson": "counts",
    "gamma": "gamma outcomes",
}


def show(analysis: Analysis | None) -> None:
    families = sorted(_registry.families().values(), key=lambda family: (not family.error, family.is_built_in))
    with st.container(gap="xsmall"):
        text.heading(
            f"{len(families)} model families are installed", "A family is a plugin; a model is a family with options"
        )
        st.caption(
            "To write your own, run `curvewise plugins new NAME`. Once installed, it appears here after a restart."
        )
    with st.grid(2, min_column_width=360, gap="xsmall"):
        for family in families:
            with st.container(border=True, gap="xsmall", height="stretch"):
                _card(family, analysis)


def _card(family: InstalledFamily, analysis: Analysis | None) -> None:
    text.title(family.about.title, tag=f"{family.name} · from {family.package} {family.version}")
    if family.error:
        text.notice(f"Not available: {family.error.rstrip('.')}.", "error")
        return
    text.paragraph(family.about.suits)
    handled = [words for capability, words in HANDLES.items() if family.can(capability)]
    text.aside(f"Works with {listed(['groups', *handled], most=6)}.")
    st.space("stretch")
    with st.container(horizontal=True, gap="xsmall"):
        if analysis:
            add = (analysis, family.name)
            st.button("Try it on this data", key=f"try {family.name}", size="small", on_click=models.add, args=add)
        if family.fields:
            with st.popover(f"Options ({len(family.fields)})", size="small"):
                text.bullets(
                    f"{field.name}: {field.about.help.rstrip('.')}. Takes {field.expected()}; "
                    f"{spell(field.default) or 'empty'} by default."
                    for field in family.fields
                )
