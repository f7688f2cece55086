"""Numbers, dates and labels, cell by cell."""

import math
import pickle

import pandas as pd
import pytest

from curvewise._contract.errors import CurvewiseError
from curvewise._data.reader import Ambiguous, read, receipt
from reading.saving import as_csv, as_xlsx, column, notes, table

T = pd.Timestamp


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["−1.5", "+2", ".5", "1e-3", "-inf"], [-1.5, 2, 0.5, 0.001, -math.inf]),
        (["($1,200.50)", "-$3", "$-4", "$ 5", "6"], [-1200.5, -3, -4, 5, 6]),
        (["1'234.5", "12,34,567.5", "1 000", "7-"], [1234.5, 1234567.5, 1000, -7]),
        (["１２.５", "3"], [12.5, 3]),
        (["12 kg", "3kg", "4.5 kg", "500 g"], [12, 3, 4.5, None]),
        (["0.1", "0.2", "0.3", "40%"], [0.1, 0.2, 0.3, None]),
        (["1", "2", "3", "10²"], [1, 2, 3, None]),
        (["1.234", "2.345", "3.456"] * 5 + ["4,5"], [1.234, 2.345, 3.456] * 5 + [4.5]),
        (["1,234", "12,345"], [1234, 12345]),
        (["1", "NA", "n/a", "-", "", "NULL", ".", "#N/A", "?"], [1] + [None] * 8),
        (["1", "#DIV/0!", "#DIV/0!", "#VALUE!"], [1, None, None, None]),
        (["1:30:00", "0:00:36"], [1.5, 0.01]),
        (["12345678901234567890", "12345678901234567891"], ["12345678901234567890", "12345678901234567891"]),
    ],
)
def test_numbers(cells, expected):
    assert column(*cells) == expected


def test_columns_of_many_distinct_cells():
    rows = [[f"id{row}", f"${row}.5"] for row in range(6000)]
    assert table(as_csv([["id", "v"], *rows])) == {"id": [row[0] for row in rows], "v": [n + 0.5 for n in range(6000)]}


def test_a_late_fraction_is_not_rounded():
    assert column(*[1] * 5000, 2.6)[-1] == 2.6


@pytest.mark.parametrize("save", [lambda rows: as_csv(rows, ";"), as_xlsx])
@pytest.mark.parametrize("mark", ".,")
def test_numbers_with_two_readings_are_asked_about(save, mark):
    content = save([["a", "b"], [1, f"1{mark}234"], [2, f"12{mark}345"]])
    with pytest.raises(Ambiguous, match=rf"'b'.*'1\{mark}234'.*decimal=',' \(--decimal ','") as asked:
        read(content)
    doubt = pickle.loads(pickle.dumps(asked.value))
    readings = {value: table(content, **{doubt.option: value})["b"] for value in doubt.choices.values()}
    assert readings.pop(mark) == [1.234, 12.345]
    assert list(readings.values()) == [[1234, 12345]]


def test_the_rest_of_the_file_settles_the_decimal_mark():
    assert table("a,b\n1.234,1\n2.345,2\n")["a"] == [1.234, 2.345]
    assert table("a;b\n1.234;1,5\n2.345;2\n")["a"] == [1234, 2345]
    assert table("a;b\n1.234;1.5\n2.345;2\n")["a"] == [1.234, 2.345]
    assert table("a\tb\n1.234\t1\n2.345\t2\n")["a"] == [1.234, 2.345]
    with pytest.raises(Ambiguous):
        table("a\tb\n1.234\t1\n987\t2\n")


def test_stored_numbers_ignore_the_style_of_typed_ones():
    content = as_xlsx([["a", "b"], [1.234, "1.234"], [2.345, "2,5"]])
    assert table(content) == {"a": [1.234, 2.345], "b": [1234, 2.5]}
    assert table(content, decimal=",")["a"] == [1.234, 2.345]


def test_one_typed_cell_is_read_in_keeping_with_the_stored_ones():
    rows = [[row, 30.5 + row] for row in range(12)]
    assert table(as_xlsx([["a", "b"], *rows, [12, "28.801"]]))["b"][-1] == 28.801


def test_strays_are_counted_and_units_kept():
    frame = read(b"x,y\n1,5%\n2,lost\n3,7%\n4,8%\n5,<0.5\n6,9%\n7,NA\n")
    assert frame["y"].dropna().tolist() == [5, 7, 8, 9]
    assert receipt(frame).strays == {"y": {"count": 2, "examples": ["lost", "<0.5"]}}
    assert receipt(frame).units == {"y": "%"}


