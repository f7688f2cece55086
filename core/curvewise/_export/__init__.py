"""A Report as a file, in the format that its extension names."""

from importlib import import_module
from pathlib import Path
from typing import Any

from curvewise._analysis.comparison import Comparison
from curvewise._contract.errors import CurvewiseError, unknown
from curvewise._data.receipt import receipt
from curvewise._export.files import destination, write_whole
from curvewise._export.reopened import Reopened
from curvewise._present.report import CHOICES, Report

OFFICE = "application/vnd.openxmlformats-officedocument"
# By extension: the module and function that write it, imported on first use, and its media type.
FORMATS = {
    "html": ("html", "report_html", "text/html"),
    "pptx": ("powerpoint", "presentation", f"{OFFICE}.presentationml.presentation"),
    "png": ("figure", "png", "image/png"),
    "svg": ("figure", "svg", "image/svg+xml"),
    "pdf": ("figure", "pdf", "application/pdf"),
    "xlsx": ("workbook", "workbook", f"{OFFICE}.spreadsheetml.sheet"),
    "py": ("script", "script_text", "text/x-python"),
    "curvewise": ("saved", "archive", "application/zip"),
}


def media_type(extension: str) -> str:
    return FORMATS[_format(extension)][2]


def render(report: Report, extension: str) -> bytes:
    """The content of a file with this extension, given with or without its dot."""
    module, function, _ = FORMATS[_format(extension)]
    content: str | bytes = getattr(import_module(f"{__name__}.{module}"), function)(report)
    return content.encode() if isinstance(content, str) else content


def report_of(comparison: Comparison, **choices: Any) -> Report:
    """`choices` are those of `Report`. A reopened analysis starts from the ones that were saved with it."""
    for name in choices.keys() - set(CHOICES):
        raise unknown("export choice", name, CHOICES)
    return Report(comparison, **{**(comparison.choices if isinstance(comparison, Reopened) else {}), **choices})


def export(comparison: Comparison, path: str | Path, **choices: Any) -> Path:
    target = _target(comparison, path)
    write_whole(target, render(report_of(comparison, **choices), target.suffix))
    return target


def save(comparison: Comparison, path: str | Path, **choices: Any) -> Path:
    target = _target(comparison, path)
    if target.suffix[1:].lower() in FORMATS.keys() - {"curvewise"}:
        raise CurvewiseError(f"A saved analysis ends in .curvewise. For a {target.suffix} file, use export.")
    write_whole(target, render(report_of(comparison, **choices), "curvewise"))
    return target


def _target(comparison: Comparison, path: str | Path) -> Path:
    found = receipt(comparison.sample.table)
    inputs = [found.path, comparison.path if isinstance(comparison, Reopened) else None]
    return destination(path, inputs, None if found.path or found.example else found.name)


def _format(extension: str) -> str:
    if (name := extension.lower().removeprefix(".")) not in FORMATS:
        known = ", ".join(f".{each}" for each in FORMATS)
        raise CurvewiseError(
            f"Curvewise cannot write {f'a .{name} file' if name else 'a file with no extension'}. Use one of {known}."
        )
    return name
