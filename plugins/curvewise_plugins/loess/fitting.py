"""Local regressions for the groups, with a straight-line part for the covariates (Speckman 1988), as one curve."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

from curvewise import plugin
from curvewise.plugin import Array
from curvewise_plugins.loess.local import Windows, fit_kernel, place_windows

# On evenly spread x a local line or parabola spends about this many degrees of freedom, divided by the span.
EDF_TIMES_SPAN = {1: 1.75, 2: 3.1}
LEAST_SPAN = 0.02
# A chosen span holds at least this many rows for each coefficient of its polynomial.
ROWS_PER_COEFFICIENT = 3
# Below this span (or with groups, which share the bins) the usual summary has too few bins in a window.
NARROW_SPAN, FINE_BINS = 0.15, 768
# R's family="symmetric": three reweightings, with no weight beyond six times the median absolute residual.
REWEIGHTINGS, CUTOFF = 3, 6.0
# Outliers keep a trace of weight, so that a window that holds nothing else still has a fit.
TRACE = 1e-9
# A covariate with less than this share of its sum of squares left, once x is allowed for, only repeats x.
REPEATS_X = 1e-10


def choose_spans(data: plugin.Data, degree: int) -> list[float]:
    """For each group, the span that is about as flexible as a penalised smooth tuned by REML."""
    smooths, groups = plugin.penalised_smooth(data).details, plugin.summarise(data).by_group()
    spans = [
        max(EDF_TIMES_SPAN[degree] / (smooth.edf - 0.5), ROWS_PER_COEFFICIENT * (degree + 1) / group.n, LEAST_SPAN)
        for smooth, group in zip(smooths, groups, strict=True)
    ]
    return [min(round(span, 2), 1.0) for span in spans]


def loess(data: plugin.Data, spans: Sequence[float], degree: int) -> plugin.Curve:
    """The curve's parameters are each group's values at its vertices, and then the covariates' coefficients."""
    is_fine = min(spans) < NARROW_SPAN * data.n_groups
    groups = (plugin.summarise(data, FINE_BINS) if is_fine else plugin.summarise(data)).by_group()
    windows = [place_windows(group, span, degree, len(groups)) for group, span in zip(groups, spans, strict=True)]
    return replace(_curve(groups, windows), details=windows)


def resistant_loess(
    data: plugin.Data, spans_for: Callable[[plugin.Data], Sequence[float]], degree: int
) -> plugin.Curve:
    """Refit with less weight on rows far from the curve. Its uncertainty is the plain fit's, on tempered residuals."""
    rows = plugin.real_rows(data).sorted()
    curve = loess(rows, spans_for(rows), degree)
    for _ in range(REWEIGHTINGS):
        trust = closeness((rows.y - curve.predict(rows)) * np.sqrt(rows.weights)) ** 2
        trusted = replace(rows, weights=rows.weights * np.maximum(trust, TRACE))
        curve = loess(trusted, spans_for(trusted), degree)
    plain = loess(rows, [windows.span for windows in curve.details], degree)
    coefficients = tuple(
        replace(each, estimate=resistant.estimate)
        for each, resistant in zip(plain.coefficients, curve.coefficients, strict=True)
    )
    return replace(plain, predict=curve.predict, coefficients=coefficients, temper=_temper)


def closeness(residuals: Array) -> Array:
    """1 − u² for a residual that is a share u of the cutoff, and 0 beyond it. Its square is Tukey's bisquare."""
    sizes = np.abs(residuals)
    cutoff = max(CUTOFF * float(np.median(sizes)), TRACE * float(sizes.max()), 1e-300)
    return np.maximum(1 - (sizes / cutoff) ** 2, 0)


def _temper(residuals: Array) -> Array:
    near = closeness(residuals)
    # The bisquare's ψ′ is (1 − u²)(1 − 5u²).
    tempered: Array = residuals * near**2 / np.mean(near * (5 * near - 4))
    return tempered


