"""The true size of a zipped workbook. Calamine fills a sheet's whole rectangle, and aborts if memory runs out."""

import io
import re
import zipfile
from collections.abc import Iterator

from curvewise._data import limits

_XLSX_CELL = re.compile(rb'<(?:\w+:)?c [^<>]*?\br="([A-Z]+)(\d+)"[^<>/]*>')
_ODS_TAG = re.compile(rb"<table:(table|table-row|table-cell|covered-table-cell)(\s[^<>]*|/)?>")
_ODS_REPEATS = re.compile(rb'-repeated="(\d+)"')
_CHUNK_BYTES = 4_000_000


def check_sheet(rows: int, columns: int) -> None:
    limits.check_limit(rows * columns, limits.MAX_SHEET_CELLS, "cells up to its last row and column", "A sheet")


def check_unzipped(content: bytes) -> None:
    """Refuse a workbook that is small only when zipped, before any of it is loaded."""
    archive = zipfile.ZipFile(io.BytesIO(content))
    size = sum(member.file_size for member in archive.infolist())
    limits.check_limit(size, limits.MAX_UNZIPPED_BYTES, "bytes when unzipped", "The workbook")
    for member in archive.infolist():
        check = _check_ods if member.filename == "content.xml" else _check_xlsx
        check(_whole_tags(archive, member))


def _whole_tags(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[bytes]:
    """A member in chunks that split no tag. Reading to the end also fails if it is larger than it claims."""
    unfinished = b""
    with archive.open(member) as stream:
        while chunk := stream.read(_CHUNK_BYTES):
            yield unfinished + chunk
            start = chunk.rfind(b"<")
            unfinished = chunk[start:] if start > chunk.rfind(b">") else b""


def _check_xlsx(chunks: Iterator[bytes]) -> None:
    last_row = last_column = 0
    for chunk in chunks:
        if cells := _XLSX_CELL.findall(chunk):
            letters, digits = map(set, zip(*cells, strict=True))
            last_column = max(last_column, *map(_column_number, letters))
            last_row = max(last_row, *map(int, digits))
            check_sheet(last_row, last_column)


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * int(26**place) for place, letter in enumerate(reversed(letters)))


def _check_ods(chunks: Iterator[bytes]) -> None:
    """In ODS one tag can stand for a million rows or columns."""
    row = column = last_column = 0
    for chunk in chunks:
        for tag, attributes in _ODS_TAG.findall(chunk):
            repeats = int(found[1]) if (found := _ODS_REPEATS.search(attributes)) else 1
            if tag == b"table":
                row = last_column = 0
            elif tag == b"table-row":
                row, column = row + repeats, 0
            else:
                column += repeats
                if b"value-type" in attributes:
                    last_column = max(last_column, column)
                    check_sheet(row, last_column)
