"""From the scale on which a curve was fitted back to the mean of y."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from curvewise._contract.curve import Curve, Response
from curvewise._contract.data import Array, Data
from curvewise._numerics.links import LINKS

# The residuals are averaged over at most this many slices, and the result tabulated at this many values.
SLICES, TABLE = 500, 2000
# A negative power sends large residuals to infinity, so no smeared value may exceed the largest y this many times.
MOST_BEYOND = 10


@dataclass(frozen=True)
class Scale:
    mean: Callable[[Array], Array]
    slope: Callable[[Array], Array]
    """d mean / d value."""
    median: Callable[[Array], Array]
    blur: float = 0.0
    """The variance, on the model's scale, that estimating the smearing adds to a mean."""


IDENTITY = Scale(lambda values: values, np.ones_like, lambda values: values)


def scale_of(curve: Curve, rows: Data, values: Callable[[], Array]) -> Scale:
    """`values` gives the curve's predictions for the rows, and is called only if the residuals are needed."""
    if link := LINKS.get(rows.distribution):
        return Scale(link.mean, lambda at: link.slope(link.mean(at)), link.mean)
    if curve.response is None:
        return IDENTITY
    residuals = curve.response.forward(rows.y) - values()
    if curve.response.power == 0:
        return _smear_log(curve.response, residuals, rows.weights)
    return _smear_power(curve.response, residuals, rows)


def _smear_log(response: Response, residuals: Array, weights: Array) -> Scale:
    """Duan's smearing: the mean over the residuals, which for a log is one factor."""
    ratios = np.exp(residuals / response.scale)
    factor = float(weights @ ratios / weights.sum())

    def slope(values: Array) -> Array:
        return (response.inverse(values) + response.shift) * (factor / response.scale)

    blur = float(np.var(ratios * (response.scale / factor) - residuals)) / len(residuals)
    return Scale(lambda values: slope(values) * response.scale - response.shift, slope, response.inverse, blur)


def _smear_power(response: Response, residuals: Array, rows: Data) -> Scale:
    order = np.argsort(residuals)
    starts = np.unique(np.linspace(0, len(order), SLICES, endpoint=False).astype(int))
    shares = np.add.reduceat(rows.weights[order], starts)
    nodes = np.add.reduceat((rows.weights * residuals)[order], starts) / shares
    shares /= shares.sum()
    ceiling = (rows.y.max() + response.shift) * MOST_BEYOND - response.shift if response.power < 0 else np.inf

    def median(values: Array) -> Array:
        with np.errstate(all="ignore"):
            return np.minimum(response.inverse(values), ceiling)

    def mean(values: Array) -> Array:
        if len(values) > TABLE:
            table = np.linspace(values.min(), values.max(), TABLE)
            return np.interp(values, table, mean(table))
        return median(values[:, None] + nodes) @ shares

    step = 1e-5 * float(np.ptp(response.forward(rows.y)))
    return Scale(mean, lambda values: (mean(values + step) - mean(values - step)) / (2 * step), median)
