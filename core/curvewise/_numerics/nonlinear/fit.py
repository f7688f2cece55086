"""`nonlinear_least_squares`, and the curve that it returns."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from curvewise._contract.curve import Coefficient, Curve
from curvewise._contract.data import Array, Data, Rows
from curvewise._contract.errors import CurvewiseError, NotApplicable
from curvewise._numerics.formula.tree import Tree, call, substitute, written
from curvewise._numerics.nonlinear.descent import CLOSE, ROUGH, descend
from curvewise._numerics.nonlinear.function import FormulaFunction, PythonFunction, parsed
from curvewise._numerics.nonlinear.problem import Problem
from curvewise._numerics.nonlinear.profile import profile
from curvewise._numerics.nonlinear.robust import Biweight, pilot_weights
from curvewise._numerics.nonlinear.search import Canonical, Search, Start
from curvewise._numerics.nonlinear.solve import Block, converged, solve, without_covariates
from curvewise._numerics.nonlinear.space import Ranges, Space
from curvewise._numerics.summary import real_rows, summarise

MOST_REWEIGHTINGS = 200
# The noise is estimated afresh for this many reweightings and then held, so that the loss can only fall.
RESCALINGS = 8


def nonlinear_least_squares(
    data: Data,
    f: str | Callable[..., Any],
    start: Start | None = None,
    *,
    initial: Mapping[str, float] | None = None,
    bounds: Ranges | None = None,
    fixed: Mapping[str, float] | None = None,
    shared: Collection[str] = (),
    resist_outliers: bool = False,
    sizes: Ranges | None = None,
    canonical: Canonical | None = None,
    on_x: Collection[str] = (),
    origin: float = 0.0,
    quick: bool = False,
) -> Curve:
    """Fit a formula, or a function f(x, a, b, ...), to each group. Covariates are added to it.

    `start` maps each parameter to a value or to several to try in every combination; it may also be a sequence in
    parameter order, or a function of one group's data that gives either. A formula needs none, and never one for a
    parameter that enters linearly. `initial` holds the user's own values, which win unless they fit clearly worse.

    `sizes` gives a rate, width or the like the least and greatest size worth searching; it then keeps the sign of its
    start, and its interval may end at zero or infinity. `canonical` takes a group's parameters and returns any that
    should change, for a curve that can be written in two ways. `on_x` names the places on the x axis. `origin` makes
    the curve f(x − origin). `quick` follows only the best of the values to try, for a start that can be trusted.
    The curve's `details` are a `NonlinearFit`.
    """
    if data.distribution != "normal":
        raise NotApplicable(f"it is fitted by least squares, which does not suit a {data.distribution} response")
    function = parsed(f) if isinstance(f, str) else PythonFunction(f)
    initial, bounds, fixed = initial or {}, bounds or {}, fixed or {}
    for name, value in {**initial, **fixed}.items():
        low, high = bounds.get(name, (value, value))
        if not low <= value <= high:
            raise CurvewiseError(f"{name} is given as {value:g}, outside its bounds {low:g} to {high:g}. Change one.")
    space = Space.of(function, bounds, sizes or {}, fixed, shared)
    search = Search(space, start, initial, canonical, quick)
    with np.errstate(all="ignore"):
        if resist_outliers:
            fitted = _resisting(search, _shifted(real_rows(data), origin))
        else:
            rows = data if function.is_smooth else real_rows(data)
            points = summarise(rows) if function.is_smooth else rows
            moved = _shifted(points, origin)
            fitted = NonlinearFit(solve(search, moved, moved if points is rows else _shifted(rows, origin)))
        fitted = replace(fitted, origin=origin, overruled=search.overruled)
    repeats = sum(len(slots) > 1 for block in fitted.blocks for slots in block.redundancies)
    roots = [block.root for block in fitted.blocks]
    return Curve(
        predict=fitted.predict,
        jacobian=fitted.jacobian,
        root=None if any(root is None for root in roots) else block_diag(*roots),
        temper=fitted.loss.temper if fitted.loss else None,
        coefficients=tuple(fitted.coefficients(on_x)),
        edf=len(fitted.columns) - repeats,
        formula=fitted.formula if isinstance(function, FormulaFunction) else None,
        search_cost=2 * np.log(max(data.n / 4, 1)) if _searches_a_period(space) else 0.0,
        details=fitted,
    )


@dataclass(frozen=True, eq=False)
class NonlinearFit:
    """What a family's own hooks may want to know of a nonlinear fit."""

    blocks: list[Block]
    origin: float = 0.0
    overruled: bool = False
    """The initial values led to a clearly worse fit, and were set aside."""
    loss: Biweight | None = None
    kept: Array | None = None
    """Under a loss that resists outliers, the share of its weight that each row kept."""
    row_groups: Any = None

    def parameters(self, group: int) -> dict[str, float]:
        block, row = self._find(group)
        return dict(zip(self._space.names, block.by_group[row].tolist(), strict=True))

    def entangled(self, group: int) -> list[tuple[str, ...]]:
        """Sets of parameters that these data cannot tell apart. One alone has no effect on the curve."""
        block, row = self._find(group)
        problem = block.problem
        names = [*(self._space.names[owner] for owner in problem.owners), *problem.data.covariate_terms]
        own = [slots for slots in block.redundancies if set(slots) & set(problem.slots[row].tolist())]
        return list(dict.fromkeys(tuple(dict.fromkeys(names[slot] for slot in slots)) for slots in own))

    def outliers(self, group: int) -> int:
        """How many rows were given almost no weight."""
        return 0 if self.kept is None else int(np.sum((self.kept < 0.05) & (self.row_groups == group)))

    @property
    def _space(self) -> Space:
        return self.blocks[0].problem.space

    def _find(self, group: int) -> tuple[Block, int]:
        return (self.blocks[0], group) if len(self.blocks) == 1 else (self.blocks[group], 0)

    @cached_property
    def columns(self) -> dict[tuple[Block, int], int]:
        """The Jacobian's column for each place in each block's vector that was fitted."""
        places = [(block, slot) for block in self.blocks for slot in block.problem.linear + block.problem.searched]
        return {place: column for column, place in enumerate(places)}

    def predict(self, rows: Rows) -> Array:
        values, evaluate, first = np.empty(len(rows.x)), self._space.function.derivatives(()), self.blocks[0]
        with np.errstate(all="ignore"):
            for run, chunk in rows.chunks():
                for group, chosen in chunk.groups():
                    block, row = self._find(group)
                    values[run][chosen] = evaluate(chunk.x[chosen] - self.origin, *block.by_group[row])[0]
        if first.problem.covariates:
            values += rows.covariates @ first.values[first.problem.covariates]
        return values

    def jacobian(self, rows: Rows) -> Array:
        matrix, free, first = np.zeros((len(rows.x), len(self.columns)), order="F"), self._space.free, self.blocks[0]
        with np.errstate(all="ignore"):
            for group, chosen in rows.groups():
                block, row = self._find(group)
                slopes = self._space.function.derivatives(free)(rows.x[chosen] - self.origin, *block.by_group[row])
                for index, slope in zip(free, slopes, strict=False):
                    matrix[chosen, self.columns[block, block.problem.slots[row, index]]] = slope
        matrix[~np.isfinite(matrix)] = 0
        matrix[:, [self.columns[first, slot] for slot in first.problem.covariates]] = rows.covariates
        return matrix

    def formula(self, group: int) -> str:
        function = self._space.function
        assert isinstance(function, FormulaFunction)
        x: Tree = call("-" if self.origin > 0 else "+", "x", abs(self.origin)) if self.origin else "x"
        return written(substitute(function.tree, {**self.parameters(group), "x": x}))

    def coefficients(self, on_x: Collection[str]) -> Iterator[Coefficient]:
        space, unit = self._space, np.eye(len(self.columns))
        n_groups = sum(len(block.by_group) for block in self.blocks)

        def coefficient(block: Block, slot: int, term: str, **about: Any) -> Coefficient:
            if (block, slot) not in self.columns:
                return Coefficient(term, float(block.values[slot]), testable=False, **about)
            # The place of a step has no derivative, so it has a profile but no standard error.
            gradient = None if [slot] in block.redundancies else unit[self.columns[block, slot]]
            limits = partial(self._profile, block, slot) if space.searched or block.redundancies else None
            testable = term not in on_x
            return Coefficient(term, float(block.values[slot]), gradient, profile=limits, testable=testable, **about)

        for group in range(n_groups):
            block, row = self._find(group)
            for index, name in enumerate(space.names):
                is_common = n_groups > 1 and (index in space.shared or index in space.fixed)
                if not (is_common and group):
                    slot = int(block.problem.slots[row, index])
                    yield coefficient(block, slot, name, group=None if is_common else group, on_x=name in on_x)
        problem = self.blocks[0].problem
        for index, (slot, term) in enumerate(zip(problem.covariates, problem.data.covariate_terms, strict=True)):
            yield coefficient(self.blocks[0], slot, term, covariate=index)

    def _profile(self, block: Block, slot: int, rise: float) -> tuple[float, float]:
        if any(slot in slots and len(slots) > 1 for slots in block.redundancies):
            return block.problem.bounds_of(slot)
        # Lowered weights flatten the sum of squares, and the rise was meant for the full ones.
        low, high = profile(block, slot, rise * (1 if self.kept is None else self.kept.mean()))
        return min(low, float(block.values[slot])), max(high, float(block.values[slot]))


