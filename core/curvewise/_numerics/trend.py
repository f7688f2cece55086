"""A stiff polynomial trend, about which the noise can be measured without being fitted away."""

import numpy as np

from curvewise._contract.data import Array, Data
from curvewise._numerics.influence import Influence
from curvewise._numerics.linear import least_squares


def polynomial_trend(data: Data, degree: int) -> Influence:
    """Each group's terms come in order of degree, in a stretched x that puts the rows about evenly apart."""
    places = np.unique(np.r_[data.x[:: 1 + data.n // 2000], data.x_range])
    low, high = data.x_range
    stretched = np.linspace(-0.5, 0.5, len(places)) + (places - low) / (high - low) - 0.5

    def columns(x: Array) -> Array:
        terms = np.polynomial.legendre.legvander(np.interp(x, places, stretched), degree)
        terms[:, 1] = 2 * (x - low) / (high - low) - 1  # the first term is the straight line itself
        return terms

    curve = least_squares(data, columns)
    return Influence(curve, data, curve.predict(data))
