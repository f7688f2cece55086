"""A table and its labels in JSON and Parquet, so that they come back as they were (see docs/saved-format.md)."""

import datetime as dt
import io
import json
import math
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from curvewise._data.reading.parquet import load_parquet


def encode(value: Any) -> Any:
    """What JSON has no word for becomes an object with one key, which starts with $."""
    match value:
        case _ if value is None or value is pd.NA or value is pd.NaT:
            return None
        case dt.datetime() | np.datetime64():
            moment = pd.Timestamp(value)
            return {"$datetime": moment.isoformat()} if moment is not pd.NaT else None
        case dt.timedelta() | np.timedelta64():
            return {"$duration": pd.Timedelta(value).isoformat()}
        case np.generic():
            return encode(value.item())
        case float() if not math.isfinite(value):
            return {"$float": str(value)}
        case bool() | int() | float() | str():
            return value
        case dt.date():
            return {"$date": value.isoformat()}
        case dt.time():
            return {"$time": value.isoformat()}
        case Decimal():
            return {"$decimal": str(value)}
        case pd.Period():
            return {"$period": [str(value), value.freqstr]}
        case pd.Interval():
            return {"$interval": encode([value.left, value.right, value.closed])}
        case tuple():
            return {"$tuple": encode(list(value))}
        case Mapping() if all(isinstance(key, str) and not key.startswith("$") for key in value):
            return {key: encode(each) for key, each in value.items()}
        case Mapping():
            return {"$mapping": [encode([key, each]) for key, each in value.items()]}
    return [encode(each) for each in value] if pd.api.types.is_list_like(value) else str(value)


TAGS: dict[str, Callable[[Any], Any]] = {
    "$datetime": pd.Timestamp,
    "$duration": pd.Timedelta,
    "$float": float,
    "$date": dt.date.fromisoformat,
    "$time": dt.time.fromisoformat,
    "$decimal": Decimal,
    "$period": lambda parts: pd.Period(*parts),
    "$interval": lambda parts: pd.Interval(*parts),
    "$tuple": tuple,
    "$mapping": dict,
}


def decode(text: str | bytes) -> Any:
    def untag(found: dict[str, Any]) -> Any:
        tag = next(iter(found), None)
        return TAGS[tag](found[tag]) if len(found) == 1 and tag in TAGS else found

    return json.loads(text, object_hook=untag)


def pack(table: pd.DataFrame) -> tuple[dict[str, Any], bytes]:
    """A description of the table, and its index and columns as Parquet columns that are named by their positions."""
    index = table.index
    is_counted = index.equals(pd.RangeIndex(len(table))) and index.name is None and index.dtype.kind == "i"
    levels = [] if is_counted else [pd.Series(index.get_level_values(level)) for level in range(index.nlevels)]
    stored = [_store(column.reset_index(drop=True)) for column in (*levels, *(column for _, column in table.items()))]
    frame = pd.DataFrame({str(at): column for at, (_, column) in enumerate(stored)}, copy=False)
    parquet.write_table(pa.Table.from_pandas(frame, preserve_index=False), content := io.BytesIO(), compression="zstd")
    about = [each for each, _ in stored]
    return {"index": about[: len(levels)], "columns": about[len(levels) :]}, content.getvalue()


def _store(column: pd.Series) -> tuple[dict[str, Any], pd.Series]:
    about, dtype = {"name": column.name}, column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        # Parquet forgets the order of categories that are not text, and groups follow that order.
        about |= {"stored": "codes", "categories": dtype.categories.tolist(), "ordered": bool(dtype.ordered)}
        return about, column.cat.codes
    if pd.api.types.is_object_dtype(dtype) and pd.api.types.infer_dtype(column) == "string":
        return about | {"stored": "text"}, column.astype("str")
    if not fits_parquet(column):
        return about | {"stored": "json"}, pd.Series([json.dumps(encode(each)) for each in column], dtype="str")
    unit = {"unit": column.dt.unit} if dtype.kind in "Mm" and not isinstance(dtype, pd.ArrowDtype) else {}
    return about | {"stored": "plain"} | unit, column


def fits_parquet(column: pd.Series) -> bool:
    """Whether Parquet gives this column back with the same values and type."""
    dtype = column.dtype
    if isinstance(dtype, pd.ArrowDtype | pd.SparseDtype):
        return isinstance(dtype, pd.ArrowDtype) and dtype.kind in "iufbMmU"
    return isinstance(dtype, pd.StringDtype | pd.PeriodDtype) or (dtype.kind in "iufbMm" and dtype != np.longdouble)


def unpack(about: Mapping[str, Any], content: bytes) -> pd.DataFrame:
    frame, levels = load_parquet(content), len(about["index"])
    described = [*about["index"], *about["columns"]]
    columns = [_restore(each, column) for each, (_, column) in zip(described, frame.items(), strict=True)]
    table = pd.concat(columns[levels:], axis="columns", ignore_index=True)
    table.columns = [each["name"] for each in about["columns"]]
    if levels:
        table.index = pd.MultiIndex.from_arrays(columns[:levels]) if levels > 1 else pd.Index(columns[0])
        table.index.names = [each["name"] for each in about["index"]]
    return table


def _restore(about: Mapping[str, Any], column: pd.Series) -> pd.Series:
    match about["stored"]:
        case "codes":
            return pd.Series(pd.Categorical.from_codes(column, about["categories"], about["ordered"]))
        case "text":
            return column.astype(object)
        case "json":
            return pd.Series(decode(f"[{','.join(column)}]"), index=column.index, dtype=object)
        case "plain":
            return column.dt.as_unit(about["unit"]) if "unit" in about else column
    raise ValueError(f"a column is stored as {about['stored']!r}")
