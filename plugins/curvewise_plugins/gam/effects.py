"""Partial effects: what one smooth predictor adds to the curve, with the others held fixed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from curvewise import plugin
from curvewise.plugin import Array

MOST_DOTS, GRID = 1500, 200


@dataclass(frozen=True, eq=False)
class PartialEffect:
    fit: plugin.GroupFit
    smooth: plugin.FittedSmooth
    covariate: int | None
    """Its covariate column, or None for x."""
    words: plugin.Words
    """The analysis's words, with this predictor in the place of x."""
    centre: float
    """What was taken from the user's values to give those that the smooth sees."""

    @property
    def name(self) -> str:
        return self.words.x

    @property
    def edf(self) -> float:
        """Without the constant, as mgcv counts."""
        return self.smooth.edf - (self.covariate is None)

    @property
    def values(self) -> Array:
        return self.fit.data.x if self.covariate is None else self.fit.whole.data.covariates[:, self.covariate]

    def gradient(self, values: Array) -> Array:
        """The curve's Jacobian as only this predictor moves."""
        data = self.fit.whole.data
        x, covariates = np.full(len(values), data.x[0]), np.zeros((len(values), len(data.covariate_terms)))
        (x if self.covariate is None else covariates[:, self.covariate])[:] = values
        return self.fit.whole.gradient_at(plugin.Rows(x, np.full(len(values), self.fit.group), covariates))

    def estimates(self, changes: Array) -> plugin.Estimates:
        """The change in the curve for each row of differences between gradients."""
        return self.fit.whole.noise.estimates(changes[:, self.smooth.columns] @ self.smooth.coefficients, changes, 0.95)

    def draw(self) -> Any:
        import altair as alt
        import pandas as pd

        whole, is_date = self.fit.whole, self.words.origin is not None
        residuals = whole.influence.residuals / np.sqrt(whole.influence.weights)
        residuals = residuals[whole.data.group == self.fit.group] if self.covariate is None else residuals
        shown = np.random.default_rng(0).permutation(len(residuals))[:MOST_DOTS]
        at_rows = self.gradient(self.values[shown])
        average = at_rows.mean(axis=0)
        grid = np.union1d(np.linspace(self.values.min(), self.values.max(), GRID), np.sort(self.values[shown])[::15])
        band = self.estimates(self.gradient(grid) - average)
        heights = (at_rows - average)[:, self.smooth.columns] @ self.smooth.coefficients + residuals[shown]

        def places(values: Array) -> list[Any]:
            return [f"{self.words.date(at).isoformat()}Z" if is_date else at for at in (values + self.centre).tolist()]

        scale = alt.Scale(type="utc") if is_date else alt.Scale(zero=False, nice=False)
        x = alt.X("x:T" if is_date else "x:Q", title=[self.name], scale=scale)
        title = ["Partial effect"]
        # A yes/no or count row's residual can be vast on the model's scale, and would flatten the curve.
        reach = 3 * max(np.ptp(band.value), np.median(np.abs(residuals[shown])) * 2)
        dots = pd.DataFrame({"x": places(self.values[shown]), "effect": heights})[np.abs(heights) <= reach]
        curve = alt.Chart(pd.DataFrame({"x": places(grid), "effect": band.value, "low": band.low, "high": band.high}))
        return alt.layer(
            alt.Chart(dots).mark_circle(size=16, opacity=0.3, color="gray").encode(x, alt.Y("effect:Q", title=title)),
            curve.mark_area(opacity=0.25).encode(x, alt.Y("low:Q", title=title), alt.Y2("high:Q")),
            curve.mark_line().encode(x, alt.Y("effect:Q", title=title)),
        )


def partial_effects(fit: plugin.GroupFit, names: Sequence[str]) -> list[PartialEffect]:
    """That of x in this group, and then those of the smooth covariates."""
    sample, data = fit.whole.sample, fit.whole.data
    effects = [PartialEffect(fit, fit.curve.details[fit.group], None, fit.words, 0.0)]
    for name, smooth in zip(dict.fromkeys(names), fit.curve.details[data.n_groups :], strict=False):
        column = data.covariate_terms.index(name)
        term, values = sample.terms[column], data.covariates[:, column]
        words = replace(
            fit.words,
            x=sample.name(name),
            x_unit=sample.spec.units.get(name, ""),
            x_range=(values.min() + term.centre, values.max() + term.centre),
            origin=term.origin,
        )
        effects.append(PartialEffect(fit, smooth, column, words, term.centre))
    return effects
