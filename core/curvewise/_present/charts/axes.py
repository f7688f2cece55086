"""Axes that several charts can share, set by the rows so that no wild curve or band can stretch them."""

import math
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from curvewise._analysis.fit import Fit
from curvewise._contract.data import Array, Rows
from curvewise._data.sample import Sample
from curvewise._data.words import could_be_years

MARGIN = 0.04
# Rows that were left out may widen an axis by this share of its length. Those further off are pinned to its edge.
LEFT_OUT_REACH = 0.6
# A log axis is suggested when the values span this ratio, and their median lies this low in their range.
SKEW_RATIO, SKEW_MEDIAN = 50, 0.1
# It is also suggested for a dilution series: this many positive values or more, each about twice the last at least.
LEAST_DILUTIONS, LEAST_DILUTION = 5, 1.9
# A log axis with a zero on it turns linear below this share of the least positive value, which sets the zero about
# two doublings to its left.
LINEAR_SHARE = 1 / 3
DATE_TICKS = {"year": "%Y", "quarter": "%b %Y", "month": "%b %Y", "week": "%-d %b", "date": "%-d %b"}
DATE_TICKS |= {"hours": "%H:%M", "minutes": "%H:%M", "seconds": "%H:%M:%S"}
# Vega takes the first eight for JavaScript's own, and its tooltips treat the last two as a heading and a picture.
RESERVED = {"constructor", "toString", "valueOf", "hasOwnProperty", "isPrototypeOf", "toLocaleString"}
RESERVED |= {"propertyIsEnumerable", "if", "title", "image"}


def literal(text: object) -> str:
    """A user's text in a form that Vega draws as it was typed."""
    line = " ".join("".join(letter if letter.isprintable() else " " for letter in str(text)).split())
    return line + "\u00a0" if line in RESERVED or line.startswith("__") or not line else line


