"""Guarded BIC: every contender's misfit on one scale, plus the price of its flexibility."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from curvewise._analysis.structure import timeline_of
from curvewise._analysis.verdict.clusters import UnitNoise
from curvewise._analysis.verdict.contenders import Contender, Contest
from curvewise._contract.data import Array, Data
from curvewise._numerics.links import LINKS
from curvewise._numerics.serial import Timeline, effective_length, fit_arma, is_serial

Scores = dict[Contender, float]

# A lead of this much is very strong evidence (Kass and Raftery, 1995).
OVERWHELMING = 10.0
# Many curves are tried against one line, so each pays this much more. Under serial noise it pays twice.
CURVE_PRICE = 4.0
# Where not even a line beats the flat fit, a curve spends two or more parameters on one claim, and pays this on top.
NO_TREND_PRICE = 2.0
# No row can tell against a curve that swings between them, so it pays 10 for each half of y's range that it strays.
SWING, SWING_PRICE, MOST_SWINGS = 0.5, 10.0, 10
# A cycle that a search found pays twice, being a claim on top of a curve, and three times if it comes round fewer
# times than this, since any two bumps look like a cycle.
LEAST_REPEATS = 2.5
# A penalised smooth takes the lead when it beats the leader in an F test at this chance.
SMOOTH_P = 0.005
# Residuals drift when they are worth fewer independent rows than this.
LEAST_EFFECTIVE_ROWS = 10
# A misfit below this share of y's variation, or of its size, is rounding.
EXACT, ROUNDING = 1e-16, 1e-28


@dataclass(frozen=True, eq=False)
class Board:
    scores: Scores
    n: float
    """The number of independent rows behind the scores."""
    is_exact: bool = False
    serial: frozenset[Contender] = frozenset()
    """The contenders whose residuals were scored as serially correlated."""
    drifting: frozenset[Contender] = frozenset()
    """Those whose residuals wander so slowly that they could hide a trend or a bend."""

    @property
    def winner(self) -> Contender:
        """Ties go to a smooth that has earned the lead, and then to the earlier."""
        able = [each for each in self.scores if each.fit.curve.recommendable]
        return min(able, key=lambda each: (self.scores[each], not each.is_penalised))

    def best(self, *ranks: int) -> float:
        scores = [score for each, score in self.scores.items() if each.rank in ranks and each.fit.curve.recommendable]
        return min(scores, default=np.inf)

    @property
    def lead(self) -> float:
        """How far the winner is ahead of every simpler shape."""
        return self.best(*range(self.winner.rank)) - self.scores[self.winner]

    @property
    def lead_over_flat(self) -> float:
        return self.best(0) - self.best(1, 2)


def score(
    contest: Contest,
    units: UnitNoise | None,
    values: Mapping[Contender, Array] | None = None,
    kept: Array | None = None,
) -> Board:
    """`values` are the contenders' predictions, where not their fits' own. `kept` is 0 for a row to ignore, else 1."""
    data, sample = contest.sample.data, contest.sample
    values = {each: each.fit.values for each in contest.contenders} if values is None else values
    link = LINKS.get(data.distribution)
    n = data.n if kept is None else float(kept.sum())
    relative = contest.relative_weights if units is None else None
    weights = contest.weights if relative is None else relative
    weights, prior = (each if kept is None else each * kept for each in (weights, data.weights))

    def residuals(contender: Contender) -> Array:
        """In y's units or, under relative weights, in logs."""
        means = contender.fit.scale.mean(values[contender])
        return data.y - means if relative is None else np.log(data.y / np.maximum(means, sample.y_range[0] / 2))

    def squares(contender: Contender) -> float:
        misses = residuals(contender)
        # Squared logs are least at the geometric mean. The gamma deviance is least at the true one.
        return float(weights @ (misses**2 if relative is None else 2 * np.maximum(np.expm1(misses) - misses, 0)))

    misfits = {each: float(prior @ link.loss(data.y, values[each])) if link else squares(each) for each in values}
    misfits = {each: misfit for each, misfit in misfits.items() if np.isfinite(misfit)}
    size = weights @ data.y**2 if relative is None else weights.sum()
    floor = EXACT * (squares(contest.flat) if link else misfits[contest.flat]) + ROUNDING * float(size)
    if not link and min(misfits.values()) <= floor:
        return replace(_priced(contest, _log_squares(misfits, floor, n), n, small_sample=True), is_exact=True)

    timeline, root = timeline_of(sample), np.sqrt(weights)
    if timeline and is_serial(timeline, root * residuals(contest.line)):
        powers = {each: timeline.power(_bridged(timeline, data, root * residuals(each), kept)) for each in misfits}
        return _serial(contest, timeline, powers, floor)
    if units:
        bend, trend = (max(each, floor, 1e-300) for each in (units.bend, units.trend))
        terms = {each: (misfits[each] - misfits[contest.line]) / (bend if each.rank else trend) for each in misfits}
        return _priced(contest, terms, units.n, small_sample=False)
    if not link:
        terms = _log_squares(misfits, floor, n)
        if relative is not None:  # with a long tail, chance moves the deviance further than its own size suggests
            best = min(misfits, key=misfits.__getitem__)
            pearson = float(weights @ np.expm1(residuals(best)) ** 2)
            terms = {each: term * min(misfits[best] / pearson, 1) for each, term in terms.items()}
        return _priced(contest, terms, n, small_sample=True)
    dispersion = squares(contest.flexible) / max(n - contest.flexible.size, 1)
    dispersion = 1.0 if data.is_yes_no and not data.has_weights else max(dispersion, link.dispersion or EXACT)
    return _priced(contest, {each: misfit / dispersion for each, misfit in misfits.items()}, n, small_sample=False)


