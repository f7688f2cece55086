"""Runs trials here, in a guarded worker, or through any `concurrent.futures` executor, with identical results."""

import math
import numbers
import pickle
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, Future
from dataclasses import replace

import cloudpickle
import numpy as np

from curvewise import _registry
from curvewise._analysis.fit import Fit
from curvewise._analysis.isolation import apart
from curvewise._analysis.model import Model
from curvewise._analysis.trial import Arena, Trial, run_trial
from curvewise._contract.curve import Curve
from curvewise._contract.data import Array
from curvewise._contract.errors import CurvewiseError
from curvewise._registry import FamilyFailed, guard

Packed = tuple[Trial, Curve | None, Array | None]
"""A trial without its rows: the rest of it, its curve, and its weights if the fit changed them."""


def run_trials(
    models: Sequence[Model], arena: Arena, executor: Executor | None = None, isolate: bool = False
) -> Iterator[Trial]:
    """Each model's trial, in order, as soon as it is ready.

    With `isolate`, a third party's family is fitted in a worker process under a time limit, now and in any later refit.
    """
    isolated = {model for model in models if isolate and is_third_party(model.family)}
    futures: dict[Model, Future[bytes]] = {}
    if executor is not None:
        packed = cloudpickle.dumps(arena)
        futures = {model: executor.submit(_run_pickled, model, packed) for model in models if model not in isolated}
    try:
        for model in models:
            if model in isolated:
                yield run_apart(model, arena)
            elif model in futures:
                yield _collect(model, arena, futures[model])
            else:
                yield run_vetted(model, arena)
    finally:
        for future in futures.values():
            if not future.done():
                future.cancel()


def is_third_party(name: str) -> bool:
    """Whether the family is someone else's, and loaded."""
    family = _registry.families().get(name)
    return family is not None and not family.is_built_in and not family.error


def run_apart(model: Model, arena: Arena) -> Trial:
    try:
        packed = apart(model.installed, arena.sample.data.n, _run_packed, replace(model, isolated=False), arena)
    except FamilyFailed as error:
        return Trial(model, "failed", str(error))
    return _unpack(replace(model, isolated=True), arena, packed)


def run_vetted(model: Model, arena: Arena) -> Trial:
    """A stranger's curve is tried out at once, so that it cannot break the verdict or a page that all models share."""
    if not is_third_party(model.family):
        return run_trial(model, arena)
    try:
        with guard(model.family, "describing its curve"):
            trial = run_trial(model, arena)
            if trial.fit:
                vet(trial.fit)
            return trial
    except CurvewiseError as error:
        return Trial(model, "failed", str(error))


def vet(fit: Fit) -> None:
    curve = fit.curve

    def require(holds: object, fault: str) -> None:
        if not holds:
            raise FamilyFailed(f"the family {fit.model.family!r} gave a curve {fault}")

    def is_size(value: object) -> bool:
        return isinstance(value, numbers.Real) and 0 <= float(value) < math.inf

    require(curve.edf is None or is_size(curve.edf), f"whose edf is {curve.edf!r}, not a number of parameters")
    require(is_size(curve.search_cost), f"whose search_cost is {curve.search_cost!r}, not a number from 0 up")
    require(curve.period is None or (is_size(curve.period) and curve.period), f"whose period is {curve.period!r}")
    require(curve.shape in ("flat", "straight", "curved"), f"whose shape is {curve.shape!r}")
    require(math.isfinite(fit.stats.sse), "whose predictions are too large to square")
    for group in fit.groups:
        x = group.effects.grid(40)
        require(np.isfinite(group.effects.mean(x)).all(), "that is NaN or infinite between the rows")
        if not fit.is_black_box:
            require(np.isfinite(fit.gradient_at(group.effects.rows(x))).all(), "whose jacobian is NaN or infinite")
    for coefficient in curve.coefficients:
        width = len(fit.noise.root)
        fits = fit.is_black_box or coefficient.gradient is None or np.shape(coefficient.gradient) == (width,)
        require(fits, f"whose coefficient {coefficient.term} lacks a gradient for each column of the jacobian")
        require(isinstance(coefficient.estimate, numbers.Real), f"whose coefficient {coefficient.term} is no number")


def _run_packed(model: Model, arena: Arena) -> Packed:
    trial = run_vetted(model, arena)
    if (fit := trial.fit) is None:
        return trial, None, None
    return replace(trial, fit=None), fit.curve, None if fit.data is fit.sample.data else fit.data.weights


def _unpack(model: Model, arena: Arena, packed: Packed) -> Trial:
    trial, curve, weights = packed
    if curve is None:
        return trial
    data = arena.sample.data if weights is None else replace(arena.sample.data, weights=weights)
    return replace(trial, fit=Fit(model, arena.sample, curve, data, arena.seed))


def _run_pickled(model: Model, arena: bytes) -> bytes:
    """An executor's side. Curves are closures, which only cloudpickle can carry back."""
    return bytes(cloudpickle.dumps(_run_packed(model, pickle.loads(arena))))


def _collect(model: Model, arena: Arena, future: Future[bytes]) -> Trial:
    try:
        return _unpack(model, arena, pickle.loads(future.result()))
    except Exception as error:
        reason = f"the family {model.family!r} failed in its worker: {str(error) or type(error).__name__}"
        return Trial(model, "failed", reason)
