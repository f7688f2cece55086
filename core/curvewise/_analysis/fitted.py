"""A curve on its sample: the numbers that every answer is built from, each worked out when first needed."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from curvewise._analysis.model import Model
from curvewise._analysis.structure import timeline_of
from curvewise._contract.curve import Curve, Profile
from curvewise._contract.data import Array, Data, Rows
from curvewise._data.sample import Sample
from curvewise._numerics.influence import Influence
from curvewise._numerics.links import glm_family
from curvewise._numerics.noise import Noise, noise_of, unknown_noise
from curvewise._numerics.scale import Scale, scale_of
from curvewise._registry import FamilyFailed


@dataclass(frozen=True)
class Stats:
    """All on y's own scale, so that any two fits of the same rows can be compared. None where undefined."""

    n: int
    edf: float | None
    df_resid: float | None
    sse: float
    sigma: float | None
    r2: float
    adj_r2: float | None
    loglik: float | None
    aic: float | None
    aicc: float | None
    bic: float | None


@dataclass(frozen=True, eq=False, repr=False)
class Fitted:
    model: Model
    sample: Sample
    curve: Curve
    data: Data
    """The sample's rows, with the weights that the curve was fitted with."""
    seed: int = 0
    resampled: Noise | None = None
    """The noise model, when the bootstrap supplied it."""
    profiles: dict[tuple[Profile, float], tuple[float, float]] = field(default_factory=dict, init=False)
    """The profile intervals found so far, by level."""

    @cached_property
    def values(self) -> Array:
        """The curve at each row, on the model's scale."""
        values = self.curve.predict(self.data)
        if not np.isfinite(values.sum()):
            lost = int((~np.isfinite(values)).sum())
            raise FamilyFailed(f"the family {self.model.family!r} predicted NaN or infinity for {lost:,} of the rows")
        return values

    @cached_property
    def scale(self) -> Scale:
        return scale_of(self.curve, self.data, lambda: self.values)

    @property
    def means(self) -> Array:
        """The fitted mean of y at each row."""
        return self.scale.mean(self.values)

    def mean_at(self, rows: Rows) -> Array:
        with np.errstate(all="ignore"):
            return self.scale.mean(self.curve.predict(rows))

    def gradient_at(self, rows: Rows) -> Array:
        """How the curve, on the model's scale, moves with each parameter."""
        if self.noise.kind == "none" or self.curve.jacobian is None:
            return np.full((len(rows.x), 1), np.nan)
        return self.curve.jacobian(rows)

    @cached_property
    def influence(self) -> Influence:
        return Influence(self.curve, self.data, self.values)

    @property
    def is_black_box(self) -> bool:
        return self.curve.jacobian is None or self.curve.edf is None or self.resampled is not None

    @cached_property
    def noise(self) -> Noise:
        if self.is_black_box:
            return self.resampled or unknown_noise()
        sample, errors = self.sample, self.sample.spec.errors
        return noise_of(self.influence, errors, sample.cluster, timeline_of(sample) if errors == "auto" else None)

    @cached_property
    def stats(self) -> Stats:
        data, edf, means = self.data, self.curve.edf, self.means
        n, sse = data.n, data.sse(data.y - means)
        if "total" not in data.cache:
            data.cache["total"] = data.sse(data.y - data.y_mean)
        r2 = 1 - sse / data.cache["total"]
        if edf is None:
            return Stats(n, None, None, sse, None, r2, None, None, None, None, None)
        df, loglik = n - edf, self._loglik(sse, means)
        k = edf + (data.distribution in ("normal", "gamma"))
        aic = bic = aicc = None
        if loglik is not None:
            aic, bic = 2 * k - 2 * loglik, k * float(np.log(n)) - 2 * loglik
            aicc = aic + 2 * k * (k + 1) / (n - k - 1) if n - k - 1 > 1e-9 else None
        return Stats(n, edf, df, sse, (sse / df) ** 0.5, r2, 1 - (1 - r2) * (n - 1) / df, loglik, aic, aicc, bic)

    def _loglik(self, sse: float, means: Array) -> float | None:
        data, response = self.data, self.curve.response
        if data.distribution != "normal":
            family = glm_family(data.distribution)
            dispersion = 1.0
            if data.distribution == "gamma":
                dispersion = family.deviance(data.y, means, freq_weights=data.weights) / data.weights.sum()
            return float(family.loglike(data.y, means, freq_weights=data.weights, scale=dispersion))
        adjustment = np.log(data.weights).sum() / 2 if data.has_weights else 0.0
        if response:
            sse = data.sse(response.forward(data.y) - self.values)
            with np.errstate(all="ignore"):
                adjustment += response.log_derivative(data.y).sum()
        if sse == 0 or not np.isfinite(adjustment):
            return None
        return float(adjustment - data.n / 2 * (np.log(2 * np.pi * sse / data.n) + 1))
