"""The one reader behind the dashboard, the command line and `cw.read`."""

import os
from dataclasses import fields
from pathlib import Path
from typing import IO, Any

import pandas as pd

from curvewise._contract.errors import CurvewiseError, unknown
from curvewise._data import limits, words
from curvewise._data.reading.columns import Typed
from curvewise._data.reading.options import Ambiguous, ReadOptions
from curvewise._data.reading.parquet import PARQUET, read_parquet
from curvewise._data.reading.table import read_table
from curvewise._data.reading.text import decode, text_grid
from curvewise._data.reading.workbook import OLD_EXCEL, ZIP, workbook_grid
from curvewise._data.receipt import Receipt, receipt

__all__ = ["SUFFIXES", "Ambiguous", "ReadOptions", "Receipt", "read", "receipt"]

# For file pickers. The reader itself goes by a file's content.
SUFFIXES = ("csv", "tsv", "tab", "txt", "dat", "xlsx", "xlsm", "xlsb", "xls", "ods", "parquet")
_NOT_TABLES = {
    b"%PDF": "a PDF",
    b"\x1f\x8b": "a gzip archive",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
    b"$FL2": "an SPSS file",
    b"SQLite format": "a database",
}

Source = str | os.PathLike[str] | bytes | IO[bytes] | IO[str]


def read(source: Source, *, name: str | None = None, **options: Any) -> pd.DataFrame:
    """Read a CSV, TSV, text, Excel, ODS or Parquet file from a path, bytes or an open file.

    Keywords override the reader's guesses: `sheet`, `encoding`, `delimiter`, `decimal`, `day_first`, `header_row`,
    `last_row`, `units_row`, `keep_totals`, `as_text` and `as_numbers` (see `ReadOptions`). A file that can be read in
    two ways is refused with the keyword that settles it. `frame.attrs["curvewise"]["notes"]` says how it was read.
    """
    known = [option.name for option in fields(ReadOptions)]
    for keyword in options:
        if keyword not in known:
            raise unknown("reading option", keyword, known)
    chosen = ReadOptions(**options)
    content, path = load_content(source)
    table = _table(content, chosen)
    frame = pd.DataFrame(table.columns, copy=False)
    given_name = path or getattr(source, "name", None)
    return Receipt(
        path=str(path.resolve()) if path else None,
        name=name or (Path(given_name).name if isinstance(given_name, str | Path) else None),
        options=chosen.given(),
        settings=table.settings,
        notes=[f"{words.count(len(frame), 'row')} and {words.count(frame.shape[1], 'column')}.", *table.notes],
        units=table.units,
        strays=table.strays,
    ).attach(frame)


def load_content(source: Source) -> tuple[bytes | str, Path | None]:
    path = None
    try:
        if isinstance(source, str | os.PathLike):
            path = _existing(source)
            limits.check_limit(path.stat().st_size, limits.MAX_FILE_BYTES, "bytes", "The file")
            content: bytes | str = path.read_bytes()
        elif isinstance(source, bytes | bytearray | memoryview):
            content = bytes(source)
        elif hasattr(source, "getvalue"):  # whole, even if it has been read before
            content = source.getvalue()
        elif hasattr(source, "read"):
            content = source.read()
            if isinstance(opened := getattr(source, "name", None), str) and Path(opened).is_file():
                path = Path(opened)
        else:
            raise CurvewiseError(f"Give a file's path, its bytes or an open file, not {type(source).__name__}.")
    except (OSError, ValueError) as error:
        raise CurvewiseError(f"The file cannot be read: {error}. Check its path and permissions.") from error
    limits.check_limit(len(content), limits.MAX_FILE_BYTES, "bytes", "The file")
    return content, path


def _existing(source: str | os.PathLike[str]) -> Path:
    text = os.fspath(source)
    if "\n" in text:
        raise CurvewiseError("That is a table's text, not a path. Pass io.StringIO(text).")
    if "://" in text:
        raise CurvewiseError("Curvewise reads nothing from the network. Download the file, and give its path.")
    path = Path(os.path.expanduser(text))  # noqa: PTH111 (Path.expanduser raises on a name such as ~$book.xlsx)
    if path.is_dir():
        raise CurvewiseError(f"{text!r} is a folder. Name a file in it.")
    if not path.exists():
        tables = (each for each in path.parent.glob("*") if each.suffix[1:].lower() in SUFFIXES)
        if neighbours := sorted(str(each) for each in tables):
            raise unknown("file", text, neighbours)
        raise CurvewiseError(f"There is no file {text!r}. Check its name and folder.")
    return path


def _table(content: bytes | str, options: ReadOptions) -> Typed:
    if isinstance(content, str):
        return read_table(text_grid(content, None, options), options)
    if content.startswith(PARQUET) and b"\0" in content:
        return read_parquet(content, options)
    if content.startswith((ZIP, OLD_EXCEL)):
        return read_table(workbook_grid(content, options.sheet), options)
    for opening, kind in _NOT_TABLES.items():
        if content.startswith(opening):
            raise CurvewiseError(f"The file is {kind}. Unpack or export the table in it as CSV or xlsx.")
    return read_table(text_grid(*decode(content, options.encoding), options), options)
