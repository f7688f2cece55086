"""Numbers as a person would say them, in the user's own names and units."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from curvewise._contract.estimate import Estimate

CURRENCIES = ("$", "US$", "€", "£", "¥", "₹")
DAY_LENGTHS = {"year": 365.25, "month": 365.25 / 12, "week": 7.0, "day": 1.0, "hour": 1 / 24, "minute": 1 / 1440}
DAY_LENGTHS["second"] = 1 / 86400


def number(value: float, precision: float | None = None, grouped: bool = True) -> str:
    """Three significant digits, or enough to show two digits of `precision`, such as an interval's width."""
    if not math.isfinite(value):
        return "unknown" if math.isnan(value) else "∞" if value > 0 else "−∞"
    magnitude = math.floor(math.log10(abs(value))) if value else 0
    last = magnitude - 2
    if precision and math.isfinite(precision):
        last = max(min(math.floor(math.log10(precision)) - 1, magnitude - 1), magnitude - 5)
        if abs(value) < precision / 1000:
            return "0"
    if not -5 <= magnitude < 12:
        mantissa, exponent = f"{value:.{magnitude - last}e}".split("e")
        return f"{mantissa.rstrip('0').rstrip('.')}e{int(exponent)}".replace("-", "−")
    text = f"{round(value, -last if magnitude >= 5 else max(-last, 0)):{',' * grouped}.{max(-last, 0)}f}"
    if precision is None and "." in text:
        text = text.rstrip("0").rstrip(".")
    return text.replace("-", "−")


def precision_of(shown: float, estimate: Estimate, width: float) -> float | None:
    """For one of an estimate's three numbers. The long end of a lopsided interval must not round the rest to zero."""
    if not width > 1e-9 * abs(estimate.value):
        return None
    near = max(abs(shown), abs(estimate.value), min(abs(estimate.low), abs(estimate.high)))
    return min(width, 10 * near) or width


def with_unit(text: str, unit: str) -> str:
    if unit in CURRENCIES:
        text += "0" * bool(re.search(r"\.\d$", text))  # money has two decimals or none
        return f"−{unit}{text[1:]}" if text.startswith("−") else unit + text
    if text == "1" and unit.removesuffix("s") in (*DAY_LENGTHS, "percentage point"):
        unit = unit.removesuffix("s")
    if unit[:1].isdigit():  # such as 10⁸ m³, which would run into the number
        return f"{text} × {unit}"
    return text + unit if unit in ("", "%") else f"{text} {unit}"


def count(n: int, noun: str) -> str:
    """Such as "1 row" or "1,200 rows"."""
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def listed(items: list[str], most: int = 5, joint: str = "and") -> str:
    """Such as "a, b and c"."""
    shown = items if len(items) <= most else [*items[: most - 1], f"{len(items) - most + 1:,} more"]
    return f"{', '.join(shown[:-1])} {joint} {shown[-1]}" if len(shown) > 1 else "".join(shown)


def could_be_years(low: float, high: float) -> bool:
    """Such numbers are written without a thousands separator."""
    return low >= 1000 and high <= 2500


def round_step(span: float) -> float:
    """A step of 1, 10, 1,000 or the like that fits into `span` between 12 and 120 times; or 1, if that is near."""
    return 1.0 if 2 <= span <= 200 else 10.0 ** math.floor(math.log10(span / 12))


def p_text(p_value: float, searched: bool = False) -> str:
    """Such as "p = 0.012". A search's p is an upper bound, which says little once it is large."""
    said = "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}" if p_value < 0.1 else f"p = {p_value:.2f}"
    return f"{'p > 0.5' if p_value > 0.5 else said}, allowing for the search" if searched else said


def each_extra(step: float, unit: str, name: str) -> str:
    """Such as "each extra $1,000 of income" or "each extra year of school"; but "each step of 1 h in time"."""
    said = amount(step, unit)
    if (unit and step != 1) or unit in CURRENCIES:
        return f"each extra {said} of {name}"
    if step == 1 and unit.isalpha() and len(unit) > 1 and (len(unit) <= 3 or not said.endswith("s")):
        return f"each extra {said.removeprefix('1 ')} of {name}"
    return f"each step of {said} in {name}"


def _phrase(value: Estimate | float, say: Callable[[float, float | None], str], unit: str = "", tail: str = "") -> str:
    if not isinstance(value, Estimate):
        return with_unit(say(value, None), unit) + tail
    width = value.high - value.low if value.is_bounded else math.nan
    precision = precision_of(value.value, value, width)
    text = with_unit(say(value.value, precision), unit) + tail
    if math.isnan(value.low) or math.isnan(value.high) or (value.is_bounded and precision is None):
        return text
    short = unit if unit in (*CURRENCIES, "%") else ""
    low, high = (
        with_unit(say(end, precision_of(end, value, width)), short) if math.isfinite(end) else ""
        for end in (value.low, value.high)
    )
    if low and high:
        return f"{text} (95% interval {low} to {high})"
    limit = f"at least {low}" if low else f"at most {high}" if high else "no limits"
    return f"{text} (95% interval: {limit})"


def amount(value: Estimate | float, unit: str = "") -> str:
    """Such as "3.8 years (95% interval 3.4 to 4.2)"."""
    return _phrase(value, number, unit)


