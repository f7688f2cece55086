"""Formulas in x, parsed against an allow-list and never given to `eval`."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from curvewise._contract.data import Array
from curvewise._contract.errors import CurvewiseError, unknown
from curvewise._numerics.formula.parse import parse
from curvewise._numerics.formula.tree import Call, Program, Tree, call, derivative, names_in

__all__ = ["Call", "Formula", "Tree"]


class Formula:
    """An expression such as `a + b*2^(-x/h)`.

    `tree` is a float, a name ("x", "pi" or a parameter), or a `Call(function, arguments)` whose function is one of
    `+ - * / ^`, "neg" or a name such as "exp". `parameters` are in order of first appearance.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        self.tree = parse(text)
        self.parameters = tuple(name for name in names_in(self.tree) if name != "x")
        self.uses_x = "x" in names_in(self.tree)

    def __repr__(self) -> str:
        return f"Formula({self.text!r})"

    def __call__(self, x: ArrayLike, /, **values: ArrayLike) -> Array:
        """Its value, or NaN where it has none. Arrays broadcast: a column of values gives a row for each."""
        return self._evaluate(self.tree, x, values)

    def derivative(self, by: str, x: ArrayLike, /, **values: ArrayLike) -> Array:
        """Its exact derivative by "x" or by a parameter, with 0 where that is not finite."""
        if by not in ("x", *self.parameters):
            raise unknown("parameter", by, self.parameters)
        return self._evaluate(call("defined", derivative(self.tree, by)), x, values)

    def _evaluate(self, tree: Tree, x: ArrayLike, values: Mapping[str, ArrayLike]) -> Array:
        for name in values.keys() - self.parameters:
            raise unknown("parameter", name, self.parameters)
        if missing := [name for name in self.parameters if name not in values]:
            raise CurvewiseError(f"The formula needs a value for {', '.join(missing)}.")
        inputs = [np.asarray(value, dtype=float) for value in (x, *(values[name] for name in self.parameters))]
        with np.errstate(all="ignore"):
            (result,) = Program([tree], ("x", *self.parameters))(*inputs)
        return np.array(np.broadcast_arrays(result, *inputs)[0], dtype=float)
