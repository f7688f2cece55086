"""The penalised smooth: a curve that is as flexible as the data call for, and no more."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

import numpy as np

from curvewise._contract.curve import Curve
from curvewise._contract.data import Array, Codes, Data, Rows
from curvewise._contract.errors import NotApplicable
from curvewise._numerics.binning import BINS
from curvewise._numerics.linear import least_squares
from curvewise._numerics.links import LINKS
from curvewise._numerics.reml import Reml, Tuning
from curvewise._numerics.splines import Smooth, smooth_term
from curvewise._numerics.summary import real_rows, summarise
from curvewise._numerics.triangle import Solution, Triangle

FIRST_SIZE, LARGEST_SIZE = 20, 160
# The work grows with the cube of the width, so with many groups the bases stop doubling at this many columns in all.
MOST_COLUMNS = 800
# A basis doubles when the fit uses this share of it, or when neighbouring residuals agree by this many standard errors.
CROWDED, PATTERNED = 0.8, 3.5
# Residuals with less than this share of y's spread show nothing that a larger basis could usefully add.
NEGLIGIBLE = 1e-4
# A basis larger than this needs a finer summary than the usual one.
LARGEST_ON_USUAL_SUMMARY = 40

TermMaker = Callable[[Array, Array, int], Smooth]
Constraint = Callable[[Sequence[Smooth], Triangle, Solution], Solution]


@dataclass(frozen=True, eq=False)
class FittedSmooth:
    """One term of a penalised smooth. The curve's `details` hold one for each group, then each smooth covariate."""

    term: Smooth
    columns: Codes
    """Its columns in the curve's Jacobian. A covariate's term has no constant."""
    coefficients: Array
    strength: float
    edf: float


@dataclass(frozen=True, eq=False)
class _Axis:
    """The distinct values of one smooth predictor, and which of them each of its rows has."""

    rows: slice | Codes
    position: Codes
    values: Array
    counts: Array


def penalised_smooth(
    data: Data, *, term: TermMaker = smooth_term, smooth: Sequence[int] = (), constrain: Constraint | None = None
) -> Curve:
    """A smooth in x for each group, with penalties chosen by REML and a basis that grows when the data need it.

    `term` builds a group's term, as `smooth_term` does. `smooth` lists covariate columns that also get a smooth, which
    the groups share. `constrain` adjusts each solution, given the groups' terms.
    """
    key = ("smooth", term, tuple(smooth), constrain)
    if key not in data.cache:
        data.cache[key] = _grow(data, term, smooth, constrain)
    curve: Curve = data.cache[key]
    return curve


def _grow(data: Data, term: TermMaker, smooth: Sequence[int], constrain: Constraint | None) -> Curve:
    # A summary holds only the covariates' straight-line effects.
    points = real_rows(data) if smooth else summarise(data)
    axes = _axes(points, smooth)
    largest = [min(len(axis.values) + 2, max(axis.counts.sum() // 2, FIRST_SIZE), LARGEST_SIZE) for axis in axes]
    sizes = np.minimum(largest, FIRST_SIZE).astype(int)
    makers = [term] * data.n_groups + [smooth_term] * len(smooth)
    while True:
        terms = [
            make(axis.values, axis.counts, int(size)) for make, axis, size in zip(makers, axes, sizes, strict=True)
        ]
        curve = _fit(points, terms, smooth)
        grown = np.minimum(2 * sizes, largest).astype(int)
        if (grown > sizes).any():
            grown = np.where(_too_stiff(points, curve, axes), grown, sizes)
        if (grown == sizes).all() or grown.sum() > MOST_COLUMNS:
            # The constraint comes last, since the pattern that it leaves in the residuals is no reason to grow.
            return _fit(points, terms, smooth, constrain) if constrain else curve
        sizes = grown
        if points.is_summary and sizes.max() > LARGEST_ON_USUAL_SUMMARY:
            points = summarise(data, 2 * BINS)
            axes = _axes(points, smooth)


def _axes(points: Data, smooth: Sequence[int]) -> list[_Axis]:
    def axis(values: Array, rows: slice | Codes) -> _Axis:
        distinct, position = np.unique(values[rows], return_inverse=True)
        if len(distinct) < 2:
            where = " in every group" if points.n_groups > 1 else ""
            raise NotApplicable(f"it needs more distinct x values{where} than these rows have")
        if points.extent is not None:
            distinct[0], distinct[-1] = points.extent[rows].min(), points.extent[rows].max()
        counts = np.bincount(position, None if points.counts is None else points.counts[rows])
        return _Axis(rows, position, distinct, counts.astype(float))

    by_group = [axis(points.x, np.flatnonzero(points.group == group)) for group in range(points.n_groups)]
    return by_group + [axis(points.covariates[:, column], slice(None)) for column in smooth]


def _fit(points: Data, terms: Sequence[Smooth], smooth: Sequence[int], constrain: Constraint | None = None) -> Curve:
    own, shared = terms[: points.n_groups], terms[points.n_groups :]
    # A smooth covariate's straight part is its ordinary column, so only its bends are added.
    widths = [*(term.size for term in own), len(points.covariate_terms), *(term.size - 2 for term in shared)]
    blocks = [slice(*ends) for ends in pairwise(accumulate(widths, initial=0))]
    covariates = blocks.pop(len(own))
    penalised = [
        slice(block.stop - term.size + term.n_free, block.stop) for term, block in zip(terms, blocks, strict=True)
    ]
    reml = Reml(penalised, points.distribution)

    def bends(rows: Rows) -> Array:
        pairs = zip(shared, smooth, strict=True)
        return np.hstack([term.basis.columns(rows.covariates[:, column])[:, 2:] for term, column in pairs])

    curve = least_squares(
        points,
        [term.basis for term in own],
        extra=bends if smooth else None,
        solver=(lambda triangle: constrain(own, triangle, reml(triangle))) if constrain else reml,
    )
    tuning: Tuning = curve.details
    columns = [np.arange(block.start, block.stop) for block in blocks]
    for index, column in enumerate(smooth, len(own)):
        columns[index] = np.append(covariates.start + column, columns[index])
    fitted = tuple(
        FittedSmooth(term, used, tuning.coefficients[used], float(strength), float(tuning.edf[used].sum()))
        for term, used, strength in zip(terms, columns, tuning.strengths, strict=True)
    )
    straight = tuple(each for each in curve.coefficients if each.covariate not in smooth)
    return replace(curve, coefficients=straight, smoother=True, details=fitted)


def _too_stiff(points: Data, curve: Curve, axes: Sequence[_Axis]) -> list[bool]:
    """For each term, whether a larger basis might fit what this one cannot."""
    values = curve.predict(points)
    residuals, weights = points.y - values, points.weights
    if points.distribution != "normal":
        residuals, weights = LINKS[points.distribution].working(points.y, weights, values)
    if weights @ residuals**2 <= NEGLIGIBLE**2 * (weights @ (values - values.mean()) ** 2):
        return [False] * len(axes)
    found = []
    for axis, fitted in zip(axes, curve.details, strict=True):
        totals = np.bincount(axis.position, (weights * residuals)[axis.rows])
        pooled = totals / np.sqrt(np.bincount(axis.position, weights[axis.rows]))
        # Each product has a mean of zero under pure noise, whether or not the noise is even.
        products = pooled[1:] * pooled[:-1]
        is_patterned = products.sum() > PATTERNED * np.sqrt(products @ products)
        found.append(bool(is_patterned or fitted.edf > CROWDED * fitted.term.size))
    return found
