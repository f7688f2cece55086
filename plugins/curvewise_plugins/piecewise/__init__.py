"""Straight pieces that bend or jump at knots."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Annotated, Literal

import numpy as np

from curvewise import plugin
from curvewise.plugin import Array
from curvewise_plugins.piecewise import sentences
from curvewise_plugins.piecewise.form import Flat, Form, Pieces
from curvewise_plugins.piecewise.profile import profile
from curvewise_plugins.piecewise.search import find_knots

Auto = Literal["auto"]

MOST_SEARCHED, MOST_GIVEN = 8, 100
# What a search finds in one more group's noise, beyond the price of the knot's parameters, which falls as groups grow.
JUMP_COST, BEND_COST = 5.0, 1.5


@dataclass(frozen=True)
class Options:
    knots: Annotated[tuple[float, ...], plugin.Option("Where the pieces meet; leave empty to search", on_x=True)] = ()
    n_knots: Annotated[int | Auto, plugin.Option("How many knots to search for; auto uses BIC", 1, MOST_SEARCHED)] = 1
    jumps: Annotated[bool, plugin.Option("Let the curve jump at each knot")] = False
    flat: Annotated[Flat, plugin.Option("Which pieces have no slope; all gives steps")] = "none"
    min_rows: Annotated[int | Auto, plugin.Option("The fewest rows that a piece may hold", min=1)] = "auto"


@plugin.hookimpl
def describe() -> plugin.Family:
    suits = "Straight stretches with a sudden change between them: a threshold, a plateau or a step."
    return plugin.Family("Piecewise", suits, Options, plugin.CAPABILITIES)


@plugin.hookimpl
def label(options: Options) -> str:
    count = len(options.knots) or options.n_knots
    if options.flat == "all":
        name = "Step" if count == 1 else "Steps"
    else:
        name = "Broken line" + {"none": "", "first": ", flat at first", "last": ", flat at the end"}[options.flat]
        name += (", with a jump" if count == 1 else ", with jumps") * options.jumps
    if options.knots:
        return f"{name} (at {', '.join(knot if isinstance(knot, str) else f'{knot:.6g}' for knot in options.knots)})"
    return name + {1: "", "auto": " (number of knots chosen)"}.get(count, f" ({count} knots)")


def cautious_min_rows(data: plugin.Data) -> int:
    """Enough that one or two odd rows cannot have a piece to themselves: a twentieth of a group, from 3 to 10."""
    return min(max(min(rows.n for rows in data.by_group()) // 20, 3), 10)


@plugin.hookimpl
def candidates(data: plugin.Data) -> list[Options]:
    least = cautious_min_rows(data)
    return [Options(min_rows=least), Options(jumps=True, flat="all", min_rows=least)]


@plugin.hookimpl
def fit(data: plugin.Data, options: Options) -> plugin.Curve:
    count = None if options.n_knots == "auto" else options.n_knots
    least = 1 if count or options.knots else cautious_min_rows(data)
    form = Form(
        options.jumps or options.flat == "all", options.flat, least if options.min_rows == "auto" else options.min_rows
    )
    groups = data.by_group()
    if options.knots:
        pieces = Pieces(form, [_given(options, form, data)] * data.n_groups, searched=False)
        curve = plugin.least_squares(data, pieces.bases(data))
    else:
        pieces = Pieces(form, find_knots(data, form, count), searched=True)
        bases = [
            form.basis(rows, knots, [profile(data, pieces, group, index) for index in range(len(knots))])
            for group, (rows, knots) in enumerate(zip(groups, pieces.knots, strict=True))
        ]
        curve = plugin.least_squares(data, bases)
        # The search puts each knot where the change looks largest, so t tests about the pieces would mislead.
        shown = [
            replace(each, testable=False) if each.group is not None and len(pieces.knots[each.group]) else each
            for each in curve.coefficients
        ]
        cost = (JUMP_COST if form.jumps else BEND_COST) * sum(len(knots) for knots in pieces.knots[1:])
        curve = replace(curve, coefficients=tuple(shown), search_cost=cost)
    breaks = tuple(sorted({knot for knots in pieces.knots for knot in knots.tolist()}))
    shape: Literal["flat", "straight", "curved"] = "curved" if breaks else "straight" if form.flat == "none" else "flat"
    return replace(curve, breaks=breaks, shape=shape, details=pieces)


def _given(options: Options, form: Form, data: plugin.Data) -> Array:
    knots = np.unique(options.knots)
    if len(knots) > MOST_GIVEN:
        raise plugin.CurvewiseError(f"There are {len(knots):,} knots, and the most is {MOST_GIVEN}. Try a spline.")
    if options.n_knots not in (1, "auto", len(knots)):
        raise plugin.CurvewiseError(
            f"n_knots is {options.n_knots}, but knots lists {len(knots)}. Give only one of them."
        )
    where = " in every group" * (data.n_groups > 1)
    for rows in data.by_group():
        low, high = rows.x_range
        if knots[0] <= low or knots[-1] > high or (knots[-1] == high and form.bends):
            raise plugin.NotApplicable(f"each knot must lie inside the range of {data.x_name}{where}")
        sizes = np.bincount(knots.searchsorted(rows.x, side="right"), rows.counts, len(knots) + 1).round()
        if options.min_rows != "auto" and sizes.min() < form.min_rows:
            raise plugin.NotApplicable(f"these knots do not leave {form.min_rows} rows (min_rows) in each piece{where}")
    return knots


@plugin.hookimpl
def quantities(params: Mapping[str, float], options: Options) -> dict[str, plugin.Quantity]:
    def numbered(name: str) -> list[float]:
        return [value for term, value in params.items() if term.rpartition("_")[0] == name]

    knots = numbered("knot") or sorted(set(options.knots))
    changes, jumps = numbered("slope_change"), numbered("jump")
    slopes = list(accumulate(changes, initial=params.get("x", 0.0)))
    if options.flat == "last":
        slopes[-1] = 0.0
    named = {"slope": slopes, "slope_change": changes, "jump": jumps}
    if options.flat == "all":
        named = {"level": list(accumulate(jumps, initial=params["intercept"])), "jump": jumps}
    places = {f"knot_{i}": plugin.Quantity(knot, testable=False, on_x=True) for i, knot in enumerate(knots, 1)}
    return places | {f"{name}_{i}": plugin.Quantity(value) for name in named for i, value in enumerate(named[name], 1)}


@plugin.hookimpl
def interpret(fit: plugin.GroupFit) -> Iterator[str]:
    return sentences.about(fit)


@plugin.hookimpl
def plot(fit: plugin.GroupFit) -> Iterator[plugin.Mark]:
    pieces: Pieces = fit.curve.details
    name = "jump" if pieces.form.jumps else "bend"
    if pieces.searched and not sentences.is_evident(fit):
        name = f"possible {name}"
    for number, knot in enumerate(pieces.knots[fit.group].tolist(), 1):
        place, (low, high) = fit.quantity(f"knot_{number}"), fit.x_range
        interval = (max(place.low, low), min(place.high, high)) if pieces.searched and place.high >= place.low else None
        yield plugin.VerticalLine(knot, name, interval)
