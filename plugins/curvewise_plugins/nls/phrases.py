"""Sentences and marks that several curves share. None of them quotes a value that the data do not determine."""

from collections.abc import Iterator

import numpy as np

from curvewise import plugin

# A limit is a guess from the formula if it lies this share of the curve's whole rise beyond anything fitted.
FAR_LIMIT = 0.25
# It is not worth quoting if its interval is this many times as wide as that rise.
VAGUE_LIMIT = 3
# Nor is a size whose interval's ends are this many times apart.
VAGUE_SIZE = 1e4


def is_known(estimate: plugin.Estimate) -> bool:
    """Its interval has two ends, or it was fixed."""
    return bool(np.isfinite(estimate.value)) and not np.isinf([estimate.low, estimate.high]).any()


def is_known_size(estimate: plugin.Estimate) -> bool:
    """For a rate or a length, an interval that reaches zero is as open as one that reaches infinity."""
    near, far = sorted([abs(estimate.low), abs(estimate.high)])
    return is_known(estimate) and not (estimate.low <= 0 <= estimate.high or far > VAGUE_SIZE * near)


def is_known_level(fit: plugin.GroupFit, term: str) -> bool:
    level = fit.coefficient(term)
    return is_known(level) and not level.high - level.low > VAGUE_LIMIT * np.ptp(_heights(fit))


def rises(fit: plugin.GroupFit) -> bool:
    return fit.contrast(*fit.x_range).value > 0


def caveat(fit: plugin.GroupFit, x: float) -> str:
    """To end a sentence about a place on the x axis."""
    if fit.is_supported(x):
        return ""
    where = "in a gap in the data" if fit.x_range[0] <= x <= fit.x_range[1] else "outside the data"
    return f", which is {where} and so rests on the formula alone"


def levelling(fit: plugin.GroupFit, term: str, *, early: bool = False) -> str:
    """What the curve approaches at high x or, if `early`, at low x."""
    words, limit = fit.words, fit.coefficient(term)
    back = "goes back" if words.is_time else "decreases"
    way = f"{words.x} {back if early else 'increases'}"
    if not is_known_level(fit, term):
        return plugin.Aside(f"The data do not show {words.y} levelling off as {way}, so that limit is not determined.")
    if np.isnan(limit.low):
        return f"The limit of {words.y} as {way} was fixed at {words.y_at(limit)}."
    said = f"As {way}, {words.y} levels off towards {words.y_at(limit)}."
    if _beyond(fit, limit.value) > FAR_LIMIT:
        return f"{said} The data stop well short of that level, so it rests on the formula being right."
    return said


def level_mark(fit: plugin.GroupFit, term: str, label: str = "limit") -> Iterator[plugin.Mark]:
    limit = fit.coefficient(term)
    if is_known_level(fit, term) and _beyond(fit, limit.value) < 1:  # any farther and it would squash the chart
        yield plugin.HorizontalLine(limit.value, label)


def place_mark(fit: plugin.GroupFit, place: plugin.Estimate, label: str) -> Iterator[plugin.Mark]:
    if is_known(place) and fit.is_supported(place.value):
        low, high = np.clip([place.low, place.high], *fit.x_range).tolist()
        yield plugin.VerticalLine(place.value, label, (low, high) if place.is_bounded else None)


def _beyond(fit: plugin.GroupFit, level: float) -> float:
    """How far a level lies from the fitted curve, as a share of the curve's whole rise."""
    heights = _heights(fit)
    return float(max(level - heights.max(), heights.min() - level, 0) / np.ptp(heights))


def _heights(fit: plugin.GroupFit) -> plugin.Array:
    return fit.effects.mean(np.linspace(*fit.x_range, 200))
