"""From each group's own best fit to the fit of all the rows, with what the groups have in common."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from curvewise._contract.data import Array, Data
from curvewise._contract.errors import NotApplicable
from curvewise._numerics.nonlinear.descent import ROUGH, Optimum, descend
from curvewise._numerics.nonlinear.problem import Problem
from curvewise._numerics.nonlinear.search import Canonical, Search, best_among
from curvewise._numerics.triangle import inverse_root

# A mix of unit derivatives that is shorter than this leaves the curve as it is, to rounding.
REDUNDANT = 1e-11
# A step on all the rows is taken untested only if it changes no parameter, nor the sum of squares, by this share.
NEAR = 1e-4


@dataclass(frozen=True, eq=False)
class Block:
    """Groups that are fitted together: all of them if they have anything in common, and otherwise one."""

    search: Search
    problem: Problem
    """On the points that were searched, which stand for the rows in any profile."""
    values: Array
    root: Array | None = None
    """Of the covariance on all the rows, where it is already known."""

    @cached_property
    def by_group(self) -> Array:
        return self.values[self.problem.slots]

    def fresh_start(self, slot: int, values: Array) -> Array:
        """The values with one group's searched afresh around the one at `slot`, if that is the group's own."""
        problem, values = self.problem, values.copy()
        owners = np.argwhere(problem.slots == slot).tolist()
        if len(owners) == 1:
            group, index = owners[0]
            rows = without_covariates(problem.data).by_group()[group]
            values[problem.slots[group]] = self.search.fresh_start(rows, values[problem.slots[group]], index)
        return values

    @cached_property
    def redundancies(self) -> list[list[int]]:
        """Sets of places in the vector whose values can change together and leave the curve as it is."""
        if self.problem.box.logged.any():  # at a limit on its size a parameter only seems to repeat the others
            return []
        slots = np.array(self.problem.linear + self.problem.searched)
        with np.errstate(all="ignore"):
            triangle = self.problem.linearise(self.values, pinned=False)[:-1, :-1]
        lengths = np.hypot.reduce(triangle, axis=0)
        unit = triangle / np.where(lengths > 0, lengths, 1)
        found: list[list[int]] = []
        independent: list[int] = []
        if np.abs(unit.diagonal()).min() > REDUNDANT:
            return found
        for column in range(len(slots)):
            mix = np.linalg.lstsq(unit[:, independent], unit[:, column])[0]
            if np.linalg.norm(unit[:, independent] @ mix - unit[:, column]) > REDUNDANT:
                independent.append(column)
            else:
                found.append(sorted([*slots[independent][np.abs(mix) > 1e-6].tolist(), int(slots[column])]))
        return found


def solve(search: Search, points: Data, data: Data) -> list[Block]:
    """Search on `points`, which are the data or their summary."""
    space = search.space
    groups = without_covariates(points).by_group()
    if not all(len(group.x) for group in groups):
        raise NotApplicable("one of the groups has no rows")
    problems, found = [Problem(space, group) for group in groups], []
    for problem in problems:
        found.append(_in_form(problem, search.best(problem), search.canonical))
    wholes = data.by_group
    if data.covariate_terms or (space.shared and data.n_groups > 1):
        joint = Problem(space, points)
        starts = _joint_starts(search, joint, np.array([each.values for each in found]))
        reached = [descend(joint, joint.vector(start), search.tolerance) for start in starts]
        reached = [_in_form(joint, each, search.canonical) for each in reached]
        if set(space.shared) & set(space.linear):  # a group must not dodge a shared top by calling it its bottom
            reached = [each for each in reached if not any(_changes(joint, each, search.canonical))] or reached
        problems, found, wholes = [joint], [best_among(reached)], lambda: [data]
    if points is data:
        return [Block(search, problem, converged(each)) for problem, each in zip(problems, found, strict=True)]
    polished = [_polish(Problem(space, rows), each) for rows, each in zip(wholes(), found, strict=True)]
    return [
        Block(search, problem, converged(each), root) for problem, (each, root) in zip(problems, polished, strict=True)
    ]


def converged(found: Optimum) -> Array:
    if found.ending == "unfinished":
        raise NotApplicable("its fit does not converge on these rows; try initial values, bounds or fewer parameters")
    return found.values


def without_covariates(data: Data) -> Data:
    """Take the covariates out of y, by their effect among rows of nearly equal x. It is only for finding a start."""
    if not data.covariate_terms:
        return data
    if "adjusted" not in data.cache:
        rows = data.sorted()
        size = max(round((len(rows.x) / data.n_groups) ** 0.4), 3)
        is_new_group = np.diff(rows.group, prepend=-1) != 0
        is_new_x = np.diff(rows.x, prepend=np.nan) != 0
        starts = np.flatnonzero(is_new_group | (is_new_x & (np.cumsum(is_new_x) % size == 1)))
        values, weights = np.column_stack([rows.x, rows.covariates, rows.y]), rows.weights[:, None]
        means = np.add.reduceat(values * weights, starts) / np.add.reduceat(weights, starts)
        within = (values - np.repeat(means, np.diff(starts, append=len(values)), axis=0)) * np.sqrt(weights)
        sizes = np.abs(values[:, :-1] - means[0, :-1]).max(axis=0) + 1e-300
        effects = (np.linalg.lstsq(within[:, :-1] / sizes, within[:, -1], rcond=1e-8)[0] / sizes)[1:]
        plain = replace(data, covariates=data.covariates[:, :0], covariate_terms=())
        data.cache["adjusted"] = replace(plain, y=data.y - data.covariates @ effects)
    adjusted: Data = data.cache["adjusted"]
    return adjusted


def _joint_starts(search: Search, joint: Problem, own: Array) -> list[Array]:
    """With parameters to share: all groups as one, and each group refitted around a few common values."""
    space, data = search.space, without_covariates(joint.data)
    shared = [index for index in space.shared if index in space.free]
    if not shared or data.n_groups == 1:
        return [own]
    as_one = Problem(space, replace(data, group=np.zeros_like(data.group), n_groups=1))
    pooled = _in_form(as_one, search.best(as_one), search.canonical).values
    starts = [np.tile(pooled, (len(own), 1))]
    if len(shared) < len(space.free):
        for common in (pooled, np.quantile(own, 0.5, axis=0, method="lower"), own[-1]):
            held = replace(space, fixed={**space.fixed, **{index: common[index] for index in shared}})
            around = replace(search, space=held, winners=list(held.admit(own)))
            starts.append(np.array([around.best(Problem(held, group)).values for group in data.by_group()]))
    return starts


def _changes(problem: Problem, found: Optimum, canonical: Canonical | None) -> list[Mapping[str, float]]:
    named = [dict(zip(problem.space.names, row, strict=True)) for row in found.values[problem.slots]]
    return [canonical(each) for each in named] if canonical else []


def _in_form(problem: Problem, found: Optimum, canonical: Canonical | None) -> Optimum:
    """The same curves with their parameters in the usual form, unless that breaks what is fixed, bounded or shared."""
    changes = _changes(problem, found, canonical)
    if not any(changes):
        return found
    space, after = problem.space, found.values[problem.slots]
    for row, change in zip(after, changes, strict=True):
        row[[space.names.index(name) for name in change]] = list(change.values())
    values = found.values.copy()
    values[problem.slots] = after
    allowed = (values[problem.slots] == after).all() and (space.unlimited().admit(after) == after).all()
    return replace(found, values=values) if allowed else found


def _polish(problem: Problem, found: Optimum) -> tuple[Optimum, Array | None]:
    """From a summary's fit to the rows' own, with a root of its covariance if that came at no cost."""
    if found.ending == "limit":  # it has nowhere to settle, and only needs its level set
        trial = problem.project(found.values)
        if trial.sse <= found.sse * (1 + 1 / problem.data.n):
            return Optimum(trial.values, trial.sse, "limit"), None
    # The summary's fit is usually so close that one Gauss–Newton step ends the descent.
    triangle = problem.linearise(found.values, pinned=False)
    explained, sse = triangle[:-1, -1], float(triangle[-1, -1] ** 2)
    if explained @ explained <= ROUGH.minimum * sse / problem.data.n and abs(sse - found.sse) < NEAR * sse:
        root, values = inverse_root(triangle[:-1, :-1]), found.values.copy()
        values[problem.linear + problem.searched] += root @ (triangle[:-1, :-1] @ root).T @ explained
        by_group = values[problem.slots]
        if np.allclose(values, found.values, rtol=NEAR, atol=0) and (problem.space.admit(by_group) == by_group).all():
            return Optimum(values, sse, "minimum"), root
    return descend(problem, found.values, ROUGH), None
