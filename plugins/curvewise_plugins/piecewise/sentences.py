"""What the pieces say, and whether there is a break at all."""

from collections.abc import Iterator, Sequence
from math import factorial

import numpy as np

from curvewise import plugin
from curvewise_plugins._evidence import CLEAR, evidence_for, say_p
from curvewise_plugins._searching import split
from curvewise_plugins.piecewise.form import Pieces
from curvewise_plugins.piecewise.scan import Gaps
from curvewise_plugins.piecewise.search import lack_of_fit
from curvewise_plugins.piecewise.starts import Bends

# A piece with fewer rows than this may only be following an odd row.
FEW_ROWS = 3
# A smooth curve whose deviance is within this many noise variances of the pieces' fits "about as well".
ABOUT_AS_WELL = 4


def chance_of_noise(fit: plugin.GroupFit, tested: Sequence[int]) -> float:
    """The p-value for dropping some of the knots, allowing for the search that placed them."""
    pieces: Pieces = fit.curve.details
    data, form, knots = fit.whole.data, pieces.form, pieces.knots[fit.group]
    terms = [f"{change}_{index + 1}" for change in ("slope_change", "jump") for index in tested]
    without = pieces.bases(data, fit.group, np.delete(knots, list(tested)))
    evidence = evidence_for(fit, pieces.bases(data), terms, without)
    if not pieces.searched:
        return evidence.p_value
    if form.jumps:
        # The largest of the statistics at every split (Miller and Siegmund, 1982), or Bonferroni's bound if lower.
        stretch = np.log(max(fit.data.n / form.min_rows - 1, 1)) * (1 + form.bends)
        tries = min(2 + evidence.chi_square * stretch, len(fit.distinct_x) - 1)
    else:
        points = plugin.summarise(data)
        neighbours = Bends(Gaps(split(points, without)[fit.group], form)).products.diagonal(1)
        tries = evidence.tries_along(float(np.arccos(np.minimum(np.abs(neighbours), 1)).sum()))
    return float(min(evidence.p_value * max(tries ** len(tested) / factorial(len(tested)), tries), 1.0))


def about(fit: plugin.GroupFit) -> Iterator[str]:
    pieces: Pieces = fit.curve.details
    words, form, count = fit.words, pieces.form, len(pieces.knots[fit.group])
    simpler = "one straight line" if form.flat == "none" else "a flat line"
    if not count:
        yield f"No knot improves the fit enough to be worth having (by BIC), so this is {simpler}."
        yield from _pieces(fit) if form.flat == "none" else ()
        return
    p_value = chance_of_noise(fit, range(count))
    tested = f"{say_p(p_value)}{', allowing for the search' * pieces.searched}"
    if p_value >= CLEAR and pieces.searched:
        yield (
            f"There is no clear evidence of a break ({tested}): {simpler} fits about as well. "
            f"The best place for one is where {words.x} is {words.x_at(float(pieces.knots[fit.group][0]))}, "
            "but do not rely on it."
            if count == 1
            else f"There is no clear evidence of these breaks ({tested}), so do not rely on their places or slopes."
        )
        return
    verdict = "clear evidence" if p_value < CLEAR else "no clear evidence"
    yield f"There is {verdict} that this fits better than {simpler} ({tested})."
    for index in range(count):
        yield from _knot(fit, index)
    yield from _pieces(fit)
    if pieces.searched and _smooth_fits_as_well(fit):
        yield "A smooth curve fits about as well, so the change may be gradual and not sudden."


def _knot(fit: plugin.GroupFit, index: int) -> Iterator[str]:
    pieces: Pieces = fit.curve.details
    words, form, knots = fit.words, pieces.form, pieces.knots[fit.group]
    knot, place = float(knots[index]), fit.quantity(f"knot_{index + 1}")
    if pieces.searched and len(knots) > 1 and (p_value := chance_of_noise(fit, [index])) >= CLEAR:
        yield f"There is no clear evidence of the break at {words.x_at(knot)} ({say_p(p_value)}, allowing for the search)."
        return
    where = f"{'at' if not pieces.searched else 'around'} {words.x_at(place)}"
    if form.jumps and pieces.searched:
        at = fit.distinct_x.searchsorted(knot)
        before, after = (words.x_at(float(x)) for x in fit.distinct_x[at - 1 : at + 1])
        where = f"between {before} and {after}" if before != after else f"at {after}"
        low, high = words.x_at(place.low), words.x_at(place.high)
        if place.is_bounded and (low, high) != (before, after):
            where += f" (95% interval {low} to {high})"
    where = where if fit.data.x_is_date else f"where {words.x} is {where.removeprefix('at ')}"
    if form.jumps:
        jump = fit.quantity(f"jump_{index + 1}")
        noun = "The change" if not jump.excludes_zero else "A drop" if jump.value < 0 else "A jump"
        yield f"{noun} {where} is associated with {fit.describe_change(jump)}."
    if form.bends:
        change = fit.quantity(f"slope_change_{index + 1}") * words.step()
        size = (
            words.y_by(change)
            if fit.data.distribution == "normal"
            else f"{words.amount(change)} on the model's log scale"
        )
        yield f"The slope changes {'there' if form.jumps else where}, by {size} for {words.each_step()}."
    if pieces.searched and not fit.is_supported(knot):
        yield "That break falls in a wide gap between rows, so nothing shows where in the gap it is, or how sudden."
    elif pieces.searched and np.isinf(place.high):
        yield "The rows do not determine where that break is."


def _pieces(fit: plugin.GroupFit) -> Iterator[str]:
    pieces: Pieces = fit.curve.details
    words, knots = fit.words, pieces.knots[fit.group]
    edges = np.array([fit.x_range[0], *knots, fit.x_range[1]])
    sizes = np.bincount(knots.searchsorted(fit.data.x, side="right"), minlength=len(knots) + 1)
    for index, size in enumerate(sizes.tolist()):
        first, last = edges[index : index + 2].tolist()
        if pieces.form.jumps:  # name the rows on each side, not the point midway between them
            first, last = fit.distinct_x[
                [
                    fit.distinct_x.searchsorted(first),
                    -1 if index == len(knots) else fit.distinct_x.searchsorted(last) - 1,
                ]
            ]
        stretch = f"From {words.x_at(first)} to {words.x_at(last)}"
        if pieces.form.is_flat(index, len(knots)):
            yield f"{stretch}, {words.y} is fitted as level, at {words.y_at(fit.predict([(first + last) / 2])[0])}."
        else:
            slope = fit.quantity(f"slope_{index + 1}") * words.step()
            yield f"{stretch}, {words.each_step()} is associated with {fit.describe_change(slope)}."
        if size < FEW_ROWS and pieces.searched:
            rows = "one row" if size == 1 else f"{size} rows"
            yield f"That piece rests on only {rows}, and may just be following an odd value. Raise min_rows to prevent this."


def _smooth_fits_as_well(fit: plugin.GroupFit) -> bool:
    """Whether a polynomial with no more parameters than the pieces does."""
    pieces: Pieces = fit.curve.details
    data, count, (low, high) = fit.whole.data, len(pieces.knots[fit.group]), fit.x_range
    bases = pieces.bases(data)
    allowed = plugin.lack_of_fit(data, fit.curve) + ABOUT_AS_WELL * fit.whole.influence.residuals.var()
    degree = pieces.form.size(count) + count - 1
    bases[fit.group] = plugin.Basis(
        lambda x: np.polynomial.legendre.legvander((2 * x - low - high) / (high - low), degree)
    )
    return bool(lack_of_fit(data, bases) <= allowed)
