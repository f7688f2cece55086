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
from curvewise._numerics.smooth import penalised_smooth

# A smooth needs this many different values of x in a group to be more than a line.
LEAST_DISTINCT = 3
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
    def traces(self) -> list[Array]:
        """Each group's curve at evenly spaced x."""
        sample = self.fit.sample
        grids = (np.linspace(*sample.x_range(group), 50) for group in range(len(sample.groups)))
        return [self.fit.mean_at(sample.rows_at(x, group)) for group, x in enumerate(grids)]

    @cached_property
    def swing(self) -> float:
        """How far it strays past y's range, as a share of that range. A cubic through widely spread doses goes far."""
        low, high = self.fit.sample.y_range
        beyond = [max(low - y.min(), y.max() - high, 0) for y in self.traces] if self.rank == 2 else [0]
        return float(np.nan_to_num(np.max(beyond) / ((high - low) or 1), nan=np.inf))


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
    relative_weights: Array | None = None
    """Where the noise grows with y, the weights of residuals that are shares of it. They are scored as shares, since
    under `weights` a flat fit could pass steep growth off as widening noise."""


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
    return Contest(sample, contenders, flat, straight, flexible, data.weights)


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
