"""How much noise repeated units, or survey weights, add to a trend, and to a bend."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from curvewise._analysis.fitting import check_room
from curvewise._analysis.verdict.contenders import Contest
from curvewise._contract.data import Codes
from curvewise._contract.errors import NotApplicable
from curvewise._numerics.noise import noise_of
from curvewise._numerics.trend import polynomial_trend

# The polynomial gets a degree for each this many units, so that it cannot chase the units themselves.
UNITS_PER_DEGREE, HIGHEST_DEGREE = 3, 5
# The chances at about which a trend and a bend are first believed. Few units widen t most out there.
TREND_P, BEND_P = 0.04, 0.01
# Weights are taken for a survey's when they raise the variance of an estimate this much.
LEAST_DESIGN_EFFECT = 1.1
# Among more rows than this, the smooth follows no heavy row far enough to hide its noise.
MOST_ROWS = 20_000


@dataclass(frozen=True)
class UnitNoise:
    """What pure noise takes off the sum of squares (or deviance) for each parameter of a trend, and of a bend."""

    trend: float
    bend: float
    n: float
    """The number of independent rows that the units are worth."""
    widening: float = 1.0
    """The factor in `bend` that is owed to how few the units are."""

    def at_face_value(self) -> "UnitNoise":
        return replace(self, bend=self.bend / self.widening, widening=1.0)


def unit_noise(contest: Contest, cluster: Codes) -> UnitNoise:
    """Design effects, after Rao and Scott (1981): the CR2 variances of a polynomial's orthonormal terms."""
    data, units = contest.sample.data, int(cluster.max()) + 1
    if data.distribution == "normal":
        data = replace(data, weights=contest.weights)
    distinct = min(len(x) for x in contest.sample.distinct_x)
    degree = min(max(units // data.n_groups // UNITS_PER_DEGREE, 2), HIGHEST_DEGREE, distinct - 1)
    try:
        fitted = polynomial_trend(data, degree)
        check_room(fitted.curve, data.n)
    except NotApplicable:
        degree, fitted = 1, polynomial_trend(data, 1)
    noise = noise_of(fitted, "robust", cluster)
    # The root is triangular, so each of its coordinates is one power of x, made orthogonal to those before it.
    terms = np.arange(data.n_groups * (degree + 1)).reshape(data.n_groups, -1)
    variances = noise.meat.diagonal()
    assert noise.df_of is not None
    with np.errstate(all="ignore"):
        df = np.fmax(noise.df_of(np.eye(len(variances))[: terms.size]), 1)

    def widened(chosen: Codes, chance: float) -> float:
        widening = special.stdtrit(df[chosen].mean() * chosen.size**0.5, chance / 2) / special.ndtri(chance / 2)
        return float(variances[chosen].mean() * widening**2)

    trend = widened(terms[:, 1], TREND_P)
    bend = max(widened(terms[:, 2:4], BEND_P), widened(terms[:, 2:], BEND_P)) if degree > 1 else trend
    worth = data.n * noise.dispersion / max(variances[terms[:, 1:4]].mean(), 1e-300)
    measured = max(variances[terms[:, 2:4]].mean(), variances[terms[:, 2:]].mean()) if degree > 1 else 0.0
    return UnitNoise(trend, bend, float(np.clip(worth, units, data.n)), bend / measured if measured > 0 else 1.0)


def weight_noise(contest: Contest) -> UnitNoise | None:
    """Kish's design effect, where the heavy rows are no more precise than the others. None where they are."""
    data, smooth = contest.sample.data, contest.flexible
    if not data.has_weights:
        return None
    squares = contest.weights * (data.y - smooth.fit.means) ** 2
    if data.n <= MOST_ROWS and not smooth.fit.is_black_box:
        squares = squares / np.maximum(1 - smooth.fit.influence.leverage, 0.1) ** 2
    noise, usual = float(np.average(squares, weights=data.weights)), float(squares.mean())
    return UnitNoise(noise, noise, data.n * usual / noise) if noise > LEAST_DESIGN_EFFECT * usual else None
