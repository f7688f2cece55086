"""Intervals for a black box, from refits to resampled rows."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from curvewise._analysis.fitted import Fitted
from curvewise._analysis.fitting import Fitter
from curvewise._contract.curve import Curve
from curvewise._contract.data import Array, Codes, Rows
from curvewise._contract.errors import CurvewiseError, NotApplicable
from curvewise._data.sample import Sample
from curvewise._numerics.noise import Noise

AnyFit = TypeVar("AnyFit", bound=Fitted)

LEAST_RESAMPLES, MOST_RESAMPLES = 20, 5000


def bootstrap(fit: AnyFit, resamples: int) -> AnyFit:
    """The refits' departures from their mean stand in for a Jacobian, so every other answer works as usual."""
    if not isinstance(resamples, int) or not LEAST_RESAMPLES <= resamples <= MOST_RESAMPLES:
        raise CurvewiseError(f"The number of resamples must be from {LEAST_RESAMPLES} to {MOST_RESAMPLES:,}.")
    sample, rng = fit.sample.sorted(), np.random.default_rng(fit.seed)
    fitter = Fitter(fit.model, sample, fit.seed)
    curves: list[Curve] = []
    unseen_errors = []
    for _ in range(resamples):
        drawn = _draw(sample, rng)
        try:
            curves.append(fitter(sample.data.take(drawn))[0])
        except NotApplicable:
            continue
        unseen = sample.data.take(np.setdiff1d(np.arange(sample.data.n), drawn)[:: 1 + sample.data.n // 5000])
        if len(unseen.x):
            y = curves[-1].response.forward(unseen.y) if curves[-1].response else unseen.y
            unseen_errors.append(unseen.sse(y - curves[-1].predict(unseen)) / len(y))
    if len(curves) < resamples / 2:
        raise CurvewiseError(f"{fit.model.label} could be fitted to only {len(curves)} of {resamples} resamples.")

    def departures(rows: Rows) -> Array:
        predictions = np.column_stack([curve.predict(rows) for curve in curves])
        centred: Array = (predictions - predictions.mean(axis=1, keepdims=True)) / np.sqrt(len(curves) - 1)
        return centred

    unit = np.eye(len(curves))
    noise = Noise("bootstrap", unit, unit, float(np.mean(unseen_errors)), min(len(curves), sample.n_units) - 1)
    return replace(fit, curve=replace(fit.curve, jacobian=departures), resampled=noise)


def _draw(sample: Sample, rng: np.random.Generator) -> Codes:
    """Whole clusters if there are any, and otherwise rows within each group."""
    if sample.cluster is None:
        sizes = np.bincount(sample.data.group)
        return (np.cumsum(sizes) - sizes)[sample.data.group] + rng.integers(sizes[sample.data.group])
    n_clusters = sample.n_units
    times = np.bincount(rng.integers(n_clusters, size=n_clusters), minlength=n_clusters)
    return np.repeat(np.arange(sample.data.n), times[sample.cluster])
