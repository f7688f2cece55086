"""Levenberg–Marquardt descent from one start."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.linalg import lapack

from curvewise._contract.data import Array
from curvewise._numerics.nonlinear.problem import Problem, Trial
from curvewise._numerics.triangle import COLLINEAR

# Descent stops when a full step would gain this many squared standard errors, or fewer.
EXACT, CLOSE, ROUGH = 1e-16, 1e-9, 1e-5
MOST_STEPS = 400
LEAST_DAMPING = 1e-14
# A logged parameter changes by at most e to this power in one step, so that it cannot leap on to a plateau.
LONGEST_LOG_STEP = 2.5


@dataclass(frozen=True, eq=False)
class Optimum(Trial):
    ending: Literal["minimum", "limit", "unfinished"]
    """At a "limit" the sum of squares has stopped falling though its slope is not zero: a parameter is running off, or
    sits at a bound or a corner."""


def descend(problem: Problem, start: Array, tolerance: float, most_steps: int = MOST_STEPS) -> Optimum:
    here = problem.project(start)
    if not problem.searched or here.sse == np.inf:
        return Optimum(here.values, here.sse, "minimum" if here.sse < np.inf else "unfinished")
    searched, box, n = np.array(problem.searched), problem.box, problem.data.n
    scale, damping, idle = np.zeros(len(searched)), LEAST_DAMPING, 0
    correction: Array | float = 0.0
    last: tuple[Array, Array, float, float] | None = None
    for _ in range(most_steps):
        position = here.values[searched]
        downhill, gauss_newton = _slopes(problem, here.values, box.stretch(position))
        blocked = box.blocked(position, downhill)
        if at_bound := blocked.any():
            downhill, gauss_newton = downhill * ~blocked, gauss_newton * np.outer(~blocked, ~blocked)
            correction, last = 0.0, None
        # Moré's scaling remembers each parameter's greatest effect, so one that runs off moves at a steady pace.
        scale = np.maximum(scale, gauss_newton.diagonal())
        promise = float(downhill @ _solve(gauss_newton, LEAST_DAMPING * gauss_newton.diagonal(), downhill))
        noise = problem.rounding * (2 * here.sse**0.5 + problem.rounding)
        if promise <= tolerance * here.sse / n + problem.rounding**2:
            return Optimum(here.values, here.sse, "limit" if at_bound else "minimum")

        curvature = gauss_newton
        if last is not None:
            step, before, gain, promised = last
            overshot, on_course = downhill @ step < 0, gain > promised / 2
            if noise < gain < here.sse / 4 and (overshot or on_course):
                curvature = _secant(gauss_newton, correction, step, before - downhill)
            correction = curvature - gauss_newton

        slight = tolerance**0.5 * here.sse / min(n, 10_000) + noise
        while True:
            step = _solve(curvature, damping * scale, downhill)
            step /= max(1.0, np.abs(step * box.logged).max() / LONGEST_LOG_STEP)
            values = here.values.copy()
            values[searched] = box.move(position, step)
            there = problem.project(values)
            bend = float(step @ curvature @ step)
            expected = 2 * float(downhill @ step) - bend
            if there.sse < here.sse or (promise < noise and there.sse < here.sse + noise):
                break
            if not expected > noise + tolerance * here.sse / n:
                return Optimum(here.values, here.sse, "limit" if promise > slight else "minimum")
            # Damping as great as the curvature along the step halves it.
            damping = max(4 * damping, bend / float(step * step @ scale))

        gain = here.sse - there.sse
        damping = max(damping * (0.1 if gain > expected / 3 else 1 if gain > expected / 10 else 3), LEAST_DAMPING)
        fading = gain < slight and (last is None or gain <= last[2] + noise)
        stuck = promise > 30 * max(gain, noise) or (last is not None and promise > 0.9 * last[3])
        idle = idle + 1 if fading and stuck else 0
        last, here = (box.distance(position, there.values[searched]), downhill, gain, promise), there
        if idle == (4 if tolerance < CLOSE else 2):
            return Optimum(here.values, here.sse, "limit" if promise > slight else "minimum")
    return Optimum(here.values, here.sse, "unfinished")


def _slopes(problem: Problem, values: Array, stretch: Array) -> tuple[Array, Array]:
    """J′r and J′J for the searched values, less what the linear ones can absorb (Kaufman's approximation)."""
    triangle, count = problem.linearise(values), len(problem.linear)
    whole = triangle[:, count:-1] * stretch
    own = whole[count:-1]
    own = own * (np.hypot.reduce(own, axis=0) > COLLINEAR * np.hypot.reduce(whole, axis=0))
    return triangle[count:-1, -1] @ own, own.T @ own


def _solve(curvature: Array, damping: Array, downhill: Array) -> Array:
    """A parameter with no effect stays where it is."""
    damped = curvature.copy()
    damped.flat[:: len(damped) + 1] += damping + (curvature.diagonal() <= 0)
    step: Array = lapack.dgesv(damped, downhill)[2]
    return step


def _secant(gauss_newton: Array, correction: Array | float, step: Array, change: Array) -> Array:
    """A BFGS update, without which a curve that fits badly converges slowly (Fletcher and Xu's hybrid)."""
    curvature = gauss_newton + correction
    if lapack.dpotrf(curvature)[1]:
        curvature = gauss_newton
    pull = curvature @ step
    modelled, seen = pull @ step, change @ step
    if not (modelled > 0 and seen > modelled / 100):
        return gauss_newton
    return curvature + change[:, None] * (change / seen) - pull[:, None] * (pull / modelled)
