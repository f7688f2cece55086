"""A flat fit and a straight line, which the verdict needs whichever families are installed."""

from collections.abc import Callable

import numpy as np

from curvewise._contract.curve import Curve, Response
from curvewise._contract.data import Array, Data
from curvewise._numerics.design import Basis, columns
from curvewise._numerics.linear import least_squares

LEVEL = Basis(lambda x: np.ones((len(x), 1)), ["intercept"], expressions=["1"])


def constant(data: Data) -> Curve:
    """A flat line for each group."""
    return least_squares(data, LEVEL)


def parallel_lines(data: Data) -> Curve:
    """A level for each group, and one slope for all."""
    centre = float(np.mean(data.x_range))
    return least_squares(data, LEVEL, extra=lambda rows: columns(rows.x - centre))


def line(
    data: Data,
    of: Callable[[Array], Array] = lambda x: x,
    term: str = "x",
    *,
    expression: str | None = None,
    response: Response | None = None,
) -> Curve:
    """A straight line for each group, in x or in a monotone function `of` x."""
    centre = float(of(np.array(data.x_range)).mean())
    basis = Basis(
        lambda x: columns(1.0, of(x) - centre),
        ["intercept", term],
        to_terms=np.array([[1, -centre], [0, 1]]),
        expressions=["1", expression or term],
    )
    return least_squares(data, basis, response=response)
