"""Curves that rise and fall again."""

from abc import abstractmethod
from collections.abc import Iterator

import numpy as np

from curvewise import plugin
from curvewise_plugins.nls.mechanism import (
    FASTEST,
    LN2,
    SLOWEST,
    Axis,
    Grid,
    Mechanism,
    Params,
    Quantities,
    Sizes,
    geometric,
)
from curvewise_plugins.nls.phrases import caveat, is_known, is_known_size, level_mark, place_mark

# Rates that meet are kept this share apart, since any nearer their difference would be mostly rounding.
CLOSEST_RATES = 1e-3


class Peak(Mechanism):
    @abstractmethod
    def summit(self, fit: plugin.GroupFit) -> plugin.Estimate: ...

    def is_evident(self, fit: plugin.GroupFit) -> bool:
        """The search finds the tallest bump in any noise, and the largest of n normal errors is about √(2 ln n)."""
        summit = float(np.clip(self.summit(fit).value, *fit.x_range))
        needed = 1 + np.sqrt(2 * np.log(fit.data.n))
        return any(abs(rise.value) > needed * rise.std_error for rise in (fit.contrast(x, summit) for x in fit.x_range))


class Gaussian(Peak):
    title = "Bell-shaped peak (Gaussian)"
    formula = "baseline + height*exp(-((x - center)/width)^2/2)"
    on_x = ("center",)
    widths_at_half_height = float(np.sqrt(8 * LN2))
    area_factor = float(np.sqrt(2 * np.pi))

    def start(self, data: plugin.Data) -> Grid:
        axis = Axis.of(data)
        centers = axis.places(2 * min(len(axis.x), 50))
        narrowest = float(np.ptp(axis.at(np.array([0.25, 0.75]))) or 1) / min(len(axis.x), 60)
        return {"center": centers, "width": geometric(narrowest, axis.span, 8)}

    def sizes(self, axis: Axis) -> Sizes:
        return {"width": (max(axis.gap / 5, axis.span * 1e-6), axis.span * 100)}

    def quantities(self, params: Params) -> Quantities:
        return {
            "full_width": plugin.Quantity(self.widths_at_half_height * params["width"], testable=False),
            "area": plugin.Quantity(self.area_factor * params["width"] * params["height"], testable=False),
        }

    def summit(self, fit: plugin.GroupFit) -> plugin.Estimate:
        return fit.coefficient("center")

    def read(self, fit: plugin.GroupFit) -> Iterator[str]:
        words, center, height = fit.words, self.summit(fit), fit.coefficient("height")
        kind, side = ("peak", "above") if height.value > 0 else ("dip", "below")
        if not is_known(center):
            yield f"The data do not show both sides of a {kind}, so its position is not determined."
            return
        yield f"The {kind} is centred where {words.x} is {words.x_at(center)}{caveat(fit, center.value)}."
        baseline, width = fit.coefficient("baseline"), fit.quantity("full_width")
        if is_known(height) and is_known(baseline):
            size = words.y_by(height * np.sign(height.value))
            yield f"The {kind} reaches {size} {side} a baseline of {words.y_at(baseline)}."
        else:
            yield f"These data do not determine how far the {kind} reaches {side} its baseline."
        if is_known_size(width):
            yield f"Its width at half that height is {words.x_by(width)}."

    def marks(self, fit: plugin.GroupFit) -> Iterator[plugin.Mark]:
        yield from level_mark(fit, "baseline", "baseline")
        yield from place_mark(fit, self.summit(fit), "centre")


class Lorentzian(Gaussian):
    title = "Peak with long tails (Lorentzian)"
    formula = "baseline + height/(1 + ((x - center)/width)^2)"
    widths_at_half_height = 2.0
    area_factor = float(np.pi)


class OralDose(Peak):
    title = "Rise and decay (oral dose)"
    formula = "scale*(exp(-elimination*x) - exp(-absorption*x))"
    needs_zero = True
    quick = True

    def start(self, data: plugin.Data) -> Grid:
        axis = Axis.of(data)
        first = axis.positive[len(axis.positive) // 40]
        rates = geometric(0.05 / axis.positive[-1], 4 / first, 11)
        # The two lists interleave, since equal rates give no curve at all.
        return {"elimination": np.append(np.sqrt(rates[:-2] * rates[1:-1]), 1e-300), "absorption": rates}

    def sizes(self, axis: Axis) -> Sizes:
        slowest, fastest = SLOWEST / axis.positive[-1], FASTEST / axis.positive[0]
        return {"elimination": (slowest / 100, fastest / 2), "absorption": (slowest, fastest)}

    def canonical(self, params: Params) -> Params:
        scale, slow, fast = params["scale"], params["elimination"], params["absorption"]
        middle, gap = (slow + fast) / 2, fast - slow
        if abs(gap) < CLOSEST_RATES * middle:  # the curve is then scale·gap·x·e^(−middle·x), whatever the gap
            wider = CLOSEST_RATES * middle
            return {"scale": scale * gap / wider, "elimination": middle - wider / 2, "absorption": middle + wider / 2}
        return {} if gap > 0 else {"scale": -scale, "elimination": fast, "absorption": slow}

    def quantities(self, params: Params) -> Quantities:
        scale, slow, fast = params["scale"], params["elimination"], params["absorption"]
        peak_at = np.log(fast / slow) / (fast - slow)
        found = {
            "half_life": LN2 / slow,
            "peak_at": peak_at,
            "peak": scale * (np.exp(-slow * peak_at) - np.exp(-fast * peak_at)),
            "area": scale * (1 / slow - 1 / fast),
        }
        return {name: plugin.Quantity(value, testable=False, on_x=name == "peak_at") for name, value in found.items()}

    def summit(self, fit: plugin.GroupFit) -> plugin.Estimate:
        return fit.quantity("peak_at")

    def read(self, fit: plugin.GroupFit) -> Iterator[str]:
        words, half_life, area = fit.words, fit.quantity("half_life"), fit.quantity("area")
        if not is_known_size(half_life):
            yield f"The data do not show {words.y} falling back towards zero, so its half-life is not determined."
            return
        if self.summit(fit).value > fit.x_range[1]:
            yield f"The data end before the curve turns, so the half-life of {words.y} rests on the formula alone."
            return
        yield f"Well after the peak, {words.y} halves whenever {words.x} goes up by {words.x_by(half_life)}."
        if not is_known(fit.coefficient("absorption")):
            yield "The rise is over too soon for these data to measure the rate of absorption."
        elif not is_known(fit.coefficient("scale")):
            yield "The rates of absorption and elimination cannot be told apart."
        else:
            yield f"The whole area under the curve, including its tail beyond the data, is {words.amount(area)}."

    def marks(self, fit: plugin.GroupFit) -> Iterator[plugin.Mark]:
        summit = self.summit(fit)
        if is_known(summit) and is_known_size(fit.quantity("half_life")) and fit.is_supported(summit.value):
            yield plugin.Point(summit.value, fit.predict([summit.value])[0].value, "peak")
