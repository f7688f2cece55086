"""The baselines: no relationship at all, and a straight line."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Annotated

from curvewise import plugin


@dataclass(frozen=True)
class Options:
    flat: Annotated[bool, plugin.Option("Leave x out, so that y has one average throughout")] = False


@plugin.hookimpl
def describe() -> plugin.Family:
    suits = "y changes by the same amount for each step in x, or not at all."
    return plugin.Family("Linear", suits, Options, plugin.CAPABILITIES)


@plugin.hookimpl
def label(options: Options) -> str:
    return "Flat" if options.flat else "Straight line"


@plugin.hookimpl
def candidates() -> list[Options]:
    return [Options(flat=True), Options()]


@plugin.hookimpl
def fit(data: plugin.Data, options: Options) -> plugin.Curve:
    if options.flat:
        return replace(plugin.constant(data), shape="flat")
    return replace(plugin.line(data), shape="straight")


@plugin.hookimpl
def quantities(params: Mapping[str, float]) -> dict[str, float]:
    return {"slope": params.get("x", 0.0)}


@plugin.hookimpl
def interpret(fit: plugin.GroupFit, options: Options) -> Iterator[str]:
    words = fit.words
    if options.flat:
        level = words.y_at(fit.predict(fit.x_range)[0])
        yield f"This model ignores {words.x}: it puts {words.y} at {level} throughout."
    else:
        change = fit.describe_change(fit.quantity("slope") * words.step())
        yield f"{words.start(words.each_step())} is associated with {change}."


@plugin.hookimpl
def plot(fit: plugin.GroupFit, options: Options) -> Iterator[plugin.Mark]:
    middle = float(fit.data.x.mean())
    height = fit.predict([middle])[0].value
    yield plugin.HorizontalLine(height, "average") if options.flat else plugin.Point(middle, height, "average")
