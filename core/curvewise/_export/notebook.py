"""How a fit and a comparison show in a notebook. The chart is a picture, so it survives any viewer and no network."""

from base64 import b64encode
from typing import Any

from curvewise._analysis.comparison import Comparison
from curvewise._analysis.fit import Fit
from curvewise._export.figure import convert
from curvewise._export.html import templates
from curvewise._present import charts, tables
from curvewise._present.report import Report
from curvewise._present.sentences import describe_rows, explain

SHARPNESS = 2


def fit_summary(fit: Fit) -> str:
    words, (found, failures) = fit.sample.words, tables.parameters(fit)
    table = next((tables.estimates(fit, table, name.title()) for name, table in found.items()), None)
    return _summary(
        charts.fit_chart(fit),
        heading=f"{fit.model.label}: {words.y} against {words.x}",
        sentences=explain(fit).main,
        equation=fit.equation,
        table=table,
        after=[*failures, *describe_rows(fit.sample)],
    )


def comparison_summary(comparison: Comparison) -> str:
    report, verdict, has_fits = Report(comparison), comparison.verdict, bool(comparison.fits)
    return _summary(
        report.side_by_side(panel=(300, 190)) if has_fits else None,
        heading=verdict.headline,
        sentences=[*comparison.notes, verdict.reason, *verdict.notes],
        equation=None,
        table=report.ranking if has_fits else None,
        after=[*tables.remarks(comparison), *describe_rows(comparison.sample)],
    )


def _summary(spec: charts.Spec | None, **parts: Any) -> str:
    png = convert(spec, "png", scale=SHARPNESS) if spec else b""
    width = int.from_bytes(png[16:20]) // SHARPNESS  # from the PNG's header
    template = templates().get_template("notebook.html")
    return template.render(spec=spec, picture=b64encode(png).decode(), width=width, **parts)
