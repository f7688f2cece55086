"""The residuals by which the contenders for a time series are scored."""

from collections.abc import Mapping

import numpy as np

from curvewise._analysis.verdict.contenders import Contender, Contest
from curvewise._contract.data import Array
from curvewise._numerics.serial import Timeline


def series_residuals(
    contest: Contest, timeline: Timeline, means: Mapping[Contender, Array], kept: Array | None
) -> dict[Contender, Array]:
    """Weighted, or in logs where uneven noise is better described as in proportion to y.

    Under weights alone, a flat fit could pass steep growth off as noise that wanders and widens.
    """
    data, root = contest.sample.data, np.sqrt(contest.weights)
    residuals = {each: root * (data.y - mean) for each, mean in means.items()}
    if data.distribution == "normal" and contest.weights is not data.weights and data.y.min() > 0:
        least, root = data.y.min() / 2, np.sqrt(data.weights)
        logged = {each: root * np.log(data.y / np.maximum(mean, least)) for each, mean in means.items()}
        by_logs = _log_misfit(logged, kept) + 2 * np.log(data.y).mean()
        by_weights = _log_misfit(residuals, kept) - np.log(contest.weights / data.weights).mean()
        if data.n * (by_logs - by_weights) < np.log(data.n):  # the weights were fitted, and pay for a parameter
            residuals = {each: values * np.exp(np.log(data.y).mean()) for each, values in logged.items()}
    if kept is not None:
        # A zero would be a jolt in a wandering series, so an ignored row takes after its neighbours.
        row = kept.argmin()
        near = (kept > 0) & (data.group == data.group[row]) & (np.abs(timeline.slot - timeline.slot[row]) <= 1)
        for values in residuals.values():
            values[kept == 0] = values[near].sum() / max(near.sum(), 1)
    return residuals


def _log_misfit(residuals: Mapping[Contender, Array], kept: Array | None) -> float:
    return float(np.log(min(each @ (each if kept is None else each * kept) for each in residuals.values()) + 1e-300))
