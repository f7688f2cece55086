"""How each row pulls on a curve, in coordinates where the parameters have unit variance."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from curvewise._contract.curve import Curve
from curvewise._contract.data import Array, Codes, Data, Selection
from curvewise._numerics.links import LINKS
from curvewise._numerics.summary import summarise
from curvewise._numerics.triangle import inverse_root, stack, upper

# Enough bins for the largest basis that a smooth grows, and enough rows in a group for that many to save time.
FINE_BINS, LEAST_ROWS_TO_SUMMARISE = 400, 8_000
# The size of one run's Jacobian, which with many groups is wide and mostly zeros.
CELLS = 500_000


class Run(NamedTuple):
    rows: Selection
    columns: Codes
    """The rows have no pull on any others."""
    pull: Array
    leverage: Array


@dataclass(frozen=True, eq=False)
class Influence:
    """The parameters' error is root · Σ pull(row) · residual(row), and a row's leverage is pull · response."""

    curve: Curve
    data: Data
    values: Array
    """The curve's predictions for the rows, on the model's scale."""

    @cached_property
    def _working(self) -> tuple[Array, Array]:
        data = self.data
        if link := LINKS.get(data.distribution):
            return link.working(data.y, data.weights, self.values)
        return (self.curve.response.forward(data.y) if self.curve.response else data.y) - self.values, data.weights

    @property
    def weights(self) -> Array:
        """The precision of each row on the model's scale."""
        return self._working[1]

    @cached_property
    def residuals(self) -> Array:
        """Weighted (Pearson) residuals on the model's scale."""
        residuals, weights = self._working
        if self.data.has_weights or self.data.distribution != "normal":
            residuals = residuals * np.sqrt(weights)
        return self.curve.temper(residuals) if self.curve.temper else residuals

    def _jacobian(self, rows: Data) -> Array:
        assert self.curve.jacobian is not None
        return self.curve.jacobian(rows)

    @cached_property
    def root(self) -> Array:
        if self.curve.influence:
            return np.eye(self.curve.influence(self.data.take(slice(1))).shape[1])
        if self.curve.root is not None:
            return self.curve.root
        weighted = (self._jacobian(rows) * np.sqrt(self.weights[run])[:, None] for run, rows in self.data.chunks())
        return inverse_root(stack(map(upper, weighted)))

    def of(self, selection: Selection) -> tuple[Array, Array]:
        """The pull and the response of some rows. For least squares they are the same."""
        return self._within(selection, _every)[1:]

    def _within(self, selection: Selection, needed: Callable[[Array], Selection]) -> tuple[Selection, Array, Array]:
        """The `needed` columns, and the pull and the response in those."""
        rows, root_weights = self.data.take(selection), np.sqrt(self.weights[selection])[:, None]
        jacobian = self._jacobian(rows)
        if self.curve.influence:
            pull = self.curve.influence(rows)
            columns = needed(pull)
            return columns, pull[:, columns] / root_weights, jacobian[:, columns] * root_weights
        used = needed(jacobian)
        columns = needed(self.root[used])
        pull = (jacobian[:, used] * root_weights) @ self.root[used][:, columns]
        return columns, pull, pull

    def walk(self) -> Iterator[Run]:
        """The rows in runs from one group each, since a group pulls on few of the columns."""
        if self.data.n_groups == 1:
            runs: Iterable[Selection] = (run for run, _ in self.data.chunks())
        else:
            groups = (np.flatnonzero(self.data.group == group) for group in range(self.data.n_groups))
            size = max(CELLS // len(self.root), 100)
            runs = (rows[start : start + size] for rows in groups for start in range(0, len(rows), size))
        for rows in runs:
            columns, pull, response = self._within(rows, _not_zero if self.data.n_groups > 1 else _every)
            yield Run(rows, np.arange(self.root.shape[1])[columns], pull, np.einsum("ij,ij->i", pull, response))

    @cached_property
    def leverage(self) -> Array:
        leverage = np.empty(len(self.values))
        for run in self.walk():
            leverage[run.rows] = run.leverage
        return leverage.clip(0, 1)

    @cached_property
    def is_summarisable(self) -> bool:
        """A smoother is wide, so on many rows its sums are taken on a summary, if it is straight in the covariates."""
        is_small = self.data.n < LEAST_ROWS_TO_SUMMARISE * self.data.n_groups
        if is_small or not self.curve.smoother or self.curve.period:
            return False
        few = self.data.take(slice(50))
        none, half, full = (self._jacobian(replace(few, covariates=few.covariates * part)) for part in (0, 0.5, 1))
        return np.allclose(full - half, half - none, rtol=1e-9, atol=0)

    def gram(self, factors: Array | float = 1.0) -> Array:
        """The sum over the rows of factor·pull·pull′."""
        source = self
        if self.is_summarisable:
            source, factors = self._on(self._summary(np.maximum(factors, 1e-20 * np.max(factors) + 1e-300))), 1.0
        roots, total = np.broadcast_to(np.sqrt(factors), len(source.values)), np.zeros((self.root.shape[1],) * 2)
        for run in source.walk():
            scaled = run.pull * roots[run.rows, None]
            total[np.ix_(run.columns, run.columns)] += scaled.T @ scaled
        return total

    @cached_property
    def rough_leverage(self) -> Array:
        """Near enough to pick out the rows that have any to speak of, and to correct the rest."""
        if not self.is_summarisable:
            return self.leverage
        data, points = self.data, self._summary(1.0)
        points = replace(points, covariates=np.zeros_like(points.covariates))
        along_x = self._on(points).leverage / points.weights
        squares = data.covariates**2
        leverage: Array = squares @ (1 / (self.weights @ squares))
        for (_, rows), (_, own) in zip(data.groups(), points.groups(), strict=True):
            leverage[rows] += np.interp(data.x[rows], points.x[own], along_x[own])
        return (leverage * self.weights).clip(0, 1)

    def _summary(self, factors: Array | float) -> Data:
        weighted = replace(self.data, y=self.values, weights=self.weights * factors, distribution="normal")
        return summarise(weighted, FINE_BINS)

    def _on(self, points: Data) -> "Influence":
        return Influence(replace(self.curve, root=self.root, response=None), points, points.y)


def _every(_: Array) -> Selection:
    return slice(None)


def _not_zero(matrix: Array) -> Selection:
    return np.flatnonzero(matrix.any(axis=0))
