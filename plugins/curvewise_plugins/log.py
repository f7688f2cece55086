"""A straight line in the log of x, of y, or of both: change that comes in proportions rather than in steps."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np

from curvewise import plugin
from curvewise_plugins._zero import is_far_from_zero

LABELS = {"x": "Log of x", "y": "Log of y", "both": "Log of both"}


@dataclass(frozen=True)
class Options:
    of: Annotated[Literal["x", "y", "both"], plugin.Option("What to take the log of")] = "x"
    base: Annotated[float, plugin.Option("The log's base. It changes the coefficients, not the curve", 1.001)] = math.e
    shift_x: Annotated[float, plugin.Option("Added to x before the log. It changes the answer")] = 0.0
    shift_y: Annotated[float, plugin.Option("Added to y before the log. It changes the answer")] = 0.0
    percent: Annotated[float | None, plugin.Option("Also read off this percent change in x", -99.9)] = None

    def __post_init__(self) -> None:
        for name, unused in (("shift_x", "y"), ("percent", "y"), ("shift_y", "x")):
            if getattr(self, name) and self.of == unused:
                raise plugin.CurvewiseError(
                    f"{name} has no effect when only {unused} is logged. Remove it, or change of."
                )


@plugin.hookimpl
def describe() -> plugin.Family:
    suits = "Diminishing returns (log of x), steady percentage growth (log of y), or a power law (both)."
    return plugin.Family("Logarithmic", suits, Options, plugin.CAPABILITIES)


@plugin.hookimpl
def label(options: Options) -> str:
    return LABELS[options.of] + (", shifted" if options.shift_x or options.shift_y else "")


@plugin.hookimpl
def candidates(data: plugin.Data) -> list[Options]:
    return [Options("y")] if is_far_from_zero(data) else [Options("x"), Options("y"), Options("both")]


@plugin.hookimpl
def fit(data: plugin.Data, options: Options) -> plugin.Curve:
    per_log, shift = 1 / math.log(options.base), options.shift_x
    response = None if options.of == "x" else plugin.Response(0, options.shift_y, per_log)
    if options.of == "y":
        return plugin.line(data, response=response)
    plugin.require_positive_x(data, "a log", shift)
    inner = f"x + {shift!r}" if shift else "x"
    named = {math.e: f"log({inner})", 2: f"log2({inner})", 10: f"log10({inner})"}
    expression = named.get(options.base, f"log({inner})/log({options.base!r})")
    return plugin.line(data, lambda x: np.log(x + shift) * per_log, "log(x)", expression=expression, response=response)


@plugin.hookimpl
def quantities(params: Mapping[str, float], options: Options) -> dict[str, float]:
    if options.of == "y":
        return {"percent_per_unit": 100 * np.expm1(params["x"] * math.log(options.base))}
    slope = params["log(x)"]
    ratios = {"doubling": 2.0} | ({"change": 1 + options.percent / 100} if options.percent else {})
    if options.of == "x":
        return {
            f"per_{name}": slope * math.log(ratio, options.base) for name, ratio in ({"percent": 1.01} | ratios).items()
        }
    return {"elasticity": slope} | {
        f"percent_per_{name}": 100 * (np.power(ratio, slope) - 1) for name, ratio in ratios.items()
    }


@plugin.hookimpl
def interpret(fit: plugin.GroupFit, options: Options) -> Iterator[str]:
    words = fit.words
    if options.of == "y":
        change = fit.describe_change(fit.coefficient("x") * words.step())
        yield f"{words.start(words.each_step())} is associated with {change}."
    else:
        yield from proportional_readings(fit, options)
    if options.of != "x":
        middle = float(np.median(fit.data.x))
        mean, median = fit.predict([middle])[0], fit.effects.predict(np.array([middle]), median=True)[0]
        yield (
            f"The curve shows the average {words.y}. {words.start(words.where(middle))}, that is "
            f"{words.y_at(mean.value)}, while a typical (median) row has {words.y_at(median.value)}."
        )
    if options.shift_x or options.shift_y:
        yield "These readings depend on the shift that was added before the log: another shift gives other numbers."


def proportional_readings(fit: plugin.GroupFit, options: Options) -> Iterator[str]:
    words, slope = fit.words, fit.coefficient("log(x)")
    name = f"{words.x} + {words.amount(options.shift_x)}" if options.shift_x else words.x
    low, high = np.add(fit.x_range, options.shift_x)
    # Quote only a change that fits inside the data.
    percents = [percent for percent in (100, 10, 1) if high / low >= 1 + percent / 100][:2] or [1]
    for percent in dict.fromkeys([options.percent or percents[0], *percents]):
        change = fit.describe_change(slope * math.log(1 + percent / 100, options.base))
        step = f"{words.amount(abs(percent), '%')} {'rise' if percent > 0 else 'fall'} in"
        yield f"Each {'doubling of' if percent == 100 else step} {name} is associated with {change}."
    if options.of == "both":
        yield f"The elasticity, or the power of {name} that {words.y} follows, is {words.amount(slope)}."
    elif fit.data.distribution == "normal" and slope.excludes_zero:
        yield f"Equal steps in {words.x} matter less and less, but a log curve never levels off: it has no limit."


@plugin.hookimpl
def plot(fit: plugin.GroupFit, options: Options) -> Iterator[plugin.Panel]:
    data, words = fit.data, fit.words
    for logged, name, values in (("x", words.x, data.x + options.shift_x), ("y", words.y, data.y + options.shift_y)):
        if options.of in (logged, "both"):
            caption = "A log spreads out the small values and pulls in the large ones."
            yield plugin.Panel(f"{name}, raw and logged", lambda values=values: histograms(values), caption)  # type: ignore[misc]


def histograms(values: plugin.Array) -> Any:
    import altair as alt

    charts = []
    for title, shown in (("Raw value", values), ("Natural log", np.log(values))):
        counts, edges = np.histogram(shown, bins=int(np.clip(len(shown) ** 0.5, 5, 30)))
        bars = [{"low": edges[at], "high": edges[at + 1], "rows": rows} for at, rows in enumerate(counts.tolist())]
        x = alt.X("low:Q", title=title, bin="binned", axis=alt.Axis(format="~r", tickCount=5))
        chart = alt.Chart(alt.InlineData(bars), width=260, height=180).mark_bar()
        charts.append(chart.encode(x, alt.X2("high"), alt.Y("rows:Q", title="Rows")))
    return alt.hconcat(*charts)
