"""Whether some added columns explain a fit's residuals, allowing for uneven, clustered or serial noise."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import linalg, special

from curvewise._contract.data import Array, Codes

# A column of which less than this share is new to the model adds mostly noise to a test.
LEAST_NEW = 0.03
LEAST_DF = 4
HIGHEST_DEGREE = 9
# A column could be the group if it has few enough values, with enough rows for each.
MOST_LEVELS, LEAST_ROWS_PER_LEVEL = 12, 5
CORRELATIONS = np.r_[np.arange(0, 0.96, 0.05), 0.98]
# Drift that is measured with noise has a moving-average part.
MOVING_AVERAGES = (0.0, 0.25, 0.5, 0.7)


@dataclass(frozen=True, eq=False)
class Pattern:
    p_value: float = 1.0
    share: float = 0.0
    """Of the residuals' variance, beyond what chance would explain."""


@dataclass(frozen=True, eq=False)
class Probe:
    """Residuals, and the columns that were already fitted to them. All are multiplied by the root of the weights."""

    values: Array
    fitted_columns: Array
    cluster: Codes | None = None
    serial_odds: float = 0.0
    """The prior odds that the rows are a series whose noise is serially correlated."""

    @cached_property
    def known(self) -> Array:
        lengths = np.linalg.norm(self.fitted_columns, axis=0)
        basis: Array = linalg.orth(self.fitted_columns / np.where(lengths > 0, lengths, 1), rcond=1e-9)
        return basis

    @cached_property
    def residuals(self) -> Array:
        return without(self.values, self.known)

    @property
    def df(self) -> int:
        return len(self.values) - int(self.known.shape[1])

    @property
    def sse(self) -> float:
        return float(self.residuals @ self.residuals)

    def new(self, columns: Array) -> Array:
        """What each column in turn adds, as orthonormal columns. Those that add next to nothing are left out."""
        kept = np.empty((len(columns), 0))
        for column, rest in zip(columns.T, without(columns, self.known).T, strict=True):
            rest = without(rest, kept)
            if rest @ rest > LEAST_NEW * (column @ column) and kept.shape[1] < self.df // 3:
                kept = np.column_stack([kept, rest / np.linalg.norm(rest)])
        return kept

    def test(self, added: Array) -> Pattern:
        """The test of columns from `new`. It takes the more cautious of the F test and a sandwich test."""
        width = added.shape[1]
        if not width or self.df - width < LEAST_DF or not self.sse:
            return Pattern()
        left = without(self.residuals, added)
        share = 1 - (left @ left) / (self.df - width) / (self.sse / self.df)
        p_value = self._p_value(added)
        # The serial test costs more, and could only raise the p-value.
        if self.serial_odds and 0 < p_value < 0.1:
            p_value = max(p_value, self._serial_p_value(added, left))
        return Pattern(p_value, share)

    def best_of(self, choices: list[Array]) -> Pattern:
        """The clearest of several patterns, with its p-value raised for the search."""
        found = [self.test(added) for added in choices if added.shape[1]]
        best = min(found, key=lambda each: each.p_value, default=Pattern())
        share = max((each.share for each in found), default=0.0)
        return Pattern(min(1.0, best.p_value * max(len(found), 1)), share)

    def bends(self, added: Array) -> Pattern:
        """One bend, a few, or many: each is found best by a test of its own size."""
        return self.best_of([added[:, :width] for width in {min(most, added.shape[1]) for most in (1, 3, 8)}])

    def _serial_p_value(self, added: Array, left: Array) -> float:
        """The F test under ARMA(1, 1) noise, averaged over the settings that the restricted likelihood allows."""
        from scipy.signal import lfilter

        width, rhos = added.shape[1], np.unique(np.r_[CORRELATIONS, np.clip(neighbours(left)[0], 0, 0.999)])
        df, logliks, ratios = self.df - width, [], []
        for theta in MOVING_AVERAGES:
            # Undoing the moving average leaves AR(1) noise, whose whitened cross-products are quadratic in ρ.
            columns = lfilter([1], [1, -theta], np.column_stack([self.known, added, self.residuals]), axis=0)
            whole, inner, lagged = columns.T @ columns, columns[1:-1].T @ columns[1:-1], columns[1:].T @ columns[:-1]
            for rho in rhos[rhos > theta] if theta else rhos:
                gram = whole + rho**2 * inner - rho * (lagged + lagged.T)
                root = np.linalg.cholesky(gram + 1e-12 * np.diag(gram.diagonal()))
                logs = np.log(root.diagonal())
                logliks.append(np.log(1 - rho**2) / 2 - logs[:-1].sum() - df * logs[-1])
                ratios.append(np.sum(root[-1, -1 - width : -1] ** 2) / width / (root[-1, -1] ** 2 / df))
        logliks[0] += np.log(len(logliks) / self.serial_odds)  # the first setting is independent noise
        return float(special.softmax(logliks) @ special.fdtrc(width, df, np.array(ratios)))

    def _p_value(self, added: Array) -> float:
        width, effects = added.shape[1], added.T @ self.residuals
        left, df = self.residuals - added @ effects, self.df - width
        if left @ left <= 1e-20 * self.sse:
            return 0.0
        classical = special.fdtrc(width, df, effects @ effects / width / (left @ left / df))
        leverage = np.minimum((self.known**2).sum(axis=1) + (added**2).sum(axis=1), 0.9)
        scores, shrink = added * (left / (1 - leverage))[:, None], 1.0
        if self.cluster is not None:
            scores = pd.DataFrame(scores).groupby(self.cluster).sum().to_numpy()
            # Hotelling's T², since the covariance comes from few clusters.
            df = len(scores) - width - 1
            shrink = df / len(scores)
            if df < 2:
                return 1.0
        wald = effects @ np.linalg.pinv(scores.T @ scores, hermitian=True) @ effects
        return float(max(classical, special.fdtrc(width, df, shrink * wald / width)))


