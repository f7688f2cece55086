"""Where the curve has no rows to stand on, and where it predicts the impossible."""

import re

import numpy as np

from curvewise._analysis.checks.finding import (
    ALPHA,
    Finding,
    Remedy,
    as_distribution,
    passed,
    skipped,
    smoother,
    warning,
)
from curvewise._analysis.checks.residuals import Residuals
from curvewise._analysis.fit import Fit
from curvewise._data.words import count, listed

# An end of the range is thin when this share of the range holds no more than this share of the rows, or two rows.
THIN_END, THIN_ROWS, LEAST_ROWS = 0.4, 0.01, 20
FEW_VALUES = 3
# A crossing smaller than this share of y's range would not show in a chart.
SLIGHT = 0.01
# How far past the data, as a share of the range, a reader may be tempted to carry the curve.
BEYOND = 0.25
PERCENT = re.compile(r"%|percent|(?<![a-z])pct(?![a-z])", re.IGNORECASE)


def thin_stretches(fit: Fit) -> list[tuple[int, float, float, int]]:
    """Each stretch of x with few rows or none: its group, start, end and number of rows."""
    found = []
    for group, part in enumerate(fit.data.by_group()):
        for start, end in fit.sample.gaps[group]:
            share = (end - start) / np.ptp(part.x_range)
            # Few rows leave gaps even when they fall at random, and those are no fault of the design.
            if share > THIN_END or fit.data.n * (1 - share) ** (part.n - 2) < ALPHA:
                found.append((group, start, end, 0))
        x, few = part.x, max(2, int(THIN_ROWS * part.n))
        if part.n < LEAST_ROWS:
            continue
        low, inner_low, inner_high, high = np.partition(x, [0, few, -few - 1, -1])[[0, few, -few - 1, -1]].tolist()
        if inner_low - low > THIN_END * (high - low):
            found.append((group, low, inner_low, int((x < inner_low).sum())))
        if high - inner_high > THIN_END * (high - low):
            found.append((group, inner_high, high, int((x > inner_high).sum())))
    return found


def support(residuals: Residuals) -> Finding:
    fit, sample, words = residuals.fit, residuals.fit.sample, residuals.fit.sample.words
    low, high = fit.data.x_range
    outside = f"Outside {words.x_at(low)} to {words.x_at(high)}, the curve is extrapolation."
    stretches, most = thin_stretches(fit), max(len(x) for x in sample.distinct_x)
    if most <= FEW_VALUES and not stretches:
        finding = (
            f"There are only {most} values of {words.x}, so the shape between them is assumed, not seen. {outside}"
        )
        return warning(finding, "Compare the averages at those values. To learn the shape, measure at more of them.")
    if not stretches:
        return passed(f"The rows cover the range of {words.x} as well as their number allows. {outside}")
    ends = [each for each in stretches if each[3]]
    gaps = [gap for gap in stretches if not any(gap[0] == end[0] and end[1] <= gap[1] < end[2] for end in ends)]
    parts = [
        ("only " + count(n, "row") if n else "no rows")
        + f" from {words.x_at(start)} to {words.x_at(end)}"
        + (f" in the group {sample.groups[group]}" if len(sample.groups) > 1 else "")
        for group, start, end, n in ends + gaps
    ]
    finding = (
        f"Along {words.x} there {'is' if parts[0].startswith('only 1 ') else 'are'} {listed(parts, 3)}. "
        f"There the curve and its interval rest on the model more than on the data. {outside}"
    )
    advice = "Do not rely on the curve there. Collect rows to fill it, or keep to the well-covered range."
    return warning(finding, advice, _well_covered(fit, stretches) if len(sample.groups) == 1 else None)


