"""What is wrong with a fit, and what to do about it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from curvewise._analysis.checks import covariates, flexibility, order, reach, response, rows, scatter, shape, unused
from curvewise._analysis.checks.finding import Finding, Remedy, Status, skipped
from curvewise._analysis.checks.residuals import Residuals, once_per_fit, residuals_of
from curvewise._analysis.checks.rows import influential_rows
from curvewise._analysis.fit import Fit
from curvewise._contract.errors import CurvewiseError

__all__ = ["Check", "Remedy", "diagnose", "influential_rows", "run_checks"]

# In the order in which faults should be mended: the curve, then the rows, then the scatter.
CHECKS: dict[str, tuple[str, Callable[[Residuals], Finding]]] = {
    "curvature": ("Pattern left in the residuals", shape.curvature),
    "lack_of_fit": ("Lack of fit against replicates", shape.lack_of_fit),
    "hidden_curve": ("Curve hidden from the correlation", shape.hidden_curve),
    "covariates": ("Shape of the covariates' effects", covariates.shape_of_effects),
    "unused_column": ("Column that explains the curve", unused.unused_column),
    "repeated_unit": ("Repeated units", unused.repeated_units),
    "flexibility": ("Overfitting", flexibility.overfitting),
    "influence": ("Wild and influential rows", rows.influence),
    "support": ("Gaps and thin support", reach.support),
    "bounds": ("Natural floor or ceiling", reach.bounds),
    "distribution": ("Kind of response", response.distribution),
    "dispersion": ("Overdispersion", response.dispersion),
    "spread": ("Unequal spread", scatter.spread),
    "group_spread": ("Spread by group", scatter.group_spread),
    "normality": ("Bell-shaped scatter", response.normality),
    "serial": ("Serial correlation", order.serial),
    "row_order": ("Drift in row order", order.row_order),
}


@dataclass(frozen=True)
class Check:
    name: str
    title: str
    status: Status
    finding: str
    advice: str
    """What to do, in words. Empty when there is nothing to do."""
    remedy: Remedy | None
    column: str | None = None
    """The column that the finding is about, if it is about one."""


@once_per_fit
def run_checks(fit: Fit) -> list[Check]:
    """Every check, whether or not it applies. None of them refits the model."""
    checks = []
    for name, (title, check) in CHECKS.items():
        try:
            with np.errstate(all="ignore"):
                found = check(residuals_of(fit))
        except CurvewiseError as error:
            found = skipped(f"This check could not be run: {str(error).rstrip('.')}.")
        distribution = found.remedy.keywords.get("distribution") if found.remedy else None
        if distribution and not fit.model.installed.can(distribution):
            advice = f"{found.advice} That needs another model: this one takes only a normal response."
            found = replace(found, advice=advice, remedy=None)
        checks.append(Check(name, title, **vars(found)))
    return checks


def diagnose(fit: Fit) -> pd.DataFrame:
    table = [(check.name, check.status, check.finding, check.advice) for check in run_checks(fit)]
    return pd.DataFrame(table, columns=["check", "status", "finding", "remedy"])
