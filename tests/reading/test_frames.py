"""Tables and columns that users built themselves."""

import datetime as dt
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from curvewise._contract.errors import CurvewiseError
from curvewise._data.frames import as_frame, typed
from curvewise._data.reader import read

COLUMNS = {"x": [1.5, 2.5], "g": ["a", "b"], "day": [dt.datetime(2024, 1, 1), dt.datetime(2024, 1, 2)]}


def test_other_tables_become_frames():
    categories = pl.DataFrame(COLUMNS).cast({"g": pl.Categorical, "day": pl.Date})
    for data in (COLUMNS, pl.DataFrame(COLUMNS), categories, pa.table(COLUMNS), pa.record_batch(COLUMNS)):
        assert as_frame(data).to_dict("list") == COLUMNS


def test_a_frame_is_not_copied():
    frame = pd.DataFrame(COLUMNS)
    assert as_frame(frame) is frame


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("a.csv", r"cw\.read\('a\.csv'\)"),
        ([1, 2], "not list"),
        (pd.Series([1]), "not Series"),
        ({"x": [1], "y": [1, 2]}, "one length"),
        (pl.LazyFrame(COLUMNS), "collect"),
    ],
)
def test_what_is_no_table_is_refused(data, cause):
    with pytest.raises(CurvewiseError, match=cause):
        as_frame(data)


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (pd.Series(["1.234", " 2 ", None, "0.5"]), [1.234, 2, None, 0.5]),
        (pd.Series(["1", None], dtype="string[python]"), [1, None]),
        (pd.Series([Decimal("1.234"), 2, 2.5, pd.NA]), [1.234, 2, 2.5, None]),
        (pd.Series([dt.date(2024, 1, 2), None]), pd.to_datetime(["2024-01-02", None])),
        (pd.Series(["31/01/2024", "01/02/2024"]), pd.to_datetime(["2024-01-31", "2024-02-01"])),
        (pd.Series(["NA", "EU", "eu ", "EU"]), ["NA", "EU", "EU", "EU"]),
    ],
)
def test_columns_are_typed(column, expected):
    pd.testing.assert_series_equal(typed(column)[0], pd.Series(expected))


def test_strays_are_counted_and_the_index_kept():
    column, strays = typed(pd.Series([1, 2.5, "lost", 4], index=list("aabc"), name=7))
    pd.testing.assert_series_equal(column, pd.Series([1, 2.5, None, 4], index=list("aabc"), name=7))
    assert strays == {"count": 1, "examples": ["lost"]}


def test_a_doubtful_column_is_refused_with_a_remedy_for_frames():
    with pytest.raises(CurvewiseError, match=r"'day'.*to_datetime"):
        typed(pd.Series(["01/02/2024", "01/03/2024"], name="day"))


def test_a_column_read_as_text_is_not_typed_again():
    frame = read(b"g,y\n007,1\n7,2\n", as_text="g")
    assert typed(frame["g"])[0].tolist() == ["007", "7"]
