"""Profile intervals: how far one parameter can go, with the others refitted, before the fit is clearly worse."""

import numpy as np

from curvewise._contract.data import Array
from curvewise._numerics.nonlinear.descent import CLOSE, ROUGH, descend
from curvewise._numerics.nonlinear.problem import Problem
from curvewise._numerics.nonlinear.solve import Block
from curvewise._numerics.triangle import inverse_root

# Steps are taken in log or arcsinh units, so a step of 1 multiplies a large value by e.
LEAST_STEP, FIRST_STEP, LONGEST_STEP, MOST_STEPS = 1e-12, 0.7, 2.0, 60
# An end is open if, this far out or past a limit on size, a step uses up under LEVEL of the cost still allowed.
FAR, LEVEL = 3.5, 0.02
# It is also open if a step's only effect is to multiply a linear parameter, as a far midpoint's is an S-curve's top.
RUNAWAY, FREE = 4, 0.005
# What looked like an end is passed if another start brings its cost under this, up to so many times.
CLEARLY_INSIDE, MOST_RECOVERIES = 0.99, 8


def profile(block: Block, slot: int, rise: float) -> tuple[float, float]:
    with np.errstate(all="ignore"):
        values = descend(block.problem, block.values, CLOSE).values
        if not rise > 1e4 * block.problem.rounding**2:  # the fit is exact
            return float(values[slot]), float(values[slot])
        ends = sorted(_Walk(block, values, slot, rise).end(direction) for direction in (-1, 1))
    return ends[0], ends[1]


class _Walk:
    """Follows the valley outwards from the optimum, starting each refit from the last that was within the interval."""

    def __init__(self, block: Block, values: Array, slot: int, rise: float) -> None:
        problem, space = block.problem, block.problem.space
        self.block, self.slot, self.rise = block, slot, rise
        # The limits on a parameter's size only stop the search, and must not close an interval.
        self.held = Problem(space.unlimited(), problem.data, slot)
        self.least = problem.project(values).sse
        self.logged = slot not in problem.covariates and bool(space.box.logged[problem.owners[slot]])
        self.bounds = problem.bounds_of(slot)

        # How far it could go if the curve were linear in it: alone, and with the others free to follow.
        triangle = problem.linearise(values, pinned=False)[:-1, :-1]
        column = (problem.linear + problem.searched).index(slot)
        alone = rise**0.5 / np.hypot.reduce(triangle[:, column])
        reach = rise**0.5 * np.hypot.reduce(inverse_root(triangle)[column])
        estimate = values[slot]
        self.unit = estimate if self.logged else alone if 0 < alone < np.inf else abs(estimate) or 1.0
        self.origin = 0.0 if self.logged else float(np.arcsinh(estimate / self.unit))
        step = reach / np.hypot(estimate, 0 if self.logged else self.unit)
        self.step = float(max(step, LEAST_STEP) if step < FIRST_STEP else FIRST_STEP)
        self.inside = [(self.origin, values)]
        self.latest_cost, self.ran_away = 0.0, False

    def value(self, place: float) -> float:
        if self.logged:
            return float(self.unit * np.exp(place))
        return float(np.clip(self.unit * np.sinh(place), *self.bounds))

    def cost(self, place: float, *, afresh: bool = False) -> float:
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
        if afresh:
            starts = [self.block.fresh_start(self.slot, starts[0])]
        trials = [self.held.project(start) for start in starts]
        if not afresh and abs((trials[0].sse - self.least) / self.rise - self.latest_cost) < FREE:
            grew = (np.abs(trials[0].values) > RUNAWAY * np.abs(newer))[self.held.linear].any()
            self.ran_away |= bool(grew and self.latest_cost < CLEARLY_INSIDE)
        for trial in sorted(trials, key=lambda trial: trial.sse):
            if (found := descend(self.held, trial.values, ROUGH, 60)).sse < np.inf:
                break
        share = (found.sse - self.least) / self.rise
        if share <= 1 + 1e-4:
            self.latest_cost = share
            # A leap to another valley is no guide to where that one leads.
            self.inside += [(place, found.values)] * (2 if afresh else 1)
        return float(np.clip(share, 0, 1e6))

    def end(self, direction: int) -> float:
        place, step, spent, growth = self.origin, self.step, 0.0, np.inf
        bound, recoveries = self.bounds[direction > 0], 0
        for _ in range(MOST_STEPS):
            ahead = place + direction * step
            cost = self.cost(ahead)
            if cost > 1:
                ahead, cost = self.crossing(place, spent, ahead, cost)
                recoveries += 1
                if (cost == 1 or recoveries > MOST_RECOVERIES) and not self.ran_away:
                    return self.value(ahead)
            elif not self.logged and self.value(ahead) == bound:
                return float(bound)
            is_level = cost - spent < LEVEL * (1 - cost) and cost - spent <= growth + 1e-6
            if self.ran_away or (is_level and self.is_far(ahead, direction)):
                break
            # The root of the cost is nearly straight, so aim a little past where it would reach 1.
            pace = (cost**0.5 - spent**0.5) / step
            step = min(1.1 * (1 - cost**0.5) / pace + step / 20 if pace > 0 else np.inf, 4 * step, LONGEST_STEP)
            place, spent, growth = ahead, cost, cost - spent
        return self.value(direction * np.inf)

    def is_far(self, place: float, direction: int) -> bool:
        if self.logged:
            return direction * (abs(self.value(place)) - self.bounds[direction > 0]) > 0
        return direction * place > abs(self.origin) + FAR

    def crossing(self, within: float, spent: float, beyond: float, excess: float) -> tuple[float, float]:
        """Where the cost reaches 1; or, if a refit had only lost the valley, a place from which to walk on."""
        from scipy.optimize import brentq

        known = {within: spent, beyond: excess}

        def miss(place: float) -> float:
            if place not in known:
                known[place] = self.cost(place)
            return 0.0 if self.ran_away or abs(known[place] - 1) < 1e-4 else known[place] ** 0.5 - 1

        # Across zero, the end may be tiny beside the estimate.
        width = 1e-300 if within * beyond <= 0 and not self.logged else 1e-5 * abs(beyond - within)
        root = brentq(miss, within, beyond, xtol=width, rtol=1e-15, maxiter=40, disp=False)
        end = outside = root
        if miss(root) != 0:  # the cost jumps, or the root was not reached
            end = self.inside[-1][0]
            outside = min((place for place, cost in known.items() if cost > 1), key=lambda place: abs(place - end))
            if (cost := self.cost(outside)) < CLEARLY_INSIDE:
                return outside, cost
        count = len(self.inside)
        if self.held.searched and (cost := self.cost(outside, afresh=True)) < CLEARLY_INSIDE:
            return outside, cost
        del self.inside[count:]
        return end, 1.0
