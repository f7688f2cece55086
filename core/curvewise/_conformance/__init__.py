"""The plugin contract as small named checks, chosen by what a family declares."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np

from curvewise import _registry
from curvewise._analysis.model import Model, as_model
from curvewise._conformance import basics, claims
from curvewise._conformance.specimen import Specimen, Untested, find_specimens
from curvewise._contract.errors import CurvewiseError, NotApplicable, unknown
from curvewise._registry import guard

Check = Callable[[Specimen], None]

BASICS: dict[str, Check] = {
    "repeatable": basics.repeatable,
    "portable": basics.portable,
    "row_order": basics.row_order,
    "pointwise": basics.pointwise,
    "awkward_data": basics.awkward_data,
    "option_values": basics.option_values,
    "reporting": basics.reporting,
    "formula": claims.formula,
    "uncertainty": claims.uncertainty,
}
CAPABILITIES: dict[str, Check] = {
    "groups": claims.groups,
    "covariates": claims.covariates,
    "weights": claims.weights,
    **{name: partial(claims.distribution, name=name) for name in ("binomial", "poisson", "gamma")},
    "compressed": claims.compressed,
}


@dataclass(frozen=True)
class Outcome:
    name: str
    status: Literal["passed", "failed", "skipped"]
    message: str = ""
    """For a failure, what went wrong and how to fix it."""


def outcomes(family: object, models: Iterable[Model | str] | None = None, data: Any = None) -> Iterator[Outcome]:
    """Each check's outcome as soon as it is known. Those that rest on a failed one are left out."""
    if isinstance(family, str) and family not in _registry.families():
        refusal = unknown("installed family", family, _registry.families())
        raise CurvewiseError(f"{refusal} A new plugin needs `pip install -e .` in its folder first.")
    with nullcontext(_registry.family(family)) if isinstance(family, str) else _lend(family) as installed:
        if installed.error:
            yield Outcome("loads", "failed", _sentence(installed.error))
            return
        yield Outcome("loads", "passed")
        try:
            chosen = None if models is None else [as_model(each) for each in models]
            specimens = find_specimens(installed, chosen, data)
        except CurvewiseError as error:
            yield Outcome("fits", "failed", _sentence(str(error)))
            return
        yield Outcome("fits", "passed")
        for name, check in BASICS.items():
            yield _outcome(name, check, specimens[:1] if name == "option_values" else specimens)
        for name, check in CAPABILITIES.items():
            if installed.can(name):
                yield _outcome(name, check, specimens, is_declared=True)


def _lend(module: object) -> AbstractContextManager[_registry.InstalledFamily]:
    """A module goes by the name of its entry point or, if it is not installed, by the last part of its own."""
    for name, family in _registry.families().items():
        if family.manager and family.manager.is_registered(module):
            return nullcontext(_registry.family(name))
    return _registry.lent(str(getattr(module, "__name__", type(module).__name__)).rpartition(".")[2], module)


def _outcome(name: str, check: Check, specimens: list[Specimen], is_declared: bool = False) -> Outcome:
    """One model may decline a check, but a declared capability must hold for at least one."""
    declined = []
    for specimen in specimens:
        try:
            with guard(specimen.model.family, f"the {name} check"), np.errstate(all="ignore"):
                check(specimen)
        except (Untested, NotApplicable) as reason:
            declined.append(str(reason))
        except CurvewiseError as error:
            return Outcome(name, "failed", f"With the model {str(specimen.model)!r}, {str(error).rstrip('.')}.")
    if len(declined) < len(specimens):
        return Outcome(name, "passed")
    if is_declared:
        return Outcome(name, "failed", f"Every model declined ({declined[0]}). Remove {name!r} from its capabilities.")
    return Outcome(name, "skipped", _sentence(declined[0]))


def _sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:].rstrip('.')}."
