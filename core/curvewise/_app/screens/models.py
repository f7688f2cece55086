"""Adding and tuning a model: its generated form beside a live preview."""

from collections.abc import Mapping
from typing import Any
from uuid import uuid4

import streamlit as st

from curvewise import _registry
from curvewise._analysis.model import Model
from curvewise._app import drawing, text
from curvewise._app.forms import options_form
from curvewise._app.glossary import HELP
from curvewise._app.session import Analysis
from curvewise._present import charts
from curvewise._present.sentences import explain

PREVIEW = (620, 330)
# A family with a text option of this name fits whatever the user writes. The first example suits any x.
FORMULA, FIRST_FORMULA = "formula", "a + b*x"


def add(analysis: Analysis, family: str | None = None, options: Mapping[str, Any] | None = None) -> None:
    st.dialog("Add a model", width="large")(_editor)(analysis, family, options or {}, None, uuid4().hex)


def duplicate(analysis: Analysis, model: Model) -> None:
    add(analysis, model.family, model.options)


def tune(analysis: Analysis, model: Model) -> None:
    st.dialog("Tune a model", width="large")(_editor)(analysis, model.family, model.options, model, uuid4().hex)


def formula_family() -> str | None:
    families = _registry.families().values()
    takers = (each.name for each in families for field in each.fields if (field.name, field.kind) == (FORMULA, "text"))
    return next(takers, None)


def _editor(analysis: Analysis, first: str | None, start: Mapping[str, Any], replacing: Model | None, key: str) -> None:
    families = {name: family for name, family in _registry.families().items() if not family.error}
    if not families or (first and first not in families):
        text.notice("That family is not available. The Families page says why.", "error")
        return
    form, preview = st.columns([2, 3], gap="medium")
    with form.container(gap="xsmall"):
        titles = {name: f"{family.about.title} · {name}" for name, family in families.items()}
        at = list(families).index(first) if first else 0
        name = st.selectbox(
            "Family", list(titles), at, titles.__getitem__, key=f"{key} family", disabled=bool(replacing)
        )
        text.aside(families[name].about.suits)
        fields = st.container()
    with preview, text.guarded():
        with fields:
            model = options_form(families[name], start if name == first else {}, f"{key} {name}")
        if _preview(analysis, model):
            _accept(analysis, model, replacing)


def _preview(analysis: Analysis, model: Model) -> bool:
    """Returns whether the model could be fitted."""
    bench, comparison = analysis.bench, analysis.comparison
    with st.spinner("Fitting…"):
        (trial,) = bench.run([model])
    if trial.fit is None:
        text.notice(f"{model.label} cannot be fitted to this data: {trial.reason.rstrip('.')}.", "warning")
        return False
    text.title(model.label)
    drawing.chart(bench.once(charts.fit_chart, trial.fit, analysis.axes, drawing.theme(), size=PREVIEW), False)
    text.paragraph(" ".join(bench.once(explain, trial.fit).main[:1]))
    if trial.fold_errors is not None and (best := comparison.verdict.recommended):
        errors = [comparison.sample.words.y_by(each.cv_rmse) for each in (trial, comparison.trials[best])]
        text.aside(f"Typical miss on unseen rows: {errors[0]}, against {errors[1]} for the recommended {best}.")
    return True


def _accept(analysis: Analysis, model: Model, replacing: Model | None) -> None:
    lineup = analysis.work.lineup
    is_there = model in lineup.models(analysis.bench)
    with st.container(horizontal=True, vertical_alignment="center"):
        if st.button(
            "Apply" if replacing else "Add to the comparison", key="accept", type="primary", disabled=is_there
        ):
            lineup.add(model, replacing)
            st.rerun()
        if is_there:
            st.caption("This model is in the comparison already. Change an option.")


def offer_bootstrap(analysis: Analysis) -> None:
    """For a black box, which gives no intervals of its own."""
    fit = analysis.fit
    if fit.errors == "none" and st.button("Work out intervals by bootstrap", key="bootstrap", help=HELP["bootstrap"]):
        with text.guarded(), st.spinner("Refitting to resampled rows…", show_time=True):
            analysis.bench.bootstrap(fit.model)
            st.rerun()
