"""What the pieces say, and whether there is a break at all."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import factorial

import numpy as np

from curvewise import plugin
from curvewise_plugins._evidence import evidence_for, is_clear, is_undetermined, say_change
from curvewise_plugins._searching import split
from curvewise_plugins.piecewise.form import Pieces
from curvewise_plugins.piecewise.gaps import Gaps
from curvewise_plugins.piecewise.rivals import lack_of_fit, refit
from curvewise_plugins.piecewise.search import find_knots
from curvewise_plugins.piecewise.starts import Bends

# A piece with fewer rows than this may only be following an odd row.
FEW_ROWS = 3
# Another curve fits "about as well" within this many noise variances, which a search for a jump gains from noise.
ABOUT_AS_WELL = 7
# An outer piece is a sliver when it has under these shares of the range of x, and of the rows.
SLIVER, SLIVER_ROWS = 0.01, 0.05


def _sizes(fit: plugin.GroupFit) -> list[int]:
    knots = fit.curve.details.knots[fit.group]
    return list(np.bincount(knots.searchsorted(fit.data.x, side="right"), minlength=len(knots) + 1))


def sound_knots(fit: plugin.GroupFit) -> list[int]:
    """The knots that can be tested. A piece that passes through its few rows leaves nothing to judge their noise by."""
    pieces: Pieces = fit.curve.details
    sizes = _sizes(fit)
    # Joined pieces hold each other in place, so only the outer ones are free to follow an odd row.
    free = range(len(sizes)) if pieces.form.jumps else (0, len(sizes) - 1)
    tiny = {piece for piece in free if sizes[piece] < FEW_ROWS and pieces.searched}
    return [index for index in range(len(sizes) - 1) if not tiny & {index, index + 1}]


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


def is_evident(fit: plugin.GroupFit) -> bool:
    """Whether the knots that a search found are more than it would find in noise."""
    sound = sound_knots(fit)
    return bool(sound) and is_clear(fit, chance_of_noise(fit, sound), searched=True)


def about(fit: plugin.GroupFit) -> Iterator[str]:
    pieces: Pieces = fit.curve.details
    words, form, knots = fit.words, pieces.form, pieces.knots[fit.group]
    simpler = "one straight line" if form.flat == "none" else "a flat line"
    if not len(knots):
        yield f"No knot improves the fit enough to be worth having (by BIC), so this is {simpler}."
        yield from _pieces(fit)
        return
    sound = sound_knots(fit)
    if not sound:
        yield plugin.Doubt(
            "There is no clear evidence of a break here: the best fit only gives an odd row or two a piece of their "
            "own. Raise min_rows to look for a break elsewhere."
        )
        return
    p_value = chance_of_noise(fit, sound)
    tested, clear = words.p_text(p_value, pieces.searched), is_clear(fit, p_value, pieces.searched)
    if not clear:
        yield plugin.Doubt(
            f"There is no clear evidence of a break ({tested}): chance could explain the gain over {simpler}."
        )
        if pieces.searched:
            places = " and ".join(words.x_at(knot) for knot in knots.tolist())
            yield f"The best fit breaks at {places}, but do not rely on that, nor on the separate pieces."
            return
    for index in sound:
        yield from (each + _about_edge(fit, index) * (at == 0) for at, each in enumerate(_knot(fit, index)))
    if clear:
        yield f"There is clear evidence that this fits better than {simpler} ({tested})."
    if pieces.searched and _fits_as_well(fit, _polynomial(fit)):
        yield "A smooth curve fits about as well, so the change may be gradual and not sudden."
    elif pieces.searched and form.jumps and form.bends and _fits_as_well(fit, _joined(fit)):
        yield "Pieces that meet fit about as well, so there is no clear evidence of a jump."
    yield from _pieces(fit)


def _knot(fit: plugin.GroupFit, index: int) -> Iterator[str]:
    pieces: Pieces = fit.curve.details
    words, form, knots = fit.words, pieces.form, pieces.knots[fit.group]
    knot, where = float(knots[index]), _place(fit, index)
    if pieces.searched and len(knots) > 1 and not is_clear(fit, p_value := chance_of_noise(fit, [index]), True):
        yield f"There is no clear evidence of the break at {words.x_at(knot)} ({words.p_text(p_value, searched=True)})."
        return
    is_normal = fit.data.distribution == "normal"
    if form.jumps:
        jump = fit.quantity(f"jump_{index + 1}")
        if is_normal and jump.excludes_zero:
            verb, size = ("drops", jump * -1) if jump.value < 0 else ("jumps up", jump)
            yield f"{where}, {words.y} {verb} by {words.y_by(size)}."
        else:
            yield f"{where}, the step is associated with {say_change(fit, jump)}."
    if form.bends:
        change = fit.quantity(f"slope_change_{index + 1}") * words.step()
        by = words.y_by(change) if is_normal else words.amount(change) + plugin.on_scale(fit.data.distribution)
        by += f" for {words.each_step()}"
        beside_one_x = pieces.searched and form.have_one_x(fit.data, knots)[index : index + 2].any()
        if beside_one_x or is_undetermined(fit, change):
            by = "an amount that the rows do not determine"
        opening = "There the" if form.jumps else f"{where}, the line bends: its"
        yield f"{opening} slope changes by {by}."
    if pieces.searched and not fit.is_supported(knot):
        yield "That break falls in a wide gap between rows, so nothing shows where in the gap it is, or how sudden."
    elif pieces.searched and np.isinf(fit.quantity(f"knot_{index + 1}").high):
        yield "The rows do not determine where that break is."


def _about_edge(fit: plugin.GroupFit, index: int) -> str:
    """To follow the first sentence on a searched knot that cuts only a sliver off the data."""
    pieces: Pieces = fit.curve.details
    knot, (low, high) = pieces.knots[fit.group][index], fit.x_range
    rows = int(np.count_nonzero(fit.data.x < knot))
    for room, beyond in ((knot - low, rows), (high - knot, fit.data.n - rows)):
        if pieces.searched and room < SLIVER * (high - low) and beyond < SLIVER_ROWS * fit.data.n:
            return f" That rests on {beyond:,} rows at the very edge; raise min_rows to look for a break elsewhere."
    return ""


def _place(fit: plugin.GroupFit, index: int) -> str:
    """Such as "Where dose is about 4.1 (95% interval 3.2 to 5.0)". A searched jump lies between two rows."""
    pieces: Pieces = fit.curve.details
    words, place = fit.words, fit.quantity(f"knot_{index + 1}")
    if not pieces.searched:
        return f"Where {words.x} is {words.x_at(place.value)}"
    at = fit.distinct_x.searchsorted(place.value)
    before, after = (words.x_at(float(x)) for x in fit.distinct_x[at - 1 : at + 1])
    if not pieces.form.jumps or before == after:
        return words.start(words.where(place)) if words.is_time else f"Where {words.x} is about {words.x_at(place)}"
    ends = (words.x_at(place.low), words.x_at(place.high)) if place.is_bounded else (before, after)
    interval = "" if ends == (before, after) else f" (95% interval {ends[0]} to {ends[1]})"
    return f"Where {words.x} goes from {before} to {after}{interval}"


def _pieces(fit: plugin.GroupFit) -> Iterator[str]:
    pieces: Pieces = fit.curve.details
    words, knots, distinct = fit.words, pieces.knots[fit.group], fit.distinct_x
    firsts, lasts = np.append(distinct[0], knots), np.append(knots, distinct[-1])
    if pieces.form.jumps:  # name the rows on each side, not the point between them
        at = distinct.searchsorted(knots)
        firsts[1:], lasts[:-1] = distinct[at], distinct[at - 1]
    has_one_x = pieces.form.have_one_x(fit.data, knots)
    for index, (first, last, size) in enumerate(zip(firsts.tolist(), lasts.tolist(), _sizes(fit), strict=True)):
        stretch = f"From {words.x_at(first)} to {words.x_at(last)}"
        if pieces.form.is_flat(index, len(knots)):
            yield f"{stretch}, {words.y} is fitted as level, at {words.y_at(fit.predict([(first + last) / 2])[0])}."
        elif pieces.searched and (size < FEW_ROWS or has_one_x[index]):
            yield f"{stretch}, there are too few values of {words.x} to give a slope."
        else:
            slope = fit.quantity(f"slope_{index + 1}") * words.step()
            yield f"{stretch}, {words.each_step()} is associated with {say_change(fit, slope)}."
        if size < FEW_ROWS and pieces.searched:
            yield "That piece may only be following an odd row or two. Raise min_rows to prevent this."


def _polynomial(fit: plugin.GroupFit) -> plugin.Basis:
    """Chebyshev polynomials, with as many parameters as the pieces."""
    pieces: Pieces = fit.curve.details
    count, (low, high) = len(pieces.knots[fit.group]), fit.x_range
    orders = np.arange(pieces.form.size(count) + count)
    return plugin.Basis(lambda x: np.cos(np.outer(np.arccos(np.clip(2 * (x - low) / (high - low) - 1, -1, 1)), orders)))


def _joined(fit: plugin.GroupFit) -> plugin.Basis | None:
    pieces: Pieces = fit.curve.details
    form = replace(pieces.form, jumps=False)
    try:
        return form.basis(fit.data, find_knots(fit.whole.data, form, len(pieces.knots[fit.group]))[fit.group])
    except plugin.NotApplicable:
        return None


def _fits_as_well(fit: plugin.GroupFit, rival: plugin.Basis | None) -> bool:
    if rival is None:
        return False
    data = fit.whole.data
    bases = fit.curve.details.bases(data)
    bases[fit.group] = rival
    margin = ABOUT_AS_WELL * np.mean(fit.whole.influence.residuals**2)
    return bool(lack_of_fit(data, refit(data, bases)) <= plugin.lack_of_fit(data, fit.curve) + margin)
