"""A fit's equation, as text and LaTeX, with the fewest digits that still reproduce its curve."""

import re
from collections.abc import Mapping
from typing import Self

import numpy as np

from curvewise._analysis.fitted import Fitted
from curvewise._contract.data import Data
from curvewise._contract.errors import CurvewiseError
from curvewise._numerics.formula import Formula
from curvewise._numerics.formula.tree import PRECEDENCE, Call, Program, Tree, call, substitute, written
from curvewise._registry import guard

# The printed equation stays within this share of the curve's range.
TOLERANCE = 1e-4
CHECKED_ROWS = 500
LATEX_SYMBOLS = {"\\": r"\backslash", "^": r"\hat{}", "~": r"\sim", **{each: "\\" + each for each in "{}$&#_%"}}


class Equation(str):
    """Plain text, a line for each group. `latex` has the same as LaTeX."""

    latex: str

    def __new__(cls, text: str, latex: str = "") -> Self:
        equation = super().__new__(cls, text)
        equation.latex = latex
        return equation

    @property
    def text(self) -> str:
        return str(self)

    def _repr_latex_(self) -> str:
        return f"$${self.latex}$$"


def equation(fit: Fitted) -> Equation | None:
    sample, data = fit.sample, fit.data
    if fit.curve.formula is None:
        return None
    names = {"x": "t" if data.x_is_date else str(sample.spec.x), "y": str(sample.spec.y)}
    names |= {f"z{index}": term.name for index, term in enumerate(sample.terms)}
    lines, latex = [], []
    for group, value in enumerate(sample.groups):
        rows = data.take(np.flatnonzero(data.group == group))
        right = _shortest(fit, group, rows.take(slice(None, None, 1 + rows.n // CHECKED_ROWS)))
        if right is None:
            return None
        left, prefix = _left_side(fit), "" if value is None else f"{sample.spec.group} {value}: "
        lines.append(f"{prefix}{_text(left, names)} = {_text(right, names)}")
        latex.append(f"{_latex_text(prefix)}{_latex(left, names)} &= {_latex(right, names)}")
    if sample.words.origin is not None:
        lines.append(f"t is the number of days since {sample.words.origin.isoformat(' ').removesuffix(' 00:00:00')}")
        latex.append("&" + _latex_text(lines[-1]))
    return Equation("\n".join(lines), r"\begin{aligned}" + r" \\ ".join(latex) + r"\end{aligned}")


def _left_side(fit: Fitted) -> Tree:
    response, distribution = fit.curve.response, fit.data.distribution
    if distribution != "normal":
        return call("logit", call("P", "y")) if distribution == "binomial" else call("log", call("mean", "y"))
    if response is None:
        return "y"
    y: Tree = _plus("y", response.shift) if response.shift else "y"
    if response.power == 0:
        base = round(float(np.exp(1 / response.scale)), 9)
        name = "log" if response.scale == 1 else {2.0: "log2", 10.0: "log10"}.get(base)
        return call(name, y) if name else call("/", call("log", y), call("log", base))
    y = call("sqrt", y) if response.power == 0.5 else call("^", y, float(f"{response.power:.8g}"))
    y = y if response.scale == 1 else call("*", float(f"{response.scale:.8g}"), y)
    return _plus(y, float(f"{response.offset:.8g}")) if response.offset else y


def _shortest(fit: Fitted, group: int, rows: Data) -> Tree | None:
    """None when the formula is too long to print, or leaves out part of the model, as it does a smoothed covariate."""
    assert fit.curve.formula is not None
    terms = fit.sample.terms
    try:
        with guard(fit.model.family, "formula"):
            tree = _with_covariates(fit, group, Formula(fit.curve.formula(group)).tree)
    except CurvewiseError:
        return None
    inputs = [rows.x, *(rows.covariates[:, index] + term.centre for index, term in enumerate(terms))]
    curve = fit.curve.predict(rows)
    allowed = TOLERANCE * (np.ptp(curve) or np.abs(curve).max())
    for digits in range(4, 18):
        rounded = _rounded(tree, digits)
        with np.errstate(all="ignore"):
            (values,) = Program([rounded], ("x", *(f"z{index}" for index in range(len(terms)))))(*inputs)
        if np.abs(values - curve).max() <= allowed:
            return _tidy(rounded)
    return None


def _with_covariates(fit: Fitted, group: int, tree: Tree) -> Tree:
    """The formula holds the covariates at their means. That much moves into its intercept, or else comes last."""
    coefficients = fit.curve.coefficients
    own = [each for each in coefficients if each.covariate is not None and each.group in (group, None)]
    for each in own:
        tree = call("+", tree, call("*", each.estimate, f"z{each.covariate}"))
    if not own:
        return tree
    constant = -sum(each.estimate * fit.sample.terms[each.covariate or 0].centre for each in own)
    has_intercept = any(each.term == "intercept" for each in coefficients)
    return _add_constant(tree, constant) if has_intercept else call("+", tree, constant)


def _add_constant(tree: Tree, constant: float) -> Tree:
    if (number := _number(tree)) is not None:
        return number + constant
    if isinstance(tree, Call) and tree.function in ("+", "-"):
        return call(tree.function, _add_constant(tree.arguments[0], constant), tree.arguments[1])
    return call("+", constant, tree)


def _number(tree: Tree) -> float | None:
    if isinstance(tree, Call) and tree.function == "neg" and (inner := _number(tree.arguments[0])) is not None:
        return -inner
    return tree if isinstance(tree, float) else None


def _rounded(tree: Tree, digits: int) -> Tree:
    if (number := _number(tree)) is not None:
        return float(f"{number:z.{digits}g}")
    return (
        Call(tree.function, tuple(_rounded(each, digits) for each in tree.arguments))
        if isinstance(tree, Call)
        else tree
    )


def _plus(tree: Tree, number: float) -> Tree:
    return call("+" if number > 0 else "-", tree, abs(number))


def _tidy(tree: Tree) -> Tree:
    """Writes a + −b·x as a − b·x."""
    if not isinstance(tree, Call):
        return tree
    arguments = tuple(map(_tidy, tree.arguments))
    if tree.function in ("+", "-") and (positive := _without_minus(arguments[1])) is not None:
        return call("-" if tree.function == "+" else "+", arguments[0], positive)
    return Call(tree.function, arguments)


def _without_minus(tree: Tree) -> Tree | None:
    if not isinstance(tree, Call):
        return -tree if isinstance(tree, float) and tree < 0 else None
    if tree.function in ("*", "/") and (first := _without_minus(tree.arguments[0])) is not None:
        return call(tree.function, first, tree.arguments[1])
    return tree.arguments[0] if tree.function == "neg" else None


def _text(tree: Tree, names: Mapping[str, str]) -> str:
    """A name that could be misread as arithmetic goes in backticks, as R and pandas write it."""
    plain = re.compile(r"[^\W\d][\w.]*(\[.*\]|\^2)?|log\([\w.]+\)")
    return written(
        substitute(tree, {key: name if plain.fullmatch(name) else f"`{name}`" for key, name in names.items()})
    )


def _latex_text(text: str) -> str:
    parts = re.split(r"([\\^~{}$&#_%])", " ".join(text.splitlines()))
    return "".join(
        LATEX_SYMBOLS[part] + " " if part in LATEX_SYMBOLS else rf"\text{{{part}}}" for part in parts if part
    )


def _latex(tree: Tree, names: Mapping[str, str], least_precedence: int = 0) -> str:
    if isinstance(tree, str):
        return r"\pi" if tree == "pi" else _latex_text(names[tree])
    if not isinstance(tree, Call):
        text = re.sub(r"e\+?(-?)0*(\d+)", r" \\times 10^{\1\2}", repr(tree).removesuffix(".0"))
        return rf"\left({text}\right)" if least_precedence > PRECEDENCE["neg"] and not text[0].isdigit() else text
    function, arguments = tree
    bare = [_latex(each, names) for each in arguments]
    own = PRECEDENCE.get(function, 5)
    match function:
        case "/":
            text = rf"\frac{{{bare[0]}}}{{{bare[1]}}}"
        case "^":
            text = f"{{{_latex(arguments[0], names, own + 1)}}}^{{{bare[1]}}}"
        case "neg":
            text = "-" + _latex(arguments[0], names, own + 1)
        case "+" | "-" | "*":
            sign = r"\cdot" if function == "*" else function
            text = f"{_latex(arguments[0], names, own)} {sign} {_latex(arguments[1], names, own + 1)}"
        case "sqrt":
            text = rf"\sqrt{{{bare[0]}}}"
        case _:
            text = rf"\operatorname{{{function}}}\left({', '.join(bare)}\right)"
    return rf"\left({text}\right)" if own < least_precedence else text
