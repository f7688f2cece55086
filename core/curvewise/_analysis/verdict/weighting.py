"""One set of weights for all the contenders, which follows the noise, and their fits under it."""

from dataclasses import replace

import numpy as np

from curvewise._analysis.structure import timeline_of
from curvewise._analysis.verdict.contenders import Contender, Contest, own_fit
from curvewise._contract.data import Array, Data
from curvewise._data.sample import Sample
from curvewise._numerics.links import LINKS
from curvewise._numerics.spread import row_variances

# No yes/no or count row is taken to vary less than this share of the average, however sure the smooth is of it.
LEAST_VARIANCE = 0.05
# With more rows than this, curves are told apart well enough without a pass over each one's Jacobian.
MOST_REFITTED = 20_000
# A curve that bends by less than this share of its rise, or moves by less than this share of y's range, is straight.
COLLAPSED = 1e-4
# Noise may be taken as in proportion to y when the curve's heights span this ratio.
DECADES = 20


def weighted(contest: Contest) -> Contest:
    weights = _weights(contest.sample, contest.flexible.fit.means)
    if (means := _proportional_to(contest, weights)) is None:
        return _under(contest, weights)
    data = contest.sample.data
    relative = data.weights
    if not timeline_of(contest.sample):  # in a series, wandering would pass for uneven noise
        relative = relative / row_variances(data, np.log(data.y / means) * np.sqrt(relative))
    return _under(replace(contest, relative_weights=relative), relative * (means.mean() / means) ** 2)


def reweighted(contest: Contest, means: Array) -> Contest:
    """The contest with weights that follow the noise about these means."""
    return _under(contest, _weights(contest.sample, means)) if contest.relative_weights is None else contest


def _weights(sample: Sample, means: Array) -> Array:
    data = sample.data
    if link := LINKS.get(data.distribution):
        variances = link.variance(means)
        floor = 0.0 if data.distribution == "gamma" else LEAST_VARIANCE * variances.mean()
        return data.weights / np.maximum(variances, floor)
    weights = data.weights
    if power := sample.spec.variance_power:
        weights = weights / np.maximum(means, data.y[data.y > 0].min()) ** power
    variances = row_variances(data, (data.y - means) * np.sqrt(weights))
    return weights if (variances == 1).all() else weights / variances


def _proportional_to(contest: Contest, weights: Array) -> Array | None:
    """The means of a model of a transformed y, if log-normal noise about them is likelier than these weights.

    Where y spans decades, the smooth misses the small values by many times their size, and cannot measure their noise.
    """
    sample, data, smooth = contest.sample, contest.sample.data, contest.flexible
    low, high = sample.y_range
    if data.distribution != "normal" or sample.spec.variance_power or not 0 < DECADES * low < high:
        return None
    means = {each: each.fit.means for each in contest.contenders if each.fit.curve.response}
    means = {each: own for each, own in means.items() if 0 < DECADES * own.min() < own.max()}
    if not means:
        return None

    def score(residuals: Array, weights: Array, size: float) -> float:
        """BIC for each row. In a series the noise is in the steps, and whatever wanders is no misfit."""
        noise = np.sqrt(weights) * residuals
        noise = np.diff(noise[data.order()]) if timeline_of(sample) else noise
        return float(np.log(noise.var() + 1e-300) - np.log(weights).mean() + size * np.log(data.n) / data.n)

    by_logs = {each: score(np.log(data.y / own), data.weights, each.size) for each, own in means.items()}
    best = min(by_logs, key=by_logs.__getitem__)
    by_weights = score(data.y - smooth.fit.means, weights, smooth.size + 1)
    return means[best] if by_logs[best] + 2 * np.log(data.y).mean() < by_weights else None


def _under(contest: Contest, weights: Array) -> Contest:
    if contest.sample.data.distribution != "normal" or weights is contest.weights:
        return replace(contest, weights=weights)
    data = replace(contest.sample.data, weights=weights)
    refits = {each: _refit(each, data) for each in contest.contenders}
    flat, line, flexible = (refits[each] for each in (contest.flat, contest.line, contest.flexible))
    return replace(contest, contenders=list(refits.values()), flat=flat, line=line, flexible=flexible, weights=weights)


def _refit(contender: Contender, data: Data) -> Contender:
    """One Gauss–Newton step under the new weights, so that a model is not blamed for being fitted without them."""
    fit, curve = contender.fit, contender.fit.curve
    jacobian = curve.jacobian
    is_least_squares = not (curve.smoother or curve.response or curve.temper or curve.influence)
    if jacobian is None or not is_least_squares or (data.n > MOST_REFITTED and contender.rank == 2):
        return contender
    matrix = jacobian(data)
    if not np.isfinite(matrix).all() or (contender.rank == 2 and _is_at_limit(contender, matrix)):
        return contender
    step = _step(matrix, data.y - fit.values, data.weights)
    moved = replace(curve, predict=lambda rows: curve.predict(rows) + jacobian(rows) @ step, root=None)
    return Contender(contender.label, own_fit(fit.sample, moved, data))


def _is_at_limit(contender: Contender, jacobian: Array) -> bool:
    """Whether its parameters can go no further, so that a step would give a curve that the model cannot draw."""
    data, residuals = contender.fit.data, contender.fit.data.y - contender.fit.values
    level = COLLAPSED * np.ptp(contender.fit.sample.y_range)
    for y in contender.traces:  # a curve that has collapsed to a level or a line
        if np.ptp(y) < level or np.ptp(y - np.linspace(y[0], y[-1], len(y))) < COLLAPSED * np.ptp(y):
            return True
    # At a true minimum, a step under the fit's own weights promises less than one row's misfit.
    promised = data.weights @ (jacobian @ _step(jacobian, residuals, data.weights)) ** 2
    return bool(promised > (data.weights @ residuals**2) / data.n)


def _step(jacobian: Array, residuals: Array, weights: Array) -> Array:
    root = np.sqrt(weights)
    matrix = jacobian * root[:, None]
    lengths = np.maximum(np.hypot.reduce(matrix, axis=0), 1e-300)
    return np.asarray(np.linalg.lstsq(matrix / lengths, residuals * root, rcond=1e-8)[0] / lengths)
