"""Curves with one bend: growth, decay and saturation."""

from collections.abc import Iterator

import numpy as np

from curvewise import plugin
from curvewise_plugins.nls.mechanism import (
    FASTEST,
    LARGEST_EXPONENT,
    LN2,
    SLOWEST,
    Axis,
    Grid,
    Mechanism,
    Params,
    Quantities,
    Sizes,
    both_signs,
    geometric,
)
from curvewise_plugins.nls.phrases import (
    caveat,
    is_known,
    is_known_level,
    is_known_size,
    level_mark,
    levelling,
    place_mark,
    rises,
)

# `start` is the limit plus a gap, and a gap under e to minus this power of the data's would be lost to rounding.
MOST_CANCELLATION = 10.0


def decay_rates(axis: Axis, count: int) -> plugin.Array:
    return geometric(0.1 / axis.span, 4 / axis.first_step, count)


def decay_limits(axis: Axis) -> tuple[float, float]:
    return SLOWEST / axis.span, min(FASTEST / axis.first_step, LARGEST_EXPONENT / (abs(axis.x[0]) or 1e-300))


def percent(name: str, log_ratio: float) -> dict[str, float]:
    """Nothing, if it is too large to hold, as when one unit of x is far longer than the data."""
    return {name: 100 * np.expm1(log_ratio)} if log_ratio < LARGEST_EXPONENT else {}


def in_percent(fit: plugin.GroupFit, log_ratio: plugin.Estimate) -> str:
    value, low, high = (100 * np.expm1([log_ratio.value, log_ratio.low, log_ratio.high])).tolist()
    return fit.words.difference(plugin.Estimate(value, np.nan, low, high), "%")


class Asymptotic(Mechanism):
    title = "Approach to a limit"
    formula = "limit + (start - limit)*exp(-rate*x)"
    at_zero: tuple[str, ...] = ("start",)
    quick = True

    def start(self, data: plugin.Data) -> Grid:
        axis = Axis.of(data)
        return {"rate": np.append(decay_rates(axis, 24), SLOWEST / axis.span / 2)}

    def sizes(self, axis: Axis) -> Sizes:
        return {"rate": decay_limits(axis)}

    def can_be_written(self, params: Params, axis: Axis) -> bool:
        return bool(-MOST_CANCELLATION < params["rate"] * axis.x[0] < LARGEST_EXPONENT / 2)

    def quantities(self, params: Params) -> Quantities:
        return {"half_life": plugin.Quantity(LN2 / params["rate"], testable=False)}

    def read(self, fit: plugin.GroupFit) -> Iterator[str]:
        words, half_life = fit.words, fit.quantity("half_life")
        yield levelling(fit, "limit")
        if not is_known_level(fit, "limit"):
            return
        if is_known_size(half_life):
            yield f"The gap to the limit halves whenever {words.x} goes up by {words.x_by(half_life)}: the half-life."
        elif is_known(half_life):
            yield "The change is over too soon for these data to measure its half-life."

    def marks(self, fit: plugin.GroupFit) -> Iterator[plugin.Mark]:
        yield from level_mark(fit, "limit")
        half_life = fit.quantity("half_life")
        if is_known_size(half_life) and fit.is_supported(x := fit.x_range[0] + half_life.value):
            yield plugin.Point(x, fit.predict([x])[0].value, "one half-life")


class Saturating(Asymptotic):
    title = "Rise from zero to a limit"
    formula = "limit*(1 - exp(-rate*x))"
    needs_zero = True
    at_zero = ()

    def start(self, data: plugin.Data) -> Grid:
        return {"rate": geometric(*self.sizes(Axis.of(data))["rate"], 40)}

    def sizes(self, axis: Axis) -> Sizes:
        return {"rate": (SLOWEST / axis.positive[-1], FASTEST / 2 / axis.positive[0])}

    def can_be_written(self, params: Params, axis: Axis) -> bool:
        return True


