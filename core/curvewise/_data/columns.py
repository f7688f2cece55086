"""One column of a table, as the numbers or codes that a fit needs."""

from typing import Any

import numpy as np
import pandas as pd

from curvewise._contract.data import Array, Codes
from curvewise._contract.errors import CurvewiseError


def is_numeric(column: pd.Series) -> bool:
    return bool(column.dtype.kind in "iuf")


def is_date(column: pd.Series) -> bool:
    return bool(column.dtype.kind == "M")


def as_days(dates: Any, origin: pd.Timestamp) -> Array:
    """Days since `origin`. Dates with no time zone are taken to be in the origin's."""
    index = pd.DatetimeIndex(dates)
    if (index.tz is None) != (origin.tz is None):
        index = index.tz_localize(origin.tz)
    return np.asarray((index - origin) / pd.Timedelta(days=1), dtype=float)


def categories(column: pd.Series, limit: int | None = None, noun: str = "") -> tuple[Codes, list[Any]]:
    """Each row's code, and the values in sorted order (a categorical column's own order, if it is ordered)."""
    codes, found = pd.factorize(column)
    if limit and len(found) > limit:
        raise CurvewiseError(
            f"The column {column.name!r} has {len(found):,} different values, and the limit is {limit:,} {noun}. "
            "Combine some, or use it as the cluster if it names a repeated unit."
        )
    if getattr(column.dtype, "ordered", False):
        order = np.argsort(found.codes)
    else:
        values = np.asarray(found)
        order = np.argsort(values.astype(str) if values.dtype == object else values)
    return np.argsort(order)[codes], [_plain(value) for value in found[order].tolist()]


def _plain(value: Any) -> Any:
    """Whole numbers that a missing cell turned into floats read as they were typed."""
    return int(value) if isinstance(value, float) and value.is_integer() else value
