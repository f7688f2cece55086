"""`curvewise plugins list`, `new` and `check`. Each prints its result and returns an exit status."""

import importlib.util
import re
import sys
import textwrap
from contextlib import redirect_stdout
from importlib.resources import files
from pathlib import Path
from string import Template

from curvewise import _registry
from curvewise._contract.errors import CurvewiseError

NAME = re.compile(r"[A-Za-z]([A-Za-z0-9_-]{0,38}[A-Za-z0-9])?")
TEMPLATES = {
    "pyproject.toml": "project.tmpl",
    "$module.py": "family.tmpl",
    "tests/test_$module.py": "test.tmpl",
    "README.md": "readme.tmpl",
}


def _installed() -> dict[str, _registry.InstalledFamily]:
    with redirect_stdout(sys.stderr):  # a plugin may print as it is imported
        return _registry.families()


def _indented(text: str) -> str:
    return textwrap.fill(text, 100, initial_indent="    ", subsequent_indent="    ", break_on_hyphens=False)


def list_plugins() -> int:
    families = _installed().values()
    rows = [(each.name, each.package, each.version, "failed" if each.error else each.about.title) for each in families]
    rows.insert(0, ("Family", "Package", "Version", "Title"))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row, family in zip(rows, [None, *families], strict=True):
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())
        if family and family.name.startswith(f"{family.package}/"):
            print(_indented(f"Another package has the name {family.name.partition('/')[2]!r}, so use this longer one."))
        if family and family.error:
            print(_indented(family.error))
    return 0


def new_plugin(name: str) -> int:
    if not NAME.fullmatch(name):
        raise CurvewiseError(
            f"A family's name starts with a letter and has up to 40 letters, digits, _ and -, unlike {name!r}."
        )
    folder, module = Path(name), f"curvewise_{name.lower().replace('-', '_')}"
    if name in _installed() or importlib.util.find_spec(module):
        raise CurvewiseError(f"The name {name!r} is taken by something that is installed. Choose another.")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise CurvewiseError(f"{name} already exists here, and was left as it is. Choose another name or folder.")
    words = {"name": name, "module": module, "title": re.sub("[-_]+", " ", name[0].upper() + name[1:])}
    words["project"] = module.replace("_", "-")
    try:
        for target, source in TEMPLATES.items():
            path = folder / Template(target).substitute(words)
            path.parent.mkdir(parents=True, exist_ok=True)
            text = files("curvewise._cli").joinpath("plugin_template", source).read_text("utf-8")
            path.write_text(Template(text).substitute(words), "utf-8")
    except OSError as error:
        raise CurvewiseError(f"The folder {name} could not be written: {error.strerror}.") from error
    print(f"Wrote the project {name}. Its family is in {folder / module}.py. Next, in Curvewise's own environment:\n")
    print(f"    python -m pip install -e ./{name}\n    curvewise plugins check {name}")
    return 0


def check_plugin(name: str) -> int:
    from curvewise._conformance import outcomes

    if name not in _installed() and Path(name, "pyproject.toml").is_file():
        raise CurvewiseError(
            f"No family called {name!r} is installed in {sys.prefix}. To install that folder's project there, run: "
            f"{sys.executable} -m pip install -e {Path(name).resolve()}"
        )
    failures = 0
    for outcome in outcomes(name):
        failures += outcome.status == "failed"
        print(
            f"{outcome.status.upper() if outcome.status == 'failed' else outcome.status:8} {outcome.name}", flush=True
        )
        if outcome.message:
            print(_indented(outcome.message))
    print(f"\n{name} {f'fails {failures} of the checks of' if failures else 'keeps'} the plugin contract.")
    return int(failures > 0)
