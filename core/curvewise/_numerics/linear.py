"""Curves that are linear in their coefficients, with groups, covariates, weights and any distribution."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import accumulate, pairwise
from typing import TypeVar

import numpy as np

from curvewise._contract.curve import Coefficient, Curve, Profile, Response
from curvewise._contract.data import CHUNK, Array, Data, Rows
from curvewise._contract.errors import NotApplicable
from curvewise._numerics.domain import require_positive
from curvewise._numerics.links import LINKS
from curvewise._numerics.summary import real_rows, summarise, transformed
from curvewise._numerics.triangle import Solution, Triangle, solve, stack, upper

Columns = Callable[[Array], Array]
Choice = TypeVar("Choice")
Solver = Callable[[Triangle], Solution]

MOST_REWEIGHTINGS = 60
# Reweighting stops when a step moves the fit by this many squared standard errors, or fewer.
SETTLED = 1e-9
# Convergence is quadratic, so after a step this small from a summary's fit the next would be below SETTLED.
NEARLY_SETTLED = 1e-2


@dataclass(frozen=True)
class Searched:
    """A value that the basis depends on and that a search found, such as a knot."""

    term: str
    value: float
    _: KW_ONLY
    sensitivity: Callable[[Array, Array], Array] | None = None
    """Given x and the group's solved coefficients, the curve's derivative by this value, so that bands allow for it."""
    profile: Profile | None = None
    on_x: bool = False


@dataclass(frozen=True, eq=False)
class Basis:
    """One group's curve as a weighted sum of functions of x."""

    columns: Columns
    """From x to a matrix with a column for each function, the constant included."""
    terms: Sequence[str] | None = None
    """A name for each reported coefficient. Call the constant "intercept". Empty to report none."""
    _: KW_ONLY
    to_terms: Array | None = None
    """reported = to_terms·solved, for a basis that is solved in a better-conditioned form than it is reported in."""
    expressions: Sequence[str] | None = None
    """What each reported coefficient multiplies in the equation, such as "1" and "log(x)"."""
    searched: Sequence[Searched] = ()


class Design:
    """Each group's basis, then the covariates, then any extra columns that the groups share."""

    def __init__(self, data: Data, bases: Sequence[Basis], extra: Callable[[Rows], Array] | None) -> None:
        self.bases, self.extra = bases, extra
        first = data.x[:1]
        ends = accumulate((basis.columns(first).shape[1] for basis in bases), initial=0)
        self.blocks = tuple(slice(*pair) for pair in pairwise(ends))
        n_extra = extra(data.take(slice(1))).shape[1] if extra else 0
        self.width = self.blocks[-1].stop + data.covariates.shape[1] + n_extra
        self.shared = slice(self.blocks[-1].stop, self.width)

    def shared_columns(self, rows: Rows) -> Array:
        return np.hstack([rows.covariates, self.extra(rows)]) if self.extra else rows.covariates

    def predict(self, rows: Rows, coefficients: Array) -> Array:
        values = np.empty(len(rows.x))
        for run, chunk in rows.chunks():
            for group, chosen in chunk.groups():
                values[run][chosen] = self.bases[group].columns(chunk.x[chosen]) @ coefficients[self.blocks[group]]
            if self.width > self.shared.start:
                values[run] += self.shared_columns(chunk) @ coefficients[self.shared]
        return values

    def reduce(self, data: Data, current: Array | None = None) -> Triangle:
        """The least-squares problem or, for a non-normal y, the one that matches it near the `current` coefficients."""
        link = LINKS.get(data.distribution)
        found: list[list[Array]] = [[] for _ in self.bases]
        hidden = data.sse() if data.is_summary and not link else 0.0
        for _, chunk in data.chunks():
            shared = self.shared_columns(chunk)
            for group, chosen in chunk.groups():
                own = self.bases[group].columns(chunk.x[chosen])
                matrix = np.empty((len(own), own.shape[1] + shared.shape[1] + 1), order="F")
                matrix[:, : own.shape[1]], matrix[:, own.shape[1] : -1] = own, shared[chosen]
                y, weights = chunk.y[chosen], chunk.weights[chosen]
                if link:
                    if current is None:
                        values = link.scale(
                            (np.clip(y, 0, 1 if data.distribution == "binomial" else None) + _mean(data)) / 2
                        )
                    else:
                        values = matrix[:, :-1] @ np.concatenate([current[self.blocks[group]], current[self.shared]])
                    residuals, weights = link.working(y, weights, values)
                    y = values + residuals
                    if chunk.scatter is not None:
                        hidden += float((chunk.scatter[chosen] / link.variance(link.mean(values))).sum())
                matrix[:, -1] = y
                if link or data.has_weights:
                    matrix *= np.sqrt(weights)[:, None]
                found[group].append(upper(matrix))
        if not all(found):
            raise NotApplicable("one of the groups has no rows")
        whole = self._join([stack(triangles) for triangles in found])
        if not np.isfinite(whole).all():
            raise NotApplicable("its terms are undefined or too large for some of these x values")
        leftover = whole[-1, -1] ** 2 + hidden
        return Triangle(
            whole[:-1, :-1], whole[:-1, -1], leftover, data.n, link.dispersion if link else None, self.blocks
        )

    def _join(self, triangles: Sequence[Array]) -> Array:
        """Groups touch only through the shared columns, so only those corners need another QR."""
        if len(triangles) == 1:
            return triangles[0]
        whole = np.zeros((self.width + 1, self.width + 1))
        corners = []
        for block, triangle in zip(self.blocks, triangles, strict=True):
            own = block.stop - block.start
            whole[block, block], whole[block, self.shared.start :] = triangle[:own, :own], triangle[:own, own:]
            corners.append(triangle[own:, own:])
        whole[self.shared.start :, self.shared.start :] = stack(corners)
        return whole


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


