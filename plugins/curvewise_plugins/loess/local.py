"""One group's local regression, as a linear map: from the rows' y to values at vertices, and from those to any x."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from curvewise import plugin
from curvewise.plugin import Array

MOST_VERTICES = 400
# A summary's windows are measured on this many of its quantiles.
QUANTILES = 2048
# Values of x this close, relative to their distance from the first, are ties that rounding has parted.
TIED = 1e-9
# Among ties a window widens to this multiple of the distance to the last distinct x that its polynomial needs.
PAST_NEEDED = 1.05
# A power of x with less than this share left, once the lower powers are allowed for, is rounding.
UNDETERMINED = 1e-20
# A fit whose shares of the rows add up to more than this, ignoring signs, is extrapolating into a gap.
WILD = 8.0
# A step between vertices that is this many times its neighbour is a gap, and is crossed by a straight line.
GAP = 8.0
# Rows are weighed in sorted runs of this many, which most windows miss.
RUN = 512


@dataclass(frozen=True)
class Mesh:
    """How many vertices to fit at: so many for each window's radius along x, and at least so many in all."""

    per_radius: int
    least: float


@dataclass(frozen=True, eq=False)
class Kernel:
    """A row's share in a vertex's value is its weight, times its tricube, times a quadratic in its offset."""

    span: float
    vertices: Array
    radii: Array
    centres: Array
    """Each window's mean x, less the first vertex: far from zero, x itself would round it. Offsets start here."""
    polynomial: Array

    def shares(self, x: Array, weights: Array) -> Array:
        """Each row's share in each vertex's value (a column)."""
        shares, order = np.zeros((len(x), len(self.vertices))), np.argsort(x)
        for start in range(0, len(x), RUN):
            rows = order[start : start + RUN]
            reached = (self.vertices + self.radii > x[rows[0]]) & (self.vertices - self.radii < x[rows[-1]])
            near = slice(reached.argmax(), len(reached) - reached[::-1].argmax())
            windows = tricube(x[rows], self.vertices[near], self.radii[near]) * weights[rows]
            offsets = x[rows] - self.vertices[0] - self.centres[near]
            shares[rows, near] = (windows * _quadratic(self.polynomial[:, near], offsets)).T
        return shares

    def spread(self, x: Array) -> Array:
        """How the curve at each x moves with each vertex's value (a column)."""
        count, spread = len(self.vertices), np.zeros((len(x), len(self.vertices)))
        first = np.minimum(np.maximum(self.vertices.searchsorted(x, "right") - 2, 0), max(count - 4, 0))
        rows, near = np.arange(len(x))[:, None], first[:, None] + np.arange(min(count, 4))
        spread[rows, near] = self._combs(x)[rows, near % 4]
        return spread

    @cached_property
    def _combs(self) -> Callable[[Array], Array]:
        """A piece rests on four vertices in a row, so curves through every fourth one tell them all apart."""
        return self.between(np.eye(4)[np.arange(len(self.vertices)) % 4])

    def between(self, values: Array) -> Callable[[Array], Array]:
        """Cubic Hermite curves through each column of `values`, which has a row for each vertex."""
        steps = (self.vertices[1:] - self.vertices[:-1])[:, None]
        chords = (values[1:] - values[:-1]) / steps
        before, after = steps[:-1], steps[1:]
        slopes = (after * chords[:-1] + before * chords[1:]) / (before + after)
        leaving, arriving = chords.copy(), chords.copy()
        leaving[1:] = np.where(after > GAP * before, chords[1:], slopes)
        arriving[:-1] = np.where(before > GAP * after, chords[:-1], slopes)
        leaving[0], arriving[-1] = 2 * chords[0] - arriving[0], 2 * chords[-1] - leaving[-1]
        # On triple knots, a spline's coefficients are each piece's Bézier control points.
        controls = values.repeat(3, axis=0)[1:-1]
        controls[1::3] += leaving * steps / 3
        controls[2::3] -= arriving * steps / 3
        knots = np.concatenate([self.vertices[:1], self.vertices.repeat(3), self.vertices[-1:]])
        return plugin.b_splines(knots, 3, controls)


def tricube(x: Array, vertices: Array, radii: Array) -> Array:
    """Each row's weight (a column) in each window (a row)."""
    distance = np.abs(x - vertices[:, None])
    distance /= radii[:, None]
    near = np.maximum(1 - distance * distance * distance, 0)
    weights: Array = near * near * near
    return weights


