"""The noise model: the variance, and degrees of freedom, of anything that is worked out from a curve."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import special

from curvewise._contract.data import Array, Codes
from curvewise._contract.errors import CurvewiseError
from curvewise._contract.estimate import Estimates
from curvewise._numerics.influence import Influence
from curvewise._numerics.links import LINKS
from curvewise._numerics.sandwich import sandwich
from curvewise._numerics.serial import Timeline, serial_sandwich
from curvewise._numerics.summary import summarise

Kind = Literal["classical", "robust", "clustered", "serial", "bootstrap", "none"]

DESCRIPTIONS: dict[Kind, str] = {
    "classical": "classical standard errors, which assume independent rows with even scatter",
    "robust": "robust standard errors (HC2), which allow for uneven scatter",
    "clustered": "cluster-robust standard errors (CR2), which allow for uneven scatter and repeated units",
    "serial": "standard errors that allow for neighbouring rows being alike (serial correlation)",
    "bootstrap": "the bootstrap: the model was refitted to resampled rows",
    "none": "no method, since this model does not say how uncertain it is",
}
DRAWS = 4000
# Fewer events than this in a group cannot show that counts vary less than a Poisson's, though their residuals may.
FEW_EVENTS = 10


@dataclass(frozen=True, eq=False)
class Noise:
    """The parameters' covariance is root·meat·root′. A gradient has a row per quantity and a column per parameter."""

    kind: Kind
    root: Array
    meat: Array
    dispersion: float
    """The variance of a weighted residual."""
    df_resid: float
    df_of: Callable[[Array], Array] | None = None
    """Degrees of freedom for each row of gradient·root, where they are fewer than the residuals'."""

    def variance(self, gradient: Array) -> Array:
        loadings = gradient @ self.root
        variance: Array = np.maximum(np.einsum("ij,ij->i", loadings @ self.meat, loadings), 0)
        return variance

    def df(self, gradient: Array) -> Array:
        if self.df_of is None:
            return np.full(len(gradient), self.df_resid)
        with np.errstate(all="ignore"):
            return np.fmax(np.fmin(self.df_of(gradient @ self.root), self.df_resid), 1)

    def estimates(self, value: Array, gradient: Array, level: float, added_variance: Array | float = 0.0) -> Estimates:
        error, df = np.sqrt(self.variance(gradient) + added_variance), self.df(gradient)
        reach = critical(level, df) * error
        with np.errstate(all="ignore"):
            p_value = 2 * special.stdtr(df, -np.abs(value / error))
        return Estimates(value, error, value - reach, value + reach, p_value)

    def simultaneous_level(self, gradient: Array, level: float) -> float:
        """The pointwise level at which all of these quantities are covered at once."""
        if self.kind == "none":
            return level
        sizes, directions = np.linalg.eigh(self.meat)
        loadings = gradient @ self.root @ (directions * np.sqrt(np.maximum(sizes, 0)))
        lengths = np.linalg.norm(loadings, axis=1, keepdims=True)
        rng, df = np.random.default_rng(0), min(float(np.median(self.df(gradient))), 1e6)
        draws = loadings / np.where(lengths > 0, lengths, 1) @ rng.standard_normal((len(sizes), DRAWS))
        worst = np.nanmax(np.abs(draws), axis=0) / np.sqrt(rng.chisquare(df, DRAWS) / df)
        return max(level, float(2 * special.stdtr(df, np.quantile(worst, check_level(level))) - 1))

    def allowance(self, gradient: Array | None, level: float) -> float:
        """How far the sum of squares may rise inside a profile interval: t²σ², scaled as the variance is."""
        if gradient is None or not gradient.any():
            return float(critical(level, self.df_resid) ** 2 * np.diag(self.meat).mean())
        unit = float(np.sum((gradient @ self.root) ** 2))
        return float(critical(level, self.df(gradient[None]))[0] ** 2 * self.variance(gradient[None])[0] / unit)


def check_level(level: float) -> float:
    if not isinstance(level, float) or not 0 < level < 1:
        raise CurvewiseError(f"level must lie between 0 and 1, as 0.95 does, not {level!r}.")
    return level


def critical(level: float, df: Array | float) -> Array:
    """The t quantile, worked out once when all the degrees of freedom are the same."""
    df = np.asarray(df)
    same = df.ndim and (df == df.flat[0]).all()
    return np.broadcast_to(special.stdtrit(df.flat[0] if same else df, (1 + check_level(level)) / 2), df.shape)


def unknown_noise() -> Noise:
    """For a black box. Its gradients are a column of NaN, and so are its intervals."""
    return Noise("none", np.eye(1), np.eye(1), np.nan, np.inf)


def noise_of(influence: Influence, errors: str, cluster: Codes | None, timeline: Timeline | None = None) -> Noise:
    """With a `timeline`, the noise is serial if the residuals call for it."""
    data, curve = influence.data, influence.curve
    assert curve.edf is not None
    df_resid = data.n - curve.edf
    known = LINKS[data.distribution].dispersion if data.distribution in LINKS else None
    dispersion = known or float(influence.residuals @ influence.residuals) / df_resid
    if timeline and (serial := serial_sandwich(influence, timeline, dispersion)):
        return Noise("serial", influence.root, serial[0], dispersion, df_resid, serial[1])
    # Independent yes/no rows cannot vary more than their chance says, so robust errors would only be noisier.
    if errors == "classical" or (errors == "auto" and cluster is None and data.is_yes_no and not data.has_weights):
        meat = np.eye(influence.root.shape[1])
        if curve.influence:
            points = summarise(data)
            pull = curve.influence(points) / np.sqrt(points.weights)[:, None]
            meat = pull.T @ pull
        return Noise("classical", influence.root, dispersion * meat, dispersion, np.inf if known else df_resid)
    meat, df_of = sandwich(influence, cluster, dispersion)
    if errors == "auto" and data.distribution == "poisson" and np.bincount(data.group, data.y).min() < FEW_EVENTS:
        sizes, directions = np.linalg.eigh(meat)
        meat = (directions * np.maximum(sizes, dispersion)) @ directions.T
    return Noise("robust" if cluster is None else "clustered", influence.root, meat, dispersion, df_resid, df_of)
