"""Row compression: a few hundred weighted points that fit any smooth curve as the real rows would.

Rows are binned along x. Each bin becomes two points at its Gauss quadrature nodes, with y and the covariates on the
bin's own straight line. Moments are kept per fold, so a training set's summary costs one small sum.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from curvewise._contract.curve import Response
from curvewise._contract.data import Array, Codes, Data
from curvewise._numerics.binning import Binning, usual_bins
from curvewise._numerics.moments import Moments, moments_of, points_of

# With fewer rows than this per bin a summary saves too little to be worth its small error.
LEAST_ROWS_PER_BIN = 6
# Training sets of real rows are kept for the next model, unless they are larger than this.
MOST_ROWS_KEPT = 10_000


def summarise(data: Data, bins: int = 0) -> Data:
    """The rows as two weighted points a bin, sorted by group and x; or the rows themselves when they are few.

    It suits any model that is smooth in x across a bin and linear in the covariates. Search on it, then fit `data`.
    `bins` asks for at least that many in each group, where the usual few hundred in all are too few.
    """
    return Origin.of(data).summary(bins)


def sharpened(data: Data, places: Sequence[Array]) -> Data:
    """A summary of real rows that keeps every x near each group's `places`, so that a knot there can be set exactly."""
    origin = Origin.of(data)
    if not origin.summary().is_summary:
        return data
    binning = origin.compressor.binning(usual_bins(data)).opened_around(places)
    return points_of([moments_of(data.sorted(), binning, None)], binning, None)


def real_rows(data: Data) -> Data:
    """The rows behind a summary, for a fit that cannot do without them."""
    return Origin.of(data).rows() if data.is_summary else data


def all_rows(data: Data) -> Data:
    """Every row, held-out ones included. Only for choosing how finely to summarise, as the bins themselves are."""
    return Origin.of(data).compressor.whole


def transformed(data: Data, response: Response) -> Data:
    """The same data with y transformed. A summary is rebuilt from the transformed rows."""
    origin = replace(Origin.of(data), response=response)
    return origin.summary(data.cache["bins"]) if data.is_summary else origin.rows()


@dataclass(frozen=True)
class Origin:
    """Where a Data came from: all the parts of a compressor, or all but one."""

    compressor: Compressor
    left_out: int | None = None
    response: Response | None = None

    @staticmethod
    def of(data: Data) -> Origin:
        if "origin" not in data.cache:
            if data.is_summary:
                raise ValueError("part of a summary cannot be traced to its rows: take real_rows() of the whole first")
            data.cache["origin"] = Origin(Compressor(data))
        origin: Origin = data.cache["origin"]
        return origin

    def rows(self) -> Data:
        rows = self.compressor.rows(self.left_out)
        if self.response:
            rows = replace(rows, y=self.response.forward(rows.y))
        rows.cache["origin"] = self
        return rows

    def summary(self, bins: int = 0) -> Data:
        whole = self.compressor.whole
        bins = max(bins, usual_bins(whole))
        is_small = len(whole.x) < LEAST_ROWS_PER_BIN * bins * whole.n_groups
        # A link function makes the fit nonlinear in the covariates, so their moments are not enough.
        if is_small or (whole.distribution != "normal" and whole.covariate_terms):
            return self.rows()
        summary = self.compressor.summary(self.left_out, self.response, bins)
        summary.cache.update(origin=self, bins=bins)
        return summary


class Compressor:
    """Summaries of some rows, whole or without one fold."""

    def __init__(self, whole: Data, folds: Codes | None = None) -> None:
        self.whole, self.folds = whole, folds
        self.parts: Sequence[Data] = []
        if folds is not None:
            self.parts = [whole.take(np.flatnonzero(folds == fold)) for fold in range(folds.max() + 1)]
            whole.cache["origin"] = Origin(self)
        self._summaries: dict[tuple[int | None, Response | None, int], Data] = {}
        self._training: dict[int, Data] = {}
        self._binnings: dict[int, Binning] = {}
        self._moments: dict[tuple[Response | None, int], list[Moments]] = {}

    def rows(self, left_out: int | None) -> Data:
        if left_out is None:
            return self.whole
        if left_out in self._training:
            return self._training[left_out]
        rows = self.whole.take(np.flatnonzero(self.folds != left_out))
        if len(rows.x) < MOST_ROWS_KEPT:
            self._training[left_out] = rows
        return rows

    def summary(self, left_out: int | None, response: Response | None, bins: int) -> Data:
        if (left_out, response, bins) not in self._summaries:
            binning = self.binning(bins)
            if (response, bins) not in self._moments:
                parts = self.parts or [self.whole]
                self._moments[response, bins] = [moments_of(part.sorted(), binning, response) for part in parts]
            kept = [part for fold, part in enumerate(self._moments[response, bins]) if fold != left_out]
            self._summaries[left_out, response, bins] = points_of(kept, binning, response)
        return self._summaries[left_out, response, bins]

    def binning(self, bins: int) -> Binning:
        if bins not in self._binnings:
            self._binnings[bins] = Binning.of(self.whole.sorted(), bins)
        return self._binnings[bins]
