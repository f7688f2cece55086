"""A fit's coefficients, and the named quantities that follow from them, with their intervals."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from curvewise._analysis.fitted import Fitted
from curvewise._analysis.fitting import options_for
from curvewise._contract.curve import Coefficient, Quantity
from curvewise._contract.data import Array
from curvewise._contract.errors import CurvewiseError, unknown
from curvewise._contract.estimate import Estimate
from curvewise._registry import guard

# Quantities are differentiated over this share of a coefficient's standard error.
STEP = 1e-3
# A quantity can outlive an open coefficient only if its standard error is under this share of its size.
PRECISE = 0.25
# The coefficients' errors cancel in a quantity when its own is under this share of what one of them alone would give.
CANCELLED = 0.2
# A coefficient's open end is tried at this many times its size. A quantity that grows by the root of that follows it.
FAR = 1e6


@dataclass(frozen=True, eq=False)
class Parameters:
    fitted: Fitted
    level: float = 0.95

    def of_group(self, group: int) -> list[Coefficient]:
        """The coefficients of one group's curve, with the covariates at their means."""
        return [
            each for each in self.fitted.curve.coefficients if each.covariate is None and each.group in (group, None)
        ]

    def reported(self) -> list[Coefficient]:
        """Every coefficient as users see it: named for their columns, with the intercept at covariates of zero."""
        coefficients, sample = self.fitted.curve.coefficients, self.fitted.sample
        shown = []
        for each in coefficients:
            if each.covariate is not None:
                shown.append(each)
                continue
            estimate, gradient = each.estimate, each.gradient
            for other in coefficients if each.term == "intercept" else ():
                if other.covariate is not None and other.group in (None, each.group):
                    centre = sample.terms[other.covariate].centre
                    estimate -= centre * other.estimate
                    gradient = (
                        None if gradient is None or other.gradient is None else gradient - centre * other.gradient
                    )
            term = re.sub(r"\bx\b", lambda _: str(sample.spec.x), each.term)
            shown.append(replace(each, term=term, estimate=estimate, gradient=gradient))
        return shown

    def estimate(self, coefficient: Coefficient) -> Estimate:
        found = self._wald(coefficient.estimate, coefficient.gradient, coefficient.testable)
        if coefficient.profile is None or self.fitted.is_black_box:
            return found
        # A profile can take many refits, and sentences, tables and marks all ask for it.
        known = self.fitted.profiles
        if (key := (coefficient.profile, self.level)) not in known:
            with guard(self.fitted.model.family, "a profile interval"):
                low, high = coefficient.profile(self.fitted.noise.allowance(coefficient.gradient, self.level))
                known[key] = float(low), float(high)
        return replace(found, low=known[key][0], high=known[key][1])

    def _wald(self, value: float, gradient: Array | None, testable: bool) -> Estimate:
        if gradient is None or self.fitted.is_black_box:
            return Estimate(value)
        with np.errstate(all="ignore"):
            found = self.fitted.noise.estimates(np.array([value]), gradient[None], self.level)[0]
        return found if testable else replace(found, p_value=np.nan)

    def combination(self, weights: Mapping[str, float], group: int) -> Estimate:
        own = {each.term: each for each in self.reported() if each.group in (group, None)}
        value, gradient = 0.0, np.zeros(len(self.fitted.noise.root))
        for term, weight in weights.items():
            if term not in own:
                raise unknown("term", term, own)
            if (part := own[term].gradient) is None:
                raise CurvewiseError(f"{term} has no standard error, so it cannot be part of a combination.")
            value, gradient = value + weight * own[term].estimate, gradient + weight * part
        return self._wald(value, gradient, all(own[term].testable for term in weights))

    def quantities(self, group: int, **changes: float) -> dict[str, Quantity]:
        """The family's named values for one group, with some coefficients changed."""
        fitted = self.fitted
        params = {each.term: np.float64(changes.get(each.term, each.estimate)) for each in self.of_group(group)}
        family = fitted.model.installed
        with np.errstate(all="ignore"):
            found = family.call("quantities", params=params, options=options_for(fitted.model, fitted.sample))
        with guard(family.name, "quantities"):
            pairs = dict(found or {}).items()
            return {name: each if isinstance(each, Quantity) else Quantity(float(each)) for name, each in pairs}

    def period(self, group: int, name: str = "period") -> float | None:
        """One group's cycle length, from the family's quantity of this name if any. None if it does not repeat."""
        shortest = self.fitted.curve.period
        named = self.quantities(group) if shortest else {}
        found = named.get(name) or named.get("period")
        return float(found.value) if found else shortest

    def quantity(self, name: str, group: int) -> Estimate:
        """By the delta method or, when it rests on one coefficient alone, by mapping that coefficient's interval."""
        named = self.quantities(group)
        if name not in named:
            raise unknown("quantity", name, named)
        value = float(named[name].value)
        if not np.isfinite(value):
            return Estimate(value)

        moved, rates = partial(self._moved, name, group), self._rates(name, group)
        if not rates:
            return Estimate(value)
        testable = named[name].testable and all(each.testable for each in rates)
        found = self._wald(value, _gradient(rates), testable)
        if len(rates) > 1:
            if named[name].positive:
                found = replace(self._in_logs(value, _gradient(rates)), p_value=found.p_value)
            for each, rate in rates.items():
                if each.profile and not (own := self.estimate(each)).is_bounded:
                    found = _widened(found, own, rate, partial(moved, each))
            return replace(found, low=max(found.low, 0.0)) if named[name].positive else found
        ((only, rate),) = rates.items()
        own = self.estimate(only)
        if np.isnan(own.low):
            return found
        low, high = (moved(only, end) for end in ((own.low, own.high) if rate > 0 else (own.high, own.low)))
        # An end that lands on the wrong side passed through a pole on its way, as ln 2 / rate does at a rate of 0.
        p_value = own.p_value if testable and moved(only, 0.0) == 0 else found.p_value
        return Estimate(
            value, found.std_error, low if low <= value else -np.inf, high if high >= value else np.inf, p_value
        )

    def versus(self, name: str, group: int, other: int, ratio: bool) -> Estimate:
        """One group's quantity minus another's, or over it, by the delta method. It is as open as either of them."""
        ours, theirs = self.quantity(name, group), self.quantity(name, other)
        if ratio and not ours.value * theirs.value > 0:
            raise CurvewiseError(f"A ratio needs {name} to have the same sign in both groups. Take the difference.")
        scales = (ours.value, theirs.value) if ratio else (1.0, 1.0)
        first, second = (_gradient(self._rates(name, each)) for each in (group, other))
        value = ours.value / theirs.value if ratio else ours.value - theirs.value
        if first is None or second is None:
            return Estimate(value)
        gradient = first / scales[0] - second / scales[1]
        found = self._in_logs(value, value * gradient) if ratio else self._wald(value, gradient, True)
        is_open = np.isinf([ours.low, ours.high, theirs.low, theirs.high]).any()
        if is_open or (ratio and any(each.low <= 0 <= each.high for each in (ours, theirs))):
            return Estimate(value, found.std_error, -np.inf, np.inf)
        return found

    def _in_logs(self, value: float, gradient: Array | None) -> Estimate:
        """For a positive value. Its p-value is against 1."""
        with np.errstate(all="ignore"):
            logs = self._wald(np.log(value), None if gradient is None else gradient / value, True)
            low, high = np.exp([logs.low, logs.high]).tolist()
        return Estimate(value, value * logs.std_error, low, high, logs.p_value)

    def _moved(self, name: str, group: int, coefficient: Coefficient, to: float) -> float:
        return float(self.quantities(group, **{coefficient.term: to}).get(name, Quantity(np.nan)).value)

    def _rates(self, name: str, group: int) -> dict[Coefficient, float]:
        """How fast a quantity changes with each coefficient that it rests on."""
        rates = {}
        for each in self.of_group(group):
            error = self._wald(each.estimate, each.gradient, False).std_error
            size = abs(each.estimate)
            step = (
                max(STEP * (min(error, size) if size > STEP * error else error), 1e-9 * size)
                if error > 0
                else 1e-7 * (size or 1)
            )
            above, below = (self._moved(name, group, each, each.estimate + way * step) for way in (1, -1))
            if rate := (above - below) / (2 * step):
                rates[each] = rate
        return rates


def _gradient(rates: Mapping[Coefficient, float]) -> Array | None:
    parts = [rate * each.gradient for each, rate in rates.items() if each.gradient is not None]
    return np.sum(parts, axis=0) if parts else None


def _widened(found: Estimate, own: Estimate, rate: float, moved: Callable[[float], float]) -> Estimate:
    """A quantity's interval, given that one of its coefficients has an open end. A peak's height may still be known."""
    if not found.std_error < PRECISE * abs(found.value):
        return replace(found, low=-np.inf, high=np.inf)
    far = FAR * abs(own.value)
    ends = np.array([moved(max(own.low, -far)), moved(min(own.high, far))])
    if np.isnan(ends).any():
        return replace(found, low=-np.inf, high=np.inf)
    ends = np.where(np.abs(ends) > FAR**0.5 * abs(found.value), np.copysign(np.inf, ends), ends)
    if np.isinf(ends).any() and found.std_error < CANCELLED * abs(rate) * own.std_error:
        return found  # the coefficient cannot run off alone, and the others make up for it
    return replace(found, low=min(found.low, float(ends.min())), high=max(found.high, float(ends.max())))
