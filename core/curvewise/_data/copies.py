"""Rows that are exact copies of each other, as when a file is pasted in twice."""

from dataclasses import replace

import numpy as np
import pandas as pd

from curvewise._contract.data import Array, Codes, Data
from curvewise._data.sample import Sample

# About this many rows are looked at first, so that a large table without copies costs one pass.
PROBE = 2000
# With fewer different values of y than this among the repeated rows, y is a rating, a floor or a ceiling.
LEAST_VALUES = 6
# Rounding makes copies by chance, but then it also leaves more than this share of rows one step from another.
MOST_NEIGHBOURS = 0.25
# So do answers picked from a list. True copies leave at most this share of the different rows that chance would.
MOST_OF_CHANCE = 0.87


def with_copies_as_units(sample: Sample) -> Sample:
    """When most rows are copies and y is continuous, each set of copies becomes one cluster. No row is dropped."""
    data = sample.data
    if sample.cluster is not None or sample.spec.errors == "classical" or data.distribution in ("binomial", "poisson"):
        return sample
    units = _copies(data) if _has_many_ties(data) else None
    if units is None:
        return sample
    note = (
        f"Most rows are exact copies of another: the {data.n:,} rows hold only {units.max() + 1:,} different ones. "
        "Each set of copies counts as one observation in the intervals and the verdict."
    )
    return replace(sample, cluster=units, notes=(*sample.notes, note))


def _has_many_ties(data: Data) -> bool:
    """Judged on a slice chosen by a hash of x and y, which keeps copies together."""
    keys = data.x.view(np.uint64) * np.uint64(0x9E3779B97F4A7C15) + data.y.view(np.uint64)
    if data.n > PROBE:
        keys = keys[keys * np.uint64(0xBF58476D1CE4E5B9) < np.uint64(2**64 // data.n * PROBE)]
    counts = np.unique(keys, return_counts=True)[1]
    return bool(counts[counts > 1].sum() >= 0.4 * len(keys))


def _copies(data: Data) -> Codes | None:
    table = pd.DataFrame(dict(enumerate([data.group, data.x, *data.covariates.T, data.y])))
    units: Codes = table.groupby(list(table.columns)).ngroup().to_numpy(np.intp)
    sizes = np.bincount(units)
    repeated = sizes > 1
    if sizes[repeated].sum() <= data.n / 2 or repeated.mean() < 1 / 3:
        return None
    member = np.empty(len(sizes), dtype=np.intp)
    member[units] = np.arange(data.n)
    different = table.to_numpy(float)[member]
    y = different[:, -1]
    if len(np.unique(y[repeated])) < LEAST_VALUES:
        return None
    step = np.diff(np.unique(y)).min()
    is_neighbour = (different[1:, :-1] == different[:-1, :-1]).all(axis=1) & (np.diff(y) < 1.5 * step)
    if is_neighbour.mean() > MOST_NEIGHBOURS or len(sizes) > MOST_OF_CHANCE * _different_by_chance(different, sizes):
        return None
    return units


def _different_by_chance(different: Array, sizes: Codes) -> int:
    """How many different rows there would be if y were shuffled. The rows come sorted, with y last."""
    place = np.cumsum(np.r_[True, (different[1:, :-1] != different[:-1, :-1]).any(axis=1)])
    y = np.random.default_rng(0).permutation(np.repeat(pd.factorize(different[:, -1])[0], sizes))
    return len(pd.unique(np.repeat(place, sizes) * len(sizes) + y))