def difference(value: Estimate, unit: str = "") -> str:
    """Such as "3.8 years higher (95% interval 3.4 to 4.2)". The interval is of the size, in that same direction."""
    said = _phrase(value * (-1 if value.value < 0 else 1), number, unit, " lower" if value.value < 0 else " higher")
    # An interval that spans zero names both directions, since "−2 lower" would have to be read twice.
    if ends := re.search(r"\(95% interval −(\S+) to ([^−\s]+)\)$", said):
        lower, higher = (ends[2], ends[1]) if value.value < 0 else (ends[1], ends[2])
        return f"{said[: ends.start()]}(95% interval {lower} lower to {higher} higher)"
    return said


class Aside(str):
    """A sentence of detail, such as where the knots are, which an explanation keeps until after the curve's shape."""


class Doubt(str):
    """A first sentence that says that the data do not bear the curve out. The verdict then claims no shape from it."""


@dataclass(frozen=True)
class Words:
    """The vocabulary of one analysis. Each method takes a number, or an Estimate whose interval it then gives."""

    x: str
    y: str
    """Reads as a noun: for a yes/no response, "the chance that vote is yes"."""
    x_unit: str
    y_unit: str
    x_range: tuple[float, float]
    origin: pd.Timestamp | None = None
    """The date at x = 0, when x is a date."""
    is_chance: bool = False
    """y runs from 0 to 1 and is said as a percentage."""

    amount = staticmethod(amount)
    difference = staticmethod(difference)
    p_text = staticmethod(p_text)

    @staticmethod
    def start(phrase: str) -> str:
        """The phrase with a capital letter. Do not use it on one that opens with a user's name."""
        return phrase[:1].upper() + phrase[1:]

    def continued(self, sentence: str) -> str:
        """The sentence as the rest of another. A user's name and an abbreviation keep their capitals."""
        rest_of_word = sentence.partition(" ")[0][1:]
        keeps = sentence.startswith((f"{self.x} ", f"{self.y} ")) or rest_of_word != rest_of_word.lower()
        return sentence if keeps else sentence[:1].lower() + sentence[1:]

    @property
    def is_time(self) -> bool:
        """Whether x is a date or a calendar year."""
        is_named_year = re.search(r"year|\byr\b|jahr|année|año", f"{self.x} {self.x_unit}", re.IGNORECASE)
        return self.origin is not None or bool(is_named_year and could_be_years(*self.x_range))

    @property
    def along(self) -> str:
        """Follows "changes": "with dose", or "over time"."""
        return "over time" if self.is_time else f"with {self.x}"

    def where(self, x: Estimate | float) -> str:
        """Such as "where dose is 2 mg", or "around 1974" for a time."""
        return f"around {self.x_at(x)}" if self.is_time else f"where {self.x} is {self.x_at(x)}"

    def date(self, x: float) -> pd.Timestamp:
        assert self.origin is not None
        if not abs(x) < 1e6:
            return pd.NaT
        return self.origin + pd.Timedelta(round(x * 86_400_000), "ms")

    def x_at(self, x: Estimate | float) -> str:
        """A place on the x axis: "$5,000", "1974" or "12 May 2020"."""
        low, high = self.x_range
        if self.origin is not None:
            return _phrase(x, lambda value, _: self._say_date(value))
        is_year = could_be_years(low, high)

        def say(value: float, precision: float | None) -> str:
            # Far from zero, three digits may not tell one end of the data from the other.
            if precision is None and abs(value) > high - low:
                text = number(value, (high - low) / 10, not is_year)
                return text.rstrip("0").rstrip(".") if "." in text and "e" not in text else text
            return number(value, precision or (100 if 1e5 <= abs(value) < 1e6 else None), not is_year)

        return _phrase(x, say, "" if is_year and self.x_unit.startswith("year") else self.x_unit)

    def _say_date(self, x: float) -> str:
        date, span = self.date(x), self.x_range[1] - self.x_range[0]
        if date is pd.NaT:
            return "an unknown date"
        if span > 3650:
            return f"{date:%B %Y}"
        return f"{date.day} {date:%B %Y}" + ("" if span > 10 else f" {date:%H:%M}" if span > 0.05 else f" {date:%X}")

    def x_by(self, length: Estimate | float) -> str:
        """A distance along x: "$1,000", or "3 weeks" for dates."""
        if self.origin is None:
            return amount(length, "years" if self.is_time else self.x_unit)
        days = abs(length.value if isinstance(length, Estimate) else length)
        name = next((name for name, size in DAY_LENGTHS.items() if days >= 2 * size or days == size), "second")
        return amount(length * (1 / DAY_LENGTHS[name]), name + "s")

    def step(self) -> float:
        """A round distance along x to quote rates per."""
        span = self.x_range[1] - self.x_range[0]
        if self.origin is None:
            return round_step(span)
        units = [size for name, size in DAY_LENGTHS.items() if name not in ("month", "week")]
        return next((size for size in units if span >= 2 * size), units[-1])

    def each_step(self) -> str:
        """Such as "each extra $1,000 of income", or "each year" for dates."""
        if self.is_time:
            return f"each {self.x_by(self.step()).removeprefix('1 ')}"
        return each_extra(self.step(), self.x_unit, self.x)

    def y_at(self, y: Estimate | float) -> str:
        """A level of y."""
        return amount(y * 100, "%") if self.is_chance else amount(y, self.y_unit)

    def y_by(self, size: Estimate | float) -> str:
        """A distance along y. A difference of two percentages is in percentage points."""
        return amount(size * (100 if self.is_chance else 1), self._y_step_unit())

    def y_change(self, change: Estimate) -> str:
        """Such as "3.8 years higher (95% interval 3.4 to 4.2)"."""
        return difference(change * (100 if self.is_chance else 1), self._y_step_unit())

    def _y_step_unit(self) -> str:
        return "percentage points" if self.is_chance or self.y_unit == "%" else self.y_unit
