"""The columns of a model that is linear in its coefficients, and their reduction to a triangle."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from curvewise._contract.curve import Profile
from curvewise._contract.data import Array, Data, Rows, Selection
from curvewise._contract.errors import NotApplicable
from curvewise._numerics.triangle import Triangle, stack, upper

Columns = Callable[[Array], Array]


@dataclass(frozen=True)
class Searched:
    """A value that the basis depends on and that a search found, such as a knot."""

    term: str
    value: float
    _: KW_ONLY
    sensitivity: Callable[[Array, Array], Array] | None = None
    """Given x and the group's solved coefficients, the curve's derivative by this value, so that bands allow for it."""
    profile: Profile | None = None
    on_x: bool = False


@dataclass(frozen=True, eq=False)
class Basis:
    """One group's curve as a weighted sum of functions of x."""

    columns: Columns
    """From x to a matrix with a column for each function, the constant included."""
    terms: Sequence[str] | None = None
    """A name for each reported coefficient. Call the constant "intercept". Empty to report none."""
    _: KW_ONLY
    to_terms: Array | None = None
    """reported = to_terms·solved, for a basis that is solved in a better-conditioned form than it is reported in."""
    expressions: Sequence[str] | None = None
    """What each reported coefficient multiplies in the equation, such as "1" and "log(x)"."""
    searched: Sequence[Searched] = ()
    mixed: Callable[[Array], Columns] | None = None
    """Given a matrix, a function that gives the columns times it, where that is quicker than making them all."""

    def combined(self, coefficients: Array) -> Callable[[Array], Array]:
        """The curve that has these coefficients."""
        if self.mixed is None:
            return lambda x: self.columns(x) @ coefficients
        alone = self.mixed(coefficients[:, None])
        return lambda x: alone(x)[:, 0]


class Piece(NamedTuple):
    """One group's rows within one chunk: its own columns, the shared ones, and then y."""

    group: int
    run: slice
    chosen: Selection
    matrix: Array

    def of(self, values: Array) -> Array:
        """Its part of something that every row has."""
        return values[self.run][self.chosen]

    def weighted(self, weights: Array) -> "Piece":
        return Piece(self.group, self.run, self.chosen, self.matrix * np.sqrt(weights)[:, None])


class Design:
    """Each group's basis, then the covariates, then any extra columns that the groups share."""

    def __init__(self, data: Data, bases: Sequence[Basis], extra: Callable[[Rows], Array] | None) -> None:
        self.bases, self.extra = bases, extra
        first = data.x[:1]
        ends = accumulate((basis.columns(first).shape[1] for basis in bases), initial=0)
        self.blocks = tuple(slice(*pair) for pair in pairwise(ends))
        n_extra = extra(data.take(slice(1))).shape[1] if extra else 0
        self.width = self.blocks[-1].stop + data.covariates.shape[1] + n_extra
        self.shared = slice(self.blocks[-1].stop, self.width)

    def shared_columns(self, rows: Rows) -> Array:
        return np.hstack([rows.covariates, self.extra(rows)]) if self.extra else rows.covariates

    def predictor(self, coefficients: Array) -> Callable[[Rows], Array]:
        curves = [basis.combined(coefficients[block]) for basis, block in zip(self.bases, self.blocks, strict=True)]

        def predict(rows: Rows) -> Array:
            values = np.empty(len(rows.x))
            for run, chunk in rows.chunks():
                for group, chosen in chunk.groups():
                    values[run][chosen] = curves[group](chunk.x[chosen])
                if self.width > self.shared.start:
                    values[run] += self.shared_columns(chunk) @ coefficients[self.shared]
            return values

        return predict

    def pieces(self, data: Data) -> Iterator[Piece]:
        for run, chunk in data.chunks():
            shared = self.shared_columns(chunk)
            for group, chosen in chunk.groups():
                own = self.bases[group].columns(chunk.x[chosen])
                matrix = np.empty((len(own), own.shape[1] + shared.shape[1] + 1), order="F")
                matrix[:, : own.shape[1]], matrix[:, own.shape[1] : -1] = own, shared[chosen]
                matrix[:, -1] = chunk.y[chosen]
                yield Piece(group, run, chosen, matrix)

    def reduce(self, data: Data) -> Triangle:
        """The least-squares problem for a normal y."""
        pieces = self.pieces(data)
        if data.has_weights:
            pieces = (piece.weighted(piece.of(data.weights)) for piece in pieces)
        return self.triangle(pieces, data.sse(), data.n)

    def triangle(self, pieces: Iterable[Piece], hidden: float, n: int, dispersion: float | None = None) -> Triangle:
        """It overwrites the pieces. `hidden` is the sum of squares that they do not hold."""
        found: list[list[Array]] = [[] for _ in self.bases]
        for piece in pieces:
            found[piece.group].append(upper(piece.matrix))
        if not all(found):
            raise NotApplicable("one of the groups has no rows")
        whole = self._join([stack(triangles) for triangles in found])
        if not np.isfinite(whole).all():
            raise NotApplicable("its terms are undefined or too large for some of these x values")
        return Triangle(whole[:-1, :-1], whole[:-1, -1], whole[-1, -1] ** 2 + hidden, n, dispersion, self.blocks)

    def _join(self, triangles: Sequence[Array]) -> Array:
        """Groups touch only through the shared columns, so only those corners need another QR."""
        if len(triangles) == 1:
            return triangles[0]
        whole = np.zeros((self.width + 1, self.width + 1))
        corners = []
        for block, triangle in zip(self.blocks, triangles, strict=True):
            own = block.stop - block.start
            whole[block, block], whole[block, self.shared.start :] = triangle[:own, :own], triangle[:own, own:]
            corners.append(triangle[own:, own:])
        whole[self.shared.start :, self.shared.start :] = stack(corners)
        return whole


def columns(*values: Array | float) -> Array:
    """A matrix from its columns, any of which may be a constant. It is laid out as the solver likes it."""
    matrix = np.empty((len(values), max(np.size(value) if np.ndim(value) else 0 for value in values)))
    for row, value in zip(matrix, values, strict=True):
        row[:] = value
    return matrix.T
