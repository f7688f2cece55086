"""The function being fitted, whether it came as a formula or as Python code."""

import inspect
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from curvewise._contract.data import Array
from curvewise._contract.errors import CurvewiseError
from curvewise._numerics.formula import Formula
from curvewise._numerics.formula.tree import Call, Program, Tree, at_zero, degree, derivative, names_in, walk

Indices = tuple[int, ...]
Evaluator = Callable[..., list[Any]]
"""Takes x and every parameter, each a number or a column of trials. Gives arrays that broadcast against x."""

# A difference step is right when the function bends across it by about this share of its change.
BEND = 1e-4
ROUNDING = 1e-15


class FormulaFunction:
    def __init__(self, text: str) -> None:
        formula = Formula(text)
        self.tree, self.names = formula.tree, formula.parameters
        calls = [part for part in walk(self.tree) if isinstance(part, Call)]
        self.phases = [part.arguments[0] for part in calls if part.function in ("sin", "cos", "tan")]
        self.frequencies = {name for phase in self.phases for name in names_in(derivative(phase, "x"))}
        """The parameters that set how fast a wave turns."""
        self.is_smooth = not self.phases and not any(part.function in ("step", "abs", "min", "max") for part in calls)
        """Whether a summary of the rows can stand in for them."""
        self._programs: dict[tuple[bool, Indices], Program] = {}
        self._linear: dict[Indices, Indices] = {}

    def program(self, trees: Sequence[Tree]) -> Program:
        return Program(trees, ("x", *self.names))

    def linear_among(self, candidates: Indices) -> Indices:
        """Parameters that all enter linearly at once, so that they can be solved for instead of searched."""
        if candidates not in self._linear:
            chosen: list[int] = []
            for index in candidates:
                if degree(self.tree, [self.names[each] for each in (*chosen, index)]) == 1:
                    chosen.append(index)
            self._linear[candidates] = tuple(chosen)
        return self._linear[candidates]

    def derivatives(self, by: Indices, *, zeroed: bool = False) -> Evaluator:
        """The derivative by each of these parameters, and last the value: with them all at 0, if `zeroed`."""
        if (zeroed, by) not in self._programs:
            names = [self.names[index] for index in by]
            value = at_zero(self.tree, names) if zeroed and by else self.tree
            self._programs[zeroed, by] = self.program([*(derivative(self.tree, name) for name in names), value])
        return self._programs[zeroed, by]


class PythonFunction:
    """A function f(x, a, b, ...). Nothing is known of its form, so no parameter counts as linear."""

    is_smooth = True

    def __init__(self, f: Callable[..., Any]) -> None:
        parameters = list(inspect.signature(f).parameters.values())[1:]
        if any(each.kind is each.VAR_POSITIONAL for each in parameters):
            raise CurvewiseError("The function must name each of its parameters, as in f(x, a, b).")
        self.f = f
        self.names = tuple(each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD)

    def linear_among(self, candidates: Indices) -> Indices:
        return ()

    def derivatives(self, by: Indices, *, zeroed: bool = False) -> Evaluator:
        def evaluate(x: Array, *values: Any) -> list[Any]:
            if np.ndim(values[0]):  # the function may not broadcast, so it gets one trial at a time
                return list(np.stack([evaluate(x, *trial) for trial in np.hstack(values)], axis=1))
            point = np.array(values, dtype=float)
            value = self._value(x, point)
            return [*(self._slope(x, point, value, index) for index in by), value]

        return evaluate

    def _value(self, x: Array, point: Array) -> Array:
        return np.broadcast_to(np.asarray(self.f(x, *point), dtype=float), x.shape)

    def _slope(self, x: Array, point: Array, value: Array, index: int) -> Array:
        """A central difference whose step suits the function. The parameter's own size may be 0, or a timestamp."""
        step, rounding = np.zeros_like(point), ROUNDING * np.abs(value).max(initial=0)
        size, too_large = BEND * abs(point[index]) or BEND, np.inf
        for _ in range(12):
            step[index] = (point[index] + size) - point[index]
            above, below = self._value(x, point + step), self._value(x, point - step)
            change, bend = np.abs(above - below).max(initial=0), np.abs(above + below - 2 * value).max(initial=0)
            if not bend <= BEND * change + 4 * rounding:
                size, too_large = size / 30, size
            elif change < rounding / BEND**2 and size * 1000 < too_large:
                size *= 1000
            else:
                break
        slope: Array = (above - below) / (2 * step[index])
        return slope


Function = FormulaFunction | PythonFunction
parsed = lru_cache(maxsize=128)(FormulaFunction)
