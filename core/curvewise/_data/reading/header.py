"""Finding the column names among titles, export details, group names and units."""

import re
from collections import Counter
from dataclasses import dataclass
from statistics import median

from curvewise._data.reading.cells import MISSING, STORED
from curvewise._data.reading.labels import tidy
from curvewise._data.reading.units import CURRENCY, UNIT

Row = list[str]

_VALUE = re.compile(
    rf"[{STORED}'(<>~+−–\s-]*(?:{CURRENCY})?[(\s-]*[.,]?\d[\d\s.,'’:/+TZQeE年月日-]*(?:{UNIT}|[ap]m|[AP]M)?\)?"
    r"|(?i:(?:\w+,? |\d\d?[-/. ]*)?(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[-/., ]+\d.*|-?inf)"
)
_LONGEST_VALUE = 60
# Year, day and count name a column more often than its unit.
_UNIT = re.compile(
    rf"(?!(?:year|month|week|day|hour|count|unit|cell)$)(?:in )?(?:{UNIT})|[KN]|AU|a\.u\.|[(\[].*[)\]]"
    r"|\S{1,6}[/^·²³⁻]\S{0,6}(?: \S{1,3})?|(?i:[ymd]{2,4}[-/.][-/.ymd]+)"
)
_DETAIL = re.compile(
    r"(?i)#.*|.*:|(?:title|author|source|date|created|exported|generated|operator|instrument|project|version|report"
    r"|rows|user|file|notes?)(?: (?:on|by|at|name|date))?"
)
# Export details run to a few lines. More rows of data than this are the table itself.
_PREAMBLE_ROWS = 10


def is_value(cell: str) -> bool:
    """Whether the cell looks like a number or a date."""
    return len(cell) <= _LONGEST_VALUE and _VALUE.fullmatch(cell) is not None


def is_word(cell: str) -> bool:
    return cell.lower() not in MISSING and not is_value(cell)


def _mostly_values(cells: tuple[str, ...]) -> bool:
    return sum(map(is_value, cells)) > sum(map(is_word, cells))


