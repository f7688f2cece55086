"""Constraints on a smooth's shape. They are pyGAM's, but hold exactly, where pyGAM only penalises a breach."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.linalg import qr, solve_triangular

from curvewise import plugin
from curvewise.plugin import Array


def constrain(
    shape: str, terms: Sequence[plugin.Smooth], triangle: plugin.Triangle, solution: plugin.Solution
) -> plugin.Solution:
    """The best penalised fit of this shape.

    It keeps the free fit's covariance: taking the binding constraints as known would call flat stretches certain.
    """
    from scipy.optimize import nnls

    # In steps, the constraint is only that some of them are not negative.
    from_steps, is_bounded = np.eye(len(solution.coefficients)), np.zeros(len(solution.coefficients), dtype=bool)
    for term, block in zip(terms, triangle.blocks, strict=True):
        from_steps[block, block], n_free = _steps(shape, term)
        is_bounded[block.start + n_free : block.stop] = True
    from_steps, n_free = np.hstack([from_steps[:, ~is_bounded], from_steps[:, is_bounded]]), int((~is_bounded).sum())

    # Moving the coefficients by d adds |root⁻¹·d|² to the penalised sum of squares.
    costs = solve_triangular(solution.root, np.column_stack([from_steps, solution.coefficients]))
    (reduced,) = qr(costs, mode="r")
    matrix, target = reduced[:, :-1], reduced[:, -1]
    lengths = np.linalg.norm(matrix[n_free:, n_free:], axis=0)
    bounded = nnls(matrix[n_free:, n_free:] / lengths, target[n_free:], maxiter=30 * len(lengths))[0] / lengths
    free = solve_triangular(matrix[:n_free, :n_free], target[:n_free] - matrix[:n_free, n_free:] @ bounded)
    coefficients = from_steps @ np.append(free, bounded)

    # A step that is held at zero cannot follow y, so it spends no degree of freedom.
    moving = np.append(np.ones(n_free, dtype=bool), bounded > 0)
    root = solve_triangular(np.linalg.qr(matrix[:, moving], mode="r"), from_steps[:, moving].T, trans="T").T
    edf = (root * (triangle.matrix.T @ (triangle.matrix @ root))).sum(axis=1)
    assert isinstance(solution.details, plugin.Tuning)
    tuning = replace(solution.details, coefficients=coefficients, edf=edf)
    return plugin.Solution(coefficients, solution.root, float(edf.sum()), tuning)


def _steps(shape: str, term: plugin.Smooth) -> tuple[Array, int]:
    """The term's coefficients for each step (a column), and how many of the first steps may have either sign.

    A spline rises if its B-splines' coefficients do, and is convex if each of its bends is.
    """
    sign = 1.0 if shape in ("increasing", "convex") else -1.0
    if shape in ("convex", "concave"):
        return sign * np.eye(term.size), 2
    return np.linalg.solve(term.to_splines, sign * np.tri(term.size)).astype(float), 1
