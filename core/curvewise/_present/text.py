"""Results as plain text for a terminal, and as plain data for JSON."""

import dataclasses
import math
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from curvewise._analysis.checks import Check, run_checks
from curvewise._analysis.comparison import Comparison
from curvewise._analysis.fit import Fit
from curvewise._present import tables
from curvewise._present.report import Report
from curvewise._present.sentences import describe_rows

WIDTH = 100


def comparison_text(report: Report) -> str:
    comparison, verdict = report.comparison, report.verdict
    blocks = [
        _paragraph([report.heading]),
        _bullets("Since this analysis was saved", comparison.notes),
        _paragraph([verdict.headline] * (not verdict.reason.startswith(verdict.headline[:-1])) + [verdict.reason]),
        _bullets("Also", verdict.notes),
    ]
    if not comparison.fits:
        return _joined([*blocks, _bullets("Not fitted", tables.remarks(comparison))])
    said, method = report.explanation, report.method
    blocks += [_table(report.ranking), _paragraph([tables.RANKING_KEY]), _bullets("Notes", tables.remarks(comparison))]
    blocks.append(
        _bullets(f"What {report.label} says", [*report.departure, *said.main, *said.details, *said.covariates])
    )
    blocks += [_equation(report.fit), _warnings(report.warnings)]
    blocks.append(_bullets("Method", [f"{topic}: {' '.join(sentences)}" for topic, sentences in method.items()]))
    return _joined([*blocks, _bullets("Limits", report.limits)])


def fit_text(fit: Fit) -> str:
    words, (found, failures) = fit.sample.words, tables.parameters(fit)
    blocks = [_paragraph([f"{fit.model.label}: {words.y} against {words.x}.", *describe_rows(fit.sample)])]
    blocks += [_equation(fit), _bullets("What it says", [*fit.interpret(), *failures])]
    blocks += [_table(tables.estimates(fit, table, name.title())) for name, table in found.items()]
    return _joined([*blocks, _warnings([check for check in run_checks(fit) if check.status == "warning"])])


def comparison_json(comparison: Comparison) -> dict[str, Any]:
    verdict = comparison.verdict
    found = {"table": comparison.table, "recommended": verdict.recommended, "verdict": dataclasses.asdict(verdict)}
    return dict(plain(found | {"notes": comparison.notes}))


def fit_json(fit: Fit) -> dict[str, Any]:
    found, failures = tables.parameters(fit)
    model = {"label": fit.model.label, "family": fit.model.family, "options": fit.model.options}
    whole: dict[str, Any] = {"model": model, "equation": fit.equation, "errors": fit.errors, "stats": vars(fit.stats)}
    whole |= {"coefficients": [], "quantities": [], **found}
    whole |= {"interpretation": [*fit.interpret(), *failures], "checks": fit.diagnose()}
    return dict(plain(whole | {"rows": describe_rows(fit.sample)}))


def plain(value: Any) -> Any:
    """As strict JSON can hold it: tables become lists of rows, dates ISO text, and what is not finite null."""
    match value:
        case pd.DataFrame():
            return plain(value.to_dict("records"))
        case Mapping():
            return {str(key): plain(each) for key, each in value.items()}
        case list() | tuple():
            return [plain(each) for each in value]
        case np.number() | np.bool_():
            return plain(value.item())
        case float():
            return value if math.isfinite(value) else None
        case None | bool() | int():
            return value
        case pd.Timestamp():
            return value.isoformat()
    return None if value is pd.NaT or value is pd.NA else str(value)


def printable(text: str) -> str:
    """One line, with no character that a terminal would obey or that XML cannot hold."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def _joined(blocks: Iterable[str]) -> str:
    return "\n\n".join(block for block in blocks if block)


def _paragraph(sentences: Iterable[str], first: str = "", rest: str = "") -> str:
    text = printable(" ".join(sentences))
    return textwrap.fill(
        text, WIDTH, initial_indent=first, subsequent_indent=rest, break_long_words=False, break_on_hyphens=False
    )


def _bullets(heading: str, sentences: Sequence[str]) -> str:
    return "\n".join([printable(heading), *(_paragraph([each], "  - ", "    ") for each in sentences)]) * bool(
        sentences
    )


def _equation(fit: Fit) -> str:
    return "\n".join(f"  {printable(line)}" for line in (fit.equation or "").splitlines())


def _warnings(checks: Sequence[Check]) -> str:
    return _bullets("Warnings", [f"{check.title}: {check.finding} {check.advice}" for check in checks])


def _table(table: tables.Table) -> str:
    rows = [[printable(cell) for cell in row] for row in (table.header, *table.rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    pads = [str.ljust if at < table.text_columns else str.rjust for at in range(len(widths))]
    return "\n".join(
        "  ".join(pad(cell, width) for pad, cell, width in zip(pads, row, widths, strict=True)).rstrip() for row in rows
    )
