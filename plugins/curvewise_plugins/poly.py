"""Polynomials: a quadratic has one bend, a cubic two. Lower powers are always kept."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import comb
from typing import Annotated, Literal

import numpy as np

from curvewise import plugin

NAMES: dict[int | str, str] = {2: "Quadratic", 3: "Cubic", 4: "Quartic", "auto": "Polynomial of chosen degree"}
HIGHEST_CHOSEN = 6
# Past this many digits lost to cancellation, the equation is written about the middle of x.
MOST_DIGITS_LOST = 5


@dataclass(frozen=True)
class Options:
    degree: Annotated[
        int | Literal["auto"],
        plugin.Option("The highest power of x; auto chooses by BIC", 1, 15, flexibility=(1, 2, 3, 4, 5, 6, 8, 10, 12)),
    ] = 2
    center: Annotated[bool, plugin.Option("Report coefficients for x minus its mean. The curve is the same")] = False


@plugin.hookimpl
def describe() -> plugin.Family:
    suits = "One or two gentle bends, such as a rise to a peak and a fall after it."
    return plugin.Family("Polynomial", suits, Options, plugin.CAPABILITIES)


@plugin.hookimpl
def label(options: Options) -> str:
    return NAMES.get(options.degree, f"Polynomial of degree {options.degree}") + (", centred" if options.center else "")


@plugin.hookimpl
def candidates() -> list[Options]:
    return [Options(2), Options(3)]


@plugin.hookimpl
def fit(data: plugin.Data, options: Options) -> plugin.Curve:
    origin = float(np.average(data.x, weights=data.counts)) if options.center else 0.0
    if options.degree != "auto":
        return polynomial(data, options.degree, origin)
    summary = plugin.summarise(data)
    best = plugin.best_by_bic(summary, lambda degree: polynomial(summary, degree, origin), range(1, HIGHEST_CHOSEN + 1))
    return polynomial(data, best, origin)


def polynomial(data: plugin.Data, degree: int, origin: float) -> plugin.Curve:
    """Solved in powers of x scaled to (−1, 1), as raw powers of a year lose every digit; reported in x's units."""
    low, high = data.x_range
    middle, half = (low + high) / 2, (high - low) / 2 or 1.0
    powers, offset = range(degree + 1), np.float64(origin - middle) / half
    to_terms = [[comb(j, i) * offset ** max(j - i, 0) / np.float64(half) ** i for j in powers] for i in powers]
    basis = plugin.Basis(
        lambda x: np.asarray(np.polynomial.polynomial.polyvander((x - middle) / half, degree), float),
        ["intercept", *power_names("x", degree)],
        to_terms=np.array(to_terms),
        expressions=["1", *power_names(f"(x - {origin!r})" if origin else "x", degree)],
    )
    curve = replace(plugin.least_squares(data, basis), shape="straight" if degree == 1 else "curved", details=degree)
    if degree * np.log10(1 + abs(offset)) > MOST_DIGITS_LOST:
        return replace(curve, formula=lambda group: polynomial(data, degree, middle).formula(group))  # type: ignore[misc]
    return curve


def power_names(base: str, degree: int) -> list[str]:
    return [base, *(f"{base}^{power}" for power in range(2, degree + 1))]


@plugin.hookimpl
def interpret(fit: plugin.GroupFit, options: Options) -> Iterator[str]:
    words, degree = fit.words, fit.curve.details
    if options.degree == "auto":
        yield plugin.Aside(f"Degree {degree} balances fit and simplicity best (by BIC).")
    if len(fit.distinct_x) <= degree + 1:
        return  # it only joins the means, which core says
    if degree == 2:
        bend = fit.coefficient("x^2")
        if not bend.excludes_zero:
            yield "There is no clear evidence of a bend: a straight line would fit about as well."
        elif fit.data.distribution == "normal":
            side, slope = ("downward (concave)", "lower") if bend.value < 0 else ("upward (convex)", "higher")
            yield f"The curve bends {side}: its slope gets steadily {slope} as {words.x} increases."
    for x in tangent_places(fit):
        rate = words.y_by(fit.slope([x])[0] * words.step())
        yield plugin.Aside(f"{words.start(words.where(x))}, the slope is {rate} for {words.each_step()}.")


@plugin.hookimpl
def plot(fit: plugin.GroupFit) -> Iterator[plugin.Mark]:
    if len(fit.distinct_x) <= fit.curve.details + 1:
        return
    for kind, turn in fit.clear_turning_points:
        if fit.is_supported(turn.value):
            height = fit.predict([turn.value])[0].value
            yield plugin.Point(turn.value, height, "peak" if kind == "maximum" else "low point")
    reach = np.array([-0.08, 0.08]) * np.ptp(fit.x_range)
    for x in tangent_places(fit):
        ends = np.clip(x + reach, *fit.x_range)
        yield plugin.Line(ends, fit.predict([x])[0].value + fit.slope([x])[0].value * (ends - x), "tangent")


def tangent_places(fit: plugin.GroupFit) -> list[float]:
    """A low and a high x that the data really hold."""
    places = np.quantile(fit.distinct_x, [0.15, 0.85], method="nearest").tolist()
    return list(places) if fit.curve.details > 1 else places[:1]
