"""How much of y one sine wave explains, at every frequency at once.

Rows are moved to the nearest point of a fine even grid, and two FFTs then give the least-squares periodogram of that
grid exactly (Zechmeister and Kürster, 2009). It only has to shortlist: its peaks are polished on the true x.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from curvewise.plugin import Array

Spectrum = NDArray[np.complex64]

# Frequencies for each independent one, and grid points in the fastest cycle. The finer pair loses under 10% of a peak.
FINE, COARSE = (5, 8), (3, 4)
MOST_FINE_CYCLES = 4_000
# Where the rows see a wave's sine or its cosine this faintly, that half is left out and not magnified.
FAINT = 0.01
# More rows than this are taken to fall evenly over the phases of a wave, which saves one of the FFTs.
MANY_ROWS = 50_000


@dataclass(frozen=True, eq=False)
class Periodogram:
    frequencies: Array
    gains: Array
    """The fall in the weighted sum of squares."""

    def peaks(self, most: int) -> tuple[Array, Array]:
        """The frequencies and heights of the highest peaks, from a parabola through the three points at each."""
        around = np.concatenate([[-1.0], self.gains, [-1.0]])
        at = np.flatnonzero((self.gains > around[:-2]) & (self.gains >= around[2:]))
        if len(at) > 4 * most:
            at = at[np.argpartition(-self.gains[at], 4 * most)[: 4 * most]]
        before, height, after = around[at], around[at + 1], around[at + 2]
        shift = np.where((before < 0) | (after < 0), 0, (after - before) / (2 * (2 * height - before - after)))
        heights = height + shift * (after - before) / 4
        best = np.argsort(-heights)[:most]
        return np.interp(at + shift, np.arange(len(self.gains)), self.frequencies)[best], heights[best]

    def at(self, frequencies: Array) -> Array:
        return np.interp(frequencies, self.frequencies, self.gains, left=0, right=0)


def periodogram(x: Array, residuals: Array, weights: Array, slowest: float, fastest: float) -> Periodogram:
    """For sorted x, and residuals whose weighted mean is zero."""
    cycles = (x[-1] - x[0]) * fastest
    oversampling, per_cycle = FINE if cycles <= MOST_FINE_CYCLES else COARSE
    step = 1 / (fastest * per_cycle)
    size = 2 * fft.next_fast_len(int(oversampling * per_cycle * max(cycles, 4) / 2) + 1, real=True)
    cells = np.rint((x - x[0]) / step).astype(np.int32)
    first, last = int(slowest * size * step), size // per_cycle + 1
    total = weights.sum()
    scale = np.sqrt(weights @ (residuals * residuals) / total) or 1.0

    def transform(values: Array) -> Spectrum:
        spectrum: Spectrum = fft.rfft(np.bincount(cells, values).astype(np.float32), size)
        return spectrum

    wave = transform(weights * residuals / (scale * total))[first:last].copy()  # which frees the rest
    if len(x) > MANY_ROWS:
        explained = 2 * np.abs(wave) ** 2
    else:
        window = transform(weights / total)
        explained = _least_squares(wave, window[first:last], window[2 * first : 2 * last : 2])
    frequencies = np.linspace(first / (size * step), (last - 1) / (size * step), last - first)
    gains = np.multiply(explained, scale * scale * total, dtype=float)
    return Periodogram(frequencies.clip(slowest, fastest, out=frequencies), gains)


def _least_squares(wave: Spectrum, mean: Spectrum, doubled: Spectrum) -> NDArray[np.float32]:
    """From the transforms of the residuals, and of the weights at each frequency and at twice it."""
    # With the mean taken out, the wave's cosine and sine have variances (spread ± |lopsided|)/2 along their own axes.
    lopsided = doubled - mean * mean
    spread, imbalance = 1 - np.abs(mean) ** 2, np.abs(lopsided)
    power = np.abs(wave) ** 2
    tilt = (wave * wave * lopsided.conj()).real / np.maximum(imbalance, 1e-20)
    along = (power + tilt) / np.maximum(spread + imbalance, FAINT)
    explained: NDArray[np.float32] = np.maximum(along + (power - tilt) / np.maximum(spread - imbalance, FAINT), 0)
    return explained
