"""Which rows are names, units, data or something else."""

import pytest

from curvewise._contract.errors import CurvewiseError
from curvewise._data.reader import Ambiguous, read, receipt
from reading.saving import notes, table

DATA = "1,2\n2,3\n3,5\n4,4\n5,7\n6,9\n"
XY = {"x": [1, 2, 3, 4, 5, 6], "y": [2, 3, 5, 4, 7, 9]}


@pytest.mark.parametrize(
    ("text", "note"),
    [
        (f"Growth of plants, by dose\nx,y\n{DATA}", "Row 1 ('Growth of plants') was left out"),
        (f"Sample,S1\nTemp,25\nx,y\n{DATA}", "2 rows, from row 1 ('Sample'), were left out: above the column names"),
        ("# detail\n" * 40 + f"x,y\n{DATA}", "40 rows"),
        ("# Made by a program\n#\n# x y\n" + DATA.replace(",", " "), "2 rows"),
        ("# two words\nx y\n" + DATA.replace(",", " "), "Row 1"),
        (f"x,y\nmin,AU\n{DATA}", "Row 2 was read as the columns' units"),
        (f"x,y\n{DATA}Total,30\n", "Row 8 ('Total') was left out: a total"),
        (f"x,y\n{DATA},30\n", "Row 8 ('30') was left out: the sum"),
        (f"x,y\n{DATA}21,30\n", "Row 8 ('21') was left out: the sum"),
        (f"x,y\n{DATA}Mean,5\nSD,2.6\n\nSource: our lab\n", "a total or summary and a footnote"),
        (f"x,y\n# second day\n{DATA}", "a comment"),
        ("x,y\n1,2\n2,3\nSubtotal,5\n3,5\n4,4\nSubtotal,9\n5,7\n6,9\nSubtotal,16\n", "from row 4"),
        ("  x     y\n" + DATA.replace(",", "     "), "separated by spaces"),
    ],
)
def test_rows_that_are_no_data_are_left_out_with_a_note(text, note):
    assert table(text) == XY
    assert note in notes(text)


@pytest.mark.parametrize(
    "text",
    [
        "g,y\nMen,1\nTotal,2\nMen,4\nTotal,5\n",
        "g,y\nTotal knee,1\nPartial,2\nPartial,3\nTotal knee,5\n",
        "name,y\nAl,1\nBo,2\nCy,3\nMax,6\n",
        "g,y\nA,lost\nA,1\nB,2\nB,3\n",
        "sex,y\nm,n/a\nf,1\nm,2\nf,3\n",
        "x,y\nfailed,failed\n1,2\n3,4\n5,6\n",
        "x,y\n1,1\n2,1\n3,2\n4,4\n",
        "x,y,z\n1,2,3\n3\n4,,\n5\n",
    ],
)
def test_data_that_resembles_such_rows_is_kept(text):
    frame = read(text.encode())
    assert list(frame) == text.split("\n")[0].split(",")
    assert len(frame) == 4


def test_subtotals_of_groups():
    assert table("g,y\nA,1\nA,2\nA total,3\nB,4\nB,5\nB total,9\nGrand total,12\n")["y"] == [1, 2, 4, 5]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (DATA, ["column 1", "column 2"]),
        (f"# of items,y\n{DATA}", ["# of items", "y"]),
        (f",y\n{DATA}", ["column 1", "y"]),
        ("x,x,x (2)\n1,2,3\n", ["x", "x (3)", "x (2)"]),
        ("country,1990,2000,2010\nA,1,2,3\nB,4,5,6\n", ["country", "1990", "2000", "2010"]),
        ("time,0.5,1\n1,1,2\n2,4,5\n3,1,1\n", ["time", "0.5", "1"]),
        ("dose,A,,B,\n,mean,sd,mean,sd\n1,2,3,4,5\n2,3,4,5,6\n", ["dose", "A mean", "A sd", "B mean", "B sd"]),
        ('"x" "y"\n"a" 3 4\n"b" 5 6\n', ["column 1", "x", "y"]),
        ('conc [mM],"it\'s\nlong",=1+1\n1,2,3\n', ["conc [mM]", "it's long", "=1+1"]),
    ],
)
def test_names(text, names):
    assert list(table(text)) == names


def test_units_row():
    assert receipt(read(b"t,v,g\n(s),m/s,-\n1,2,a\n3,4,b\n")).units == {"t": "s", "v": "m/s"}


def test_every_guess_can_be_overridden():
    assert len(read(f"x,y\n{DATA}Total,30\n".encode(), keep_totals=True)) == 7
    assert len(read(f"x,y\nm,s\n{DATA}".encode(), units_row=False)) == 7
    assert table(f"x,y\nwidgets,furlongs\n{DATA}", header_row=1, units_row=True) == XY
    assert list(table(f"10,20\n{DATA}", header_row=1)) == ["10", "20"]
    assert len(read(f"x,y\n{DATA}".encode(), header_row=0)) == 7
    assert table(f"x,y\n{DATA}".replace(",", ":"), delimiter=":") == XY
    assert table("群,y\n甲,1\n".encode("gbk"), encoding="gbk") == {"群": ["甲"], "y": [1]}


@pytest.mark.parametrize("rows_below", [2, 40])
def test_a_second_table_is_not_appended_unasked(rows_below):
    text = f"x,y\n{DATA}\nSecond run\nage,weight\n" + "70,80\n" * rows_below
    with pytest.raises(Ambiguous, match=r"Row 10 \('age'\).*--last-row 7") as asked:
        table(text)
    assert table(text, last_row=asked.value.choices["the first table"]) == XY


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x,y\n1,2\n3,1,234\n5,6\n", "Row 3 has 3 cells"),
        ("x,y\n1,2,5\n3,1,4\n5,6,1\n", "Row 2 has 3 cells"),
        ('x,y,note\n1,2,"oops\n3,4,a\n5,6,b\n', "Row 2 opens a quotation mark"),
        ('x,note,y\n1,"oops,2\n3,a,4\n5,"b,6\n', "Row 2 opens a quotation mark"),
        ("x,y\n", "no rows of data"),
        (" \n\n", "empty"),
        (",,\n,,\n", "empty"),
    ],
)
def test_broken_tables_are_refused(text, cause):
    with pytest.raises(CurvewiseError, match=cause):
        table(text)


def test_a_note_may_run_over_several_lines():
    assert table('x,y,note\n1,2,"at\n12, Main St"\n3,4,ok\n')["note"] == ["at 12, Main St", "ok"]
