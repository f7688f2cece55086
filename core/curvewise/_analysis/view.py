"""What the `interpret` and `plot` hooks are given."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from curvewise._analysis import crossings
from curvewise._analysis.effects import Effects
from curvewise._analysis.fitted import Fitted, Stats
from curvewise._analysis.fitting import Separate, options_for
from curvewise._analysis.parameters import Parameters
from curvewise._contract.curve import Curve
from curvewise._contract.data import Array, Data
from curvewise._contract.errors import unknown
from curvewise._contract.estimate import Estimate, Estimates
from curvewise._data.words import Words

# A rise of this many percent, ten-thousandfold, is no limit worth quoting.
OPEN_PERCENT = 1e6


@dataclass(frozen=True, eq=False)
class GroupFit:
    """One group's curve, with the covariates at their means and 95% intervals. Every x is a number, even for dates."""

    whole: Fitted
    """The fit for all groups, with its `noise` and `influence`."""
    group: int

    @property
    def name(self) -> str:
        """Such as "compound A". Empty when there are no groups."""
        sample = self.whole.sample
        return "" if sample.spec.group is None else f"{sample.name(sample.spec.group)} {sample.groups[self.group]}"

    @property
    def curve(self) -> Curve:
        """What the family's `fit` hook returned."""
        curve = self.whole.curve
        return curve.details.curves[self.group] if isinstance(curve.details, Separate) else curve

    @property
    def data(self) -> Data:
        """This group's rows."""
        return self.whole.data.by_group()[self.group]

    @property
    def words(self) -> Words:
        return self.whole.sample.words

    @property
    def stats(self) -> Stats:
        return self.whole.stats

    @property
    def x_range(self) -> tuple[float, float]:
        return self.whole.sample.x_range(self.group)

    @property
    def distinct_x(self) -> Array:
        return self.whole.sample.distinct_x[self.group]

    @property
    def effects(self) -> Effects:
        return Effects(self.whole, self.group)

    def is_supported(self, x: float) -> bool:
        """Whether x lies inside the group's range, and outside any wide gap."""
        return not self.whole.sample.is_extrapolated(np.array([x]), self.group)[0]

    def coefficient(self, term: str) -> Estimate:
        """By the name that the family gave it, such as "x^2"."""
        parameters = Parameters(self.whole)
        own = {each.term: each for each in parameters.of_group(self.group)}
        if term not in own:
            raise unknown("term", term, own)
        return parameters.estimate(own[term])

    def quantity(self, name: str) -> Estimate:
        return Parameters(self.whole).quantity(name, self.group)

    def ratio(self, name: str, versus: int) -> Estimate:
        """A quantity, over the same in another group."""
        return Parameters(self.whole).versus(name, self.group, versus, ratio=True)

    def predict(self, x: Array | Sequence[float]) -> Estimates:
        """The mean of y. Index the result for one Estimate."""
        return self.effects.predict(np.asarray(x, dtype=float))

    def slope(self, x: Array | Sequence[float]) -> Estimates:
        return self.effects.slope(np.asarray(x, dtype=float))

    def contrast(self, start: float, end: float) -> Estimate:
        return self.effects.contrast(start, end)

    @cached_property
    def turning_points(self) -> list[crossings.Turn]:
        return crossings.turning_points(self.effects)

    @cached_property
    def clear_turning_points(self) -> list[crossings.Turn]:
        """The turns with a clear move on both sides, once the smallest doubtful wiggles have been ironed out."""
        stops = [self.x_range[0], *(x.value for _, x in self.turning_points), self.x_range[1]]
        move = cache(self.contrast)
        while len(stops) > 2:
            moves = [move(*pair) for pair in pairwise(stops)]
            doubtful = [at for at, each in enumerate(moves) if not each.excludes_zero]
            if not doubtful:
                break
            at = min(doubtful, key=lambda at: abs(moves[at].value))
            del stops[max(at, 1) : min(at + 2, len(stops) - 1)]
        return [(kind, x) for kind, x in self.turning_points if x.value in stops[1:-1]]

    @cached_property
    def first_sentence(self) -> object:
        """Core's side: what the family says first, or nothing."""
        return next(iter(self.call("interpret", most=1)), "")

    def for_group(self, sentence: str) -> str:
        """Core's side: the sentence, opened with the group's name if there is one."""
        return f"For {self.name}, {self.words.continued(sentence)}" if sentence and self.name else sentence

    def describe_change(self, change: Estimate) -> str:
        """A change on the model's scale, to follow "is associated with": in y's units, or in percent on a log scale."""
        words, response, distribution = self.words, self.curve.response, self.data.distribution
        if distribution == "normal" and response is None:
            said = f"{words.y} being {words.y_change(change)}"
        elif response and response.power != 0:
            said = f"the transformed {words.y} being {words.difference(change)}"
        else:
            logs = np.array([change.value, change.low, change.high]) / (response.scale if response else 1)
            with np.errstate(over="ignore"):
                value, *ends = (100 * np.expm1(logs)).tolist()
            ends = [np.inf if end > max(OPEN_PERCENT, 10 * value) else end for end in ends]
            subject = words.y
            if distribution == "binomial":
                subject = (
                    words.y.replace("chance", "odds", 1) if words.y != self.data.y_name else f"the odds of {words.y}"
                )
            elif response and response.shift:
                subject = f"{words.y} + {words.amount(response.shift)}"
            if value > OPEN_PERCENT and not change.excludes_zero:
                return f"a change in {subject} whose size the rows do not determine"
            said = f"{subject} being {words.difference(Estimate(value, np.nan, *sorted(ends)), '%')}"
        return said if change.excludes_zero or np.isnan(change.low) else f"{said}, which could also be no change at all"

    def call(self, hook: str, most: int | None = None) -> list[Any]:
        """Core's side: what one of the family's hooks yields for this group."""
        model = self.whole.model
        found = model.installed.call(hook, most, fit=self, options=options_for(model, self.whole.sample))
        return list(found) if isinstance(found, list | tuple) else [] if found is None else [found]
