"""What the other periods would have given. It is worked out only when an interval, a sentence or a panel asks."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from curvewise import plugin
from curvewise_plugins._searching import split
from curvewise_plugins.periodic.cycle import Cycle, basis
from curvewise_plugins.periodic.fits import Fits
from curvewise_plugins.periodic.search import Optimum, frequency_limits, polish, shortlist, stands_out


@dataclass(frozen=True, eq=False)
class Survey:
    """Of one group."""

    data: plugin.Data
    cycles: Sequence[Cycle]
    group: int

    @property
    def cycle(self) -> Cycle:
        return self.cycles[self.group]

    @property
    def rows(self) -> plugin.Data:
        return self.data.by_group()[self.group]

    def bases(self, own: Cycle | None = None) -> list[plugin.Basis]:
        """Every group's basis with its period taken as known, and this group's cycle changed to `own`."""
        cycles = [own if own and group == self.group else cycle for group, cycle in enumerate(self.cycles)]
        return [basis(rows, cycle) for rows, cycle in zip(self.data.by_group(), cycles, strict=True)]

    def _fits(self) -> Fits:
        return Fits(split(self.data, self.bases())[self.group], [self.cycle.trend])

    def shares(self) -> tuple[plugin.Array, plugin.Array]:
        """Frequencies, and the share of the variation about the trend that one wave explains at each."""
        fits = self._fits()
        spectrum = fits.periodogram(*frequency_limits(self.rows))
        shares = spectrum.gains.astype(float) * (spectrum.scale / (fits.left + fits.floor))
        return spectrum.frequencies(np.arange(len(shares))), np.minimum(shares, 1)

    @cached_property
    def optima(self) -> list[Optimum]:
        """The fitted period's own, then those of the other high peaks, such as the aliases that a gap makes."""
        fits, limits = self._fits(), frequency_limits(self.rows)
        own, harmonics = self.cycle.frequency, self.cycle.harmonics
        peaks = shortlist(fits, fits.periodogram(*limits), 1)
        # A peak at a harmonic of the fitted cycle is part of it.
        is_apart = np.abs(peaks[:, None] - own * np.arange(1, harmonics + 1)).min(axis=1) > 0.5 / fits.span
        return [polish(fits, np.array([start]), limits, harmonics, harmonics) for start in (own, *peaks[is_apart])]

    def profile(self, rise: float) -> tuple[float, float]:
        """The span of every period that fits nearly as well. It is open when noise could have made the best one."""
        if not stands_out(self.cycle, self.rows.n):
            return 0.0, np.inf
        ends = []
        for optimum in self.optima:
            # Any of several separate peaks may come out on top by chance, so they are allowed twice the rise.
            spare = min(2 * rise - (optimum.sse - self.optima[0].sse), rise)
            if spare >= 0:
                reach = np.sqrt(2 * spare / optimum.curvature) if optimum.curvature > 0 else np.inf
                ends += [optimum.cycle.frequency - reach, optimum.cycle.frequency + reach]
        period = 1 / self.cycle.frequency
        return min(1 / max(ends), period), max(1 / min(ends), period) if min(ends) > 0 else np.inf
