"""How much of y one sine wave explains, at every frequency at once.

Rows are moved to the nearest point of a fine even grid, and two FFTs then give the least-squares periodogram of that
grid exactly (Zechmeister and Kürster, 2009). It only has to shortlist: its peaks are polished on the true x.
"""

import math
from dataclasses import dataclass
from typing import Any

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
    first: float
    spacing: float
    limits: tuple[float, float]
    gains: NDArray[np.float32]
    """At each frequency from the `first`, the fall in the weighted sum of squares, in units of `scale`."""
    scale: float

    def frequencies(self, positions: NDArray[Any]) -> Array:
        return np.asarray(self.first + self.spacing * positions).clip(*self.limits)

    def peaks(self, most: int) -> tuple[Array, Array]:
        """The frequencies and heights of the highest peaks, from a parabola through the three points at each."""
        around = np.concatenate([[-1], self.gains, [-1]], dtype=np.float32)
        at = np.flatnonzero((self.gains > around[:-2]) & (self.gains >= around[2:]))
        if len(at) > 4 * most:
            at = at[np.argpartition(-self.gains[at], 4 * most)[: 4 * most]]
        before, height, after = around[[at, at + 1, at + 2]].astype(float)
        shift = np.where((before < 0) | (after < 0), 0, (after - before) / (2 * (2 * height - before - after)))
        heights = height + shift * (after - before) / 4
        best = np.argsort(-heights)[:most]
        return self.frequencies((at + shift)[best]), heights[best] * self.scale

    def at(self, frequencies: Array) -> Array:
        """The gain at the nearest frequency, or 0 outside them all."""
        nearest = np.rint((frequencies - self.first) / self.spacing).astype(np.intp)
        is_inside = (nearest >= 0) & (nearest < len(self.gains))
        return np.where(is_inside, self.gains.take(nearest, mode="clip").astype(float) * self.scale, 0.0)


def periodogram(x: Array, residuals: Array, weights: Array, slowest: float, fastest: float) -> Periodogram:
    """For sorted x, and residuals whose weighted mean is zero."""
    cycles = (x[-1] - x[0]) * fastest
    oversampling, per_cycle = FINE if cycles <= MOST_FINE_CYCLES else COARSE
    step = 1 / (fastest * per_cycle)
    size = 2 * fft.next_fast_len(int(oversampling * per_cycle * max(cycles, 4) / 2) + 1, real=True)
    first, last = int(slowest * size * step), size // per_cycle + 1
    total = weights.sum()
    spread = np.sqrt((weights * residuals) @ residuals / total) or 1.0

    def gridded(values: Array, divisor: float) -> NDArray[np.float32]:
        grid, cells = np.zeros(size, np.float32), ((x - x[0]) / step + 0.5).astype(np.intp)
        np.add.at(grid, cells, np.divide(values, divisor, out=np.empty(len(x), np.float32)))
        return grid

    wave = gridded(weights * residuals, spread * total)
    if len(x) > MANY_ROWS:
        gains, scale = _power(wave, last)[first:], 2.0
    else:
        window = fft.rfft(gridded(weights, total))
        gains, scale = _least_squares(fft.rfft(wave)[first:last], window[first:last], window[::2][first:last]), 1.0
    return Periodogram(first / (size * step), 1 / (size * step), (slowest, fastest), gains, scale * spread**2 * total)


def _power(values: NDArray[np.float32], count: int) -> NDArray[np.float32]:
    """The first `count` of |rfft(values)|², by many short transforms that stay in the cache (Bailey, 1990)."""
    divisors = np.arange(2, math.isqrt(len(values)) + 1, 2)
    height = int(divisors[len(values) % divisors == 0][-1])
    down = fft.rfft(values.reshape(height, -1), axis=0)
    turn = step = np.exp(-2j * np.pi / len(values) * np.arange(down.shape[1]))
    for row in down[1:]:
        row *= turn.astype(np.complex64)
        turn = turn * step
    across, columns = fft.fft(down, overwrite_x=True), -(-count // height)
    # The rows that a real transform leaves out mirror the others.
    power = np.empty((columns, height), np.float32)
    np.abs(across[:, :columns].T, out=power[:, : len(across)])
    np.abs(across[-2:0:-1, : -columns - 1 : -1].T, out=power[:, len(across) :])
    power *= power
    return power.ravel()[:count]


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
