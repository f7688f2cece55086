"""The two calls that everything starts from."""

from collections.abc import Iterable
from concurrent.futures import Executor
from typing import Any, Unpack

from curvewise._analysis.comparison import Comparison, compare_in
from curvewise._analysis.fit import Fit
from curvewise._analysis.model import Model, as_model
from curvewise._analysis.trial import Arena
from curvewise._contract.errors import NotApplicable
from curvewise._data.prepare import prepare
from curvewise._data.spec import Keywords, make_spec


def fit(data: Any, x: str, y: str, model: Model | str, **keywords: Unpack[Keywords]) -> Fit:
    """Fit one model of the column y against the column x."""
    chosen, sample = as_model(model), prepare(data, make_spec(x, y, **keywords))
    try:
        return Fit.of(chosen, sample)
    except NotApplicable as refusal:
        raise NotApplicable(f"{chosen.label} does not suit this data: {str(refusal).rstrip('.')}.") from None


def compare(
    data: Any,
    x: str,
    y: str,
    *,
    models: Iterable[Model | str] | Model | str | None = None,
    cv: int = 10,
    holdout: float = 0,
    seed: int = 0,
    executor: Executor | None = None,
    **keywords: Unpack[Keywords],
) -> Comparison:
    """Fit several models to the same rows, and say which to trust. Without `models`, every family offers its own."""
    named = [models] if isinstance(models, Model | str) else models
    chosen = None if named is None else [as_model(each) for each in named]
    return compare_in(Arena.of(prepare(data, make_spec(x, y, **keywords)), cv, holdout, seed), chosen, executor)
