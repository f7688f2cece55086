"""`nonlinear_least_squares`, and the curve that it returns."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from curvewise._contract.curve import Curve
from curvewise._contract.data import Array, Data
from curvewise._contract.errors import CurvewiseError, NotApplicable
from curvewise._numerics.nonlinear.descent import CLOSE, ROUGH, descend
from curvewise._numerics.nonlinear.fitted import NonlinearFit
from curvewise._numerics.nonlinear.function import FormulaFunction, PythonFunction, parsed
from curvewise._numerics.nonlinear.problem import Problem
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
