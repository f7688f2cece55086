"""Deciding whether each column of text holds numbers, dates or labels."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from curvewise._contract.errors import unknown
from curvewise._data.reading.cells import MISSING, Distinct, Mask, is_one_of, matches
from curvewise._data.reading.dates import Dates, clock_hours, day_comes_first, find_dates, iso_dates, numbered_dates
from curvewise._data.reading.labels import labels, labels_as_typed
from curvewise._data.reading.numbers import Numbers, decimal_mark, decimal_points, find_numbers, plain_numbers
from curvewise._data.reading.options import ReadOptions
from curvewise._data.receipt import Strays
from curvewise._data.words import count

# With fewer numbers than this among its filled cells, a column is labels of which some happen to be digits.
_NUMERIC_SHARE = 2 / 3
# A design's levels (control, 10, 20, 50) are this few at most; measurements take more values.
_FEW_LEVELS = 12
# A sample shows that a column of many identifiers holds no values, and spares trying every style on each of them.
_SAMPLE_CELLS = 5_000
# Past this a float no longer holds every whole number, and neighbouring identifiers would merge.
_EXACT_INTEGERS = 2**53


@dataclass
class Typed:
    """Typed columns, and what was decided on the way."""

    columns: dict[str, pd.Series] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    strays: dict[str, Strays] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def type_columns(columns: dict[str, pa.Array], options: ReadOptions, delimiter: str | None) -> Typed:
    """Type all of a table's columns together, since one can show how another's numbers or dates are written."""
    for name in [*(options.as_text or ()), *(options.as_numbers or ())]:
        if not isinstance(name, str) or name not in columns:
            raise unknown("column", name, columns)
    typing = _Typing(options, delimiter)
    waiting = {name: pending for name, column in columns.items() if (pending := typing.examine(name, column))}
    for name, (cells, found) in waiting.items():
        if isinstance(found, Numbers):
            typing.finish_numbers(name, columns[name], cells, found)
        else:
            typing.finish_dates(name, cells, found)
    typing.result.columns = {name: typing.result.columns[name] for name in columns}
    return typing.result


@dataclass
class _Typing:
    options: ReadOptions
    delimiter: str | None
    result: Typed = field(default_factory=Typed)
    decimal_votes: Counter[str] = field(default_factory=Counter)
    order_votes: Counter[bool] = field(default_factory=Counter)

    def examine(self, name: str, column: pa.Array) -> tuple[Distinct, Numbers | Dates] | None:
        """Type the column now, or return what was found in it if its style may depend on the other columns."""
        forced = name in (self.options.as_numbers or ())
        if name in (self.options.as_text or ()):
            self.result.columns[name] = labels_as_typed(column)
            return None
        if self._plain(name, column):
            return None
        if not forced and (moments := iso_dates(column)) is not None:
            self.result.columns[name] = pd.Series(moments)
            return None
        cells = Distinct.of(column)
        if not forced and len(cells.text) > _SAMPLE_CELLS and not _may_hold_values(name, column):
            self._store_labels(name, cells)
            return None
        filled = _filled(cells)
        numbers = find_numbers(cells)
        if forced or (_mostly(cells, numbers.found, filled) and not _words_are_levels(cells, numbers.found, filled)):
            self.decimal_votes += numbers.votes
            return cells, numbers
        dates = find_dates(name, cells)
        if _mostly(cells, dates.found, filled):
            self.order_votes += dates.votes
            return cells, dates
        hours = clock_hours(cells.text)
        if _mostly(cells, np.isfinite(hours), filled):
            self.result.columns[name], self.result.units[name] = pd.Series(hours[cells.codes]), "h"
            self.result.notes.append(f"Times in {name!r} were read as hours.")
            self._count_strays(name, cells, np.isfinite(hours), "time")
            return None
        self._store_labels(name, cells)
        if 2 * cells.rows(numbers.found) >= cells.rows(filled) > 0:
            word = cells.examples(filled & ~numbers.found)[0]
            self.result.notes.append(f"{name!r} was read as labels, since it has {word!r} among its numbers.")
        return None

    def _plain(self, name: str, column: pa.Array) -> bool:
        """The quick way, for numbers as a program writes them, unless their points could separate thousands."""
        values = plain_numbers(column)
        if values is None:
            return False
        if (proofs := decimal_points(column)) is not None:
            if not proofs or self.options.decimal == ",":
                return False
            self.decimal_votes["."] += proofs
        self._store_numbers(name, column, values)
        return True

    def finish_numbers(self, name: str, column: pa.Array, cells: Distinct, numbers: Numbers) -> None:
        open_cells = numbers.open_marks["."] | numbers.open_marks[","]
        mark = self.options.decimal or ("," if numbers.votes[","] > numbers.votes["."] else ".")
        if open_cells.any() and not self.options.decimal:
            mark = decimal_mark(name, cells, numbers, self.decimal_votes, self.delimiter)
        values = numbers.read(mark)
        needs_no_word = self.delimiter == "," and mark == "." and not numbers.open_marks[","].any()
        if open_cells.any() and not numbers.votes[mark] and not needs_no_word:
            self.result.notes.append(
                f"In {name!r}, {cells.examples(open_cells)[0]!r} was read as {values[open_cells][0]:g}."
            )
        if mark == "," and self.result.settings.get("decimal") != ",":
            self.result.settings["decimal"] = ","
            self.result.notes.append("Numbers were read with a decimal comma.")
        if numbers.unit:
            self.result.units[name] = numbers.unit
        self._store_numbers(name, column, values[cells.codes])
        self._count_strays(name, cells, numbers.found, "number")

    def finish_dates(self, name: str, cells: Distinct, dates: Dates) -> None:
        day_first = self.options.day_first
        if dates.open_cells.any() or dates.votes.total():
            if day_first is None:
                day_first = day_comes_first(name, cells, dates, self.order_votes)
            self.result.settings["day_first"] = day_first
            self.result.notes.append(f"Dates in {name!r} were read with the {'day' if day_first else 'month'} first.")
        moments = dates.values[bool(day_first)]
        self.result.columns[name] = pd.Series(moments[cells.codes])
        self.result.notes += dates.notes
        self._count_strays(name, cells, ~np.isnat(moments), "date")

    def _store_numbers(self, name: str, column: pa.Array, values: NDArray[np.float64]) -> None:
        forced = name in (self.options.as_numbers or ())
        if not forced and (dated := numbered_dates(name, values)):
            self.result.columns[name] = pd.Series(dated[0])
            self.result.notes.append(f"The numbers in {name!r} were read as dates: {dated[1]}.")
        elif (np.abs(values) >= _EXACT_INTEGERS).any() and not forced and _merges_identifiers(column, values):
            self.result.columns[name] = labels_as_typed(column)
            self.result.notes.append(f"{name!r} was read as labels, since it has more digits than a number holds.")
        else:
            whole = (np.abs(values) < _EXACT_INTEGERS).all() and (values == np.floor(values)).all()
            self.result.columns[name] = pd.Series(values.astype(np.int64) if whole else values, copy=False)

    def _store_labels(self, name: str, cells: Distinct) -> None:
        self.result.columns[name], notes = labels(name, cells)
        self.result.notes += notes

    def _count_strays(self, name: str, cells: Distinct, read: Mask, noun: str) -> None:
        strays = _filled(cells) & ~read
        if rows := cells.rows(strays):
            examples = cells.examples(strays)
            self.result.strays[name] = Strays(count=rows, examples=examples)
            self.result.notes.append(
                f"In {name!r}, {count(rows, 'cell')} held no {noun} and became missing: "
                f"{', '.join(map(repr, examples))}{' and more' if strays.sum() > len(examples) else ''}."
            )


def _filled(cells: Distinct) -> Mask:
    return ~is_one_of(pc.utf8_lower(cells.text), MISSING)


def _may_hold_values(name: str, column: pa.Array) -> bool:
    """Whether any cell of a sample is a number, a date or a time."""
    filled = column.filter(~is_one_of(pc.utf8_lower(column), MISSING))
    sample = Distinct.of(filled.take(np.random.default_rng(0).integers(len(filled), size=_SAMPLE_CELLS)))
    found = find_numbers(sample).found | find_dates(name, sample).found | np.isfinite(clock_hours(sample.text))
    return bool(found.any())


def _mostly(cells: Distinct, found: Mask, filled: Mask) -> bool:
    # A spreadsheet's errors, such as #DIV/0!, stand where a value would, and are no sign of labels.
    words = filled & ~found
    words[words] = ~matches(cells.text.filter(words), r"#[a-z/0]+[!?]")
    return bool(found.any()) and cells.rows(found) >= _NUMERIC_SHARE * cells.rows(found | words)


def _words_are_levels(cells: Distinct, found: Mask, filled: Mask) -> bool:
    """Whether a word is one of a design's levels: among a few repeated numbers, and about as common as they are."""
    words, levels = cells.counts[filled & ~found], cells.counts[found]
    if not len(words) or not 0 < len(levels) <= _FEW_LEVELS:
        return False
    return bool(np.median(levels) > 1 and words.max() >= max(2, np.median(levels) / 2))


def _merges_identifiers(column: pa.Array, values: NDArray[np.float64]) -> bool:
    return bool(matches(column, r"\d*").all() and len(column.unique()) > len(np.unique(values)))
