"""Curves that are linear in their coefficients, with groups, covariates, weights and any distribution."""

from collections.abc import Callable, Sequence

import numpy as np

from curvewise._contract.curve import Coefficient, Curve, Response
from curvewise._contract.data import CHUNK, Array, Data, Rows
from curvewise._contract.errors import NotApplicable
from curvewise._numerics.design import Basis, Columns, Design
from curvewise._numerics.domain import require_positive
from curvewise._numerics.links import LINKS
from curvewise._numerics.summary import summarise, transformed
from curvewise._numerics.triangle import Solution, Triangle, solve

Solver = Callable[[Triangle], Solution]

MOST_REWEIGHTINGS = 60
# Reweighting stops when a step moves the fit by this many squared standard errors, or fewer.
SETTLED = 1e-9
# Convergence is quadratic, so after a step this small from a summary's fit the next would be below SETTLED.
NEARLY_SETTLED = 1e-2


def least_squares(
    data: Data,
    basis: Columns | Basis | Sequence[Basis],
    *,
    response: Response | None = None,
    extra: Callable[[Rows], Array] | None = None,
    solver: Solver = solve,
) -> Curve:
    """Fit a basis (or one for each group) by weighted least squares, or by likelihood for a non-normal y.

    `response` transforms y first. `extra` adds columns that all groups share. `solver` replaces ordinary least squares,
    for a penalty or a constraint; the `details` of its solution become the curve's.
    """
    one_or_more = Basis(basis) if callable(basis) else basis
    bases = [one_or_more] * data.n_groups if isinstance(one_or_more, Basis) else one_or_more
    if response:
        if data.distribution != "normal":
            raise NotApplicable(f"a {data.distribution} response cannot also be transformed")
        if not data.is_summary:  # a summary's own rows were checked for the final fit
            what = "a power" if response.power else "a log"
            require_positive(data.y + response.shift, data.y_name, what, or_zero=response.power > 0)
        data = transformed(data, response)
    design = Design(data, bases, extra)
    if data.distribution == "normal":
        solution = solver(design.reduce(data))
    else:
        solution = _reweight(design, data, solver, smooth_in_x=not extra)
    return _curve(design, solution, data.covariate_terms, response)


def _reweight(design: Design, data: Data, solver: Solver, smooth_in_x: bool) -> Solution:
    """Iteratively reweighted least squares. Many rows start from their summary's answer, and need a step or two."""
    if data.y_mean <= 0 or (data.distribution == "binomial" and data.y_mean >= 1):
        raise NotApplicable(f"{data.y_name} does not vary in these rows")
    link = LINKS[data.distribution]
    tolerance = SETTLED
    if len(data.x) > CHUNK and smooth_in_x and not data.is_summary and summarise(data).is_summary:
        current, tolerance = _reweight(design, summarise(data), solver, False).coefficients, NEARLY_SETTLED
    else:
        current = solver(design.reduce(data)).coefficients

    def loss(coefficients: Array) -> float:
        return float(data.weights @ link.loss(data.y, design.predict(data, coefficients)))

    for round_ in range(MOST_REWEIGHTINGS):
        triangle = design.reduce(data, current)
        solution = solver(triangle)
        step = solution.coefficients - current
        size = float(np.sum((triangle.matrix @ step) ** 2))
        if size <= tolerance:
            if data.distribution == "binomial" and loss(solution.coefficients) < 1e-6:
                raise NotApplicable(
                    f"it separates the two values of {data.y_name} perfectly, so its steepness is unbounded"
                )
            return solution
        # A penalty may fairly give up as much fit as its step is long; losing more than that is an overshoot.
        if size > 10:
            before = loss(current)
            while not loss(current + step) <= before + size and size > 1:
                step, size = step / 2, size / 4
        # A gamma's weights are only the expected curvature, so under a poor curve its full steps can swing for ever.
        current = current + step / (2 if data.distribution == "gamma" and round_ >= 10 else 1)
    raise NotApplicable("its fit does not settle, as when some range of x holds only one outcome")


def _curve(design: Design, solution: Solution, covariate_terms: Sequence[str], response: Response | None) -> Curve:
    solved, bases = solution.coefficients, design.bases
    searched = [(group, found) for group, basis in enumerate(bases) for found in basis.searched]
    moving = [(group, found.sensitivity) for group, found in searched if found.sensitivity]
    unit = np.eye(design.width + len(moving))

    def jacobian(rows: Rows) -> Array:
        matrix = np.zeros((len(rows.x), len(unit)), order="F")
        matrix[:, design.shared] = design.shared_columns(rows)
        for group, chosen in rows.groups():
            matrix[chosen, design.blocks[group]] = bases[group].columns(rows.x[chosen])
            for column, (owner, sensitivity) in enumerate(moving, design.width):
                if owner == group:
                    matrix[chosen, column] = sensitivity(rows.x[chosen], solved[design.blocks[group]])
        return matrix

    def reported(group: int, values: Array) -> Array:
        to_terms, own = bases[group].to_terms, values[design.blocks[group]]
        return own if to_terms is None else to_terms @ own

    def formula(group: int) -> str:
        return weighted_sum(reported(group, solved), bases[group].expressions or ())

    coefficients = []
    columns = iter(unit[design.width :])
    for group, basis in enumerate(bases):
        estimates = reported(group, solved)
        terms = [f"b{index}" for index in range(len(estimates))] if basis.terms is None else basis.terms
        for term, estimate, gradient in zip(terms, estimates.tolist(), reported(group, unit), strict=False):
            coefficients.append(Coefficient(term, estimate, gradient, group=group))
        coefficients += [
            Coefficient(
                found.term,
                found.value,
                next(columns) if found.sensitivity else None,
                group=group,
                profile=found.profile,
                testable=False,
                on_x=found.on_x,
            )
            for found in basis.searched
        ]
    for index, term in enumerate(covariate_terms):
        column = design.shared.start + index
        coefficients.append(Coefficient(term, float(solved[column]), unit[column], covariate=index))
    return Curve(
        predict=lambda rows: design.predict(rows, solved),
        jacobian=jacobian,
        root=None if moving else solution.root,
        coefficients=tuple(coefficients),
        edf=solution.edf + len(searched),
        response=response,
        formula=formula if all(basis.expressions for basis in bases) else None,
        details=solution.details,
    )


def weighted_sum(coefficients: Array, expressions: Sequence[str]) -> str:
    """A formula such as "1.5 + 0.25*log(x)", at full precision."""
    pairs = zip(coefficients.tolist(), expressions, strict=True)
    return " + ".join(repr(value) if part == "1" else f"{value!r}*{part}" for value, part in pairs)
