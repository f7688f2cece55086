"""Runs trials here, or through any `concurrent.futures` executor, with identical results."""

import pickle
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, Future
from dataclasses import replace

import cloudpickle

from curvewise._analysis.fit import Fit
from curvewise._analysis.model import Model
from curvewise._analysis.trial import Arena, Trial, run_trial


def run_trials(models: Sequence[Model], arena: Arena, executor: Executor | None = None) -> Iterator[Trial]:
    """Each model's trial, in order, as soon as it is ready."""
    if executor is None:
        yield from (run_trial(model, arena) for model in models)
        return
    packed = cloudpickle.dumps(arena)
    futures = [executor.submit(run_packed, model, packed) for model in models]
    for model, future in zip(models, futures, strict=True):
        yield unpack(model, arena, future)


def run_packed(model: Model, arena: bytes) -> bytes:
    """The worker's side. Curves are closures, which only cloudpickle can carry back."""
    trial = run_trial(model, pickle.loads(arena))
    fit = trial.fit
    weights = fit.data.weights if fit and fit.data is not fit.sample.data else None
    return bytes(cloudpickle.dumps((replace(trial, fit=None), fit and fit.curve, weights)))


def unpack(model: Model, arena: Arena, future: Future[bytes]) -> Trial:
    try:
        trial, curve, weights = pickle.loads(future.result())
    except Exception as error:
        return Trial(
            model, "failed", f"the family {model.family!r} failed in its worker: {error or type(error).__name__}"
        )
    data = arena.sample.data if weights is None else replace(arena.sample.data, weights=weights)
    unpacked: Trial = replace(trial, fit=curve and Fit(model, arena.sample, curve, data, arena.seed))
    return unpacked
