"""The `.curvewise` file: JSON and Parquet in a zip (see docs/saved-format.md)."""

import importlib.metadata
import io
import json
import zipfile
from collections.abc import Mapping
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from curvewise import _registry
from curvewise._analysis.trial import Trial
from curvewise._contract.errors import CurvewiseError
from curvewise._data import limits
from curvewise._data.receipt import receipt
from curvewise._export.values import encode, pack
from curvewise._present.report import Report

VERSION = importlib.metadata.version("curvewise")
FORMAT, FORMAT_VERSION = "curvewise", 1
ANALYSIS, DATA = "analysis.json", "data.parquet"
MOST_BYTES = {ANALYSIS: 200_000_000, DATA: limits.MAX_FILE_BYTES}
MOST_MODELS = 1000
SOURCE = ("name", "example", "options", "notes", "units", "strays")


def archive(report: Report) -> bytes:
    if not report.rows:
        raise CurvewiseError("A .curvewise file always holds the data. To share a result without rows, use .html.")
    comparison, sample = report.comparison, report.comparison.sample
    about, data = pack(sample.table)
    question = sample.spec.changed() | {"x": sample.spec.x, "y": sample.spec.y}
    # A table keeps the units of columns that were dropped from it.
    question["units"] = {name: unit for name, unit in sample.spec.units.items() if name in sample.table.columns}
    analysis = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "made_with": VERSION,
        "made_at": datetime.now(UTC).isoformat(timespec="seconds"),
        "table": about,
        "source": {name: getattr(receipt(sample.table), name) for name in SOURCE},
        "question": _lists(question),
        "validation": comparison.arena.validation,
        "models": [_entry(label, trial) for label, trial in comparison.trials.items()],
        "ranking": comparison.table.astype(object).where(comparison.table.notna(), None).to_dict("records"),
        "verdict": _lists(asdict(comparison.verdict)),
        "presentation": _lists(report.choices),
    }
    members = {ANALYSIS: json.dumps(encode(analysis), indent=1, allow_nan=False).encode(), DATA: data}
    # What could not be opened again is not written.
    limits.check_shape(len(sample.table), len(about["index"]) + len(about["columns"]))
    check_sizes({name: len(content) for name, content in members.items()}, len(comparison.trials))
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as file:
        file.writestr(ANALYSIS, members[ANALYSIS], zipfile.ZIP_DEFLATED)
        file.writestr(DATA, members[DATA])
    return packed.getvalue()


def _lists(values: Mapping[Any, Any]) -> dict[Any, Any]:
    """Our own tuples as plain lists. One inside them is a user's label, and stays a tuple."""
    return {
        name: list(value) if isinstance(value, tuple) else _lists(value) if isinstance(value, Mapping) else value
        for name, value in values.items()
    }


def _entry(label: str, trial: Trial) -> dict[str, Any]:
    installed = _registry.families().get(trial.model.family)
    entry = {"label": label, "family": trial.model.family, "options": _lists(trial.model.options)}
    entry |= {"package": installed.package, "package_version": installed.version} if installed else {}
    return entry | {
        "status": trial.status,
        "reason": trial.reason,
        "bootstrap": bool(trial.fit and trial.fit.resampled),
    }


def check_sizes(sizes: Mapping[str, int], models: int = 0) -> None:
    for name, size in sizes.items():
        limits.check_limit(size, MOST_BYTES[name], f"bytes in {name}", "The saved analysis")
    if models > MOST_MODELS:
        raise CurvewiseError(f"A saved analysis holds at most {MOST_MODELS:,} models, and this one has {models:,}.")
