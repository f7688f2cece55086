"""Curves that are linear in their coefficients, with groups, covariates, weights and any distribution."""

from collections.abc import Callable, Sequence

import numpy as np

from curvewise._contract.curve import Coefficient, Curve, Response
from curvewise._contract.data import Array, Data, Rows
from curvewise._contract.errors import NotApplicable
from curvewise._numerics.design import Basis, Columns, Design
from curvewise._numerics.domain import require_positive
from curvewise._numerics.reweighting import reweighted
from curvewise._numerics.summary import transformed
from curvewise._numerics.triangle import Solution, Solver, solve


def least_squares(
    data: Data,
    basis: Columns | Basis | Sequence[Basis],
    *,
    response: Response | None = None,
    extra: Callable[[Rows], Array] | None = None,
    solver: Solver = solve,
    near: Curve | None = None,
) -> Curve:
    """Fit a basis (or one for each group) by weighted least squares, or by likelihood for a non-normal y.

    `response` transforms y first. `extra` adds columns that all groups share. `solver` replaces ordinary least squares,
    for a penalty or a constraint; the `details` of its solution become the curve's. A fit by likelihood is quicker from
    a curve that is `near` the answer.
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
    is_normal = data.distribution == "normal"
    solution = solver(design.reduce(data)) if is_normal else reweighted(design, data, solver, near)
    return _curve(design, solution, data.covariate_terms, response)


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
        predict=design.predictor(solved),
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
