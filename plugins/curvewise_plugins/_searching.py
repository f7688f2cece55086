"""What the searches for a knot and for a period share.

Each searches one group at a time, as plain least squares. A non-normal y, or covariates that several groups share, tie
that problem to the fitted curve, so the search and the fit then take turns until they agree.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from curvewise import plugin
from curvewise.plugin import Array

Found = TypeVar("Found")

MOST_ROUNDS = 12
# A round that changes the lack of fit by less than this share of one row's noise has changed nothing that matters.
SETTLED = 1e-4


@dataclass(frozen=True, eq=False)
class Series:
    """One group's least-squares problem, in order of x."""

    rows: plugin.Data
    y: Array
    """On the model's scale: for a non-normal y, the working response."""
    weights: Array
    hidden: float
    """The squared residuals inside a summary's points."""
    elsewhere: Array
    """Rows of [covariates, y] that carry all that the other groups say about the covariates."""

    @property
    def x(self) -> Array:
        return self.rows.x

    @property
    def root(self) -> Array:
        """The square roots of the weights."""
        return (
            self.weights if self.weights is self.rows.weights and not self.rows.has_weights else np.sqrt(self.weights)
        )

    def summarised(self, bins: int = 0) -> "Series":
        """The same problem on a summary. It shares the rows' own, unless y is a working response."""
        rows = self.rows
        if rows.distribution != "normal":
            rows = replace(rows, y=self.y, weights=self.weights, distribution="normal")
        points = plugin.summarise(rows, bins)
        return replace(self, rows=points, y=points.y, weights=points.weights, hidden=points.sse())


def are_tied(data: plugin.Data) -> bool:
    """Whether a group's least-squares problem depends on the curve that is being searched for."""
    return data.distribution != "normal" or (data.n_groups > 1 and bool(data.covariate_terms))


def split(data: plugin.Data, bases: Sequence[plugin.Basis], curve: plugin.Curve | None = None) -> list[Series]:
    """Each group's problem, given the groups' present bases and, if it is to hand, their fitted curve."""
    groups = [group.sorted() for group in data.by_group()]
    width = len(data.covariate_terms)
    alone = np.zeros((0, width + 1))
    if data.distribution == "normal":
        parts = [(rows.y, rows.weights, rows.sse() if rows.is_summary else 0.0) for rows in groups]
    else:
        curve = curve or plugin.least_squares(data, bases)
        parts = [_working(rows, group, curve) for group, rows in enumerate(groups)]
    if not width or len(groups) == 1:
        return [Series(rows, *part, alone) for rows, part in zip(groups, parts, strict=True)]
    corners = []
    for rows, basis, (y, weights, _) in zip(groups, bases, parts, strict=True):
        own = basis.columns(rows.x)
        matrix = np.column_stack([own, rows.covariates, y]) * np.sqrt(weights)[:, None]
        corners.append(_triangle(matrix)[own.shape[1] :, own.shape[1] :])
    others = [np.vstack(corners[:group] + corners[group + 1 :]) for group in range(len(groups))]
    return [
        Series(rows, *part, _triangle(other)[:width] if len(other) else alone)
        for rows, part, other in zip(groups, parts, others, strict=True)
    ]


def _triangle(matrix: Array) -> Array:
    return np.asarray(np.linalg.qr(matrix, mode="r"))


def _working(rows: plugin.Data, group: int, curve: plugin.Curve) -> tuple[Array, Array, float]:
    link = plugin.LINKS[rows.distribution]
    values = curve.predict(plugin.Rows(rows.x, rows.group + group, rows.covariates))
    residuals, weights = link.working(rows.y, rows.weights, values)
    hidden = 0.0 if rows.scatter is None else float((rows.scatter / link.variance(link.mean(values))).sum())
    return values + residuals, weights, hidden


def take_turns(
    data: plugin.Data,
    found: Sequence[Found],
    improve: Callable[[Series, Found], Found],
    basis_of: Callable[[plugin.Data, Found], plugin.Basis],
    afresh: bool = True,
) -> list[Found]:
    """Improve what each group has `found` so far, refitting in between for as long as that helps.

    When starting `afresh`, what is found is only the curve without its knots or its cycle, and is never the answer.
    """
    groups = data.by_group()

    def bases(each: Sequence[Found]) -> list[plugin.Basis]:
        return [basis_of(rows, one) for rows, one in zip(groups, each, strict=True)]

    if not are_tied(data):
        return [improve(series, one) for series, one in zip(split(data, ()), found, strict=True)]
    curve = plugin.least_squares(data, bases(found))
    loss = plugin.lack_of_fit(data, curve)
    for round_ in range(MOST_ROUNDS):
        problems = split(data, bases(found), curve)
        proposed = [improve(series, one) for series, one in zip(problems, found, strict=True)]
        try:
            refitted = plugin.least_squares(data, bases(proposed), near=curve)
        except plugin.NotApplicable:
            return proposed if afresh and not round_ else list(found)
        gain, same_size = loss - plugin.lack_of_fit(data, refitted), refitted.edf == curve.edf
        negligible = SETTLED * (loss / data.n if data.distribution == "normal" else 1)
        if same_size and gain <= negligible:
            return proposed if gain >= -negligible else list(found)
        found, curve, loss = proposed, refitted, loss - gain
    return list(found)
