"""Finds the families, and guards every call into one."""

import importlib.metadata
import inspect
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np
import pluggy

from curvewise._contract import hooks
from curvewise._contract.errors import CurvewiseError, unknown
from curvewise._contract.hooks import CAPABILITIES, CONTRACT_VERSION, Family
from curvewise._contract.options import Field, fields_of

ENTRY_POINTS = "curvewise.families"
HOOKS = {
    name: list(inspect.signature(value).parameters)
    for name, value in vars(hooks).items()
    if hasattr(value, "curvewise_spec")
}
"""The arguments on offer to each hook."""
LONGEST_MESSAGE = 400


class FamilyFailed(CurvewiseError):
    """A plugin broke the contract or raised an error of its own."""


@contextmanager
def guard(family: str, doing: str) -> Iterator[None]:
    """Turn whatever goes wrong in a plugin into a refusal that names it."""
    try:
        with np.errstate(all="ignore"):
            yield
    except CurvewiseError:
        raise
    except (Exception, SystemExit) as error:
        said = f"{type(error).__name__}: {str(error)[:LONGEST_MESSAGE]}".removesuffix(": ")
        said += "; it must copy its input before changing it" if "read-only" in said else ""
        raise FamilyFailed(f"the family {family!r} failed in {doing}: {said}") from error


@dataclass(frozen=True)
class InstalledFamily:
    """One entry point. If it did not load, `error` says why."""

    name: str
    package: str
    version: str
    about: Family = field(repr=False)
    fields: tuple[Field, ...] = field(default=(), repr=False)
    manager: pluggy.PluginManager | None = field(default=None, repr=False)
    error: str | None = None

    @property
    def is_built_in(self) -> bool:
        return self.package == "curvewise"

    @property
    def hooks(self) -> dict[str, Any]:
        """The function behind each hook that the family has."""
        found = {hook: getattr(self.manager.hook, hook).get_hookimpls() for hook in HOOKS} if self.manager else {}
        return {hook: marked[0].function for hook, marked in found.items() if marked}

    def takes(self, hook: str, argument: str) -> bool:
        marked = getattr(self.manager.hook, hook).get_hookimpls() if self.manager else []
        return any(argument in each.argnames for each in marked)

    def can(self, capability: str) -> bool:
        return capability in self.about.capabilities

    def call(self, hook: str, most: int | None = None, **arguments: Any) -> Any:
        """The hook's result, with a generator run for the `most` items wanted; None if the family lacks the hook."""
        if self.manager is None:
            raise FamilyFailed(self.error)
        with guard(self.name, hook):
            result = getattr(self.manager.hook, hook)(**arguments)
            return list(islice(result, most)) if isinstance(result, Iterator) else result


def load(name: str, get_module: Callable[[], object], package: str = "", version: str = "") -> InstalledFamily:
    """Check a module against the contract. A manager of its own keeps its hooks apart."""
    try:
        with guard(name, "loading"):
            module = get_module()
            if inspect.isroutine(module):
                raise CurvewiseError("its entry point must name a module of hooks, such as 'my_package.family'")
            manager = pluggy.PluginManager("curvewise")
            manager.register(module, name)
            marked = {each.name: each.get_hookimpls()[0].function for each in manager.get_hookcallers(module) or []}
            # The version comes first, since a newer contract would explain any unknown hook.
            about = _description(marked["describe"]() if "describe" in marked else Family(name))
            _check_hooks(marked, module)
            manager.add_hookspecs(hooks)
            return InstalledFamily(name, package, version, about, fields_of(about.options), manager)
    except CurvewiseError as error:
        reason = str(error) if isinstance(error, FamilyFailed) else f"the family {name!r} did not load: {error}"
        return InstalledFamily(name, package, version, Family(name), error=reason)


def _check_hooks(marked: dict[str, Any], module: object) -> None:
    for name, function in marked.items():
        if name not in HOOKS:
            raise unknown("hook", name, HOOKS)
        for parameter in inspect.signature(function).parameters.values():
            # Pluggy passes only plain arguments, so the hook would fail or silently see its default.
            if parameter.kind is not parameter.POSITIONAL_OR_KEYWORD or parameter.default is not parameter.empty:
                raise CurvewiseError(f"{parameter.name} in its {name} hook must be a plain argument with no default")
            if parameter.name not in HOOKS[name]:
                raise unknown(f"{name} hook argument", parameter.name, HOOKS[name])
    for name in [name for name in HOOKS if name not in marked]:
        # A function that was imported, such as a library's `plot`, is not a hook that lost its mark.
        is_unmarked = getattr(getattr(module, name, None), "__module__", 0) == getattr(module, "__name__", None)
        if is_unmarked or name in ("describe", "fit"):
            raise CurvewiseError(f"it needs a function {name} marked @plugin.hookimpl")


def _description(about: object) -> Family:
    if not isinstance(about, Family):
        raise CurvewiseError("its describe hook must return a plugin.Family")
    if about.contract != CONTRACT_VERSION:
        raise CurvewiseError(
            f"it is for version {about.contract} of the contract, and this is version {CONTRACT_VERSION}"
        )
    if not (isinstance(about.title, str) and about.title.strip() and isinstance(about.suits, str)):
        raise CurvewiseError("its title and what it suits must be text")
    if isinstance(about.capabilities, str):
        raise CurvewiseError(f"its capabilities must be a list, such as [{about.capabilities!r}]")
    for capability in about.capabilities:
        if capability not in CAPABILITIES:
            raise unknown("capability", capability, CAPABILITIES)
    return about


_lock = threading.RLock()
_installed: dict[str, InstalledFamily] = {}


def _discover() -> dict[str, InstalledFamily]:
    found: dict[str, InstalledFamily] = {}
    entries = [
        (entry, *((entry.dist.name or "unknown", entry.dist.version or "") if entry.dist else ("unknown", "")))
        for entry in importlib.metadata.entry_points(group=ENTRY_POINTS)
    ]
    # Ours go first, so that they keep their names in a clash.
    for entry, package, version in sorted(entries, key=lambda each: (each[1] != "curvewise", each[1])):
        name = f"{package}/{entry.name}" if entry.name in found else entry.name
        found[name] = load(name, entry.load, package, version)
    return found


def families() -> dict[str, InstalledFamily]:
    """Every installed family by name, including any that did not load."""
    with _lock:
        if not _installed:
            _installed.update(_discover())
        return dict(_installed)


def family(name: str) -> InstalledFamily:
    installed = families()
    if name not in installed:
        raise unknown("family", name, installed)
    return installed[name]


@contextmanager
def lent(name: str, plugin: object) -> Iterator[InstalledFamily]:
    """Treat a module as an installed family for a while, to test it."""
    with _lock:
        loaded, before = load(name, lambda: plugin), families().get(name)
        _installed[name] = loaded
    try:
        yield loaded
    finally:
        with _lock:
            if before is None:
                del _installed[name]
            else:
                _installed[name] = before
