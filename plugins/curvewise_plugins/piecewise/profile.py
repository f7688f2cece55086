"""How far a searched knot can move before the fit is clearly worse."""

import numpy as np
from scipy.special import fdtri

from curvewise import plugin
from curvewise.plugin import Array
from curvewise_plugins._searching import split
from curvewise_plugins.piecewise.form import Pieces
from curvewise_plugins.piecewise.gaps import Gaps
from curvewise_plugins.piecewise.rivals import lack_of_fit, refit
from curvewise_plugins.piecewise.scan import scan

# The usual cut-off covers a bend's place too seldom. This F quantile, in place of 0.95, restores it in simulations.
BEND_QUANTILE = 0.97
# The likelihood ratio for a jump's place has its own 95% point (Hansen, 2000), against 3.84 for a smooth parameter.
JUMP_STRICTNESS = 7.35 / 3.84
REFITS_EACH_SIDE, HALVINGS = 14, 8
# With more rows than this the deviance is close to its least-squares approximation, and a full fit is slow.
MOST_REFITTED = 20_000


def profile(data: plugin.Data, pieces: Pieces, group: int, index: int) -> plugin.Profile:
    """The interval of one knot, between its neighbours. It has no ends when the curve can do without that knot."""

    def limits(rise: float) -> tuple[float, float]:
        form, knots = pieces.form, pieces.knots[group]
        df = max(data.n - sum(form.size(len(each)) + len(each) for each in pieces.knots), 1)
        rise *= JUMP_STRICTNESS if form.jumps else fdtri(1, df, BEND_QUANTILE) / fdtri(1, df, 0.95)
        gaps = Gaps(split(data, pieces.bases(data))[group], form)
        knot, others = float(knots[index]), np.delete(knots, index)
        between = others.searchsorted(gaps.high) == index
        if data.distribution != "normal" and len(data.x) <= MOST_REFITTED:
            low, high = _by_refitting(data, pieces, group, index, gaps.high[between & gaps.open_to(others)], rise)
            first, last = gaps.gap_of(np.array([low, high]))
            return (float(gaps.low[first]), float(gaps.high[last])) if form.jumps and low > -np.inf else (low, high)
        allowed = gaps.sse(knots) + rise
        if gaps.sse(others) <= allowed:
            return -np.inf, np.inf
        scanned = scan(gaps, others, for_interval=True)
        low, high = scanned.span(min(scanned.sse - allowed, scanned.gains[between].max(initial=0)), between)
        return float(np.fmin(low, knot)), float(np.fmax(high, knot))

    return limits


def _by_refitting(
    data: plugin.Data, pieces: Pieces, group: int, index: int, places: Array, rise: float
) -> tuple[float, float]:
    """The same limits from the deviance itself, which for few rows is far from its least-squares approximation."""
    knot, others = float(pieces.knots[group][index]), np.delete(pieces.knots[group], index)
    best = refit(data, pieces.bases(data))
    allowed = lack_of_fit(data, best) + rise
    shifts = others[: 0 if pieces.form.jumps else None]  # a step beside a bend lets it move, to first order

    def fits(place: float) -> bool:
        bases = pieces.bases(data, group, np.insert(others, index, place))
        own = bases[group].columns
        bases[group] = plugin.Basis(lambda x: np.hstack([own(x), x[:, None] >= shifts]))
        return lack_of_fit(data, refit(data, bases, best)) <= allowed

    if lack_of_fit(data, refit(data, pieces.bases(data, group, others))) <= allowed:
        return -np.inf, np.inf
    ends = []
    for side in (places[places < knot][::-1], places[places > knot]):
        steps = np.unique(np.geomspace(1, max(len(side), 1), REFITS_EACH_SIDE).round().astype(int))[: len(side)]
        trials = [knot, *side[steps - 1]]
        last = next((at for at in range(len(trials) - 1, 0, -1) if fits(trials[at])), 0)
        inside, outside = trials[last], trials[min(last + 1, len(trials) - 1)]
        for _ in range(HALVINGS):
            middle = (inside + outside) / 2
            inside, outside = (middle, outside) if fits(middle) else (inside, middle)
        ends.append(inside)
    return ends[0], ends[1]