def _log_squares(misfits: Scores, floor: float, n: float) -> Scores:
    return {each: n * float(np.log(max(misfit, floor, 1e-300))) for each, misfit in misfits.items()}


def _price(contender: Contender, n: float, small_sample: bool, serial: bool = False) -> float:
    """ln n for a parameter. Groups add theirs together, so each set pays the χ² that is as rare as ln n is for one."""
    groups, k = len(contender.fit.sample.groups), contender.size
    each = max(float(special.chdtri(groups, special.chdtrc(1, np.log(n)))) / groups, 2.0)
    correction = 2 * k * (k + 1) / max(n - k - 1, 0.5) if small_sample else 0.0
    curve, (low, high) = contender.fit.curve, contender.fit.data.x_range
    claims = (contender.rank == 2) * (1 + serial)
    if curve.period and curve.search_cost:
        claims = 2 + (high - low < LEAST_REPEATS * curve.period)
    swings = int(min(contender.swing / SWING, MOST_SWINGS))
    return k * each + correction + curve.search_cost + CURVE_PRICE * claims + SWING_PRICE * swings


def _priced(contest: Contest, terms: Scores, n: float, small_sample: bool) -> Board:
    """`small_sample` says that the terms are n·ln SSE, whose variance was estimated from the same n rows."""
    scores = {each: term + _price(each, n, small_sample) for each, term in terms.items()}
    if scores[contest.flat] < scores[contest.line]:
        scores = {each: value + NO_TREND_PRICE * (each.rank == 2) for each, value in scores.items()}
    board = Board(scores, n)
    leader = board.winner
    if leader.is_penalised:
        return board
    for smooth in sorted((each for each in terms if each.is_penalised), key=board.scores.__getitem__):
        gain, extra, left = terms[leader] - terms[smooth], max(smooth.size - leader.size, 1), n - smooth.size
        if gain <= 0 or left < 1:
            continue
        ratio = np.expm1(min(gain / n, 500)) * left / extra
        if (special.fdtrc(extra, left, ratio) if small_sample else special.chdtrc(extra, gain)) < SMOOTH_P:
            return replace(board, scores=board.scores | {smooth: board.scores[leader]})
    return board


def _bridged(timeline: Timeline, data: Data, residuals: Array, kept: Array | None) -> Array:
    """A zero would be a jolt in a wandering series, so an ignored row takes after its neighbours."""
    if kept is None:
        return residuals
    row = kept.argmin()
    near = (kept > 0) & (data.group == data.group[row]) & (np.abs(timeline.slot - timeline.slot[row]) <= 1)
    return np.where(kept > 0, residuals, residuals[near].sum() / max(near.sum(), 1))


def _serial(
    contest: Contest, timeline: Timeline, powers: Mapping[Contender, tuple[Array, float]], floor: float
) -> Board:
    """Each contender's residuals under noise of their own: taking the line's for all would hide real curves."""
    n, n_inside = float(timeline.length), len(timeline.slot) - timeline.length
    bands = np.array([power for power, _ in powers.values()])
    bands[bands.sum(axis=1) < floor] = floor  # every moment's average is met, and what is left is rounding
    inside = np.array([within for _, within in powers.values()])
    noises = dict(zip(powers, fit_arma(timeline, bands, timeline.counts, timeline.grid), strict=True))
    # A fit inside the slots is credited at the noise between them, where that is greater.
    variance = max(bands.sum(axis=1).min() / n, inside.min() / max(n_inside, 1), floor, 1e-300)
    scores = {
        each: noise.score + float(within / variance) + _price(each, n, small_sample=True, serial=True)
        for (each, noise), within in zip(noises.items(), inside, strict=True)
    }
    lengths = {each: effective_length(timeline, noises[each]) for each in (contest.flat, contest.line)}
    drifting = frozenset(each for each, length in lengths.items() if length < LEAST_EFFECTIVE_ROWS)
    serial = frozenset({contest.line, *(each for each, noise in noises.items() if not noise.is_white)})
    return Board(scores, n, serial=serial, drifting=drifting)
