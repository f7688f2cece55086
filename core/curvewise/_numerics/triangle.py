"""Least squares on any number of rows, reduced by QR to one small triangle."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

from curvewise._contract.data import Array
from curvewise._contract.errors import NotApplicable

# A unit column that adds less than this to the ones before it is, to rounding, a mix of them.
COLLINEAR = 1e-10


@dataclass(frozen=True, eq=False)
class Triangle:
    """The sum of squares of coefficients b is |target − matrix·b|² + leftover."""

    matrix: Array
    target: Array
    leftover: float
    n: int
    """The number of real rows."""
    dispersion: float | None
    """The noise variance, where the distribution fixes it."""
    blocks: tuple[slice, ...]
    """Each group's columns. The covariates follow them, and then any extra columns."""


@dataclass(frozen=True, eq=False)
class Solution:
    coefficients: Array
    root: Array
    """root·root′ is the inverse of the (penalised) information matrix."""
    edf: float
    details: object = None


Solver = Callable[[Triangle], Solution]


def upper(matrix: Array) -> Array:
    """The square R of a QR decomposition. It may overwrite `matrix`."""
    rows, columns = matrix.shape
    square = np.zeros((columns, columns))
    if rows:
        packed = lapack.dgeqrf(matrix, overwrite_a=True)[0][:columns]
        np.copyto(square[:rows], packed, where=_above_diagonal(columns)[:rows])
    return square


@lru_cache(maxsize=64)
def _above_diagonal(size: int) -> NDArray[np.bool_]:
    """Kept, since building it costs as much as a small decomposition does."""
    return np.tri(size, dtype=np.bool_).T


def stack(triangles: Iterable[Array]) -> Array:
    """One triangle for all the rows behind several."""
    listed = list(triangles)
    return listed[0] if len(listed) == 1 else upper(np.vstack(listed))


def solve(triangle: Triangle) -> Solution:
    """Ordinary least squares."""
    matrix = triangle.matrix
    dependent = np.abs(matrix.diagonal()) <= COLLINEAR * np.sqrt(np.einsum("ij,ij->j", matrix, matrix))
    if dependent.any():
        if dependent.argmax() >= triangle.blocks[-1].stop:
            raise NotApplicable("a covariate repeats what x, the groups or the other covariates already say")
        where = " in every group" if len(triangle.blocks) > 1 else ""
        raise NotApplicable(f"it needs more distinct x values{where} than these rows have")
    coefficients = lapack.dtrtrs(matrix, triangle.target)[0]
    return Solution(coefficients, lapack.dtrtri(matrix)[0], len(coefficients))


def inverse_root(matrix: Array) -> Array:
    """A root of (matrix′matrix)⁻¹ by the SVD. A direction that the data leave open gets a vast variance."""
    lengths = np.linalg.norm(matrix, axis=0)
    lengths[lengths == 0] = 1
    _, sizes, directions = np.linalg.svd(matrix / lengths)
    root: Array = directions.T / np.maximum(sizes, 1e-13) / lengths[:, None]
    return root
