"""A Python script that reproduces an analysis."""

import io
import textwrap
from base64 import b85encode
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from curvewise._analysis.comparison import Comparison
from curvewise._analysis.model import Model
from curvewise._analysis.structure import repeated_unit
from curvewise._analysis.trial import VALIDATION
from curvewise._contract.errors import CurvewiseError
from curvewise._data.examples import example
from curvewise._data.reader import read
from curvewise._data.receipt import receipt
from curvewise._data.sample import Sample
from curvewise._export.saved import VERSION
from curvewise._export.values import fits_parquet
from curvewise._present.report import Report

WIDTH = 100
# A table up to this long is written out, to be read and corrected. A longer one is packed.
MOST_WRITTEN_ROWS = 300


@dataclass
class _Writer:
    """Writes values as Python, and keeps track of the imports that they need."""

    imports: set[str] = field(default_factory=lambda: {"import curvewise as cw"})

    def needs(self, module: str) -> None:
        self.imports.add("import pandas as pd" if module == "pandas" else f"import {module}")

    def value(self, value: Any) -> str:
        """Text goes through `repr`, so nothing that a user typed can become code."""
        match value:
            case _ if value is None or value is pd.NA or value is pd.NaT:
                return "None"
            case datetime() | np.datetime64():
                return self.call("pandas", "pd.Timestamp", pd.Timestamp(value).isoformat())
            case timedelta() | np.timedelta64():
                return self.call("pandas", "pd.Timedelta", pd.Timedelta(value).isoformat())
            case np.generic():
                return self.value(value.item())
            case float() if not np.isfinite(value):
                return f"float('{value}')"
            case bool() | int() | float():
                return repr(value)
            case date() | time():
                return self.call("datetime", f"datetime.{type(value).__name__}.fromisoformat", value.isoformat())
            case Decimal():
                return self.call("decimal", "decimal.Decimal", str(value))
            case pd.Period():
                return self.call("pandas", "pd.Period", str(value), value.freqstr)
            case pd.Interval():
                return self.call("pandas", "pd.Interval", value.left, value.right, value.closed)
            case tuple():
                return f"({', '.join(map(self.value, value))}{',' * (len(value) == 1)})"
            case Mapping():
                return "{" + ", ".join(f"{self.value(key)}: {self.value(each)}" for key, each in value.items()) + "}"
        return self.items(value) if pd.api.types.is_list_like(value) else repr(str(value))

    def call(self, module: str, function: str, *arguments: Any) -> str:
        self.needs(module)
        return f"{function}({', '.join(map(self.value, arguments))})"

    def items(self, values: Iterable[Any]) -> str:
        """A list, over several lines if it is long."""
        lines = [""]
        for item in map(self.value, values):
            if lines[-1] and len(lines[-1]) + len(item) > WIDTH - 10:
                lines.append("")
            lines[-1] += f"{item}, "
        if len(lines) == 1:
            return f"[{lines[0].removesuffix(', ')}]"
        return "[\n" + "".join(f"        {line.rstrip()}\n" for line in lines) + "    ]"

    def keywords(self, keywords: Mapping[str, Any]) -> list[str]:
        listed = {name: list(value) if isinstance(value, tuple) else value for name, value in keywords.items()}
        return [f"{name}={self.value(value)}" for name, value in listed.items()]

    def model(self, model: Model) -> str:
        return f"cw.model({', '.join([repr(model.family), *self.keywords(model.changed)])})"


def script_text(report: Report) -> str:
    """It reads the data from its source if that still gives the same rows. Otherwise it holds them, if it may."""
    comparison, sample, writer = report.comparison, report.comparison.sample, _Writer()
    arena, columns = comparison.arena, _columns_used(comparison)
    keywords = {"x": sample.spec.x, "y": sample.spec.y} | sample.spec.changed()
    source = _source(sample, columns, writer)
    is_held = source is None and report.rows
    known_units = receipt(sample.table).units if source else {}
    for name, known in (("units", known_units), ("names", {})):
        given = keywords.pop(name, {})
        needed = {column: given[column] for column in columns if column in given and given[column] != known.get(column)}
        keywords |= {name: needed} if needed else {}
    keywords |= {name: value for name, value in arena.validation.items() if value != VALIDATION[name]}
    fitted = [trial.model for trial in comparison.trials.values() if trial.fit]
    models = "".join(f"        {writer.model(model)},\n" for model in fitted)
    arguments = "".join(f"    {each},\n" for each in ("data", *writer.keywords(keywords), f"models=[\n{models}    ]"))
    fit = f"comparison.fits[{report.label!r}]" + ".bootstrap()" * bool(report.fit.resampled)
    analysis = f"""\
comparison = cw.compare(
{arguments})
print(comparison.verdict.reason)
print(comparison.table.drop(columns=["family", "status", "reason"]).to_string(index=False))

fit = {fit}
print(fit.model.label, *fit.interpret(), sep="\\n- ")
"""
    if is_held:
        start = _held(sample, columns, writer)
        body = f"def analyse(data):\n{textwrap.indent(analysis, '    ')}\n\n{start}\nanalyse(data)\n"
    else:
        body = f"{source or _placeholder(sample, writer)}\n{analysis}"
    holds = "It holds the rows of the data, at the end." if is_held else "It does not hold the data."
    head = f'"""Reproduces an analysis made with Curvewise {VERSION}. {holds}"""'
    imports = "\n".join(sorted(writer.imports))
    return f"{head}\n\n{imports}\n\n{chr(10) * is_held}{body}"


