"""Tables that users built themselves."""

from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

import pandas as pd
import pyarrow as pa

from curvewise._contract.errors import CurvewiseError
from curvewise._data.reading.cells import as_text, trimmed
from curvewise._data.reading.columns import type_columns
from curvewise._data.reading.options import Ambiguous, ReadOptions
from curvewise._data.receipt import Strays, receipt


def as_frame(data: Any) -> pd.DataFrame:
    """A pandas, Polars or Arrow table, or a mapping of names to columns, as a DataFrame."""
    if isinstance(data, pd.DataFrame):
        return data
    try:
        if isinstance(data, Mapping):
            return pd.DataFrame(dict(data))
        if hasattr(data, "__arrow_c_stream__") and not isinstance(data, pd.Series):
            return from_arrow(pa.table(data))
    except (ValueError, TypeError, pa.ArrowException) as error:
        raise CurvewiseError(f"The data is not a table of named columns of one length: {error}") from error
    if isinstance(data, str | PurePath):
        raise CurvewiseError(f"The data must be a table, not a file's name. Pass cw.read({str(data)!r}).")
    remedy = "Call .collect() on it first." if hasattr(data, "collect") else "cw.read() makes one from a file."
    raise CurvewiseError(
        f"The data must be a pandas, Polars or Arrow table, or a dict of columns, not {type(data).__name__}. {remedy}"
    )


def from_arrow(table: pa.Table) -> pd.DataFrame:
    # pandas does not take the string views in which Polars sends its categories.
    for position, column in enumerate(table.columns):
        if pa.types.is_dictionary(column.type) and pa.types.is_string_view(column.type.value_type):
            plain = column.cast(pa.dictionary(pa.int32(), pa.large_string(), column.type.ordered))
            table = table.set_column(position, table.column_names[position], plain)
    return table.to_pandas(date_as_object=False)


def holds_text(column: pd.Series) -> bool:
    """Whether the column is text or Python objects, and so has yet to be typed."""
    return bool(column.dtype == object or pd.api.types.is_string_dtype(column.dtype))


def text_cells(column: pd.Series) -> pa.Array:
    if column.dtype == object:
        return as_text(column)
    return trimmed(pa.table({"text": column.array}).column(0).cast(pa.large_string()).combine_chunks())


def typed(column: pd.Series) -> tuple[pd.Series, Strays | None]:
    """A column of text or objects as numbers, dates or labels, as the reader would type it, and any stray words."""
    kept_as_typed = column.name in receipt(column).options.get("as_text", ())
    if kept_as_typed or not holds_text(column):
        return column, None
    name = str(column.name)
    try:
        # Text in a program's hands has a program's decimal point, as a tab-separated file does.
        result = type_columns({name: text_cells(column)}, ReadOptions(), delimiter="\t")
    except Ambiguous as doubt:
        convert = "pandas.to_datetime" if doubt.option == "day_first" else "pandas.to_numeric"
        raise CurvewiseError(
            f"{doubt.question} Convert the column first ({convert}), or read its file with cw.read and {doubt.option}."
        ) from doubt
    return result.columns[name].set_axis(column.index).rename(column.name), result.strays.get(name)
