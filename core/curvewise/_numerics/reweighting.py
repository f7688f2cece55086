"""Fits by likelihood, for a non-normal y: iteratively reweighted least squares."""

from contextlib import suppress

import numpy as np

from curvewise._contract.curve import Curve
from curvewise._contract.data import CHUNK, Array, Data
from curvewise._contract.errors import NotApplicable
from curvewise._numerics.design import Design
from curvewise._numerics.links import LINKS
from curvewise._numerics.summary import summarise
from curvewise._numerics.triangle import Solution, Solver

MOST_ROUNDS = 60
# Reweighting stops when a step moves the fit by this many squared standard errors, or fewer.
SETTLED = 1e-9
# Convergence is quadratic, so after a step this small from a summary's fit the next would be below SETTLED.
NEARLY_SETTLED = 1e-2
# A nearby curve is a shortcut only if it leads to the answer in so few rounds.
MOST_ROUNDS_FROM_NEAR = 5
# One that spans more than this on a log scale may have run off after a stretch of one outcome, and is no guide.
TRUSTED_RANGE = 10.0


def reweighted(design: Design, data: Data, solver: Solver, near: Curve | None) -> Solution:
    """Many rows start from their summary's answer, and need a step or two."""
    if data.y_mean <= 0 or (data.distribution == "binomial" and data.y_mean >= 1):
        raise NotApplicable(f"{data.y_name} does not vary in these rows")
    if len(data.x) > CHUNK and not design.extra and not data.is_summary and summarise(data).is_summary:
        start = reweighted(design, summarise(data), solver, near).coefficients
        return _iterate(design, data, solver, start, tolerance=NEARLY_SETTLED)
    if near is not None and np.ptp(guess := near.predict(data)) < TRUSTED_RANGE:
        with suppress(NotApplicable):
            start = solver(design.reduce(data, guess=guess)).coefficients
            return _iterate(design, data, solver, start, MOST_ROUNDS_FROM_NEAR)
    halfway = (np.clip(data.y, 0, 1 if data.distribution == "binomial" else None) + data.y_mean) / 2
    start = solver(design.reduce(data, guess=LINKS[data.distribution].scale(halfway))).coefficients
    return _iterate(design, data, solver, start)


def _iterate(
    design: Design, data: Data, solver: Solver, current: Array, rounds: int = MOST_ROUNDS, tolerance: float = SETTLED
) -> Solution:
    def loss(coefficients: Array) -> float:
        return float(data.weights @ LINKS[data.distribution].loss(data.y, design.predictor(coefficients)(data)))

    for round_ in range(rounds):
        triangle = design.reduce(data, current)
        solution = solver(triangle)
        step = solution.coefficients - current
        size = float(np.sum((triangle.matrix @ step) ** 2))
        if size <= tolerance:
            if data.distribution == "binomial" and loss(solution.coefficients) < 1e-6:
                raise NotApplicable(
                    f"it separates the two values of {data.y_name} perfectly, so its steepness is unbounded"
                )
            return solution
        # A penalty may fairly give up as much fit as its step is long; losing more than that is an overshoot.
        if size > 10:
            before = loss(current)
            while not loss(current + step) <= before + size and size > 1:
                step, size = step / 2, size / 4
        # A gamma's weights are only the expected curvature, so under a poor curve its full steps can swing for ever.
        current = current + step / (2 if data.distribution == "gamma" and round_ >= 10 else 1)
    raise NotApplicable("its fit does not settle, as when some range of x holds only one outcome")
