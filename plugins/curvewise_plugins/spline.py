"""Regression splines: polynomial pieces that join smoothly at knots, fitted with no penalty."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from math import factorial
from typing import Annotated, Literal

import numpy as np

from curvewise import plugin
from curvewise.plugin import Array

DEFAULT_DF, HIGHEST_CHOSEN = 4, 15
# Truncated powers cancel each other. Past this many digits lost, an equation would not reproduce the curve.
MOST_DIGITS_LOST = 8


@dataclass(frozen=True)
class Options:
    basis: Annotated[
        Literal["natural", "bspline"], plugin.Option("A natural spline straightens at its ends, and is steadier there")
    ] = "natural"
    knots: Annotated[
        tuple[float, ...] | None, plugin.Option("Where the pieces join, inside the range of x", on_x=True)
    ] = None
    df: Annotated[
        int | Literal["auto"] | None,
        plugin.Option(
            "In place of knots, the degrees of freedom besides the constant: 4 if empty; auto uses BIC",
            1,
            60,
            flexibility=(1, 2, 3, 4, 6, 8, 12, 16, 24, 36),
        ),
    ] = None
    degree: Annotated[int, plugin.Option("The degree of a B-spline's pieces. A natural spline's is 3", 1, 5)] = 3

    @property
    def least_df(self) -> int:
        """The degrees of freedom with no knots inside the range. Each knot adds one."""
        return 1 if self.basis == "natural" else self.degree


@plugin.hookimpl
def describe() -> plugin.Family:
    suits = "A smooth curve with several bends, when you want to set its flexibility yourself."
    return plugin.Family("Spline", suits, Options, plugin.CAPABILITIES)


@plugin.hookimpl
def label(options: Options) -> str:
    name = "Natural spline" if options.basis == "natural" else "B-spline"
    name += f" of degree {options.degree}" if options.degree != 3 else ""
    if options.knots:
        return f"{name}, {len(options.knots)} given knot{'s' * (len(options.knots) > 1)}"
    return name if options.df is None else f"{name}, {'chosen' if options.df == 'auto' else options.df} df"


@plugin.hookimpl
def fit(data: plugin.Data, options: Options) -> plugin.Curve:
    if options.basis == "natural" and options.degree != 3:
        raise plugin.CurvewiseError('A natural spline is cubic. For another degree, set basis to "bspline".')
    if options.knots:
        if options.df is not None:
            raise plugin.CurvewiseError("A spline takes knots or df, not both. Clear one of them.")
        return _spline(data, _given_knots(data, np.unique(options.knots)), options)

    def with_df(rows: plugin.Data, df: int) -> plugin.Curve:
        return _spline(rows, _quantile_knots(rows, df - options.least_df), options)

    if options.df == "auto":
        summary, choices = plugin.summarise(data), range(options.least_df, HIGHEST_CHOSEN + 1)
        return with_df(data, plugin.best_by_bic(summary, lambda df: with_df(summary, df), choices))
    if options.df is not None and options.df < options.least_df:
        raise plugin.CurvewiseError(f"A B-spline of degree {options.degree} needs df of at least {options.degree}.")
    return with_df(data, options.df or max(DEFAULT_DF, options.least_df + 1))


def _given_knots(data: plugin.Data, inner: Array) -> list[Array]:
    """Each group's knots, ends included. The groups share them, unless one stops short of a knot."""
    low, high = data.x_range
    if inner[0] <= low or inner[-1] >= high:
        ends = "" if data.x_is_date else f", between {low:.10g} and {high:.10g}"
        raise plugin.NotApplicable(f"its knots must lie inside the range of {data.x_name}{ends}")
    if _all_groups_cover(data, inner):
        return [np.r_[low, inner, high]] * data.n_groups
    ranges = [group.x_range for group in data.by_group()]
    return [np.r_[first, inner[(inner > first) & (inner < last)], last] for first, last in ranges]


def _quantile_knots(data: plugin.Data, count: int) -> list[Array]:
    """Knots with equal numbers of rows between them, as in R; or with equal numbers of values, if ties merge those."""
    shares = np.arange(count + 2) / (count + 1)
    knots = plugin.x_quantiles(data, shares)
    if not (knots[1:] > knots[:-1]).all():
        knots = np.quantile(np.unique(data.x), shares)
        knots[[0, -1]] = data.x_range
    if _all_groups_cover(data, knots[1:-1]):
        return [knots] * data.n_groups
    return [_quantile_knots(group, count)[0] for group in data.by_group()]


def _all_groups_cover(data: plugin.Data, inner: Array) -> bool:
    if data.n_groups == 1 or not len(inner):
        return True
    return all(
        len(group.x) and group.x_range[0] < inner[0] <= inner[-1] < group.x_range[1] for group in data.by_group()
    )