class Exponential(Mechanism):
    title = "Exponential growth or decay"
    formula = "start*exp(rate*x)"
    at_zero = ("start",)

    def start(self, data: plugin.Data) -> Grid:
        return {"rate": np.append(both_signs(decay_rates(Axis.of(data), 16)), 0)}

    def can_be_written(self, params: Params, axis: Axis) -> bool:
        return bool(abs(params["rate"] * axis.x[0]) < LARGEST_EXPONENT)

    def quantities(self, params: Params) -> Quantities:
        rate = params["rate"]
        time = plugin.Quantity(LN2 / np.abs(rate), testable=False)
        # Past a rate of zero there is no doubling time, so that end of its interval is open.
        return {"doubling_time" if rate > 0 else "half_life": time, **percent("percent_per_unit", rate)}

    def read(self, fit: plugin.GroupFit) -> Iterator[str]:
        words, rate = fit.words, fit.coefficient("rate")
        if not is_known_size(rate):
            yield "These data do not determine the rate of growth or decay."
            return
        verb, name = ("doubles", "doubling_time") if rate.value > 0 else ("halves", "half_life")
        yield f"On this curve {words.y} {verb} whenever {words.x} goes up by {words.x_by(fit.quantity(name))}."
        yield f"The curve is {in_percent(fit, rate * words.step())} for {words.each_step()}."

    def marks(self, fit: plugin.GroupFit) -> Iterator[plugin.Mark]:
        rate = fit.coefficient("rate")
        grows = rate.value > 0
        x = fit.x_range[grows] - LN2 / (rate.value or np.nan)
        if is_known_size(rate) and fit.is_supported(x):
            yield plugin.Point(x, fit.predict([x])[0].value, "half the last value" if grows else "one half-life")


class Accelerating(Mechanism):
    """The mirror of `Asymptotic`. Without it, growth that never slows is best fitted by the foot of an S-curve."""

    title = "Accelerating curve"
    formula = "baseline + gap*exp(rate*x)"
    at_zero = ("gap",)
    quick = True

    def start(self, data: plugin.Data) -> Grid:
        axis = Axis.of(data).mirrored()
        return {"rate": np.append(decay_rates(axis, 24), SLOWEST / axis.span / 2)}

    def sizes(self, axis: Axis) -> Sizes:
        return {"rate": decay_limits(axis.mirrored())}

    def can_be_written(self, params: Params, axis: Axis) -> bool:
        return bool(params["rate"] * np.abs(axis.x).max() < LARGEST_EXPONENT / 2)

    def quantities(self, params: Params) -> Quantities:
        return {"doubling_time": plugin.Quantity(LN2 / params["rate"], testable=False)}

    def read(self, fit: plugin.GroupFit) -> Iterator[str]:
        words, time = fit.words, fit.quantity("doubling_time")
        if is_known_size(time) and is_known_level(fit, "baseline"):
            side = "above" if rises(fit) else "below"
            yield (
                f"On this curve the distance of {words.y} {side} its baseline doubles whenever {words.x} goes up by "
                f"{words.x_by(time)}."
            )
        yield levelling(fit, "baseline", early=True)

    def marks(self, fit: plugin.GroupFit) -> Iterator[plugin.Mark]:
        yield from level_mark(fit, "baseline", "baseline")


