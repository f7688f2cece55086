"""The plugin contract as checks that a family's author can run. See docs/plugin-reference.md."""

from collections.abc import Iterable
from typing import Any

from curvewise._analysis.model import Model
from curvewise._conformance import Outcome, outcomes

__all__ = ["Outcome", "check_family"]


def check_family(family: object, *, models: Iterable[Model | str] | None = None, data: Any = None) -> list[Outcome]:
    """Run every check of the contract, and raise AssertionError with how to fix each one that fails.

    `family` is an installed family's name, or a module of hooks, which need not be installed. `models` replaces its
    candidates, as in `["my_family degree=5"]`. `data` is a table with the columns x and y, for a family that suits
    none of the simulated shapes.
    """
    __tracebackhide__ = True  # pytest then points at the author's test
    found = list(outcomes(family, models, data))
    if failures := [f"{each.name}: {each.message}" for each in found if each.status == "failed"]:
        raise AssertionError("\n".join(["The family breaks the plugin contract.", *failures]))
    return found
