"""Which rows are held out together."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from curvewise._contract.data import Codes
from curvewise._data.sample import Sample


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
    if sample.cluster is not None:
        return Folds("clusters", _deal_clusters(sample.cluster, data.group, count, rng))
    count = min(count, data.n)
    if data.x_is_date:
        sizes = np.bincount(data.group)
        place = np.arange(data.n) - (np.cumsum(sizes) - sizes)[data.group]
        return Folds("blocks", np.unique(place * count // sizes[data.group], return_inverse=True)[1])
    return Folds("rows", _deal(data.n, count, rng))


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
