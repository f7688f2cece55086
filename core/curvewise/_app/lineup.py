"""The models that a user has added, removed and chosen."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from curvewise._analysis.model import Model, as_model
from curvewise._app.bench import Bench


@dataclass
class Lineup:
    """Which models are compared. Changes are kept apart from the defaults, which differ with x and y."""

    has_defaults: bool = True
    added: list[Model] = field(default_factory=list)
    removed: list[Model] = field(default_factory=list)
    chosen: Model | None = None
    """None follows the recommendation."""

    @staticmethod
    def only(models: Iterable[Model | str]) -> "Lineup":
        return Lineup(has_defaults=False, added=[as_model(each) for each in models])

    def models(self, bench: Bench) -> list[Model]:
        defaults = bench.defaults if self.has_defaults else []
        return [model for model in dict.fromkeys([*defaults, *self.added]) if model not in self.removed]

    def add(self, model: Model, replacing: Model | None = None) -> None:
        if replacing is not None and replacing != model:
            was_chosen = self.chosen == replacing
            self.remove(replacing)
            self.chosen = model if was_chosen else self.chosen
        self.removed = [each for each in self.removed if each != model]
        self.added = list(dict.fromkeys([*self.added, model]))

    def remove(self, model: Model) -> None:
        self.added = [each for each in self.added if each != model]
        self.removed.append(model)
        self.chosen = None if self.chosen == model else self.chosen
