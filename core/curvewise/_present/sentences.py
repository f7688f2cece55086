"""What a fit says, in sentences that can be read aloud: the family's own, and those that hold for any curve."""

from dataclasses import dataclass

import numpy as np

from curvewise._analysis import nested
from curvewise._analysis.fit import Fit
from curvewise._analysis.view import GroupFit
from curvewise._contract.errors import CurvewiseError
from curvewise._data.sample import Sample
from curvewise._data.words import Aside, count, listed, p_text
from curvewise._numerics.noise import DESCRIPTIONS
from curvewise._present.covariate_sentences import covariate_sentences, held_fixed
from curvewise._present.shape_sentences import intercept_meaning, overall_change, saturation, turns

MOST_GROUPS_IN_BRIEF = 4
CLEAR = 0.05
# Beyond this R², what is left is rounding.
EXACT = 1 - 1e-14


@dataclass(frozen=True)
class Explanation:
    main: list[str]
    """The few that matter most, for a card or a slide."""
    details: list[str]
    covariates: list[str]
    method: list[str]


def interpret(fit: Fit) -> list[str]:
    said = explain(fit)
    return [*said.main, *said.details, *said.covariates, *said.method]


def explain(fit: Fit) -> Explanation:
    main: list[str] = []
    details: list[str] = []
    for view in fit.groups:
        sentences = group_sentences(view)
        brief = 2 if len(fit.groups) == 1 else int(view.group < MOST_GROUPS_IN_BRIEF)
        main += sentences[:brief]
        details += sentences[brief:]
    comparison = _between_groups(fit)
    return Explanation(main + comparison[:1], comparison[1:] + details, covariate_sentences(fit), _method(fit))


def group_sentences(view: GroupFit) -> list[str]:
    """One group's reading, the most useful sentence first."""
    try:
        own = [each if isinstance(each, Aside) else str(each) for each in view.call("interpret")]
        failure = []
    except CurvewiseError as error:
        own, failure = [], [f"The model's own reading is missing: {error}."]
    if view.curve.shape == "flat":
        sentences = own
    elif limit := saturation(view):
        sentences = [overall_change(view), limit, *own]
    else:
        main, lesser = turns(view)
        # A smoother's own sentences are about its tuning, and a black box's may be, so the shape goes first.
        # So it does for a yes/no response, since people take odds for chances.
        waits = view.curve.smoother or view.whole.is_black_box or view.words.is_chance
        first = [each for each in own[:1] if not (waits or isinstance(each, Aside))]
        leads = [*first, *main] if view.curve.formula is None or view.curve.breaks else [*main, *first]
        sentences = [*leads, overall_change(view), *lesser, *own[len(first) :]]
    sentences = [str(each) for each in (*sentences, *intercept_meaning(view), *failure)]
    return [view.for_group(sentence) for sentence in sentences]


def _between_groups(fit: Fit) -> list[str]:
    sample, words = fit.sample, fit.sample.words
    if sample.spec.group is None or len(sample.groups) < 2 or fit.noise.kind == "none":
        return []
    name, sentences = sample.name(sample.spec.group), []
    try:
        p_value = nested.separate_groups(fit).p_value
    except CurvewiseError:
        p_value = np.nan
    if np.isfinite(p_value):
        what = "averages" if fit.curve.shape == "flat" else "curves"
        differ = p_value < CLEAR
        finding = f"The {what} clearly differ" if differ else f"There is no clear evidence that the {what} differ"
        sentences.append(f"{finding} by {name} ({p_text(p_value)}).")
    x = float(np.quantile(sample.data.x, 0.5, method="nearest"))
    present = [view for view in fit.groups if view.is_supported(x)]
    for view in present[1 : MOST_GROUPS_IN_BRIEF + 1]:
        change = words.y_change(view.effects.minus(present[0].group, np.array([x]))[0])
        later, earlier = sample.groups[view.group], sample.groups[present[0].group]
        sentences.append(f"{words.start(words.where(x))}, {words.y} is {change} for {name} {later} than for {earlier}.")
    return sentences


def _method(fit: Fit) -> list[str]:
    sample, words, stats = fit.sample, fit.sample.words, fit.stats
    low, high = sample.data.x_range
    sentences = held_fixed(sample)
    if stats.r2 > EXACT:
        sentences.append(f"The model reproduces every value of {words.y}, with no scatter at all.")
    elif fit.data.distribution != "binomial" and stats.r2 > 0.005:
        # Groups and covariates may account for all of it, which a reader would otherwise credit to x.
        others = [sample.spec.group] * (len(sample.groups) > 1) + sample.held
        helped = listed([sample.name(str(column)) for column in others])
        subject = f"With {helped} included, the model" if helped else "The model"
        share = "over 99%" if stats.r2 > 0.995 else f"{stats.r2:.0%}"
        miss = fit.sample.data.sse(fit.data.y - fit.means) / fit.sample.data.weights.sum()
        typical = words.y_by(float(np.sqrt(miss * stats.n / (stats.df_resid or stats.n))))
        sentences.append(
            f"{subject} accounts for {share} of the variation in {words.y}; a typical row is {typical} off it."
        )
    sentences.append(
        f"It rests on {words.x} from {words.x_at(low)} to {words.x_at(high)}, and says nothing reliable beyond that."
    )
    for start, end in sample.gaps[0] if len(sample.groups) == 1 else ():
        sentences.append(
            f"There are no rows between {words.x_at(start)} and {words.x_at(end)}, so the curve there is a guess."
        )
    if fit.noise.kind == "none":
        sentences.append(
            "This model does not say how uncertain it is, so there are no intervals until it is bootstrapped."
        )
    else:
        sentences.append(f"Intervals come from {DESCRIPTIONS[fit.noise.kind]}.")
    cause = "what the cause is" if words.is_time else f"that {words.x} is the cause"
    return [*sentences, f"These are associations: by themselves they do not show {cause}."]


def describe_rows(sample: Sample) -> list[str]:
    """How many rows were used, and why any were not."""
    used, whole = count(sample.data.n, "row"), len(sample.table)
    if sample.units_named:
        used += f" (from {sample.units_named})"
    if not sample.left_out:
        return [f"All {used} were used.", *sample.notes]
    reasons = [f"{count(len(each.positions), 'row')} {each.reason}" for each in sample.left_out]
    return [f"{used} of {whole:,} were used.", f"Left out: {listed(reasons, most=20)}.", *sample.notes]
