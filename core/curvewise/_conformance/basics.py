"""What every family must do, whatever it declares."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from curvewise._analysis.execution import run_apart, vet
from curvewise._analysis.fit import Fit
from curvewise._analysis.model import as_model, model
from curvewise._analysis.trial import Arena
from curvewise._conformance.specimen import Breach, Specimen, Untested, require
from curvewise._contract.errors import CurvewiseError, NotApplicable
from curvewise._contract.marks import Mark, Panel
from curvewise._contract.options import Field
from curvewise._registry import FamilyFailed, guard

# In standard deviations of y: the same sums in another order, and where a search may stop.
ROUNDING, SEARCH = 1e-9, 1e-4


def repeatable(specimen: Specimen) -> None:
    before = specimen.heights(specimen.fit)
    with suppress(NotApplicable):
        specimen.refit(specimen.x, 2 * specimen.y)
    unchanged = specimen.distance(before, specimen.heights(specimen.fit)) <= ROUNDING
    require(unchanged, "a curve changed when it was used again. Keep fitted values inside fit, never in a global")
    again = specimen.heights(specimen.refit(specimen.x, specimen.y))
    advice = "Draw every random number from the fit hook's rng argument"
    require(specimen.distance(before, again) <= ROUNDING, f"two fits of the same rows differ. {advice}")


def portable(specimen: Specimen) -> None:
    arena = Arena.of(specimen.fit.sample, cv=0)
    trial = run_apart(specimen.model, arena)
    if trial.fit is None:
        raise Breach(f"{trial.reason}. A curve may hold arrays and functions, but no lock, open file or generator")
    here = specimen.heights(Fit.of(specimen.model, arena.sample))
    advice = "Keep fitted values inside fit, and depend on nothing that was set after the import"
    require(specimen.distance(here, specimen.heights(trial.fit)) <= ROUNDING, f"another process disagrees. {advice}")


def row_order(specimen: Specimen) -> None:
    before = specimen.heights(specimen.fit)
    for order in (np.argsort(specimen.x), np.random.default_rng(1).permutation(len(specimen.x))):
        after = specimen.heights(specimen.refit(specimen.x[order], specimen.y[order]))
        advice = "Rows come in no promised order: start with data = data.sorted()"
        require(specimen.distance(before, after) <= SEARCH, f"reordering the rows changes the curve. {advice}")


def pointwise(specimen: Specimen) -> None:
    effects, grid = specimen.fit.groups[0].effects, specimen.grid
    alone = np.concatenate([effects.mean(grid[[at]]) for at in range(len(grid))])
    gaps = [specimen.distance(effects.mean(grid), other) for other in (alone, effects.mean(grid[::-1])[::-1])]
    advice = "Take any mean, range or knots from the data in fit, not from the rows in predict"
    require(max(gaps) <= ROUNDING, f"a prediction depends on which other rows are asked for. {advice}")


def awkward_data(specimen: Specimen) -> None:
    x, y = specimen.x, specimen.y
    tables = {
        "four rows": (x[:4], y[:4]),
        "three distinct values of x": (np.quantile(x, [0.1, 0.5, 0.9])[np.argsort(np.argsort(x)) * 3 // len(x)], y),
        "x from 0": (x - x.min(), y),
        "negative x and y": (x - x.mean(), y - y.mean()),
        "x in the millions": (1e6 * x, y),
        "y that is only noise": (x, np.random.default_rng(2).permutation(y)),
    }
    for name, table in tables.items():
        try:
            vet(specimen.refit(*table))
        except FamilyFailed as error:
            raise Breach(f"given {name}, {error}. Raise plugin.NotApplicable for data that it cannot fit") from error
        except CurvewiseError:
            continue


def _values_to_try(field: Field) -> Iterator[Any]:
    yield from field.choices
    if field.kind == "flag":
        yield from (True, False)
    if field.kind in ("integer", "number"):
        yield from (limit for limit in (field.about.min, *field.about.flexibility[-1:]) if limit is not None)


def option_values(specimen: Specimen) -> None:
    """Each value that the form offers is fitted or refused, and survives the command line's spelling."""
    start = specimen.model
    if not start.installed.fields:
        raise Untested("it has no options")
    for field in start.installed.fields:
        for value in _values_to_try(field):
            try:
                changed = model(start.family, **{**start.options, field.name: value})
                require(as_model(str(changed)) == changed, f"{str(changed)!r} does not read back. Rename the choice")
                vet(replace(specimen, model=changed).fit)
            except FamilyFailed as error:
                raise Breach(f"and {field.name}={value}, {error}. Handle that value, or rule it out") from error
            except Breach:
                raise
            except CurvewiseError:
                continue


def reporting(specimen: Specimen) -> None:
    fit, family = specimen.fit, specimen.model.installed
    label = family.call("label", options=specimen.model.settings())
    require(label is None or isinstance(label, str), "label must return text")
    (view,) = fit.groups
    require(all(isinstance(each, str) for each in view.call("interpret")), "interpret must yield sentences as text")
    for drawn in view.call("plot"):
        require(isinstance(drawn, Mark | Panel), f"plot yielded a {type(drawn).__name__}. Yield marks or a Panel")
        with guard(family.name, "plot"):
            if isinstance(drawn, Panel):
                drawn.draw().to_dict()
    table = fit.quantities
    lost = table["term"][table["estimate"].isna()].tolist()
    require(not lost, f"the quantities {lost} are NaN. Leave out any that is undefined")
