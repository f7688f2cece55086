"""Cells as text: the one form that every kind of file takes before its columns are typed."""

import datetime as dt
from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Mask = NDArray[np.bool_]
Counts = NDArray[np.int64]

# Marks a fraction that was stored as a number, so that its point is never taken for a thousands separator, nor as
# evidence of how the typed numbers are written. Unicode sets this code point aside for a program's own use.
STORED = "\ufdd0"
# The usual spellings of "no value" among numbers or dates, in lower case.
MISSING = frozenset(
    {
        "",
        "na",
        "n/a",
        "n.a.",
        "n.a",
        "#n/a",
        "#na",
        "<na>",
        "nan",
        "-nan",
        "nat",
        "null",
        "(null)",
        "\\n",
        "none",
        "nil",
    }
    | {"missing", "(blank)", "no data", "k.a.", "-", "--", "---", "–", "—", ".", "..", "...", "…", "?"}
)
_PADDING = " \t\r\n\0\xa0\u2007\u2009\u200b\u200e\u200f\u202f\u3000\ufeff"


@dataclass(frozen=True)
class Grid:
    """Every cell of a file or sheet, trimmed. Position 0 is the row that people call row 1."""

    columns: list[pa.Array]
    settings: dict[str, Any]
    notes: list[str] = field(default_factory=list)
    widths: Counts | None = None  # in a text file, the number of fields on each row


@dataclass(frozen=True)
class Distinct:
    """A column as its distinct cells, so that each spelling is examined once."""

    text: pa.Array
    counts: Counts
    codes: NDArray[np.int32]  # each row's position in `text`

    @classmethod
    def of(cls, column: pa.Array) -> "Distinct":
        encoded = column.dictionary_encode()
        codes = encoded.indices.to_numpy()
        return cls(encoded.dictionary, np.bincount(codes, minlength=len(encoded.dictionary)), codes)

    def rows(self, chosen: Mask) -> int:
        return int(self.counts[chosen].sum())

    def examples(self, chosen: Mask, limit: int = 3) -> list[str]:
        return [shown(text) for text in self.text.take(np.flatnonzero(chosen)[:limit]).to_pylist()]


def mask(flags: pa.Array) -> Mask:
    return np.asarray(flags.fill_null(False), dtype=bool)


def matches(text: pa.Array, pattern: str) -> Mask:
    """Which cells match the whole pattern, in any letter case."""
    return mask(pc.match_substring_regex(text, f"(?i)^(?:{pattern})$"))


def is_one_of(text: pa.Array, words: Iterable[str]) -> Mask:
    return mask(pc.is_in(text, pa.array(list(words), text.type)))


def trimmed(column: pa.Array) -> pa.Array:
    return pc.utf8_trim(column.fill_null(""), _PADDING)


def narrowed(text: pa.Array) -> pa.Array:
    """Full-width digits and letters as ordinary ones. Other cells stay, since normalising would turn 10² into 102."""
    wide = pc.match_substring_regex(text, r"[\x{FF01}-\x{FF5E}]")
    return pc.if_else(wide, pc.utf8_normalize(text, "NFKC"), text) if pc.any(wide).as_py() else text


def as_text(values: Iterable[object]) -> pa.Array:
    """Python values, from a sheet or a column of objects, as trimmed cells."""
    return trimmed(pa.array([_cell(value) for value in values], pa.large_string()))


def _cell(value: object) -> str:
    if isinstance(value, str):
        return value if value.isascii() else value.encode(errors="replace").decode()
    if value is None or value is pd.NA or value is pd.NaT:
        return ""
    if isinstance(value, float | np.floating | Decimal):
        number = float(value)
        if number != number:
            return ""
        return str(int(number)) if number.is_integer() and abs(number) < 2**53 else f"{STORED}{number!r}"
    if isinstance(value, dt.timedelta) and value >= dt.timedelta(0):
        minutes, seconds = divmod(value.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
    return str(getattr(value, "value", value) if type(value).__name__ == "CellError" else value)


def shown(cell: str, limit: int = 40) -> str:
    """A cell, short enough to quote in a message."""
    cell = " ".join(cell.replace(STORED, "").split())
    return cell if len(cell) <= limit else cell[: limit - 1] + "…"
