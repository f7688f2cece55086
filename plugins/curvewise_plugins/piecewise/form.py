"""The curve: straight pieces that meet, or jump, at knots."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from curvewise import plugin
from curvewise.plugin import Array

Flat = Literal["none", "first", "last", "all"]


@dataclass(frozen=True)
class Form:
    """Everything about the pieces but where they end. A row at a knot belongs to the later piece."""

    jumps: bool
    flat: Flat
    min_rows: int = 1

    @property
    def bends(self) -> bool:
        """Whether the slope changes at a knot."""
        return self.flat != "all"

    def size(self, n_knots: int) -> int:
        """The number of coefficients, not counting the knots themselves."""
        return 1 + (self.flat == "none") + n_knots * (self.jumps + self.bends)

    def is_flat(self, piece: int, n_knots: int) -> bool:
        return self.flat == "all" or (self.flat, piece) in (("first", 0), ("last", n_knots))

    def have_one_x(self, rows: plugin.Data, knots: Array) -> NDArray[np.bool_]:
        """Which pieces are to have a slope, but hold a single x value."""
        x = rows.sorted().x
        edges = np.array([0, *x.searchsorted(knots), len(x)])
        is_sloped = [not self.is_flat(piece, len(knots)) for piece in range(len(knots) + 1)]
        single: NDArray[np.bool_] = (x[edges[:-1]] >= x[edges[1:] - 1]) & is_sloped
        return single

    def basis(self, rows: plugin.Data, knots: Array, profiles: Sequence[plugin.Profile | None] = ()) -> plugin.Basis:
        """The first piece's line, then what changes at each knot. `profiles` come with knots that were searched."""
        count, centre = len(knots), sum(rows.x_range) / 2
        sloped, levels_off = not self.is_flat(0, count), self.flat == "last" and count > 0
        hinges = knots[: (count - levels_off) * self.bends]
        steps = knots[: count * self.jumps]

        def columns(x: Array) -> Array:
            # Stopping x at the last knot makes the last piece exactly flat.
            run = np.minimum(x, knots[-1]) if levels_off else x
            line = [run - centre] if sloped else []
            bends = [np.maximum(run - knot, 0) for knot in hinges]
            return plugin.columns(np.ones(len(x)), *line, *bends, *((x >= knot) * 1.0 for knot in steps))

        to_terms = np.eye(self.size(count))
        first_change = 1 + sloped
        if sloped:
            to_terms[0, 1] = -centre
        if levels_off:
            undoes_the_rest = -to_terms[1 : count + 1].sum(axis=0)
            to_terms = np.insert(to_terms, count + 1, undoes_the_rest, axis=0)
        parts = {"intercept": "1"} | ({"x": "x"} if sloped else {})
        places = list(enumerate(knots.tolist(), 1))
        parts |= {f"slope_change_{i}": f"max(x - {knot!r}, 0)" for i, knot in places if self.bends}
        parts |= {f"jump_{i}": f"step(x - {knot!r})" for i, knot in places if self.jumps}

        def searched(index: int, profile: plugin.Profile | None) -> plugin.Searched:
            def sensitivity(x: Array, solved: Array) -> Array:
                return np.where(x >= knots[index], -to_terms[first_change + index] @ solved, 0.0)

            # A jump can slide between two rows, and so can a bend beside a single x, with no effect on the fit.
            slides = self.jumps or self.have_one_x(rows, knots)[index : index + 2].any()
            moves = None if slides else sensitivity
            place = float(knots[index])
            return plugin.Searched(f"knot_{index + 1}", place, sensitivity=moves, profile=profile, on_x=True)

        return plugin.Basis(
            columns,
            list(parts),
            to_terms=to_terms,
            expressions=[part.replace("- -", "+ ") for part in parts.values()],
            searched=[searched(*pair) for pair in enumerate(profiles)],
        )


@dataclass(frozen=True, eq=False)
class Pieces:
    """A form, and each group's knots."""

    form: Form
    knots: Sequence[Array]
    searched: bool

    def bases(self, data: plugin.Data, group: int | None = None, knots: Array | None = None) -> list[plugin.Basis]:
        """Every group's basis with its knots taken as known, and one group's changed to these `knots`."""
        each = [knots if at == group and knots is not None else own for at, own in enumerate(self.knots)]
        return [self.form.basis(rows, own) for rows, own in zip(data.by_group(), each, strict=True)]
