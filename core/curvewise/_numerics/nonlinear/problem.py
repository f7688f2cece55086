"""The sum of squares of one function on some rows, with its linear parameters projected out (Golub and Pereyra)."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import lapack

from curvewise._contract.data import Array, Codes, Data
from curvewise._numerics.nonlinear.function import Evaluator, Indices
from curvewise._numerics.nonlinear.space import Space
from curvewise._numerics.triangle import COLLINEAR, stack, upper


@dataclass(frozen=True, eq=False)
class Attempt:
    values: Array
    sse: float
    """Infinite where the function is undefined."""


def rounding_in(weighted_y: Array) -> float:
    """The length of a residual vector that is all rounding error."""
    return 4e-16 * float(np.sqrt(weighted_y @ weighted_y))


def agree(direct: Any, projected: Any, rounding: float, share: float = 1e-7) -> Any:
    """Whether two routes to a sum of squares give the same answer, to within this share of it.

    They differ once huge terms cancel, as when an S-curve's bottom runs off. A search would then fit rounding error.
    """
    return abs(direct - projected) <= share * projected + (1e7 * rounding) ** 2


class Problem:
    """Its values are one vector: each parameter (once if shared, otherwise once a group), then the covariates."""

    def __init__(self, space: Space, data: Data, held: int | None = None) -> None:
        """`held` is a place in the vector that is not to move."""
        self.space, self.data = space, data
        width, groups = len(space.names), data.n_groups
        own = [index for index in space.free if index not in space.shared]
        self.slots = np.tile(np.arange(width), (groups, 1))
        """The place in the vector of each group's each parameter."""
        if groups > 1:
            self.slots[1:, own] = width + np.arange((groups - 1) * len(own)).reshape(groups - 1, len(own))
        self.owners = list(range(width)) + own * (groups - 1)
        """The parameter at each place in the vector, up to the covariates."""
        self.size = len(self.owners) + data.covariates.shape[1]
        self.covariates = list(range(len(self.owners), self.size))

        held_parameter = self.owners[held] if held is not None and held < len(self.owners) else None
        self._linear = tuple(index for index in space.linear if index != held_parameter)
        self._searched = tuple(index for index in space.free if index not in self._linear)
        self.linear = [slot for slot in (*self._places(self._linear), *self.covariates) if slot != held]
        self.searched = [slot for slot in self._places(self._searched) if slot != held]
        self._held = [] if held is None else [held]
        self.box = space.box.take([self.owners[slot] for slot in self.searched])
        self.hidden = data.sse() if data.is_summary else 0.0
        self._runs = [
            (slots, rows, np.sqrt(rows.weights)[:, None] if data.has_weights else None)
            for slots, group in zip(self.slots, data.by_group(), strict=True)
            for _, rows in group.chunks()
        ]

    def _places(self, parameters: Indices) -> list[int]:
        return [slot for index in parameters for slot, owner in enumerate(self.owners) if owner == index]

    @cached_property
    def rounding(self) -> float:
        return rounding_in(np.sqrt(self.data.weights) * self.data.y)

    def bounds_of(self, slot: int) -> tuple[float, float]:
        if slot in self.covariates:
            return -np.inf, np.inf
        return float(self.space.box.low[self.owners[slot]]), float(self.space.box.high[self.owners[slot]])

    def vector(self, by_group: Array) -> Array:
        """From a row of parameters for each group. The covariates' coefficients need no start."""
        values = np.zeros(self.size)
        values[self.slots] = by_group
        return values

    def project(self, values: Array) -> Attempt:
        """The same searched values, with the linear ones that suit them best."""
        values, count = values.copy(), len(self.linear)
        values[self.linear] = 0
        evaluator = self.space.function.derivatives(self._linear, zeroed=True)
        triangle = self._reduce(evaluator, self._linear, values, self.linear, tolerant=False)
        if triangle is None:
            return Attempt(values, np.inf)
        if count:
            values[self.linear] = lapack.dtrtrs(triangle[:count, :count], triangle[:count, count])[0]
        sse = float(triangle[-1, -1] ** 2) + self.hidden
        return Attempt(values, sse if np.isfinite(values).all() else np.inf)

    def linearise(self, values: Array, *, pinned: bool = True) -> Array:
        """The R of a QR decomposition of [derivatives by the linear values, by the searched ones, residuals]."""
        by, slots = self._linear + self._searched, self.linear + self.searched
        triangle = self._reduce(self.space.function.derivatives(by), by, values, slots, tolerant=True, pinned=pinned)
        return np.full((len(slots) + 1, len(slots) + 1), np.nan) if triangle is None else triangle

    def _reduce(
        self, evaluator: Evaluator, by: Indices, values: Array, slots: list[int], *, tolerant: bool, pinned: bool = True
    ) -> Array | None:
        if len(self._runs) == 1 and not self.covariates and not self._held:
            triangle = upper(next(self._matrices(evaluator, values, tolerant))[1])
        else:
            # Each run touches few columns, so it is reduced alone before it takes its place among all of them.
            spread = []
            for own, matrix in self._matrices(evaluator, values, tolerant):
                wide = np.zeros((matrix.shape[1], self.size + 1))
                wide[:, [*own[list(by)], *self.covariates, -1]] = upper(matrix)
                spread.append(wide[:, [*slots, -1]])
            triangle = upper(np.vstack(spread))
        lengths = np.hypot.reduce(triangle, axis=0)
        if not np.isfinite(lengths.sum()):
            return None
        repeats = (np.abs(triangle.diagonal()) <= COLLINEAR * lengths)[: len(self.linear)]
        if pinned and repeats.any():  # a linear column that repeats the others is held at zero
            pins = np.diag(np.where(lengths > 0, lengths, 1))[: len(self.linear)][repeats]
            return stack([triangle, pins])
        return triangle

    def _matrices(self, evaluator: Evaluator, values: Array, tolerant: bool) -> Iterator[tuple[Codes, Array]]:
        for own, rows, root in self._runs:
            *slopes, value = evaluator(rows.x, *values[own].tolist())
            matrix = np.empty((len(slopes) + len(self.covariates) + 1, len(rows.x)))
            for index, slope in enumerate(slopes):
                matrix[index] = slope
            if tolerant and not np.isfinite(matrix[: len(slopes)].sum()):
                matrix[~np.isfinite(matrix)] = 0
            np.subtract(rows.y, value, out=matrix[-1])
            if self.covariates:
                matrix[len(slopes) : -1] = rows.covariates.T
                matrix[-1] -= rows.covariates @ values[len(self.owners) :]
            yield own, matrix.T if root is None else matrix.T * root
