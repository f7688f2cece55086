"""Finds the families, and guards every call into one."""

import importlib.metadata
import inspect
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pluggy

from curvewise._contract import hooks
from curvewise._contract.errors import CurvewiseError, unknown
from curvewise._contract.hooks import CAPABILITIES, CONTRACT_VERSION, Family
from curvewise._contract.options import Field, fields_of

ENTRY_POINTS = "curvewise.families"
HOOKS = [name for name, value in vars(hooks).items() if hasattr(value, "curvewise_spec")]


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
        raise FamilyFailed(f"the family {family!r} failed in {doing}: {type(error).__name__}: {error}") from error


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

    def can(self, capability: str) -> bool:
        return capability in self.about.capabilities

    def call(self, hook: str, **arguments: Any) -> Any:
        """The hook's result, with a generator run to its end; None if the family lacks the hook."""
        if self.manager is None:
            raise FamilyFailed(self.error)
        with guard(self.name, hook):
            result = getattr(self.manager.hook, hook)(**arguments)
            return list(result) if isinstance(result, Iterator) else result


def load(name: str, plugin: object, package: str = "", version: str = "") -> InstalledFamily:
    """Check a module (or an entry point to one) against the contract. A manager of its own keeps its hooks apart."""
    try:
        with guard(name, "loading"):
            manager = pluggy.PluginManager("curvewise")
            manager.add_hookspecs(hooks)
            module = plugin.load() if isinstance(plugin, importlib.metadata.EntryPoint) else plugin
            manager.register(module, name)
            _check_hooks(manager, module)
            about = manager.hook.describe()
            _check_description(about)
            return InstalledFamily(name, package, version, about, fields_of(about.options), manager)
    except CurvewiseError as error:
        reason = str(error) if isinstance(error, FamilyFailed) else f"the family {name!r} did not load: {error}"
        return InstalledFamily(name, package, version, Family(name), error=reason)


def _check_hooks(manager: pluggy.PluginManager, module: object) -> None:
    callers = {caller.name: caller for caller in manager.get_hookcallers(module) or []}
    for name, caller in callers.items():
        if name not in HOOKS:
            raise unknown("hook", name, HOOKS)
        for parameter in inspect.signature(caller.get_hookimpls()[0].function).parameters.values():
            # Pluggy passes neither kind, so the hook would fail or silently see its default.
            if parameter.kind is parameter.KEYWORD_ONLY or parameter.default is not parameter.empty:
                raise CurvewiseError(f"{parameter.name} in its {name} hook must be a plain argument with no default")
    for name in HOOKS:
        unmarked = name not in callers and inspect.isfunction(getattr(module, name, None))
        if unmarked or (name not in callers and name in ("describe", "fit")):
            raise CurvewiseError(f"it needs a function {name} marked @plugin.hookimpl")


def _check_description(about: object) -> None:
    if not isinstance(about, Family):
        raise CurvewiseError("its describe hook must return a plugin.Family")
    if about.contract != CONTRACT_VERSION:
        raise CurvewiseError(
            f"it is for version {about.contract} of the contract, and this is version {CONTRACT_VERSION}"
        )
    for capability in about.capabilities:
        if capability not in CAPABILITIES:
            raise unknown("capability", capability, CAPABILITIES)


_lock = threading.RLock()
_installed: dict[str, InstalledFamily] = {}


def _discover() -> dict[str, InstalledFamily]:
    found: dict[str, InstalledFamily] = {}
    entries = [
        (entry, *((entry.dist.name, entry.dist.version) if entry.dist else ("unknown", "")))
        for entry in importlib.metadata.entry_points(group=ENTRY_POINTS)
    ]
    # Ours go first, so that they keep their names in a clash.
    for entry, package, version in sorted(entries, key=lambda each: (each[1] != "curvewise", each[1])):
        name = f"{package}/{entry.name}" if entry.name in found else entry.name
        found[name] = load(name, entry, package, version)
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
    loaded, before = load(name, plugin), families()
    _installed[name] = loaded
    try:
        yield loaded
    finally:
        _installed.clear()
        _installed.update(before)
