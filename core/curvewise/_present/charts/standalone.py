"""Charts that travel alone, with their captions drawn on them."""

import textwrap
from typing import Any

from curvewise._analysis.comparison import Comparison
from curvewise._analysis.fit import Fit
from curvewise._contract.errors import CurvewiseError
from curvewise._present.charts.axes import literal
from curvewise._present.charts.canvas import caption
from curvewise._present.charts.comparisons import contenders, side_by_side
from curvewise._present.charts.fits import fit_chart
from curvewise._present.charts.layers import Spec


def plot_fit(fit: Fit) -> Any:
    return _as_altair(fit_chart(fit, size=(680, 460)), fit.model.label)


def plot_comparison(comparison: Comparison) -> Any:
    if not comparison.fits:
        raise CurvewiseError("No model could be fitted, so there is nothing to draw. The table gives the reasons.")
    return _as_altair(side_by_side(comparison, contenders(comparison, 6)))


def with_caption(spec: Spec, letters: int = 105, title: str = "") -> Spec:
    """The chart with its caption drawn on it, for when it travels alone: under the title, or else under the chart."""
    lines = [literal(line) for line in textwrap.wrap(caption(spec), letters)]
    if title:
        heading = [literal(line) for line in textwrap.wrap(title, letters * 2 // 3)]
        return spec | {"title": {"text": heading, "subtitle": lines, "fontSize": 16, "offset": 14, "frame": "bounds"}}
    usual = spec["config"]["title"]
    style = {"fontSize": usual["subtitleFontSize"], "color": usual["subtitleColor"], "fontWeight": "normal"}
    return spec | {"title": {"text": lines, "orient": "bottom", "frame": "bounds", "offset": 14, **style}}


def _as_altair(spec: Spec, title: str = "") -> Any:
    import altair as alt

    datasets = spec.pop("datasets")  # Altair would wrap and check every row
    kind = alt.LayerChart if "layer" in spec else alt.ConcatChart
    chart = kind.from_dict(with_caption(spec, title=title), validate=False)
    chart.datasets = datasets
    return chart
