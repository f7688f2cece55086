"""The result of a nonlinear fit: its predictions, derivatives, coefficients and formula."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from curvewise._contract.curve import Coefficient
from curvewise._contract.data import Array, Rows
from curvewise._numerics.formula.tree import Tree, call, substitute, written
from curvewise._numerics.nonlinear.function import FormulaFunction
from curvewise._numerics.nonlinear.profile import profile
from curvewise._numerics.nonlinear.robust import Biweight
from curvewise._numerics.nonlinear.solve import Block
from curvewise._numerics.nonlinear.space import Space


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
