"""Profile intervals: how far one parameter can go, with the others refitted, before the fit is clearly worse."""

import numpy as np

from curvewise._contract.data import Array
from curvewise._numerics.nonlinear.descent import CLOSE, ROUGH, descend
from curvewise._numerics.nonlinear.problem import Problem
from curvewise._numerics.triangle import inverse_root

# Steps are taken in log or arcsinh units, so a step of 1 multiplies a large value by e.
LEAST_STEP, FIRST_STEP, LONGEST_STEP, MOST_STEPS = 1e-12, 0.7, 2.0, 60
# An end is open if the cost has levelled off this far out: a step uses up under LEVEL of what is still allowed.
FAR, LEVEL = 3.5, 0.02


def profile(problem: Problem, values: Array, slot: int, rise: float) -> tuple[float, float]:
    with np.errstate(all="ignore"):
        values = descend(problem, values, CLOSE).values
        if not rise > 1e4 * problem.rounding**2:  # the fit is exact
            return float(values[slot]), float(values[slot])
        ends = sorted(_Walk(problem, values, slot, rise).end(direction) for direction in (-1, 1))
    return ends[0], ends[1]


class _Walk:
    """Follows the valley outwards from the optimum, starting each refit from the last that was within the interval."""

    def __init__(self, problem: Problem, values: Array, slot: int, rise: float) -> None:
        space, self.slot, self.rise = problem.space, slot, rise
        # The limits on a parameter's size only stop the search, and must not close an interval.
        self.held = Problem(space.unlimited(), problem.data, slot)
        self.least = problem.project(values).sse
        owner = problem.owners[slot] if slot < len(problem.owners) else None
        self.logged = owner is not None and bool(space.box.logged[owner])
        self.bounds = (-np.inf, np.inf) if owner is None else (space.box.low[owner], space.box.high[owner])

        triangle = problem.linearise(values, pinned=False)[:-1, :-1]
        column = (problem.linear + problem.searched).index(slot)
        # The change that matters when nothing else may move, and the usual standard error's reach.
        alone = rise**0.5 / np.hypot.reduce(triangle[:, column])
        reach = rise**0.5 * np.hypot.reduce(inverse_root(triangle)[column])
        estimate = values[slot]
        self.unit = estimate if self.logged else alone if 0 < alone < np.inf else abs(estimate) or 1.0
        self.origin = 0.0 if self.logged else float(np.arcsinh(estimate / self.unit))
        step = reach / np.hypot(estimate, 0 if self.logged else self.unit)
        self.step = float(max(step, LEAST_STEP) if step < FIRST_STEP else FIRST_STEP)
        self.inside = [(self.origin, values)]

    def value(self, place: float) -> float:
        if self.logged:
            return float(self.unit * np.exp(place))
        return float(np.clip(self.unit * np.sinh(place), *self.bounds))

    def cost(self, place: float) -> float:
        """The rise in the sum of squares, as a share of what is allowed."""
        searched, box = self.held.searched, self.held.box
        (before, older), (last, newer) = self.inside[-2:] if len(self.inside) > 1 else self.inside * 2
        starts = [newer.copy()]
        if last != before:
            starts.append(newer.copy())
            ahead = box.distance(older[searched], newer[searched]) * (place - last) / (last - before)
            starts[1][searched] = box.move(newer[searched], ahead)
        for start in starts:
            start[self.slot] = self.value(place)
        found = descend(self.held, min(starts, key=lambda start: self.held.project(start).sse), ROUGH, 60)
        share = (found.sse - self.least) / self.rise
        if share <= 1 + 1e-4:
            self.inside.append((place, found.values))
        return float(np.clip(share, 0, 1e6))

    def end(self, direction: int) -> float:
        place, step, spent, growth = self.origin, self.step, 0.0, np.inf
        bound = self.bounds[direction > 0]
        for _ in range(MOST_STEPS):
            ahead = place + direction * step
            cost = self.cost(ahead)
            if cost > 1:
                ahead, cost = self.crossing(place, spent, ahead, cost)
                if cost > 0.99:
                    return self.value(ahead)
            elif not self.logged and self.value(ahead) == bound:
                return float(bound)
            is_far = direction * ahead > max(direction * self.origin, abs(self.origin), 0) + FAR
            if is_far and cost - spent < LEVEL * (1 - cost) and cost - spent <= growth + 1e-6:
                break
            # The root of the cost is nearly straight, so aim a little past where it would reach 1.
            pace = (cost**0.5 - spent**0.5) / step
            step = min(1.1 * (1 - cost**0.5) / pace + step / 20 if pace > 0 else np.inf, 4 * step, LONGEST_STEP)
            place, spent, growth = ahead, cost, cost - spent
        return self.value(direction * np.inf)

    def crossing(self, within: float, spent: float, beyond: float, excess: float) -> tuple[float, float]:
        """Where the cost reaches 1; or, if a refit had only lost the valley, a place from which to walk on."""
        from scipy.optimize import brentq

        known = {within: spent, beyond: excess}

        def miss(place: float) -> float:
            if place not in known:
                known[place] = self.cost(place)
            return 0.0 if abs(known[place] - 1) < 1e-4 else known[place] ** 0.5 - 1

        root = brentq(miss, within, beyond, xtol=1e-300, rtol=1e-15, maxiter=40, disp=False)
        if miss(root) == 0:
            return root, 1.0
        last = self.inside[-1][0]
        nearest = min((place for place, cost in known.items() if cost > 1), key=lambda place: abs(place - last))
        cost = self.cost(nearest)
        return (nearest, cost) if cost < 1 else (last, 1.0)