def test_a_word_among_the_levels_of_a_design_is_a_level():
    levels = ["control", "1", "2", "5", "10"] * 3
    assert column(*levels) == levels
    assert column(*levels, as_numbers="v") == [None, 1, 2, 5, 10] * 3


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["13/01/2024", "01/02/2024"], ["2024-01-13", "2024-02-01"]),
        (["1/13/2024", "1/2/2024"], ["2024-01-13", "2024-01-02"]),
        (["15/01/24", "03.01.2007", "1-2-58"], ["2024-01-15", "2007-01-03", "1958-02-01"]),
        (["01/01/2023", "01/01/2024"], ["2023-01-01", "2024-01-01"]),
        (["31-Jan-24", "Mon, 5th February 2024", "3. März 2024"], ["2024-01-31", "2024-02-05", "2024-03-03"]),
        (["Sept 3, 2024", "2024年9月4日"], ["2024-09-03", "2024-09-04"]),
        (["1/13/2024 12:05 AM", "1/13/2024 1:05:30 pm"], ["2024-01-13 00:05", "2024-01-13 13:05:30"]),
        (["2024-03-01T00:30:00+01:00", "2024-03-01 10:00-00:30"], ["2024-02-29 23:30", "2024-03-01 10:30"]),
        (["Jan-24", "Feb-24"], ["2024-01-01", "2024-02-01"]),
        (["2023 Q4", "Q1 2024"], ["2023-10-01", "2024-01-01"]),
        (["2023-02-27", "2023-02-28", "2023-02-29"], ["2023-02-27", "2023-02-28", None]),
    ],
)
def test_dates(cells, expected):
    assert column(*cells) == [text and T(text) for text in expected]


@pytest.mark.parametrize(
    "cells", [["Jan-01", "Jan-02"], ["2009-10", "2010-11"], ["1-5", "6-10"], ["May", "June"], ["1.2.3", "1.2.4"]]
)
def test_what_only_resembles_dates_stays_labels(cells):
    assert column(*cells) == cells


def test_numbers_are_dates_only_under_a_heading_that_says_so():
    text = "Date,sales to date,update\n20240131,45000,45000\n20240201,45001,45001\n"
    assert table(text) == {
        "Date": [T("2024-01-31"), T("2024-02-01")],
        "sales to date": [45000, 45001],
        "update": [45000, 45001],
    }
    assert table(text, as_numbers=["Date"])["Date"] == [20240131, 20240201]


def test_another_column_settles_the_order_of_dates():
    assert table("a,b\n01/02/2024,25/02/2024\n")["a"] == [T("2024-02-01")]


def test_dates_in_both_orders_are_never_mixed():
    with pytest.raises(Ambiguous, match=r"day first \('13/01/2024'\) and with the month first \('01/14/2024'\)"):
        column("13/01/2024", "01/14/2024", "01/02/2024")
    assert column("13/01/2024", "01/14/2024", "01/02/2024", day_first=True) == [T("2024-01-13"), None, T("2024-02-01")]


def test_dates_that_a_spreadsheet_half_converted_are_refused():
    cells = [T(2024, day, 3) if day <= 12 else f"{day}/03/2024" for day in range(1, 29)]
    with pytest.raises(CurvewiseError, match="swapped their days and months"):
        read(as_xlsx([["day", "y"], *([cell, 1] for cell in cells)]))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["EU", "NA", "None", "", "#N/A"], ["EU", "NA", "None", None, None]),
        (["Control", "control ", "CONTROL", "Control", "Control."], ["Control"] * 5),
        (["Zürich", "Zu\u0308rich", "New  York", "New\xa0York"], ["Zürich"] * 2 + ["New York"] * 2),
        (["yes", "no", "NA", "Yes", "yes"], ["yes", "no", None, "yes", "yes"]),
        (["AA", "Aa", "aa"], ["AA", "Aa", "aa"]),
        (["+", "-", "+"], ["+", "-", "+"]),
        (["=1+1", "</script>", "*y*"], ["=1+1", "</script>", "*y*"]),
    ],
)
def test_labels(cells, expected):
    assert column(*cells) == expected


def test_merged_spellings_are_noted_and_can_be_kept_apart():
    assert "'A' with 'a'" in notes("g,y\na,1\nA,2\na,3\n")
    assert table("g,id\na,007\nA,7\n", as_text=["g", "id"]) == {"g": ["a", "A"], "id": ["007", "7"]}
    with pytest.raises(CurvewiseError, match="Did you mean 'dose'"):
        table("dose,y\n1,2\n", as_text="dsoe")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([0.12, 0.3, 0.45, "12%", 1], [0.12, 0.3, 0.45, 0.12, 1]),
        (["12%", "30 %", "45,5%", 0.12], [0.12, 0.3, 0.455, 0.12]),
        (["12%", "30%", "45%", 12.5], [12, 30, 45, 12.5]),
        (["0.2%", "0.5%", "0.3%", 0.4], [0.2, 0.5, 0.3, 0.4]),
    ],
)
def test_typed_and_formatted_percentages_in_one_column_share_a_scale(cells, expected):
    assert table(as_xlsx([["row", "v"], *enumerate(cells)]))["v"] == expected
