"""The self-starting curves by name, and how one is fitted."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from curvewise import plugin
from curvewise_plugins.nls import bends, peaks, sigmoids
from curvewise_plugins.nls.mechanism import Axis, Grid, Mechanism, both_signs

CATALOGUE: dict[str, Mechanism] = {
    "saturating": bends.Saturating(),
    "asymptotic": bends.Asymptotic(),
    "exponential": bends.Exponential(),
    "accelerating": bends.Accelerating(),
    "biexponential": bends.Biexponential(),
    "power": bends.Power(),
    "michaelis_menten": bends.MichaelisMenten(),
    "logistic3": sigmoids.Logistic3(),
    "logistic4": sigmoids.Logistic4(),
    "logistic5": sigmoids.Logistic5(),
    "hill": sigmoids.Hill(),
    "gompertz": sigmoids.Gompertz(),
    "weibull": sigmoids.Weibull(),
    "gaussian": peaks.Gaussian(),
    "lorentzian": peaks.Lorentzian(),
    "oral_dose": peaks.OralDose(),
}


def fit_named(data: plugin.Data, named: Mechanism, constrained: Collection[str], **wishes: Any) -> plugin.Curve:
    """`wishes` are the user's options for the solver, and `constrained` the parameters that they name."""
    if named.needs_zero:
        _check_zero(data)
    axis = Axis.of(plugin.summarise(data))

    def start(group: plugin.Data) -> Grid:
        grid = named.start(group)
        if constrained and named.signed:  # with a level pinned, the mirror image is another curve
            grid[named.signed] = both_signs(np.unique(np.abs(grid[named.signed])))
        return grid

    def about(origin: float) -> plugin.Curve:
        return plugin.nonlinear_least_squares(
            data,
            named.formula,
            start,
            sizes=named.sizes(Axis(axis.x - origin) if origin else axis),
            canonical=named.canonical,
            on_x=named.on_x,
            origin=origin,
            quick=named.quick and not constrained,
            **wishes,
        )

    def can_be_written(curve: plugin.Curve) -> bool:
        return all(named.can_be_written(curve.details.parameters(group), axis) for group in range(data.n_groups))

    low = data.x_range[0]
    if named.at_zero and not 0 <= low <= axis.span and not set(named.at_zero) & set(constrained):
        shifted = about(low)
        if not can_be_written(shifted):
            return _naming_origin(shifted, named, low)
    curve = about(0.0)
    if not named.at_zero and not can_be_written(curve):
        raise plugin.NotApplicable(f"{data.x_name} is so far from zero that its parameters overflow; try exponential")
    return curve


def _check_zero(data: plugin.Data) -> None:
    if data.x_is_date:
        raise plugin.NotApplicable(f"it needs a true zero of {data.x_name}, and dates have none")
    if data.x_range[0] < 0:
        count = int((plugin.real_rows(data).x < 0).sum())
        rows = "1 row is" if count == 1 else f"{count:,} rows are"
        raise plugin.NotApplicable(f"it needs {data.x_name} to be 0 or more, and {rows} negative")


def _naming_origin(curve: plugin.Curve, named: Mechanism, origin: float) -> plugin.Curve:
    """A height at x = 0 that no number can hold is given at the first x instead, under a name that says so."""
    coefficients = tuple(
        replace(each, term=f"{each.term} (at x = {origin:.15g})")
        if each.term in named.at_zero and each.covariate is None
        else each
        for each in curve.coefficients
    )
    return replace(curve, coefficients=coefficients)
