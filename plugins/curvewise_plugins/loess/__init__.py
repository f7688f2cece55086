"""LOESS: at each x, a line or parabola fitted to the nearest rows. It is for looking, so it is never recommended."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np

from curvewise import plugin
from curvewise_plugins.loess.fitting import LEAST_SPAN, closeness, loess, resistant_loess
from curvewise_plugins.loess.local import tricube

SHOWN_QUANTILES = np.array([0.1, 0.5, 0.9])


@dataclass(frozen=True)
class Options:
    span: Annotated[
        float | Literal["auto"],
        plugin.Option(
            "The share of the rows in each local fit; less is wigglier",
            LEAST_SPAN,
            1,
            flexibility=(1, 0.75, 0.5, 0.35, 0.25, 0.15, 0.1, 0.05),
        ),
    ] = "auto"
    degree: Annotated[int, plugin.Option("1 fits local lines; 2 fits parabolas, which follow peaks better", 1, 2)] = 2
    resist_outliers: Annotated[bool, plugin.Option("Follow the bulk of the rows rather than their mean")] = False


@plugin.hookimpl
def describe() -> plugin.Family:
    suits = "A first look at the shape, with no assumption about it."
    return plugin.Family("Local fit (LOESS)", suits, Options, ("groups", "covariates", "weights", "compressed"))


@plugin.hookimpl
def label(options: Options) -> str:
    span = "" if options.span == "auto" else f", span {options.span:g}"
    return f"Local {'lines' if options.degree == 1 else 'fit'} (LOESS){span}" + ", resistant" * options.resist_outliers


@plugin.hookimpl
def fit(data: plugin.Data, options: Options) -> plugin.Curve:
    method = resistant_loess if options.resist_outliers else loess
    return method(data, None if options.span == "auto" else options.span, options.degree)


@plugin.hookimpl
def interpret(fit: plugin.GroupFit, options: Options) -> Iterator[str]:
    span = fit.curve.details[fit.group].span
    rows = "all the rows" if span == 1 else f"the nearest {100 * span:.3g}% of the rows"
    chosen = " That share was chosen from the data." if options.span == "auto" else ""
    yield f"Each point of the curve comes from {rows}, with the closest counting most.{chosen}"
    yield "This curve is for seeing the shape: small wiggles in it may be noise."
    if options.resist_outliers:
        residuals = (fit.whole.data.y - fit.whole.values) * np.sqrt(fit.whole.data.weights)
        ignored = int((closeness(residuals)[fit.whole.data.group == fit.group] == 0).sum())
        none = f", and {ignored:,} of the {fit.data.n:,} got none" if ignored else ""
        yield f"Rows far from the curve got less weight{none}, so it follows typical {fit.words.y}, not the mean."


@plugin.hookimpl
def plot(fit: plugin.GroupFit) -> Iterator[plugin.Panel]:
    caption = "How much each row counts towards the curve at three places. Narrower windows give a wigglier curve."
    yield plugin.Panel("Local windows", lambda: _draw_windows(fit), caption)


def _draw_windows(fit: plugin.GroupFit) -> Any:
    import altair as alt
    import pandas as pd

    kernel, words = fit.curve.details[fit.group], fit.words
    places = plugin.x_quantiles(fit.data, SHOWN_QUANTILES)
    frames = []
    for vertex in np.unique(np.abs(kernel.vertices[:, None] - places).argmin(axis=0)):
        x = np.unique(np.clip(kernel.vertices[vertex] + kernel.radii[vertex] * np.linspace(-1, 1, 81), *fit.x_range))
        shown = [f"{words.date(at).isoformat()}Z" for at in x] if words.origin is not None else x
        place = words.x_at(kernel.vertices[vertex])
        frames.append(
            pd.DataFrame({"x": shown, "weight": tricube(x, kernel.vertices, kernel.radii)[vertex], "place": place})
        )
    scale = alt.Scale(type="utc") if words.origin is not None else alt.Scale(domain=fit.x_range, nice=False)
    return (
        alt.Chart(pd.concat(frames))
        .mark_area(opacity=0.4)
        .encode(
            alt.X("x:T" if words.origin is not None else "x:Q", title=[words.x], scale=scale),
            alt.Y("weight:Q", title="Weight", stack=None),
            alt.Color("place:N", title="Curve at", sort=None),
        )
    )
