"""From a grid of cells to a typed table: which rows are data, and why the others were left out."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from curvewise._contract.errors import CurvewiseError
from curvewise._data import words
from curvewise._data.reading.cells import MISSING, Counts, Grid, Mask, mask, matches, shown
from curvewise._data.reading.columns import Typed, type_columns
from curvewise._data.reading.header import Layout, Row, column_names, find_header
from curvewise._data.reading.labels import tidy
from curvewise._data.reading.options import Ambiguous, ReadOptions
from curvewise._data.reading.totals import closing_rows, summing_rows

# The header is sought in the first rows, and totals and footnotes in the last.
_HEAD_ROWS, _TAIL_ROWS = 200, 20
# A second table is sought after this many blank rows at most, which bounds the work on a double-spaced file.
_GAPS = 100
# Markdown's code fences and rules, and the line that tells Excel the delimiter.
_DECORATION = r"```\w*|~~~|sep=.?|[-=_+:|]{3,}"


@dataclass
class _Rows:
    """The rows still taken for data, as positions in the grid, and notes on those that were left out."""

    grid: Grid
    kept: Counts
    notes: list[str] = field(default_factory=list)

    def cells(self, positions: Counts) -> list[Row]:
        return [
            list(row) for row in zip(*(each.take(positions).to_pylist() for each in self.grid.columns), strict=True)
        ]

    def columns(self) -> list[pa.Array]:
        if len(self.kept) and self.kept[-1] - self.kept[0] + 1 == len(self.kept):
            return [column.slice(self.kept[0], len(self.kept)) for column in self.grid.columns]
        return [column.take(self.kept) for column in self.grid.columns]

    def leave_out(self, chosen: Mask, reason: str) -> None:
        left, self.kept = self.kept[chosen], self.kept[~chosen]
        if len(left):
            label = shown(next(filter(None, self.cells(left[:1])[0])))
            which = f"Row {left[0] + 1} ({label!r}) was"
            if len(left) > 1:
                which = f"{len(left):,} rows, from row {left[0] + 1} ({label!r}), were"
            self.notes.append(f"{which} left out: {reason}.")


def read_table(grid: Grid, options: ReadOptions) -> Typed:
    rows = _Rows(grid, _filled_rows(grid, options.last_row))
    if not len(rows.kept):
        raise CurvewiseError("The file or sheet is empty. Choose another, or save it again.")
    layout = Layout.of(rows.cells(rows.kept[:_HEAD_ROWS]))
    header, above, header_row = _take_header(rows, layout, options.header_row)
    units = _take_units(rows, layout, options.units_row)
    if header_row:
        _drop_repeated_headers(rows, header)
    if options.last_row is None:
        _ask_about_second_table(rows, layout)
    if not options.keep_totals:
        _drop_comments_and_closing_rows(rows, layout)
    if not len(rows.kept):
        raise CurvewiseError("The table has column names but no rows of data. Check the file, or its header_row.")
    header = _aligned(rows, header, header_row)

    columns = rows.columns()
    used = [i for i, column in enumerate(columns) if header[i] or pc.any(pc.not_equal(column, "")).as_py()]
    names = column_names([header[i] for i in used], [above[i] for i in used] if above else None)
    result = _typed_without_totals(rows, dict(zip(names, used, strict=True)), options)
    result.units |= {name: units[i] for name, i in zip(names, used, strict=True) if units and units[i]}
    result.settings = {**grid.settings, "header_row": header_row, "units_row": bool(units), **result.settings}
    if blank := int(rows.kept[-1] - rows.kept[0] + 1 - _filled(grid)[rows.kept[0] : rows.kept[-1] + 1].sum()):
        rows.notes.append(
            f"{words.count(blank, 'blank row')} among the data {'was' if blank == 1 else 'were'} skipped."
        )
    result.notes = [*grid.notes, *rows.notes, *result.notes]
    return result


def _filled(grid: Grid, start: int = 0) -> Mask:
    filled = np.zeros(len(grid.columns[0]) if grid.columns else 0, dtype=bool)
    for column in grid.columns[start:]:
        filled |= mask(pc.not_equal(column, ""))
    return filled


def _filled_rows(grid: Grid, last_row: int | None) -> Counts:
    positions = np.flatnonzero(_filled(grid)[:last_row])
    ends = np.union1d(positions[:_HEAD_ROWS], positions[-_TAIL_ROWS:])
    for column in grid.columns:
        ends = ends[matches(column.take(ends), f"{_DECORATION}|")]
    return np.delete(positions, np.searchsorted(positions, ends))


def _take_header(rows: _Rows, layout: Layout, given: int | None) -> tuple[Row, Row | None, int]:
    """The header's cells, those of the row just above it, and its row number (0 if there is none)."""
    number = given
    if number is None:
        found = find_header(layout, rows.kept[:_HEAD_ROWS].tolist())
        number = 0 if found is None else int(rows.kept[found]) + 1
    if not number:
        rows.notes.append("No row holds column names, so the columns are numbered.")
        if given is None:
            first = next((position for position, row in enumerate(layout.rows) if layout.is_full(row)), 0)
            rows.leave_out(np.arange(len(rows.kept)) < first, "above the table")
        return [""] * len(rows.grid.columns), None, 0
    if number > rows.kept[-1] + 1 or number - 1 not in rows.kept:
        raise CurvewiseError(f"Row {number} is empty, so it cannot hold the column names. Choose another header_row.")
    above = rows.cells(np.array([number - 2]))[0] if number - 2 in rows.kept else None
    rows.leave_out(rows.kept < number - 1, f"above the column names in row {number}")
    header, rows.kept = rows.cells(rows.kept[:1])[0], rows.kept[1:]
    return header, above, number


