"""Results as plain text for a terminal."""

import textwrap
from collections.abc import Iterable, Sequence

from curvewise._analysis.checks import Check, run_checks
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
