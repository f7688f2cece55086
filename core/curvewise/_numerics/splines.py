"""B-splines, and the smooth terms that are built from them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from curvewise._contract.data import Array

# Knots stay evenly spaced unless some point is this much further along the rows than along the range, or less far.
UNEVEN = 0.25
# On uneven x this share of the knots follows the rows. The rest keep a long thin tail from going without.
FOLLOWING_ROWS = 0.8


@dataclass(frozen=True, eq=False)
class Smooth:
    """A term whose roughness is the sum of its squared coefficients, leaving out the first `n_free`."""

    columns: Callable[[Array], Array]
    n_free: int
    knots: Array
    to_splines: Array
    """From its coefficients to those of the B-splines on `knots`."""

    @property
    def size(self) -> int:
        return int(self.to_splines.shape[1])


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
    return Smooth(b_splines(knots, 3, to_splines), 2, knots, to_splines)


def _place_knots(values: Array, counts: Array, n_pieces: int) -> Array:
    along_range = (values - values[0]) / (values[-1] - values[0])
    # A pile of ties earns one piece at most.
    shares = np.minimum(counts, counts.sum() / n_pieces)
    ranks = shares.cumsum() - (shares + shares[0]) / 2
    ahead = ranks / ranks[-1] - along_range
    position = along_range + FOLLOWING_ROWS * ahead if np.abs(ahead).max() > UNEVEN + 1e-9 else along_range
    knots: Array = np.interp(np.arange(n_pieces + 1) / n_pieces, position, values)
    return knots
