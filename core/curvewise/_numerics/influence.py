"""How each row pulls on a curve, in coordinates where the parameters have unit variance."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from curvewise._contract.curve import Curve
from curvewise._contract.data import Array, Data, Selection
from curvewise._numerics.links import LINKS
from curvewise._numerics.summary import summarise
from curvewise._numerics.triangle import inverse_root, stack, upper

# Enough bins for the largest basis that a smooth grows, and enough rows for that many to save time.
FINE_BINS, LEAST_ROWS_TO_SUMMARISE = 400, 10_000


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

    def weighted_jacobian(self, rows: Data, selection: Selection) -> Array:
        assert self.curve.jacobian is not None
        matrix: Array = self.curve.jacobian(rows) * np.sqrt(self.weights[selection])[:, None]
        return matrix

    @cached_property
    def root(self) -> Array:
        if self.curve.influence:
            return np.eye(self.curve.influence(self.data.take(slice(1))).shape[1])
        if self.curve.root is not None:
            return self.curve.root
        return inverse_root(stack(upper(self.weighted_jacobian(rows, run)) for run, rows in self.data.chunks()))

    def of(self, selection: Selection) -> tuple[Array, Array]:
        """The pull and the response of some rows. For least squares they are the same."""
        rows = self.data.take(selection)
        response = self.weighted_jacobian(rows, selection)
        if self.curve.influence:
            return self.curve.influence(rows) / np.sqrt(self.weights[selection])[:, None], response
        response = response @ self.root
        return response, response

    def walk(self) -> Iterator[tuple[slice, Array, Array]]:
        """Runs of rows, with their pulls and leverages."""
        for run, _ in self.data.chunks():
            pull, response = self.of(run)
            yield run, pull, np.einsum("ij,ij->i", pull, response)

    @cached_property
    def leverage(self) -> Array:
        leverage: Array = np.concatenate([own for _, _, own in self.walk()])
        return leverage.clip(0, 1)

    @cached_property
    def is_summarisable(self) -> bool:
        """A smoother is wide, so on many rows its sums are taken on a summary, if it is straight in the covariates."""
        if (
            not self.curve.smoother
            or self.curve.period
            or self.data.n < LEAST_ROWS_TO_SUMMARISE * self.data.n_groups**0.5
        ):
            return False
        assert self.curve.jacobian is not None
        few = self.data.take(slice(50))
        none, half, full = (self.curve.jacobian(replace(few, covariates=few.covariates * part)) for part in (0, 0.5, 1))
        return np.allclose(full - half, half - none, rtol=1e-9, atol=0)

    def gram(self, factors: Array | float = 1.0) -> Array:
        """The sum over the rows of factor·pull·pull′."""
        if self.is_summarisable:
            pull, _ = self._at(self._summary(np.maximum(factors, 1e-20 * np.max(factors) + 1e-300)))
            return pull.T @ pull
        roots = np.broadcast_to(np.sqrt(factors), self.data.n)
        scaled = (self.of(run)[0] * roots[run, None] for run, _ in self.data.chunks())
        total: Array = np.sum([each.T @ each for each in scaled], axis=0)
        return total

    @cached_property
    def rough_leverage(self) -> Array:
        """Near enough to pick out the rows that have any to speak of, and to correct the rest."""
        if not self.is_summarisable:
            return self.leverage
        data, points = self.data, self._summary(1.0)
        points = replace(points, covariates=np.zeros_like(points.covariates))
        along_x = np.einsum("ij,ij->i", *self._at(points)) / points.weights
        squares = data.covariates**2
        leverage: Array = squares @ (1 / (self.weights @ squares))
        for (_, rows), (_, own) in zip(data.groups(), points.groups(), strict=True):
            leverage[rows] += np.interp(data.x[rows], points.x[own], along_x[own])
        return (leverage * self.weights).clip(0, 1)

    def _summary(self, factors: Array | float) -> Data:
        weighted = replace(self.data, y=self.values, weights=self.weights * factors, distribution="normal")
        return summarise(weighted, FINE_BINS)

    def _at(self, points: Data) -> tuple[Array, Array]:
        return Influence(replace(self.curve, root=self.root, response=None), points, points.y).of(slice(None))