class Biexponential(Mechanism):
    title = "Fast and slow decay"
    formula = "a1*exp(-rate1*x) + a2*exp(-rate2*x)"
    at_zero = ("a1", "a2")

    def start(self, data: plugin.Data) -> Grid:
        rates = decay_rates(Axis.of(data), 20)
        return {"rate1": rates, "rate2": rates / 3}

    def sizes(self, axis: Axis) -> Sizes:
        return dict.fromkeys(("rate1", "rate2"), decay_limits(axis))

    def canonical(self, params: Params) -> Params:
        if params["rate1"] >= params["rate2"]:
            return {}
        return {"a1": params["a2"], "rate1": params["rate2"], "a2": params["a1"], "rate2": params["rate1"]}

    def can_be_written(self, params: Params, axis: Axis) -> bool:
        return bool(abs(params["rate1"] * axis.x[0]) < LARGEST_EXPONENT / 2)

    def quantities(self, params: Params) -> Quantities:
        return {f"half_life{i}": plugin.Quantity(LN2 / params[f"rate{i}"], testable=False) for i in (1, 2)}

    def read(self, fit: plugin.GroupFit) -> Iterator[str]:
        words = fit.words
        fast, slow = sorted((fit.quantity(f"half_life{i}") for i in (1, 2)), key=lambda each: each.value)
        for speed, half_life in (("fast", fast), ("slow", slow)):
            if is_known_size(half_life):
                yield f"The {speed} part halves whenever {words.x} goes up by {words.x_by(half_life)}."
            else:
                yield f"The half-life of the {speed} part is not determined by these data."
        if fast.high >= slow.low:
            yield "The two rates cannot be told apart, so one exponential may be enough."

    def marks(self, fit: plugin.GroupFit) -> Iterator[plugin.Mark]:
        details = fit.curve.details
        params, x = details.parameters(fit.group), np.linspace(*fit.x_range, 100)
        if is_known(fit.quantity("half_life1")) and params["a1"] * params["a2"] > 0:
            yield plugin.Line(x, params["a2"] * np.exp(-params["rate2"] * (x - details.origin)), "slow part")

    def is_evident(self, fit: plugin.GroupFit) -> bool:
        return super().is_evident(fit) or bool(fit.turning_points)


class Power(Mechanism):
    title = "Power law"
    formula = "scale*x^exponent"
    needs_zero = True

    def start(self, data: plugin.Data) -> Grid:
        positive = Axis.of(data).positive
        steepest = 20 / min(np.log(positive[-1] / positive[0]) or 1, 2)
        return {"exponent": both_signs(geometric(0.02, steepest, 20))}

    def can_be_written(self, params: Params, axis: Axis) -> bool:
        return bool(abs(params["exponent"] * np.log(axis.positive[-1])) < 2 * LARGEST_EXPONENT)

    def quantities(self, params: Params) -> Quantities:
        return percent("percent_per_doubling", LN2 * params["exponent"])

    def read(self, fit: plugin.GroupFit) -> Iterator[str]:
        words, exponent = fit.words, fit.coefficient("exponent")
        if not is_known(exponent):
            yield "These data do not determine the exponent."
            return
        subject = words.y if fit.coefficient("scale").value > 0 else f"the size of {words.y}"
        yield f"Each doubling of {words.x} is associated with {subject} being {in_percent(fit, exponent * LN2)}."

    def marks(self, fit: plugin.GroupFit) -> Iterator[plugin.Mark]:
        x = fit.x_range[1] / 2
        if fit.is_supported(x):
            yield plugin.Point(x, fit.predict([x])[0].value, "one doubling from the end")


class MichaelisMenten(Mechanism):
    title = "Michaelis–Menten"
    formula = "vmax*x/(km + x)"
    needs_zero = True
    quick = True

    def start(self, data: plugin.Data) -> Grid:
        positive = Axis.of(data).positive
        return {"km": np.append(geometric(positive[0] / 30, positive[-1] * 30, 30), [1e-300, 1e300])}

    def sizes(self, axis: Axis) -> Sizes:
        return {"km": (axis.positive[0] * SLOWEST**2, axis.positive[-1] / SLOWEST**2)}

    def quantities(self, params: Params) -> Quantities:
        return {"ec90": plugin.Quantity(9 * params["km"], testable=False)}

    def read(self, fit: plugin.GroupFit) -> Iterator[str]:
        words, km = fit.words, fit.coefficient("km")
        yield levelling(fit, "vmax")
        if is_known_size(km) and is_known_level(fit, "vmax"):
            yield f"The curve reaches half of its limit where {words.x} is {words.x_at(km)}{caveat(fit, km.value)}."

    def marks(self, fit: plugin.GroupFit) -> Iterator[plugin.Mark]:
        yield from level_mark(fit, "vmax")
        yield from place_mark(fit, fit.coefficient("km"), "half of the limit")
