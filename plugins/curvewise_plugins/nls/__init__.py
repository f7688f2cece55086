"""Curves that come from a mechanism: a catalogue of self-starting ones, and users' own formulas."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Annotated, Literal

import numpy as np

from curvewise import plugin
from curvewise_plugins._zero import is_far_from_zero
from curvewise_plugins.nls.catalogue import CATALOGUE, fit_named
from curvewise_plugins.nls.mechanism import Axis, Mechanism, Quantities
from curvewise_plugins.nls.phrases import is_known

Name = Literal[
    "saturating",
    "asymptotic",
    "exponential",
    "accelerating",
    "biexponential",
    "power",
    "michaelis_menten",
    "logistic3",
    "logistic4",
    "logistic5",
    "hill",
    "gompertz",
    "weibull",
    "gaussian",
    "lorentzian",
    "oral_dose",
]
# x spans decades if its middle 80% covers this ratio. For x spread evenly from zero the ratio is 9.
DECADES = 20


@dataclass(frozen=True)
class Options:
    curve: Annotated[Name | None, plugin.Option("A self-starting curve; asymptotic if there is no formula")] = None
    formula: Annotated[str | None, plugin.Option("Your own curve in x, such as a + b*2^(-x/h)")] = None
    initial: Annotated[Mapping[str, float], plugin.Option("Values to start from, such as h:2. None are needed")] = (
        field(default_factory=dict)
    )
    bounds: Annotated[Mapping[str, tuple[float, float]], plugin.Option("Allowed ranges, such as h:0:10")] = field(
        default_factory=dict
    )
    fixed: Annotated[Mapping[str, float], plugin.Option("Values that are known, such as bottom:0")] = field(
        default_factory=dict
    )
    shared: Annotated[tuple[str, ...], plugin.Option("Parameters that all groups have in common")] = ()
    resist_outliers: Annotated[bool, plugin.Option("Give little weight to rows far from the curve")] = False

    def __post_init__(self) -> None:
        if self.curve and self.formula:
            raise plugin.CurvewiseError("Give either a curve or a formula, not both.")
        names = parameters_of(self.formula or self.named.formula)
        for name in sorted(self.constrained - set(names)):
            raise plugin.CurvewiseError(f"There is no parameter {name!r}. Choose from {', '.join(names)}.")

    @property
    def named(self) -> Mechanism:
        return CATALOGUE[self.curve or "asymptotic"]

    @property
    def constrained(self) -> set[str]:
        return {*self.initial, *self.bounds, *self.fixed, *self.shared}


@lru_cache
def parameters_of(text: str) -> tuple[str, ...]:
    formula = plugin.Formula(text)
    if not formula.uses_x:
        raise plugin.CurvewiseError("The formula does not use x. Write x for the column along the bottom, as in a*x.")
    if not formula.parameters:
        raise plugin.CurvewiseError("The formula has no parameter to fit. Name at least one, as a is in a*x.")
    return formula.parameters


@plugin.hookimpl
def describe() -> plugin.Family:
    suits = "A known mechanism, such as decay, saturation, an S-curve or a peak; or a formula of your own."
    return plugin.Family("Mechanistic curve", suits, Options, ("groups", "covariates", "weights", "compressed"))


@plugin.hookimpl
def label(options: Options) -> str:
    notes = [f"{name} fixed at {value:g}" for name, value in options.fixed.items()]
    notes += [f"{name} from {low:g} to {high:g}" for name, (low, high) in options.bounds.items()]
    notes += [f"{name} started at {value:g}" for name, value in options.initial.items()]
    notes += [f"same {plugin.listed(list(options.shared), most=10)}"] * bool(options.shared)
    notes += ["resisting outliers"] * options.resist_outliers
    return ", ".join([f"Formula {options.formula.strip()}" if options.formula else options.named.title, *notes])


@plugin.hookimpl
def candidates(data: plugin.Data) -> list[Options]:
    sigmoid: Name = "logistic4"
    if not data.x_is_date and data.x_range[0] >= 0:
        doses = Axis(np.unique(data.sorted().x[:: 1 + len(data.x) // 2000])).positive
        low, high = np.quantile(doses, 0.1, method="lower"), np.quantile(doses, 0.9, method="higher")
        sigmoid = "hill" if high > DECADES * low else sigmoid
    usual = [Options(curve) for curve in ("asymptotic", "accelerating", "michaelis_menten", sigmoid, "oral_dose")]
    return [each for each in usual if not (each.named.needs_zero and is_far_from_zero(data))]


@plugin.hookimpl
def fit(data: plugin.Data, options: Options) -> plugin.Curve:
    wishes = {name: getattr(options, name) for name in ("initial", "bounds", "fixed", "shared", "resist_outliers")}
    if options.formula:
        return plugin.nonlinear_least_squares(data, options.formula, **wishes)
    return fit_named(data, options.named, options.constrained, **wishes)


@plugin.hookimpl
def quantities(params: Mapping[str, float], options: Options) -> Quantities:
    return {} if options.formula else options.named.quantities(params)


@plugin.hookimpl
def interpret(fit: plugin.GroupFit, options: Options) -> Iterator[str]:
    details: plugin.NonlinearFit = fit.curve.details
    if options.formula or not is_as_named(fit, options.named):
        yield from read_parameters(fit, options.fixed)
    elif options.named.is_evident(fit):
        yield from options.named.read(fit)
    else:
        yield plugin.Doubt(
            f"There is no clear evidence that {fit.words.y} follows this shape, so its parameters say little."
        )
    for name, value in details.parameters(fit.group).items():
        if name in options.bounds and name not in options.fixed and value in options.bounds[name]:
            yield f"The parameter {name} stopped at its bound of {value:g}; the data would take it further."
    if details.overruled:
        yield "The initial values led to a worse fit than this one, so they were set aside. Bounds would hold it there."
    if count := details.outliers(fit.group):
        rows = "1 row lies" if count == 1 else f"{count:,} rows lie"
        yield f"{rows} so far from the curve as to get almost no weight."


@plugin.hookimpl
def plot(fit: plugin.GroupFit, options: Options) -> Iterator[plugin.Mark]:
    if not options.formula and is_as_named(fit, options.named) and options.named.is_evident(fit):
        yield from options.named.marks(fit)


def is_as_named(fit: plugin.GroupFit, named: Mechanism) -> bool:
    """Options can make a rate or a width negative, and then the curve is no longer the one that its reading is for."""
    params = fit.curve.details.parameters(fit.group)
    return all(params[name] > 0 for name in named.sizes(Axis(fit.distinct_x)) if name != named.signed)


def read_parameters(fit: plugin.GroupFit, fixed: Mapping[str, float]) -> Iterator[str]:
    entangled = fit.curve.details.entangled(fit.group)
    for names in (names for names in entangled if len(names) > 1):
        yield (
            f"The parameters {', '.join(names[:-1])} and {names[-1]} cannot be told apart: other values give the very "
            "same curve. Fix one of them, or take it out of the formula."
        )
    known = []
    for each in fit.curve.coefficients:
        is_own = each.covariate is None and each.group in (fit.group, None)
        if is_own and not any(each.term in names for names in entangled if len(names) > 1):
            estimate = fit.coefficient(each.term)
            if is_known(estimate):
                known.append(f"{each.term} is {'fixed at ' * (each.term in fixed)}{fit.words.amount(estimate)}")
            else:
                yield f"The parameter {each.term} is not determined by these data{_one_end(fit, estimate)}."
    if known:
        yield f"In the formula, {'; '.join(known)}."


def _one_end(fit: plugin.GroupFit, estimate: plugin.Estimate) -> str:
    ends = [(side, end) for side, end in (("least", estimate.low), ("most", estimate.high)) if np.isfinite(end)]
    return "".join(f", except that it is at {side} {fit.words.amount(end)}" for side, end in ends)
