"""The numbers, at full precision, as an Excel workbook."""

import io
import math
from datetime import datetime
from typing import Any

import pandas as pd
import xlsxwriter

from curvewise._present import tables
from curvewise._present.report import Report

# Writing a sheet takes about a minute for each million rows.
MOST_ROWS = 100_000
# Excel has no dates before this that it gets right.
FIRST_DATE = datetime(1900, 3, 1)
PLACES = 20
# Longer text wraps.
WIDEST = 90


def workbook(report: Report) -> bytes:
    fits = {label: report.comparison.fits[label] for label in dict.fromkeys([report.label, *report.labels])}
    found = {label: tables.parameters(fit) for label, fit in fits.items()}
    failures = [f"{label}: {failure}" for label, (_, own) in found.items() for failure in own]
    sheets = {"Summary": _summary(report, failures), "Ranking": report.comparison.table}
    for name in ("coefficients", "quantities"):
        sheets[name.title()] = _by_model({label: own[name] for label, (own, _) in found.items() if name in own})
    log = report.axes.x.log
    sheets["Predictions"] = _by_model({label: tables.predictions(fit, log, PLACES) for label, fit in fits.items()})
    checks = [(check.title, check.status, check.finding, check.advice) for check in report.checks]
    sheets["Checks"] = pd.DataFrame(checks, columns=["check", "status", "finding", "remedy"])
    if report.rows and report.fit.data.n <= MOST_ROWS:
        sheets["Rows"] = report.fit.residuals

    with xlsxwriter.Workbook(content := io.BytesIO(), {"in_memory": True}) as book:
        for name, table in sheets.items():
            is_grouped = report.comparison.sample.spec.group is not None
            _write_sheet(book, name, table if is_grouped else table.drop(columns="group", errors="ignore"))
    return content.getvalue()


def _by_model(parts: dict[str, pd.DataFrame]) -> pd.DataFrame:
    if not parts:
        return pd.DataFrame(columns=["model", "group", "term", "estimate", "std_error", "low", "high", "p_value"])
    return pd.concat([table.astype(object) for table in parts.values()], keys=list(parts), names=["model"]).reset_index(
        0
    )


def _summary(report: Report, failures: list[str]) -> pd.DataFrame:
    verdict, said, words = report.verdict, report.explanation, report.comparison.sample.words
    topics = {
        "Question": [report.heading],
        "Verdict": [verdict.headline, verdict.reason, *verdict.notes, *report.departure, *report.comparison.notes],
        "Takeaway": [report.message],
        f"What {report.label} says": [*said.main, *said.details, *said.covariates, *failures],
        "Equation": (report.fit.equation or "").splitlines(),
        **report.method,
        "Limits": report.limits,
        "Columns": [f"x is {words.x}, and y is {words.y}. low and high bound the 95% interval.", tables.RANKING_KEY],
        "Data": [_disclosure(report)],
    }
    rows = [(None if at else topic, each) for topic, sentences in topics.items() for at, each in enumerate(sentences)]
    return pd.DataFrame(rows, columns=["topic", "statement"])


def _disclosure(report: Report) -> str:
    if not report.rows:
        return "This file holds no individual rows of the data."
    if report.fit.data.n > MOST_ROWS:
        return f"There is no sheet of rows, since there are over {MOST_ROWS:,}. The checks may still name a few."
    return "The sheet Rows holds the individual rows of the data."


def _write_sheet(book: Any, name: str, table: pd.DataFrame) -> None:
    """Each cell is written as its own type, so that no text can become a formula or a link."""
    sheet, heading = book.add_worksheet(name), book.add_format({"bold": True, "bottom": 1})
    plain, wrapped = book.add_format({"valign": "top"}), book.add_format({"valign": "top", "text_wrap": True})
    days, times = (book.add_format({"num_format": form}) for form in ("yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss"))
    sheet.freeze_panes(1, 0)
    for across, (title, column) in enumerate(table.items()):
        values = column.tolist()
        longest = max((len(str(value)) for value in values[:200] if not isinstance(value, float)), default=0)
        width = min(max(longest, len(title), 11) + 2, WIDEST)
        sheet.set_column(across, across, width, wrapped if width == WIDEST else plain)
        sheet.write_string(0, across, title, heading)
        for down, value in enumerate(values, 1):
            if isinstance(value, bool):
                sheet.write_boolean(down, across, value)
            elif isinstance(value, float) and math.isinf(value):
                sheet.write_string(down, across, "∞" if value > 0 else "−∞")
            elif value is None or value is pd.NA or value != value:
                continue
            elif isinstance(value, float) or (isinstance(value, int) and abs(value) < 1e15):
                sheet.write_number(down, across, value)
            elif isinstance(value, pd.Timestamp) and (clock := value.tz_localize(None)) >= FIRST_DATE:
                sheet.write_datetime(down, across, clock, days if clock == clock.normalize() else times)
            else:
                sheet.write_string(down, across, str(value))
