"""What each covariate is associated with, and where the curves hold them."""

from typing import Any

import numpy as np
import pandas as pd

from curvewise._analysis.fit import Fit
from curvewise._contract.data import Rows
from curvewise._contract.estimate import Estimate
from curvewise._data.covariates import Term, held_at, level_shares, rare_levels
from curvewise._data.sample import Sample
from curvewise._data.words import amount, could_be_years, each_extra, listed, round_step

MOST_LEVELS = 8


def held_fixed(sample: Sample) -> list[str]:
    held = {
        term.column: f"{sample.name(term.column)} at its "
        + ("observed mix" if term.level is not None else f"mean of {_say(sample, term, term.typical)}")
        for term in sample.terms
    }
    return [f"The curve holds {listed(list(held.values()), most=10)}."] if held else []


def covariate_sentences(fit: Fit) -> list[str]:
    sample, sentences = fit.sample, []
    for column in sample.held:
        terms = [term for term in sample.terms if term.column == column]
        others = [sample.words.x, *(sample.name(other) for other in sample.held if other != column)]
        fixed = listed(others) if len(others) <= 3 else f"{others[0]} and the other covariates"
        for step, start, end in _steps(fit, terms):
            change = fit.groups[0].describe_change(_change(fit, column, start, end))
            sentences.append(f"With {fixed} held fixed, {step} is associated with {change}.")
    return sentences


def _steps(fit: Fit, terms: list[Term]) -> list[tuple[str, Any, Any]]:
    """The changes worth quoting for one column: how to say each, and the values that it runs between."""
    sample, first = fit.sample, terms[0]
    name = sample.name(first.column)
    if first.level is not None:
        shares = level_shares(sample.terms, first.column)
        rare = rare_levels(shares, sample.data.n)
        # Against a rare reference every comparison would be vague, however well the others are known.
        base = max(shares, key=shares.__getitem__) if first.reference in rare else first.reference
        shown = sorted((level for level in shares if level != base), key=lambda level: level in rare)[:MOST_LEVELS]
        return [(f"{name} being {level} rather than {base}", base, level) for level in shown]
    if [term.form for term in terms] == ["log"]:
        return [(f"each doubling of {name}", first.typical, 2 * first.typical)]
    own = sample.data.covariates[:, sample.terms.index(first)] + first.centre
    low, middle, high = np.quantile(np.exp(own) if first.form == "log" else own, [0.1, 0.5, 0.9]).tolist()
    halves = [(a, b, _given(first, a), _given(first, b)) for a, b in ((low, middle), (middle, high)) if a < b]
    rates = [_change(fit, first.column, start, end).value / (b - a) for a, b, start, end in halves]
    if rates and np.ptp(rates) > 1e-6 * abs(rates[0]):  # squared or smoothed, so no one rate describes it
        return [
            (f"{name} going from {_say(sample, first, a)} to {_say(sample, first, b)}", start, end)
            for a, b, start, end in halves
        ]
    step = 1.0 if first.span == 1 else round_step(first.span)
    unit = "days" if first.origin is not None else sample.spec.units.get(first.column, "")
    said = each_extra(step, unit, name)
    return [(said, _given(first, first.typical), _given(first, first.typical + step))]


def _given(term: Term, value: float) -> Any:
    return value if term.origin is None else term.origin + pd.Timedelta(days=value)


def _say(sample: Sample, term: Term, value: float) -> str:
    if term.origin is not None:
        return f"{_given(term, value):%Y-%m-%d}"
    is_year = could_be_years(value, value) and term.span < 500 and term.column not in sample.spec.units
    return f"{value:.0f}" if is_year else amount(value, sample.spec.units.get(term.column, ""))


def _change(fit: Fit, column: str, start: Any, end: Any) -> Estimate:
    """On the model's scale, at the middle of the first group's x."""
    covariates = np.array([held_at(fit.sample.terms, {column: value}) for value in (start, end)])
    rows = Rows(np.full(2, np.median(fit.sample.distinct_x[0])), np.zeros(2, dtype=np.intp), covariates)
    return fit.noise.estimates(np.diff(fit.curve.predict(rows)), np.diff(fit.gradient_at(rows), axis=0), 0.95)[0]
