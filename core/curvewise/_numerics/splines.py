"""B-splines, and the smooth terms that are built from them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from curvewise._contract.data import Array
from curvewise._numerics.design import Basis, Columns

# Knots stay evenly spaced unless some point is this much further along the rows than along the range, or less far.
UNEVEN = 0.25
# On uneven x the knots follow a blend of three scales: the range, the rows' ranks, and a log scale. Ranks alone starve
# both tails of a skewed x, and a log scale alone misses clusters.
BLEND = np.array([0.2, 0.4, 0.4])


@dataclass(frozen=True, eq=False)
class Smooth:
    """A term whose roughness is the sum of its squared coefficients, leaving out the first `n_free`."""

    mixed: Callable[[Array], Callable[[Array], Array]]
    """Given weights for its B-splines, a column of them for each function, those functions of x."""
    n_free: int
    knots: Array
    to_splines: Array
    """From its coefficients to those of the B-splines on `knots`."""

    @property
    def size(self) -> int:
        return int(self.to_splines.shape[1])

    @property
    def basis(self) -> Basis:
        return spline_basis(self.mixed, self.to_splines, ())


def spline_basis(mixed: Callable[[Array], Columns], mixes: Array, terms: Sequence[str]) -> Basis:
    """Its curve is one spline, which is several times quicker to work out than all of its columns."""
    return Basis(mixed(mixes), terms, mixed=lambda weights: mixed(mixes @ weights))


def b_splines(knots: Array, degree: int, mixes: Array) -> Callable[[Array], Array]:
    """Mixes of the B-splines on `knots`, one for each column of `mixes`. Past their range they go straight on."""
    from scipy.interpolate import BSpline

    splines = BSpline.construct_fast(knots, np.ascontiguousarray(mixes), degree)
    low, high = knots[degree], knots[-degree - 1]

    def columns(x: Array) -> Array:
        inside = np.minimum(np.maximum(x, low), high)
        values: Array = splines(inside)
        outside = (x != inside).nonzero()[0]
        if len(outside):
            values[outside] += (x - inside)[outside, None] * splines(inside[outside], nu=1)
        return values

    return columns


def control_points(knots: Array) -> Array:
    """The x at which each cubic B-spline acts (its Greville abscissa): as coefficients, they give the line y = x."""
    points: Array = (knots[1:-3] + knots[2:-2] + knots[3:-1]) / 3
    return points


def smooth_term(values: Array, counts: Array, size: int) -> Smooth:
    """A cubic P-spline (Eilers and Marx 1996) of `size` functions, for sorted distinct values with these row counts.

    Its roughness is each change of slope times the local knot spacing. So a straight line is free, evenly spaced knots
    give the usual second differences, and on skewed x the curve may bend faster where the rows are dense.
    """
    inner = _place_knots(values, counts, size - 3)
    steps = np.arange(1.0, 4.0)
    before, after = inner[0] - (inner[1] - inner[0]) * steps[::-1], inner[-1] + (inner[-1] - inner[-2]) * steps
    knots = np.concatenate([before, inner, after])
    points = control_points(knots - inner[0])
    spacing, middle = (points[2:] - points[:-2]) / 2, size // 2
    # Each bend is a hinge that faces its nearer end, which keeps it well apart from the straight line.
    spacing[: middle - 1] *= -1
    to_splines = np.ones((size, size))
    to_splines[:, 1] = (points - points[middle]) / spacing[middle - 1]
    to_splines[:, 2:] = np.maximum((points[:, None] - points[1:-1]) / spacing, 0)
    return Smooth(partial(b_splines, knots, 3), 2, knots, to_splines)


def _place_knots(values: Array, counts: Array, n_pieces: int) -> Array:
    along = (values - values[0]) / (values[-1] - values[0])
    # A pile of ties earns one piece at most.
    shares = np.minimum(counts, counts.sum() / n_pieces)
    ranks = shares.cumsum() - (shares + shares[0]) / 2
    ranks /= ranks[-1]
    if np.abs(ranks - along).max() > UNEVEN + 1e-9:
        # This is the log scale, from whichever end is crowded, that puts the median halfway along.
        median = np.interp(0.5, ranks, along)
        stretch = ((1 - median) / median) ** 2
        logs = np.log(1 - along + stretch * along) / np.log(stretch) if abs(stretch - 1) > 1e-6 else along
        along = BLEND @ [along, ranks, logs]
    knots: Array = np.interp(np.arange(n_pieces + 1) / n_pieces, along, values)
    if np.diff(knots).min() < 1e-12 * np.ptp(knots):  # values that differ only by rounding would make knots coincide
        knots += 1e-6 * (np.linspace(knots[0], knots[-1], len(knots)) - knots)
    return knots
