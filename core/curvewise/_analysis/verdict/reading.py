"""The one thing that the recommended model says, to go into the verdict's reason."""

import re

import numpy as np

from curvewise._analysis.crossings import turning_places, turning_points
from curvewise._analysis.effects import Effects
from curvewise._analysis.fit import Fit
from curvewise._analysis.parameters import Parameters
from curvewise._analysis.verdict.contenders import own_fit
from curvewise._analysis.verdict.direction import Course
from curvewise._analysis.verdict.ruling import Ruling
from curvewise._analysis.view import GroupFit
from curvewise._contract.errors import CurvewiseError
from curvewise._data.words import Aside, Doubt
from curvewise._numerics.baselines import line

# When x spans this ratio, and doublings account for this share of what the winner explains, they are its summary.
DECADES, MOST_OF_IT = 100, 0.9


def reading(ruling: Ruling, label: str) -> str:
    """A family that names a quantity has its own thing to say. For any other, the curve's course says more."""
    fit, formula, course = ruling.fit(label), ruling.best_formula, ruling.course
    try:
        view = _telling_group(fit, course)
        if Parameters(fit).quantities(0) and (said := _own(view)):
            return view.for_group(said)
        if said := _turn(view, course) if course.direction == "turns" else _per_doubling(view):
            return view.for_group(said)
        if formula in ruling.shortlist and (other := ruling.fit(formula)).curve.shape == "curved":
            theirs = other.groups[view.group]
            is_sure = Parameters(other).quantities(0) and not isinstance(theirs.first_sentence, Doubt)
            if is_sure and (said := theirs.for_group(_own(theirs))):
                return f"By the best formula, “{formula}”, {view.words.continued(said)}"
        return view.for_group(_overall(view) if course.direction in ("rises", "falls") else _own(view))
    except CurvewiseError:
        return ""


def _telling_group(fit: Fit, course: Course) -> GroupFit:
    """The first group that clearly goes the way that the verdict says, or else the first of all."""
    sign = {"rises": 1, "falls": -1}.get(course.direction, 0)
    return next((view for view in fit.groups if sign and (view.contrast(*view.x_range) * sign).low > 0), fit.groups[0])


def _own(view: GroupFit) -> str:
    """The family's first sentence, if it is a finding. A caveat that follows it in the same breath stays attached."""
    said = view.first_sentence
    if isinstance(said, Aside):
        return ""
    return re.sub(r"\. (The|That|This|Those|It|Its) ", lambda found: f"; {found[1].lower()} ", str(said))


def _turn(view: GroupFit, course: Course) -> str:
    named = {"rises and then falls": "maximum", "falls and then rises": "minimum"}.get(course.phrase)
    turns = [(kind, x) for kind, x in turning_places(view.effects) if view.is_supported(x) and named in (None, kind)]
    if not turns:
        return ""
    heights = view.effects.mean(np.array([x for _, x in turns]))
    main = int(np.abs(heights - view.effects.mean(np.array(view.x_range)).mean()).argmax())
    ((kind, x),) = turning_points(view.effects, [turns[main]])
    return f"Its {'main ' * (len(turns) > 1)}{'peak' if kind == 'maximum' else 'low point'} is {view.words.where(x)}."


def _per_doubling(view: GroupFit) -> str:
    fit, sample, data = view.whole, view.whole.sample, view.whole.sample.data
    low, high = view.x_range
    if data.x_is_date or data.distribution != "normal" or data.x_range[0] <= 0 or high < DECADES * low:
        return ""
    doublings = own_fit(sample, line(data, np.log2), data)
    if doublings.stats.r2 < MOST_OF_IT * fit.stats.r2:
        return ""
    words, gain = sample.words, Effects(doublings, view.group).contrast(low, 2 * low)
    return f"On average, each doubling of {words.x} is associated with {words.y} being {words.y_change(gain)}."


def _overall(view: GroupFit) -> str:
    """From end to end; or across the bulk of the rows, where a few stray ones leave the ends in doubt."""
    words, change = view.words, view.contrast(*view.x_range)
    low, high = np.quantile(view.data.x, [0.05, 0.95], method="nearest").tolist()
    if not change.excludes_zero and (inner := view.contrast(low, high)).excludes_zero:
        stretch = f"{words.x} from {words.x_at(low)} to {words.x_at(high)}"
        return f"Across the middle 90% of the rows ({stretch}), {words.y} ends up {words.y_change(inner)}."
    start, end = (words.x_at(x) for x in view.x_range)
    return f"From one end of the data ({start}) to the other ({end}), {words.y} ends up {words.y_change(change)}."