def shortened(text: str, most: int) -> str:
    """Cut in the middle, since long names often differ, or give their unit, only at the end."""
    return text if len(text) <= most else f"{text[: most // 2].rstrip()}…{text[most // 2 + 1 - most :].lstrip()}"


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    log: bool = False
    format: str | None = None
    """A d3 number format, or for dates the time format of a tooltip."""
    is_date: bool = False
    """If so, positions are milliseconds since 1970."""
    is_whole: bool = False
    linear_below: float = 0.0
    """Above 0, it makes a log axis linear near zero, so that it can hold a dose of 0."""

    @staticmethod
    def around(
        title: str,
        values: Array,
        log: bool = False,
        further: Array | None = None,
        linear_below: float = 0.0,
        **rest: Any,
    ) -> "Axis":
        """An axis that holds every one of `values`, and those of `further` that are near."""
        values = values[np.isfinite(values)]
        low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 1.0)
        if high - low <= 8 * np.spacing(abs(high)):
            low, high = low - (abs(low) / 10 or 1), high + (abs(high) / 10 or 1)
        tight = Axis(title, low, high, log and (low > 0 or linear_below > 0), linear_below=linear_below * log)
        shares = np.array([0.0, 1.0]) if further is None else np.r_[0, 1, tight.share(further)]
        shares = shares[np.abs(shares - 0.5) <= 0.5 + LEFT_OUT_REACH]
        low, high = tight.at(np.array([shares.min() - MARGIN, shares.max() + MARGIN])).tolist()
        return Axis(title, low, high, tight.log, linear_below=tight.linear_below, **rest)

    def share(self, values: Array) -> Array:
        """How far along the axis each value lies, from 0 to 1."""
        low, high = self._stretched(np.array([self.low, self.high]))
        shares: Array = (self._stretched(values) - low) / (high - low)
        return shares

    def at(self, shares: Array) -> Array:
        low, high = self._stretched(np.array([self.low, self.high]))
        along: Array = low + shares * (high - low)
        if self.linear_below:
            return np.copysign(np.expm1(np.abs(along)) * self.linear_below, along)
        return np.exp(along) if self.log else along

    def _stretched(self, values: Array) -> Array:
        if self.linear_below:  # Vega's symlog
            return np.copysign(np.log1p(np.abs(values) / self.linear_below), values)
        return np.log(np.maximum(values, 1e-300)) if self.log else values

    def contain(self, values: Array, beyond: float = 2.0) -> Array:
        """Values far off the chart brought near to it, since SVG cannot draw to infinity."""
        low, high = self.at(np.array([-beyond, 1 + beyond]))
        contained: Array = np.clip(values, low, high)
        return contained

    def channel(self, ticks: int, letters: int) -> dict[str, Any]:
        """The Vega-Lite encoding of a position on this axis. A title longer than the axis would crush the chart."""
        scale_name = ", log scale with 0 added" if self.linear_below else ", log scale" if self.log else ""
        title = shortened(literal(self.title + scale_name), 2 * letters - 4)
        lines = title if len(title) <= letters else [literal(line) for line in textwrap.wrap(title, letters)]
        kind = "utc" if self.is_date else "symlog" if self.linear_below else "log" if self.log else "linear"
        domain = [_moment(end) if self.is_date else end for end in (self.low, self.high)]
        scale = {"type": kind, "domain": domain, "nice": False}
        scale |= {"zero": False} if kind == "linear" else {"constant": self.linear_below} if kind == "symlog" else {}
        guide: dict[str, Any] = {"title": lines, "tickCount": ticks}
        if self.is_date:
            guide["format"] = DATE_TICKS
        else:
            size = max(abs(self.low), abs(self.high))
            guide["format"] = self.format or ("~e" if not 1e-4 < size < 1e10 else ",~r" if self.log else ",~f")
            guide |= {"tickMinStep": 1} if self.is_whole else {}
            guide |= {"labelExpr": "datum.value ? datum.label : '0'"} if guide["format"] == "~e" else {}
        if self.log:
            values = [0.0] * bool(self.linear_below) + self._log_ticks(guide.pop("tickCount"))
            guide |= {"values": values, "labelOverlap": "greedy"}
        return {"type": "temporal" if self.is_date else "quantitative", "scale": scale, "axis": guide}

    def _log_ticks(self, most: int) -> list[float]:
        """The finest round steps that stay within about `most` ticks."""
        low = 0.999 * self.linear_below / LINEAR_SHARE or self.low
        powers = range(math.floor(math.log10(low)), math.ceil(math.log10(self.high)) + 1)
        ticks: list[float] = []
        for steps in (np.arange(10, 100) / 10, np.arange(2, 20) / 2, range(1, 10), (1, 2, 5), (1,)):
            finer, ticks = ticks, [float(f"{step}e{power}") for power in powers for step in steps]
            ticks = [tick for tick in ticks if low <= tick <= self.high]
            if len(ticks) <= most + 1:
                break
        ticks = ticks if len(ticks) >= 3 or not finer else finer
        return ticks[:: math.ceil(len(ticks) / (most + 1)) or 1]


