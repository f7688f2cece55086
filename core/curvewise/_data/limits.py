"""The stated limits. Each lies well above real use, and input past one is refused before the work begins."""

from curvewise._contract.errors import CurvewiseError

MAX_FILE_BYTES = 2_000_000_000
# A workbook is zipped, so its size on disk says little about the memory that it takes.
MAX_UNZIPPED_BYTES = 1_000_000_000
MAX_ROWS = 20_000_000
MAX_COLUMNS = 5_000
MAX_CELLS = 200_000_000
# A sheet is loaded as a full rectangle of Python objects, however few of its cells are filled.
MAX_SHEET_CELLS = 30_000_000
# Every group gets a curve of its own, and every level of a categorical covariate a coefficient.
MAX_GROUPS = 100
MAX_LEVELS = 200


def check_limit(count: int, limit: int, what: str, subject: str = "The table") -> None:
    """Refuse a count of bytes, rows, columns or cells that is past its limit."""
    if count > limit:
        raise CurvewiseError(
            f"{subject} has {count:,} {what}, and the limit is {limit:,}. "
            "Keep only the rows and columns that you need, and try again."
        )


def check_shape(rows: int, columns: int) -> None:
    check_limit(rows, MAX_ROWS, "rows")
    check_limit(columns, MAX_COLUMNS, "columns")
    check_limit(rows * columns, MAX_CELLS, "cells")