class _Part:
    """One group's smoother, and what it makes of that group's y and covariates."""

    def __init__(self, group: plugin.Data, windows: Windows) -> None:
        self.windows = windows
        self.kernel, shares = fit_kernel(windows, group)
        self.spread = windows.between(np.eye(len(windows.vertices)))
        spread = self.spread(group.x)
        # Shares sum to 1 only to rounding, which a y far from zero would magnify.
        level = group.y.mean()
        self.y, self.covariates = level + shares @ (group.y - level), shares @ group.covariates
        self.trace = float(np.einsum("ij,ji->", spread, shares))
        left = group.covariates - spread @ self.covariates
        weighted = left.T * group.weights
        self.information, self.score = weighted @ left, weighted @ (group.y - spread @ self.y)
        self.overlap = weighted @ spread
        # The covariates add tr(information⁻¹·spent) degrees of freedom.
        self.spent = self.information - self.overlap @ (shares @ left)
        self.sizes = group.weights @ group.covariates**2


def _curve(groups: Sequence[plugin.Data], windows: Sequence[Windows]) -> plugin.Curve:
    """Smooth y and each covariate along x, regress what is left of y on what is left of them, and smooth the rest."""
    parts = list(map(_Part, groups, windows))
    inverse = _invert(np.sum([part.information for part in parts], axis=0), np.sum([p.sizes for p in parts], axis=0))
    slopes = inverse @ np.sum([part.score for part in parts], axis=0)
    curves = [part.windows.between((part.y - part.covariates @ slopes)[:, None]) for part in parts]
    ends = list(accumulate((len(part.y) for part in parts), initial=0))
    blocks, shared, width = [slice(*pair) for pair in pairwise(ends)], slice(ends[-1], None), ends[-1] + len(slopes)

    def predict(rows: plugin.Rows) -> Array:
        values = rows.covariates @ slopes
        for group, chosen in _groups_in(rows):
            values[chosen] += curves[group](rows.x[chosen])[:, 0]
        return values

    def jacobian(rows: plugin.Rows) -> Array:
        matrix = np.zeros((len(rows.x), width))
        matrix[:, shared] = rows.covariates
        for group, chosen in _groups_in(rows):
            matrix[chosen, blocks[group]] = parts[group].spread(rows.x[chosen])
        return matrix

    def influence(rows: plugin.Data) -> Array:
        matrix = np.zeros((len(rows.x), width))
        for group, chosen in _groups_in(rows):
            part, x, weights = parts[group], rows.x[chosen], rows.weights[chosen]
            matrix[chosen, blocks[group]] = shares = part.kernel.shares(x, weights).T
            if len(slopes):
                left = rows.covariates[chosen] - part.windows.between(part.covariates)(x)
                matrix[chosen, shared] = (left * weights[:, None] - shares @ part.overlap.T) @ inverse
        if len(slopes):
            matrix[:, : shared.start] -= matrix[:, shared] @ np.vstack([part.covariates for part in parts]).T
        return matrix

    gradients = np.eye(len(slopes), width, shared.start)
    return plugin.Curve(
        predict,
        jacobian=jacobian,
        influence=influence,
        coefficients=tuple(
            plugin.Coefficient(term, float(slopes[index]), gradients[index], covariate=index)
            for index, term in enumerate(groups[0].covariate_terms)
        ),
        edf=sum(part.trace + float(np.trace(inverse @ part.spent)) for part in parts),
        smoother=True,
        recommendable=False,
    )


def _invert(information: Array, sizes: Array) -> Array:
    if not len(sizes):
        return information
    scale = np.sqrt(np.outer(sizes, sizes))
    if not sizes.all() or np.linalg.eigvalsh(information / scale)[0] < REPEATS_X:
        raise plugin.NotApplicable("a covariate repeats what x, the groups or the other covariates already say")
    inverse: Array = np.linalg.inv(information / scale) / scale
    return inverse


def _groups_in(rows: plugin.Rows) -> Iterator[tuple[int, slice | NDArray[np.intp]]]:
    present = np.flatnonzero(np.bincount(rows.group)).tolist()
    for group in present:
        yield group, np.flatnonzero(rows.group == group) if len(present) > 1 else slice(None)
