"""Single rows that lie far from the curve, or that the curve depends on. They are named, and never dropped."""

import numpy as np
import pandas as pd
from scipy import special

from curvewise._analysis.checks.finding import ALPHA, Finding, Remedy, passed, warning
from curvewise._analysis.checks.residuals import Residuals, once_per_fit, residuals_of
from curvewise._analysis.checks.scatter import local_size
from curvewise._analysis.fit import Fit
from curvewise._analysis.row_table import row_table
from curvewise._contract.data import Array
from curvewise._data.words import count, listed
from curvewise._numerics.links import glm_family

# A wild row also stands this many times further out than the rest of the tail, which is this share of the rows.
APART, TAIL = 1.5, 0.005
# A row pulls the curve when leaving it out would move the curve there by this many standard errors (DFFITS).
PULL, LEAST_MISS = 2.5, 3.0
# A row with this leverage, and this many times the usual, decides the curve around it alone.
LEVERAGE, TIMES_USUAL = 0.8, 8
REASONS = {
    "wild": "far from the curve",
    "pulls": "pulling the curve its way",
    "alone": "so far from the other rows that it alone decides the curve there",
}


@once_per_fit
def row_measures(fit: Fit) -> tuple[Array, Array]:
    """For every row: its miss in standard deviations of the other rows near it, and its leverage (NaN if unknown)."""
    residuals, data = residuals_of(fit), fit.data
    leverage = np.full(data.n, np.nan) if fit.is_black_box else fit.influence.leverage
    misses = residuals.all_values
    if data.distribution != "normal":
        misses = glm_family(data.distribution).resid_dev(data.y, fit.means, var_weights=data.weights)
    if residuals.is_exact:
        return np.zeros(data.n), leverage
    misses = misses / np.sqrt(1 - np.minimum(np.nan_to_num(leverage), 1 - 1e-8))
    if residuals.data.is_yes_no:
        return misses / np.sqrt(data.weights), leverage
    if data.distribution == "normal":
        misses = misses / _everywhere(residuals, local_size(fit))
    # Rows beyond four robust standard deviations are left out of the scale, so that they cannot hide one another.
    sizes = np.abs(misses)
    usual = sizes <= 4 * max(np.median(sizes) / 0.6745, np.quantile(sizes, 0.8) / 1.2816)
    variance = (np.sum(misses[usual] ** 2) - usual * misses**2) / np.maximum(usual.sum() - usual, 1)
    floor = 1.0 if data.distribution in ("binomial", "poisson") else 1e-6 * np.mean(misses**2)
    return misses / np.sqrt(np.maximum(variance, floor)), leverage


def _everywhere(residuals: Residuals, tested: Array) -> Array:
    """Values for the tested rows, carried to all rows from their neighbours in group and x."""
    place = np.empty(residuals.fit.data.n)
    place[residuals.all_in_order] = np.arange(len(place))
    return np.interp(place, place[residuals.rows], tested)


@once_per_fit
def _flagged(fit: Fit) -> pd.Series:
    """The reason for each flagged row, by its place in the fit's data, worst first."""
    if residuals_of(fit).no_scatter_to_test:
        return pd.Series([], index=np.array([], dtype=int), dtype=str)
    misses, leverage = row_measures(fit)
    sizes, n = np.abs(misses), fit.data.n
    tail = np.partition(sizes, -(rank := min(max(6, int(TAIL * n)), n // 2)))[-rank]
    wild = sizes > max(-special.stdtrit(n - (fit.curve.edf or 1) - 1, ALPHA / 2 / n), APART * tail)
    pull = sizes * np.sqrt(leverage / np.maximum(1 - leverage, 1e-8))
    pulls = (pull > PULL) & (sizes > -special.stdtrit(n - (fit.curve.edf or 1) - 1, special.ndtr(-LEAST_MISS)))
    alone = (leverage > LEVERAGE) & (leverage > TIMES_USUAL * np.mean(leverage))
    if alone.any() and not fit.sample.terms:  # a flexible curve leans on its end rows, which is no fault of theirs
        x = fit.data.x
        alone &= np.abs(x - np.median(x)) > 2 * np.subtract(*np.quantile(x, [0.75, 0.25]))
    rows = np.flatnonzero(wild | pulls | alone)
    rows = rows[np.argsort(-np.where(np.isnan(pull), sizes, pull)[rows], kind="stable")]
    return pd.Series(np.select([pulls[rows], wild[rows]], ["pulls", "wild"], "alone"), index=rows)


def influential_rows(fit: Fit) -> pd.DataFrame:
    """The flagged rows, worst first: the columns of `Fit.residuals`, `position` in the table, and `reason`."""
    flagged = _flagged(fit)
    rows, reasons = flagged.index.to_numpy(), [REASONS[reason] for reason in flagged]
    return row_table(fit, rows).assign(position=fit.sample.positions[rows], reason=reasons)


def row_names(fit: Fit, rows: pd.DataFrame) -> list[str]:
    """A label that several rows share is told apart by its x."""
    sample = fit.sample
    if sample.spec.label is None:
        return [f"row {label}" for label in rows["label"]]
    column, places = sample.table[sample.spec.label], sample.to_x(rows["x"])
    return [
        f"{label} at {sample.words.x_at(x)}" if (column == label).sum() > 1 else str(label)
        for label, x in zip(rows["label"], places.tolist(), strict=True)
    ]


def influence(residuals: Residuals) -> Finding:
    fit = residuals.fit
    if refusal := residuals.no_scatter_to_test:
        return refusal
    rows = influential_rows(fit)
    if rows.empty:
        if fit.is_black_box:
            return passed("No row lies far from the curve. This model does not say how much each row pulls on it.")
        return passed("No row lies far from the curve or has an undue pull on it.")
    shown = rows.head(5)
    names = pd.Series(row_names(fit, shown)).groupby(shown["reason"].to_numpy(), sort=False)
    parts = [f"{listed(list(own))} ({reason})" for reason, own in names]
    more = f"; and {len(rows) - len(shown):,} more" if len(rows) > len(shown) else ""
    kept = "The fit limits the pull of wild rows." if fit.curve.temper else "The fit and its intervals include them."
    finding = f"{count(len(rows), 'row')} {'stands' if len(rows) == 1 else 'stand'} out: {'; '.join(parts)}{more}. "
    advice = "Check the source for a mistake. Leave a row out only if it is wrong or does not belong, and say so."
    if residuals.matters(residuals.bend):
        advice = f"The curve also has the wrong shape, which may be the cause, so mend that first. {advice}"
    remedy = Remedy(f"Leave out {count(len(rows), 'row')}", {"exclude_rows": tuple(rows["position"].tolist())})
    return warning(finding + (kept.replace("them", "it") if len(rows) == 1 else kept), advice, remedy)


@once_per_fit
def without_flagged(fit: Fit) -> Fit:
    """The same model refitted without the flagged rows. It costs a fit, so only the chart asks for it."""
    kept = np.ones(fit.data.n, dtype=bool)
    kept[_flagged(fit).index] = False
    return Fit.of(fit.model, fit.sample.take(kept), fit.seed)