def fit_kernel(data: plugin.Data, span: float, degree: int, mesh: Mesh) -> tuple[Kernel, Array]:
    """Local fits to the nearest `span` of the rows, as in R; and the share of each of these rows in each."""
    x = plugin.x_quantiles(data, np.linspace(0, 1, QUANTILES)) if data.is_summary else np.sort(data.x)
    distinct = np.sort(data.x)
    distinct = distinct[np.append(True, np.diff(distinct) > TIED * (distinct[1:] - distinct[0]))]
    if len(distinct) < 2:
        raise plugin.NotApplicable("it needs more distinct x values than these rows have")
    degree, held = min(degree, len(distinct) - 1), max(int(len(x) * span + 1e-5), 1)

    def radii(at: Array) -> Array:
        return np.maximum(_reach(x, held, at), PAST_NEEDED * _reach(distinct, degree + 1, at))

    # Vertices lie closest where the windows are narrowest.
    probes = np.union1d(distinct[:: len(distinct) // 256 + 1], np.linspace(x[0], x[-1], 64))
    radii_along = np.append(0, (np.diff(probes) / radii((probes[1:] + probes[:-1]) / 2)).cumsum())
    count = int(min(max(mesh.per_radius * radii_along[-1], mesh.least), MOST_VERTICES))
    vertices = _snap(np.interp(np.linspace(0, radii_along[-1], count), radii_along, probes), distinct)
    if len(distinct) <= min(count, data.n / 2):  # a few repeated values, such as doses: each gets its own fit
        vertices = np.union1d(vertices, distinct)
    kernel, shares = _solve(data, span, degree, vertices, radii(vertices))

    is_wild = np.abs(shares).sum(axis=1) > WILD
    if is_wild[1:-1].any():
        holes = np.searchsorted(distinct, vertices).clip(1, len(distinct) - 1)
        kept = ~np.isin(holes, holes[is_wild])
        kept[[0, -1]] = True
        vertices = np.unique(np.r_[vertices[kept], distinct[holes[is_wild] - 1], distinct[holes[is_wild]]])
        kernel, shares = _solve(data, span, degree, vertices, radii(vertices))
    return kernel, shares


def _reach(ordered: Array, count: int, at: Array) -> Array:
    """The distance from each place to its `count`-th nearest value. The nearest values are always a run."""
    firsts, lasts = ordered[: len(ordered) - count + 1], ordered[count - 1 :]
    after = np.minimum(np.searchsorted(firsts + lasts, 2 * at), len(firsts) - 1)
    runs = np.array([np.maximum(after - 1, 0), after])
    reach: Array = np.maximum(at - firsts[runs], lasts[runs] - at).min(axis=0)
    return reach


def _snap(vertices: Array, distinct: Array) -> Array:
    """Move each inner vertex to a real x that is close by, so that the fit is exact at sparse and tied values."""
    nearest = distinct[np.searchsorted(distinct[1:] + distinct[:-1], 2 * vertices)]
    owner = np.searchsorted(vertices[1:] + vertices[:-1], 2 * nearest)
    moved = np.where(owner == np.arange(len(vertices)), nearest, vertices)
    moved[[0, -1]] = vertices[[0, -1]]
    return np.unique(moved)


def _solve(data: plugin.Data, span: float, degree: int, vertices: Array, radii: Array) -> tuple[Kernel, Array]:
    """Every window's least-squares fit at once, in polynomials that are orthogonal under its weights."""
    weights = tricube(data.x, vertices, radii) * data.weights
    total = weights.sum(axis=1, keepdims=True)

    def mean(first: Array, second: Array) -> Array:
        means: Array = np.einsum("ij,ij,ij->i", weights, first, second)[:, None] / total
        return means

    x = data.x - vertices[0]
    centres = (weights @ x)[:, None] / total
    offsets, vertex = x - centres, (vertices - vertices[0])[:, None] - centres
    variance = np.maximum(mean(offsets, offsets), UNDETERMINED * radii[:, None] ** 2)
    polynomial = np.array([np.ones_like(total), vertex / variance, np.zeros_like(total)])
    if degree == 2:
        squares = offsets * offsets
        lean = mean(squares, offsets) / variance
        bend = squares - lean * offsets - variance
        size = mean(bend, bend)
        share = (vertex * (vertex - lean) - variance) / np.where(size > UNDETERMINED * variance**2, size, np.inf)
        polynomial += [-share * variance, -share * lean, share]
    polynomial /= total
    return Kernel(span, vertices, radii, centres, polynomial), weights * _quadratic(polynomial, offsets)


def _quadratic(polynomial: Array, offsets: Array) -> Array:
    values: Array = polynomial[0] + offsets * (polynomial[1] + offsets * polynomial[2])
    return values
