"""Where the parameters may go: which are fixed, solved for or searched, and within what bounds."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from curvewise._contract.data import Array, Codes
from curvewise._contract.errors import CurvewiseError, unknown
from curvewise._numerics.nonlinear.function import Function, Indices

Ranges = Mapping[str, tuple[float, float]]

# A logged parameter changes by at most e to this power in one step, so that it cannot leap on to a plateau.
LONGEST_LOG_STEP = 2.5


@dataclass(frozen=True, eq=False)
class Box:
    """Bounds on some parameters. One that is `logged` keeps its sign, moves by factors, and is bounded in size."""

    low: Array
    high: Array
    logged: NDArray[np.bool_]

    def take(self, indices: Codes | list[int]) -> Box:
        return Box(self.low[indices], self.high[indices], self.logged[indices])

    def stretch(self, values: Array) -> Array:
        """How far each value goes for a step of 1."""
        return np.where(self.logged, values, 1.0)

    def move(self, values: Array, step: Array | float = 0.0) -> Array:
        moved = np.where(self.logged, np.abs(values) * np.exp(step), values + step)
        moved = np.minimum(np.maximum(moved, self.low), self.high)
        return np.where(self.logged, np.copysign(moved, values), moved)

    def distance(self, start: Array, end: Array) -> Array:
        return np.where(self.logged, np.log(end / start), end - start)

    def room(self, values: Array) -> tuple[Array, Array]:
        """The longest steps allowed, down and up."""
        ends = self._ends - np.where(self.logged, np.log(np.abs(values)), values)
        ends = np.minimum(np.maximum(ends, -self._longest), self._longest)
        ends[np.abs(ends) < self._touching] = 0
        return ends[0], ends[1]

    @cached_property
    def _ends(self) -> Array:
        return np.where(self.logged, np.log([self.low, self.high]), [self.low, self.high])

    @cached_property
    def _longest(self) -> Array:
        return np.where(self.logged, LONGEST_LOG_STEP, np.inf)

    @cached_property
    def _touching(self) -> Array:
        """Nearer to a bound than this is rounding."""
        return np.where(np.isinf(self._ends), 0, 1e-14 * (np.abs(self._ends) + self.logged))


@dataclass(frozen=True, eq=False)
class Space:
    function: Function
    box: Box
    fixed: Mapping[int, float]
    shared: Indices

    @staticmethod
    def of(
        function: Function, bounds: Ranges, sizes: Ranges, fixed: Mapping[str, float], shared: Iterable[str]
    ) -> Space:
        names, shared = function.names, tuple(shared)
        for name in (*bounds, *sizes, *fixed, *shared):
            if name not in names:
                raise unknown("parameter", name, names)
        if len(fixed) == len(names):
            raise CurvewiseError("There is no parameter left to fit. Leave at least one free, as a is in a*x.")
        logged = [name in sizes and name not in bounds and name not in fixed for name in names]
        everywhere = (-np.inf, np.inf)
        ends = [sizes[name] if log else bounds.get(name, everywhere) for name, log in zip(names, logged, strict=True)]
        low, high = np.array(ends, dtype=float).T
        held = {names.index(name): float(value) for name, value in fixed.items()}
        return Space(function, Box(low, high, np.array(logged)), held, tuple(map(names.index, shared)))

    @property
    def names(self) -> tuple[str, ...]:
        return self.function.names

    @cached_property
    def free(self) -> Indices:
        return tuple(index for index in range(len(self.names)) if index not in self.fixed)

    @cached_property
    def linear(self) -> Indices:
        """The parameters that are solved for at every trial. A bounded one has to be searched."""
        unbounded = (np.isinf(self.box.low) & np.isinf(self.box.high)).tolist()
        return self.function.linear_among(tuple(index for index in self.free if unbounded[index]))

    @cached_property
    def searched(self) -> Indices:
        return tuple(index for index in self.free if index not in self.linear)

    def admit(self, values: Array) -> Array:
        """The nearest allowed values. It takes one set, or a row for each trial."""
        allowed = self.box.move(values)
        for index, value in self.fixed.items():
            allowed[..., index] = value
        return allowed

    def without_bounds_on(self, indices: Iterable[int]) -> Space:
        """A logged parameter still keeps its sign."""
        low, high, chosen = self.box.low.copy(), self.box.high.copy(), list(indices)
        low[chosen], high[chosen] = np.where(self.box.logged[chosen], 0, -np.inf), np.inf
        return replace(self, box=Box(low, high, self.box.logged))

    def unlimited(self) -> Space:
        """With the user's bounds, but no limits on size."""
        return self.without_bounds_on(np.flatnonzero(self.box.logged).tolist())
