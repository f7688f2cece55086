"""Kinds of file, where they come from, and the limits."""

import datetime as dt
import io
import json
import zipfile
from dataclasses import fields

import pandas as pd
import pytest
import xlsxwriter
import xlwt

from curvewise._contract.errors import CurvewiseError
from curvewise._data import limits
from curvewise._data.reader import ReadOptions, read, receipt
from reading.saving import as_csv, as_xlsx, table

ROWS = [["day", "g", "y"], *([dt.datetime(2024, 1, day), "NA", day + 0.125] for day in (1, 2, 3))]
FRAME = pd.DataFrame(ROWS[1:], columns=ROWS[0])


def test_xls():
    book, content = xlwt.Workbook(), io.BytesIO()
    sheet, dated = book.add_sheet("data"), xlwt.easyxf(num_format_str="DD/MM/YYYY")
    for number, row in enumerate(ROWS):
        for position, cell in enumerate(row):
            sheet.write(number, position, cell, *[dated] * isinstance(cell, dt.datetime))
    book.save(content)
    pd.testing.assert_frame_equal(read(content), FRAME)


def ods(change=lambda xml: xml):
    saved, changed = io.BytesIO(), io.BytesIO()
    FRAME.to_excel(saved, engine="odf", index=False)
    with zipfile.ZipFile(saved) as source, zipfile.ZipFile(changed, "w") as target:
        assert "content.xml" in source.namelist()
        for name in source.namelist():
            target.writestr(name, change(source.read(name)))
    return changed.getvalue()


def with_repeated_rows(attributes):
    cell = b'<table:table-cell table:number-columns-repeated="1000" %b/>' % attributes
    rows = b'<table:table-row table:number-rows-repeated="1000000">%b</table:table-row>' % cell
    return lambda xml: xml.replace(b"</table:table>", rows + b"</table:table>")


def test_ods():
    pd.testing.assert_frame_equal(read(ods()), FRAME)


def test_repeated_ods_cells_count_only_if_they_are_filled():
    pd.testing.assert_frame_equal(read(ods(with_repeated_rows(b""))), FRAME)
    with pytest.raises(CurvewiseError, match="1,000,004,000 cells"):
        read(ods(with_repeated_rows(b'office:value-type="float" office:value="1"')))


def test_parquet_with_an_index_and_numbers_as_text():
    content = FRAME.astype({"y": str}).set_index("day").to_parquet()
    frame = read(content)
    pd.testing.assert_frame_equal(frame, FRAME)


def test_sheets():
    content = as_xlsx(About=[["Read me"], ["Version", 2]], First=ROWS, Second=[["a", "b"], [1, 2]])
    assert receipt(read(content)).settings["sheet"] == "First"
    assert receipt(read(content)).settings["sheets"] == ["About", "First", "Second"]
    for sheet in ("Second", "second", 3, "3"):
        assert table(content, sheet=sheet) == {"a": [1], "b": [2]}
    with pytest.raises(CurvewiseError, match="Did you mean 'Second'"):
        read(content, sheet="Secnod")


def workbook(fill):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        fill(book.add_worksheet())
    return content.getvalue()


