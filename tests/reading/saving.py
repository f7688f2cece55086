"""Tables as lists of rows, written the ways that people save them."""

import csv
import io

import xlsxwriter

from curvewise._data.reader import read, receipt


def as_csv(rows, delimiter=",", encoding="utf-8", newline="\n", quoting=csv.QUOTE_MINIMAL):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator=newline, quoting=quoting).writerows(rows)
    return text.getvalue().encode(encoding)


def as_xlsx(rows=None, **sheets):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True, "default_date_format": "yyyy-mm-dd"}) as book:
        for name, cells in (sheets or {"data": rows}).items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(cells):
                sheet.write_row(number, 0, row)
    return content.getvalue()


def table(text, **options):
    """A typed table as a dict of lists, with None for what is missing."""
    frame = read(text.encode() if isinstance(text, str) else text, **options)
    return frame.astype(object).where(frame.notna(), None).to_dict("list")


def notes(text, **options):
    return " ".join(receipt(read(text.encode() if isinstance(text, str) else text, **options)).notes)


def column(*cells, delimiter=",", **options):
    """These cells as read from a file, beside a column that shows nothing of their style."""
    return table(as_csv([["row", "v"], *enumerate(cells)], delimiter), **options)["v"]
