"""The Compare page: the verdict, the evidence for it, and the models to add or remove."""

from functools import partial

import streamlit as st

from curvewise._analysis.comparison import Comparison
from curvewise._app import drawing, text, widgets
from curvewise._app.lineup import Lineup
from curvewise._app.screens import models
from curvewise._app.session import Analysis
from curvewise._present import charts
from curvewise._present.report import Report

CARD, LARGE = (290, 205), (drawing.WIDE, 370)
LEADING = 6
ACTIONS = {"Use": "check", "Tune": "tune", "Duplicate": "content_copy", "Remove": "delete"}
RANKING = [
    "model",
    "shortlisted",
    "score",
    "cv_rmse",
    "cv_rmse_se",
    "holdout_rmse",
    "edf",
    "r2",
    "sigma",
    "aicc",
    "bic",
]


def show(analysis: Analysis) -> None:
    comparison = analysis.comparison
    verdict = comparison.verdict
    with st.container(gap="xsmall"):
        text.heading(verdict.headline, analysis.question)
        text.paragraph(f"{verdict.grounds} {verdict.reading}".strip())
        text.aside(" ".join(verdict.notes))
    views = {"Side by side": _cards, "Overlaid": _overlay, "Prediction error": _errors}
    views |= {"Where they disagree": _disagreement, "Table": _ranking}
    views = views if comparison.fits else {}
    parts = {name: partial(view, analysis) for name, view in (views | {"Left out": _left_out}).items()}
    widgets.tabs(parts, analysis.work.open_tabs, "compare")


def _toolbar(analysis: Analysis, has_choice: bool = False) -> list[str]:
    """The buttons that change the set of models, after the choice of which to draw. Returns their labels."""
    work = analysis.work
    sets = {"Leading": _leading, "Best of each family": _of_each_family, "All": _every_fit}
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        which = work.open_tabs.get("drawn", "Leading")
        if has_choice:
            shown = widgets.bound("drawn", which, partial(work.open_tabs.__setitem__, "drawn"))
            st.segmented_control("Show", [*sets, "My pick"], required=True, label_visibility="collapsed", **shown)
        st.space("stretch")
        if work.lineup != Lineup(chosen=work.lineup.chosen):
            st.button("Default models", key="reset", type="tertiary", on_click=setattr, args=(work, "lineup", Lineup()))
        if family := models.formula_family():
            start = (analysis, family, {models.FORMULA: models.FIRST_FORMULA})
            st.button(
                "Own formula", icon=":material/function:", size="medium", key="formula", on_click=models.add, args=start
            )
        st.button("Add a model", icon=":material/add:", size="medium", key="add", on_click=models.add, args=(analysis,))
    if which in sets or not has_choice:
        return sets.get(which, _leading)(analysis)
    return widgets.pick_models("Models to draw", analysis, "drawn", _leading(analysis))


def _leading(analysis: Analysis) -> list[str]:
    """The contenders, with the chosen model and those that the user added."""
    comparison, added = analysis.comparison, analysis.work.lineup.added
    own = {label for label, fit in comparison.fits.items() if fit.model in added or label == analysis.label}
    sets = ({*own, *charts.contenders(comparison, most)} for most in range(LEADING, 0, -1))
    kept = next((each for each in sets if len(each) <= LEADING), own | {*charts.contenders(comparison, 1)})
    return [label for label in comparison.fits if label in kept]


def _of_each_family(analysis: Analysis) -> list[str]:
    best: dict[str, str] = {}
    for label, fit in analysis.comparison.fits.items():
        best.setdefault(fit.model.family, label)
    return list(best.values())


def _every_fit(analysis: Analysis) -> list[str]:
    return list(analysis.comparison.fits)


def _act(analysis: Analysis, label: str, action: str) -> None:
    model = analysis.comparison.trials[label].model
    match action:
        case "Use":
            analysis.choose(label)
        case "Tune":
            models.tune(analysis, model)
        case "Duplicate":
            models.duplicate(analysis, model)
        case "Remove":
            analysis.work.lineup.remove(model)


def _icon_buttons(analysis: Analysis, label: str, actions: list[str]) -> None:
    for action in actions:
        icon, act = f":material/{ACTIONS[action]}:", partial(_act, analysis, label, action)
        st.button("", f"{action} {label}", action, act, icon=icon, type="tertiary", size="small")


