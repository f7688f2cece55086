"""A loss that resists outliers: Tukey's biweight, by reweighting from a start that the outliers did not choose."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from curvewise._contract.data import Array, Data

# Rows this many standard deviations from the curve get no weight. It keeps 95% efficiency under normal noise.
CUTOFF = 4.685
MEDIAN_OF_NORMAL = 0.6745
# No weight is exactly zero, so that every parameter keeps some rows to rest on.
LEAST_WEIGHT = 1e-12


@dataclass(frozen=True)
class Biweight:
    cutoff: float

    @staticmethod
    def suiting(residuals: Array, parameters: int, rounding: float) -> "Biweight":
        """A curve can pass through as many rows as it has parameters, so the smallest residuals are ignored."""
        sizes = np.sort(np.abs(residuals))[min(parameters, len(residuals)) - 1 :]
        return Biweight(CUTOFF * max(float(np.median(sizes)) / MEDIAN_OF_NORMAL, rounding))

    def weights(self, residuals: Array) -> Array:
        return np.asarray(np.maximum(np.maximum(1 - (residuals / self.cutoff) ** 2, 0) ** 2, LEAST_WEIGHT))

    def temper(self, residuals: Array) -> Array:
        """ψ(r)/mean ψ′(r)."""
        squares: Array = np.minimum((residuals / self.cutoff) ** 2, 1)
        return residuals * (1 - squares) ** 2 / max(float(np.mean((1 - squares) * (1 - 5 * squares))), 0.1)


def pilot_weights(data: Data) -> Array:
    """Low for rows far from the median of their neighbours along x. The covariates must already be allowed for."""
    order = np.lexsort((data.y, data.x, data.group))
    residuals, steps = np.empty(len(order)), np.zeros(len(order))
    for rows in np.split(order, np.flatnonzero(np.diff(data.group[order])) + 1):
        y, reach = data.y[rows], min(max(len(rows) // 8, 2), 7)
        medians = np.median(sliding_window_view(np.pad(y, reach, mode="reflect"), 2 * reach + 1), axis=1)
        residuals[rows], steps[rows] = y - medians, np.diff(y, prepend=y[0])
    typical = 3 * np.median(np.abs(steps)) or np.abs(steps).mean() or 1.0
    return np.asarray(np.maximum(1 / (1 + (residuals / typical) ** 2) ** 2, LEAST_WEIGHT))
