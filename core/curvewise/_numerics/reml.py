"""Penalised least squares, with each penalty's strength chosen by restricted maximum likelihood (REML)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import lapack

from curvewise._contract.data import Array, Distribution
from curvewise._numerics.triangle import Solution, Triangle, solve, upper

# The strengths tried, as logs of multiples of the columns' sum of squares: from a straight line down to rounding.
STEP = 0.5
LOG_STRENGTHS = np.arange(12.0, -42.0, -STEP)
STRENGTHS = np.exp(LOG_STRENGTHS)
FIRST_STRENGTH = 1e-5
# Penalties are tuned in turn until no term's degrees of freedom move by more than this.
SETTLED_EDF = 0.05
MOST_SWEEPS = 10
# A non-normal y retunes at each reweighting, but only so often, since the two can chase each other for ever.
MOST_TUNINGS = 8
# This share of the rows is kept for the noise, so that a few clean rows are not simply joined up.
KEPT_FOR_NOISE = 0.25
# Residuals this small, relative to y, are rounding.
ROUNDING = 1e-14
# A prior standard deviation on the log or log-odds scale. It is felt only by a fit that would run off to infinity.
VAGUE = 30.0


@dataclass(frozen=True, eq=False)
class Tuning:
    """The outcome of a penalised fit."""

    coefficients: Array
    strengths: Array
    """For each penalty, its multiplier of the squared coefficients."""
    edf: Array
    """For each column, its share of the effective degrees of freedom."""


class Reml:
    """A solver for one call of `least_squares`. Each run of columns in `penalised` has a ridge penalty of its own.

    The runs are one at the end of each group's block, and then any among the shared columns.
    """

    def __init__(self, penalised: Sequence[slice], distribution: Distribution) -> None:
        self.penalised, self.distribution = penalised, distribution
        self.strengths, self.edfs = np.zeros(len(penalised)), np.zeros(len(penalised))
        self.calls, self.is_tuned = 0, False

    def __call__(self, triangle: Triangle) -> Solution:
        ridge = np.zeros(len(triangle.target))
        # The first call goes without the prior, which would hide a covariate that repeats x.
        if self.calls and triangle.dispersion:
            ridge[:] = 1 / VAGUE
            ridge[triangle.blocks[-1].stop :] = 0
        scales = np.array([np.square(triangle.matrix[:, run]).sum() for run in self.penalised])
        if not self.calls:
            self.strengths = FIRST_STRENGTH * scales
        for run, strength in zip(self.penalised, self.strengths, strict=True):
            ridge[run] = np.sqrt(strength)
        problem = _Problem(triangle, ridge)
        if not self.is_tuned:
            before = self.edfs.copy()
            self._tune(problem, scales)
            moved = np.abs(self.edfs - before).max()
            self.is_tuned = self.calls >= MOST_TUNINGS or (self.calls > 1 and moved < SETTLED_EDF)
        self.calls += 1
        solution = solve(problem.penalised())
        edf = 1 - ridge**2 * np.einsum("ij,ij->i", solution.root, solution.root)
        tuning = Tuning(solution.coefficients, self.strengths.copy(), edf)
        return Solution(solution.coefficients, solution.root, float(edf.sum()), tuning)

    def _tune(self, problem: "_Problem", scales: Array) -> None:
        triangle = problem.triangle
        spare = triangle.n - len(triangle.target) + sum(run.stop - run.start for run in self.penalised)
        room = spare - max(2.01, KEPT_FOR_NOISE * triangle.n)
        rounding = ROUNDING**2 * float(triangle.target @ triangle.target) + 1e-300
        for _ in range(MOST_SWEEPS if len(self.penalised) > 1 else 1):
            before = self.edfs.copy()
            for index, run in enumerate(self.penalised):
                sizes, signal, noise = problem.spectrum(index, run)
                most = room - self.edfs.sum() + self.edfs[index]
                strength = self._best(sizes / scales[index], signal, noise + rounding, max(spare, 1), most)
                self.strengths[index] = strength * scales[index]
                self.edfs[index] = (sizes / (sizes + self.strengths[index])).sum()
                problem.set_penalty(index, run, self.strengths[index])
            if np.abs(self.edfs - before).max() < SETTLED_EDF:
                break

    def _best(self, sizes: Array, signal: Array, noise: float, spare: int, most_edf: float) -> float:
        """The strength with the highest restricted likelihood, among those that spend at most `most_edf`."""
        removed = STRENGTHS[:, None] / (STRENGTHS[:, None] + sizes)
        removed = removed[: max(np.count_nonzero(len(sizes) - removed.sum(axis=1) <= most_edf), 1)]
        squares = noise + removed @ signal
        variance = squares / spare
        if self.distribution == "binomial":
            variance = np.ones_like(variance)
        elif self.distribution == "poisson":
            # Counts often scatter more than a Poisson's, and the excess must not be read as wiggles.
            variance = np.maximum(variance, 1)
        scores = squares / variance + spare * np.log(variance) - np.log(removed).sum(axis=1)
        # Where the data cannot tell strengths apart, the stiffest wins.
        best = int((scores - 1e-6 * LOG_STRENGTHS[: len(scores)]).argmin())
        if not 0 < best < len(scores) - 1:
            return float(STRENGTHS[best])
        left, centre, right = scores[best - 1 : best + 2].tolist()
        to_vertex = (left - right) / max(left - 2 * centre + right, abs(left - right), 1e-12) / 2
        return float(np.exp(LOG_STRENGTHS[best] - STEP * to_vertex))


class _Problem:
    """A triangle under a ridge, held group by group, so that the work grows only in step with the number of groups."""

    def __init__(self, triangle: Triangle, ridge: Array) -> None:
        self.triangle, self.ridge, self.first_shared = triangle, ridge, triangle.blocks[-1].stop
        whole = np.zeros((len(ridge) + 1, len(ridge) + 1))
        whole[:-1, :-1], whole[:-1, -1], whole[-1, -1] = triangle.matrix, triangle.target, np.sqrt(triangle.leftover)
        self.corner = whole[self.first_shared :, self.first_shared :]
        self.rows = [np.hstack([whole[block, block], whole[block, self.first_shared :]]) for block in triangle.blocks]
        self.reduced: dict[int, Array] = {}
        self.spectra: dict[int, tuple[Array, Array]] = {}

    def set_penalty(self, index: int, run: slice, strength: float) -> None:
        self.ridge[run] = np.sqrt(strength)
        self.reduced.pop(index, None)

    def _group(self, group: int) -> Array:
        """The triangle of one group's rows and penalty: its own columns, the shared ones, then y."""
        if group not in self.reduced:
            rows = self.rows[group]
            penalty = np.eye(*rows.shape) * self.ridge[self.triangle.blocks[group], None]
            self.reduced[group] = upper(np.vstack([rows, penalty]))
        return self.reduced[group]

    def _shared(self, without_group: int | None = None) -> Array:
        """Rows that hold what is known of the shared columns, once the groups' curves are allowed for."""
        width = len(self.corner)
        others = [self._group(group)[-width:, -width:] for group in range(len(self.rows)) if group != without_group]
        return np.concatenate([self.corner, np.eye(width - 1, width) * self.ridge[self.first_shared :, None], *others])

    def spectrum(self, index: int, run: slice) -> tuple[Array, Array, float]:
        """With all else allowed for: the run's eigenvalues, y's sum of squares along each, and the sum left over."""
        self.set_penalty(index, run, 0.0)
        if index < len(self.rows):
            block, own, shared = self.triangle.blocks[index], self.rows[index], self._shared(index)
            first, size = run.start - block.start, len(own)
            matrix = np.zeros((size + first + len(shared), own.shape[1]))
            matrix[:size], matrix[size + first :, size:] = own, shared
            matrix[size : size + first, :first] = np.diag(self.ridge[block.start : run.start])
        else:
            first, matrix = run.start - self.first_shared, self._shared()
        size, last = run.stop - run.start, matrix.shape[1] - 1
        order = [*range(first), *range(first + size, last), *range(first, first + size), last]
        corner = upper(matrix[:, order])[-size - 1 :, -size - 1 :]
        # Without shared columns, the other penalties change only what is left over.
        if index not in self.spectra or len(self.corner) > 1:
            directions, sizes, *_ = lapack.dgesdd(corner[:-1, :-1])
            self.spectra[index] = sizes**2, (corner[:-1, -1] @ directions) ** 2
        return *self.spectra[index], float(corner[-1, -1] ** 2)

    def penalised(self) -> Triangle:
        """The ordinary least-squares problem that has the penalised one's answer."""
        whole = np.zeros((len(self.ridge) + 1, len(self.ridge) + 1))
        for group, block in enumerate(self.triangle.blocks):
            size, reduced = block.stop - block.start, self._group(group)
            whole[block, block], whole[block, self.first_shared :] = reduced[:size, :size], reduced[:size, size:]
        if len(self.corner) > 1:
            whole[self.first_shared :, self.first_shared :] = upper(self._shared())
        return replace(self.triangle, matrix=whole[:-1, :-1], target=whole[:-1, -1])
