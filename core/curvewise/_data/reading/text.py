"""A CSV, TSV or other text file as a grid of cells."""

import csv
import io
import re
from collections import Counter
from itertools import islice

import charset_normalizer
import clevercsv
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from curvewise._contract.errors import CurvewiseError
from curvewise._data import limits
from curvewise._data.reading.cells import Counts, Grid, shown, trimmed
from curvewise._data.reading.options import DELIMITERS, Ambiguous, ReadOptions
from curvewise._data.words import count

# Left to choose among all encodings, the detector garbles Western European text.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
# Enough to see past a long preamble.
_SAMPLE_LINES = 300
_SAMPLE_CHARACTERS = 2_000_000
_SNIFFED_CHARACTERS = 20_000
_BLOCK_BYTES = 16_000_000  # Arrow takes no row that is longer than a block
_COMMENTS = re.compile(r"(?:#(?!\d).*\n+)+(?=\s*\S)")
_MARKUP = re.compile(r'\s*(<[?!]|<(html|table|div|meta)\b|\[?\s*\{\s*"|\{\\rtf)', re.IGNORECASE)


def decode(content: bytes, encoding: str | None) -> tuple[str, str]:
    """The text, and the name of its encoding."""
    if encoding:
        try:
            return content.decode(encoding), encoding
        except (LookupError, ValueError) as error:
            raise CurvewiseError(
                f"The file cannot be read as {encoding!r} ({error}). Name another encoding."
            ) from error
    # Tables are full of symbols, which the detector takes for mess: it would rank "â‚¬" above "€". Our order ranks.
    found = charset_normalizer.from_bytes(
        content, cp_isolation=_ENCODINGS, threshold=np.inf, preemptive_behaviour=False
    )
    best = min(found, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
    if best is None:
        raise CurvewiseError(
            "The file is not text in UTF-8, UTF-16 or Windows-1252, nor a workbook. "
            "Save it as CSV in UTF-8, or name its encoding (--encoding)."
        )
    return str(best), best.encoding.replace("_", "-")


def text_grid(text: str, encoding: str | None, options: ReadOptions) -> Grid:
    text = text.removeprefix("\ufeff")
    if _MARKUP.match(text[:100]):
        raise CurvewiseError("The file holds a web page, XML or JSON. Save the table in it as CSV or xlsx.")
    if "\0" in text[:4] or text.count("\0", 0, 1000) > len(text[:1000]) / 3:
        raise CurvewiseError(
            "The file is not plain text. Save it as CSV or xlsx, or name its encoding, such as --encoding utf-16-le."
        )
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    limits.check_limit(text.count("\n") - 1, limits.MAX_ROWS, "rows")
    if not text or text.isspace():
        raise CurvewiseError("The file is empty. Save or export it again.")
    left_out: list[str] = []
    comments = _COMMENTS.match(text)
    preamble, text = (comments[0], text[comments.end() :]) if comments else ("", text)
    try:
        delimiter = options.delimiter or _delimiter(_sample(text))
        if options.header_row is None:
            preamble, left_out = _without_comments(preamble, _sample(text)[0], delimiter)
        columns, widths = _split(_unpadded(preamble + text, delimiter), delimiter)
    except (csv.Error, clevercsv.Error, pa.ArrowInvalid) as error:
        raise CurvewiseError(
            f"The text cannot be split into cells ({shown(str(error), 80)}). Look for a quotation mark that is never "
            "closed, or name the delimiter (--delimiter)."
        ) from error
    if '"' in text:
        _refuse_swallowed_rows(columns, delimiter)
    word = next((f"{word}s" for word, each in DELIMITERS.items() if each == delimiter), repr(delimiter))
    note = f"Read as {f'{encoding} ' if encoding else ''}text, with columns separated by {word}."
    settings = {"encoding": encoding, "delimiter": delimiter}
    return Grid([trimmed(column) for column in columns], settings, [note, *left_out], widths)


def _sample(text: str) -> list[str]:
    return list(islice(io.StringIO(text.lstrip(" \n")[:_SAMPLE_CHARACTERS]), _SAMPLE_LINES))


def _delimiter(lines: list[str]) -> str:
    if declared := re.match(r'"?sep=([!#-~\t])"?\W*$', lines[0]):
        return declared[1]
    # Runs of spaces align columns; the sniffer would see empty cells between them.
    sample = _unpadded("".join(lines)[:_SNIFFED_CHARACTERS].replace("\0", ""), " ")
    dialect = clevercsv.Sniffer().sniff(sample, delimiters=list(DELIMITERS.values()))
    if dialect is None:
        possible = {f"{word}s": each for word, each in DELIMITERS.items() if each in sample}
        raise Ambiguous("It is not clear what separates the columns.", "delimiter", possible or {"commas": ","})
    return str(dialect.delimiter or ",")


def _without_comments(preamble: str, first_line: str, delimiter: str) -> tuple[str, list[str]]:
    """The opening lines that begin with #, emptied, and a note. The last one stays if it may hold the column names."""
    lines = preamble.split("\n")
    comments = [position for position, line in enumerate(lines) if line]
    if comments:
        last = lines[comments[-1]].lstrip("# ") if delimiter == " " else lines[comments[-1]]
        names, cells = (
            next(csv.reader([_unpadded(line, delimiter)], delimiter=delimiter)) for line in (last, first_line)
        )
        if len(names) == len(cells):
            lines[comments.pop()] = last
    for position in comments:
        lines[position] = ""
    return "\n".join(lines), [f"Comments at the top were left out: {count(len(comments), 'row')}."] * bool(comments)


def _unpadded(text: str, delimiter: str) -> str:
    """Without the spaces that align columns, or that stand before a quoted field and would hide its quotes."""
    if delimiter == " ":
        return re.sub(r"  +", " ", text).replace(" \n", "\n").replace("\n ", "\n").strip(" ")
    return re.sub(f'(?<={re.escape(delimiter)}) +"', '"', text) if f'{delimiter} "' in text else text


def _split(text: str, delimiter: str) -> tuple[list[pa.Array], Counts]:
    """Columns of cells, and each row's number of fields. Arrow splits the rows of the usual width, quickly."""
    sampled = Counter(len(record) for record in csv.reader(_sample(text), delimiter=delimiter) if record)
    limits.check_limit(max(sampled), limits.MAX_COLUMNS, "columns")
    usual = sampled.most_common(1)[0][0]
    limits.check_shape(text.count("\n") - 1, usual)
    ragged: dict[int, str] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        ragged[row.number - 1] = row.text
        return "skip"

    names = [str(position) for position in range(usual)]
    table = pyarrow.csv.read_csv(
        pa.BufferReader(text.encode(errors="replace") + b"\n"),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=_BLOCK_BYTES),
        pyarrow.csv.ParseOptions(
            delimiter=delimiter, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=set_aside
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False),
    )
    columns = [column.combine_chunks() for column in table.columns]
    records = {row: next(csv.reader([line], delimiter=delimiter), []) for row, line in ragged.items()}
    widths = np.full(len(table) + len(records), usual)
    widths[list(records)] = [len(record) for record in records.values()]
    return _interleaved(columns, records, widths) if records else columns, widths


