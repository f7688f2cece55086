"""A sheet of an Excel or OpenDocument workbook as a grid of cells."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
from python_calamine import CalamineWorkbook, MergedCellsNotSupported, SheetTypeEnum, SheetVisibleEnum

from curvewise._contract.errors import CurvewiseError, unknown
from curvewise._data import limits
from curvewise._data.reading.cells import Grid, as_text, shown
from curvewise._data.reading.header import is_value
from curvewise._data.reading.unzipped import check_sheet, check_unzipped

ZIP, OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
# A sheet of notes may hold a date or a version; a table has at least this many rows with a value beside another cell.
_TABLE_ROWS = 3


def workbook_grid(content: bytes, wanted: str | int | None) -> Grid:
    with _as_refusal():
        if content.startswith(ZIP):
            check_unzipped(content)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        names = [sheet.name for sheet in sheets]
        if wanted is None:
            visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
            name, rows = _first_table(book, visible or names)
        else:
            name = _sheet_name(wanted, names)
            rows = _rows(book, name)
    note = f"Read the sheet {name!r}."
    if others := [each for each in names if each != name]:
        note += f" The workbook also has {shown(', '.join(map(repr, others)), 120)}."
    columns: list[pa.Array] = [as_text(cells) for cells in zip(*rows, strict=True)]
    return Grid(columns, {"sheet": name, "sheets": names}, [note])


@contextmanager
def _as_refusal() -> Iterator[None]:
    try:
        yield
    except (CurvewiseError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # on a damaged file calamine can panic, which is no Exception
        raise CurvewiseError(
            f"The file is not a workbook that can be opened ({shown(str(error), 80)}). If it is a zip archive, unpack "
            "it; if it has a password, remove that; or save it again as xlsx or CSV."
        ) from error


def _sheet_name(wanted: str | int, names: list[str]) -> str:
    spellings = {str(number): name for number, name in enumerate(names, 1)}
    if isinstance(wanted, str):
        spellings |= {name.strip().casefold(): name for name in names}
    if (name := spellings.get(str(wanted).strip().casefold())) is None:
        raise unknown("sheet", wanted, names)
    return name


def _first_table(book: CalamineWorkbook, names: list[str]) -> tuple[str, list[list[Any]]]:
    """The first sheet that holds a table, or else the longest."""
    longest: tuple[str, list[list[Any]]] = (names[0], [])
    for name in names:
        rows = _rows(book, name)
        filled = ([str(cell) for cell in row if cell != ""] for row in rows)
        if sum(len(row) > 1 and any(map(is_value, row)) for row in filled) >= _TABLE_ROWS:
            return name, rows
        if len(rows) > len(longest[1]):
            longest = name, rows
    return longest


def _rows(book: CalamineWorkbook, name: str) -> list[list[Any]]:
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merged = sheet.merged_cell_ranges
    except MergedCellsNotSupported:  # in ODS
        sheet, merged = book.get_sheet_by_name(name, load_merged_cells=False), []
    if sheet.end is None:
        return []
    check_sheet(sheet.end[0] + 1, sheet.end[1] + 1)
    limits.check_shape(sheet.height - 1, sheet.width)
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    # A label merged down the rows of its group belongs to each of them.
    for (top, left), (bottom, _) in merged:
        for row in rows[top + 1 : bottom + 1] if left < len(rows[0]) else ():
            row[left] = rows[top][left]
    return rows
