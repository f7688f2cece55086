"""Which rows are held out together."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from curvewise._analysis.structure import is_calendar, timeline_of
from curvewise._contract.data import Codes
from curvewise._contract.errors import NotApplicable
from curvewise._data.sample import Sample
from curvewise._numerics.serial import Timeline, is_serial
from curvewise._numerics.trend import polynomial_trend

# A polynomial of this degree follows most curves, but not the wandering of a series.
TREND_DEGREE = 5


@dataclass(frozen=True, eq=False)
class Folds:
    kind: Literal["rows", "clusters", "blocks"]
    of_row: Codes

    @property
    def count(self) -> int:
        return int(self.of_row.max()) + 1


def make_folds(sample: Sample, count: int, rng: np.random.Generator) -> Folds:
    """Folds for a sorted sample: whole clusters, stretches of a time series, or rows spread evenly along x."""
    data = sample.data
    count = min(count, data.n)
    if (timeline := timeline_of(sample)) and (is_calendar(sample) or _wanders(sample, timeline)):
        lengths = np.diff(timeline.ends)
        blocks = np.concatenate([np.arange(length) * min(count, lengths.max()) // length for length in lengths])
        return Folds("blocks", blocks[timeline.slot])
    if sample.cluster is not None:
        return Folds("clusters", _deal_clusters(sample.cluster, data.group, count, rng))
    return Folds("rows", _deal(data.n, count, rng))


def _wanders(sample: Sample, timeline: Timeline) -> bool:
    """Evenly spaced x may be an experiment's, so it is a time series only if neighbours are alike about a trend."""
    try:
        return is_serial(timeline, polynomial_trend(sample.data, TREND_DEGREE).residuals)
    except NotApplicable:
        return False


def _deal(n: int, count: int, rng: np.random.Generator) -> Codes:
    """Each run of `count` neighbours goes to different folds, in an order drawn from a stock of shuffles."""
    runs = -(-n // count)
    stock = rng.permuted(np.tile(np.arange(count), (min(runs, 1000), 1)), axis=1)
    dealt: Codes = (stock if runs == len(stock) else stock[rng.integers(len(stock), size=runs)]).ravel()[:n]
    return dealt


def _deal_clusters(cluster: Codes, group: Codes, count: int, rng: np.random.Generator) -> Codes:
    """Clusters are dealt group by group, so that every training set has some of each."""
    n_clusters = int(cluster.max()) + 1
    home = np.zeros(n_clusters, dtype=np.intp)
    home[cluster] = group
    folds = np.empty(n_clusters, dtype=np.intp)
    folds[np.lexsort((rng.random(n_clusters), home))] = np.arange(n_clusters) % count
    of_row = folds[cluster]
    # A group that lies in one fold would vanish from that training set, so its rows are dealt one by one.
    count = min(count, n_clusters)
    spread = np.bincount(group * count + of_row, minlength=(group.max() + 1) * count).reshape(-1, count)
    alone = ((spread > 0).sum(axis=1) == 1)[group]
    if alone.any():
        of_row[alone] = _deal(int(alone.sum()), count, rng)
    return np.unique(of_row, return_inverse=True)[1] if alone.any() else of_row
