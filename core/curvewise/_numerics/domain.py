"""Refusals for rows that a log or a root cannot take. Nothing is shifted or dropped to make them fit."""

from curvewise._contract.data import Array, Data
from curvewise._contract.errors import NotApplicable
from curvewise._numerics.summary import real_rows


def require_positive_x(data: Data, what: str, shift: float = 0.0, or_zero: bool = False) -> None:
    """For `what`, such as "a log", that needs x to have a true zero and to stay above it."""
    if data.x_is_date:
        raise NotApplicable(f"{what} needs x to have a true zero, and dates have none")
    if data.x_range[0] + shift <= 0:
        require_positive(real_rows(data).x + shift, data.x_name, what, or_zero)


def require_positive(values: Array, name: str, what: str, or_zero: bool = False) -> None:
    if wrong := int((values < 0 if or_zero else values <= 0).sum()):
        rows = "1 row is" if wrong == 1 else f"{wrong:,} rows are"
        needs, found = ("0 or more", "negative") if or_zero else ("above 0", "zero or negative")
        raise NotApplicable(f"{what} needs {name} to be {needs}, and {rows} {found}")
