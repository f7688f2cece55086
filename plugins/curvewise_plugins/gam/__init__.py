"""Generalised additive models: penalised smooths that are as flexible as the data call for."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Literal

from curvewise import plugin
from curvewise_plugins.gam.cyclic import cyclic_smooth
from curvewise_plugins.gam.effects import partial_effects
from curvewise_plugins.gam.shapes import constrain

# Under this many degrees of freedom besides the constant, a smooth looks like a straight line.
NEARLY_STRAIGHT = 1.5
ASSUMPTIONS = {
    "increasing": "never to fall",
    "decreasing": "never to rise",
    "convex": "to bend only upward",
    "concave": "to bend only downward",
}


@dataclass(frozen=True)
class Options:
    shape: Annotated[
        Literal["any", "increasing", "decreasing", "convex", "concave"],
        plugin.Option("A shape that the curve must keep"),
    ] = "any"
    smooth: Annotated[tuple[str, ...], plugin.Option("Covariates that also get a smooth, not a straight line")] = ()
    cyclic: Annotated[bool, plugin.Option("Join the curve's ends, as for the hour of the day")] = False
    period: Annotated[
        float | None, plugin.Option("The length of a cyclic smooth's cycle (in days for dates); x's range if empty", 0)
    ] = None

    @property
    def is_cyclic(self) -> bool:
        return self.cyclic or self.period is not None


@plugin.hookimpl
def describe() -> plugin.Family:
    suits = "Any smooth shape, when no formula is known. The data decide how much it bends."
    return plugin.Family("Smooth (GAM)", suits, Options, plugin.CAPABILITIES)


@plugin.hookimpl
def label(options: Options) -> str:
    kind = "Cyclic smooth" if options.is_cyclic else "Smooth" if options.shape == "any" else f"{options.shape} smooth"
    period = f", period {options.period:g}" if options.period else ""
    return f"{kind.capitalize()} (GAM){period}" + (f", also in {', '.join(options.smooth)}" if options.smooth else "")


@plugin.hookimpl
def fit(data: plugin.Data, options: Options) -> plugin.Curve:
    smooth = [_covariate_column(data, name) for name in dict.fromkeys(options.smooth)]
    if not options.is_cyclic:
        shaped = None if options.shape == "any" else partial(constrain, options.shape)
        return plugin.penalised_smooth(data, smooth=smooth, constrain=shaped)
    if options.shape != "any":
        raise plugin.CurvewiseError(f"A curve that joins its own ends cannot also be {options.shape}. Choose one.")
    if options.period == 0:
        raise plugin.CurvewiseError("The option period must be above 0.")
    return cyclic_smooth(data, options.period, smooth)


def _covariate_column(data: plugin.Data, name: str) -> int:
    if name in data.covariate_terms:
        return data.covariate_terms.index(name)
    if any(term.startswith(f"{name}[") for term in data.covariate_terms):
        raise plugin.CurvewiseError(f"{name!r} holds categories, so it cannot have a smooth. Remove it from smooth.")
    raise plugin.CurvewiseError(f"{name!r} is not a covariate. Add it to the covariates, or remove it from smooth.")


@plugin.hookimpl
def interpret(fit: plugin.GroupFit, options: Options) -> Iterator[str]:
    words, edf = fit.words, fit.curve.details[fit.group].edf - 1
    scale = plugin.on_scale(fit.data.distribution)
    if options.is_cyclic:
        start, period = fit.whole.data.x_range[0], fit.curve.period or 0.0
        remedy = "" if options.period else " If those are not the same point of the cycle, set the period."
        yield (
            f"The curve was made to repeat every {words.x_by(period)}, so it is the same where {words.x} is "
            f"{words.x_at(start)} and {words.x_at(start + period)}.{remedy}"
        )
        yield f"The data decided how much it bends: {edf:.1f} effective degrees of freedom, where a flat line has 0."
    elif edf < NEARLY_STRAIGHT and options.shape == "any":
        yield (
            f"The curve was free to bend, and stayed close to a straight line{scale} ({edf:.1f} effective "
            "degrees of freedom, where a line has 1)."
        )
    else:
        yield f"The data decided how much the curve bends: {edf:.1f} effective degrees of freedom, where a line has 1."
    if options.shape != "any":
        where = scale if options.shape in ("convex", "concave") else ""
        yield f"The curve was made {ASSUMPTIONS[options.shape]}{where}. That is an assumption, not a finding."
    if fit.group == 0:
        for effect in partial_effects(fit, options.smooth)[1:]:
            shared = ", which the groups share," if fit.whole.data.n_groups > 1 else ""
            yield f"The smooth in {effect.name}{shared} has {effect.edf:.1f} effective degrees of freedom."


@plugin.hookimpl
def plot(fit: plugin.GroupFit, options: Options) -> Iterator[plugin.Panel]:
    scale = plugin.on_scale(fit.data.distribution)
    # The groups share the covariates' smooths, so those are drawn once.
    for effect in partial_effects(fit, options.smooth if fit.group == 0 else ()):
        caption = (
            f"How far {fit.words.y} lies above or below its average{scale} as {effect.name} alone changes, "
            "with a 95% band. Dots are rows, with the other predictors taken out. "
            f"Effective degrees of freedom: {effect.edf:.1f}."
        )
        yield plugin.Panel(f"Partial effect of {effect.name}", effect.draw, caption)
