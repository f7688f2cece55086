"""A Parquet file. Its columns have types already; only those of text are examined."""

import pandas as pd
import pyarrow as pa

from curvewise._contract.errors import CurvewiseError
from curvewise._data import limits
from curvewise._data.frames import from_arrow, holds_text, text_cells
from curvewise._data.reading.cells import as_text, shown
from curvewise._data.reading.columns import Typed, type_columns
from curvewise._data.reading.header import column_names
from curvewise._data.reading.options import ReadOptions

PARQUET = b"PAR1"


def read_parquet(content: bytes, options: ReadOptions) -> Typed:
    frame = load_parquet(content)
    if frame.empty:
        raise CurvewiseError("The table has no rows of data. Export it again.")
    frame.columns = column_names([str(name) for name in frame.columns], None)
    overridden = (*(options.as_text or ()), *(options.as_numbers or ()))
    text = {
        name: text_cells(column) if holds_text(column) else as_text(column)
        for name, column in frame.items()
        if holds_text(column) or name in overridden
    }
    result = type_columns(text, options, delimiter="\t")
    result.columns = dict(frame.items()) | result.columns
    result.notes.insert(0, "Read as Parquet.")
    return result


def load_parquet(content: bytes) -> pd.DataFrame:
    from pyarrow.parquet import ParquetFile

    try:
        file = ParquetFile(pa.BufferReader(content))
        about = file.metadata
        limits.check_shape(about.num_rows, about.num_columns)
        size = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
        limits.check_limit(size, limits.MAX_FILE_BYTES, "bytes when uncompressed", "The file")
        frame = from_arrow(file.read())
        # A named index, such as the dates of a time series, is a column like any other.
        return frame.reset_index(drop=not any(frame.index.names), allow_duplicates=True)
    except (pa.ArrowException, OSError, ValueError, LookupError, TypeError) as error:
        raise CurvewiseError(f"The Parquet file is damaged ({shown(str(error), 80)}). Export it again.") from error
