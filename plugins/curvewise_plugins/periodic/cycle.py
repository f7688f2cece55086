"""The curve: a polynomial trend, plus a wave and its harmonics."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from curvewise import plugin
from curvewise.plugin import Array

Complex = NDArray[np.complex128]

# Rows that fall at only two opposite phases of a harmonic, as quarters do of a half-year, show one of its two parts.
TWO_PHASES = 0.95
PEAK_GRID = 512


@dataclass(frozen=True)
class Cycle:
    """What the search decides. With no harmonics it is the trend alone."""

    frequency: float
    harmonics: int
    trend: int
    strength: float = 0.0
    """How far it lowers −2·log-likelihood below the trend's alone."""


def waves(turns: Array, harmonics: int) -> Complex:
    """cos + i·sin of each harmonic, along a new first axis, after so many turns of the cycle."""
    found = np.empty((harmonics, *turns.shape), complex)
    if harmonics:
        # The half-angle formulas: one tangent is several times quicker than a sine and a cosine.
        tangent = np.tan(np.pi * (turns - np.rint(turns)))
        twice_cos_squared = 2 / (1 + tangent * tangent)
        found[0].real, found[0].imag = twice_cos_squared - 1, twice_cos_squared * tangent
    for harmonic in range(1, harmonics):
        np.multiply(found[harmonic - 1], found[0], out=found[harmonic])
    return found


def basis(rows: plugin.Data, cycle: Cycle, profile: plugin.Profile | None = None) -> plugin.Basis:
    """The columns for one group. A `profile` comes with a period that was searched."""
    low, high = rows.x_range
    centre, half = (low + high) / 2, (high - low) / 2 or 1.0
    period, powers = 1 / cycle.frequency, cycle.trend + 1
    start = phase_origin(low, period, searched=profile is not None)
    visible = _visible_parts(rows, cycle, start)

    def columns(x: Array) -> Array:
        pairs = [
            part for wave in waves((x - start) * cycle.frequency, cycle.harmonics) for part in (wave.real, wave.imag)
        ]
        trend = [((x - centre) / half) ** power for power in range(1, powers)]
        return plugin.columns(np.ones(len(x)), *trend, *(pairs if visible is None else visible.T @ pairs))

    parts = np.eye(2 * cycle.harmonics) if visible is None else visible
    to_terms = np.zeros((powers + len(parts), powers + parts.shape[1]))
    to_terms[0, 0], to_terms[powers:, powers:] = 1, parts
    for power in range(1, powers):
        to_terms[: power + 1, power] = np.convolve(to_terms[:power, power - 1], [-centre / half, 1 / half])

    def sensitivity(x: Array, solved: Array) -> Array:
        turns = (x - start) * cycle.frequency
        return height(amplitudes(parts @ solved[powers:]), turns, derivative=1) * turns / -period

    named = dict([("intercept", "1"), ("x", "x"), ("x^2", "x^2"), ("x^3", "x^3")][:powers])
    since = f"(x - {start!r})".replace("- -", "+ ") if profile and start else "x"
    for harmonic in range(1, cycle.harmonics + 1):
        named |= {f"{part}_{harmonic}": f"{part}({2 * harmonic}*pi*{since}/{period!r})" for part in ("cos", "sin")}
    # A lone wave that the rows meet only at its tops and bottoms does not move with its period, to first order.
    moves = None if parts.shape[1] == 1 else sensitivity
    searched = [plugin.Searched("period", period, sensitivity=moves, profile=profile)] if profile else []
    return plugin.Basis(columns, list(named), to_terms=to_terms, expressions=list(named.values()), searched=searched)


def phase_origin(low: float, period: float, searched: bool) -> float:
    """Where the cosines peak: in step with x = 0 or, since a searched period would blur that, at the first row."""
    return low if searched else float(period * np.floor(low / period))


def _visible_parts(rows: plugin.Data, cycle: Cycle, start: float) -> Array | None:
    """From solved coefficients to each harmonic's cosine and sine, if the rows show only one mix of some pair."""
    low, high = rows.x_range
    if (high - low) * cycle.frequency < 1 or not cycle.harmonics:
        return None
    each = waves((_sample(rows) - start) * cycle.frequency, cycle.harmonics)
    lopsided = (each * each).mean(axis=1)
    if np.abs(lopsided).max() < TWO_PHASES:
        return None
    unit, columns = np.eye(2 * cycle.harmonics), []
    for cos, sin, mean in zip(unit[::2], unit[1::2], lopsided, strict=True):
        angle = np.angle(mean) / 2
        columns += [cos, sin] if abs(mean) < TWO_PHASES else [np.cos(angle) * cos + np.sin(angle) * sin]
    return np.array(columns).T


def _sample(rows: plugin.Data) -> Array:
    """Enough x values to show which phases occur. The golden ratio spreads them, where a stride could alias."""
    x = rows.sorted().x
    return x if len(x) <= 4096 else x[(np.arange(4096) * 0.6180339887498949 % 1 * len(x)).astype(np.intp)]


def amplitudes(cos_and_sin: Array) -> Complex:
    """Each harmonic's pair of coefficients as one number, whose size is its amplitude."""
    return cos_and_sin[::2] - 1j * cos_and_sin[1::2]


def main_harmonic(of: Complex) -> int:
    """The one that the eye sees: the first, unless a third or higher holds most of the cycle."""
    powers = np.abs(of) ** 2
    strongest = int(powers.argmax()) + 1
    return strongest if strongest >= 3 and powers.max() > powers.sum() / 2 else 1


def height(of: Complex, turns: Array, derivative: int = 0) -> Array:
    """The cycle about its trend, or a derivative of it by the turns."""
    rates = (2j * np.pi * np.arange(1, len(of) + 1)) ** derivative
    return ((of * rates) @ waves(turns, len(of))).real


def peak(of: Complex) -> tuple[float, Array]:
    """The share of a turn at which the cycle is highest, and how that moves with each cosine and sine."""
    rates = 2j * np.pi * np.arange(1, len(of) + 1)
    turn = np.fft.irfft([0, *of], PEAK_GRID).argmax() / PEAK_GRID
    for _ in range(2):
        slopes = of * rates * np.exp(rates * turn)
        curvature = (slopes @ rates).real or -np.finfo(float).eps
        turn -= slopes.sum().real / curvature
    return float(turn), (rates * np.exp(rates * turn)).view(float) / -curvature
