"""What the `plot` hook yields. Positions are in the data's units, with a date x in days since the earliest row."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from curvewise._contract.data import Array


@dataclass(frozen=True)
class VerticalLine:
    """A place on the x axis, such as a knot, with the range in which it may lie."""

    x: float
    label: str = ""
    interval: tuple[float, float] | None = None


@dataclass(frozen=True)
class HorizontalLine:
    """A level of y, such as an asymptote."""

    y: float
    label: str = ""


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    label: str = ""


@dataclass(frozen=True, eq=False)
class Line:
    """A thin guide, such as a tangent or a trend."""

    x: Array
    y: Array
    label: str = ""


@dataclass(frozen=True)
class Panel:
    """A chart of the family's own. `draw` returns an Altair chart, and is called only when the panel is shown."""

    title: str
    draw: Callable[[], Any]
    caption: str = ""


Mark = VerticalLine | HorizontalLine | Point | Line
