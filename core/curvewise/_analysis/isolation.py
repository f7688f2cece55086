"""Runs a family's work in another process, so that a hang or a crash costs only that work.

It guards against accidents, not malice: the worker has the user's own rights, and its answer is unpickled here.
"""

import atexit
import faulthandler
import math
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import IO, Any, TypeVar

import cloudpickle

from curvewise import _registry
from curvewise._contract.errors import CurvewiseError, NotApplicable
from curvewise._registry import FamilyFailed, InstalledFamily, guard

Result = TypeVar("Result")

LIMIT_VARIABLE = "CURVEWISE_PLUGIN_SECONDS"
# One model, with all its folds, gets this long, and another second for each so many rows.
SECONDS, ROWS_PER_SECOND = 30, 2000
# Starting the worker and importing the plugins has a limit of its own, since a busy machine is no plugin's fault.
START_SECONDS = 180
LONGEST = 7 * 86_400
REFUSALS = (NotApplicable, FamilyFailed, CurvewiseError)


def time_limit(n_rows: int) -> float:
    if not (given := os.environ.get(LIMIT_VARIABLE, "").strip()):
        return SECONDS + n_rows // ROWS_PER_SECOND
    try:
        seconds = float(given)
    except ValueError:
        seconds = math.nan
    if not seconds > 0:
        raise CurvewiseError(f"{LIMIT_VARIABLE} must be a number of seconds above 0, not {given!r}.")
    return min(seconds, LONGEST)


class _Worker:
    """A plain subprocess rather than multiprocessing's, which would run the user's main script again."""

    def __init__(self) -> None:
        self.process = subprocess.Popen(
            # -P keeps files in the working folder from being imported in place of real modules.
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            start_new_session=True,
        )
        self.is_late = False

    def ask(self, message: Any, seconds: float) -> Any:
        """Raises EOFError if the worker dies, or is stopped for taking too long."""
        assert self.process.stdin and self.process.stdout
        timer = threading.Timer(seconds, self._expire)
        timer.daemon = True
        timer.start()
        try:
            _send(message, self.process.stdin)
            return pickle.load(self.process.stdout)
        except (OSError, pickle.UnpicklingError) as error:
            raise EOFError from error
        finally:
            timer.cancel()

    def _expire(self) -> None:
        self.is_late = True
        self._kill()

    def _kill(self) -> None:
        if sys.platform != "win32" and self.process.returncode is None:
            with suppress(OSError):  # with any processes that the plugin started
                os.killpg(self.process.pid, signal.SIGKILL)
        self.process.kill()

    def stop(self) -> int:
        self._kill()
        with suppress(OSError), self.process:  # closes the pipes
            pass
        return self.process.wait()


_lock = threading.Lock()
_idle: list[_Worker] = []
"""At most one worker waits here, since starting one takes a second or more."""


@atexit.register
def _stop_idle() -> None:
    with _lock:
        while _idle:
            _idle.pop().stop()


def _take_worker() -> _Worker:
    with _lock:
        worker = _idle.pop() if _idle else None
    if worker and worker.process.poll() is not None:
        worker.stop()
        worker = None
    return worker or _Worker()


def apart(family: InstalledFamily, n_rows: int, work: Callable[..., Result], *arguments: Any) -> Result:
    """`work(*arguments)` in the worker, where `family` is installed under the same name."""
    seconds, name = time_limit(n_rows), family.name
    with guard(name, "crossing to another process"):
        plugin, job = _pickled_hooks(family), cloudpickle.dumps((work, arguments))
    worker, allowed = _take_worker(), float(START_SECONDS)
    try:
        worker.ask((sys.path, name, plugin), allowed)
        refusal, answer = worker.ask((job, allowed := seconds), seconds)
    except BaseException as error:
        status = worker.stop()
        if not isinstance(error, EOFError):
            raise
        if worker.is_late:
            remedy = f"set {LIMIT_VARIABLE} to allow longer"
            raise FamilyFailed(f"the family {name!r} was stopped after {allowed:g} seconds; {remedy}") from None
        raise FamilyFailed(f"the family {name!r} ended the process that ran it (exit status {status})") from None
    _stop_idle()
    with _lock:
        _idle.append(worker)
    if refusal is not None:
        raise REFUSALS[refusal](answer)
    with guard(name, "crossing from another process"):
        result: Result = pickle.loads(answer)
    return result


def _pickled_hooks(family: InstalledFamily) -> bytes:
    """Hooks go by name, unless they are on loan from a module that the worker could not import, such as a test."""
    for function in () if family.package else family.hooks.values():
        module = sys.modules.get(function.__module__)
        if module and not _is_on_path(module):
            cloudpickle.register_pickle_by_value(module)
    return bytes(cloudpickle.dumps(SimpleNamespace(**family.hooks)))


def _is_on_path(module: ModuleType) -> bool:
    spec, within = None, sys.path
    for part in module.__name__.split("."):
        if (spec := PathFinder.find_spec(part, within)) is None:
            return False
        within = [] if spec.origin is None else [str(Path(spec.origin).parent)]
    return spec is not None and spec.origin == getattr(module, "__file__", None)


def call_apart(family: InstalledFamily, hook: str, **arguments: Any) -> Any:
    """Like `family.call`, for a hook that takes data."""
    if hook not in family.hooks:
        return family.call(hook, **arguments)
    return apart(family, arguments["data"].n, _call, family.name, hook, arguments)


def _call(name: str, hook: str, arguments: dict[str, Any]) -> Any:
    return _registry.family(name).call(hook, **arguments)


def _send(message: Any, pipe: IO[bytes]) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


def serve() -> None:
    """The worker's side. It ends when its parent closes the pipe."""
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # Whatever a plugin reads or prints must not touch those two pipes.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    with suppress(EOFError, BrokenPipeError):
        while True:
            _serve_one(requests, answers)


def _serve_one(requests: IO[bytes], answers: IO[bytes]) -> None:
    sys.path[:], name, plugin = pickle.load(requests)
    with suppress(Exception):  # imports are paid for before the clock starts; a failure is reported below
        import curvewise._analysis.execution  # noqa: F401

        _registry.families()
        pickle.loads(plugin)
    _send("ready", answers)
    job, seconds = pickle.load(requests)
    # If the parent dies first, a hung worker ends itself.
    faulthandler.dump_traceback_later(seconds + 10, exit=True)
    answer: tuple[int | None, bytes | str]
    try:
        with guard(name, "crossing to another process"):
            module, (work, arguments) = pickle.loads(plugin), pickle.loads(job)
        with _registry.lent(name, module), guard(name, "its worker"):
            result = work(*arguments)
        with guard(name, "crossing from another process"):
            answer = None, cloudpickle.dumps(result)
    except CurvewiseError as error:
        answer = next(place for place, kind in enumerate(REFUSALS) if isinstance(error, kind)), str(error)
    faulthandler.cancel_dump_traceback_later()
    sys.stdout.flush()
    _send(answer, answers)
