"""One group's local regression, as a linear map: from the rows' y to values at vertices, and from those to any x."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from curvewise import plugin
from curvewise.plugin import Array

# Enough vertices that the curve between them stays within about a fiftieth of the noise of the exact local fits.
VERTICES_PER_RADIUS = 7
LEAST_VERTICES, MOST_VERTICES = 48, 400
# With few rows the exact curve has a kink wherever one enters a window. They get as many vertices as this work buys.
VERTICES_TIMES_ROWS, MOST_FOR_KINKS = 32_000, 240
# A summary's windows are measured on this many of its quantiles.
QUANTILES = 4096
# Among ties a window widens to this multiple of the distance to the last distinct x that its polynomial needs.
PAST_NEEDED = 1.05
# A power of x with less than this share left, once the lower powers are allowed for, is rounding.
UNDETERMINED = 1e-20


@dataclass(frozen=True, eq=False)
class Windows:
    """The places at which a polynomial is fitted, and how far each fit reaches."""

    vertices: Array
    radii: Array
    degree: int
    span: float

    def tricube(self, x: Array) -> Array:
        """Each row's weight (a column) in each window (a row)."""
        distance = np.abs(x - self.vertices[:, None])
        distance /= self.radii[:, None]
        near = np.maximum(1 - distance * distance * distance, 0)
        weights: Array = near * near * near
        return weights

    def between(self, values: Array) -> Callable[[Array], Array]:
        """Cubic Hermite curves through each column of `values`, which has a row for each vertex."""
        slopes = np.gradient(values, self.vertices - self.vertices[0], axis=0, edge_order=2)
        thirds = np.diff(self.vertices)[:, None] / 3
        controls = values.repeat(2, axis=0)
        controls[1:-1:2] += slopes[:-1] * thirds
        controls[2::2] -= slopes[1:] * thirds
        return plugin.b_splines(
            np.r_[self.vertices[[0, 0]], self.vertices.repeat(2), self.vertices[[-1, -1]]], 3, controls
        )


def place_windows(data: plugin.Data, span: float, degree: int, n_groups: int) -> Windows:
    """Windows that each hold the nearest `span` of the rows, as in R, with vertices closest where they are narrowest."""
    x = plugin.x_quantiles(data, np.linspace(0, 1, QUANTILES)) if data.is_summary else np.sort(data.x)
    distinct = np.unique(x)
    if len(distinct) < 2:
        raise plugin.NotApplicable("it needs more distinct x values than these rows have")
    degree = min(degree, len(distinct) - 1)
    held = max(int(len(x) * span + 1e-5), 1)

    def radii(at: Array) -> Array:
        return np.maximum(_reach(x, held, at), PAST_NEEDED * _reach(distinct, degree + 1, at))

    probes = np.union1d(distinct[:: len(distinct) // 256 + 1], np.linspace(x[0], x[-1], 64))
    radii_along = np.append(0, (np.diff(probes) / radii((probes[1:] + probes[:-1]) / 2)).cumsum())
    affordable = min(VERTICES_TIMES_ROWS / data.n, MOST_FOR_KINKS) / n_groups
    count = int(np.clip(max(VERTICES_PER_RADIUS * radii_along[-1], affordable), LEAST_VERTICES, MOST_VERTICES))
    vertices = _snap(np.interp(np.linspace(0, radii_along[-1], count), radii_along, probes), distinct)
    return Windows(vertices, radii(vertices), degree, span)


def _reach(ordered: Array, count: int, at: Array) -> Array:
    """The distance from each place to its `count`-th nearest value. The nearest values are always a run."""
    firsts, lasts = ordered[: len(ordered) - count + 1], ordered[count - 1 :]
    after = np.minimum(np.searchsorted(firsts + lasts, 2 * at), len(firsts) - 1)
    runs = np.array([np.maximum(after - 1, 0), after])
    reach: Array = np.maximum(at - firsts[runs], lasts[runs] - at).min(axis=0)
    return reach


def _snap(vertices: Array, distinct: Array) -> Array:
    """Move each vertex to a real x that is close by, so that the fit is exact at sparse and tied values."""
    nearest = distinct[np.searchsorted(distinct[1:] + distinct[:-1], 2 * vertices)]
    owner = np.searchsorted(vertices[1:] + vertices[:-1], 2 * nearest)
    moved = np.where(owner == np.arange(len(vertices)), nearest, vertices)
    moved[[0, -1]] = distinct[[0, -1]]
    return np.unique(moved)


@dataclass(frozen=True, eq=False)
class Kernel:
    """A row's share in a vertex's value is its weight, times its tricube, times a quadratic in its offset."""

    windows: Windows
    centres: Array
    """Each window's mean x, less the first vertex: far from zero, x itself would round it. Offsets start here."""
    polynomial: Array

    def shares(self, x: Array, weights: Array) -> Array:
        """Each row's share (a column) in each vertex's value (a row)."""
        return self.weigh(self.windows.tricube(x) * weights, x - self.windows.vertices[0] - self.centres)

    def weigh(self, weights: Array, offsets: Array) -> Array:
        constant, linear, quadratic = self.polynomial
        shares: Array = weights * (constant + offsets * (linear + offsets * quadratic))
        return shares


def fit_kernel(windows: Windows, data: plugin.Data) -> tuple[Kernel, Array]:
    """Every window's least-squares fit at once, in polynomials orthogonal under its weights; and these rows' shares."""
    weights = windows.tricube(data.x) * data.weights
    total = weights.sum(axis=1, keepdims=True)

    def mean(first: Array, second: Array) -> Array:
        means: Array = np.einsum("ij,ij,ij->i", weights, first, second)[:, None] / total
        return means

    x = data.x - windows.vertices[0]
    centres = (weights @ x)[:, None] / total
    offsets, vertex = x - centres, (windows.vertices - windows.vertices[0])[:, None] - centres
    variance = np.maximum(mean(offsets, offsets), UNDETERMINED * windows.radii[:, None] ** 2)
    polynomial = np.array([np.ones_like(total), vertex / variance, np.zeros_like(total)])
    if windows.degree == 2:
        squares = offsets * offsets
        lean = mean(squares, offsets) / variance
        bend = squares - lean * offsets - variance
        size = mean(bend, bend)
        share = (vertex * (vertex - lean) - variance) / np.where(size > UNDETERMINED * variance**2, size, np.inf)
        polynomial += [-share * variance, -share * lean, share]
    kernel = Kernel(windows, centres, polynomial / total)
    return kernel, kernel.weigh(weights, offsets)
