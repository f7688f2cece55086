"""What a user can tell the reader, and what the reader asks when a file can be read in two ways."""

from dataclasses import dataclass, field, fields
from typing import Any

from curvewise._contract.errors import CurvewiseError

DELIMITERS = {"tab": "\t", "semicolon": ";", "pipe": "|", "comma": ",", "space": " "}


def _option(kind: type, text: str, choices: dict[str, Any] | None = None) -> Any:
    return field(default=None, metadata={"kind": kind, "help": text, "choices": choices})


@dataclass(frozen=True)
class ReadOptions:
    """Each field overrides one of the reader's guesses, and None leaves it to the reader.

    A field's metadata has its `help`, its `kind` (str, int, bool, or tuple for column names) and its usual `choices`
    (label to value, or None).
    """

    sheet: str | int | None = _option(str, "The workbook's sheet: its name, or its number counted from 1.")
    encoding: str | None = _option(str, "The text's encoding, such as utf-8, cp1252 or shift_jis.")
    delimiter: str | None = _option(
        str, "What separates the columns: one character, or comma, semicolon, tab, pipe or space.", DELIMITERS
    )
    decimal: str | None = _option(
        str, "The decimal mark in numbers such as 1.234 and 1,234: '.' or ','.", {"point": ".", "comma": ","}
    )
    day_first: bool | None = _option(
        bool, "Whether 01/02/2024 is 1 February, not January 2.", {"day first": True, "month first": False}
    )
    header_row: int | None = _option(int, "The row with the column names, counted from 1; 0 if there is none.")
    last_row: int | None = _option(int, "The last row to read, counted from 1.")
    units_row: bool | None = _option(bool, "Whether the row below the column names holds units.")
    keep_totals: bool | None = _option(bool, "Keep rows that look like totals or footnotes.")
    as_text: tuple[str, ...] | None = _option(tuple, "Columns to keep as labels, spelled as they are typed.")
    as_numbers: tuple[str, ...] | None = _option(tuple, "Columns to read as numbers, whatever else they hold.")

    def __post_init__(self) -> None:
        for option in fields(self):
            value, kind = getattr(self, option.name), option.metadata["kind"]
            if kind is tuple and isinstance(value, str | list):
                value = (value,) if isinstance(value, str) else tuple(value)
            elif isinstance(value, str):
                value = (option.metadata["choices"] or {}).get(value, value)
            object.__setattr__(self, option.name, value)
            if value is not None and not _is_valid(option.name, kind, value):
                raise CurvewiseError(f"{option.name} cannot be {value!r}. {option.metadata['help']}")

    def given(self) -> dict[str, Any]:
        """The options that are set, as keyword arguments for `read`."""
        given = {name: value for name, value in vars(self).items() if value not in (None, ())}
        return {name: list(value) if isinstance(value, tuple) else value for name, value in given.items()}


def _is_valid(name: str, kind: Any, value: Any) -> bool:
    if name == "sheet":
        return type(value) in (str, int)
    if kind is not type(value):
        return False
    if name == "delimiter":
        return len(value) == 1 and value.isascii() and value not in '"\r\n\0'
    if name == "decimal":
        return value in (".", ",")
    return kind is not int or value >= 0


class Ambiguous(CurvewiseError):
    """The file can be read in two ways. Setting `option` to one of the `choices` (label to value) settles it."""

    def __init__(self, question: str, option: str, choices: dict[str, Any]) -> None:
        super().__init__(question, option, choices)
        self.question, self.option, self.choices = question, option, choices

    def __str__(self) -> str:
        ways = (
            f"{self.option}={value!r} ({self._flag(value)} on the command line) for {label}"
            for label, value in self.choices.items()
        )
        return f"{self.question} Read the file with {', or '.join(ways)}."

    def _flag(self, value: object) -> str:
        flag = self.option.replace("_", "-")
        if isinstance(value, bool):
            return f"--{flag}" if value else f"--no-{flag}"
        return f"--{flag} {value!r}"
