"""The side-by-side figure, as a picture."""

import json
from typing import Any

import vl_convert

from curvewise._contract.errors import CurvewiseError
from curvewise._present import charts
from curvewise._present.report import Report
from curvewise._present.sentences import describe_rows

PANEL, ONLY_PANEL = (290, 210), (480, 300)
PRINT_PPI = 300


def convert(spec: charts.Spec, kind: str, **options: Any) -> Any:
    """A chart as "png", "svg" or "pdf". Nothing is fetched, even if a plugin's chart asks."""
    try:
        return getattr(vl_convert, f"vegalite_to_{kind}")(json.dumps(spec), allowed_base_urls=[], **options)
    except ValueError as error:
        raise CurvewiseError(f"The chart could not be drawn ({str(error)[:200]}). Export it as .html.") from error


def _figure(report: Report) -> charts.Spec:
    is_alone = len(report.labels) == 1  # then there is room for the family's marks, such as an EC50
    panel = ONLY_PANEL if is_alone else PANEL
    spec = report.side_by_side(panel=panel, marks=is_alone)
    notes = [*describe_rows(report.comparison.sample), charts.caption(spec)]
    spec |= {"usermeta": {"notes": notes}, "padding": 14}
    letters = (spec["columns"] * (panel[0] + 20) + 30) * 2 // 11
    return charts.with_caption(spec, letters, (report.title or "").strip())


def png(report: Report) -> bytes:
    return bytes(convert(_figure(report), "png", ppi=PRINT_PPI))


def svg(report: Report) -> str:
    return str(convert(_figure(report), "svg"))


def pdf(report: Report) -> bytes:
    return bytes(convert(_figure(report), "pdf"))
