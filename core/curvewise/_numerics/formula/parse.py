"""From what a person types to a tree. Only numbers, names, five operators and the listed functions get through."""

import math
import re
from functools import reduce

from curvewise._contract.errors import CurvewiseError, unknown
from curvewise._numerics.formula.tree import FUNCTIONS, PRECEDENCE, Call, Tree, call, names_in, substitute

MAX_LENGTH = 4_000
# Brackets inside brackets, or terms in a row. It keeps every walk over a tree far from Python's recursion limit.
MAX_DEPTH = 64
MAX_PARAMETERS = 20

TYPOGRAPHY = str.maketrans(
    dict.fromkeys("−–—", "-")
    | dict.fromkeys("×·⋅∗", "*")
    | dict.fromkeys("[{", "(")
    | dict.fromkeys("]}", ")")
    | {"÷": "/", "²": "^2", "³": "^3", "π": " pi "}
)
SYNONYMS = {"ln": "log", "asin": "arcsin", "acos": "arccos", "atan": "arctan", "minimum": "min", "maximum": "max"}
LEFT_SIDE = re.compile(r"\s*(?:(?:[yY]|\w+\([xX]\))\s*)?[=~]")
LIBRARY_PREFIX = re.compile(r"\b(?:np|numpy|math)\.")
NUMBER = re.compile(r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
TOKEN = re.compile(rf"{NUMBER.pattern}|\w+|\S")
ADVICE = {
    ",": "Write decimals with a point, as in 0.5.",
    "=": "Write only the right-hand side, as in a + b*x.",
    "|": "Write an absolute value as abs(x).",
    "√": "Write a square root as sqrt(x).",
    "<": "Write a switch as step(c - x).",
    ">": "Write a switch as step(x - c).",
    ")": "Check that the brackets pair up, with something inside each pair.",
}


def parse(text: str) -> Tree:
    if not isinstance(text, str) or not text.strip():
        raise CurvewiseError("A formula is text in x and some parameter names, such as a + b*exp(-k*x).")
    if len(text) > MAX_LENGTH:
        raise CurvewiseError(f"The formula has {len(text):,} characters, and the limit is {MAX_LENGTH:,}. Shorten it.")
    left_side = LEFT_SIDE.match(text)
    plain = LIBRARY_PREFIX.sub("", text[left_side.end() if left_side else 0 :]).translate(TYPOGRAPHY)
    parser = Parser(TOKEN.findall(plain.replace("**", "^")))
    tree, _ = parser.expression(0, 0)
    parser.expect("")
    names = names_in(tree)
    if "X" in names and "x" in names:
        raise CurvewiseError("The formula has both x and X. Write x for the data, and give the parameter another name.")
    if "e" in names and parser.saw_euler:
        raise CurvewiseError("The formula uses e both as a parameter and in e^…. Write exp(…) or rename the parameter.")
    count = len(set(names) - {"x", "X"})
    if count > MAX_PARAMETERS:
        raise CurvewiseError(f"The formula has {count} parameters, and the limit is {MAX_PARAMETERS}. Use fewer.")
    return substitute(tree, {"X": "x"})


class Parser:
    """Precedence climbing. Each method returns a tree and its height."""

    def __init__(self, tokens: list[str]) -> None:
        self.tokens, self.position, self.saw_euler = [*tokens, ""], 0, False

    @property
    def next(self) -> str:
        return self.tokens[self.position]

    def accept(self, token: str) -> bool:
        found = self.next == token
        self.position += found
        return found

    def expect(self, token: str) -> None:
        if not self.accept(token):
            raise self.surprise()

    def surprise(self) -> CurvewiseError:
        token, before = self.next, self.tokens[self.position - 1]
        if not token:
            return CurvewiseError("The formula stops too soon. Finish its last term and close every bracket.")
        if token == "(" or token.isidentifier() or NUMBER.fullmatch(token):
            return CurvewiseError(f"The formula has no sign between {before} and {token}. Write {before}*{token}.")
        advice = ADVICE.get(token, "Use numbers, names, brackets, + - * / ^ and functions such as exp and log.")
        return CurvewiseError(f"The formula has an unexpected {token!r}. {advice}")

    def expression(self, least_precedence: int, depth: int) -> tuple[Tree, int]:
        _check_depth(depth)
        tree, height = self.operand(depth + 1)
        while self.next != "neg" and PRECEDENCE.get(self.next, -1) >= least_precedence:
            sign = self.next
            self.position += 1
            right, other = self.expression(PRECEDENCE[sign] + (sign != "^"), depth + 1)
            is_euler = sign == "^" and tree == "e"
            self.saw_euler |= is_euler
            tree, height = call("exp", right) if is_euler else call(sign, tree, right), max(height, other) + 1
            _check_depth(height)
        return tree, height

    def operand(self, depth: int) -> tuple[Tree, int]:
        token = self.next
        if self.accept("-") or self.accept("+"):
            tree, height = self.expression(PRECEDENCE["neg"], depth)
            return tree if token == "+" else -tree if isinstance(tree, float) else call("neg", tree), height + 1
        if self.accept("("):
            inside = self.expression(0, depth)
            self.expect(")")
            return inside
        if NUMBER.fullmatch(token):
            if not math.isfinite(float(token)):
                raise CurvewiseError("The formula has a number that is too large. Keep numbers under 1e308.")
            self.position += 1
            return float(token), 0
        if not token.isidentifier():
            raise self.surprise()
        self.position += 1
        function = SYNONYMS.get(token.lower(), token.lower())
        if self.accept("("):
            return self.arguments(token, function, depth)
        if function in FUNCTIONS and function not in ("min", "max", "step"):  # those three make natural parameters
            raise CurvewiseError(f"In the formula, {token} is a function and needs brackets, as in {token}(x).")
        if token == "y":
            raise CurvewiseError("The formula gives y, so it cannot also use y. Write it in x and parameters alone.")
        return "pi" if function == "pi" else token, 0

    def arguments(self, typed: str, function: str, depth: int) -> tuple[Tree, int]:
        if function not in FUNCTIONS and function != "pow":
            raise CurvewiseError(f"{unknown('function', typed, FUNCTIONS)} To multiply, write {typed}*(…).")
        found = [self.expression(0, depth)]
        while self.accept(","):
            found.append(self.expression(0, depth))
        self.expect(")")
        trees, height = [tree for tree, _ in found], max(height for _, height in found) + len(found)
        _check_depth(height)
        if function in ("min", "max") and len(trees) > 1:
            return reduce(lambda a, b: call(function, a, b), trees), height
        needed = 2 if function in ("min", "max", "pow") else 1
        if len(trees) != needed:
            takes = "two values with a comma between them" if needed == 2 else f"one value. {ADVICE[','][:-1]}"
            raise CurvewiseError(f"In the formula, {typed} takes {takes}.")
        return Call("^" if function == "pow" else function, tuple(trees)), height


def _check_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise CurvewiseError(f"The formula has more than {MAX_DEPTH} levels of brackets or terms in a row. Shorten it.")
