"""Whether a break or a cycle is more than a search would find in noise, under the fit's own noise model."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from curvewise import plugin

CLEAR = 0.05
# A searched p runs too small under serial correlation, since the search soaks up the drift that the correlation is
# estimated from, and for a yes/no y, since a few rows of one outcome can be fitted perfectly.
STRICTLY_CLEAR = 0.01
# With this standard error on a log scale, an interval spans a factor of over 100,000.
UNDETERMINED = 3.0


@dataclass(frozen=True)
class Evidence:
    """The test of some terms, as if their knot or period had been given."""

    p_value: float
    chi_square: float
    """The value that has that p, on as many degrees of freedom as there are terms."""

    def tries_along(self, length: float) -> float:
        """How many tests a smooth search amounts to, when its columns turn through this angle (Davies, 1987)."""
        return float(1 + length * np.sqrt(self.chi_square / (2 * np.pi)))


def evidence_for(
    fit: plugin.GroupFit, bases: Sequence[plugin.Basis], terms: Collection[str], without: Sequence[plugin.Basis]
) -> Evidence:
    """The likelihood ratio for the group's `terms`, divided by the variance that the fit's errors give their direction.

    So it allows for uneven scatter, clusters and serial correlation just as the fit's intervals do.
    """
    data = fit.whole.data
    curve = plugin.least_squares(data, bases)
    gain = plugin.lack_of_fit(data, plugin.least_squares(data, without)) - plugin.lack_of_fit(data, curve)
    noise = replace(fit.whole, curve=curve).noise
    tested = [each for each in curve.coefficients if each.group == fit.group and each.term in terms]
    gradients = np.array([each.gradient for each in tested])
    loadings = gradients @ noise.root
    lengths = np.linalg.norm(loadings, axis=1) + np.finfo(float).tiny
    directions = loadings / lengths[:, None]
    correlations = directions @ directions.T
    mix, _, rank, _ = np.linalg.lstsq(correlations, np.array([each.estimate for each in tested]) / lengths)
    direction = ((mix / lengths) @ gradients)[None]
    with np.errstate(all="ignore"):
        ratio = gain * np.sum((direction @ noise.root) ** 2) / noise.variance(direction)[0]
    if not ratio > 0:
        return Evidence(1.0, 0.0)
    p_value = max(float(special.fdtrc(rank, min(noise.df(direction)[0], 1e9), min(ratio / rank, 1e100))), 1e-300)
    return Evidence(p_value, float(special.chdtri(rank, p_value)))


def is_clear(fit: plugin.GroupFit, p_value: float, searched: bool) -> bool:
    runs_small = searched and (fit.whole.noise.kind == "serial" or fit.data.distribution == "binomial")
    return p_value < (STRICTLY_CLEAR if runs_small else CLEAR)


def is_undetermined(fit: plugin.GroupFit, change: plugin.Estimate) -> bool:
    """As when a stretch of rows holds a single outcome, and the curve runs off after it."""
    return fit.data.distribution != "normal" and change.std_error > UNDETERMINED


def say_change(fit: plugin.GroupFit, change: plugin.Estimate) -> str:
    """A change on the model's scale, to follow "is associated with"."""
    if is_undetermined(fit, change):
        return f"a change in {fit.words.y} whose size the rows do not determine"
    return fit.describe_change(change)