def lack_of_fit(data: Data, curve: Curve) -> float:
    """The weighted sum of squares on the model's scale or, for a non-normal y, the deviance up to a constant."""
    if curve.response:
        data = transformed(data, curve.response)
    values = curve.predict(data)
    if data.distribution == "normal":
        return data.sse(data.y - values)
    return float(data.weights @ LINKS[data.distribution].loss(data.y, values))


def best_by_bic(data: Data, fit: Callable[[Choice], Curve], choices: Iterable[Choice]) -> Choice:
    """The choice whose curve has the lowest BIC, among those that apply and leave two degrees of freedom."""
    scores, refusal = {}, NotApplicable("there are too few rows")
    # Below this a sum of squares is rounding, and the simpler of two exact fits should win.
    floor = 1e-20 * data.sse(data.y - _mean(data))
    for choice in choices:
        try:
            curve = fit(choice)
        except NotApplicable as error:
            refusal = error
            continue
        if curve.edf is not None and data.n - curve.edf >= 2:
            scores[choice] = _misfit(data, curve, floor) + curve.edf * np.log(data.n) + curve.search_cost
    if not scores:
        raise refusal
    return min(scores, key=scores.__getitem__)


def _misfit(data: Data, curve: Curve, floor: float) -> float:
    """Minus twice the log-likelihood, up to a constant."""
    loss = lack_of_fit(data, curve)
    if data.distribution == "gamma":
        rows = real_rows(data)
        loss -= 2 * float(rows.weights @ (1 + np.log(rows.y)))
    elif data.distribution != "normal":
        return loss
    return data.n * float(np.log(max(loss, floor, 1e-300)))


def _mean(data: Data) -> float:
    if "mean" not in data.cache:
        data.cache["mean"] = np.average(data.y, weights=data.weights)
    return float(data.cache["mean"])


def _reweight(design: Design, data: Data, solver: Solver, smooth_in_x: bool) -> Solution:
    """Iteratively reweighted least squares. Many rows start from their summary's answer, and need a step or two."""
    if _mean(data) <= 0 or (data.distribution == "binomial" and _mean(data) >= 1):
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


def columns(*values: Array | float) -> Array:
    """A matrix from its columns, any of which may be a constant. It is laid out as the solver likes it."""
    matrix = np.empty((len(values), max(np.size(value) if np.ndim(value) else 0 for value in values)))
    for row, value in zip(matrix, values, strict=True):
        row[:] = value
    return matrix.T


def constant(data: Data) -> Curve:
    """A flat line for each group."""
    return least_squares(data, Basis(lambda x: np.ones((len(x), 1)), ["intercept"], expressions=["1"]))


def line(
    data: Data,
    of: Callable[[Array], Array] = lambda x: x,
    term: str = "x",
    *,
    expression: str | None = None,
    response: Response | None = None,
) -> Curve:
    """A straight line for each group, in x or in a monotone function `of` x."""
    centre = float(of(np.array(data.x_range)).mean())
    basis = Basis(
        lambda x: columns(1.0, of(x) - centre),
        ["intercept", term],
        to_terms=np.array([[1, -centre], [0, 1]]),
        expressions=["1", expression or term],
    )
    return least_squares(data, basis, response=response)
