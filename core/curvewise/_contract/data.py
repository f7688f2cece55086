"""What a family is given: rows to fit, and rows to predict."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from collections.abc import Iterator

Array = NDArray[np.float64]
Codes = NDArray[np.intp]
Selection = slice | Codes | NDArray[np.bool_]
Distribution = Literal["normal", "binomial", "poisson", "gamma"]

# Rows handled at a time, so that a model's columns stay in the processor's cache.
CHUNK = 16_384


@dataclass(frozen=True, eq=False)
class Rows:
    """Where to predict. Every array is read-only."""

    x: Array
    group: Codes
    """Each row's group, from 0."""
    covariates: Array
    """A column per covariate term, centred: zeros hold the covariates at their means."""

    def __post_init__(self) -> None:
        for name in self._arrays():
            if (array := getattr(self, name)).flags.writeable:
                view = array.view()
                view.flags.writeable = False
                object.__setattr__(self, name, view)

    def _arrays(self) -> tuple[str, ...]:
        return ("x", "group", "covariates")

    def take(self, selection: Selection) -> Self:
        """Some of the rows."""
        return replace(self, **{name: getattr(self, name)[selection] for name in self._arrays()})

    def groups(self) -> Iterator[tuple[int, Selection]]:
        """Each group that is present, and which rows are its own."""
        if len(self.x) and self.group[0] == self.group[-1] and not (self.group != self.group[0]).any():
            yield int(self.group[0]), slice(None)
            return
        for group in np.flatnonzero(np.bincount(self.group)).tolist():
            yield group, np.flatnonzero(self.group == group)

    def chunks(self) -> Iterator[tuple[slice, Self]]:
        """The rows in runs that are small enough to build a matrix for."""
        if len(self.x) <= CHUNK:
            yield slice(None), self
            return
        for start in range(0, len(self.x), CHUNK):
            run = slice(start, start + CHUNK)
            yield run, self.take(run)


@dataclass(frozen=True, eq=False)
class Data(Rows):
    """What to fit: real rows in no promised order or, for a "compressed" family, weighted points in their place."""

    y: Array
    weights: Array
    """Multipliers of the squared residuals."""
    n_groups: int = 1
    distribution: Distribution = "normal"
    covariate_terms: tuple[str, ...] = ()
    x_name: str = "x"
    y_name: str = "y"
    x_is_date: bool = False
    """If so, x is in days since the earliest row, and has no true zero."""
    counts: Array | None = None
    """In a summary, how many real rows each point stands for."""
    scatter: Array | None = None
    """In a summary, the squared residuals hidden inside each point, which no curve can reach."""
    extent: Array | None = None
    """In a summary, the least and greatest real x behind each point."""
    cache: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)
    """Room for work that several models can share. It lasts as long as these rows do."""

    def _arrays(self) -> tuple[str, ...]:
        summary = ("counts", "scatter", "extent") if self.is_summary else ()
        return ("x", "group", "covariates", "y", "weights", *summary)

    def take(self, selection: Selection) -> Self:
        x = self.x[selection]
        # Any stretch of a constant column is as good as another, and needs no copy.
        constant = {
            "group": self.n_groups == 1,
            "weights": not self.has_weights,
            "covariates": not self.covariates.size,
        }
        others = {
            name: getattr(self, name)[slice(len(x)) if constant.get(name) and len(x) <= len(self.x) else selection]
            for name in self._arrays()[1:]
        }
        return replace(self, x=x, **others)

    def chunks(self) -> Iterator[tuple[slice, Self]]:
        if len(self.x) > CHUNK and "chunks" not in self.cache:
            self.cache["chunks"] = list(super().chunks())
        return iter(self.cache.get("chunks") or super().chunks())

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__} | {"cache": {}}

    @property
    def is_summary(self) -> bool:
        return self.counts is not None

    @cached_property
    def n(self) -> int:
        """The number of real rows."""
        return len(self.x) if self.counts is None else round(float(self.counts.sum()))

    @cached_property
    def x_range(self) -> tuple[float, float]:
        """The least and greatest x of the real rows."""
        x = self.x if self.extent is None else self.extent
        return float(x.min()), float(x.max())

    @cached_property
    def y_mean(self) -> float:
        return float(np.average(self.y, weights=self.weights))

    @cached_property
    def is_yes_no(self) -> bool:
        """Whether y is binomial with one outcome in each row, and not a share of several trials."""
        return self.distribution == "binomial" and bool(((self.y == 0) | (self.y == 1)).all())

    @cached_property
    def has_weights(self) -> bool:
        return bool((self.weights != 1).any())

    @cached_property
    def is_sorted(self) -> bool:
        """Whether the rows run by group, and by x within each group."""
        rising = self.x[1:] >= self.x[:-1]
        if self.n_groups == 1:
            return bool(rising.all())
        steps = np.diff(self.group)
        return bool((np.where(steps == 0, rising, steps > 0)).all())

    def order(self) -> Codes:
        """The positions that sort the rows by group, and by x within each group."""
        if self.is_sorted:
            return np.arange(len(self.x))
        # Whole numbers that hold the group, a rounded x and the position sort several times faster than argsort does.
        (low, high), position_bits = self.x_range, len(self.x).bit_length()
        x_bits = 62 - position_bits - int(self.n_groups).bit_length()
        keys = ((self.x - low) * (2.0**x_bits / (high - low or 1))).astype(np.intp)
        if self.n_groups > 1:
            keys |= self.group << (x_bits + 1)
        keys <<= position_bits
        keys |= np.arange(len(keys))
        keys.sort()
        tied = (keys[1:] ^ keys[:-1]) < 1 << position_bits
        keys &= (1 << position_bits) - 1
        unsure = np.flatnonzero(np.append(tied, False) | np.append(False, tied))
        rows = keys[unsure]
        keys[unsure] = rows[np.lexsort((self.x[rows], self.group[rows]))]
        return keys

    def sorted(self) -> Data:
        """The same rows by group, and by x within each group."""
        if self.is_sorted:
            return self
        if "sorted" not in self.cache:
            self.cache["sorted"] = self.take(self.order())
        rows: Data = self.cache["sorted"]
        return rows

    def by_group(self) -> list[Data]:
        """Each group's rows as data of its own."""
        if self.n_groups == 1:
            return [self]
        if "groups" not in self.cache:
            ordered = self.sorted()
            ends = np.searchsorted(ordered.group, np.arange(self.n_groups + 1))
            parts = [ordered.take(slice(ends[group], ends[group + 1])) for group in range(self.n_groups)]
            self.cache["groups"] = [replace(part, group=np.zeros_like(part.group), n_groups=1) for part in parts]
        groups: list[Data] = self.cache["groups"]
        return groups

    def sse(self, residuals: Array | None = None) -> float:
        """The weighted sum of squared residuals over the real rows. With none, the part that no curve can reach."""
        hidden = 0.0 if self.scatter is None else float(self.scatter.sum())
        if residuals is None:
            return hidden
        return hidden + float((self.weights * residuals if self.has_weights else residuals) @ residuals)
