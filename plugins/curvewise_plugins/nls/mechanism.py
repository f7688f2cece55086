"""What each curve in the catalogue declares, and the measures of x that their starts are built from."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from curvewise import plugin

Params = Mapping[str, float]
Grid = dict[str, plugin.Array]
Sizes = dict[str, tuple[float, float]]
Quantities = Mapping[str, float | plugin.Quantity]

LN2 = float(np.log(2))
# A rate that gets this small a share of the way across the data gives a straight line, for all that the data can show.
SLOWEST = 1e-4
# After this many time constants nothing is left of an exponential.
FASTEST = 30.0
# e to this power can still be squared without overflow.
LARGEST_EXPONENT = 300.0


@dataclass(frozen=True, eq=False)
class Axis:
    """The distinct values of x, in order."""

    x: plugin.Array

    @staticmethod
    def of(data: plugin.Data) -> "Axis":
        if Axis not in data.cache:
            data.cache[Axis] = Axis(np.unique(data.x))
        axis: Axis = data.cache[Axis]
        return axis

    @property
    def span(self) -> float:
        return float(self.x[-1] - self.x[0]) or 1.0

    @property
    def gap(self) -> float:
        return float((self.x[1:] - self.x[:-1]).min(initial=self.span))

    @property
    def positive(self) -> plugin.Array:
        return self.x[self.x > 0] if self.x[-1] > 0 else np.ones(1)

    def mirrored(self) -> "Axis":
        return Axis(-self.x[::-1])

    def at(self, shares: plugin.Array) -> plugin.Array:
        """The places that have these shares of the values below them."""
        return np.interp(shares * (len(self.x) - 1), np.arange(len(self.x)), self.x)

    def places(self, count: int) -> plugin.Array:
        """Half by rank and half by distance, so that skewed x is covered too."""
        shares = np.arange(count // 2) / (count // 2)
        return np.concatenate([self.at(shares + 0.5 / count), self.x[0] + self.span * (shares + 1.5 / count)])

    @property
    def first_step(self) -> float:
        """How far x goes in its first few values, which sets the fastest decay that the data can show."""
        return float(self.x[min(1 + len(self.x) // 40, len(self.x) - 1)] - self.x[0]) or 1.0


def geometric(first: float, last: float, count: int) -> plugin.Array:
    return np.asarray(first * (last / first) ** (np.arange(count) / (count - 1)))


def both_signs(values: plugin.Array) -> plugin.Array:
    return np.concatenate([values, -values])


class Mechanism(ABC):
    """A self-starting curve: its formula, its start and its reading."""

    title: str
    formula: str
    needs_zero = False
    """x must be a true amount: never negative, and not a date."""
    at_zero: tuple[str, ...] = ()
    """Parameters that are heights at x = 0. They are all that changes if x is measured from somewhere else."""
    on_x: tuple[str, ...] = ()
    signed: str | None = None
    """The rate that is negative when the curve falls."""
    quick = False
    """The best of its starting values can be trusted to lead to the optimum."""

    @abstractmethod
    def start(self, data: plugin.Data) -> Grid:
        """Values to try for one group. The parameters that enter linearly need none."""

    def sizes(self, axis: Axis) -> Sizes:
        """Past these sizes, a parameter has run off and the curve no longer changes."""
        return {}

    def canonical(self, params: Params) -> Params:
        return {}

    def can_be_written(self, params: Params, axis: Axis) -> bool:
        """Whether floating-point numbers can hold this curve's parameters when x is measured from zero."""
        return True

    @abstractmethod
    def quantities(self, params: Params) -> Quantities: ...

    @abstractmethod
    def read(self, fit: plugin.GroupFit) -> Iterator[str]: ...

    @abstractmethod
    def marks(self, fit: plugin.GroupFit) -> Iterator[plugin.Mark]: ...

    def is_evident(self, fit: plugin.GroupFit) -> bool:
        """Whether the curve clearly differs from a flat line. If not, there is nothing to read."""
        return fit.contrast(*fit.x_range).excludes_zero
