"""One page that opens with no network, as a report and as slides."""

from functools import cache
from importlib.resources import files
from typing import Any

import jinja2
import vl_convert

from curvewise._export.saved import VERSION
from curvewise._present import charts, slides, tables
from curvewise._present.report import Report
from curvewise._present.theme import FONT, LIGHT, PALETTE

WIDTH = 860


class _Charts:
    """A page's charts. Those that draw the same rows share one copy of them."""

    def __init__(self) -> None:
        self.specs: list[charts.Spec] = []
        self.datasets: list[Any] = []

    def add(self, spec: charts.Spec) -> int:
        numbers = {}
        for name, rows in spec.get("datasets", {}).items():
            if rows not in self.datasets:
                self.datasets.append(rows)
            numbers[name] = self.datasets.index(rows)
        self.specs.append(spec | {"datasets": numbers})
        return len(self.specs) - 1


@cache
def templates() -> jinja2.Environment:
    loader = jinja2.PackageLoader(__package__, "pages")
    found = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    found.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    found.globals |= {"caption": charts.caption, "theme": LIGHT, "accent": PALETTE[0], "font": FONT}
    return found


@cache
def _scripts() -> list[str]:
    own = (files(__package__) / "pages" / "page.js").read_text(encoding="utf-8")
    return [vl_convert.javascript_bundle(), own]  # type: ignore[call-arg]


def report_html(report: Report) -> str:
    """The report, with a button that presents it."""
    fit, comparison = report.fit, report.comparison
    found, failures = tables.parameters(fit)
    colour = charts.model_colours(comparison)[report.label]
    # A line's slope is one number, and a cycle's only repeats.
    has_slope = fit.curve.shape == "curved" and not fit.curve.period
    # A family's own panels may hold anything, rows included.
    panels = charts.panels(fit) if report.rows else []
    document = {
        "headline": report.chart(size=(WIDTH, 460)),
        "side_by_side": report.side_by_side(panel=(370, 220), columns=2) if len(report.labels) > 1 else None,
        "errors": charts.error_chart(comparison, width=WIDTH),
        "slope": charts.slope_chart(fit, report.axes, size=(WIDTH, 280), colour=colour) if has_slope else None,
        "panels": panels,
        "predictions": tables.predicted(fit, report.predictions),
        "parameters": [tables.estimates(fit, table, name.title()) for name, table in found.items()],
        "failures": failures,
        "remarks": tables.remarks(comparison),
        "ranking_key": tables.RANKING_KEY,
    }
    return _page(report, document)


def slides_html(report: Report) -> str:
    """The same page's slides alone, already presenting. It fills whatever frame it is given."""
    return _page(report, None)


def _page(report: Report, document: dict[str, Any] | None) -> str:
    layout = {"kicker": slides.KICKER, "title": slides.TITLE, "foot": slides.FOOT, "row": slides.ROW}
    layout |= {"line": slides.LINE, "gap": slides.GAP}
    parts = {"document": document, "slides": slides.slides(report), "layout": layout, "charts": _Charts()}
    return templates().get_template("page.html").render(report=report, scripts=_scripts(), version=VERSION, **parts)
