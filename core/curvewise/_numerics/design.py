"""The columns of a model that is linear in its coefficients, and their reduction to a triangle."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import accumulate, pairwise

import numpy as np

from curvewise._contract.curve import Profile
from curvewise._contract.data import Array, Data, Rows
from curvewise._contract.errors import NotApplicable
from curvewise._numerics.links import LINKS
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

    def reduce(self, data: Data, current: Array | None = None, guess: Array | None = None) -> Triangle:
        """The least-squares problem or, for a non-normal y, the one that matches it near a curve.

        That curve has the `current` coefficients or, before there are any, the values in `guess` at the rows.
        """
        link = LINKS.get(data.distribution)
        found: list[list[Array]] = [[] for _ in self.bases]
        hidden = data.sse() if data.is_summary and not link else 0.0
        for run, chunk in data.chunks():
            shared = self.shared_columns(chunk)
            for group, chosen in chunk.groups():
                own = self.bases[group].columns(chunk.x[chosen])
                matrix = np.empty((len(own), own.shape[1] + shared.shape[1] + 1), order="F")
                matrix[:, : own.shape[1]], matrix[:, own.shape[1] : -1] = own, shared[chosen]
                y, weights = chunk.y[chosen], chunk.weights[chosen]
                if link:
                    if current is None:
                        assert guess is not None
                        values = guess[run][chosen]
                    else:
                        values = matrix[:, :-1] @ np.concatenate([current[self.blocks[group]], current[self.shared]])
                    residuals, weights = link.working(y, weights, values)
                    y = values + residuals
                    if chunk.scatter is not None:
                        hidden += float((chunk.scatter[chosen] / link.variance(link.mean(values))).sum())
                matrix[:, -1] = y
                if link or data.has_weights:
                    matrix *= np.sqrt(weights)[:, None]
                found[group].append(upper(matrix))
        if not all(found):
            raise NotApplicable("one of the groups has no rows")
        whole = self._join([stack(triangles) for triangles in found])
        if not np.isfinite(whole).all():
            raise NotApplicable("its terms are undefined or too large for some of these x values")
        leftover = whole[-1, -1] ** 2 + hidden
        return Triangle(
            whole[:-1, :-1], whole[:-1, -1], leftover, data.n, link.dispersion if link else None, self.blocks
        )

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
