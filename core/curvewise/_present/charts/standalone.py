"""Charts that travel alone, with their captions drawn on them."""

import textwrap
from typing import Any

import pandas as pd

from curvewise._analysis.comparison import Comparison
from curvewise._analysis.fit import Fit
from curvewise._contract.errors import CurvewiseError
from curvewise._present.charts.axes import literal
from curvewise._present.charts.canvas import caption
from curvewise._present.charts.comparisons import contenders, side_by_side
from curvewise._present.charts.fits import fit_chart
from curvewise._present.charts.layers import Spec

MOST_TABLE_ROWS = 5000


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
    """Built part by part, since `from_dict` tries every part against the schema and takes up to a second."""
    import altair as alt

    def single(layer: Spec) -> Any:
        # Altair would check each row of a dataset, and copy each row of a list many times. A long table it refuses.
        rows = spec["datasets"][layer["data"]["name"]]
        data = pd.DataFrame(rows) if len(rows) <= MOST_TABLE_ROWS else {"values": rows}
        encoding = alt.FacetedEncoding()
        for channel, definition in layer["encoding"].items():
            encoding[channel] = definition
        parts: Spec = layer | {"data": data, "encoding": encoding}
        return alt.Chart(**parts)

    def layered(view: Spec) -> Any:
        view["layer"] = [single(layer) for layer in view["layer"]]
        return alt.LayerChart(**view)

    whole = with_caption(spec, title=title)
    del whole["$schema"], whole["datasets"]
    if "layer" in whole:
        return layered(whole)
    whole["concat"] = [layered(view) for view in whole["concat"]]
    return alt.ConcatChart(**whole)