def _searches_a_period(space: Space) -> bool:
    """Noise holds about n/4 independent cycles to choose from, and the verdict must allow for that."""
    frequencies = space.function.frequencies if isinstance(space.function, FormulaFunction) else ()
    return any(space.names[index] in frequencies for index in space.free)


def _shifted(data: Data, origin: float) -> Data:
    if not origin:
        return data
    return replace(data, x=data.x - origin, extent=None if data.extent is None else data.extent - origin)


def _resisting(search: Search, data: Data) -> NonlinearFit:
    """Search with suspect rows played down, then reweight until the fit stops moving."""
    space, root = search.space, np.sqrt(data.weights)
    rows = replace(data, weights=data.weights * pilot_weights(without_covariates(data)))
    fitted = NonlinearFit(solve(search, summarise(rows) if space.function.is_smooth else rows, rows))
    residuals, rounding = (data.y - fitted.predict(data)) * root, 1e-10 * float(np.median(np.abs(data.y * root)))
    for count in range(MOST_REWEIGHTINGS):
        if count < RESCALINGS:
            loss = Biweight.suiting(residuals, len(fitted.columns), rounding or 1e-300)
        kept = loss.weights(residuals)
        rows = replace(data, weights=data.weights * kept)
        problems = [Problem(space, part) for part in (rows.by_group() if len(fitted.blocks) > 1 else [rows])]
        blocks = [
            Block(search, problem, _refitted(problem, block.values))
            for problem, block in zip(problems, fitted.blocks, strict=True)
        ]
        fitted, before = NonlinearFit(blocks, loss=loss, kept=kept, row_groups=data.group), residuals
        residuals = (data.y - fitted.predict(data)) * root
        if kept @ (residuals - before) ** 2 <= 1e-7 * loss.cutoff**2:
            return fitted
    raise NotApplicable("its fit does not settle on which rows are outliers; try it without resist_outliers")


def _refitted(problem: Problem, values: Array) -> Array:
    """A parameter that has run off would go further at every reweighting, for no gain, until rounding took over."""
    stay = problem.project(values)
    found = descend(problem, values, CLOSE)
    if found.sse == np.inf:
        found = descend(problem, values, ROUGH)
    is_futile = found.ending == "limit" and stay.sse - found.sse < ROUGH.limit * stay.sse / problem.data.n
    return stay.values if is_futile else converged(found)
