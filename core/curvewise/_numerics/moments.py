"""From binned rows to their moments, and from moments to two weighted points a bin."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from curvewise._contract.curve import Response
from curvewise._contract.data import Array, Data
from curvewise._numerics.binning import Binning


@dataclass(frozen=True)
class Moments:
    """Weighted sums per bin, of u (x scaled to its bin) and of v (the covariates and y, less the bin's first value)."""

    sums: Array
    """Rows: count, 1, u, u², u³, y², then v, then u·v."""
    cross: Array
    """v′v over all bins."""
    extent: Array
    """Rows: the least x, and the greatest."""


def _values(rows: Data, response: Response | None) -> Array:
    return np.vstack([rows.covariates.T, response.forward(rows.y) if response else rows.y])


def _anchors(binning: Binning, response: Response | None) -> Array:
    """Sums are taken about a value from each bin, so that little noise is not lost to rounding."""
    return _values(binning.firsts, response)


def moments_of(rows: Data, binning: Binning, response: Response | None) -> Moments:
    """For sorted rows, which are all or some of those that were binned."""
    edges, anchors = np.append(binning.starts_in(rows), len(rows.x)), _anchors(binning, response)
    scale = 1 / np.where(binning.high > binning.low, binning.high - binning.low, 1.0)
    sums, cross = np.zeros((6 + 2 * len(anchors), len(scale))), np.zeros((len(anchors),) * 2)
    sums[0] = np.diff(edges)
    filled = np.flatnonzero(sums[0])
    firsts, ends = edges[filled], edges[filled + 1]
    for run, chunk in rows.chunks() if len(filled) else ():
        start = run.start or 0
        reached = slice(ends.searchsorted(start, "right"), firsts.searchsorted(start + len(chunk.x)))
        bins, starts = filled[reached], np.maximum(firsts[reached] - start, 0)
        counts = np.minimum(ends[reached] - start, len(chunk.x)) - starts
        u = (chunk.x - binning.low[bins].repeat(counts)) * scale[bins].repeat(counts)
        v = _values(chunk, response) - anchors[:, bins].repeat(counts, axis=1)
        wu, wv = (chunk.weights * u, chunk.weights * v) if rows.has_weights else (u, v)
        wuu = wu * u
        terms = [chunk.weights, wu, wuu, wuu * u, wv[-1] * v[-1], *wv, *(wv * u)]
        sums[1:, bins] += [np.add.reduceat(term, starts) for term in terms]
        cross += wv @ v.T
    extent = np.tile([[np.inf], [-np.inf]], len(scale))
    extent[:, filled] = rows.x[firsts], rows.x[ends - 1]
    return Moments(sums, cross, extent)


def points_of(parts: Sequence[Moments], binning: Binning, response: Response | None) -> Data:
    """The summary of all the rows behind these moments."""
    whole, anchors = binning.rows, _anchors(binning, response)
    totals, extents = reduce(np.add, (part.sums for part in parts)), np.array([part.extent for part in parts])
    filled = totals[0] > 0
    count, weight, *sums = totals[:, filled]
    means = np.array(sums) / weight
    (centre, u2, u3, yy), (level, uv) = means[:4], np.split(means[4:], 2)
    extent = np.column_stack([extents[:, 0].min(axis=0), extents[:, 1].max(axis=0)])[filled]
    variance = u2 - centre**2
    spread = (extent[:, 1] > extent[:, 0]) & (variance > 1e-13)
    sd = np.sqrt(np.where(spread, variance, 1.0))
    # The two-point Gauss rule, in standard units, of a distribution with this skewness.
    half_skew = np.where(spread, (u3 - 3 * centre * u2 + 2 * centre**3) / sd**3 / 2, 0.0)
    nodes = half_skew[:, None] + np.sqrt(1 + half_skew**2)[:, None] * [-1, 1]
    shares = np.where(spread[:, None], np.abs(nodes[:, ::-1]) / np.diff(nodes), [1.0, 0.0])
    nodes *= spread[:, None]
    tilt = spread * (uv - centre * level) / sd
    within = np.sum([part.cross for part in parts], axis=0) - (level * weight) @ level.T - (tilt * weight) @ tilt.T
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
