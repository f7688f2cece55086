"""The rows that every model of an analysis shares, with a record of those left out."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from curvewise._contract.data import Array, Codes, Data, Rows, Selection
from curvewise._contract.errors import CurvewiseError
from curvewise._data.columns import as_days
from curvewise._data.covariates import Term, held_at
from curvewise._data.spec import Spec
from curvewise._data.words import Words

# A gap is wide when it takes this share of the range, and this many times the usual spacing.
GAP_SHARE, GAP_SPACINGS = 0.2, 4


@dataclass(frozen=True, eq=False)
class LeftOut:
    reason: str
    """Follows a count of rows: "with no value for dose"."""
    positions: Codes
    points: pd.DataFrame | None = None
    """The x, y and group of rows that a chart should still draw."""


@dataclass(frozen=True, eq=False)
class Sample:
    spec: Spec
    table: pd.DataFrame
    """The user's whole table."""
    positions: Codes
    """Where each row of `data` stands in the table."""
    data: Data
    groups: Sequence[Any]
    """The group that each code stands for; [None] when there are no groups."""
    terms: Sequence[Term]
    """What each covariate column stands for."""
    cluster: Codes | None
    words: Words
    left_out: Sequence[LeftOut]
    notes: Sequence[str] = ()
    """Anything else that the user should know about how the rows were treated."""

    def take(self, selection: Selection) -> Sample:
        cluster = None if self.cluster is None else np.unique(self.cluster[selection], return_inverse=True)[1]
        return replace(self, positions=self.positions[selection], data=self.data.take(selection), cluster=cluster)

    def sorted(self) -> Sample:
        """By group, x and y, so that nothing that follows depends on the order of the table."""
        data = self.data
        ordered = self if data.is_sorted else self.take(data.order())
        x, group = ordered.data.x, ordered.data.group
        tied = (x[1:] == x[:-1]) & (group[1:] == group[:-1])
        if not tied.any():
            return ordered
        # One sort of whole numbers, of each run of ties and the rank of y, is several times faster than lexsort.
        rank = np.empty(len(x), dtype=np.intp)
        rank[np.argsort(ordered.data.y)] = np.arange(len(x))
        return ordered.take(np.argsort(np.cumsum(np.r_[True, ~tied]) * len(x) + rank))

    def name(self, column: str) -> str:
        return str(self.spec.names.get(column, column))

    @property
    def held(self) -> list[str]:
        """The columns that are held fixed. One may stand behind several terms."""
        return list(dict.fromkeys(term.column for term in self.terms))

    @property
    def unused_columns(self) -> list[str]:
        """Those that play no part in the fit, and have a name to themselves."""
        spec, columns = self.spec, self.table.columns
        used = {spec.x, spec.y, spec.group, spec.weights, spec.cluster, *self.held}
        return [name for name in columns[~columns.duplicated(keep=False)] if name not in used]

    @property
    def n_units(self) -> int:
        """The number of clusters or, without any, of rows."""
        return self.data.n if self.cluster is None else int(self.cluster.max()) + 1

    @property
    def units_named(self) -> str:
        """Such as "142 values of country". Empty unless the user named a cluster."""
        return "" if self.spec.cluster is None else f"{self.n_units:,} values of {self.name(self.spec.cluster)}"

    def labels(self, rows: Selection = slice(None)) -> pd.Index:
        """What the user calls these rows."""
        labels = self.table.index if self.spec.label is None else pd.Index(self.table[self.spec.label])
        return labels[self.positions[rows]]

    def to_x(self, at: Any) -> Array:
        """One x or several, as the user gave them, in the numbers that curves take."""
        given = at if pd.api.types.is_list_like(at) else [at]
        origin = self.words.origin
        try:
            if origin is None or np.asarray(given).dtype.kind in "iuf":
                x = np.asarray(given, dtype=float)
            else:
                x = as_days(given, origin)
        except (TypeError, ValueError):
            x = np.array([np.nan])
        if x.ndim != 1 or not len(x) or not np.isfinite(x).all():
            kind = "numbers" if origin is None else "dates"
            raise CurvewiseError(f"Values of {self.words.x} must be one or more {kind}, not {at!r}.")
        return x

    def from_x(self, x: Array) -> Any:
        """The reverse: dates when x is a date. An open end has no date."""
        if self.words.origin is None:
            return x
        milliseconds = np.where(np.abs(x) < 1e6, np.round(x * 86_400_000), np.nan)
        return self.words.origin + pd.to_timedelta(milliseconds, "ms")

    def rows_at(self, x: Array, group: int = 0, given: Mapping[str, Any] | None = None) -> Rows:
        covariates = np.broadcast_to(held_at(self.terms, given), (len(x), len(self.terms)))
        return Rows(x, np.full(len(x), group, dtype=np.intp), covariates)

    @cached_property
    def distinct_x(self) -> list[Array]:
        """Each group's different values of x, in order."""
        groups = [np.sort(self.data.x)] if len(self.groups) == 1 else [part.x for part in self.data.by_group()]
        return [x[np.r_[True, x[1:] > x[:-1]]] for x in groups]

    def x_range(self, group: int) -> tuple[float, float]:
        return self.data.by_group()[group].x_range

    @cached_property
    def y_range(self) -> tuple[float, float]:
        return float(self.data.y.min()), float(self.data.y.max())

    @cached_property
    def gaps(self) -> list[list[tuple[float, float]]]:
        """Each group's wide stretches of x with no rows. Doses that are evenly spread on a log scale leave none."""
        found = []
        for group, rows in enumerate(self.data.by_group()):
            # If a few of the rows leave no wide gap, neither do all of them, and they need not be sorted.
            few = np.sort(np.r_[rows.x[:: 1 + rows.n // 1000], rows.x_range])
            found.append(_gaps(self.distinct_x[group]) if np.diff(few).max() > GAP_SHARE * np.ptp(few) else [])
        return found

    def is_extrapolated(self, x: Array, group: int) -> Any:
        """Whether each x lies outside the group's range, or inside a wide gap."""
        low, high = self.x_range(group)
        outside = (x < low) | (x > high)
        for start, end in self.gaps[group]:
            outside |= (x > start) & (x < end)
        return outside

    def grid(self, group: int, points: int = 200) -> Array:
        """x values across a group's range: half evenly spread, and half where the rows are."""
        x = self.distinct_x[group]
        position = np.linspace(0, len(x) - 1, points // 2)
        below = np.minimum(position.astype(int), len(x) - 2)
        among_rows = x[below] + (position - below) * (x[below + 1] - x[below])
        both = np.sort(np.r_[np.linspace(x[0], x[-1], points // 2), among_rows[1:-1]])
        return np.delete(both, np.flatnonzero(np.diff(both) <= 1e-11 * (x[-1] - x[0])))


def _gaps(x: Array) -> list[tuple[float, float]]:
    spacing = np.diff(x)
    wide = np.flatnonzero(spacing > GAP_SHARE * (x[-1] - x[0]))
    if len(wide):
        wide = wide[spacing[wide] > GAP_SPACINGS * np.median(spacing)]
    if len(wide) and x[0] >= 0:
        ratios = np.diff(np.log(x[x > 0]))
        wide = np.array(
            [at for at in wide if x[at] == 0 or np.log(x[at + 1] / x[at]) > GAP_SPACINGS * np.median(ratios)]
        )
    return [(float(x[at]), float(x[at + 1])) for at in wide]
