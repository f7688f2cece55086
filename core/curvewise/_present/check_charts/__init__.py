"""The picture behind each check, as a Vega-Lite dict."""

from collections.abc import Callable

import numpy as np

from curvewise._analysis.checks import Check
from curvewise._analysis.fit import Fit
from curvewise._contract.errors import CurvewiseError
from curvewise._present.charts import Spec
from curvewise._present.charts.canvas import Canvas
from curvewise._present.check_charts import on_data, on_residuals
from curvewise._present.check_charts.panels import Sheet
from curvewise._present.theme import LIGHT, Theme

DRAWERS: dict[str, Callable[[Sheet, Check], list[Canvas]]] = {
    "curvature": on_residuals.against_x_and_fitted,
    "lack_of_fit": on_residuals.replicates,
    "hidden_curve": on_data.line_and_curve,
    "covariates": on_residuals.against_covariates,
    "unused_column": on_data.by_unused_column,
    "repeated_unit": on_residuals.by_unit,
    "flexibility": on_data.flexibility,
    "influence": on_data.with_and_without,
    "support": on_data.support,
    "bounds": on_data.bounds,
    "distribution": on_residuals.scale_location,
    "dispersion": on_residuals.dispersion,
    "spread": on_residuals.scale_location,
    "group_spread": on_residuals.by_group,
    "normality": on_residuals.normal_quantiles,
    "serial": on_residuals.autocorrelation,
    "row_order": on_residuals.against_row_order,
}


def check_chart(fit: Fit, check: Check, theme: Theme = LIGHT) -> Spec | None:
    """None when the check does not apply, or has nothing to show. Two charts refit the model, once for each fit."""
    if check.status == "not_applicable":
        return None
    sheet = Sheet(fit, theme)
    try:
        with np.errstate(all="ignore"):
            panels = DRAWERS[check.name](sheet, check)
    except CurvewiseError:  # a family that fails on a refit or off its rows costs only this chart
        return None
    return sheet.spec(panels, f"{check.title}. {check.finding}") if panels else None
