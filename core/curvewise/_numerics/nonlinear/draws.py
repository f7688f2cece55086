"""Random starting values on the data's own scale, from the units that a formula implies for its parameters."""

import numpy as np

from curvewise._contract.data import Array
from curvewise._numerics.formula.tree import Call, Tree, names_in, walk
from curvewise._numerics.nonlinear.crowd import Points
from curvewise._numerics.nonlinear.function import FormulaFunction
from curvewise._numerics.nonlinear.space import Space

# Units such as that of k in k + x^n depend on an exponent, so exponents are drawn first, for a batch at a time.
EXPONENT_BATCHES = 24
# The share of values drawn with no regard to units, for formulas that hide one in a number, as in x/12.
CARELESS = 0.08


def draw(space: Space, function: FormulaFunction, points: Points, count: int, rng: np.random.Generator) -> Array:
    """A row for each trial."""
    names = function.names
    powers = [part.arguments[1] for part in walk(function.tree) if isinstance(part, Call) and part.function == "^"]
    exponents = [index for index, name in enumerate(names) if any(name in _constant_names(each) for each in powers)]
    shape = (count, len(names))
    batches = EXPONENT_BATCHES if exponents else 1
    batch = np.arange(count) % batches
    settings = space.admit(_pure_numbers(rng, (batches, len(names))))
    units = np.array([_Units(function, values).solve() for values in settings])[batch]
    of_x, of_y = units[:, :, 0], units[:, :, 1]
    of_x = np.where(rng.random(shape) < CARELESS, rng.integers(-1, 2, shape), of_x)

    lengths = _lengths(points, rng, shape)
    lengths = np.where(rng.random((count, 1)) < 0.3, lengths[:, :1], lengths)
    spread, size = np.std(points.y) or 1.0, np.abs(points.y).max() or 1.0
    heights = _log_uniform(rng, spread / 3, 3 * max(size, spread), shape)
    places = np.interp(rng.uniform(0, len(points.x) - 1, shape), np.arange(len(points.x)), points.x)

    signs = np.where(rng.random(shape) < rng.choice([0.0, 0.25, 0.5], (count, 1)), -1, 1)
    trials = signs * lengths**of_x * heights**of_y
    is_pure, chance = (of_x == 0) & (of_y == 0), rng.random(shape)
    # A pure number may be a place in units of some length, as a is in exp(a - b*x).
    trials = np.where(is_pure, np.where(chance < 0.25, signs * places / lengths, _pure_numbers(rng, shape)), trials)
    trials = np.where((of_x == 1) & (of_y == 0) & (chance < 0.5), signs * places, trials)
    trials[:, exponents] = settings[batch][:, exponents]
    return within_bounds(space, trials, rng)


def within_bounds(space: Space, trials: Array, rng: np.random.Generator) -> Array:
    """Values that lie outside are scattered inside, since on the bound itself they would all be alike."""
    low, high = space.box.low, space.box.high
    nearest = np.clip(trials, low, high)
    inside = np.where(
        np.isfinite(high - low),
        low + rng.random(trials.shape) * (high - low),
        nearest + (nearest - trials) * rng.random(trials.shape),
    )
    return space.admit(np.where((nearest == trials) | space.box.logged, trials, inside))


def _constant_names(tree: Tree) -> tuple[str, ...]:
    return () if "x" in names_in(tree) else names_in(tree)


def _log_uniform(rng: np.random.Generator, low: float, high: float, shape: tuple[int, int]) -> Array:
    return np.exp(rng.uniform(np.log(low), np.log(high), shape))


def _pure_numbers(rng: np.random.Generator, shape: tuple[int, int]) -> Array:
    sizes = np.where(rng.random(shape) < 0.7, _log_uniform(rng, 0.3, 4, shape), _log_uniform(rng, 0.03, 30, shape))
    return np.where(rng.random(shape) < 1 / 3, -sizes, sizes)


def _lengths(points: Points, rng: np.random.Generator, shape: tuple[int, int]) -> Array:
    """From the spacing of x to well beyond its range. A cycle's length must be near right, so those are dense."""
    x = points.x
    gaps = np.diff(np.unique(x)) if x[-1] > x[0] else np.ones(1)
    span, spacing = gaps.sum(), np.quantile(gaps, 0.25)
    near = _log_uniform(rng, max(spacing, span / 100) / 2, 2 * span, shape)
    far = _log_uniform(rng, gaps.min() / 2, 30 * max(span, np.abs(x).max()), shape)
    lengths = np.where(rng.random(shape) < 0.6, near, far)
    if points.periods is not None:
        periods = span / rng.uniform(0.5, np.maximum(len(gaps) / rng.choice([2, 8], shape), 1))
        periods = np.where(rng.random(shape) < 0.5, rng.choice(points.periods, shape), periods)
        lengths = np.where(rng.random(shape) < 0.7, periods * rng.choice([1, 1 / (2 * np.pi)], shape), lengths)
    return lengths


class _Units:
    """Added terms match, and a function's argument has no unit. These are linear equations in the units' exponents.

    A unit is a vector: how often it holds each parameter's unit, then x's, then y's.
    """

    def __init__(self, function: FormulaFunction, values: Array) -> None:
        self.function, self.values = function, values
        self.basis = np.eye(len(values) + 2)
        self.none = np.zeros(len(self.basis))
        self.equations = [self.none]
        self.require(function.tree, self.basis[-1])

    def solve(self) -> Array:
        """A row for each parameter: its power of x's unit and of y's."""
        equations = np.nan_to_num(self.equations, posinf=0, neginf=0)
        return np.round(np.linalg.lstsq(equations[:, :-2], -equations[:, -2:])[0], 2)

    def require(self, tree: Tree, unit: Array) -> None:
        if isinstance(tree, Call) and tree.function in ("+", "-", "neg"):
            for term in tree.arguments:
                self.require(term, unit)
        else:
            self.equations.append(self.of(tree) - unit)

    def of(self, tree: Tree) -> Array:
        if not names_in(tree):
            return self.none
        if not isinstance(tree, Call):
            return np.asarray(self.basis[-2 if tree == "x" else self.function.names.index(str(tree))])
        first, last = tree.arguments[0], tree.arguments[-1]
        match tree.function:
            case "+" | "-" | "min" | "max":
                # A number beside x has x's unit, as in x - 2000; beside a parameter it has none, as in 1 + b*x.
                plain, other = sorted((first, last), key=lambda part: (part != "x", len(names_in(part))))
                unit = self.of(plain)
                self.require(other, unit)
                return unit
            case "*":
                return self.of(first) + self.of(last)
            case "/":
                return self.of(first) - self.of(last)
            case "neg" | "abs":
                return self.of(first)
            case "sqrt":
                return self.of(first) / 2
            case "^" if "x" not in names_in(last):
                self.require(last, self.none)
                return self.of(first) * float(self.function.program([last])(0.0, *self.values)[0])
            case "step" | "log" | "log2" | "log10" if isinstance(first, Call) and first.function in ("+", "-"):
                self.of(first)
            case _:
                for argument in tree.arguments:
                    self.require(argument, self.none)
        return self.none
