"""Constraints on a smooth's shape. They are pyGAM's, but hold exactly, where pyGAM only penalises a breach."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.linalg import null_space

from curvewise import plugin
from curvewise.plugin import Array


def constrain(
    shape: str, terms: Sequence[plugin.Smooth], triangle: plugin.Triangle, solution: plugin.Solution
) -> plugin.Solution:
    """The best penalised fit of this shape.

    It keeps the free fit's covariance: taking the binding constraints as known would call flat stretches certain.
    """
    from scipy.optimize import nnls

    limits = np.zeros((0, len(solution.coefficients)))
    for term, block in zip(terms, triangle.blocks, strict=True):
        own = _must_not_be_negative(shape, term)
        limits = np.vstack([limits, np.pad(own, ((0, 0), (block.start, limits.shape[1] - block.stop)))])
    # Moving the coefficients by root·step costs |step|², so this is Lawson and Hanson's least-distance problem.
    tilts, margins = limits @ solution.root, limits @ solution.coefficients
    if margins.min() >= 0:
        return solution
    lengths = np.linalg.norm(tilts, axis=1)
    tilts, margins = tilts / lengths[:, None], margins / lengths
    scale = -margins.min()
    system = np.vstack([tilts.T, -margins / scale])
    pressures = nnls(system, np.eye(len(system))[-1], maxiter=30 * len(margins))[0]
    pushed = system @ pressures
    coefficients = solution.coefficients + solution.root @ pushed[:-1] * (scale / (1 - pushed[-1]))

    # Each binding constraint takes away one direction in which the fit could follow y.
    free = solution.root @ null_space(tilts[pressures > 0])
    edf = (free * (triangle.matrix.T @ (triangle.matrix @ free))).sum(axis=1)
    assert isinstance(solution.details, plugin.Tuning)
    tuning = replace(solution.details, coefficients=coefficients, edf=edf)
    return plugin.Solution(coefficients, solution.root, float(edf.sum()), tuning)


def _must_not_be_negative(shape: str, term: plugin.Smooth) -> Array:
    """A spline rises if its coefficients do, and is convex if each of its bends is."""
    rows = np.diff(term.to_splines, axis=0) if shape in ("increasing", "decreasing") else np.eye(term.size)[2:]
    return rows if shape in ("increasing", "convex") else -rows