@dataclass(frozen=True)
class Layout:
    """What the table's rows are like, judged from the lower half of a sample of them."""

    rows: list[Row]
    filled: float  # the usual number of filled cells
    first: int  # the leftmost column in use
    valued: list[int]  # the columns of numbers or dates

    @classmethod
    def of(cls, rows: list[Row]) -> "Layout":
        wide = [row for row in rows if sum(map(bool, row)) > 1]
        body = (wide[len(wide) // 2 :] if len(wide) > 1 else None) or rows[len(rows) // 2 :]
        columns = list(zip(*body, strict=True))
        # Summaries crowd the lower half of a short table, and details the upper half.
        valued = {
            i for part in (body, rows) for i, cells in enumerate(zip(*part, strict=True)) if _mostly_values(cells)
        }
        return cls(
            rows=rows,
            filled=median(sum(map(bool, row)) for row in body),
            first=next(position for position, cells in enumerate(columns) if any(cells)),
            valued=sorted(valued),
        )

    def fullness(self, row: Row) -> int:
        # The corner is often left blank, above row names.
        return sum(map(bool, row)) + (not row[self.first])

    def is_full(self, row: Row) -> bool:
        return self.fullness(row) > self.filled / 2

    def could_be_names(self, row: Row) -> bool:
        cells = [row[position] for position in self.valued]
        years = [int(cell) for cell in cells if re.fullmatch(r"(19|20)\d\d", cell)]
        by_year = len(years) == len(cells) > 2 and years == sorted(set(years))
        return self.is_full(row) and (not cells or by_year or any(map(is_word, cells)))

    def is_only_names(self, row: Row) -> bool:
        """Whether the row cannot be data: it has words where values belong, and no label that other rows have."""
        if not self.is_full(row) or any(map(is_value, row)):
            return False
        cells = [row[position] for position in self.valued if row[position]]
        if not cells or not all(is_word(cell) and not cell.startswith("#") for cell in cells):
            return False
        if len(cells) > 1 and len(set(cells)) == 1:  # "failed, failed" is a row of strays
            return False
        labels = [position for position, cell in enumerate(row) if cell and position not in self.valued]
        return not any(other[i] == row[i] for other in self.rows if any(map(is_value, other)) for i in labels)

    def is_units(self, row: Row) -> bool:
        words = [cell for cell in row if cell.lower() not in MISSING]
        if not words:
            return "-" in row
        known = [position for position, cell in enumerate(row) if _UNIT.fullmatch(cell) and is_word(cell)]
        no_values = not any(is_value(row[position]) for position in self.valued)
        return no_values and len(known) >= len(words) / 2 and not set(known).isdisjoint(self.valued)


def find_header(layout: Layout, numbers: list[int]) -> int | None:
    """The header's position among the sampled rows, whose row numbers are given; None if the data has no header."""
    rows, best = layout.rows, None
    data: list[Row] = []  # the rows since the best header so far that look like data
    for position, row in enumerate(rows):
        if len(data) > _PREAMBLE_ROWS:
            break
        after_gap = position > 0 and numbers[position] > numbers[position - 1] + 1
        rival = None if best is None else rows[best]
        if rival is None and not data:
            wins = layout.could_be_names(row)
        elif rival is not None and (_same(row, rival) or (not data and _holds_units(layout, row, rival))):
            continue
        else:
            wins = position < len(rows) - 1 and _displaces(layout, row, rival, data, after_gap)
        if wins:
            best, data = position, []
        elif layout.is_full(row) and not _is_detail(row):
            data.append(row)
    return best


def _holds_units(layout: Layout, row: Row, header: Row) -> bool:
    return layout.is_units(row) and layout.fullness(row) <= layout.fullness(header)


def _displaces(layout: Layout, row: Row, rival: Row | None, data: list[Row], after_gap: bool) -> bool:
    """Whether this row is the header, and everything above it a preamble."""
    above = [*data, rival] if rival else data
    fuller = all(layout.fullness(row) > layout.fullness(other) for other in above)
    if not layout.is_only_names(row):
        return fuller and bool(layout.valued) and not data and layout.could_be_names(row)
    if data:
        # Details are pairs of a name and a value. Anything else is a table of its own.
        pairs = all(is_word(_first(other)) and sum(map(bool, other)) <= 2 for other in data)
        return fuller or (pairs and (after_gap or len(layout.valued) > 1))
    # With one column of values, a word below the header is as likely to be a stray.
    repeats = any(len(set(cells)) < len(cells) / 2 for cells in zip(*layout.rows, strict=True))
    return fuller or after_gap or len(layout.valued) > 1 or repeats or _is_detail(above[0])


def _first(row: Row) -> str:
    return next(filter(None, row))


def _is_detail(row: Row) -> bool:
    return _DETAIL.fullmatch(_first(row)) is not None and (sum(map(bool, row)) <= 2 or _first(row).startswith("#"))


def _same(row: Row, other: Row) -> bool:
    return [cell.lower() for cell in row] == [cell.lower() for cell in other]


def column_names(header: Row, above: Row | None) -> list[str]:
    """Distinct names. The row above supplies a name that is missing, and the group of one that is repeated."""
    names = [tidy(cell) for cell in header]
    if above and sum(map(bool, above)) > 1:
        repeats, group = Counter(names), ""
        for position, (name, upper) in enumerate(zip(names, map(tidy, above), strict=True)):
            group = upper or group
            if not name or repeats[name] > 1:
                names[position] = f"{group} {name}".strip() if name else upper
    names = [name or f"column {position}" for position, name in enumerate(names, 1)]
    typed, seen = set(names), set[str]()
    for position, name in enumerate(names):
        copy = 1
        while names[position] in seen or (copy > 1 and names[position] in typed):
            copy += 1
            names[position] = f"{name} ({copy})"
        seen.add(names[position])
    return names
