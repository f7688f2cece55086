"""Fits by likelihood, for a non-normal y: iteratively reweighted least squares."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from curvewise._contract.curve import Curve
from curvewise._contract.data import CHUNK, Array, Data
from curvewise._contract.errors import NotApplicable
from curvewise._numerics.design import Design, Piece
from curvewise._numerics.links import LINKS
from curvewise._numerics.summary import summarise
from curvewise._numerics.triangle import Solution, Solver, Triangle

MOST_ROUNDS = 60
# Reweighting stops when a step moves the fit by this many squared standard errors, or fewer.
SETTLED = 1e-9
# Convergence is quadratic, so after a step this small from a summary's fit the next would be below SETTLED.
NEARLY_SETTLED = 1e-2
# A nearby curve is a shortcut only if it leads to the answer in so few rounds.
MOST_ROUNDS_FROM_NEAR = 5
# One that spans more than this on a log scale may have run off after a stretch of one outcome, and is no guide.
TRUSTED_RANGE = 10.0
# A deviance below this leaves no row in doubt.
SEPARATED = 1e-6


def reweighted(design: Design, data: Data, solver: Solver, near: Curve | None) -> Solution:
    """Many rows start from their summary's answer, and need a step or two."""
    if data.y_mean <= 0 or (data.distribution == "binomial" and data.y_mean >= 1):
        raise NotApplicable(f"{data.y_name} does not vary in these rows")
    likelihood = _Likelihood(design, data, solver)
    if len(data.x) > CHUNK and not design.extra and not data.is_summary and summarise(data).is_summary:
        start = reweighted(design, summarise(data), solver, near).coefficients
        return likelihood.maximise(start, tolerance=NEARLY_SETTLED)
    if near is not None and np.ptp(guess := near.predict(data)) < TRUSTED_RANGE:
        with suppress(NotApplicable):
            return likelihood.maximise(likelihood.start_from(guess), MOST_ROUNDS_FROM_NEAR)
    halfway = (np.clip(data.y, 0, 1 if data.distribution == "binomial" else None) + data.y_mean) / 2
    return likelihood.maximise(likelihood.start_from(likelihood.link.scale(halfway)))


class _Likelihood:
    def __init__(self, design: Design, data: Data, solver: Solver) -> None:
        self.design, self.data, self.solver, self.link = design, data, solver, LINKS[data.distribution]
        # The columns are the same in every round, but those of many rows are too large to keep.
        self._kept = list(design.pieces(data)) if len(data.x) <= CHUNK else None

    def start_from(self, values: Array) -> Array:
        return self.solver(self._around(lambda piece: piece.of(values))).coefficients

    def maximise(self, current: Array, rounds: int = MOST_ROUNDS, tolerance: float = SETTLED) -> Solution:
        data = self.data
        for round_ in range(rounds):
            triangle = self._around(partial(self._values, current))
            solution = self.solver(triangle)
            step = solution.coefficients - current
            size = float(np.sum((triangle.matrix @ step) ** 2))
            if size <= tolerance:
                is_close = data.distribution == "binomial" and triangle.leftover < 1
                if is_close and self._loss(solution.coefficients) < SEPARATED:
                    raise NotApplicable(
                        f"it separates the two values of {data.y_name} perfectly, so its steepness is unbounded"
                    )
                return solution
            # A penalty may fairly give up as much fit as its step is long; losing more than that is an overshoot.
            if size > 10:
                before = self._loss(current)
                while not self._loss(current + step) <= before + size and size > 1:
                    step, size = step / 2, size / 4
            # A gamma's weights are only the expected curvature, so under a poor curve full steps can swing for ever.
            current = current + step / (2 if data.distribution == "gamma" and round_ >= 10 else 1)
        raise NotApplicable("its fit does not settle, as when some range of x holds only one outcome")

    def _pieces(self) -> Iterable[Piece]:
        return self._kept or self.design.pieces(self.data)

    def _values(self, coefficients: Array, piece: Piece) -> Array:
        own, shared = coefficients[self.design.blocks[piece.group]], coefficients[self.design.shared]
        values: Array = piece.matrix[:, :-1] @ np.concatenate([own, shared])
        return values

    def _loss(self, coefficients: Array) -> float:
        return sum(
            float(piece.of(self.data.weights) @ self.link.loss(piece.matrix[:, -1], self._values(coefficients, piece)))
            for piece in self._pieces()
        )

    def _around(self, values_of: Callable[[Piece], Array]) -> Triangle:
        """The least-squares problem that matches the likelihood near these values."""
        data, link, hidden = self.data, self.link, []

        def working(piece: Piece) -> Piece:
            values = values_of(piece)
            residuals, weights = link.working(piece.matrix[:, -1], piece.of(data.weights), values)
            if data.scatter is not None:
                hidden.append(float((piece.of(data.scatter) / link.variance(link.mean(values))).sum()))
            weighted = piece.weighted(weights)
            weighted.matrix[:, -1] = (values + residuals) * np.sqrt(weights)
            return weighted

        triangle = self.design.triangle(map(working, self._pieces()), 0.0, data.n, link.dispersion)
        return replace(triangle, leftover=triangle.leftover + sum(hidden)) if hidden else triangle
