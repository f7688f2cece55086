"""A smooth that joins up with itself, on pyGAM's cyclic term."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np

from curvewise import plugin
from curvewise.plugin import Array

# Days of the week, months, hours, weeks, minutes, degrees and days of the year.
COUNTED_CYCLES = (7, 12, 24, 52, 60, 360, 365, 366)


def cyclic_smooth(data: plugin.Data, period: float | None, smooth: list[int]) -> plugin.Curve:
    low, high = data.x_range
    period = period or _own_period(data)
    if high - low > period:
        rows = plugin.real_rows(data)
        # Rounded, so that the same moment in two cycles is one x.
        data = replace(rows, x=low + np.round((rows.x - low) / period, 9) % 1 * period)
    curve = plugin.penalised_smooth(data, term=partial(cyclic_term, low, period), smooth=smooth)
    return replace(curve, period=period)


def _own_period(data: plugin.Data) -> float:
    """The range of x or, where x counts through a familiar cycle, one more: December is not January."""
    low, high = data.x_range
    if low in (0, 1) and high - low + 1 in COUNTED_CYCLES and not data.x_is_date:
        x = plugin.real_rows(data).x
        if (x == x.round()).all():
            return high - low + 1
    return high - low


def cyclic_term(start: float, period: float, values: Array, counts: Array, size: int) -> plugin.Smooth:
    """Evenly spaced splines round the cycle, wherever the rows may lie in it."""
    from pygam import s

    splines = s(0, n_splines=size, basis="cp", edge_knots=[0.0, 1.0])

    def mixed(mixes: Array) -> Callable[[Array], Array]:
        return lambda x: splines.build_columns(((x - start) / period % 1)[:, None]) @ mixes

    return plugin.Smooth(mixed, 1, start + period * np.arange(size + 1) / size, _mixes(size))


@cache
def _mixes(size: int) -> Array:
    """The constant, then the mixes of splines on which pyGAM's penalty is a plain sum of squares."""
    from pygam import s

    # Its own periodic penalty charges for a constant, so its ordinary one is wrapped round the cycle.
    wrap = np.eye(size)[np.arange(size + 2) % size]
    sizes, directions = np.linalg.eigh(wrap.T @ s(0, n_splines=size + 2, lam=1).build_penalties().toarray() @ wrap)
    return np.column_stack([np.ones(size), directions[:, 1:] / np.sqrt(sizes[1:])])
