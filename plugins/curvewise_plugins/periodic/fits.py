"""Sums of squares for many frequencies, trends and numbers of harmonics at once, from one set of cross-products."""

from collections.abc import Sequence

import numpy as np
from scipy import linalg

from curvewise import plugin
from curvewise.plugin import Array
from curvewise_plugins._searching import Series
from curvewise_plugins.periodic.cycle import waves
from curvewise_plugins.periodic.periodogram import Periodogram, periodogram

# A term is not chosen when the others can make all but this share of a wave: the rows cannot tell them apart.
DISTINCT = 0.05
# The share of a sum of squares that is lost to rounding in its cross-products.
ROUNDING = 1e-10
CELLS_AT_ONCE = 16_384


class Fits:
    """One group's rows, with the covariates and the highest of some `trends` taken out of y."""

    def __init__(self, series: Series, trends: Sequence[int]) -> None:
        self.series, self.trends, self.n = series, np.array(trends), series.rows.n
        low, high = series.rows.x_range
        self.span, self.x, self.root = high - low, series.x - (low + high) / 2, series.root
        powers = np.vander(self.x / (self.span or 1), max(trends) + 1, increasing=True)
        self.n_base = series.rows.covariates.shape[1] + powers.shape[1]
        own = plugin.columns(*series.rows.covariates.T, *powers.T, series.y - series.y[0]) * self.root[:, None]
        others = np.insert(series.elsewhere, [-1] * powers.shape[1], 0, axis=1)
        matrix = np.concatenate([own, others]) if len(others) else own
        if len(matrix) < matrix.shape[1]:
            raise plugin.NotApplicable("there are too few rows for a cycle and these other terms")
        # Columns at right angles, with the trend's last, let each degree be read from the same cross-products.
        axes, triangle = linalg.qr(matrix, overwrite_a=True, mode="economic", check_finite=False)
        axes[:, -1] *= triangle[-1, -1]
        self.axes, self.residuals, self.explained = axes.T, axes[:, -1], triangle[:-1, -1]
        self.left = float(triangle[-1, -1] ** 2)
        self.floor = ROUNDING * (self.left + ROUNDING * float(self.explained @ self.explained)) + 1e-300

    def periodogram(self, slowest: float, fastest: float) -> Periodogram:
        weights = self.series.weights
        residuals = self.residuals[: len(self.x)] / np.where(weights > 0, self.root, 1)
        return periodogram(self.series.x, residuals, weights, slowest, fastest)

    def table(self, frequencies: Array, harmonics: int) -> tuple[Array, Array]:
        """By frequency, trend and number of harmonics: the sum of squares, and how distinct the last harmonic is."""
        width, run = 2 * harmonics, max(CELLS_AT_ONCE // len(frequencies), 1)
        own, cross = np.zeros((len(frequencies), width, width)), np.zeros((len(frequencies), width, len(self.axes)))
        for start in range(0, len(self.x), run):
            rows = slice(start, min(start + run, len(self.x)))
            each = waves(np.outer(frequencies, self.x[rows]), harmonics).transpose(1, 0, 2)
            columns = np.empty((len(frequencies), width, each.shape[2]))
            np.multiply(each.real, self.root[rows], out=columns[:, ::2])
            np.multiply(each.imag, self.root[rows], out=columns[:, 1::2])
            own += columns @ columns.transpose(0, 2, 1)
            cross += columns @ self.axes[:, rows].T
        used = np.arange(self.n_base) < (self.n_base - self.trends.max() + self.trends)[:, None]
        removed, unused = cross[:, None, :, :-1] * used[:, None], self.explained * ~used
        total, half = self.left + (unused * unused).sum(axis=1), float(self.series.weights.sum()) / 2
        # With y as a last column, Cholesky's last row holds what each column gains after those before it.
        matrix = np.empty((len(frequencies), len(self.trends), width + 1, width + 1))
        matrix[..., :-1, :-1] = own[:, None] - removed @ removed.swapaxes(2, 3) + ROUNDING * half * np.eye(width)
        matrix[..., -1, :-1] = matrix[..., :-1, -1] = cross[:, None, :, -1] + unused @ cross[..., :-1].swapaxes(1, 2)
        matrix[..., -1, -1] = 2 * total + self.floor
        lower = np.linalg.cholesky(matrix)
        sse = total[:, None] - (lower[..., -1, :-1] ** 2).cumsum(axis=2)[..., 1::2]
        pivots = lower.diagonal(axis1=2, axis2=3)[..., :-1] ** 2 / half
        return np.maximum(sse, 0) + self.series.hidden, np.maximum(pivots[..., ::2], pivots[..., 1::2])

    def bic(self, sse: Array, distinct: Array, fewest: int) -> Array:
        """Terms beyond the `fewest` harmonics and the lowest trend must be distinct, and have three rows each."""
        harmonics = np.arange(1, sse.shape[2] + 1)
        size = 2 * harmonics + self.trends[:, None] + 1
        barred = np.logical_or.accumulate((distinct < DISTINCT) & (harmonics > fewest), axis=2)
        barred[:, 1:] |= distinct[:, 1:, :1] < DISTINCT
        # A straight trend is always on offer, since leaving out a real one bends the whole fit.
        barred |= (harmonics < fewest) | (size > max(self.n / 3, size[0, fewest - 1] + 1))
        return np.where(barred, np.inf, self.n * np.log(sse + self.floor) + size * np.log(self.n))

    def strength(self, sse: float) -> float:
        return float(self.n * np.log((self.left + self.series.hidden + self.floor) / (sse + self.floor)))
