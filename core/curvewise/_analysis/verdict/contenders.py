"""What is scored: the user's fits, and a flat fit, a line and a smooth whether or not the user asked for them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from curvewise._analysis.fitted import Fitted
from curvewise._analysis.fitting import check_room
from curvewise._analysis.model import Model
from curvewise._contract.curve import Curve
from curvewise._contract.data import Array, Data
from curvewise._contract.errors import NotApplicable
from curvewise._data.sample import Sample
from curvewise._numerics.baselines import constant, line
from curvewise._numerics.links import LINKS
from curvewise._numerics.smooth import penalised_smooth
from curvewise._numerics.spread import row_variances

# No yes/no or count row is taken to vary less than this share of the average, however sure the smooth is of it.
LEAST_VARIANCE = 0.05
# A smooth needs this many different values of x in a group to be more than a line.
LEAST_DISTINCT = 3
# With more rows than this, curves are told apart well enough without a pass over each one's Jacobian.
MOST_REFITTED = 20_000
# A curve that moves by less than this share of y's range is level.
COLLAPSED = 1e-4
# A fit is at a true minimum when a further step promises less than this many rows' worth of misfit.
SETTLED = 1.0
# A curve swings when it passes y's range by this share of it.
SWING = 0.5
SHAPES: tuple[Literal["flat", "straight", "curved"], ...] = ("flat", "straight", "curved")
SOLVERS: tuple[Callable[[Data], Curve], ...] = (constant, line)


@dataclass(frozen=True, eq=False)
class Contender:
    label: str | None
    """None for one of core's own."""
    fit: Fitted

    @property
    def rank(self) -> int:
        """0 for flat, 1 for straight and 2 for curved."""
        return SHAPES.index(self.fit.curve.shape)

    @property
    def is_penalised(self) -> bool:
        curve = self.fit.curve
        return curve.smoother and curve.recommendable

    @property
    def size(self) -> float:
        """Its parameters. A smooth counts at least a parabola's, and one more for its penalty."""
        curve, sample = self.fit.curve, self.fit.sample
        assert curve.edf is not None
        groups = len(sample.groups)
        return max(curve.edf, 3 * groups + len(sample.terms)) + groups if curve.smoother else curve.edf

    @cached_property
    def swings(self) -> bool:
        """Whether it strays far outside y's range between the rows, as a cubic through widely spread doses does."""
        if self.rank < 2:
            return False
        sample = self.fit.sample
        low, high = sample.y_range
        for group in range(len(sample.groups)):
            means = self.fit.mean_at(sample.rows_at(np.linspace(*sample.x_range(group), 50), group))
            if not max(low - means.min(), means.max() - high) <= SWING * (high - low):
                return True
        return False


@dataclass(frozen=True, eq=False)
class Contest:
    sample: Sample
    contenders: list[Contender]
    flat: Contender
    line: Contender
    flexible: Contender
    """The smooth, or the line where no smooth can be fitted. The noise is measured about it."""
    weights: Array
    """One over each row's variance, up to a factor, and the same for every contender."""


def gather(sample: Sample, fits: Mapping[str, Fitted]) -> Contest:
    """Raises NotApplicable when not even a line can be fitted."""
    data = sample.data
    contenders = [Contender(label, fit) for label, fit in fits.items() if fit.curve.edf is not None]

    for shape, solver in zip(SHAPES, SOLVERS, strict=False):
        if not any(each.fit.curve.shape == shape for each in contenders):
            contenders.append(Contender(None, own_fit(sample, replace(solver(data), shape=shape), data)))
    flat, straight = (next(each for each in contenders if each.rank == rank) for rank in (0, 1))
    flexible = _smooth(sample, contenders) or straight
    if flexible not in contenders:
        contenders.append(flexible)
    return reweighted(Contest(sample, contenders, flat, straight, flexible, data.weights), flexible.fit.means)


def reweighted(contest: Contest, means: Array) -> Contest:
    """The contest with weights that follow the noise about these means."""
    sample, weights = contest.sample, _weights(contest.sample, means)
    if sample.data.distribution != "normal" or weights is contest.weights:
        return replace(contest, weights=weights)
    data = replace(sample.data, weights=weights)
    refits = {each: _refit(each, data) for each in contest.contenders}
    return Contest(
        sample, list(refits.values()), refits[contest.flat], refits[contest.line], refits[contest.flexible], weights
    )


def _refit(contender: Contender, data: Data) -> Contender:
    """One Gauss–Newton step under the new weights, so that a model is not blamed for being fitted without them."""
    fit, curve = contender.fit, contender.fit.curve
    jacobian = curve.jacobian
    is_least_squares = not (curve.smoother or curve.response or curve.temper or curve.influence)
    if jacobian is None or not is_least_squares or (data.n > MOST_REFITTED and contender.rank == 2):
        return contender
    matrix = jacobian(data)
    if not np.isfinite(matrix).all() or (contender.rank == 2 and _is_at_limit(fit, matrix)):
        return contender
    step = _step(matrix, data.y - fit.values, data.weights)
    moved = replace(curve, predict=lambda rows: curve.predict(rows) + jacobian(rows) @ step, root=None)
    return Contender(contender.label, own_fit(fit.sample, moved, data))


def _is_at_limit(fit: Fitted, jacobian: Array) -> bool:
    """Whether its parameters can go no further, as when it has collapsed to a line. A step would take it past them."""
    data, residuals = fit.data, fit.data.y - fit.values
    if np.ptp(fit.values) < COLLAPSED * np.ptp(data.y):
        return True
    promised = data.weights @ (jacobian @ _step(jacobian, residuals, data.weights)) ** 2
    return bool(promised > SETTLED * (data.weights @ residuals**2) / data.n)


def _step(jacobian: Array, residuals: Array, weights: Array) -> Array:
    root = np.sqrt(weights)
    matrix = jacobian * root[:, None]
    lengths = np.maximum(np.hypot.reduce(matrix, axis=0), 1e-300)
    return np.asarray(np.linalg.lstsq(matrix / lengths, residuals * root, rcond=1e-8)[0] / lengths)


def own_fit(sample: Sample, curve: Curve, data: Data) -> Fitted:
    """A fit from core's solvers, which belongs to no family."""
    check_room(curve, data.n)
    return Fitted(Model("", {}), sample, curve, data)


def _smooth(sample: Sample, contenders: list[Contender]) -> Contender | None:
    if max(len(x) for x in sample.distinct_x) < LEAST_DISTINCT:
        return None
    try:
        own = Contender(None, own_fit(sample, penalised_smooth(sample.data), sample.data))
    except NotApplicable:
        return None
    edf = own.fit.curve.edf or 0
    same = (each for each in contenders if each.is_penalised and np.isclose(each.fit.curve.edf or 0, edf))
    return next(same, own)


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
