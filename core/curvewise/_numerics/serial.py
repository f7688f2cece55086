"""Noise in which neighbouring rows are alike: ARMA(1, 1), fitted in the cosine transform of the series.

The transform all but diagonalises the noise's covariance, so a likelihood is a sum over bands of frequency, and one
matrix product tries every pair of parameters. Rows count as one step apart, however uneven their dates.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import sparse

from curvewise._contract.data import Array, Codes, Data
from curvewise._numerics.influence import Influence
from curvewise._numerics.sandwich import DegreesOfFreedom, penalty_share
from curvewise._numerics.spread import row_variances

# A longer series is pooled into about this many runs of neighbours, which keeps the cost of the search flat.
MOST_SLOTS = 8192
# Frequencies within this ratio of each other share a band.
BAND_RATIO = 1.1
GRID = 26
# In a series this long the fit takes too little from the residuals to hide their correlation.
LONG = 1000
# Near a random walk the approximate degrees of freedom fall towards 0, which overstates the doubt.
LEAST_DF = 2.0


@dataclass(frozen=True, eq=False)
class Timeline:
    """Each group's rows in order of time. A slot holds the rows of one moment or, in a long series, of several."""

    slot: Codes
    """Each row's slot, in order of group and time."""
    ends: Codes
    """Where each group's slots start, and where the last ones end."""

    @staticmethod
    def of(data: Data) -> "Timeline":
        order = slice(None) if data.is_sorted else data.order()
        x, group = data.x[order], data.group[order]
        moments = np.flatnonzero(np.r_[True, (x[1:] != x[:-1]) | (group[1:] != group[:-1])])
        firsts = np.searchsorted(group, np.arange(data.n_groups + 1))
        starts = np.union1d(moments[:: -(-len(moments) // MOST_SLOTS)], firsts)
        slot = np.empty(data.n, dtype=np.intp)
        slot[order] = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
        return Timeline(slot, np.searchsorted(starts, firsts))

    @property
    def length(self) -> int:
        return int(self.ends[-1])

    @cached_property
    def _sizes(self) -> Array:
        return np.sqrt(np.bincount(self.slot))

    @cached_property
    def _frequencies(self) -> Array:
        return np.concatenate([np.pi * np.arange(length) / length for length in np.diff(self.ends)])

    @cached_property
    def band(self) -> Codes:
        """Each wave's band. Band 0 holds the groups' means."""
        steps = np.floor(np.log(np.maximum(self._frequencies, 1e-9)) / np.log(BAND_RATIO))
        return np.unique(steps, return_inverse=True)[1]

    @cached_property
    def counts(self) -> Array:
        """The number of waves in each band, leaving out the means, which every fit takes for itself."""
        return self.by_band((self.band > 0).astype(float))

    def by_band(self, values: Array) -> Array:
        return np.bincount(self.band, values).astype(float)

    def waves(self, totals: Array) -> Array:
        """The orthonormal cosine transform of each slot's totals, along the first axis."""
        from scipy.fft import dct

        pooled = (totals.T / self._sizes).T
        return np.concatenate([dct(pooled[start:end], norm="ortho", axis=0) for start, end in pairwise(self.ends)])

    def power(self, residuals: Array) -> tuple[Array, float]:
        """The residuals' sum of squares in each band, and inside the slots."""
        power = self.by_band(self.waves(np.bincount(self.slot, residuals).astype(float)) ** 2)
        inside = max(float(residuals @ residuals - power.sum()), 0.0)
        return np.r_[0.0, power[1:]], inside

    def spectra(self, gaps: Array) -> Array:
        """The variance in each band, up to a factor, for each row of (1 − AR parameter, 1 + MA parameter)."""
        sines = self.by_band(4 * np.sin(self._frequencies / 2) ** 2) / np.bincount(self.band)
        slow, fast = gaps[:, :1], gaps[:, 1:]
        spectra: Array = (fast**2 + (1 - fast) * sines) / (slow**2 + (1 - slow) * sines)
        return spectra

    @cached_property
    def grid(self) -> Array:
        """White noise, then every pair with positive correlation, up to a memory as long as the series."""
        # The steps are finest near white noise, where a long series can tell small correlations apart.
        gaps = float(np.diff(self.ends).max()) ** -(np.linspace(0, 1, GRID) ** 1.5)
        return np.array([(1, 1), *((slow, fast) for slow in gaps[1:] for fast in (1.6, 1.3, *gaps) if fast > slow)])


@dataclass(frozen=True, eq=False)
class Arma:
    gaps: Array
    """1 − the AR parameter, and 1 + the MA parameter. A gap of 1 is a parameter that is not used."""
    score: float
    """Minus twice the log-likelihood, plus ln n for each parameter."""

    @property
    def is_white(self) -> bool:
        return bool((self.gaps == 1).all())


def fit_arma(timeline: Timeline, powers: Array, counts: Array, grid: Array) -> list[Arma]:
    """The best noise on the grid for each row of band powers."""
    spectra, n = timeline.spectra(grid), counts.sum()
    scores = n * np.log(np.maximum(powers @ (1 / spectra).T, 1e-300)) + np.log(spectra) @ counts
    scores += (grid != 1).sum(axis=1) * np.log(timeline.length)
    return [Arma(grid[row.argmin()], float(row.min())) for row in scores]


def effective_length(timeline: Timeline, noise: Arma) -> float:
    """How many independent rows would fix a group's mean as well as its series does."""
    spectrum = timeline.spectra(noise.gaps[None])[0]
    return float(spectrum[timeline.band].sum() / spectrum[0])


def slots_differ(timeline: Timeline, power: Array, inside: float) -> bool:
    """Whether rows that share a slot are alike, by a likelihood ratio that must earn ln n."""
    n_between, n_inside = timeline.counts.sum(), len(timeline.slot) - timeline.length
    between, n = power.sum(), n_between + n_inside
    # With no scatter inside the slots, their rows are copies, which is no sign of anything.
    if inside <= 1e-9 * between or between * n_inside <= inside * n_between:
        return False
    apart = n_between * np.log(between / n_between) + n_inside * np.log(inside / n_inside)
    return bool(n * np.log((between + inside) / n) - apart > np.log(n))


def is_serial(timeline: Timeline, residuals: Array) -> bool:
    power, inside = timeline.power(residuals)
    (noise,) = fit_arma(timeline, power[None], timeline.counts, timeline.grid)
    return not noise.is_white or slots_differ(timeline, power, inside)


def serial_sandwich(
    influence: Influence, timeline: Timeline, dispersion: float
) -> tuple[Array, DegreesOfFreedom] | None:
    """The middle of the sandwich and its degrees of freedom; None when the residuals do not call for it."""
    data = influence.data
    if dispersion <= 1e-20 * influence.weights @ influence.values**2 / data.n:  # the residuals are rounding
        return None
    spread = np.sqrt(row_variances(data, influence.residuals))
    residuals = influence.residuals / spread
    if timeline.length > LONG and not is_serial(timeline, residuals):
        return None
    pull, leverage, gram = _transformed(influence, timeline, spread)
    # REML, band by band: what the fit took from a wave is no evidence about the noise.
    left = (1 - leverage) ** (2 if influence.curve.smoother else 1)
    counts = timeline.by_band(left * (timeline.band > 0))
    if counts.sum() <= LEAST_DF:
        return None
    power, inside = timeline.power(residuals)
    (noise,) = fit_arma(timeline, power[None], counts, timeline.grid)
    if noise.is_white and not slots_differ(timeline, power, inside):
        return None
    gaps = _refine(timeline, power, counts, noise.gaps)
    spectrum = timeline.spectra(gaps[None])[0]
    variances = (spectrum * (power @ (1 / spectrum)) / counts.sum())[timeline.band]
    meat = (pull.T * variances) @ pull + dispersion * penalty_share(influence)
    if n_inside := data.n - timeline.length:
        meat += (gram - pull.T @ pull) * inside / n_inside

    # Satterthwaite: a variance estimate whose log has variance v is worth 2/v degrees of freedom.
    nudged = timeline.spectra(gaps * (1 + 1e-5 * np.eye(2)[gaps != 1]))
    rates = np.vstack([np.ones(len(spectrum)), np.log(nudged / spectrum) * 1e5])
    doubt = np.linalg.pinv((rates * counts) @ rates.T)

    def df_of(loadings: Array) -> Array:
        total = np.einsum("ij,ij->i", loadings @ meat, loadings)
        moves = ((loadings @ pull.T) ** 2 * variances) @ rates.T[timeline.band] / total[:, None]
        df: Array = np.fmax(1 / np.einsum("ij,ij->i", moves @ doubt, moves), LEAST_DF)
        return df

    return meat, df_of


def _transformed(influence: Influence, timeline: Timeline, spread: Array) -> tuple[Array, Array, Array]:
    """The pulls as waves, each wave's leverage, and the pulls' cross-products, all for noise of even spread."""
    width = influence.root.shape[1]
    pulls, responses = np.zeros((2, timeline.length, width))
    gram = np.zeros((width, width))
    for run, rows in influence.data.chunks():
        pull, response = influence.of(run)
        pull, response = pull * spread[run, None], response / spread[run, None]
        places = (timeline.slot[run], np.arange(rows.n))
        pool = sparse.csr_array((np.ones(rows.n), places), shape=(timeline.length, rows.n))
        pulls += pool @ pull
        responses += pool @ response
        gram += pull.T @ pull
    waves = timeline.waves(pulls)
    return waves, np.clip(np.einsum("ij,ij->i", waves, timeline.waves(responses)), 0, 1), gram


def _refine(timeline: Timeline, power: Array, counts: Array, gaps: Array) -> Array:
    """Search more finely around a point of the grid, moving only the parameters that it uses."""
    shortest = timeline.grid[:, 0].min()
    for reach in (0.4, 0.1, 0.025):
        factors = np.exp(np.linspace(-reach, reach, 9))
        slow, fast = (np.clip(gap * factors, shortest, 1.8) if gap != 1 else [1.0] for gap in gaps)
        grid = np.array([(each, other) for each in slow for other in fast])
        gaps = fit_arma(timeline, power[None], counts, grid)[0].gaps
    return gaps