def without(values: Array, orthonormal: Array) -> Array:
    rest: Array = values - orthonormal @ (orthonormal.T @ values)
    return rest


def ranks(values: Array, group: Codes | None = None) -> Array:
    """Each value's place among its group's, from −1 to 1. Rounding does not break a tie."""
    series = pd.Series(np.round((values - values.min()) / (np.ptp(values) or 1), 11))
    grouped = series.groupby(np.zeros(len(values)) if group is None else group)
    places: Array = (2 * (grouped.rank() - 0.5) / grouped.transform("size") - 1).to_numpy()
    return places


def wiggles(places: Array, degree: int = HIGHEST_DEGREE) -> Array:
    """Ever more wiggly functions of a rank, from a straight line on."""
    return np.asarray(np.polynomial.legendre.legvander(places, degree)[:, 1:], dtype=float)


def indicators(codes: Codes) -> Array:
    return np.asarray(codes[:, None] == np.unique(codes), dtype=float)


def neighbours(values: Array, paired: Array | float = 1.0) -> tuple[float, float]:
    """The correlation of each value with the next, and its one-sided p-value, which holds under uneven noise too."""
    products = values[1:] * values[:-1] * paired
    if not products.any():
        return 0.0, 1.0
    squares = (values[1:] ** 2 + values[:-1] ** 2) / 2 * paired
    return float(products.sum() / squares.sum()), float(special.ndtr(-products.sum() / np.linalg.norm(products)))


def group_indicators(values: pd.Series) -> Array | None:
    """For a column that could be the group."""
    codes, levels = pd.factorize(values, use_na_sentinel=False)
    is_group = 2 <= len(levels) <= MOST_LEVELS and np.median(np.bincount(codes)) >= LEAST_ROWS_PER_LEVEL
    return indicators(codes) if is_group else None
