"""Levenberg–Marquardt descent from one start."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from scipy.linalg import lapack

from curvewise._contract.data import Array
from curvewise._numerics.nonlinear.problem import Attempt, Problem, agree
from curvewise._numerics.triangle import COLLINEAR


class Tolerance(NamedTuple):
    """In squared standard errors."""

    minimum: float
    """Descent is at a minimum when a full step promises no more than this."""
    limit: float
    """It is at a limit when `patience` steps in a row gain less and less, and under this, whatever they promised."""
    patience: int
    rounding: float
    """The share of the sum of squares that may be rounding error."""


EXACT = Tolerance(1e-16, 1e-7, 4, 1e-7)
CLOSE = Tolerance(1e-9, 3e-4, 2, 3e-8)
# For refits near a known optimum. It allows more rounding, so that they can move from one that has run off.
ROUGH = Tolerance(1e-5, 1e-3, 2, 3e-5)
MOST_STEPS = 400
LEAST_DAMPING, SIDE_DAMPING = 1e-14, 1e-3
# A descent that has taken this many steps is probably crawling along a curved valley.
LONG_DESCENT = 25
# A step that leaves a parameter less than this share of its squared effect has leapt on to a plateau, with no way back.
FADING = 1e-5
# With more rows than this, chasing a limit to within a standard error would only lose digits to cancellation.
MANY_ROWS = 10_000


@dataclass(frozen=True, eq=False)
class Optimum(Attempt):
    ending: Literal["minimum", "limit", "unfinished"]
    """At a "limit" the sum of squares has stopped falling though its slope is not zero: a parameter is running off, or
    sits at a bound or a corner."""


class Step(NamedTuple):
    taken: Array
    downhill: Array
    promise: float
    gain: float


def descend(problem: Problem, start: Array, tolerance: Tolerance, most_steps: int = MOST_STEPS) -> Optimum:
    here = problem.project(start)
    if not problem.searched and here.sse < np.inf:
        return Optimum(here.values, here.sse, "minimum")
    if (slopes := _slopes(problem, here, tolerance)) is None:
        return Optimum(here.values, np.inf, "unfinished")
    searched, box, n = np.array(problem.searched), problem.box, problem.data.n
    scale, damping, idle = np.zeros(len(searched)), LEAST_DAMPING, 0
    correction: Array | float = 0.0
    last: Step | None = None
    lately = here
    for count in range(most_steps):
        if count == most_steps * 3 // 4:
            lately = here
        position = here.values[searched]
        downhill, gauss_newton = slopes
        room = box.room(position)
        blocked = np.where(downhill > 0, room[1], room[0]) == 0
        if at_bound := blocked.any():
            downhill, gauss_newton = downhill * ~blocked, gauss_newton * np.outer(~blocked, ~blocked)
            correction = 0.0
        promise = float(downhill @ _solve(_damped(gauss_newton, LEAST_DAMPING * gauss_newton.diagonal()), downhill))
        noise = problem.rounding * (2 * here.sse**0.5 + problem.rounding)
        enough, slight = tolerance.minimum * here.sse / n, tolerance.limit * here.sse / min(n, MANY_ROWS) + noise
        if promise <= enough + problem.rounding**2:
            return Optimum(here.values, here.sse, "limit" if at_bound else "minimum")

        # Moré's scaling remembers each parameter's greatest effect, so one that runs off moves at a steady pace.
        scale = np.maximum(scale, gauss_newton.diagonal())
        curvature = gauss_newton
        if last and noise < last.gain < here.sse / 4 and (downhill @ last.taken < 0 or last.gain > last.promise / 2):
            curvature = _secant(gauss_newton, correction, last.taken * ~blocked, (last.downhill - downhill) * ~blocked)
        correction = curvature - gauss_newton

        least_effect = np.where(box.logged, 0, FADING * gauss_newton.diagonal())
        while True:
            step = _step_within(room, _damped(curvature, damping * scale), downhill)
            values = here.values.copy()
            values[searched] = box.move(position, step)
            there = problem.project(values)
            if count >= LONG_DESCENT and there.sse > here.sse - float(downhill @ step) / 2:
                there = _back_to_valley(problem, there, tolerance)
                step = box.distance(position, there.values[searched]) if there.sse < here.sse else step
            gain, slope, bend = here.sse - there.sse, float(downhill @ step), float(step @ curvature @ step)
            is_better = gain > 0 or (promise < noise and gain > -noise)
            ahead = _slopes(problem, there, tolerance) if is_better else None
            if ahead is not None and (ahead[1].diagonal() >= least_effect).all():
                break
            if not slope > noise + enough:
                return Optimum(here.values, here.sse, "limit" if promise > slight else "minimum")
            # Damp enough to shorten the step to the low point of the parabola through what was seen.
            shortening = min(max(2 - gain / slope, 2), 10)
            damping = max(2 * damping, (shortening - 1) * slope / float(step * step @ scale) + damping)

        expected = 2 * slope - bend
        damping = max(damping * (0.1 if gain > expected / 3 else 1 if gain > expected / 10 else 3), LEAST_DAMPING)
        fading = gain < slight and (last is None or gain <= last.gain + noise)
        stuck = promise > 30 * max(gain, noise) or (last is not None and promise > 0.9 * last.promise)
        idle = idle + 1 if fading and stuck else 0
        last, here, slopes = Step(step, downhill, promise, gain), there, ahead
        if idle == tolerance.patience:
            return Optimum(here.values, here.sse, "limit" if promise > slight else "minimum")
    # Along a curved valley a run-off can be slow. It shows as a parameter that keeps multiplying for next to no gain.
    runs_off = (np.abs(here.values) > 10 * np.abs(lately.values)).any() and lately.sse - here.sse < 0.1 * here.sse / n
    return Optimum(here.values, here.sse, "limit" if runs_off else "unfinished")


def _back_to_valley(problem: Problem, trial: Attempt, tolerance: Tolerance) -> Attempt:
    """A long straight step climbs the side of a curved valley. A well-damped one from there slides down again."""
    if (slopes := _slopes(problem, trial, tolerance)) is None:
        return trial
    (downhill, curvature), values = slopes, trial.values.copy()
    step = _solve(_damped(curvature, SIDE_DAMPING * curvature.diagonal()), downhill)
    values[problem.searched] = problem.box.move(values[problem.searched], step)
    return min(trial, problem.project(values), key=lambda each: each.sse)


def _slopes(problem: Problem, trial: Attempt, tolerance: Tolerance) -> tuple[Array, Array] | None:
    """J′r and J′J for the searched values, less what the linear ones can absorb (Kaufman's approximation).

    None if the trial's sum of squares is infinite, or owes too much to rounding.
    """
    if trial.sse == np.inf:
        return None
    triangle, count = problem.linearise(trial.values), len(problem.linear)
    if not agree(triangle[:, -1] @ triangle[:, -1] + problem.hidden, trial.sse, problem.rounding, tolerance.rounding):
        return None
    whole = triangle[:, count:-1] * problem.box.stretch(trial.values[problem.searched])
    own = whole[count:-1]
    own = own * (np.hypot.reduce(own, axis=0) > COLLINEAR * np.hypot.reduce(whole, axis=0))
    return triangle[count:-1, -1] @ own, own.T @ own


def _damped(curvature: Array, damping: Array) -> Array:
    """A parameter with no effect gets a curvature of 1, and so stays where it is."""
    damped = curvature.copy()
    damped.flat[:: len(damped) + 1] += damping + (curvature.diagonal() <= 0)
    return damped


def _solve(curvature: Array, downhill: Array) -> Array:
    step: Array = lapack.dgesv(curvature, downhill)[2]
    return step


def _step_within(room: tuple[Array, Array], curvature: Array, downhill: Array) -> Array:
    """Walk towards the Newton step. A parameter that runs out of room stops there, and the others aim again."""
    aim = _solve(curvature, downhill)
    step, free = np.zeros(len(aim)), np.ones(len(aim), dtype=bool)
    while (over := free & ((aim < room[0]) | (aim > room[1]))).any():
        ends = np.where(aim < room[0], *room)
        shares = np.where(over, (ends - step) / (aim - step), np.inf)
        first = shares.argmin()
        step += shares[first] * (aim - step)
        step[first], free[first] = ends[first], False
        aim = step.copy()
        if free.any():
            aim[free] += _solve(curvature[free][:, free], (downhill - curvature @ step)[free])
    return aim


def _secant(gauss_newton: Array, correction: Array | float, step: Array, change: Array) -> Array:
    """A BFGS update, without which a curve that fits badly converges slowly (Fletcher and Xu's hybrid)."""
    curvature = gauss_newton + correction
    if lapack.dpotrf(curvature)[1]:
        curvature = gauss_newton
    pull = curvature @ step
    modelled, seen = pull @ step, change @ step
    if not (modelled > 0 and seen > modelled / 100):
        return gauss_newton
    return np.asarray(curvature + change[:, None] * (change / seen) - pull[:, None] * (pull / modelled))