def test_a_merged_label_belongs_to_each_of_its_rows():
    def fill(sheet):
        sheet.write_column("B1", ["y", 1, 2, 3, 4])
        sheet.write("A1", "g")
        sheet.merge_range("A2:A3", "low")
        sheet.merge_range("A4:A5", "high")

    assert table(workbook(fill))["g"] == ["low", "low", "high", "high"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("word", ["€", "µg/L", "São Paulo", "Größe", "°C", "é"])
def test_encodings(encoding, word):
    assert list(table(as_csv([["x", word], [1, 2]], encoding=encoding))) == ["x", word]


def test_the_receipt_is_plain_data_and_replays(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = tmp_path / "Größe (2).CSV"
    path.write_text("Title\nd;y\n01.02.2024;1,5\n02.02.2024;2\n")
    frame = read(path.name, day_first=True, as_numbers="y")
    record = receipt(frame)
    assert json.loads(json.dumps(frame.attrs)) == frame.attrs
    assert (record.path, record.name) == (str(path.resolve()), path.name)
    assert record.options == {"day_first": True, "as_numbers": ["y"]}
    assert record.settings.items() >= {"delimiter": ";", "decimal": ",", "header_row": 2}.items()
    pd.testing.assert_frame_equal(read(record.path, **record.options), frame)
    with path.open("rb") as opened:
        assert receipt(read(opened, day_first=True)).path == record.path
    assert receipt(pd.DataFrame()).notes == []


def test_an_upload_can_be_read_twice():
    upload = io.BytesIO(b"x,y\n1,2\n")
    assert read(upload).equals(read(upload))
    assert (receipt(read(upload, name="a.csv")).name, receipt(read(upload)).path) == ("a.csv", None)


def test_a_mistyped_path_gets_the_nearest(tmp_path):
    (tmp_path / "growth.csv").touch()
    with pytest.raises(CurvewiseError, match=r"Did you mean .*growth\.csv"):
        read(tmp_path / "grwoth.csv")
    with pytest.raises(CurvewiseError, match="folder"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (b"", "empty"),
        (b"%PDF-1.7", "a PDF"),
        (b"<html><table>", "web page"),
        (b'[{"x": 1}]', "JSON"),
        (b"PK\x03\x04 cut short", "not a workbook"),
        (b"PAR1\0 cut short", "damaged"),
        (bytes(range(256)), "not text"),
        ("x,y\n1,2\n".encode("utf-16-le"), "utf-16-le"),
        ("x,y\n1,2", "StringIO"),
        (12, "not int"),
    ],
)
def test_what_is_no_table_is_refused(source, cause):
    with pytest.raises(CurvewiseError, match=cause):
        read(source)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"dayfirst": True}, "Did you mean 'day_first'"),
        ({"decimal": ";"}, "decimal cannot be"),
        ({"delimiter": "ab"}, "one character"),
        ({"day_first": "no"}, "day_first cannot be"),
        ({"header_row": -1}, "counted from 1"),
        ({"header_row": 9}, "Row 9 is empty"),
        ({"encoding": "klingon"}, "another encoding"),
    ],
)
def test_bad_options_are_refused(options, cause):
    with pytest.raises(CurvewiseError, match=cause):
        read(b"x,y\n1,2\n", **options)


def test_the_docstring_names_every_option():
    assert all(f"`{option.name}`" in read.__doc__ for option in fields(ReadOptions))


@pytest.mark.parametrize(("limit", "what"), [("MAX_ROWS", "rows"), ("MAX_COLUMNS", "columns"), ("MAX_CELLS", "cells")])
def test_limits_on_shape(monkeypatch, limit, what):
    monkeypatch.setattr(limits, limit, 2)
    for content in (as_csv(ROWS), as_xlsx(ROWS), FRAME.to_parquet()):
        with pytest.raises(CurvewiseError, match=f"{what}, and the limit is 2"):
            read(content)


def test_a_table_at_the_row_limit_is_read(monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 3)
    for content in (as_csv(ROWS), as_xlsx(ROWS), FRAME.to_parquet()):
        assert len(read(content)) == 3


def test_a_huge_file_is_refused_by_its_size(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(limits.MAX_FILE_BYTES + 1)
    with pytest.raises(CurvewiseError, match="2,000,000,001 bytes"):
        read(tmp_path / "huge.csv")


def test_a_workbook_that_is_small_only_when_zipped(monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNZIPPED_BYTES", 1_000_000)
    content = io.BytesIO(as_xlsx(ROWS))
    with zipfile.ZipFile(content, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet2.xml", b" " * 2_000_000)
    assert len(content.getvalue()) < 10_000
    with pytest.raises(CurvewiseError, match="bytes when unzipped"):
        read(content)


def test_one_cell_in_a_sheets_far_corner():
    with pytest.raises(CurvewiseError, match="17,179,869,184 cells"):
        read(workbook(lambda sheet: (sheet.write("A1", 1), sheet.write("XFD1048576", 1))))