def _well_covered(fit: Fit, stretches: list[tuple[int, float, float, int]]) -> Remedy:
    """A filter to the unbroken stretch of x that holds the most rows."""
    sample, x = fit.sample, fit.data.x
    starts = [x.min(), *(end for _, _, end, _ in stretches)]
    pieces = [(start, min((each[1] for each in stretches if each[1] >= start), default=x.max())) for start in starts]
    low, high = max(pieces, key=lambda piece: ((x >= piece[0]) & (x <= piece[1])).sum())
    ends = [float(low), float(high)]
    if sample.words.origin is not None:
        ends = [date.isoformat() for date in sample.from_x(np.array(ends))]
    where = {**sample.spec.where, sample.spec.x: dict(zip(("min", "max"), ends, strict=True))}
    return Remedy(f"Keep to {sample.words.x_at(float(low))} to {sample.words.x_at(float(high))}", {"where": where})


def natural_limits(fit: Fit) -> tuple[float | None, float | None]:
    """0 for a y that is never negative; and 100 for a percentage, or 1 for what looks like a share."""
    y = fit.data.y
    if y.min() < 0:
        return None, None
    if y.max() <= 1 and y.max() > 0.8:
        return 0.0, 1.0
    named = f"{fit.sample.words.y_unit} {fit.data.y_name} {fit.sample.spec.y}"
    return 0.0, 100.0 if y.max() == 100 or (y.max() < 100 and PERCENT.search(named)) else None


def bounds(residuals: Residuals) -> Finding:
    fit, words, y = residuals.fit, residuals.fit.sample.words, residuals.fit.data.y
    floor, ceiling = natural_limits(fit)
    if floor is None:
        return skipped(f"Some values of {words.y} are negative, so it has no natural floor at 0.")
    if fit.data.distribution == "binomial":
        return passed("A chance from this model always lies between 0% and 100%.")
    limits, slack, (low, high) = {"below": floor, "above": ceiling}, SLIGHT * np.ptp(y), fit.data.x_range
    grids = [group.effects.grid() for group in fit.groups]
    x = np.concatenate([*grids, residuals.data.x])
    means = np.concatenate(
        [*(group.effects.mean(grid) for group, grid in zip(fit.groups, grids, strict=True)), residuals.means]
    )
    for side, limit in limits.items():
        if limit is not None and (excess := (means - limit) * (1 if side == "above" else -1)).max() > slack:
            worst = int(np.nanargmax(excess))
            finding = (
                f"The model predicts {words.y_at(float(means[worst]))} where {words.x} is "
                f"{words.x_at(float(x[worst]))}, though no value of {words.y} is {side} {words.y_at(limit)}."
            )
            return warning(finding, *_bounded(fit, side, ceiling))
    kept = f"Within the data the curve stays {'at or above 0' if ceiling is None else f'between 0 and {ceiling:g}'}."
    outside = np.linspace(0, BEYOND * (high - low), 26)[1:]
    beyond = np.column_stack([low - outside, high + outside]).ravel()
    beyond = beyond[(beyond > 0) | (low < 0) | fit.data.x_is_date]
    means = np.array([group.effects.mean(beyond) for group in fit.groups])
    crossed = ((means < floor - slack) | (means > (ceiling or np.inf) + slack)).any(axis=0)
    if crossed.any():
        return passed(f"{kept} Carried on to {words.x_at(float(beyond[crossed.argmax()]))}, it would not.")
    return passed(kept)


def _bounded(fit: Fit, side: str, ceiling: float | None) -> tuple[str, Remedy | None]:
    y = fit.data.y
    if ceiling == 1:
        return "If y is a share, use a binomial response, which stays between 0 and 1.", as_distribution("binomial")
    if side == "above":
        remedy = smoother(fit)
        return "Use a curve that levels off, or divide y by 100 and use a binomial response.", remedy
    name = "gamma" if y.min() > 0 and (y != np.round(y)).any() else "poisson"
    return (
        f"If y cannot be negative, use a {name.replace('poisson', 'Poisson')} response or a curve that levels off.",
        as_distribution(name),
    )
