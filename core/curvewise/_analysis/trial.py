"""One model's turn in a comparison: the same rows, the same folds, and every search redone in each fold."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from curvewise._analysis.fit import Fit
from curvewise._analysis.fitting import Fitter
from curvewise._analysis.folds import Folds, make_folds
from curvewise._analysis.model import Model
from curvewise._contract.data import Array, Data
from curvewise._contract.errors import CurvewiseError, NotApplicable
from curvewise._data.sample import LeftOut, Sample
from curvewise._numerics.scale import scale_of
from curvewise._numerics.summary import Compressor, Origin

Status = Literal["ok", "not_applicable", "failed"]

VALIDATION: dict[str, Any] = {"cv": 10, "holdout": 0.0, "seed": 0}
"""The keywords of `compare` that say how models are tested, with their defaults."""

MOST_FOLDS = 100
# A fold's smearing factor comes from at most about this many of its training rows.
SMEARING_ROWS = 20_000
# A curve that misses held-out rows by this many ranges of y has run off to infinity in all but name.
WILD_MISS = 1e6


@dataclass(frozen=True, eq=False)
class Arena:
    """What all the models of a comparison share."""

    sample: Sample
    """Sorted, and without the rows set aside."""
    folds: Folds | None
    final_test: Data | None
    cv: int
    holdout: float
    seed: int

    @staticmethod
    def of(sample: Sample, cv: int = 10, holdout: float = 0, seed: int = 0) -> "Arena":
        if not isinstance(cv, int | np.integer) or cv == 1 or not 0 <= cv <= MOST_FOLDS:
            raise CurvewiseError(f"cv is the number of folds, from 2 to {MOST_FOLDS}, or 0 to skip them; not {cv!r}.")
        if not isinstance(holdout, int | float) or not 0 <= holdout <= 0.5:
            raise CurvewiseError(f"holdout is the share of rows to set aside, from 0 to 0.5; not {holdout!r}.")
        if not isinstance(seed, int | np.integer) or seed < 0:
            raise CurvewiseError(f"seed must be a whole number, 0 or more; not {seed!r}.")
        sample, rng, final_test = sample.sorted(), np.random.default_rng(seed), None
        if holdout:
            sample, final_test = _set_aside(sample, holdout, rng)
        return Arena(sample, make_folds(sample, cv, rng) if cv else None, final_test, cv, holdout, seed)

    @property
    def validation(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in VALIDATION}

    @cached_property
    def compressor(self) -> Compressor:
        return Compressor(self.sample.data, self.folds.of_row if self.folds else None)

    def __getstate__(self) -> dict[str, Any]:
        """Another process gets the rows alone: not the user's whole table, nor anything that it can rebuild."""
        fields = {name: getattr(self, name) for name in self.__dataclass_fields__}
        return fields | {"sample": replace(self.sample, table=self.sample.table.iloc[:0, :0], left_out=())}


def _set_aside(sample: Sample, share: float, rng: np.random.Generator) -> tuple[Sample, Data]:
    """The last folds of a fine split: so whole clusters, or the end of a time series."""
    folds = make_folds(sample, MOST_FOLDS, rng)
    aside = folds.of_row >= folds.count - max(1, round(share * folds.count))
    if (np.bincount(sample.data.group[~aside], minlength=sample.data.n_groups) < 3).any():
        raise CurvewiseError(f"Setting aside {share:.0%} of the rows leaves too few to fit. Use a smaller holdout.")
    if not (np.ptp(sample.data.x[~aside]) and np.ptp(sample.data.y[~aside])):
        raise CurvewiseError(f"Setting aside {share:.0%} of the rows leaves x or y with one value. Use less holdout.")
    record = LeftOut("set aside as a final test", sample.positions[aside])
    return replace(sample.take(~aside), left_out=[*sample.left_out, record]), sample.data.take(aside)


@dataclass(frozen=True, eq=False)
class Trial:
    model: Model
    status: Status
    reason: str = ""
    fit: Fit | None = None
    fold_errors: Array | None = None
    """The mean squared error on each fold's held-out rows, on y's own scale."""
    cv_rmse: float = np.nan
    cv_rmse_se: float = np.nan
    holdout_rmse: float = np.nan


def run_trial(model: Model, arena: Arena) -> Trial:
    """Never raises for anything that a family does."""
    parts = arena.compressor.parts
    try:
        fit = Fit.of(model, arena.sample, arena.seed)
        trial = Trial(model, "ok", fit=fit)
        if test := arena.final_test:
            trial = replace(trial, holdout_rmse=_mean_square(test, fit.mean_at(test)) ** 0.5)
        if not parts:
            return trial
        try:
            errors = _cross_validate(Fitter(model, arena.sample, arena.seed), arena)
        except NotApplicable as refusal:
            return replace(trial, reason=f"not cross-validated: with some rows held out, {refusal}")
    except NotApplicable as refusal:
        return Trial(model, "not_applicable", str(refusal))
    except CurvewiseError as error:
        return Trial(model, "failed", str(error))
    rmse = float(np.average(errors, weights=[part.weights.sum() for part in parts])) ** 0.5
    doubt = float((errors / rmse**2).std(ddof=1)) / len(errors) ** 0.5 * rmse / 2 if rmse else 0.0
    return replace(trial, fold_errors=errors, cv_rmse=rmse, cv_rmse_se=doubt)


def _cross_validate(fitter: Fitter, arena: Arena) -> Array:
    compressor, errors, wild = arena.compressor, [], WILD_MISS * np.ptp(arena.sample.data.y)
    for fold, held_out in enumerate(compressor.parts):
        origin = Origin(compressor, left_out=fold)
        curve, training = fitter(origin.summary() if fitter.takes_summary else origin.rows())
        if curve.response and training.is_summary:
            training = _thinned(arena, fold)
        with np.errstate(all="ignore"):
            scale = scale_of(curve, training, lambda: curve.predict(training))  # noqa: B023 (called at once)
            errors.append(_mean_square(held_out, scale.mean(curve.predict(held_out))))
        if not errors[-1] ** 0.5 < wild:
            raise NotApplicable("it cannot predict them")
    return np.array(errors)


def _thinned(arena: Arena, fold: int) -> Data:
    assert arena.folds is not None
    every = np.arange(0, arena.sample.data.n, 1 + arena.sample.data.n // SMEARING_ROWS)
    return arena.sample.data.take(every[arena.folds.of_row[every] != fold])


def _mean_square(rows: Data, predictions: Array) -> float:
    with np.errstate(over="ignore"):
        return rows.sse(rows.y - predictions) / float(rows.weights.sum())
