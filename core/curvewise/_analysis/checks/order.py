"""Are rows that follow one another alike, in time or in the table?"""

import numpy as np

from curvewise._analysis.checks.finding import ALPHA, Finding, Remedy, passed, skipped, warning
from curvewise._analysis.checks.patterns import neighbours, ranks
from curvewise._analysis.checks.residuals import MOST_ROWS, Residuals
from curvewise._contract.data import Array
from curvewise._data.words import p_text

LEAST_ROWS = 12
# A correlation of this size between neighbours makes a trend's interval about a fifth too narrow.
LEAST_CORRELATION = 0.2
# A column is taken to order the table when this share of its steps go one way.
SORTED = 0.9


def in_time(residuals: Residuals) -> Array:
    """Residuals of consecutive rows in time, one group after another."""
    fit, order = residuals.fit, residuals.all_in_order
    values = residuals.noise if len(order) <= MOST_ROWS else residuals.all_values[order]
    x = fit.data.x[order]
    starts = np.flatnonzero(np.r_[True, x[1:] != x[:-1]])  # rows at one time have no order, so they are pooled
    pooled: Array = np.add.reduceat(values, starts) / np.sqrt(np.diff(starts, append=len(x)))
    return pooled[:MOST_ROWS]


def serial(residuals: Residuals) -> Finding:
    from statsmodels.stats.diagnostic import acorr_ljungbox

    fit, words = residuals.fit, residuals.fit.sample.words
    if fit.sample.spec.cluster is not None:
        return skipped("The rows are clustered, which allows for any likeness over time within a unit.")
    if not residuals.is_time_like:
        return skipped(f"It applies to a time series, and {words.x} holds neither dates nor even steps.")
    if refusal := residuals.no_scatter_to_test:
        return refusal
    if len(series := in_time(residuals)) < LEAST_ROWS:
        return skipped("There are too few times to tell.")
    rho, robust_p = neighbours(series)
    # Ljung–Box has the power, and is halved as only likeness counts. The other keeps uneven scatter from fooling it.
    p_value = float(acorr_ljungbox(series, lags=[1])["lb_pvalue"].iloc[0]) / 2
    if not (rho > LEAST_CORRELATION and p_value < ALPHA and robust_p < 5 * ALPHA):
        return passed("There is no clear and sizeable likeness between one residual and the next.")
    finding = f"Each residual resembles the one before it (correlation {rho:.2f}, {p_text(p_value)})."
    finding += " Drifting noise does that, and so does a bend or a step that the curve misses."
    if fit.errors == "serial":
        advice = "Try a more flexible model if you expect a bend. Otherwise nothing need change."
        return warning(f"{finding} The curve's intervals already allow for such noise.", advice)
    if fit.errors == "none":
        return warning(f"{finding} This model gives no intervals.", "Do not read short wiggles as real.")
    finding += " The intervals do not allow for such noise, and are probably too narrow."
    if fit.sample.spec.errors == "auto" or fit.is_black_box:
        return warning(finding, "Treat the intervals as too narrow, and do not read short wiggles as real.")
    remedy = Remedy("Allow for serial correlation", {"errors": "auto"})
    return warning(finding, "Use automatic errors, which allow for it.", remedy)


def row_order(residuals: Residuals) -> Finding:
    """Drift in an instrument, or batches, show as runs of like residuals down the table."""
    sample = residuals.fit.sample
    if refusal := residuals.no_scatter_to_test:
        return refusal
    order = np.argsort(sample.positions[residuals.rows])
    data = residuals.data.take(order)
    for name, values in ((data.x_name, data.x), (data.y_name, data.y)):
        steps = np.sign(np.diff(values))
        is_sorted = np.abs(steps.sum()) >= (2 * SORTED - 1) * np.abs(steps).sum()
        if is_sorted and (values is data.y or (steps != 0).mean() > 0.5):
            return skipped(f"The table is sorted by {name}, so its order says nothing more.")
    # Neighbours in one cluster are expected to be alike.
    paired = np.ones(data.n - 1) if residuals.cluster is None else 1.0 * (np.diff(residuals.cluster[order]) != 0)
    if paired.sum() < LEAST_ROWS:
        return skipped("There are too few rows or clusters to tell.")
    noise = residuals.noise[order]
    rho, p_value = neighbours(noise, paired)
    drift = residuals.probe.test(
        residuals.probe.new(residuals.weighted(ranks(np.argsort(order).astype(float))[:, None]))
    )
    if rho > LEAST_CORRELATION and p_value < ALPHA / 2:
        finding = f"Rows that are next to each other in the table miss the curve alike (correlation {rho:.2f})."
    elif drift.p_value < ALPHA / 2 and drift.share > LEAST_CORRELATION**2:
        finding = f"The residuals drift from the top of the table to the bottom ({p_text(drift.p_value)})."
    else:
        return passed("There is no clear and sizeable drift from the top of the table to the bottom.")
    finding += " The intervals do not allow for this."
    if sample.cluster is None and residuals.unit:
        column = residuals.unit
        remedy = Remedy(f"Cluster by {column}", {"cluster": column, "errors": "auto"})
        return warning(finding, f"The table runs by {sample.name(column)}: name it as the cluster.", remedy)
    return warning(finding, "If the order reflects time, a batch or a place, add that as a covariate or the cluster.")
