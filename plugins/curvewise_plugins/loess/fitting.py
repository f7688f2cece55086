"""Local regressions for the groups, with a straight-line part for the covariates (Speckman 1988), as one curve."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

import numpy as np

from curvewise import plugin
from curvewise.plugin import Array
from curvewise_plugins.loess.local import Kernel, Mesh, fit_kernel

# On evenly spread x a local line or parabola spends about this many degrees of freedom, divided by the span.
EDF_TIMES_SPAN = {1: 1.75, 2: 3.1}
LEAST_SPAN = 0.02
# A chosen span holds at least this many rows for each coefficient of its polynomial.
ROWS_PER_COEFFICIENT = 3
# A given span follows the exact local fits to a few hundredths of the noise. With few rows those have a kink wherever
# one enters a window, which takes as many vertices as this much work will buy.
CLOSE, VERTICES_TIMES_ROWS, MOST_FOR_KINKS = Mesh(7, 48), 32_000, 240
# A chosen span has no such curve to match, so it steps over the kinks, which would read as turning points.
COARSE = Mesh(4, 32)
# A summary needs this many bins in a window, up to a limit for each group.
BINS_IN_WINDOW, MOST_BINS = 38, 768
# R's family="symmetric": three reweightings, with no weight beyond six times the median absolute residual.
REWEIGHTINGS, CUTOFF = 3, 6.0
# Outliers keep a trace of weight, so that a window that holds nothing else still has a fit.
TRACE = 1e-9
# A covariate with less than this share of its sum of squares left, once x is allowed for, only repeats x.
REPEATS_X = 1e-10


def loess(data: plugin.Data, span: float | None, degree: int) -> plugin.Curve:
    """With no span, each group's is chosen. The parameters are the values at the vertices, then the covariates'."""
    spans = [span] * data.n_groups if span else _choose_spans(data, degree)
    return _with_spans(data, spans, degree, _mesh(data, span))


def resistant_loess(data: plugin.Data, span: float | None, degree: int) -> plugin.Curve:
    """Refit with less weight on far-off rows. Its uncertainty is the plain fit's, on tempered residuals."""
    rows = plugin.real_rows(data).sorted()
    curve = loess(rows, span, degree)
    for _ in range(REWEIGHTINGS):
        trust = closeness((rows.y - curve.predict(rows)) * np.sqrt(rows.weights)) ** 2
        curve = loess(replace(rows, weights=rows.weights * np.maximum(trust, TRACE)), span, degree)
    plain = _with_spans(rows, [kernel.span for kernel in curve.details], degree, _mesh(rows, span))
    coefficients = tuple(
        replace(each, estimate=resistant.estimate)
        for each, resistant in zip(plain.coefficients, curve.coefficients, strict=True)
    )
    return replace(plain, predict=curve.predict, coefficients=coefficients, temper=_temper)


def _choose_spans(data: plugin.Data, degree: int) -> list[float]:
    """For each group, the span that is about as flexible as a penalised smooth tuned by REML."""
    smooths, groups = plugin.penalised_smooth(data).details, plugin.summarise(data).by_group()
    spans = [
        max(EDF_TIMES_SPAN[degree] / (smooth.edf - 0.5), ROWS_PER_COEFFICIENT * (degree + 1) / group.n, LEAST_SPAN)
        for smooth, group in zip(smooths, groups, strict=True)
    ]
    return [min(round(span, 2), 1.0) for span in spans]


def _mesh(data: plugin.Data, span: float | None) -> Mesh:
    affordable = min(VERTICES_TIMES_ROWS / data.n, MOST_FOR_KINKS / data.n_groups)
    return replace(CLOSE, least=max(CLOSE.least, affordable)) if span else COARSE


def _with_spans(data: plugin.Data, spans: Sequence[float], degree: int, mesh: Mesh) -> plugin.Curve:
    bins = 2 ** int(np.ceil(np.log2(BINS_IN_WINDOW / min(spans))))  # rounded, so that the folds ask for the same
    groups = plugin.summarise(data, min(bins, MOST_BINS)).by_group()
    parts = [_Part(group, *fit_kernel(group, span, degree, mesh)) for group, span in zip(groups, spans, strict=True)]
    return _curve(parts, data.covariate_terms)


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

    def __init__(self, group: plugin.Data, kernel: Kernel, shares: Array) -> None:
        self.kernel, spread = kernel, kernel.spread(group.x)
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


def _curve(parts: Sequence[_Part], covariate_terms: Sequence[str]) -> plugin.Curve:
    """Smooth y and each covariate along x, regress what is left of y on what is left of them, and smooth the rest."""
    inverse = _invert(np.sum([part.information for part in parts], axis=0), np.sum([p.sizes for p in parts], axis=0))
    slopes = inverse @ np.sum([part.score for part in parts], axis=0)
    curves = [part.kernel.between((part.y - part.covariates @ slopes)[:, None]) for part in parts]
    ends = list(accumulate((len(part.y) for part in parts), initial=0))
    blocks, shared, width = [slice(*pair) for pair in pairwise(ends)], slice(ends[-1], None), ends[-1] + len(slopes)

    def predict(rows: plugin.Rows) -> Array:
        values: Array = rows.covariates @ slopes
        for group, chosen in rows.groups():
            values[chosen] += curves[group](rows.x[chosen])[:, 0]
        return values

    def jacobian(rows: plugin.Rows) -> Array:
        matrix = np.zeros((len(rows.x), width))
        matrix[:, shared] = rows.covariates
        for group, chosen in rows.groups():
            matrix[chosen, blocks[group]] = parts[group].kernel.spread(rows.x[chosen])
        return matrix

    def influence(rows: plugin.Data) -> Array:
        matrix = np.zeros((len(rows.x), width))
        for group, chosen in rows.groups():
            part, x, weights = parts[group], rows.x[chosen], rows.weights[chosen]
            matrix[chosen, blocks[group]] = shares = part.kernel.shares(x, weights)
            if len(slopes):
                left = rows.covariates[chosen] - part.kernel.between(part.covariates)(x)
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
            for index, term in enumerate(covariate_terms)
        ),
        edf=sum(part.trace + float(np.trace(inverse @ part.spent)) for part in parts),
        smoother=True,
        recommendable=False,
        details=[part.kernel for part in parts],
    )


def _invert(information: Array, sizes: Array) -> Array:
    if not len(sizes):
        return information
    scale = np.sqrt(np.outer(sizes, sizes))
    if not sizes.all() or np.linalg.eigvalsh(information / scale)[0] < REPEATS_X:
        raise plugin.NotApplicable("a covariate repeats what x, the groups or the other covariates already say")
    inverse: Array = np.linalg.inv(information / scale) / scale
    return inverse
