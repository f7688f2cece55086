"""Every chart, as a Vega-Lite dict with its data in named `datasets`.

A chart's alt text is `spec["description"]`, and `caption(spec)` says how to read it. Charts that are given the same
`Axes` can be compared by eye.
"""

from curvewise._present.charts.axes import Axes, can_log, suggest_log
from curvewise._present.charts.canvas import caption
from curvewise._present.charts.comparisons import (
    contenders,
    headline_chart,
    model_colours,
    overlay_chart,
    place_in_ranking,
    side_by_side,
    standing,
)
from curvewise._present.charts.effects import difference_chart, disagreement_chart, error_chart, slope_chart
from curvewise._present.charts.fits import BRUSH, data_chart, fit_chart
from curvewise._present.charts.layers import Spec
from curvewise._present.charts.plugins import DrawnPanel, panels
from curvewise._present.charts.rows import brushed_rows, group_colours
from curvewise._present.charts.standalone import plot_comparison, plot_fit, with_caption

__all__ = [
    "BRUSH",
    "Axes",
    "DrawnPanel",
    "Spec",
    "brushed_rows",
    "can_log",
    "caption",
    "contenders",
    "data_chart",
    "difference_chart",
    "disagreement_chart",
    "error_chart",
    "fit_chart",
    "group_colours",
    "headline_chart",
    "model_colours",
    "overlay_chart",
    "panels",
    "place_in_ranking",
    "plot_comparison",
    "plot_fit",
    "side_by_side",
    "slope_chart",
    "standing",
    "suggest_log",
    "with_caption",
]
