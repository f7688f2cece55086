"""How a table was read. The receipt travels in `frame.attrs` as plain data that JSON can hold."""

from dataclasses import asdict, dataclass, field
from typing import Any, TypedDict

import pandas as pd

_KEY = "curvewise"


class Strays(TypedDict):
    """The cells of a column of numbers or dates that held something else, and became missing."""

    count: int
    examples: list[str]


@dataclass(frozen=True)
class Receipt:
    path: str | None = None  # absolute, when the table was read from a path
    name: str | None = None
    example: str | None = None
    options: dict[str, Any] = field(default_factory=dict)  # those that the user gave
    settings: dict[str, Any] = field(default_factory=dict)  # as resolved, and a workbook's `sheets`
    notes: list[str] = field(default_factory=list)
    units: dict[str, str] = field(default_factory=dict)
    strays: dict[str, Strays] = field(default_factory=dict)

    def attach(self, frame: pd.DataFrame) -> pd.DataFrame:
        frame.attrs[_KEY] = asdict(self)
        return frame


def receipt(frame: pd.DataFrame | pd.Series) -> Receipt:
    """How this table was read; an empty receipt for one that Curvewise did not read."""
    return Receipt(**frame.attrs.get(_KEY, {}))