def _cards(analysis: Analysis) -> None:
    comparison, bench, sample = analysis.comparison, analysis.bench, analysis.comparison.sample
    labels, colours, captions = _toolbar(analysis, has_choice=True), charts.model_colours(comparison), []
    if sample.spec.group is not None:
        text.legend(sample.name(sample.spec.group), charts.group_colours(sample))
    with st.grid(3, min_column_width=260, gap="xsmall"):
        for label in labels:
            fit, is_chosen = comparison.fits[label], label == analysis.label
            card = st.container(border=True, gap="xsmall", height="stretch", key="chosen-card" if is_chosen else None)
            with card, text.guarded():
                with st.container(gap=None):
                    text.title(label, "" if sample.spec.group else colours[label])
                    standing = charts.standing(comparison, label)
                    text.aside(standing[0].upper() + standing[1:])
                style = {"size": CARD, "colour": colours[label], "key": "none"}
                spec = bench.once(charts.fit_chart, fit, analysis.axes, drawing.theme(), **style)
                drawing.chart(spec, has_caption=False)
                captions += spec["usermeta"]["notes"]
                text.small(bench.once(_finding, comparison, label))
                st.space("stretch")
                with st.container(horizontal=True, vertical_alignment="center", wrap=False):
                    use, words = partial(analysis.choose, label), "In use" if is_chosen else "Use this model"
                    st.button(words, f"Use {label}", on_click=use, disabled=is_chosen, size="small")
                    st.space("stretch")
                    _icon_buttons(analysis, label, ["Tune", "Duplicate", "Remove"])
    text.aside(" ".join(["The typical miss is on rows that the model did not see.", *dict.fromkeys(captions)]))


def _finding(comparison: Comparison, label: str) -> str:
    """A card has room for one group's sentence."""
    report = Report(comparison, chosen=label)
    return report.message if len(report.fit.groups) == 1 else " ".join(report.explanation.main[:1])


def _overlay(analysis: Analysis) -> None:
    labels, comparison = tuple(_toolbar(analysis, has_choice=True)), analysis.comparison
    draw = partial(analysis.bench.once, charts.overlay_chart, comparison, labels, analysis.axes, drawing.theme())
    drawing.chart(draw(size=LARGE, disagreement=True))


def _errors(analysis: Analysis) -> None:
    if spec := analysis.bench.once(charts.error_chart, analysis.comparison, None, drawing.theme(), width=drawing.WIDE):
        drawing.chart(spec)
    else:
        text.notice("No model was cross-validated. The number of folds is under Method, on the Data page.")


def _disagreement(analysis: Analysis) -> None:
    comparison, sample = analysis.comparison, analysis.comparison.sample
    labels = tuple(dict.fromkeys([analysis.label, *_toolbar(analysis, has_choice=True)]))
    if len(labels) < 2:
        text.notice("It takes two models to disagree. Add another.")
        return
    group = 0 if sample.spec.group is None else widgets.pick_group("Group", analysis, "disagreement")
    draw = partial(analysis.bench.once, charts.disagreement_chart, comparison, labels, analysis.axes, drawing.theme())
    drawing.chart(draw(size=LARGE, group=group))


def _ranking(analysis: Analysis) -> None:
    _toolbar(analysis)
    ranking = analysis.comparison.table
    fitted = ranking[ranking["status"] == "ok"]

    def act() -> None:
        click = st.session_state.ranking_click
        _act(analysis, fitted["model"].iloc[click["row"]], click["label"])

    shown = fitted[RANKING].assign(actions=[list(ACTIONS)] * len(fitted)).round({"score": 1, "edf": 1, "r2": 3})
    menu = {"actions": st.column_config.ButtonColumn("", on_click=act, key="ranking_click", width=40)}
    text.aside("Click a heading to sort, or rest on it to see what it means.")
    widgets.table(shown, "The models, best first", menu, height="content")


def _left_out(analysis: Analysis) -> None:
    _toolbar(analysis)
    with_reasons = {label: trial for label, trial in analysis.comparison.trials.items() if trial.reason}
    for label, trial in with_reasons.items():
        with st.container(horizontal=True, vertical_alignment="center", wrap=False, border=True):
            with st.container(gap=None):
                tags = {"ok": "fitted", "not_applicable": "not used", "failed": "failed"}
                text.title(label, tag=tags[trial.status], width="content")
                text.paragraph(f"Reason: {trial.reason.rstrip('.')}.")
            _icon_buttons(analysis, label, ["Tune", "Remove"])
    for model in dict.fromkeys(analysis.work.lineup.removed):
        with st.container(horizontal=True, vertical_alignment="center", border=True):
            text.title(model.label, tag="removed by you", width="content")
            st.space("stretch")
            st.button("Put back", f"back {model}", size="small", on_click=partial(analysis.work.lineup.add, model))
    if not with_reasons and not analysis.work.lineup.removed:
        text.paragraph("No model was left out.")
