"""How each row pulls on a curve, in coordinates where the parameters have unit variance."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from curvewise._contract.curve import Curve
from curvewise._contract.data import Array, Data, Selection
from curvewise._numerics.links import LINKS
from curvewise._numerics.triangle import inverse_root, stack, upper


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
