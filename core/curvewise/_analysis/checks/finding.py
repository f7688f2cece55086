"""What a check reports, and the remedies and sentences that several checks share."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from curvewise._analysis.fit import Fit
from curvewise._data.spec import Spec

Status = Literal["ok", "warning", "not_applicable"]

# A fit meets about ten tests, so each may cry wolf only this often. Each also needs a fault large enough to matter.
ALPHA = 0.01


@dataclass(frozen=True)
class Remedy:
    label: str
    keywords: Mapping[str, Any] = field(default_factory=dict)
    """They update the Spec, except that `exclude_rows` adds to it."""
    more_flexible: bool = False
    """Switch to the best smoother."""

    def apply(self, spec: Spec) -> Spec:
        excluded = tuple(dict.fromkeys([*spec.exclude_rows, *self.keywords.get("exclude_rows", ())]))
        return replace(spec, **{**self.keywords, "exclude_rows": excluded})


@dataclass(frozen=True)
class Finding:
    status: Status
    finding: str
    advice: str = ""
    remedy: Remedy | None = None
    column: str | None = None


def passed(finding: str) -> Finding:
    return Finding("ok", finding)


def skipped(finding: str) -> Finding:
    return Finding("not_applicable", finding)


def warning(finding: str, advice: str, remedy: Remedy | None = None, column: str | None = None) -> Finding:
    return Finding("warning", finding, advice, remedy, column)


def smoother(fit: Fit) -> Remedy | None:
    return None if fit.curve.smoother else Remedy("Switch to the best smoother", more_flexible=True)


def as_distribution(name: str) -> Remedy:
    kind = {"poisson": "counts (Poisson)", "gamma": "a positive amount (gamma)", "binomial": "a share (binomial)"}[name]
    return Remedy(f"Treat y as {kind}", {"distribution": name, "variance": "constant"})


def allowing_for_spread(fit: Fit, finding: str, advice: str = "", remedy: Remedy | None = None) -> Finding:
    """A warning about the size of the scatter, which says whether the fit's intervals already allow for it."""
    if fit.errors == "classical":
        robust = Remedy("Use robust errors", {"errors": "robust"})
        return warning(f"{finding} The intervals do not allow for this.", "Use robust errors, which do.", robust)
    if fit.errors == "none":
        return warning(f"{finding} This model gives no intervals.", advice or "Its bootstrap allows for this.", remedy)
    return warning(f"{finding} The curve's intervals already allow for this.", advice or "Nothing need change.", remedy)


def as_group(spec: Spec, column: str) -> Remedy:
    kept = tuple(term for term in spec.covariates if term not in (column, f"{column}^2", f"log({column})"))
    return Remedy(f"Group by {column}", {"group": column, "covariates": kept})
