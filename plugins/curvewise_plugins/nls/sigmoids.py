"""S-shaped curves, which go from one level to another."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from curvewise import plugin
from curvewise_plugins.nls.mechanism import (
    FASTEST,
    LN2,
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

# A logistic goes from 10% to 90% of its rise in this many of its own lengths.
TENTH_TO_NINE_TENTHS = float(np.log(81))
# Gentler than this across the data, an S is a straight line.
GENTLEST = 1e-2
# A power of x falls off slowly, so a dose must be very far outside the data before it stops mattering.
FARTHEST_DOSE = 1e15
# A halfway point is pinned down when the rows go on for this many widths of its interval on each side.
PINNED = 2


def midpoints(axis: Axis, count: int = 16) -> plugin.Array:
    return np.append(axis.places(count), [axis.x[0] - axis.span / 4, axis.x[-1] + axis.span / 4])


def steepnesses(axis: Axis) -> plugin.Array:
    first, third = axis.at(np.array([0.25, 0.75]))
    return geometric(1.5 / axis.span, min(4 * len(axis.x), 50) / (2 * (third - first) or 1), 6)


def steepness_limits(axis: Axis) -> tuple[float, float]:
    return GENTLEST / axis.span, FASTEST / max(axis.gap, axis.span * 1e-4)


def in_logs(axis: Axis) -> Axis:
    return Axis(np.log(axis.positive))


def place(value: float) -> plugin.Quantity:
    return plugin.Quantity(value, testable=False, on_x=True)


class Sigmoid(Mechanism):
    """It is read by its levels, by the place where it is halfway between them, and by how steep it is."""

    on_x: tuple[str, ...] = ("midpoint",)
    signed: str | None = "rate"
    levels: tuple[str, ...] = ("bottom", "top")
    """The levels at low and at high x, when the rate is positive. One alone means that the other is zero."""
    middle_name = "halfway at"

    def start(self, data: plugin.Data) -> Grid:
        axis = Axis.of(data)
        return {"rate": both_signs(steepnesses(axis)), "midpoint": midpoints(axis)}

    def sizes(self, axis: Axis) -> Sizes:
        return {"rate": steepness_limits(axis)}

    def halfway(self, fit: plugin.GroupFit) -> plugin.Estimate:
        return fit.quantity("halfway")

    def read(self, fit: plugin.GroupFit) -> Iterator[str]:
        if self.has_middle(fit):
            change = "rise" if rises(fit) else "fall"
            yield self.middle(fit, change)
            yield from self.steepness(fit, change)
        else:
            yield plugin.Aside("These data do not pin down enough of the S shape to say where its halfway point is.")
        forward = self.signed is None or fit.coefficient(self.signed).value > 0
        for term in self.levels if forward else self.levels[::-1]:
            yield levelling(fit, term, early=(term == self.levels[-1]) != forward)

    def middle(self, fit: plugin.GroupFit, change: str) -> str:
        words, halfway = fit.words, self.halfway(fit)
        where = words.x_at(halfway) + caveat(fit, halfway.value)
        return f"Half of the {change} in {words.y} is done where {words.x} is {where}."

    def steepness(self, fit: plugin.GroupFit, change: str) -> Iterator[str]:
        words, width = fit.words, fit.quantity("transition_width")
        if is_known_size(width):
            yield f"The middle 80% of the {change} takes place as {words.x} goes up by {words.x_by(width)}."
        else:
            yield f"These data do not determine how steep the {change} is."

    def marks(self, fit: plugin.GroupFit) -> Iterator[plugin.Mark]:
        for term in self.levels:
            yield from level_mark(fit, term, term)
        if self.has_middle(fit):
            halfway = self.halfway(fit)
            yield from place_mark(fit, halfway, f"{self.middle_name} {fit.words.x_at(halfway.value)}")

    def spaced(self, fit: plugin.GroupFit, places: list[float]) -> plugin.Array:
        """Places on the scale along which the curve is an S."""
        return np.array(places)

    def has_middle(self, fit: plugin.GroupFit) -> bool:
        """Whether the rows pin it down by themselves, or else show both of the levels that it lies between."""
        if not is_known(halfway := self.halfway(fit)):
            return False
        before, width, after = np.diff(self.spaced(fit, [fit.x_range[0], halfway.low, halfway.high, fit.x_range[1]]))
        return min(before, after) > PINNED * width or all(is_known_level(fit, term) for term in self.levels)


def transition(tenth: float, nine_tenths: float, rate: float) -> plugin.Quantity:
    """The distance along x between two places that are given in the curve's own lengths."""
    return plugin.Quantity((nine_tenths - tenth) / np.abs(rate), testable=False)