@dataclass(frozen=True, eq=False)
class _Splines:
    """One group's basis: mixes of the B-splines on its knots."""

    knots: Array
    degree: int
    mixes: Array

    @property
    def padded(self) -> Array:
        return np.concatenate([self.knots[:1]] * self.degree + [self.knots] + [self.knots[-1:]] * self.degree)

    def formula(self, weights: Array) -> str:
        """Each knot adds a power of (x − knot) beyond it, as large as the jump there in that derivative."""
        from scipy.interpolate import BSpline

        spline, knots = BSpline(self.padded, self.mixes @ weights, self.degree), self.knots.tolist()
        sizes, parts = [float(spline(knots[0])), float(spline(knots[0], nu=1))], ["1", f"({_past(knots[0])})"]
        # Outside the ends the curve is straight, so the ends switch the higher powers on and off.
        for index, knot in enumerate(knots):
            is_end = index in (0, len(knots) - 1)
            for power in range(2 if is_end else self.degree, self.degree + 1):
                after = spline(knot, nu=power) if index < len(knots) - 1 else 0
                before = spline(knots[index - 1] if power == self.degree else knot, nu=power) if index else 0
                if power != 2 or len(weights) == len(self.mixes):  # a natural spline's ends have no curvature
                    sizes.append(float(after - before) / factorial(power))
                    parts.append(f"max({_past(knot)}, 0)" + f"^{power}" * (power > 1))
        return plugin.weighted_sum(np.array(sizes), parts)


def _past(knot: float) -> str:
    return f"x - {knot!r}" if knot > 0 else f"x + {-knot!r}" if knot else "x"


def _splines(knots: Array, options: Options) -> _Splines:
    if knots[0] == knots[-1]:
        raise plugin.NotApplicable("it needs more distinct x values than these rows have")
    plain = _Splines(knots, options.degree, np.eye(len(knots) + options.degree - 1))
    if options.basis == "bspline":
        return plain
    # With the first three control points in line, and the last three, the ends have no curvature.
    slopes = np.diff(plain.mixes, axis=0) / np.diff(plugin.control_points(plain.padded - knots[0]))[:, None]
    bends = np.diff(slopes, axis=0)[[0, -1]]
    heights = plugin.b_splines(plain.padded, 3, plain.mixes)(knots)
    conditions = np.vstack([heights, bends / np.abs(bends).max(axis=1, keepdims=True)])
    return replace(plain, mixes=np.linalg.inv(conditions)[:, : len(knots)])


def _spline(data: plugin.Data, knots: list[Array], options: Options) -> plugin.Curve:
    """A natural spline's coefficients are its heights at the knots. A B-spline's are the weights of its functions."""
    splines = [_splines(each, options) for each in knots]

    def basis(own: _Splines) -> plugin.Basis:
        terms = [f"weight_{index + 1}" for index in range(len(own.mixes))]
        if options.basis == "natural":
            terms = ["height_start", *(f"height_knot_{index}" for index in range(1, len(own.knots) - 1)), "height_end"]
        return plugin.spline_basis(partial(plugin.b_splines, own.padded, own.degree), own.mixes, terms)

    curve = plugin.least_squares(data, [basis(own) for own in splines])

    def formula(group: int) -> str:
        return splines[group].formula(np.array([each.estimate for each in curve.coefficients if each.group == group]))

    digits_lost = options.degree * max(np.log10((each[-1] - each[0]) / np.diff(each).min()) for each in knots)
    return replace(
        curve,
        coefficients=tuple(replace(each, testable=each.group is None) for each in curve.coefficients),
        formula=formula if digits_lost <= MOST_DIGITS_LOST else None,
        breaks=tuple(sorted({float(knot) for each in knots for knot in each[1:-1]})) if options.degree == 1 else (),
        shape="straight" if all(own.mixes.shape[1] == 2 for own in splines) else "curved",
        details=[each[1:-1].tolist() for each in knots],
    )


@plugin.hookimpl
def interpret(fit: plugin.GroupFit, options: Options) -> Iterator[str]:
    words, knots = fit.words, fit.curve.details[fit.group]
    if not knots:
        yield plugin.Aside("The spline has no knots inside the data, so it is one piece.")
        return
    places = plugin.listed([words.x_at(knot) for knot in knots], most=8)
    chosen = "Those places were given" if options.knots else "Those places only share out the rows"
    yield plugin.Aside(
        f"The curve is made of {len(knots) + 1} pieces that join where {words.x} is {places}. "
        f"{chosen}: they are not evidence that anything changes there."
    )
    if options.df == "auto":
        yield f"Having {len(knots) + 1} pieces balances fit and simplicity best (by BIC)."


@plugin.hookimpl
def plot(fit: plugin.GroupFit) -> Iterator[plugin.Mark]:
    for knot in fit.curve.details[fit.group]:
        yield plugin.VerticalLine(knot, "knot")
