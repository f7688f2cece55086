"""A formula as a tree: its exact derivatives, its values on arrays, and its text."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np


class Call(NamedTuple):
    """One of `+ - * / ^`, "neg" for a leading minus, or a named function."""

    function: str
    arguments: tuple[Tree, ...]


Tree = float | str | Call
"""A number, a name ("x", "pi" or a parameter), or a call."""

FUNCTIONS: dict[str, Callable[..., Any]] = {
    "exp": np.exp,
    "log": np.log,
    "log10": np.log10,
    "log2": np.log2,
    "sqrt": np.sqrt,
    "abs": np.abs,
    "sin": np.sin,
    "cos": np.cos,
    "tan": np.tan,
    "arcsin": np.arcsin,
    "arccos": np.arccos,
    "arctan": np.arctan,
    "sinh": np.sinh,
    "cosh": np.cosh,
    "tanh": np.tanh,
    "step": lambda u: np.heaviside(u, 1.0),
    "min": np.minimum,
    "max": np.maximum,
}
OPERATIONS: dict[str, Callable[..., Any]] = FUNCTIONS | {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "neg": np.negative,
    # In a derivative, 0·∞ arises where the curve has gone flat, as x^b has at x = 0.
    "defined": lambda u: np.where(np.isfinite(u), u, 0.0),
}
PRECEDENCE = {"+": 1, "-": 1, "*": 2, "/": 2, "neg": 3, "^": 4}


def call(function: str, *arguments: Tree) -> Call:
    return Call(function, arguments)


def walk(tree: Tree) -> Iterator[Tree]:
    """Every part, with the leaves in the order in which they are written."""
    yield tree
    if isinstance(tree, Call):
        for argument in tree.arguments:
            yield from walk(argument)


def names_in(tree: Tree) -> tuple[str, ...]:
    return tuple(dict.fromkeys(part for part in walk(tree) if isinstance(part, str) and part != "pi"))


def substitute(tree: Tree, replacements: Mapping[str, Tree]) -> Tree:
    if isinstance(tree, Call):
        return Call(tree.function, tuple(substitute(argument, replacements) for argument in tree.arguments))
    return replacements.get(tree, tree) if isinstance(tree, str) else tree


def written(tree: Tree, least_precedence: int = 0) -> str:
    """Text that parses to the same values, with numbers at full precision."""
    if not isinstance(tree, Call):
        text = tree if isinstance(tree, str) else repr(tree).removesuffix(".0")
        return f"({text})" if text.startswith("-") and least_precedence > PRECEDENCE["neg"] else text
    function, arguments = tree
    if function not in PRECEDENCE:
        return f"{function}({', '.join(map(written, arguments))})"
    own = PRECEDENCE[function]
    if function == "neg":
        text = "-" + written(arguments[0], own + 1)
    else:
        sign = f" {function} " if function in "+-" else function
        text = written(arguments[0], own + (function == "^")) + sign + written(arguments[1], own + 1)
    return f"({text})" if own < least_precedence else text


def _times(a: Tree, b: Tree) -> Tree:
    return 0.0 if 0.0 in (a, b) else b if a == 1.0 else a if b == 1.0 else call("*", a, b)


def _partials(tree: Call) -> tuple[Tree, ...]:
    """A call's derivative by each of its arguments."""
    u, v = tree.arguments[0], tree.arguments[-1]
    root_of_rest = call("sqrt", call("-", 1.0, call("*", u, u)))
    rules: dict[str, tuple[Tree, ...]] = {
        "+": (1.0, 1.0),
        "-": (1.0, -1.0),
        "*": (v, u),
        "/": (call("/", 1.0, v), call("neg", call("/", tree, v))),
        "^": (
            call("*", v, call("^", u, v - 1 if isinstance(v, float) else call("-", v, 1.0))),
            call("*", tree, call("log", u)),
        ),
        "neg": (-1.0,),
        "exp": (tree,),
        "log": (call("/", 1.0, u),),
        "log10": (call("/", float(np.log10(np.e)), u),),
        "log2": (call("/", float(np.log2(np.e)), u),),
        "sqrt": (call("/", 0.5, tree),),
        "abs": (call("-", call("step", u), call("step", call("neg", u))),),
        "sin": (call("cos", u),),
        "cos": (call("neg", call("sin", u)),),
        "tan": (call("+", 1.0, call("*", tree, tree)),),
        "arcsin": (call("/", 1.0, root_of_rest),),
        "arccos": (call("/", -1.0, root_of_rest),),
        "arctan": (call("/", 1.0, call("+", 1.0, call("*", u, u))),),
        "sinh": (call("cosh", u),),
        "cosh": (call("sinh", u),),
        "tanh": (call("^", call("cosh", u), -2.0),),
        "step": (0.0,),
        "min": (call("step", call("-", v, u)), call("-", 1.0, call("step", call("-", v, u)))),
        "max": (call("step", call("-", u, v)), call("-", 1.0, call("step", call("-", u, v)))),
    }
    return rules[tree.function]


def derivative(tree: Tree, name: str) -> Tree:
    if not isinstance(tree, Call):
        return float(tree == name)
    inner = [derivative(argument, name) for argument in tree.arguments]
    terms = [term for term in map(_times, inner, _partials(tree)) if term != 0.0]
    if len(terms) == 2:
        return call("+", *(call("defined", term) if isinstance(term, Call) else term for term in terms))
    return terms[0] if terms else 0.0


def degree(tree: Tree, names: Sequence[str]) -> int:
    """0 if the tree is free of these names, 1 if it is linear in them all at once, and 2 otherwise."""
    if not isinstance(tree, Call):
        return int(tree in names)
    degrees = [degree(argument, names) for argument in tree.arguments]
    if tree.function in ("+", "-", "neg") or (tree.function == "/" and not degrees[1]):
        return max(degrees)
    return min(sum(degrees), 2) if tree.function == "*" else 2 * any(degrees)


def at_zero(tree: Tree, names: Sequence[str]) -> Tree:
    """What is left of a tree that is linear in these names when they are all 0."""
    if not isinstance(tree, Call):
        return 0.0 if tree in names else tree
    parts = [at_zero(argument, names) for argument in tree.arguments]
    vanishes = {"*": 0.0 in parts, "/": parts[0] == 0.0} | dict.fromkeys(("+", "-", "neg"), set(parts) == {0.0})
    return 0.0 if vanishes.get(tree.function) else call(tree.function, *parts)


class Program:
    """Several trees as one list of array operations, in which a part that they share is worked out once."""

    def __init__(self, trees: Sequence[Tree], inputs: Sequence[str]) -> None:
        self._slots: dict[Tree, int] = {name: slot for slot, name in enumerate(inputs)}
        self._constants: list[float | None] = []
        self._steps: list[tuple[int, Callable[..., Any], int, int | None]] = []
        self._outputs = [self._slot(tree) for tree in trees]

    def _slot(self, tree: Tree) -> int:
        if tree not in self._slots:
            if isinstance(tree, Call):
                first, *rest = map(self._slot, tree.arguments)
                self._steps.append((len(self._slots), OPERATIONS[tree.function], first, rest[0] if rest else None))
            self._constants.append(None if isinstance(tree, Call) else np.pi if tree == "pi" else float(tree))
            self._slots[tree] = len(self._slots)
        return self._slots[tree]

    def __call__(self, *inputs: Any) -> list[Any]:
        slots = [*inputs, *self._constants]
        for slot, operation, first, second in self._steps:
            slots[slot] = operation(slots[first]) if second is None else operation(slots[first], slots[second])
        return [slots[slot] for slot in self._outputs]
