"""How a yes/no, count or positive response relates to the scale on which its curve is fitted."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from curvewise._contract.data import Array, Distribution

# Beyond this the mean is 0 or 1 to rounding, and its variance would vanish.
LOG_ODDS_LIMIT = 30.0


@dataclass(frozen=True)
class Link:
    name: str
    """Of the model's scale."""
    scale: Callable[[Array], Array]
    """From the mean to the model's scale."""
    mean: Callable[[Array], Array]
    """And back."""
    slope: Callable[[Array], Array]
    """d mean / d scale, given the mean."""
    variance: Callable[[Array], Array]
    loss: Callable[[Array, Array], Array]
    """The deviance of y at a value on the model's scale, less the terms in y alone. So it holds for a summary too."""
    dispersion: float | None
    """None when it has to be estimated."""

    def working(self, y: Array, weights: Array, values: Array) -> tuple[Array, Array]:
        """The residuals and weights of the least-squares problem that matches the likelihood near `values`."""
        mean = self.mean(values)
        slope = self.slope(mean)
        return (y - mean) / slope, weights * slope * slope / self.variance(mean)


def _chance(log_odds: Array) -> Array:
    chance: Array = 1 / (1 + np.exp(-np.minimum(np.maximum(log_odds, -LOG_ODDS_LIMIT), LOG_ODDS_LIMIT)))
    return chance


def _positive(logs: Array) -> Array:
    return np.exp(np.minimum(np.maximum(logs, -300), 300))


LINKS: dict[Distribution, Link] = {
    "binomial": Link(
        name="log-odds",
        scale=lambda mean: np.log(mean / (1 - mean)),
        mean=_chance,
        slope=lambda mean: mean * (1 - mean),
        variance=lambda mean: mean * (1 - mean),
        loss=lambda y, values: 2 * (np.maximum(values, 0) + np.log1p(np.exp(-np.abs(values))) - y * values),
        dispersion=1.0,
    ),
    "poisson": Link(
        name="log",
        scale=np.log,
        mean=_positive,
        slope=lambda mean: mean,
        variance=lambda mean: mean,
        loss=lambda y, values: 2 * (_positive(values) - y * values),
        dispersion=1.0,
    ),
    "gamma": Link(
        name="log",
        scale=np.log,
        mean=_positive,
        slope=lambda mean: mean,
        variance=np.square,
        loss=lambda y, values: 2 * (y / _positive(values) + values),
        dispersion=None,
    ),
}


def on_scale(distribution: Distribution) -> str:
    """To end a claim of straightness or of a bend, such as " on the log scale". Empty for a normal y."""
    return f" on the {LINKS[distribution].name} scale" if distribution in LINKS else ""


def glm_family(distribution: Distribution) -> Any:
    """The same distribution in statsmodels, for its likelihood and deviance."""
    from statsmodels.genmod import families

    return getattr(families, distribution.title())()
