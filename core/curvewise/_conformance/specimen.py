"""One of a family's models, with data that suits it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from curvewise._analysis.comparison import candidates_of
from curvewise._analysis.execution import run_vetted
from curvewise._analysis.fit import Fit
from curvewise._analysis.isolation import apart
from curvewise._analysis.model import Model
from curvewise._analysis.trial import Arena, Trial
from curvewise._contract.data import Array
from curvewise._contract.errors import CurvewiseError
from curvewise._data.prepare import prepare
from curvewise._data.sample import Sample
from curvewise._data.spec import make_spec
from curvewise._registry import InstalledFamily

ROWS = 120
# The noise's standard deviation, as a share of the curve's.
NOISE = 0.15
SHAPES: list[Callable[[Array], Array]] = [
    lambda x: 2 + 8 * (1 - np.exp(-0.4 * x)),
    lambda x: 2 + 0.8 * x,
    lambda x: 2 + 8 / (1 + np.exp(-1.3 * (x - 5))),
    lambda x: 2 + 9 * np.exp(-0.45 * x),
    lambda x: 20 * (np.exp(-0.2 * x) - np.exp(-0.9 * x)),
    lambda x: 6 + 3 * np.sin(2 * np.pi * x / 2.3),
]


class Breach(CurvewiseError):
    """A check failed. The message says how to fix the family."""


class Untested(CurvewiseError):
    """A check has nothing to test."""


def require(holds: object, fault: str) -> None:
    if not holds:
        raise Breach(fault)


def sample_of(table: Any, **keywords: Any) -> Sample:
    # Classical errors keep core's own allowances for awkward noise out of a test of the family.
    return prepare(table, make_spec("x", "y", **{"errors": "classical", "distribution": "normal"} | keywords))


@dataclass(frozen=True, eq=False)
class Specimen:
    model: Model
    x: Array
    y: Array

    def refit(self, x: Array, y: Array, **keywords: Any) -> Fit:
        """An array among the keywords becomes the column for that role."""
        columns = {role: value for role, value in keywords.items() if isinstance(value, np.ndarray)}
        roles = keywords | {role: role for role in columns}
        return Fit.of(self.model, sample_of(pd.DataFrame({"x": x, "y": y, **columns}), **roles))

    @cached_property
    def fit(self) -> Fit:
        return self.refit(self.x, self.y)

    @cached_property
    def grid(self) -> Array:
        """Away from the ends, where any curve is unsteady."""
        return np.quantile(self.x, np.linspace(0.1, 0.9, 17))

    def heights(self, fit: Fit, group: int = 0) -> Array:
        return fit.groups[group].effects.mean(self.grid)

    def distance(self, first: Array, second: Array) -> float:
        """The typical gap between two curves, in standard deviations of y."""
        return float(np.sqrt(np.mean((first - second) ** 2)) / self.y.std())

    def simulate(self, x: Array, seed: int = 0) -> Array:
        """New values of y about the fitted curve, so that the model is true of them."""
        fit, rng = self.fit, np.random.default_rng(seed)
        values = fit.curve.predict(fit.sample.rows_at(x))
        response = fit.curve.response
        values = values + NOISE * (response.forward(self.y) if response else self.y).std() * rng.standard_normal(len(x))
        return response.inverse(values) if response else values


def _simulated() -> list[pd.DataFrame]:
    rng = np.random.default_rng(0)
    x = rng.uniform(0.5, 10, ROWS)
    return [pd.DataFrame({"x": x, "y": f(x) + NOISE * f(x).std() * rng.standard_normal(ROWS)}) for f in SHAPES]


def find_specimens(family: InstalledFamily, models: Sequence[Model] | None, data: Any) -> list[Specimen]:
    """Each model with the table that it fits best. The first fits run in a worker, in case they hang or crash."""
    samples = [sample_of(table) for table in (_simulated() if data is None else [data])]
    best: dict[Model, tuple[float, Sample]] = {}
    reason = "it offers no model"
    for sample in samples:
        entries = models or candidates_of(family, sample, isolate=True)
        if models is None and all(isinstance(entry, Trial) and entry.status != "failed" for entry in entries):
            entries = [Model(family.name, {field.name: field.default for field in family.fields})]
        for entry in entries:
            if isinstance(entry, Trial):
                raise Breach(entry.reason)
            arguments = entry, Arena.of(sample, cv=3)
            status, said, r2 = (
                _try(*arguments) if family.is_built_in else apart(family, sample.data.n, _try, *arguments)
            )
            require(status != "failed", f"{said}. Return finite numbers, or raise plugin.NotApplicable with the reason")
            if status != "ok":
                reason = said
            elif r2 > best.get(entry, (-np.inf,))[0]:
                best[entry] = r2, sample
    advice = "Pass data that suits it: check_family(..., data=table), with the columns x and y"
    require(best and (not models or len(best) == len(set(models))), f"it declined every table ({reason}). {advice}")
    return [Specimen(model, sample.data.x, sample.data.y) for model, (_, sample) in best.items()]


def _try(model: Model, arena: Arena) -> tuple[str, str, float]:
    trial = run_vetted(model, arena)
    return trial.status, trial.reason, trial.fit.stats.r2 if trial.fit else np.nan
