"""Is each covariate's effect as straight, and as constant along x, as the model takes it to be?"""

from dataclasses import replace

import numpy as np

from curvewise._analysis.checks.finding import Finding, Remedy, as_group, passed, skipped, warning
from curvewise._analysis.checks.patterns import Pattern, Probe, group_indicators, ranks, wiggles
from curvewise._analysis.checks.residuals import Residuals
from curvewise._data.columns import is_numeric
from curvewise._data.words import listed, p_text


def shape_of_effects(residuals: Residuals) -> Finding:
    """Each numeric covariate may bend, and any covariate may change the slope along x."""
    sample, probe = residuals.fit.sample, residuals.probe
    if not sample.terms:
        return skipped("The model has no covariates.")
    if refusal := residuals.no_pattern_to_test:
        return refusal
    if residuals.matters(residuals.bend):  # a covariate that follows x would otherwise take the blame
        probe = replace(probe, values=residuals.noise)
    found: list[tuple[Pattern, str, bool]] = []
    for column in sample.held:
        own = residuals.data.covariates[:, [term.column == column for term in sample.terms]]
        found.append((probe.test(probe.new(residuals.weighted(own * residuals.x_ranks[:, None]))), column, False))
        if any(term.column == column and term.level is None for term in sample.terms):
            found.append((probe.bends(probe.new(residuals.weighted(wiggles(ranks(own[:, 0]), 4)))), column, True))
    clear = [each for each in found if residuals.matters(replace(each[0], p_value=each[0].p_value * len(found)))]
    if not clear:
        return passed(f"There is no clear evidence that a covariate's effect bends or changes along {sample.words.x}.")
    pattern, column, is_bend = max(clear, key=lambda each: each[0].share)
    others = [sample.name(name) for name in dict.fromkeys(each[1] for each in clear) if name != column]
    size = f"({pattern.share:.0%} of the residuals' variance, {p_text(pattern.p_value)})."
    size += f" There is also a pattern in {listed(others)}." if others else ""
    name, spec = sample.name(column), sample.spec
    if is_bend:
        finding = f"The effect of {name} bends in a way that the model misses {size}"
        return warning(finding, f"Let the effect of {name} bend.", _bent(residuals, column), column)
    finding = f"The slope along {sample.words.x} changes with {name}, though the model gives it one slope {size}"
    if spec.group is None and group_indicators(residuals.column(column)) is not None and column != spec.cluster:
        return warning(finding, f"Give each value of {name} a curve of its own.", as_group(spec, column), column)
    return warning(finding, f"Read the curve as an average over {name}, or fit parts of its range apart.", None, column)


def _bent(residuals: Residuals, column: str) -> Remedy | None:
    """Add the covariate's log or its square, whichever takes more from the residuals."""
    sample, values = residuals.fit.sample, residuals.column(column)
    if not is_numeric(values):
        return None
    numbers = values.to_numpy(float)
    forms = {f"{column}^2": (numbers - numbers.mean()) ** 2}
    if numbers.min() > 0:
        forms[f"log({column})"] = np.log(numbers)
    probe = residuals.probe
    left = {
        term: Probe(probe.values, np.column_stack([probe.known, form * residuals.root_weights])).sse
        for term, form in forms.items()
        if term not in [each.name for each in sample.terms]
    }
    best = min(left, key=left.__getitem__, default=None)
    return Remedy(f"Add {best} as a covariate", {"covariates": (*sample.spec.covariates, best)}) if best else None
