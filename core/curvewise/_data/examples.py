"""The bundled examples as tables."""

import pandas as pd

from curvewise._contract.errors import unknown
from curvewise._data.receipt import Receipt
from curvewise_datasets import CATALOGUE, Example


def catalogue_entry(name: str) -> Example:
    if not isinstance(name, str) or name not in CATALOGUE:
        raise unknown("example", name, CATALOGUE)
    return CATALOGUE[name]


def example(name: str) -> pd.DataFrame:
    """A bundled dataset. `curvewise_datasets.CATALOGUE` has each one's question, columns, source and licence."""
    entry = catalogue_entry(name)
    frame = pd.read_csv(entry.path, parse_dates=list(entry.dates))
    notes = [f"Source: {entry.source}", f"Licence: {entry.licence}"]
    return Receipt(str(entry.path.resolve()), name, example=name, notes=notes, units=dict(entry.units)).attach(frame)