class Logistic3(Sigmoid):
    title = "S-curve from zero (logistic)"
    formula = "top/(1 + exp(-rate*(x - midpoint)))"
    levels: tuple[str, ...] = ("top",)

    def quantities(self, params: Params) -> Quantities:
        middle, width = place(params["midpoint"]), transition(0, TENTH_TO_NINE_TENTHS, params["rate"])
        return {"halfway": middle, "inflection": middle, "transition_width": width}


class Logistic4(Logistic3):
    title = "S-curve (logistic)"
    formula = "bottom + (top - bottom)/(1 + exp(-rate*(x - midpoint)))"
    levels = ("bottom", "top")
    quick = True

    def start(self, data: plugin.Data) -> Grid:
        axis = Axis.of(data)
        return {"rate": steepnesses(axis), "midpoint": midpoints(axis)}

    def canonical(self, params: Params) -> Params:
        return upright(params, "rate")


def upright(params: Params, rate: str) -> Params:
    """Swapping the levels and the rate's sign gives the same curve."""
    if params["top"] >= params["bottom"]:
        return {}
    return {"bottom": params["top"], "top": params["bottom"], rate: -params[rate]}


class Logistic5(Sigmoid):
    title = "Lopsided S-curve (5-parameter logistic)"
    formula = "bottom + (top - bottom)/(1 + exp(-rate*(x - midpoint)))^asymmetry"

    def start(self, data: plugin.Data) -> Grid:
        # Its mirror image is another curve, with top below bottom, so the rate must start with the data's own sign.
        axis = Axis.of(data)
        trend = np.cov(np.searchsorted(axis.x, data.x), data.y, aweights=data.weights, bias=True)[0, 1]
        rates = np.copysign(steepnesses(axis), trend)
        return {"rate": rates, "midpoint": midpoints(axis), "asymmetry": geometric(0.2, 5, 5)}

    def sizes(self, axis: Axis) -> Sizes:
        return {"rate": steepness_limits(axis), "asymmetry": (1e-3, 1e4)}

    def quantities(self, params: Params) -> Quantities:
        rate, midpoint, asymmetry = params["rate"], params["midpoint"], params["asymmetry"]
        tenth, half, nine_tenths = -np.log(np.expm1(-np.log([0.1, 0.5, 0.9]) / asymmetry))
        return {
            "halfway": place(midpoint + half / rate),
            "inflection": place(midpoint + np.log(asymmetry) / rate),
            "transition_width": transition(tenth, nine_tenths, rate),
        }


class Gompertz(Sigmoid):
    title = "Gompertz growth"
    formula = "limit*exp(-exp(-rate*(x - midpoint)))"
    levels = ("limit",)

    def quantities(self, params: Params) -> Quantities:
        rate, midpoint = params["rate"], params["midpoint"]
        tenth, half, nine_tenths = -np.log(-np.log([0.1, 0.5, 0.9]))
        return {
            "halfway": place(midpoint + half / rate),
            "inflection": place(midpoint),
            "transition_width": transition(tenth, nine_tenths, rate),
        }


