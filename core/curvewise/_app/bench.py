"""The work done so far on one question, kept so that nothing is fitted or drawn twice."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Generic, TypeVar

from curvewise._analysis.comparison import Comparison, candidates
from curvewise._analysis.execution import run_trials
from curvewise._analysis.model import Model
from curvewise._analysis.trial import Arena, Trial

Value = TypeVar("Value")
Progress = Callable[[int, int, Model], object]
"""Told how many models are done, of how many, and which is next."""

# Several screens' worth of charts and sentences, and the last few sets of models.
MOST_RESULTS, MOST_COMPARISONS = 200, 8
# Fits that were previewed or removed are kept for a while, in case the user comes back to them.
MOST_SPARE_FITS = 20


@dataclass
class Recent(Generic[Value]):
    """The values last asked for, up to a limit."""

    limit: int
    values: dict[Hashable, Value] = field(default_factory=dict)

    def get(self, key: Hashable, make: Callable[[], Value]) -> Value:
        value = self.values.pop(key) if key in self.values else make()
        self.values[key] = value
        for oldest in list(self.values)[: -self.limit]:
            self.values.pop(oldest, None)
        return value


class Bench:
    def __init__(self, arena: Arena) -> None:
        self.arena = arena
        self.trials: dict[Model, Trial] = {}
        self._comparisons = Recent[Comparison](MOST_COMPARISONS)
        self._results = Recent[Any](MOST_RESULTS)

    @cached_property
    def defaults(self) -> list[Model]:
        """Every family's candidates for these rows."""
        entries = candidates(self.arena.sample, isolate=True)
        self.trials |= {entry.model: entry for entry in entries if isinstance(entry, Trial)}
        return [entry.model if isinstance(entry, Trial) else entry for entry in entries]

    def run(self, models: Sequence[Model], progress: Progress = lambda *_: None) -> list[Trial]:
        """Each model's trial. Only the new ones are fitted, and each is kept at once, in case a click interrupts."""
        missing = [model for model in models if model not in self.trials]
        finished = run_trials(missing, self.arena, isolate=True)
        for done, model in enumerate(missing):
            progress(done, len(missing), model)
            self.trials.setdefault(model, next(finished))
        return [self.trials[model] for model in models]

    def compare(self, models: Sequence[Model], progress: Progress = lambda *_: None) -> Comparison:
        trials = self.run(models, progress)
        spare = [model for model, trial in list(self.trials.items()) if trial.fit and model not in models]
        for model in spare[:-MOST_SPARE_FITS]:
            self.trials.pop(model, None)
        return self._comparisons.get(tuple(trials), lambda: Comparison.of(self.arena, trials))

    def bootstrap(self, model: Model) -> None:
        """From now on this model's fit has intervals, on every page and in every export."""
        if fit := self.trials[model].fit:
            self.trials[model] = replace(self.trials[model], fit=fit.bootstrap())

    def once(self, make: Callable[..., Value], *arguments: Hashable, **keywords: Hashable) -> Value:
        """The result of a call, remembered. Fits and comparisons count as the same only if they are one object."""
        key = (make, arguments, tuple(keywords.items()))
        result: Value = self._results.get(key, lambda: make(*arguments, **keywords))
        return result
