"""Isotonic regression: the closest curve to the rows that only rises, or only falls."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np

from curvewise import plugin


@dataclass(frozen=True)
class Options:
    direction: Annotated[
        Literal["auto", "increasing", "decreasing"], plugin.Option("Which way y may move; auto takes the closer fit")
    ] = "auto"


@dataclass(frozen=True)
class Steps:
    rises: bool
    starts: plugin.Array
    ends: plugin.Array
    levels: plugin.Array


@plugin.hookimpl
def describe() -> plugin.Family:
    # Without "groups", core fits each group on its own.
    return plugin.Family("Isotonic", "y only rises, or only falls, in steps of any size.", Options, ["weights"])


@plugin.hookimpl
def fit(data: plugin.Data, options: Options) -> plugin.Curve:
    from scipy.optimize import isotonic_regression

    # Rows at one x must share a level, so they are pooled first.
    x, place = np.unique(data.x, return_inverse=True)
    weights = np.bincount(place, data.weights)
    means = np.bincount(place, data.weights * data.y) / weights
    allowed = {"auto": [True, False], "increasing": [True], "decreasing": [False]}[options.direction]
    fits = {rises: isotonic_regression(means, weights=weights, increasing=rises) for rises in allowed}
    # The choice is made here, so that each fold of the cross-validation pays for it.
    rises = min(fits, key=lambda way: weights @ (means - fits[way].x) ** 2)
    blocks = fits[rises].blocks
    steps = Steps(rises, x[blocks[:-1]], x[blocks[1:] - 1], fits[rises].x[blocks[:-1]])
    corners, heights = np.column_stack([steps.starts, steps.ends]).ravel(), np.repeat(steps.levels, 2)
    # The number of levels estimates the degrees of freedom (Meyer and Woodroofe 2000), which lets the verdict score it.
    return plugin.Curve(lambda rows: np.interp(rows.x, corners, heights), edf=len(steps.levels), details=steps)


def largest_step(steps: Steps) -> int:
    return int(np.abs(np.diff(steps.levels)).argmax())


@plugin.hookimpl
def interpret(fit: plugin.GroupFit) -> Iterator[str]:
    steps, words = fit.curve.details, fit.words
    yield f"The curve was allowed only to {'rise' if steps.rises else 'fall'}, so it cannot show a turn."
    if len(steps.levels) > 1:
        at = largest_step(steps)
        size = words.y_by(abs(steps.levels[at + 1] - steps.levels[at]))
        where = f"{words.x_at(steps.ends[at])} and {words.x_at(steps.starts[at + 1])}"
        yield f"Its largest step is {size}, where {words.x} is between {where}. Noise alone also makes steps."


@plugin.hookimpl
def plot(fit: plugin.GroupFit) -> Iterator[plugin.Mark]:
    steps = fit.curve.details
    if len(steps.levels) > 1:
        at = largest_step(steps)
        yield plugin.VerticalLine((steps.ends[at] + steps.starts[at + 1]) / 2, "largest step")
