"""What a family returns: a curve, and what core needs to know about it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

import numpy as np

from curvewise._contract.data import Array, Data, Rows

Profile = Callable[[float], tuple[float, float]]
"""Given a rise in the sum of squares (or deviance), the least and greatest values that cost no more, or ±inf."""


@dataclass(frozen=True)
class Response:
    """A transformation of y: scale·(y + shift)^power + offset, where a power of 0 means the natural log."""

    power: float
    shift: float = 0.0
    scale: float = 1.0
    offset: float = 0.0

    def forward(self, y: Array) -> Array:
        shifted = y + self.shift
        return self.scale * (np.log(shifted) if self.power == 0 else shifted**self.power) + self.offset

    def inverse(self, values: Array) -> Array:
        plain = (values - self.offset) / self.scale
        return (np.exp(plain) if self.power == 0 else np.maximum(plain, 0) ** (1 / self.power)) - self.shift

    def log_derivative(self, y: Array) -> Array:
        """The Jacobian term that puts a likelihood back on y's own scale."""
        logs: Array = np.log(abs(self.scale * (self.power or 1))) + (self.power - 1) * np.log(y + self.shift)
        return logs


@dataclass(frozen=True, eq=False)
class Coefficient:
    """One reported parameter."""

    term: str
    """Its name. The word `x` in it is shown as the user's column: `log(x)`, `x^2`."""
    estimate: float
    gradient: Array | None = None
    """How it moves with each column of the curve's Jacobian. Without one it has no standard error."""
    _: KW_ONLY
    group: int | None = None
    """None when it is common to all groups."""
    covariate: int | None = None
    """The covariate column that it multiplies, if any."""
    profile: Profile | None = None
    """Gives its interval, in place of the estimate plus or minus so many standard errors."""
    testable: bool = True
    """False where a t test would mislead, as for anything found by a search."""
    on_x: bool = False
    """It is a place on the x axis, so it is shown as a date when x is one."""


@dataclass(frozen=True)
class Quantity:
    """A value from the `quantities` hook that needs more said about it than a bare number can."""

    value: float
    _: KW_ONLY
    testable: bool = True
    on_x: bool = False
    positive: bool = False
    """It cannot be zero or less, so its interval is worked out on the log scale."""


@dataclass(frozen=True, eq=False)
class Curve:
    """A fitted curve. Only `predict` is required; the helpers in `curvewise.plugin` fill in the rest.

    Everything here is on the model's scale: that of `response` if there is one, the log-odds for a binomial y, the log
    of the mean for a Poisson or gamma y, and otherwise y's own.
    """

    predict: Callable[[Rows], Array]
    _: KW_ONLY
    jacobian: Callable[[Rows], Array] | None = None
    """The derivative of each prediction (a row) by each parameter (a column). Core derives every interval from it."""
    root: Array | None = None
    """A matrix with root·root′ = (J′WJ + penalty)⁻¹. Core works it out when it is missing and there is no penalty."""
    influence: Callable[[Data], Array] | None = None
    """For a smoother that is not least squares: the derivative of each parameter (a column) by each row's y."""
    temper: Callable[[Array], Array] | None = None
    """For a loss that resists outliers: weighted residuals in, the pseudo-residuals ψ(r)/mean ψ′(r) out."""
    coefficients: tuple[Coefficient, ...] = ()
    edf: float | None = None
    """Effective number of parameters, searched ones included. Without it only held-out error can rank the curve."""
    response: Response | None = None
    formula: Callable[[int], str] | None = None
    """A group's curve, at the covariates' means, as an expression in `x` with its numbers at full precision."""
    breaks: tuple[float, ...] = ()
    """The x values at which the curve has a corner or a jump."""
    period: float | None = None
    """The length of its shortest main cycle, if it repeats."""
    shape: Literal["flat", "straight", "curved"] = "curved"
    smoother: bool = False
    """Its flexibility was tuned to the data, so it has no formula to quote."""
    search_cost: float = 0.0
    """What its search should add to its score in the verdict, beyond the parameters that `edf` counts."""
    recommendable: bool = True
    """False for a curve that is for looking only: it is ranked, but never recommended."""
    details: Any = None
    """Anything that the family's own `interpret` and `plot` hooks want back."""
