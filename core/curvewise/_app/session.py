"""What one browser tab holds. Nothing of a user's is kept anywhere else."""

from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import streamlit as st

from curvewise._analysis.comparison import Comparison
from curvewise._analysis.fit import Fit
from curvewise._analysis.model import Model
from curvewise._app import link, text
from curvewise._app.bench import Bench
from curvewise._app.launch import Opening
from curvewise._app.lineup import Lineup
from curvewise._app.workspace import Source, Workspace
from curvewise._contract.errors import CurvewiseError
from curvewise._data.words import listed
from curvewise._present import charts
from curvewise._present.report import Report
from curvewise_datasets import CATALOGUE


def start(opening: Opening) -> Workspace:
    """The tab's workspace. A new tab opens on its link, the server's file or the first example."""
    if "workspace" not in st.session_state:
        first_example = Source(next(iter(CATALOGUE)))
        try:
            st.session_state.workspace = _opened(opening, first_example)
        except CurvewiseError as refusal:
            st.session_state.workspace = Workspace(first_example, notes=[str(refusal)])
    work = current()
    if work.is_unread:
        with st.spinner("Reading the table…"):
            work.read()
    return work


def _opened(opening: Opening, first_example: Source) -> Workspace:
    if "example" in st.query_params:
        return link.from_query(st.query_params.to_dict())
    source = first_example
    if opening.file:
        path = Path(opening.file)
        examples = (Source(name) for name, entry in CATALOGUE.items() if entry.path.resolve() == path)
        source = next(examples, Source(path.name, path))
    lineup = Lineup.only(opening.models) if opening.models else Lineup()
    return Workspace(source, deepcopy(opening.keywords), deepcopy(opening.read_options), lineup)


def current() -> Workspace:
    work: Workspace = st.session_state.workspace
    return work


def previous() -> Workspace | None:
    """The last workspace that worked, so that a wrong file or a stray click loses nothing."""
    work: Workspace | None = st.session_state.get("previous")
    return work


def open_source(source: Source) -> None:
    """A file with the same columns as the last one keeps the choices made for it."""
    old, new = current(), Workspace(source)
    if source.is_table_file and not old.source.is_example and old.problem is None:
        new = Workspace(source, dict(old.keywords), {}, deepcopy(old.lineup), dict(old.log_axes), old.columns)
    if old.problem is None:
        old.benches.values.clear()
        st.session_state.previous = old
    st.session_state.workspace = new
    st.query_params.clear()


def open_tab(page: str, tab: str) -> None:
    current().open_tabs[page.lower()] = tab
    st.switch_page(st.session_state.pages[page])


def go_back() -> None:
    leaving = current()
    st.session_state.workspace = previous()
    st.session_state.previous = None if leaving.problem else leaving


@dataclass(frozen=True)
class Analysis:
    """What the pages show: the comparison for the present choices, and the model picked from it."""

    work: Workspace
    bench: Bench
    comparison: Comparison

    @property
    def label(self) -> str | None:
        """The user's pick if it could be fitted, or else the recommendation, or else the best that there is."""
        fits = self.comparison.fits
        picked = (label for label, fit in fits.items() if fit.model == self.work.lineup.chosen)
        return next(picked, next(iter(fits), None))

    @property
    def fit(self) -> Fit:
        if self.label is None:
            raise CurvewiseError("No model could be fitted. The Compare page says why, and lets you add others.")
        return self.comparison.fits[self.label]

    @property
    def colour(self) -> str:
        return charts.model_colours(self.comparison)[self.label or ""]

    @cached_property
    def report(self) -> Report:
        return self.bench.once(Report, self.comparison, **self._view())

    @property
    def presented(self) -> Report:
        """The same report with the presenter's choices, for the slides and the exports."""
        shown = tuple(self.picked_models("shown")) or None
        return self.bench.once(Report, self.comparison, **self._view(), **self.work.presentation, shown=shown)

    def _view(self) -> dict[str, Any]:
        spec, log = self.comparison.sample.spec, self.work.log_axes
        chosen = self.label if self.fit.model == self.work.lineup.chosen else None
        return {"chosen": chosen, "log_x": log.get(spec.x), "log_y": log.get(spec.y)}

    @property
    def axes(self) -> charts.Axes:
        """The same on every chart."""
        return self.report.axes if self.label else charts.Axes.of(self.comparison.sample)

    @property
    def question(self) -> str:
        sample = self.comparison.sample
        group = "" if sample.spec.group is None else f", by {sample.name(sample.spec.group)}"
        held = listed([sample.name(column) for column in sample.held])
        return f"{sample.name(sample.spec.y)} against {sample.words.x}{group}" + (held and f", holding {held} fixed")

    def picked_models(self, purpose: str) -> list[str]:
        return [label for label in self.work.picked_models.get(purpose, []) if label in self.comparison.fits]

    def choose(self, label: str) -> None:
        is_recommended = label == self.comparison.verdict.recommended
        self.work.lineup.chosen = None if is_recommended else self.comparison.trials[label].model


def analyse(work: Workspace) -> Analysis:
    """Fit whatever is not fitted yet, with a bar to show how far it is."""
    slot = st.empty()

    def progress(done: int, total: int, model: Model) -> None:
        slot.progress(done / total, f"Fitting {done + 1} of {total}: {text.label(model.label)}")

    bench = work.bench()
    comparison = bench.compare(work.lineup.models(bench), progress)
    slot.empty()
    return Analysis(work, bench, comparison)
