"""A fit's residuals in the forms that the checks and their charts share."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, wraps
from typing import TypeVar

import numpy as np
import pandas as pd

from curvewise._analysis.checks.finding import ALPHA, Finding, skipped
from curvewise._analysis.checks.patterns import Pattern, Probe, indicators, neighbours, ranks, wiggles, without
from curvewise._analysis.fit import Fit
from curvewise._analysis.structure import is_calendar, is_time_like, repeated_unit
from curvewise._contract.data import Array, Codes, Data
from curvewise._numerics.influence import Influence

Result = TypeVar("Result")

# Any fault that is large enough to report is plain in this many rows. Checks that name rows still see them all.
MOST_ROWS = 20_000
LEAST_DF = 6
# With fewer units than this, a test that takes them as clusters could find nothing.
LEAST_UNITS = 10
# Residuals below this share of y's spread are rounding, or a solver's tolerance.
EXACT = 1e-7
# A pattern must hold this share of the residuals' variance to matter. A yes/no row is mostly noise, so it needs less.
LEAST_SHARE, LEAST_YES_NO_SHARE = 0.01, 0.003
# When a missed pattern holds this share of the residuals' variance, what is left says little about the noise.
SWAMPED = 0.9


def once_per_fit(compute: Callable[[Fit], Result]) -> Callable[[Fit], Result]:
    """Keep the result on the fit, as `cached_property` would, so that it lasts exactly as long."""

    @wraps(compute)
    def cached(fit: Fit) -> Result:
        key = f"{compute.__module__}.{compute.__name__}"
        if key not in vars(fit):
            vars(fit)[key] = compute(fit)
        result: Result = vars(fit)[key]
        return result

    return cached


@dataclass(frozen=True, eq=False)
class Residuals:
    """Arrays follow `rows` unless their name starts with `all_`."""

    fit: Fit

    @cached_property
    def all_in_order(self) -> Codes:
        return self.fit.data.order()

    @cached_property
    def rows(self) -> Codes:
        """The rows that are tested, by group and x."""
        order = self.all_in_order
        if len(order) <= MOST_ROWS:
            return order
        return order[np.sort(np.random.default_rng(0).choice(len(order), MOST_ROWS, replace=False))]

    @cached_property
    def data(self) -> Data:
        return self.fit.data.take(self.rows)

    @cached_property
    def cluster(self) -> Codes | None:
        """The declared units or, failing those, a column of many that the user has not noticed."""
        sample = self.fit.sample
        if sample.cluster is not None:
            return sample.cluster[self.rows]
        if self.unit is None:
            return None
        codes, units = pd.factorize(self.column(self.unit), use_na_sentinel=False)
        return codes if len(units) >= LEAST_UNITS else None

    def column(self, name: str) -> pd.Series:
        """Any column of the user's table, at the tested rows."""
        sample = self.fit.sample
        return sample.table[name].iloc[sample.positions[self.rows]]

    @cached_property
    def unit(self) -> str | None:
        """An unused column that looks like a repeated unit."""
        return None if self.is_exact else repeated_unit(self.fit)

    @cached_property
    def is_time_like(self) -> bool:
        return is_time_like(self.fit.sample)

    @cached_property
    def serial_odds(self) -> float:
        """Dates and years often drift. Other even steps are more often a designed experiment."""
        if not self.is_time_like or self.cluster is not None:
            return 0.0
        return 1.0 if is_calendar(self.fit.sample) else 0.05

    @cached_property
    def all_values(self) -> Array:
        """Weighted residuals on the model's scale, at their full size even if the fit resisted outliers."""
        fit = self.fit
        if fit.curve.temper:
            return Influence(replace(fit.curve, temper=None), fit.data, fit.values).residuals
        return fit.influence.residuals

    @cached_property
    def values(self) -> Array:
        return self.all_values[self.rows]

    @cached_property
    def root_weights(self) -> Array:
        return np.sqrt(self.fit.influence.weights[self.rows])

    @cached_property
    def means(self) -> Array:
        return self.fit.scale.mean(self.fit.values[self.rows])

    @cached_property
    def x_ranks(self) -> Array:
        return ranks(self.data.x, self.data.group)

    @cached_property
    def is_exact(self) -> bool:
        working = self.fit.values[self.rows] + self.values / self.root_weights
        return bool(np.abs(self.values / self.root_weights).max() <= EXACT * np.ptp(working))

    def weighted(self, columns: Array) -> Array:
        product: Array = columns * self.root_weights[:, None]
        return product

    def probe_of(self, values: Array, columns: Array) -> Probe:
        return Probe(values, self.weighted(columns), self.cluster, self.serial_odds)

    @cached_property
    def probe(self) -> Probe:
        """A smoother does not use its columns in full, so like a black box it is credited with none of its own."""
        fit, columns = self.fit, np.hstack([indicators(self.data.group), self.data.covariates])
        if not fit.is_black_box and not fit.curve.smoother:
            columns = np.nan_to_num(fit.curve.jacobian(self.data), posinf=0, neginf=0)  # type: ignore[misc]
        return self.probe_of(self.values, columns)

    def matters(self, pattern: Pattern) -> bool:
        return pattern.p_value < ALPHA and pattern.share > (LEAST_YES_NO_SHARE if self.data.is_yes_no else LEAST_SHARE)

    @cached_property
    def _bends(self) -> tuple[Array, Array]:
        """Shapes along x that the model lacks: those common to all groups, and each group's first."""
        columns, group = self.weighted(wiggles(self.x_ranks)), self.data.group
        shared = self.probe.new(columns)
        if self.data.n_groups == 1:
            return shared, shared[:, :0]
        own = [self.probe.new(columns[:, :5] * (group == code)[:, None])[:, :1] for code in np.unique(group)]
        return shared, self.probe.new(np.hstack(own))

    @cached_property
    def bend(self) -> Pattern:
        shared, own = self._bends
        common, separate = self.probe.bends(shared), self.probe.test(own)
        p_value = min(common.p_value, separate.p_value) * (2 if own.shape[1] else 1)
        return Pattern(min(p_value, 1), max(common.share, separate.share))

    @cached_property
    def noise(self) -> Array:
        """The residuals less any clear bend, so that a wrong curve is not also reported as wrong scatter."""
        if not self.matters(self.bend):
            return self.values
        return without(self.probe.residuals, self.probe.new(np.hstack(self._bends)))

    @cached_property
    def redundancy(self) -> float:
        """How many rows it takes to learn as much about the scatter's size and shape as one independent row gives."""
        noise = self.noise - self.noise.mean()
        if self.cluster is not None:
            by_unit = pd.Series(noise).groupby(self.cluster)
            pairs = float((by_unit.size() * (by_unit.size() - 1)).sum())
            within = ((by_unit.sum() ** 2).sum() - noise @ noise) / max(pairs, 1) / np.mean(noise**2)
            return float(1 + pairs / len(noise) * np.clip(within, 0, 1) ** 2)
        rho = np.clip(neighbours(noise)[0], 0, 0.98) if self.is_time_like else 0.0
        return float((1 + rho**2) / (1 - rho**2))

    @property
    def no_pattern_to_test(self) -> Finding | None:
        if self.is_exact:
            return skipped("The curve passes through every row, so there are no residuals to examine.")
        if self.fit.data.n - (self.fit.curve.edf or 1) < LEAST_DF:
            return skipped("There are too few rows to tell.")
        return None

    @property
    def no_scatter_to_test(self) -> Finding | None:
        if self.no_pattern_to_test is None and self.matters(self.bend) and self.bend.share > SWAMPED:
            return skipped("The residuals are nearly all a pattern that the curve misses. Mend the curve first.")
        return self.no_pattern_to_test


@once_per_fit
def residuals_of(fit: Fit) -> Residuals:
    return Residuals(fit)