def _take_units(rows: _Rows, layout: Layout, given: bool | None) -> Row | None:
    if given is False or not len(rows.kept):
        return None
    row = rows.cells(rows.kept[:1])[0]
    if not given and not layout.is_units(row):
        return None
    rows.notes.append(f"Row {rows.kept[0] + 1} was read as the columns' units.")
    rows.kept = rows.kept[1:]
    return ["" if cell.lower() in MISSING else re.sub(r"^[(\[](.*)[)\]]$", r"\1", tidy(cell)) for cell in row]


def _drop_repeated_headers(rows: _Rows, header: Row) -> None:
    repeated = np.ones(len(rows.kept), dtype=bool)
    for name, column in zip(header, rows.grid.columns, strict=True):
        if repeated.any():
            repeated &= mask(pc.equal(column, name))[rows.kept]
    rows.leave_out(repeated, "the column names again")


def _ask_about_second_table(rows: _Rows, layout: Layout) -> None:
    """Other column names below a blank row begin a table whose numbers mean something else."""
    starts = (np.flatnonzero(np.diff(rows.kept[:-1]) > 1) + 1)[:_GAPS]
    # The first rows describe the first table, even where the second is longer.
    for start in starts[starts > 1]:
        upper = Layout.of(rows.cells(rows.kept[: min(start, _TAIL_ROWS)])) if start < _HEAD_ROWS else layout
        opening = rows.kept[start : min(start + 2, len(rows.kept) - 1)]
        for position, row in zip(opening, rows.cells(opening), strict=True):
            if upper.is_only_names(row) and sum(map(bool, row)) > 1:
                label = shown(next(filter(None, row)))
                raise Ambiguous(
                    f"Row {position + 1} ({label!r}) looks like the column names of a second table.",
                    "last_row",
                    {"the first table": int(rows.kept[start - 1]) + 1, "all rows as one table": int(rows.kept[-1]) + 1},
                )


def _drop_comments_and_closing_rows(rows: _Rows, layout: Layout) -> None:
    comments = mask(pc.starts_with(rows.grid.columns[0], "# "))
    if comments.any() and layout.filled > 1:
        rows.leave_out((comments & ~_filled(rows.grid, start=1))[rows.kept], "a comment")
    tail = rows.kept[-_TAIL_ROWS:]
    reasons = closing_rows(rows.cells(tail), tail.tolist(), layout, rows.columns())
    closing = np.arange(len(rows.kept)) >= len(rows.kept) - len(reasons)
    rows.leave_out(closing, " and ".join(dict.fromkeys(reversed(reasons))))


def _aligned(rows: _Rows, header: Row, header_row: int) -> Row:
    """The header, once it is certain that no row's cells have slid under the wrong names."""
    grid = rows.grid
    if grid.widths is None:
        return header
    widths = grid.widths[rows.kept]
    width = int(grid.widths[header_row - 1] if header_row else np.median(widths))
    named = max((position + 1 for position, name in enumerate(header) if name), default=width)
    if widths.max() <= width or not (overflows := (widths > width) & _filled(grid, named)[rows.kept]).any():
        return header
    # R writes no name above its row names.
    unique_first = len(grid.columns[0].take(rows.kept).unique()) == len(rows.kept)
    if header_row and grid.settings["delimiter"] in " \t" and (widths == width + 1).all() and unique_first:
        rows.notes.append("The first column has no name, and was taken to hold row names.")
        return ["", *header[:-1]]
    first = int(overflows.argmax())
    raise CurvewiseError(
        f"Row {rows.kept[first] + 1} has {widths[first]} cells, but the table has {words.count(width, 'column')}. "
        f"A value in it probably holds the delimiter {grid.settings['delimiter']!r}: put that value in quotation "
        "marks. Or name the delimiter (--delimiter) or the header_row (--header-row)."
    )


def _typed_without_totals(rows: _Rows, positions: dict[str, int], options: ReadOptions) -> Typed:
    def typed() -> tuple[dict[str, Any], Typed]:
        cells = rows.columns()
        columns = {name: cells[position] for name, position in positions.items()}
        return columns, type_columns(columns, options, rows.grid.settings.get("delimiter"))

    columns, result = typed()
    if options.keep_totals:
        return result
    has_words = [name in result.strays or column.dtype == "str" for name, column in result.columns.items()]
    totals = summing_rows(list(columns.values()), pd.DataFrame(result.columns, copy=False), has_words)
    if not totals.any() or totals.all():
        return result
    rows.leave_out(totals, "the sum of the rows above")
    return typed()[1]