class Hill(Sigmoid):
    title = "Dose–response (Hill)"
    formula = "bottom + (top - bottom)/(1 + (ec50/x)^hill)"
    needs_zero = True
    on_x = ("ec50",)
    signed = "hill"
    middle_name = "EC50"
    quick = True

    def start(self, data: plugin.Data) -> Grid:
        logs = in_logs(Axis.of(data))
        return {"ec50": np.exp(midpoints(logs)), "hill": steepnesses(logs)}

    def sizes(self, axis: Axis) -> Sizes:
        return {"ec50": dose_limits(axis), "hill": steepness_limits(in_logs(axis))}

    def canonical(self, params: Params) -> Params:
        return upright(params, "hill")

    def quantities(self, params: Params) -> Quantities:
        ec50, factor = params["ec50"], 9 ** (1 / np.abs(params["hill"]))
        fold = plugin.Quantity(factor**2, testable=False)
        doses = {"ec10": ec50 / factor, "ec50": ec50, "ec90": ec50 * factor}
        return {name: replace(place(dose), positive=True) for name, dose in doses.items()} | {"fold_range": fold}

    def halfway(self, fit: plugin.GroupFit) -> plugin.Estimate:
        ec50 = fit.coefficient("ec50")
        return ec50 if is_known_size(ec50) else plugin.Estimate(np.nan)

    def spaced(self, fit: plugin.GroupFit, places: list[float]) -> plugin.Array:
        logs: plugin.Array = np.log(np.maximum(places, Axis(fit.distinct_x).positive[0]))
        return logs

    def middle(self, fit: plugin.GroupFit, change: str) -> str:
        words, ec50 = fit.words, self.halfway(fit)
        where = words.x_at(ec50) + caveat(fit, ec50.value)
        said = f"The EC50, the {words.x} at which half of the {change} in {words.y} is done, is {where}."
        return said + self._potency(fit)

    def _potency(self, fit: plugin.GroupFit) -> str:
        """Curves can differ while their EC50s do not, and a reader would take the one for the other."""
        if not fit.group or not self.has_middle(first := replace(fit, group=0)):
            return ""
        ratio = fit.ratio("ec50", versus=0)
        if not ratio.high > ratio.low > 0:  # it is shared, fixed or open
            return ""
        doubt = ", so the two could be the same" * (ratio.low < 1 < ratio.high)
        return f" That is the EC50 of {first.name} multiplied by {fit.words.amount(ratio)}{doubt}."

    def steepness(self, fit: plugin.GroupFit, change: str) -> Iterator[str]:
        words = fit.words
        if is_known_size(fit.coefficient("hill")) and is_known_size(fold := fit.quantity("fold_range")):
            yield f"The middle 80% of the {change} takes place as {words.x} is multiplied by {words.amount(fold)}."
        else:
            yield f"These data do not determine how steep the {change} is."


def dose_limits(axis: Axis) -> tuple[float, float]:
    return axis.positive[0] / FARTHEST_DOSE, axis.positive[-1] * FARTHEST_DOSE


class Weibull(Sigmoid):
    title = "Weibull growth"
    formula = "limit - drop*exp(-(x/scale)^shape)"
    needs_zero = True
    on_x = ()
    signed = None
    levels = ("limit",)

    def start(self, data: plugin.Data) -> Grid:
        logs = in_logs(Axis.of(data))
        return {"scale": np.exp(midpoints(logs)), "shape": steepnesses(logs)}

    def sizes(self, axis: Axis) -> Sizes:
        return {"scale": dose_limits(axis), "shape": steepness_limits(in_logs(axis))}

    def quantities(self, params: Params) -> Quantities:
        scale, shape = params["scale"], params["shape"]
        tenth, half, nine_tenths = scale * np.array([-np.log(0.9), LN2, -np.log(0.1)]) ** (1 / shape)
        found = {"halfway": place(half), "transition_width": transition(tenth, nine_tenths, 1.0)}
        return found | ({"inflection": place(scale * (1 - 1 / shape) ** (1 / shape))} if shape > 1 else {})
