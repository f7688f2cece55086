"""Where the rows lie along x, whether they are real or summarised."""

import numpy as np

from curvewise._contract.data import Array, Data


def x_quantiles(data: Data, shares: Array) -> Array:
    """The x below which each share of the real rows lies, as R's `quantile` has it. A summary gives nearly the same."""
    found: Array
    if data.counts is None or data.extent is None:
        found = np.interp(shares * (data.n - 1), np.arange(float(data.n)), np.sort(data.x))
        return found
    order = np.argsort(data.x)
    x, counts = data.x[order], data.counts[order]
    middles = counts.cumsum() - (counts + 1) / 2
    # A pile of ties holds its x from its first rank to its last. Any other point holds it at its middle rank.
    reach = np.where(data.extent[order, 0] == data.extent[order, 1], np.maximum(counts - 1, 0) / 2, 0)
    ranks = np.column_stack([middles - reach, middles + reach]).ravel().clip(0, data.n - 1)
    low, high = data.x_range
    found = np.interp(shares * (data.n - 1), np.r_[0, ranks, data.n - 1], np.r_[low, x.repeat(2), high])
    return found