def _moment(milliseconds: float) -> dict[str, Any]:
    """A date spelled out. Given a number, Vega's expression interpreter would take it for a year."""
    at = pd.Timestamp(np.datetime64(round(milliseconds), "ms"))
    clock = {"hours": at.hour, "minutes": at.minute, "seconds": at.second, "milliseconds": at.microsecond // 1000}
    return {"year": at.year, "month": at.month, "date": at.day, **clock, "utc": True}


@dataclass(frozen=True)
class Axes:
    x: Axis
    y: Axis

    @staticmethod
    def of(sample: Sample, fits: Iterable[Fit] = (), log_x: bool | None = None, log_y: bool | None = None) -> "Axes":
        """None takes the suggested scale. With covariates, pass the fits whose adjusted rows must be in view."""
        data, words = sample.data, sample.words
        suggested, possible = suggest_log(sample), can_log(sample)
        log_x = possible[0] and (suggested[0] if log_x is None else log_x)
        log_y = possible[1] and (suggested[1] if log_y is None else log_y)
        hollow = [each.points for each in sample.left_out if each.points is not None]
        further_x, further_y = (np.concatenate([[], *(points[name] for points in hollow)]) for name in "xy")
        low, high = data.x_range
        is_whole = words.origin is None and bool((data.x[:1000] % 1 == 0).all())
        x_format = "~f" if could_be_years(low, high) else None
        if words.origin is not None:
            x_format = "%-d %b %Y" + ("" if (data.x[:1000] % 1 == 0).all() else " %H:%M:%S")
        x = Axis.around(
            titled(words.x, _x_unit(sample)),
            place_x(sample, np.array([low, high])),
            log_x,
            place_x(sample, further_x),
            _linear_below(sample),
            format=x_format,
            is_date=words.origin is not None,
            is_whole=is_whole,
        )
        if words.is_chance:
            return Axes(x, Axis(words.y.removeprefix("the "), -0.06, 1.06, format="~%"))
        heights = [adjusted_y(fit) for fit in fits if sample.terms] or [data.y]
        ends = np.array([[each.min(), each.max()] for each in heights]).ravel()
        title = titled(data.y_name, words.y_unit) + (", adjusted" if sample.terms else "")
        y_format = "~f" if could_be_years(ends.min(), ends.max()) else None
        return Axes(x, Axis.around(title, ends, log_y, further_y, format=y_format))


def _linear_below(sample: Sample) -> float:
    if sample.data.x_range[0] != 0:
        return 0.0
    return LINEAR_SHARE * min(float(x[x > 0][0]) for x in sample.distinct_x if x[-1] > 0)


def evenly(sample: Sample, low: float, high: float, log: bool, points: int) -> Array:
    """Values of x from `low` to `high` that a chart would space evenly."""
    shift = _linear_below(sample) if log else 0.0
    x: Array = (np.geomspace if log else np.linspace)(low + shift, high + shift, points) - shift
    x[[0, -1]] = low, high
    return x


def _x_unit(sample: Sample) -> str:
    """For dates, the day or year that they all share, since the ticks may not say."""
    words = sample.words
    if words.origin is None:
        return "" if words.x_unit == "year" else words.x_unit
    first, last = (words.date(end) for end in sample.data.x_range)
    if first.year != last.year:
        return ""
    return f"{first.day} {first:%B %Y}" if first.date() == last.date() else str(first.year)


def titled(name: str, unit: str) -> str:
    return f"{name} ({unit})" if unit and not name.endswith((f"({unit})", f"[{unit}]")) else name


def can_log(sample: Sample) -> tuple[bool, bool]:
    """Whether x, and y, can go on a log axis. That of x may hold a zero, as a series of doses does."""
    data, words = sample.data, sample.words
    return words.origin is None and data.x_range[0] >= 0, not words.is_chance and bool(data.y.min() > 0)


def suggest_log(sample: Sample) -> tuple[bool, bool]:
    """Whether a plain axis would squeeze most rows into one end, for x and for y."""

    def is_skewed(values: Array) -> bool:
        low, high = values.min(), values.max()
        median = np.median(values[:: 1 + len(values) // 20_000])
        return bool(high >= SKEW_RATIO * low and median - low < SKEW_MEDIAN * (high - low))

    def is_diluted(doses: Array) -> bool:
        return len(doses) >= LEAST_DILUTIONS and bool((doses[1:] >= LEAST_DILUTION * doses[:-1]).all())

    x, y = can_log(sample)
    is_series = x and any(is_diluted(each[each > 0]) for each in sample.distinct_x)
    return is_series or (x and is_skewed(sample.data.x[sample.data.x > 0])), y and is_skewed(sample.data.y)


def place_x(sample: Sample, x: Array) -> Array:
    """Where x is drawn. A date's own clock time is drawn as UTC, so that every reader sees the same day."""
    if sample.words.origin is None:
        return x
    dates = sample.from_x(np.clip(x, -9e5, 9e5)).tz_localize(None).as_unit("ms")
    return np.where(dates.isna(), np.nan, dates.asi8.astype(float))


def adjusted_y(fit: Fit) -> Array:
    """Each row's y as it would be with typical covariates: the drawn curve, plus the row's own residual."""
    data, response = fit.data, fit.curve.response
    if not fit.sample.terms:
        return data.y
    typical = fit.curve.predict(Rows(data.x, data.group, data.covariates * 0))
    with np.errstate(all="ignore"):
        if response:
            moved = response.inverse(response.forward(data.y) - fit.values + typical)
        elif data.distribution in ("poisson", "gamma"):
            moved = data.y * np.exp(typical - fit.values)
        else:
            moved = data.y - fit.means + fit.scale.mean(typical)
    return np.where(np.isfinite(moved), moved, data.y)