def _columns_used(comparison: Comparison) -> list[Any]:
    """Those that the question names, and any that the verdict may have doubted as a repeated unit."""
    spec, held = comparison.sample.spec, comparison.sample.held
    units = [repeated_unit(fit) for fit in comparison.fits.values()]
    named = (spec.x, spec.y, spec.group, *held, spec.weights, spec.cluster, spec.label, *spec.where, *units)
    return list(dict.fromkeys(name for name in named if name is not None))


def _source(sample: Sample, columns: list[Any], writer: _Writer) -> str | None:
    """The line that reads the table again. None if there is no source, or the table or the file has changed since."""
    found = receipt(sample.table)
    try:
        if found.example:
            again, line = example(found.example), f"data = cw.example({found.example!r})"
        elif found.path and Path(found.path).is_file():
            again, line = read(found.path, **found.options), _reading(found.path, found.options, writer)
        else:
            return None
    except CurvewiseError:
        return None
    if not set(columns) <= set(again.columns) or not again[columns].equals(sample.table[columns]):
        return None
    kept = [name for name in again.columns if name in sample.table.columns]
    return line if len(kept) == again.shape[1] else f"{line}[{writer.items(kept)}]"


def _reading(path: str, options: Mapping[str, Any], writer: _Writer) -> str:
    return f"data = cw.read({', '.join([repr(path), *writer.keywords(options)])})"


def _placeholder(sample: Sample, writer: _Writer) -> str:
    found = receipt(sample.table)
    if found.name and not found.path and not found.example:
        return f"# Run this in the folder that holds the file.\n{_reading(found.name, found.options, writer)}"
    return "# The table was built or changed in Python. Put that same table here.\ndata = cw.read('data.parquet')"


def _held(sample: Sample, columns: list[Any], writer: _Writer) -> str:
    """The lines that rebuild the columns in use, and the index."""
    table, as_text = sample.table, receipt(sample.table).options.get("as_text", ())
    packed: dict[str, pd.Series] = {}

    def column(values: pd.Series) -> str:
        dtype = values.dtype
        if isinstance(dtype, pd.CategoricalDtype):
            arguments = f"{column(values.cat.codes)}, {writer.items(dtype.categories)}, ordered={bool(dtype.ordered)}"
            return f"pd.Categorical.from_codes({arguments})"
        is_object = pd.api.types.is_object_dtype(dtype)
        is_text = is_object and pd.api.types.infer_dtype(values) == "string"
        is_simple = isinstance(dtype, pd.StringDtype) or dtype in (np.float64, np.int64, np.int8, bool, object)
        if (is_text or fits_parquet(values)) and (len(values) > MOST_WRITTEN_ROWS or not is_simple):
            packed[name := str(len(packed))] = values.reset_index(drop=True)
            return f"packed[{name!r}]"
        listed = writer.items(values.astype(object).where(values.notna(), None))
        return f"pd.Series({listed}, dtype=object)" if is_object else listed

    writer.needs("pandas")
    # As categories, columns that were read as text are not taken for numbers again.
    own = {name: table[name].astype("category") if name in as_text else table[name] for name in columns}
    lines = ["data = pd.DataFrame({", *(f"    {writer.value(name)}: {column(own[name])}," for name in columns), "})"]
    if not table.index.equals(pd.RangeIndex(len(table))):
        lines.append(f"data.index = {column(pd.Series(table.index.to_flat_index()))}")
    if packed:
        writer.imports |= {"import base64", "import io"}
        pd.DataFrame(packed).to_parquet(content := io.BytesIO(), compression="zstd")
        text = b85encode(content.getvalue()).decode()
        rows = "\n".join(text[start : start + WIDTH] for start in range(0, len(text), WIDTH))
        lines.insert(0, f'PARQUET = """\n{rows}\n"""')
        lines.insert(1, 'packed = pd.read_parquet(io.BytesIO(base64.b85decode("".join(PARQUET.split()))))')
    return "\n".join(lines)
