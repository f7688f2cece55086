"""A straight line after transforming x (square root, reciprocal, half-life) or y (square root, Box–Cox)."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

import numpy as np

from curvewise import plugin

X_NAMES = {"sqrt": "square root of x", "reciprocal": "reciprocal of x", "half_life": "half-life form"}
Y_NAMES = {"sqrt": "square root of y", "boxcox": "Box–Cox of y"}
LAMBDAS = (-5.0, 5.0)
# 2 to this power is still far from overflow when it is squared.
MOST_HALVINGS = 400
# Below this, y^λ is lost in rounding beside the 1 that Box–Cox subtracts, so y is first divided by its geometric mean.
FAINTEST_POWER = 1e-5


@dataclass(frozen=True)
class Options:
    x: Annotated[Literal["none", "sqrt", "reciprocal", "half_life"], plugin.Option("√x, 1/x, or 2^(−x/half_life)")] = (
        "none"
    )
    y: Annotated[Literal["none", "sqrt", "boxcox"], plugin.Option("√y, or the power of y that fits best")] = "none"
    half_life: Annotated[float | None, plugin.Option("The x over which the gap to the limit halves", 1e-99)] = None
    shift_x: Annotated[float, plugin.Option("Added to x before it is transformed")] = 0.0
    shift_y: Annotated[float, plugin.Option("Added to y before it is transformed")] = 0.0


@plugin.hookimpl
def describe() -> plugin.Family:
    suits = "A steady bend that a square root, a reciprocal or a power of y straightens out."
    return plugin.Family("Transformed", suits, Options, plugin.CAPABILITIES)


@plugin.hookimpl
def label(options: Options) -> str:
    text = " and ".join(filter(None, [X_NAMES.get(options.x), Y_NAMES.get(options.y)])) or "transformed x or y"
    return text[0].upper() + text[1:]


@plugin.hookimpl
def candidates() -> None:
    raise plugin.NotApplicable("its forms nearly repeat the default models, so it enters only when you add it")


@plugin.hookimpl
def fit(data: plugin.Data, options: Options) -> plugin.Curve:
    if options.y == "boxcox":
        return box_cox(plugin.real_rows(data), options)
    curve = line(data, options, plugin.Response(0.5, options.shift_y) if options.y == "sqrt" else None)
    return replace(curve, shape="straight") if options.x == options.y == "none" else curve


def line(data: plugin.Data, options: Options, response: plugin.Response | None) -> plugin.Curve:
    shift = options.shift_x
    inner = f"(x + {shift!r})" if shift else "x"
    if options.x == "sqrt":
        plugin.require_positive_x(data, "a square root", shift, or_zero=True)
        return plugin.line(
            data, lambda x: np.sqrt(x + shift), "sqrt(x)", expression=f"sqrt({inner})", response=response
        )
    if options.x == "reciprocal":
        plugin.require_positive_x(data, "a reciprocal", shift)
        return plugin.line(data, lambda x: 1 / (x + shift), "1/x", expression=f"(1/{inner})", response=response)
    if options.x == "half_life":
        return half_life_form(data, options, inner, response)
    return plugin.line(data, response=response)


def half_life_form(data: plugin.Data, options: Options, inner: str, response: plugin.Response | None) -> plugin.Curve:
    """b0 + b1·2^(−x/h), solved about the lowest x so that a distant zero cannot underflow."""
    half_life, low = options.half_life, data.x_range[0]
    if half_life is None:
        raise plugin.NotApplicable("it needs a half_life; the mechanistic curve 'asymptotic' finds one from the data")
    halvings = (low + options.shift_x) / half_life
    if abs(halvings) > MOST_HALVINGS:
        raise plugin.NotApplicable(f"x starts {abs(halvings):,.0f} half-lives from 0; set shift_x to {-low:g}")
    basis = plugin.Basis(
        lambda x: plugin.columns(1.0, np.exp2((low - x) / half_life)),
        ["intercept", "2^(-x/h)"],
        to_terms=np.diag([1, 2**halvings]),
        expressions=["1", f"2^(-{inner}/{half_life!r})"],
    )
    return plugin.least_squares(data, basis, response=response)


def box_cox(data: plugin.Data, options: Options) -> plugin.Curve:
    """With y divided by its geometric mean the Jacobian is constant, so the least sum of squares is the likeliest λ."""
    from scipy.optimize import brentq, minimize_scalar

    line(data, options, plugin.Response(0, options.shift_y))  # refuses what has no log
    typical = float(np.exp(np.log(data.y + options.shift_y).mean()))

    def curve_at(power: float, unit: float) -> plugin.Curve:
        if abs(power) < 1e-7:
            return line(data, options, plugin.Response(0, options.shift_y))
        return line(data, options, plugin.Response(power, options.shift_y, unit**-power / power, -1 / power))

    def loss(power: float) -> float:
        return plugin.lack_of_fit(data, curve_at(power, typical))

    found = minimize_scalar(loss, bounds=LAMBDAS, options={"xatol": 1e-8})
    best, least = float(found.x), max(float(found.fun), 1e-300)
    curve = curve_at(best, 1.0 if typical**best > FAINTEST_POWER else typical)

    def profile(rise: float) -> tuple[float, float]:
        limit = least * (1 + rise / max(plugin.lack_of_fit(data, curve), 1e-300))
        low, high = (
            brentq(lambda at: loss(at) - limit, best, end) if loss(end) > limit else end * np.inf for end in LAMBDAS
        )
        return low, high

    def log_likelihood(power: float) -> float:
        return -data.n / 2 * float(np.log(loss(power) / least))

    power = plugin.Coefficient("lambda", best, profile=profile, testable=False)
    return replace(curve, coefficients=(*curve.coefficients, power), edf=(curve.edf or 0) + 1, details=log_likelihood)


@plugin.hookimpl
def quantities(params: Mapping[str, float], options: Options) -> dict[str, float]:
    found = {"lambda": params["lambda"]} if options.y == "boxcox" else {}
    if options.x == "half_life":
        found |= {"start": params["intercept"] + params["2^(-x/h)"], "limit": params["intercept"]}
    return found


@plugin.hookimpl
def interpret(fit: plugin.GroupFit, options: Options) -> Iterator[str]:
    words, on_own_scale = fit.words, options.y == "none" and fit.data.distribution == "normal"
    if options.x == "half_life" and options.half_life and on_own_scale:
        limit, half_life = words.y_at(fit.quantity("limit")), words.x_by(options.half_life)
        yield f"If the gap to a limit halves with every {half_life} of {words.x}, as assumed, that limit is {limit}."
    elif options.x == "reciprocal" and on_own_scale:
        yield f"As {words.x} grows, the curve approaches {words.y_at(fit.coefficient('intercept'))}."
    for x in np.quantile(fit.distinct_x, [0.25, 0.75], method="nearest").tolist():
        rate = words.y_by(fit.slope([x])[0] * words.step())
        yield f"{words.start(words.where(x))}, the slope is {rate} for {words.each_step()}."
    if options.y == "boxcox":
        power = fit.quantity("lambda")
        plain = {1: "no transformation", 0.5: "a square root", 0: "a log", -1: "a reciprocal"}
        allowed = " or ".join(name for value, name in plain.items() if power.low <= value <= power.high)
        yield f"The power of {words.y} that fits best (λ) is {words.amount(power)}" + (
            f", which allows {allowed}." if allowed else "."
        )


@plugin.hookimpl
def plot(fit: plugin.GroupFit, options: Options) -> Iterator[plugin.Mark | plugin.Panel]:
    if options.x in ("half_life", "reciprocal") and options.y == "none" and fit.data.distribution == "normal":
        yield plugin.HorizontalLine(fit.coefficient("intercept").value, "limit")
    if options.y == "boxcox" and fit.group == 0:
        yield plugin.Panel(
            "How well each power of y fits",
            lambda: profile_chart(fit.quantity("lambda"), fit.curve.details),
            "Higher is better. The shaded stretch is the 95% interval for λ: 1 leaves y alone, and 0 is its log.",
        )


def profile_chart(power: plugin.Estimate, log_likelihood: Callable[[float], float]) -> Any:
    import altair as alt

    low, high = np.clip([power.low, power.high], *LAMBDAS).tolist()
    powers = np.linspace(min(1.5 * low - high / 2, 0), max(1.5 * high - low / 2, 1), 41).tolist()
    points = [{"power": each, "fit": float(log_likelihood(each))} for each in powers]
    band = alt.Chart({"values": [{"power": low, "end": high}]}).mark_rect(opacity=0.15).encode(x="power:Q", x2="end")
    y = alt.Y("fit:Q", title="Log-likelihood, from the best")
    return band + alt.Chart({"values": points}).mark_line().encode(alt.X("power:Q", title="λ"), y)
