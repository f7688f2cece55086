"""How much of y one sine wave explains, at every frequency at once.

Rows are moved to the nearest point of a fine even grid, and two FFTs then give the least-squares periodogram of that
grid exactly (Zechmeister and Kürster, 2009). It only has to shortlist: its peaks are polished on the true x.
"""

import math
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
        neighbours = self.frequencies[at + np.sign(shift).astype(int)]
        return (self.frequencies[at] + np.abs(shift) * (neighbours - self.frequencies[at]))[best], heights[best]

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

    def gridded(values: Array) -> NDArray[np.float32]:
        return np.bincount(cells, values).astype(np.float32)

    wave = gridded(weights * residuals * (1 / (scale * total)))
    if len(x) > MANY_ROWS:
        explained = 2 * _power(wave, size, last)[first:]
    else:
        window = fft.rfft(gridded(weights / total), size)
        explained = _least_squares(fft.rfft(wave, size)[first:last], window[first:last], window[::2][first:last])
    frequencies = np.linspace(first / (size * step), (last - 1) / (size * step), last - first)
    gains = np.multiply(explained, scale * scale * total, dtype=float)
    return Periodogram(frequencies.clip(slowest, fastest, out=frequencies), gains)


def _power(values: NDArray[np.float32], size: int, count: int) -> NDArray[np.float32]:
    """The first `count` of |rfft(values, size)|², by many short transforms that stay in the cache (Bailey, 1990)."""
    divisors = np.arange(2, math.isqrt(size) + 1, 2)
    height = int(divisors[size % divisors == 0][-1])
    width = size // height
    down = fft.rfft(np.pad(values, (0, -len(values) % width)).reshape(-1, width), height, axis=0)
    turn = step = np.exp(-2j * np.pi / size * np.arange(width))
    for row in down[1:]:
        row *= turn.astype(np.complex64)
        turn = turn * step
    across, columns = fft.fft(down, overwrite_x=True), -(-count // height)
    # The rows that a real transform leaves out mirror the others.
    power: NDArray[np.float32] = np.abs(np.vstack([across[:, :columns], across[-2:0:-1, : -columns - 1 : -1]])) ** 2
    return power.T.ravel()[:count]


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
