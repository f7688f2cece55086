"""For a non-normal y a scan is only approximate, so the places that come near its best are tried by a full fit."""

import numpy as np

from curvewise import plugin
from curvewise.plugin import Array
from curvewise_plugins._searching import split
from curvewise_plugins.piecewise.form import Form, Pieces
from curvewise_plugins.piecewise.gaps import Gaps
from curvewise_plugins.piecewise.scan import scan

# The places tried from each of two rankings. Among many rows, as behind any summary, they can be trusted further.
RIVALS, RIVALS_AMONG_MANY, MANY_ROWS = 4, 1, 20_000


def refit(data: plugin.Data, bases: list[plugin.Basis], near: plugin.Curve | None = None) -> plugin.Curve | None:
    try:
        return plugin.least_squares(data, bases, near=near)
    except plugin.NotApplicable:
        return None


def lack_of_fit(data: plugin.Data, curve: plugin.Curve | None) -> float:
    return np.inf if curve is None else plugin.lack_of_fit(data, curve)


def better_knots(data: plugin.Data, form: Form, found: list[Array]) -> list[Array] | None:
    """Knots with a lower deviance, if moving any one of them to a rival place gives that."""
    count = RIVALS_AMONG_MANY if data.is_summary or data.n > MANY_ROWS else RIVALS
    if data.n_groups == 1 or data.covariate_terms:
        return _better_together(data, form, found, count)
    # With nothing shared, a rival place costs a fit of its own group alone.
    each = [_better_together(rows, form, [knots], count) for rows, knots in zip(data.by_group(), found, strict=True)]
    return [better[0] if better else knots for better, knots in zip(each, found, strict=True)] if any(each) else None


def _better_together(data: plugin.Data, form: Form, found: list[Array], count: int) -> list[Array] | None:
    found, improved = list(found), False
    best = refit(data, Pieces(form, found, searched=True).bases(data))
    least = lack_of_fit(data, best)
    for group in range(data.n_groups):
        for index in range(len(found[group])):
            pieces = Pieces(form, found, searched=True)
            knot, others = found[group][index], np.delete(found[group], index)
            for place in np.setdiff1d(_rivals(data, pieces, group, others, count), knot):
                knots = np.sort(np.append(others, place))
                rival = refit(data, pieces.bases(data, group, knots), best)
                if (loss := lack_of_fit(data, rival)) < least:
                    found[group], best, least, improved = knots, rival, loss, True
    return found if improved else None


def _rivals(data: plugin.Data, pieces: Pieces, group: int, others: Array, count: int) -> Array:
    bases = pieces.bases(data, group, others)
    if (curve := refit(data, bases)) is None:
        return np.empty(0)
    gaps = Gaps(split(data, bases, curve)[group], pieces.form)
    scanned, rows = scan(gaps, others), gaps.series.rows
    values = curve.predict(plugin.Rows(rows.x, rows.group + group, rows.covariates))
    chosen = []
    for gains in (scanned.gains, np.where(np.isfinite(scanned.gains), _step_gains(gaps, values), -np.inf)):
        around = np.pad(gains, 1, constant_values=-np.inf)
        peaks = np.flatnonzero(np.isfinite(gains) & (gains >= around[:-2]) & (gains >= around[2:]))
        chosen.append(peaks[np.argsort(-gains[peaks])[:count]])
    return scanned.places[np.concatenate(chosen)]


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
