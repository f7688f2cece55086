"""A model: a family with options."""

import dataclasses
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from curvewise import _registry
from curvewise._contract.errors import CurvewiseError, unknown
from curvewise._contract.options import spell
from curvewise._registry import FamilyFailed, InstalledFamily, guard


@dataclass(frozen=True)
class Model:
    family: str
    options: Mapping[str, Any]
    """Every option, defaults included, with "auto" as it was given."""
    isolated: bool = dataclasses.field(default=False, compare=False, repr=False)
    """Every refit of it runs in a worker process, under a time limit."""

    def __hash__(self) -> int:
        return hash(str(self))

    def __str__(self) -> str:
        """The model as the command line takes it, such as "poly degree=3"."""
        return " ".join([self.family, *(f"{name}={shlex.quote(spell(value))}" for name, value in self.changed.items())])

    @property
    def installed(self) -> InstalledFamily:
        return _registry.family(self.family)

    @property
    def changed(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        installed = _registry.families().get(self.family)
        defaults = {field.name: field.default for field in installed.fields} if installed else {}
        return {name: value for name, value in self.options.items() if name not in defaults or defaults[name] != value}

    @property
    def label(self) -> str:
        """A name for people, such as "Cubic"."""
        if self.family not in _registry.families():
            return str(self)
        try:
            own = self.installed.call("label", options=self.settings())
        except CurvewiseError:
            own = None
        changed = ", ".join(f"{name} {spell(value)}" for name, value in self.changed.items())
        return str(own or self.installed.about.title + (f" ({changed})" if changed else ""))

    def settings(self, **overrides: Any) -> Any:
        """The options as the family's own dataclass."""
        options = self.installed.about.options
        with guard(self.family, "its options"):
            return options(**{**self.options, **overrides}) if options else None


def model(family: str, /, **options: Any) -> Model:
    """A family with options, such as `model("poly", degree=3)`."""
    if family not in _registry.families() and (meant := _spelling_of(family)):
        raise CurvewiseError(f"There is no family {family!r}. Did you mean the model {meant!r}?")
    installed = _registry.family(family)
    if installed.error:
        raise FamilyFailed(installed.error)
    fields = {field.name: field for field in installed.fields}
    for name in options.keys() - fields.keys():
        raise unknown(f"{family} option", name, fields)
    values = {name: field.read(options[name]) if name in options else field.default for name, field in fields.items()}
    chosen = Model(family, values)
    chosen.settings()  # the family may refuse options that contradict each other
    return chosen


def _spelling_of(name: str) -> str | None:
    """The model that goes by this name as a label or as an option's choice, such as "quadratic" or "hill"."""
    wanted = str(name).casefold()
    for family, installed in _registry.families().items():
        if installed.error or family == wanted:
            continue
        if Model(family, {field.name: field.default for field in installed.fields}).label.casefold() == wanted:
            return family
        for field in installed.fields:
            if wanted in field.choices:
                return f"{family} {field.name}={wanted}"
    return None


def as_model(given: Model | str) -> Model:
    """A model from a Model, a family's name, or text such as "poly degree=3"."""
    if isinstance(given, Model):
        return given
    if not isinstance(given, str) or not given.strip():
        raise CurvewiseError(f"A model is a family's name or the result of cw.model(...), not {given!r}.")
    try:
        family, *words = shlex.split(given)
    except ValueError:
        raise CurvewiseError(f"The model {given!r} has a quotation mark that is never closed.") from None
    options: dict[str, str] = {}
    for word in words:
        name, equals, value = word.partition("=")
        if equals and name.isidentifier():
            options[name] = value
        elif options:  # the rest of a formula or a list that was typed with spaces
            options[next(reversed(options))] += f" {word}"
        else:
            raise CurvewiseError(f"Options are written name=value, as in 'poly degree=3', not {word!r}.")
    return model(family, **options)
