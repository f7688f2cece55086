"""For a non-normal y a scan is only approximate, so the places that come near its best are tried by a full fit."""

import numpy as np

from curvewise import plugin
from curvewise.plugin import Array
from curvewise_plugins._searching import split
from curvewise_plugins.piecewise.form import Form, Pieces
from curvewise_plugins.piecewise.scan import Gaps

# With more points than this the approximation is close, and a full fit is slow.
MOST_REFITTED = 20_000
# The places tried from each of two rankings.
RIVALS = 4


def lack_of_fit(data: plugin.Data, bases: list[plugin.Basis]) -> float:
    try:
        return plugin.lack_of_fit(data, plugin.least_squares(data, bases))
    except plugin.NotApplicable:
        return np.inf


def better_knots(data: plugin.Data, form: Form, found: list[Array]) -> list[Array] | None:
    """Knots with a lower deviance, if moving any one of them to a rival place gives that."""
    found, improved = list(found), False
    least = lack_of_fit(data, Pieces(form, found, searched=True).bases(data))
    for group in range(data.n_groups):
        for index in range(len(found[group])):
            pieces = Pieces(form, found, searched=True)
            knot, others = found[group][index], np.delete(found[group], index)
            for place in np.setdiff1d(_rivals(data, pieces, group, others), knot):
                knots = np.sort(np.append(others, place))
                if (loss := lack_of_fit(data, pieces.bases(data, group, knots))) < least:
                    found[group], least, improved = knots, loss, True
    return found if improved else None


def _rivals(data: plugin.Data, pieces: Pieces, group: int, others: Array) -> Array:
    bases = pieces.bases(data, group, others)
    try:
        curve = plugin.least_squares(data, bases)
    except plugin.NotApplicable:
        return np.empty(0)
    gaps = Gaps(split(data, bases, curve)[group], pieces.form)
    scan, rows = gaps.scan(others), gaps.series.rows
    values = curve.predict(plugin.Rows(rows.x, rows.group + group, rows.covariates))
    chosen = []
    for gains in (scan.gains, np.where(np.isfinite(scan.gains), _step_gains(gaps, values), -np.inf)):
        around = np.pad(gains, 1, constant_values=-np.inf)
        peaks = np.flatnonzero(np.isfinite(gains) & (gains >= around[:-2]) & (gains >= around[2:]))
        chosen.append(peaks[np.argsort(-gains[peaks])[:RIVALS]])
    return scan.places[np.concatenate(chosen)]


def _step_gains(gaps: Gaps, values: Array) -> Array:
    """The deviance saved by giving each side of a gap its own mean: exact for one step, and alert to runs of zeros."""
    rows = gaps.series.rows
    link = plugin.LINKS[rows.distribution]
    sums = (rows.weights * np.array([np.ones(len(values)), rows.y, link.mean(values)])).cumsum(axis=1)
    earlier = sums[:, gaps.next_row - 1]
    gains = np.zeros(len(gaps.low))
    for weight, observed, expected in (earlier, sums[:, -1:] - earlier):
        means = np.clip([observed, expected] / weight, 1e-12, 1 - 1e-12 if rows.distribution == "binomial" else None)
        gains += weight * np.diff(link.loss(means[0], link.scale(means)), axis=0)[0]
    return gains
