"""What shape is y against x, which model can I trust, and what does it say?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from curvewise._analysis.comparison import Comparison
    from curvewise._analysis.fit import Fit
    from curvewise._analysis.model import Model, model
    from curvewise._analysis.verdict import Verdict
    from curvewise._api import compare, fit
    from curvewise._contract.errors import CurvewiseError
    from curvewise._data.examples import example
    from curvewise._data.reader import read
    from curvewise._export.reopened import load
    from curvewise._registry import families

__all__ = [
    "Comparison",
    "CurvewiseError",
    "Fit",
    "Model",
    "Verdict",
    "compare",
    "example",
    "families",
    "fit",
    "load",
    "model",
    "read",
]

# Each name is imported on first use, so that `curvewise --help` does not wait for pandas.
_HOMES = {
    "Comparison": "_analysis.comparison",
    "CurvewiseError": "_contract.errors",
    "Fit": "_analysis.fit",
    "Model": "_analysis.model",
    "Verdict": "_analysis.verdict",
    "compare": "_api",
    "example": "_data.examples",
    "families": "_registry",
    "fit": "_api",
    "load": "_export.reopened",
    "model": "_analysis.model",
    "read": "_data.reader",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'curvewise' has no attribute {name!r}")
        return getattr(import_module(f"curvewise.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
