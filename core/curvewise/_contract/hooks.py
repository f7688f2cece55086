"""The whole plugin contract. A hook takes only the arguments that it wants."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pluggy

from curvewise._contract.curve import Curve, Quantity
from curvewise._contract.data import Data
from curvewise._contract.marks import Mark, Panel

CONTRACT_VERSION = 1
CAPABILITIES = ("groups", "covariates", "weights", "binomial", "poisson", "gamma", "compressed")

hookspec = pluggy.HookspecMarker("curvewise")
hookimpl = pluggy.HookimplMarker("curvewise")


@dataclass(frozen=True)
class Family:
    title: str
    suits: str = ""
    """The shape that it suits, in a sentence."""
    options: type | None = None
    """A frozen dataclass whose fields all have defaults."""
    capabilities: Collection[str] = ()
    contract: int = CONTRACT_VERSION


@hookspec(firstresult=True)
def describe() -> Family | None:
    """Required. Name the family, and declare its options and capabilities."""


@hookspec(firstresult=True)
def fit(data: Data, options: Any, rng: np.random.Generator) -> Curve | None:
    """Required. Fit the curve, or raise NotApplicable("why"). Any search belongs here, so each fold pays for it."""


@hookspec(firstresult=True)
def interpret(fit: Any, options: Any) -> Iterable[str] | None:
    """Sentences about one group's `GroupFit`, added to the ones that core writes."""


@hookspec(firstresult=True)
def plot(fit: Any, options: Any) -> Iterable[Mark | Panel] | None:
    """Marks to draw over one group's curve, and panels of the family's own."""


@hookspec(firstresult=True)
def candidates(data: Data) -> Iterable[Any] | None:
    """The options that enter a default comparison. Without this hook, the default options do."""


@hookspec(firstresult=True)
def quantities(params: Mapping[str, float], options: Any) -> Mapping[str, float | Quantity] | None:
    """Named values from one group's coefficients, at the covariates' means. Core adds the intervals."""


@hookspec(firstresult=True)
def label(options: Any) -> str | None:
    """A short name for one model, such as "Cubic". Without this hook, the title and any options that were changed."""
