"""One group's fitted cycle, taken apart from its trend."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from curvewise import plugin
from curvewise.plugin import Array
from curvewise_plugins.periodic.cycle import Complex, amplitudes, height, peak, phase_origin
from curvewise_plugins.periodic.survey import Survey


@dataclass(frozen=True, eq=False)
class Reading:
    fit: plugin.GroupFit

    @property
    def survey(self) -> Survey:
        survey: Survey = self.fit.curve.details[self.fit.group]
        return survey

    @property
    def period(self) -> float:
        return 1 / self.survey.cycle.frequency

    @cached_property
    def terms(self) -> dict[str, plugin.Coefficient]:
        return {each.term: each for each in self.fit.curve.coefficients if each.group == self.fit.group}

    @property
    def searched(self) -> bool:
        return "period" in self.terms

    @property
    def wave_terms(self) -> list[str]:
        return [term for term in self.terms if term.startswith(("cos_", "sin_"))]

    @cached_property
    def waves(self) -> Complex:
        return amplitudes(np.array([self.terms[term].estimate for term in self.wave_terms]))

    @property
    def start(self) -> float:
        return phase_origin(self.fit.x_range[0], self.period, self.searched)

    def cycle_at(self, x: Array) -> Array:
        """The cycle about its trend, on the model's scale."""
        return height(self.waves, (x - self.start) / self.period)

    def trend_at(self, x: Array) -> Array:
        """On the model's scale, with the covariates at their means."""
        return self.fit.curve.predict(self.fit.effects.rows(x)) - self.cycle_at(x)

    def extreme(self, sign: int) -> plugin.Estimate:
        """The top (1) or bottom (−1) nearest the middle of the rows, where an uncertain period blurs it least."""
        turn, rates = peak(sign * self.waves)
        turns = turn + round((float(np.median(self.fit.data.x)) - self.start) / self.period - turn)
        gradient = sign * self.period * rates @ self.gradients(self.wave_terms)
        if self.searched and self.terms["period"].gradient is not None:
            gradient += turns * self.gradients(["period"])[0]
        return self.estimate(self.start + turns * self.period, gradient)

    def swing(self, top: float, bottom: float) -> plugin.Estimate:
        """How much higher the cycle is at one x than at another, on the model's scale."""
        turns = (np.array([top, bottom]) - self.start) / self.period
        rises = np.array([-np.diff(height(amplitudes(unit), turns))[0] for unit in np.eye(len(self.wave_terms))])
        return self.estimate(float(-np.diff(height(self.waves, turns))[0]), rises @ self.gradients(self.wave_terms))

    def trend_change(self) -> plugin.Estimate:
        """From the first row's x to the last's, on the model's scale."""
        ends, degree = np.array(self.fit.x_range), self.survey.cycle.trend
        gradient = np.diff(self.fit.whole.gradient_at(self.fit.effects.rows(ends)), axis=0)[0]
        # The trend's columns are the ones that its reported coefficients are made from.
        own = self.gradients(list(self.terms)[: degree + 1]).any(axis=0)
        return self.estimate(float(np.diff(self.trend_at(ends))[0]), gradient * own)

    def gradients(self, terms: list[str]) -> Array:
        return np.array([self.terms[term].gradient for term in terms])

    def estimate(self, value: float, gradient: Array) -> plugin.Estimate:
        if self.fit.whole.is_black_box:
            return plugin.Estimate(value)
        return self.fit.whole.noise.estimates(np.array([value]), gradient[None], 0.95)[0]
