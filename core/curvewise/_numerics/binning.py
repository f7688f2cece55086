"""Where a summary cuts the rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from curvewise._contract.data import Array, Codes, Data

# Unless more are asked for, the groups share this many bins, though each has at least the second number.
BINS, LEAST_BINS = 256, 64
# A bin whose scatter is this many times its noise hides a step or a sharp bend, and is split.
ROUGH = 1.5
SPLIT_INTO, SPLIT_ROUNDS = 8, 6
# Roughness shows in this many of a bin's rows as well as in all of them.
ROWS_TO_JUDGE_BY = 64


@dataclass(frozen=True, eq=False)
class Binning:
    """Runs of sorted rows. No run spans two groups, and equal x are never parted."""

    rows: Data
    starts: Codes

    @staticmethod
    def of(rows: Data, bins: int) -> Binning:
        """Equal-count, equal-width and (near the low end) geometric edges together, so that skewed x is covered too."""
        found = []
        for first, end in pairwise(_group_ends(rows)):
            x = rows.x[first:end]
            edges = [x[np.linspace(0, len(x) - 1, min(bins, BINS) // 2).astype(int)]]
            edges.append(np.linspace(x[0], x[-1], bins if bins > BINS else bins // 2))
            edges.append(x[np.geomspace(1, len(x), bins // 16).astype(int) - 1])
            starts = np.unique(np.searchsorted(x, np.concatenate(edges)))
            found.append(first + _split_rough(x, rows.y[first:end], starts, bins))
        return Binning(rows, np.concatenate(found))

    @cached_property
    def firsts(self) -> Data:
        return self.rows.take(self.starts)

    @property
    def group(self) -> Codes:
        return self.firsts.group

    @property
    def low(self) -> Array:
        return self.firsts.x

    @cached_property
    def high(self) -> Array:
        lasts: Codes = np.append(self.starts[1:], len(self.rows.x)) - 1
        return self.rows.x[lasts]

    def starts_in(self, rows: Data) -> Codes:
        """Where each bin starts among some of the rows."""
        spans = enumerate(pairwise(_group_ends(rows)))
        return np.concatenate([a + rows.x[a:b].searchsorted(self.low[self.group == group]) for group, (a, b) in spans])

    def opened_around(self, places: Sequence[Array]) -> Binning:
        """With a bin for each x in the bins that hold each group's places, and in their neighbours."""
        edges, found = np.append(self.starts, len(self.rows.x)), [self.starts]
        for group, own in enumerate(places):
            bins = np.flatnonzero(self.group == group)
            for at in bins[0] + self.low[bins].searchsorted(own):
                first, end = edges[max(at - 2, bins[0])], edges[min(at + 1, bins[-1] + 1)]
                found.append(first + 1 + np.flatnonzero(np.diff(self.rows.x[first:end])))
        return Binning(self.rows, np.unique(np.concatenate(found)))


def usual_bins(data: Data) -> int:
    """For each group."""
    return max(round(BINS / data.n_groups), LEAST_BINS)


def _group_ends(rows: Data) -> list[int]:
    ends: list[int] = np.searchsorted(rows.group, np.arange(rows.n_groups + 1)).tolist()
    return ends


def _split_rough(x: Array, y: Array, starts: Codes, most_added: int) -> Codes:
    suspects = starts
    for _ in range(SPLIT_ROUNDS):
        counts = np.diff(starts, append=len(x))[starts.searchsorted(suspects)]
        excess = _excess_scatter(x, y, suspects, counts)
        worst = np.argsort(-excess)[: most_added // SPLIT_INTO // 2]
        rough = worst[excess[worst] > 0]
        if not len(rough):
            break
        cuts = suspects[rough, None] + np.arange(SPLIT_INTO) * counts[rough, None] // SPLIT_INTO
        suspects = np.unique(np.searchsorted(x, x[cuts]))
        starts = np.union1d(starts, suspects)
    return starts


def _excess_scatter(x: Array, y: Array, starts: Codes, counts: Codes) -> Array:
    """How far each bin's scatter about its own line exceeds what successive differences say that its noise is."""
    used = np.minimum(counts, ROWS_TO_JUDGE_BY)
    firsts = np.cumsum(used) - used
    along = (np.arange(used.sum()) - np.repeat(firsts, used)) * np.repeat((counts - 1) / np.maximum(used - 1, 1), used)
    origins = np.repeat(starts, used)
    rows = origins + np.rint(along).astype(np.intp)
    u, v = x[rows] - x[origins], y[rows] - y[origins]
    su, sv = np.add.reduceat(u, firsts), np.add.reduceat(v, firsts)
    uu = np.add.reduceat(u * u, firsts) - su * su / used
    uv = np.add.reduceat(u * v, firsts) - su * sv / used
    vv = np.add.reduceat(v * v, firsts) - sv * sv / used
    steps = np.diff(v, prepend=0) ** 2
    steps[firsts] = 0
    # The largest difference is left out, since it may be the very step that is sought.
    noise = (np.add.reduceat(steps, firsts) - np.maximum.reduceat(steps, firsts)) / 2
    scatter = vv - uv * uv / np.where(uu > 0, uu, np.inf)
    excess: Array = np.where(uu > 0, scatter - (ROUGH + 16 / used) * noise, 0.0) * counts / used
    return excess
