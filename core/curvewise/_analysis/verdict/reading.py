"""The one thing that the recommended model says, to go into the verdict's reason."""

import re

import numpy as np

from curvewise._analysis.effects import Effects
from curvewise._analysis.fit import Fit
from curvewise._analysis.parameters import Parameters
from curvewise._analysis.verdict.contenders import own_fit
from curvewise._analysis.verdict.finding import Finding
from curvewise._contract.errors import CurvewiseError
from curvewise._numerics.linear import line

# When x spans this ratio, and doublings account for this share of what the winner explains, they are its summary.
DECADES, MOST_OF_IT = 100, 0.9


def reading(finding: Finding, label: str) -> str:
    """A family that names a quantity has its own thing to say. For any other, the curve's course says more."""
    fit, formula = finding.fit(label), finding.best_formula
    try:
        if Parameters(fit).quantities(0):
            return _in_group(fit, _own(fit))
        if said := _turn(fit) if finding.course.direction == "turns" else _per_doubling(fit):
            return _in_group(fit, said)
        if formula in finding.shortlist and Parameters(other := finding.fit(formula)).quantities(0):
            return f"By the best formula, “{formula}”, {_lowered(_in_group(other, _own(other)), fit)}"
        return _in_group(fit, _overall(fit) if finding.course.direction in ("rises", "falls") else _own(fit))
    except CurvewiseError:
        return ""


def _own(fit: Fit) -> str:
    """The family's first sentence. A caveat that follows it in the same breath stays attached."""
    said = str(next(iter(fit.groups[0].call("interpret", most=1)), ""))
    return re.sub(r"\. (The|That|This|Those|It|Its) ", lambda found: f"; {found[1].lower()} ", said)


def _turn(fit: Fit) -> str:
    view, words = fit.groups[0], fit.sample.words
    turns = [(kind, x) for kind, x in view.turning_points if view.is_supported(x.value)]
    if not turns:
        return ""
    heights = view.effects.mean(np.array([x.value for _, x in turns]))
    kind, x = turns[int(np.abs(heights - view.effects.mean(np.array(view.x_range)).mean()).argmax())]
    return f"Its {'main ' * (len(turns) > 1)}{'peak' if kind == 'maximum' else 'low point'} is {words.where(x)}."


def _per_doubling(fit: Fit) -> str:
    sample, data = fit.sample, fit.sample.data
    low, high = sample.x_range(0)
    if data.x_is_date or data.distribution != "normal" or data.x_range[0] <= 0 or high < DECADES * low:
        return ""
    doublings = own_fit(sample, line(data, np.log2), data)
    if doublings.stats.r2 < MOST_OF_IT * fit.stats.r2:
        return ""
    words, gain = sample.words, Effects(doublings).contrast(low, 2 * low)
    return f"On average, each doubling of {words.x} is associated with {words.y} being {words.y_change(gain)}."


def _overall(fit: Fit) -> str:
    view, words = fit.groups[0], fit.sample.words
    start, end = (words.x_at(x) for x in view.x_range)
    change = words.y_change(view.contrast(*view.x_range))
    return f"From one end of the data ({start}) to the other ({end}), {words.y} ends up {change}."


def _in_group(fit: Fit, sentence: str) -> str:
    sample = fit.sample
    if not sentence or sample.spec.group is None:
        return sentence
    return f"For {sample.name(sample.spec.group)} {sample.groups[0]}, {_lowered(sentence, fit)}"


def _lowered(sentence: str, fit: Fit) -> str:
    """The sentence as the rest of another. A user's name and an abbreviation keep their capitals."""
    words, rest_of_word = fit.sample.words, sentence.partition(" ")[0][1:]
    keeps = sentence.startswith((f"{words.x} ", f"{words.y} ")) or rest_of_word != rest_of_word.lower()
    return sentence if keeps else sentence[:1].lower() + sentence[1:]
