"""Row compression: a few hundred weighted points that fit any smooth curve as the real rows would.

Rows are binned along x. Each bin becomes two points at its Gauss quadrature nodes, with y and the covariates on the
bin's own straight line. Moments are kept per fold, so a training set's summary costs one small sum.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from curvewise._contract.curve import Response
from curvewise._contract.data import Array, Codes, Data

BINS = 256
# With fewer rows than this per bin a summary saves too little to be worth its small error.
LEAST_ROWS_PER_BIN = 6
# A bin whose scatter is this many times its noise hides a step or a sharp bend, and is split.
ROUGH = 1.5
SPLIT_INTO, SPLIT_ROUNDS = 8, 4


def summarise(data: Data, bins: int = BINS) -> Data:
    """The rows as about twice `bins` weighted points, sorted by group and x; or the rows themselves when they are few.

    It suits any model that is smooth in x across a bin and linear in the covariates. Search on it, then fit `data`.
    """
    return Source.of(data).summary(bins)


def real_rows(data: Data) -> Data:
    """The rows behind a summary, for a fit that cannot do without them."""
    return Source.of(data).rows() if data.is_summary else data


def all_rows(data: Data) -> Data:
    """Every row, held-out ones included. It is only for choosing how finely to summarise, as the bins themselves are."""
    return Source.of(data).compressor.whole


def transformed(data: Data, response: Response) -> Data:
    """The same data with y transformed. A summary is rebuilt from the transformed rows."""
    source = replace(Source.of(data), response=response)
    return source.summary(data.cache["bins"]) if data.is_summary else source.rows()


@dataclass(frozen=True)
class Source:
    """Where a Data came from: all the parts of a compressor, or all but one."""

    compressor: Compressor
    left_out: int | None = None
    response: Response | None = None

    @staticmethod
    def of(data: Data) -> Source:
        if "source" not in data.cache:
            if data.is_summary:
                raise ValueError("part of a summary cannot be traced to its rows: take real_rows() of the whole first")
            data.cache["source"] = Source(Compressor(data))
        source: Source = data.cache["source"]
        return source

    def rows(self) -> Data:
        rows = self.compressor.rows(self.left_out)
        if self.response:
            rows = replace(rows, y=self.response.forward(rows.y))
        rows.cache["source"] = self
        return rows

    def summary(self, bins: int = BINS) -> Data:
        whole = self.compressor.whole
        # A link function makes the fit nonlinear in the covariates, so their moments are not enough.
        if len(whole.x) < LEAST_ROWS_PER_BIN * bins or (whole.distribution != "normal" and whole.covariate_terms):
            return self.rows()
        key = (self.left_out, self.response, bins)
        if key not in self.compressor.summaries:
            summary = self.compressor.summary(self.left_out, self.response, bins)
            summary.cache.update(source=self, bins=bins)
            self.compressor.summaries[key] = summary
        return self.compressor.summaries[key]


@dataclass(frozen=True)
class Binning:
    """Bins in order of group and x. Each holds the x from `low` to `high`, both of which are real values."""

    group: Codes
    low: Array
    high: Array

    def starts(self, rows: Data) -> Codes:
        """Where each bin starts among sorted rows."""
        ends = np.searchsorted(rows.group, np.arange(rows.n_groups + 1))
        return np.concatenate(
            [
                ends[group] + np.searchsorted(rows.x[ends[group] : ends[group + 1]], self.low[self.group == group])
                for group in range(rows.n_groups)
            ]
        )


@dataclass(frozen=True)
class Moments:
    """Weighted sums per bin, of u (x scaled to its bin) and of v (the covariates and y, less the bin's first value)."""

    sums: Array
    """Rows: count, 1, u, u², u³, y², then v, then u·v."""
    cross: Array
    """v′v over all bins."""
    extent: Array


class Compressor:
    """Summaries of some rows, whole or without one fold."""

    def __init__(self, whole: Data, folds: Codes | None = None) -> None:
        self.whole, self.folds = whole, folds
        self.parts: Sequence[Data] = []
        if folds is not None:
            self.parts = [whole.take(np.flatnonzero(folds == fold)) for fold in range(folds.max() + 1)]
            whole.cache["source"] = Source(self)
        self.summaries: dict[tuple[int | None, Response | None, int], Data] = {}
        self._training: dict[int, Data] = {}
        self._binnings: dict[int, tuple[Binning, Codes]] = {}
        self._moments: dict[tuple[Response | None, int], tuple[Array, list[Moments]]] = {}

    def rows(self, left_out: int | None) -> Data:
        if left_out is None:
            return self.whole
        if left_out in self._training:
            return self._training[left_out]
        rows = self.whole.take(self.folds != left_out)
        if len(rows.x) < LEAST_ROWS_PER_BIN * BINS:  # larger sets are too big to keep
            self._training[left_out] = rows
        return rows

    def summary(self, left_out: int | None, response: Response | None, bins: int) -> Data:
        ordered = self.whole.sorted()
        if bins not in self._binnings:
            self._binnings[bins] = _bin(ordered, bins)
        binning, starts = self._binnings[bins]
        if (response, bins) not in self._moments:
            # Sums are taken about a value from each bin, so that little noise is not lost to rounding.
            anchors = _values(ordered.take(starts), response)
            parts = self.parts or [ordered]
            self._moments[response, bins] = anchors, [_sum(part.sorted(), binning, anchors, response) for part in parts]
        anchors, moments = self._moments[response, bins]
        kept = [part for fold, part in enumerate(moments) if fold != left_out]
        extents = np.array([part.extent for part in kept])
        total = Moments(
            np.sum([part.sums for part in kept], axis=0),
            np.sum([part.cross for part in kept], axis=0),
            np.column_stack([extents[:, :, 0].min(axis=0), extents[:, :, 1].max(axis=0)]),
        )
        return _points(self.whole, binning, anchors, total)


def _values(rows: Data, response: Response | None) -> Array:
    return np.vstack([rows.covariates.T, response.forward(rows.y) if response else rows.y])


def _bin(rows: Data, bins: int) -> tuple[Binning, Codes]:
    """Equal-count, equal-width and (near the low end) geometric edges together, so that skewed x is covered too."""
    per_group = bins if bins > BINS else max(bins // 4, round(bins / rows.n_groups))
    ends = np.searchsorted(rows.group, np.arange(rows.n_groups + 1))
    found = []
    for first, end in zip(ends[:-1], ends[1:], strict=True):  # noqa: RUF007
        x = rows.x[first:end]
        edges = [x[np.linspace(0, len(x) - 1, min(per_group, BINS) // 2).astype(int)]]
        edges.append(np.linspace(x[0], x[-1], per_group if bins > BINS else per_group // 2))
        edges.append(x[np.geomspace(1, len(x), per_group // 16).astype(int) - 1])
        starts = np.unique(np.searchsorted(x, np.concatenate(edges)))
        found.append(first + _split_rough(x, rows.y[first:end], starts, per_group))
    starts = np.concatenate(found)
    return Binning(rows.group[starts], rows.x[starts], rows.x[np.append(starts[1:], len(rows.x)) - 1]), starts


def _split_rough(x: Array, y: Array, starts: Codes, most_added: int) -> Codes:
    """Split the bins whose scatter about their own line exceeds what successive differences say the noise is."""
    counts = np.diff(starts, append=len(x))
    excess = _excess_scatter(x, y, starts, counts)
    spans = np.column_stack([starts, counts])
    for _ in range(SPLIT_ROUNDS):
        worst = np.argsort(-excess)[: most_added // SPLIT_INTO // 2]
        rough = spans[worst[excess[worst] > 0]]
        if not len(rough):
            break
        cuts = [np.unique(np.searchsorted(x, x[start + np.arange(SPLIT_INTO) * n // SPLIT_INTO])) for start, n in rough]
        starts = np.union1d(starts, np.concatenate(cuts))
        spans = np.column_stack([starts, np.diff(starts, append=len(x))])[np.searchsorted(starts, np.concatenate(cuts))]
        offsets = np.cumsum(spans[:, 1]) - spans[:, 1]
        inside = np.arange(spans[:, 1].sum()) + np.repeat(spans[:, 0] - offsets, spans[:, 1])
        excess = _excess_scatter(x[inside], y[inside], offsets, spans[:, 1])
    return starts


def _excess_scatter(x: Array, y: Array, starts: Codes, counts: Codes) -> Array:
    u, v = x - np.repeat(x[starts], counts), y - np.repeat(y[starts], counts)
    su, sv = np.add.reduceat(u, starts), np.add.reduceat(v, starts)
    uu = np.add.reduceat(u * u, starts) - su * su / counts
    uv = np.add.reduceat(u * v, starts) - su * sv / counts
    vv = np.add.reduceat(v * v, starts) - sv * sv / counts
    steps = np.diff(y, prepend=y[0])
    steps[starts] = 0
    noise = np.add.reduceat(steps * steps, starts) / 2
    scatter = vv - uv * uv / np.where(uu > 0, uu, np.inf)
    return np.where(uu > 0, scatter - (ROUGH + 8 / counts) * noise, 0.0)


def _sum(rows: Data, binning: Binning, anchors: Array, response: Response | None) -> Moments:
    starts = binning.starts(rows)
    counts = np.diff(starts, append=len(rows.x))
    filled = counts > 0
    firsts = starts[filled]
    width = np.where(binning.high > binning.low, binning.high - binning.low, 1.0)
    u = (rows.x - np.repeat(binning.low, counts)) / np.repeat(width, counts)
    v = _values(rows, response) - np.repeat(anchors, counts, axis=1)
    wu, wv = (rows.weights * u, rows.weights * v) if rows.has_weights else (u, v)
    wuu = wu * u
    terms = [rows.weights, wu, wuu, wuu * u, wv[-1] * v[-1], *wv, *(wv * u)]
    sums = np.zeros((1 + len(terms), len(starts)))
    sums[0] = counts
    sums[1:, filled] = [np.add.reduceat(term, firsts) for term in terms]
    extent = np.tile([np.inf, -np.inf], (len(starts), 1))
    extent[filled] = np.column_stack([rows.x[firsts], rows.x[firsts + counts[filled] - 1]])
    return Moments(sums, wv @ v.T, extent)


def _points(whole: Data, binning: Binning, anchors: Array, moments: Moments) -> Data:
    filled = moments.sums[0] > 0
    count, weight, *sums = moments.sums[:, filled]
    means = np.array(sums) / weight
    (centre, u2, u3, yy), (level, uv) = means[:4], np.split(means[4:], 2)
    extent = moments.extent[filled]
    variance = u2 - centre**2
    spread = (extent[:, 1] > extent[:, 0]) & (variance > 1e-13)
    sd = np.sqrt(np.where(spread, variance, 1.0))
    # The two-point Gauss rule, in standard units, of a distribution with this skewness.
    half_skew = np.where(spread, (u3 - 3 * centre * u2 + 2 * centre**3) / sd**3 / 2, 0.0)
    nodes = half_skew[:, None] + np.sqrt(1 + half_skew**2)[:, None] * [-1, 1]
    shares = np.where(spread[:, None], np.abs(nodes[:, ::-1]) / np.diff(nodes), [1.0, 0.0])
    nodes *= spread[:, None]
    tilt = spread * (uv - centre * level) / sd
    within = moments.cross - (level * weight) @ level.T - (tilt * weight) @ tilt.T
    scatter = np.maximum(weight * (yy - level[-1] ** 2 - tilt[-1] ** 2), 0)

    bin_, side = np.nonzero(shares)
    node, share = nodes[bin_, side], shares[bin_, side]
    low, high = binning.low[filled][bin_], binning.high[filled][bin_]
    values = (anchors[:, filled] + level)[:, bin_] + tilt[:, bin_] * node
    points = replace(
        whole,
        x=np.clip(low + (centre[bin_] + sd[bin_] * node) * (high - low), *extent[bin_].T),
        group=binning.group[filled][bin_],
        covariates=values[:-1].T,
        y=values[-1],
        weights=weight[bin_] * share,
        counts=count[bin_] * share,
        scatter=scatter[bin_] * share,
        extent=extent[bin_],
    )
    return _with_covariate_scatter(points, within) if whole.covariate_terms else points


def _with_covariate_scatter(points: Data, within: Array) -> Data:
    """Split the heaviest point into pairs that straddle it and carry the covariates' variation inside the bins.

    Each pair's offsets cancel in any sum with a function of x, so least squares sees exactly the real cross-products.
    """
    assert points.counts is not None and points.scatter is not None
    scale = np.sqrt(np.maximum(np.diag(within)[:-1], 1e-300))
    sizes, directions = np.linalg.eigh(within[:-1, :-1] / np.outer(scale, scale))
    sizes, directions = np.sqrt(sizes[sizes > 1e-10]), directions[:, sizes > 1e-10]
    if not len(sizes):
        return points
    offsets = np.column_stack([(directions * sizes).T * scale, (within[:-1, -1] / scale) @ directions / sizes])
    unexplained = max(within[-1, -1] - offsets[:, -1] @ offsets[:, -1], 0)

    host, copies = int(points.weights.argmax()), 2 * len(sizes)
    repeats = np.where(np.arange(len(points.x)) == host, copies, 1)
    index = np.repeat(np.arange(len(points.x)), repeats)
    moved = np.zeros((len(index), within.shape[0]))
    moved[host : host + copies] = np.vstack([offsets, -offsets]) * np.sqrt(len(sizes) / points.weights[host])
    return replace(
        points.take(index),
        covariates=points.covariates[index] + moved[:, :-1],
        y=points.y[index] + moved[:, -1],
        weights=(points.weights / repeats)[index],
        counts=(points.counts / repeats)[index],
        scatter=(points.counts / repeats)[index] * unexplained / points.n,
    )
