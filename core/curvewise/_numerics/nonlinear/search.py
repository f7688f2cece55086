"""The best fit to one group: from values to try, from the user's initial values, or unaided."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from curvewise._contract.data import Array, Data
from curvewise._contract.errors import CurvewiseError, NotApplicable, unknown
from curvewise._numerics.formula.tree import names_in
from curvewise._numerics.nonlinear.crowd import Points, improve, sampled, score, thinned
from curvewise._numerics.nonlinear.descent import CLOSE, EXACT, Optimum, Tolerance, descend
from curvewise._numerics.nonlinear.draws import draw, within_bounds
from curvewise._numerics.nonlinear.function import FormulaFunction
from curvewise._numerics.nonlinear.problem import Problem
from curvewise._numerics.nonlinear.space import Space

Guess = Mapping[str, Any] | Sequence[Any] | Array
Start = Guess | Callable[[Data], Guess]
Canonical = Callable[[dict[str, float]], Mapping[str, float]]

FEW_POINTS, MANY_POINTS = 64, 256
MOST_TRIALS = 100_000
DRAWS_PER_PARAMETER = 700
# Each stage keeps this many trials and gives them this many steps.
STAGES = ((120, 8), (30, 15), (8, 30))
MOST_ROUNDS = 16
# Fits that differ by fewer squared standard errors than this cannot be told apart, so `initial` chooses between them.
AS_GOOD = 4.0
SAME = 1e-7


@dataclass(eq=False)
class Search:
    space: Space
    start: Start | None
    initial: Mapping[str, float]
    canonical: Canonical | None
    quick: bool
    winners: list[Array] = field(default_factory=list)
    """From the groups so far. They are good starts for the next."""
    overruled: bool = False
    """The initial values led to a clearly worse fit than the one found without them."""

    @property
    def tolerance(self) -> Tolerance:
        return CLOSE if self.quick else EXACT

    def best(self, problem: Problem) -> Optimum:
        data, known = problem.data, self._known(problem.data)
        needs_initial = not isinstance(self.space.function, FormulaFunction) and self._missing(known)
        found = self._from(problem, known | dict(self.initial) if needs_initial else known)
        if self.initial and not needs_initial:
            preferred = self._from(problem, known | dict(self.initial), own=True)
            allowance = found.sse * (AS_GOOD / data.n if preferred.ending == "minimum" else SAME) + problem.rounding**2
            if preferred.ending != "unfinished" and preferred.sse <= found.sse + allowance:
                found = preferred
            else:
                self.overruled = True
        if found.sse == np.inf:
            raise NotApplicable(f"it has no finite value at some {data.x_name}, whatever parameters were tried")
        self.winners.append(found.values)
        return found

    def fresh_start(self, data: Data, values: Array, held: int) -> Array:
        """The best start for one group when one parameter must keep its value, and logged ones their signs."""
        function, known = self.space.function, self._known(data)
        space = replace(self.space, fixed={**self.space.fixed, held: values[held]})
        points = thinned(data, MANY_POINTS)
        if not known and isinstance(function, FormulaFunction):
            trials = draw(space, function, points, DRAWS_PER_PARAMETER, np.random.default_rng(0))
        else:
            trials = _grid(space, dict(zip(space.names, values, strict=True)) | known)
        trials, sse = score(space, points, np.where(space.box.logged, np.copysign(trials, values), trials))
        return np.asarray(trials[sse.argmin()])

    def _known(self, data: Data) -> dict[str, Any]:
        names, guess = self.space.names, self.start(data) if callable(self.start) else self.start
        if guess is not None and not isinstance(guess, Mapping):
            if len(guess) != len(names):
                raise CurvewiseError(f"The start has {len(guess)} values, but the parameters are {', '.join(names)}.")
            guess = dict(zip(names, guess, strict=True))
        for name in {*(guess or ()), *self.initial} - {*names}:
            raise unknown("parameter", name, names)
        return dict(guess or {})

    def _missing(self, known: Mapping[str, Any]) -> list[int]:
        return [index for index in self.space.searched if self.space.names[index] not in known]

    def _from(self, problem: Problem, known: Mapping[str, Any], own: bool = False) -> Optimum:
        space, function, missing = self.space, self.space.function, self._missing(known)
        # A bounded parameter that enters linearly needs no start: it gets its unbounded value, or the nearest allowed.
        loose = space.without_bounds_on(missing) if missing else space
        if not set(missing) & set(loose.searched) and (known or not missing):
            return self._from_grid(problem, loose, _grid(loose, known))
        if not isinstance(function, FormulaFunction):
            names = ", ".join(space.names[index] for index in missing)
            raise CurvewiseError(f"A Python function needs a start for {names}. Give one, or write it as a formula.")
        return _unaided(problem, function, _grid(space, known), missing, [] if own else self.winners[-8:])

    def _from_grid(self, problem: Problem, loose: Space, trials: Array) -> Optimum:
        space = self.space
        if not space.searched or (len(trials) == 1 and loose is space):
            return descend(problem, trials[0], self.tolerance)
        points = thinned(problem.data, FEW_POINTS if self.quick else MANY_POINTS)
        trials, sse = score(loose, points, trials)
        if loose is not space:
            trials, sse = score(space, points, space.admit(trials))
        if self.quick:
            found = descend(problem, trials[sse.argmin()], self.tolerance)
            if found.ending != "unfinished":
                return found
        order, (kept, steps) = np.argsort(sse), STAGES[1]
        trials, sse = improve(space, points, self._in_form(points, trials[order], sse[order])[0][:kept], steps)
        finalists = _distinct(*self._in_form(points, trials, sse))[:3]
        return best_among([descend(problem, start, self.tolerance) for start in finalists])

    def _in_form(self, points: Points, trials: Array, sse: Array) -> tuple[Array, Array]:
        """A curve could dodge a limit on its top by calling that level its bottom. Drop those, if others will do."""
        space = self.space
        if self.canonical and space.linear != space.function.linear_among(tuple(range(len(space.names)))):
            flat = np.cov(points.y, aweights=points.root**2, bias=True) * (points.root @ points.root)
            usual = np.array([not self.canonical(dict(zip(space.names, trial, strict=True))) for trial in trials])
            if (sse[usual] < flat).any():
                return trials[usual], sse[usual]
        return trials, sse


def _grid(space: Space, known: Mapping[str, Any]) -> Array:
    """Every combination of the values given for the searched parameters."""
    axes = {index: np.ravel(known[space.names[index]]) for index in space.searched if space.names[index] in known}
    shape = [len(axis) for axis in axes.values()]
    if np.prod(shape, dtype=float) > MOST_TRIALS:
        raise CurvewiseError(f"The start has more than {MOST_TRIALS:,} combinations of values. Give fewer.")
    grid = np.ones((*shape, len(space.names)))
    for place, (index, axis) in enumerate(axes.items()):
        grid[..., index] = axis.reshape(-1, *[1] * (len(shape) - place - 1))
    trials = grid.reshape(-1, len(space.names))
    is_bounded = (np.isfinite(space.box.low) | np.isfinite(space.box.high)) & ~space.box.logged
    return within_bounds(space, trials, np.random.default_rng(0)) if is_bounded.any() else space.admit(trials)


def _distinct(trials: Array, sse: Array) -> Array:
    """One trial from each optimum. They come best first."""
    is_new = np.diff(sse, prepend=-np.inf) > 1e-5 * sse
    is_new[0] = True
    return trials[is_new]


def best_among(found: Sequence[Optimum]) -> Optimum:
    """The earliest of the equally good, preferring one that is a true minimum."""
    least = min(each.sse for each in found)
    equal = [each for each in found if each.sse <= least * (1 + SAME)]
    return min(equal, key=lambda each: ("minimum", "limit", "unfinished").index(each.ending))


def _unaided(
    problem: Problem, function: FormulaFunction, grid: Array, missing: list[int], winners: list[Array], seed: int = 0
) -> Optimum:
    """Rounds of random starts, narrowed to a few. From the second round, half keep part of an earlier winner."""
    space, data, rng = problem.space, problem.data, np.random.default_rng(seed)
    points = sampled(data, 2 * MANY_POINTS, rng) if function.phases else thinned(data, MANY_POINTS)
    count = DRAWS_PER_PARAMETER * min(len(missing), 6) * (3 if function.phases else 1)
    patience = min(len(missing), 6) // (2 if winners else 1)
    best, idle, elite = None, 0, np.reshape(winners, (-1, len(space.names)))
    for _ in range(MOST_ROUNDS):
        trials = grid[rng.integers(len(grid), size=count)]
        trials[:, missing] = draw(space, function, points, count, rng)[:, missing]
        if len(elite):
            parents = elite[rng.integers(len(elite), size=count // 2)]
            kept = rng.random(parents.shape) < rng.uniform(0.3, 0.9, (len(parents), 1))
            kept[np.arange(len(parents)), rng.choice(missing, len(parents))] = False
            trials[: len(parents)] = np.where(kept, parents, trials[: len(parents)])
        trials = _narrow(space, function, points, trials, rng)
        finalists = [descend(problem, start, CLOSE, 100) for start in trials[:2]]
        leader = best_among([best, *finalists] if best else finalists)
        idle = idle + 1 if best and leader.sse >= best.sse * (1 - 1e-5) - problem.rounding**2 * 1e6 else 0
        best, elite = leader, np.vstack([leader.values, leader.values, trials[:4]])
        if idle >= patience:
            break
    assert best is not None
    return descend(problem, _plainest(problem, function, best), EXACT)


def _narrow(space: Space, function: FormulaFunction, points: Points, trials: Array, rng: np.random.Generator) -> Array:
    trials, sse = score(space, points, _resolvable(function, points, trials))
    order = np.argsort(sse)[: max(np.isfinite(sse).sum(), 1)]
    good = STAGES[0][0] // 2
    # A start that fits badly may still lie in the right valley, so some go on by lot.
    trials = trials[np.concatenate([order[:good], rng.permutation(order[good:])])]
    for kept, steps in STAGES:
        trials, sse = improve(space, points, trials[:kept], steps)
        trials = _distinct(trials, sse)
    return trials


def _resolvable(function: FormulaFunction, points: Points, trials: Array) -> Array:
    """Drop waves that turn more than half a cycle between neighbouring x, since each is the alias of a slower one."""
    if not function.phases:
        return trials
    pair = np.median(points.x) + np.array([0, points.spacing])
    keep = np.ones(len(trials), dtype=bool)
    for phase in function.program(function.phases)(pair, *trials.T[:, :, None]):
        keep &= ~(np.ptp(np.broadcast_to(phase, (len(trials), 2)), axis=1) > np.pi)
    return trials[keep] if keep.any() else trials


def _plainest(problem: Problem, function: FormulaFunction, found: Optimum) -> Array:
    """Make positive any parameter whose sign makes no difference: a squared width, or a period along with its phase."""
    values, names = found.values, function.names
    for slot in problem.searched:
        choices = [{names[slot]}]
        if names[slot] in function.frequencies:
            waves = [names_in(phase) for phase in function.phases]
            choices.append({name for wave in waves if names[slot] in wave for name in wave})
        for chosen in choices:
            if values[slot] < 0:
                flipped = problem.project(problem.space.admit(np.where(np.isin(names, list(chosen)), -values, values)))
                if flipped.sse <= found.sse * (1 + SAME) + problem.rounding**2 * 100:
                    values = flipped.values
    return values
