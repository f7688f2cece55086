"""How each row stands to the curve."""

import numpy as np
import pandas as pd

from curvewise._analysis.fitted import Fitted
from curvewise._contract.data import Array, Codes


def row_table(fit: Fitted, rows: Codes) -> pd.DataFrame:
    """These rows of the fit's data, with the table's own index. `influence` is Cook's distance."""
    sample, data, means = fit.sample, fit.data, fit.scale.mean(fit.values[rows])
    standardized, leverage, influence = (measure[rows] for measure in _influence(fit))
    table = {
        "label": sample.labels(rows),
        "group": np.array(sample.groups, dtype=object)[data.group[rows]],
        "x": sample.from_x(data.x[rows]),
        "y": data.y[rows],
        "fitted": means,
        "residual": data.y[rows] - means,
        "standardized": standardized,
        "leverage": leverage,
        "influence": influence,
    }
    return pd.DataFrame(table, index=sample.table.index[sample.positions[rows]])


def _influence(fit: Fitted) -> tuple[Array, Array, Array]:
    """Each row's standardized residual, leverage and Cook's distance. A black box has only the first."""
    residuals = fit.influence.residuals
    with np.errstate(all="ignore"):
        if fit.is_black_box:
            return residuals / residuals.std(), residuals * np.nan, residuals * np.nan
        leverage = fit.influence.leverage
        standardized = residuals / np.sqrt(fit.noise.dispersion * (1 - leverage))
        return standardized, leverage, standardized**2 * leverage / (1 - leverage) / (fit.curve.edf or 1)
