"""One entry of the catalogue."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Example:
    """A bundled CSV file, where it comes from, and how to begin with it."""

    name: str
    title: str
    question: str
    source: str
    licence: str
    x: str
    y: str
    group: str | None = None
    cluster: str | None = None
    covariates: tuple[str, ...] = ()
    label: str | None = None
    units: Mapping[str, str] = field(default_factory=dict)
    names: Mapping[str, str] = field(default_factory=dict)
    dates: tuple[str, ...] = ()

    @property
    def path(self) -> Path:
        return Path(__file__).parent / "data" / f"{self.name}.csv"

    def keywords(self) -> dict[str, Any]:
        """The keyword arguments with which `curvewise.compare` and `curvewise.fit` open this example."""
        keywords = {
            "x": self.x,
            "y": self.y,
            "group": self.group,
            "cluster": self.cluster,
            "covariates": list(self.covariates),
            "label": self.label,
            "units": dict(self.units),
            "names": dict(self.names),
        }
        return {keyword: value for keyword, value in keywords.items() if value}
