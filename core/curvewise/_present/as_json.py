"""Results as plain data for JSON."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from curvewise._analysis.comparison import Comparison
from curvewise._analysis.fit import Fit
from curvewise._present import tables
from curvewise._present.sentences import describe_rows


def comparison_json(comparison: Comparison) -> dict[str, Any]:
    verdict = comparison.verdict
    found = {"table": comparison.table, "recommended": verdict.recommended, "verdict": dataclasses.asdict(verdict)}
    return dict(plain(found | {"notes": comparison.notes}))


def fit_json(fit: Fit) -> dict[str, Any]:
    found, failures = tables.parameters(fit)
    model = {"label": fit.model.label, "family": fit.model.family, "options": fit.model.options}
    whole: dict[str, Any] = {"model": model, "equation": fit.equation, "errors": fit.errors, "stats": vars(fit.stats)}
    whole |= {"coefficients": [], "quantities": [], **found}
    whole |= {"interpretation": [*fit.interpret(), *failures], "checks": fit.diagnose()}
    return dict(plain(whole | {"rows": describe_rows(fit.sample)}))


def plain(value: Any) -> Any:
    """As strict JSON can hold it: tables become lists of rows, dates ISO text, and what is not finite null."""
    match value:
        case pd.DataFrame():
            return plain(value.to_dict("records"))
        case Mapping():
            return {str(key): plain(each) for key, each in value.items()}
        case list() | tuple():
            return [plain(each) for each in value]
        case np.number() | np.bool_():
            return plain(value.item())
        case float():
            return value if math.isfinite(value) else None
        case None | bool() | int():
            return value
        case pd.Timestamp():
            return value.isoformat()
    return None if value is pd.NaT or value is pd.NA else str(value)
