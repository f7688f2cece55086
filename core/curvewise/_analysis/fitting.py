"""Asks a family for its curve, supplying what the family did not declare and checking what it returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from curvewise._analysis.isolation import call_apart
from curvewise._analysis.model import Model
from curvewise._contract.curve import Curve
from curvewise._contract.data import Array, Data, Rows, Selection
from curvewise._contract.errors import CurvewiseError, NotApplicable
from curvewise._data.sample import Sample
from curvewise._numerics.summary import real_rows
from curvewise._registry import FamilyFailed, InstalledFamily, guard

LEAST_DF_RESID = 2
MOST_REWEIGHTINGS = 30


@dataclass(frozen=True)
class Separate:
    """The details of a curve that core joined from one fit per group."""

    curves: Sequence[Curve]


class Fitter:
    """Fits one model to a sample's rows, or to any part or summary of them."""

    def __init__(self, model: Model, sample: Sample, seed: int) -> None:
        self.family, self.seed, self.isolated = model.installed, seed, model.isolated
        self.options = options_for(model, sample)
        self.power = sample.spec.variance_power
        self.draws = self.family.takes("fit", "rng")
        data = sample.data
        needs = {
            "covariates": (bool(sample.terms), "it cannot hold covariates fixed"),
            "weights": (data.has_weights or self.power > 0, "it cannot use weights"),
            data.distribution: (data.distribution != "normal", f"it cannot fit a {data.distribution} response"),
        }
        for capability, (needed, reason) in needs.items():
            if needed and not self.family.error and not self.family.can(capability):
                raise NotApplicable(reason)

    @property
    def takes_summary(self) -> bool:
        alone = self.family.can("compressed") and self.family.can("weights")
        return alone and not self.power and not self.isolated

    def __call__(self, data: Data) -> tuple[Curve, Data]:
        """The curve, and the data with the weights that it was finally fitted with."""
        curve = self._fit(data)
        return self._reweight(curve, data) if self.power else (curve, data)

    def _fit(self, data: Data) -> Curve:
        if data.n_groups == 1 or self.family.can("groups"):
            return self._call(data)
        groups = real_rows(data).by_group()
        if not all(len(group.x) for group in groups):
            raise NotApplicable("one of the groups has no rows")
        return _join([self._call(group) for group in groups], groups)

    def _call(self, data: Data) -> Curve:
        call = call_apart if self.isolated else InstalledFamily.call
        rng = np.random.default_rng(self.seed) if self.draws else None  # seeding costs as much as a small fit
        curve = call(self.family, "fit", data=data, options=self.options, rng=rng)
        if not isinstance(curve, Curve):
            raise FamilyFailed(f"the family {self.family.name!r} returned {type(curve).__name__}, not a plugin.Curve")
        return _guarded(curve, self.family.name)

    def _reweight(self, curve: Curve, data: Data) -> tuple[Curve, Data]:
        """Weight each row by 1/mean or 1/mean², where the mean is the fitted curve's, until the two agree."""
        if curve.response:
            raise NotApplicable("transforming y already sets how its variance grows with its mean")
        if (data.y < 0).any():
            raise CurvewiseError(f"A variance that grows with the mean needs {data.y_name} to be 0 or more.")
        floor = data.y[data.y > 0].min() / 10  # keeps the weight finite where the curve touches zero
        means = curve.predict(data)
        for _ in range(MOST_REWEIGHTINGS):
            weighted = replace(data, weights=data.weights / np.maximum(means, floor) ** self.power)
            curve, before = self._fit(weighted), means
            means = curve.predict(data)
            if np.abs(means - before).max() <= 1e-8 * np.abs(means).max():
                return curve, weighted
        if np.abs(means - before).max() > 1e-2 * np.abs(means).max():
            raise NotApplicable("its curve and the weights that follow from it do not settle")
        return curve, weighted


def options_for(model: Model, sample: Sample) -> Any:
    """The family's options, with any dates turned into values of x."""
    places = {
        field.name: tuple(float(sample.to_x(place)[0]) for place in model.options[field.name])
        for field in model.installed.fields
        if field.about.on_x and isinstance(model.options[field.name], tuple)
    }
    return model.settings(**places)


def check_room(curve: Curve, n: int) -> None:
    if curve.edf is not None and n - curve.edf < LEAST_DF_RESID - 1e-6:
        raise NotApplicable(f"it needs at least {np.ceil(curve.edf + LEAST_DF_RESID):.0f} rows, and there are {n}")


def _guarded(curve: Curve, family: str) -> Curve:
    def checked(function: Callable[[Any], Array], name: str, dimensions: int) -> Callable[[Rows], Array]:
        def call(rows: Rows) -> Array:
            with guard(family, name):
                values = np.asarray(function(rows), dtype=float)
                if values.ndim != dimensions or len(values) != len(rows.x):
                    raise ValueError(f"it gave the shape {values.shape} for {len(rows.x)} rows")
                return values

        return call

    return replace(
        curve,
        predict=checked(curve.predict, "predict", 1),
        jacobian=curve.jacobian and checked(curve.jacobian, "jacobian", 2),
        influence=curve.influence and checked(curve.influence, "influence", 2),
    )


def _join(curves: Sequence[Curve], groups: Sequence[Data]) -> Curve:
    """One curve from one for each group, whose parameters stand side by side."""
    first = curves[0]
    if any(curve.response != first.response for curve in curves):
        raise NotApplicable("it transforms y differently in each group")
    pairs = list(zip(curves, groups, strict=True))
    widths = [curve.jacobian(rows.take(slice(1))).shape[1] if curve.jacobian else 0 for curve, rows in pairs]
    ends = np.cumsum([0, *widths])

    def alone(rows: Any, chosen: Selection) -> Any:
        own = rows.take(chosen)
        return replace(own, group=np.zeros_like(own.group))

    def predict(rows: Rows) -> Array:
        values = np.empty(len(rows.x))
        for group, chosen in rows.groups():
            values[chosen] = curves[group].predict(alone(rows, chosen))
        return values

    def side_by_side(name: str) -> Callable[[Rows], Array] | None:
        def matrix(rows: Rows) -> Array:
            joined = np.zeros((len(rows.x), ends[-1]))
            for group, chosen in rows.groups():
                joined[chosen, ends[group] : ends[group + 1]] = getattr(curves[group], name)(alone(rows, chosen))
            return joined

        return matrix if all(getattr(curve, name) for curve in curves) else None

    def placed(gradient: Array | None, group: int) -> Array | None:
        return None if gradient is None else np.pad(gradient, (ends[group], ends[-1] - ends[group + 1]))

    edfs = [curve.edf for curve in curves if curve.edf is not None]
    formulas = [curve.formula for curve in curves if curve.formula]
    return replace(
        first,
        predict=predict,
        jacobian=side_by_side("jacobian"),
        influence=side_by_side("influence"),
        root=None if any(curve.root is None for curve in curves) else block_diag(*(curve.root for curve in curves)),
        coefficients=tuple(
            replace(each, group=group, gradient=placed(each.gradient, group))
            for group, curve in enumerate(curves)
            for each in curve.coefficients
        ),
        edf=sum(edfs) if len(edfs) == len(curves) else None,
        formula=(lambda group: formulas[group](0)) if len(formulas) == len(curves) else None,
        breaks=tuple(place for curve in curves for place in curve.breaks),
        shape=first.shape if all(curve.shape == first.shape for curve in curves) else "curved",
        search_cost=sum(curve.search_cost for curve in curves),
        details=Separate(curves),
    )
