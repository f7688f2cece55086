"""A family's options, read once for validation, the dashboard's form and the command line."""

import dataclasses
import math
import numbers
import types
import typing
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, Literal

from curvewise._contract.errors import CurvewiseError

Kind = Literal["flag", "integer", "number", "text", "numbers", "names", "values", "ranges"]

KINDS: dict[Any, Kind] = {
    bool: "flag",
    int: "integer",
    float: "number",
    str: "text",
    tuple[float, ...]: "numbers",
    tuple[str, ...]: "names",
    Mapping[str, float]: "values",
    Mapping[str, tuple[float, float]]: "ranges",
}
EXPECTED: dict[Kind, str] = {
    "flag": "true or false",
    "integer": "a whole number",
    "number": "a number",
    "text": "text",
    "numbers": "a list of numbers, such as 2,5.5",
    "names": "a list of names, such as a,b",
    "values": "a number for each name, such as a:1,b:0.5",
    "ranges": "a range for each name, such as a:0:10,b:0:inf",
}
FLAGS = {"true": True, "yes": True, "false": False, "no": False}


@dataclass(frozen=True)
class Option:
    """Goes in `Annotated[int, Option("What it does", min=1, max=10)]`."""

    help: str = ""
    min: float | None = None
    max: float | None = None
    on_x: bool = False
    """Its numbers are places on the x axis, so they may be given as dates when x is one."""
    flexibility: tuple[float, ...] = ()
    """If it sets how flexible the curve is: values from stiff to wiggly, for the chart of held-out error."""


@dataclass(frozen=True)
class Field:
    """One option. It takes a value of its `kind`, one of its `choices`, or None if it is `optional`."""

    name: str
    default: Any
    kind: Kind | None
    choices: tuple[Any, ...]
    optional: bool
    about: Option

    def read(self, value: Any) -> Any:
        """The checked value, from a Python value or from the text that `spell` writes."""
        for choice in self.choices:
            if isinstance(value, str | int) and str(value).strip().casefold() == str(choice).casefold():
                return choice
        if self.optional and (value is None or (isinstance(value, str) and not value.strip())):
            return None
        try:
            return self._convert(value)
        except (TypeError, ValueError, OverflowError):
            raise CurvewiseError(f"The option {self.name} must be {self.expected()}, not {value!r}.") from None

    def expected(self) -> str:
        accepted = [repr(choice) for choice in self.choices]
        if self.kind:
            limits = {"at least": self.about.min, "at most": self.about.max}
            bounds = " and ".join(f"{word} {limit:g}" for word, limit in limits.items() if limit is not None)
            accepted.insert(0, EXPECTED[self.kind] + (f" ({bounds})" if bounds else ""))
        return " or ".join(accepted)

    def _convert(self, value: Any) -> Any:
        match self.kind:
            case "flag" if str(value).casefold() in FLAGS:
                return FLAGS[str(value).casefold()]
            case "integer" if self._number(value).is_integer():
                return int(self._number(value))
            case "number":
                return self._number(value)
            case "text" if isinstance(value, str):
                return value
            case "numbers":
                return tuple(self._place(item) if self.about.on_x else self._number(item) for item in _items(value))
            case "names":
                return tuple(str(item) for item in _items(value))
            case "values":
                return {name: self._number(item) for name, item in _named(value)}
            case "ranges":
                return {name: _range(item) for name, item in _named(value)}
        raise ValueError(value)

    def _number(self, value: Any) -> float:
        number = float(value)
        too_low = self.about.min is not None and number < self.about.min
        too_high = self.about.max is not None and number > self.about.max
        if isinstance(value, bool) or not math.isfinite(number) or too_low or too_high:
            raise ValueError(value)
        return number

    def _place(self, value: Any) -> float | str:
        """A number, or a date as ISO text, which becomes a number once the data is known."""
        try:
            return self._number(value)
        except (TypeError, ValueError):
            return datetime.fromisoformat(str(value)).isoformat().removesuffix("T00:00:00")


def _items(value: Any) -> list[Any]:
    if isinstance(value, str):
        return [item.strip() for item in value.strip("[] ").split(",") if item.strip()]
    return list(value) if isinstance(value, Iterable) else [value]


def _named(value: Any) -> list[tuple[str, Any]]:
    pairs = [item.replace("=", ":").split(":", 1) for item in _items(value)] if isinstance(value, str) else value
    return [(str(name).strip(), item) for name, item in dict(pairs).items()]


def _range(value: Any) -> tuple[float, float]:
    first, last = value.split(":") if isinstance(value, str) else value
    low = -math.inf if first in (None, "") else float(first)
    high = math.inf if last in (None, "") else float(last)
    if not low < high:
        raise ValueError(value)
    return low, high


def spell(value: Any) -> str:
    """An option's value as text that `Field.read` takes back."""
    if isinstance(value, Mapping):
        return ",".join(f"{name}:{spell(item).replace(',', ':')}" for name, item in value.items())
    if isinstance(value, tuple):
        return ",".join(map(spell, value))
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, numbers.Real):
        return repr(float(value)).removesuffix(".0")
    return "" if value is None else str(value)


def fields_of(options: type | None) -> tuple[Field, ...]:
    """Read an options dataclass, or say what is wrong with it."""
    if options is None:
        return ()
    if not dataclasses.is_dataclass(options) or not options.__dataclass_params__.frozen:  # type: ignore[attr-defined]
        raise CurvewiseError("its options must be a class marked @dataclass(frozen=True)")
    hints = typing.get_type_hints(options, include_extras=True)
    return tuple(_field(field, hints[field.name]) for field in dataclasses.fields(options))


def _field(field: dataclasses.Field[Any], hint: Any) -> Field:
    about = Option()
    if typing.get_origin(hint) is Annotated:
        hint, *notes = typing.get_args(hint)
        about = next((note for note in notes if isinstance(note, Option)), about)
    members = typing.get_args(hint) if typing.get_origin(hint) in (typing.Union, types.UnionType) else (hint,)
    literals = [member for member in members if typing.get_origin(member) is Literal]
    others = [member for member in members if member not in literals and member is not type(None)]
    if len(others) > 1 or (others and others[0] not in KINDS):
        allowed = ", ".join(kind.__name__ if isinstance(kind, type) else str(kind) for kind in KINDS)
        raise CurvewiseError(f"its option {field.name} has the type {hint}; use a Literal, None and one of {allowed}")
    # MISSING is told by its type, since a class that was pickled to a worker has a copy of it.
    default = field.default_factory() if callable(field.default_factory) else field.default
    if isinstance(default, type(dataclasses.MISSING)):
        raise CurvewiseError(f"its option {field.name} needs a default")
    choices = tuple(choice for literal in literals for choice in typing.get_args(literal))
    declared = Field(field.name, default, KINDS[others[0]] if others else None, choices, type(None) in members, about)
    return dataclasses.replace(declared, default=declared.read(default))
