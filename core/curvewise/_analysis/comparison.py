"""Several fits on the same rows, and the verdict on them."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from curvewise import _registry
from curvewise._analysis.execution import is_third_party, run_trials
from curvewise._analysis.fit import Fit
from curvewise._analysis.isolation import call_apart
from curvewise._analysis.model import Model, model
from curvewise._analysis.trial import Arena, Trial
from curvewise._analysis.verdict import Verdict, judge
from curvewise._contract.errors import CurvewiseError, NotApplicable
from curvewise._data.sample import Sample

STATS = ("r2", "sigma", "aicc", "bic")


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    arena: Arena
    trials: dict[str, Trial]
    """By label, in the order asked for."""
    verdict: Verdict
    notes: tuple[str, ...] = ()
    """What has changed since a saved analysis was made."""

    @staticmethod
    def of(arena: Arena, trials: Iterable[Trial]) -> Comparison:
        labelled: dict[str, Trial] = {}
        for trial in trials:
            plain = trial.model.label
            names = chain([plain], (f"{plain} ({number})" for number in count(2)))
            label = next(name for name in names if name not in labelled)
            labelled[label] = trial
        return Comparison(arena, labelled, judge(arena, labelled))

    @property
    def sample(self) -> Sample:
        return self.arena.sample

    @cached_property
    def ranking(self) -> list[str]:
        """Every label: the recommended model, the others by score and then by held-out error, and last the unfitted."""

        def place(label: str) -> tuple[Any, ...]:
            trial = self.trials[label]
            score, error = self.verdict.scores.get(label, np.inf), np.nan_to_num(trial.cv_rmse, nan=np.inf)
            return label != self.verdict.recommended, trial.status != "ok", score, error

        return sorted(self.trials, key=place)

    @property
    def fits(self) -> dict[str, Fit]:
        return {label: fit for label in self.ranking if (fit := self.trials[label].fit)}

    @property
    def recommended(self) -> Fit | None:
        return self.fits.get(self.verdict.recommended or "")

    @property
    def table(self) -> pd.DataFrame:
        rows: list[dict[str, Any]] = []
        for label in self.ranking:
            trial = self.trials[label]
            stats = vars(trial.fit.stats) if trial.fit else {}
            row = {"model": label, "family": trial.model.family, "status": trial.status, "reason": trial.reason}
            numbers = {"edf": stats.get("edf"), "cv_rmse": trial.cv_rmse, "cv_rmse_se": trial.cv_rmse_se}
            numbers |= {name: stats.get(name) for name in STATS}
            numbers |= {"score": self.verdict.scores.get(label), "holdout_rmse": trial.holdout_rmse}
            known = {name: np.nan if value is None else float(value) for name, value in numbers.items()}
            rows.append({**row, **known, "shortlisted": label in self.verdict.shortlist})
        return pd.DataFrame(rows)

    def plot(self) -> Any:
        """An Altair chart of the leading fits, side by side on identical axes."""
        from curvewise._present.charts import plot_comparison

        return plot_comparison(self)

    def export(self, path: str | Path, **choices: Any) -> Path:
        """Write a report, in the format that the file's extension names."""
        from curvewise._export import export

        return export(self, path, **choices)

    def save(self, path: str | Path, **choices: Any) -> Path:
        """Write the data, every choice and the verdict to a `.curvewise` file that `cw.load` reopens."""
        from curvewise._export import save

        return save(self, path, **choices)

    def _repr_html_(self) -> str:
        from curvewise._export.notebook import comparison_summary

        return comparison_summary(self)

    def __repr__(self) -> str:
        spec = self.sample.spec
        return f"<Comparison of {len(self.trials)} models of {spec.y} against {spec.x}: {self.verdict.headline}>"


def candidates(sample: Sample, isolate: bool = False) -> list[Model | Trial]:
    """Every family's default models. A family that offers none appears once, as a finished trial that says why."""
    return [entry for family in _registry.families().values() for entry in candidates_of(family, sample, isolate)]


def candidates_of(family: _registry.InstalledFamily, sample: Sample, isolate: bool) -> Sequence[Model | Trial]:
    name = family.name
    default = Model(name, {field.name: field.default for field in family.fields})
    try:
        call = call_apart if isolate and is_third_party(name) else _registry.InstalledFamily.call
        offered = call(family, "candidates", data=sample.data)
        with _registry.guard(name, "candidates"):
            models = [default] if offered is None else [_as_model(name, options) for options in offered]
        return models or [Trial(default, "not_applicable", "it has no model that suits this data")]
    except NotApplicable as refusal:
        return [Trial(default, "not_applicable", str(refusal))]
    except CurvewiseError as error:
        return [Trial(default, "failed", str(error))]


def _as_model(family: str, options: Any) -> Model:
    return model(family, **(vars(options) if dataclasses.is_dataclass(options) else options or {}))


def compare_in(
    arena: Arena, models: Iterable[Model] | None, executor: Executor | None = None, isolate: bool = False
) -> Comparison:
    entries = candidates(arena.sample, isolate) if models is None else list(dict.fromkeys(models))
    if not entries:
        raise CurvewiseError("There are no models to compare. Name at least one, or leave models out for the defaults.")
    trials = run_trials([entry for entry in entries if isinstance(entry, Model)], arena, executor, isolate)
    return Comparison.of(arena, [entry if isinstance(entry, Trial) else next(trials) for entry in entries])