def _interleaved(columns: list[pa.Array], records: dict[int, list[str]], widths: Counts) -> list[pa.Array]:
    """The columns with the shorter and longer rows back in their places."""
    limits.check_shape(len(widths) - 2, int(widths.max()))
    regular = np.delete(np.arange(len(widths)), list(records))
    order = np.argsort(np.concatenate([regular, list(records)]), kind="stable")
    blank = pa.nulls(len(regular), pa.large_string())
    merged = []
    for position in range(max(widths.max(), len(columns))):
        rest = pa.array([row[position] if position < len(row) else "" for row in records.values()], blank.type)
        merged.append(pa.concat_arrays([columns[position] if position < len(columns) else blank, rest]).take(order))
    return merged


def _refuse_swallowed_rows(columns: list[pa.Array], delimiter: str) -> None:
    """A quotation mark that is never closed turns the rows below it into one cell."""
    gap = f"\\x{ord(delimiter):02x}"
    # The next row shows in the cell as a number tight against a delimiter, where prose would have a space.
    number = r"-?\d[\d.,]*"
    data_line = rf"\n({number}{gap}[^ ]|[^\n]*{gap}{number}({gap}[^ ]|\n|$))"
    for column in columns:
        row = pc.index(pc.match_substring_regex(column, data_line), True).as_py()
        if row >= 0:
            raise CurvewiseError(
                f"Row {row + 1} opens a quotation mark that takes in the rows below: {shown(column[row].as_py())!r}. "
                "Close the quotation mark or remove it."
            )
