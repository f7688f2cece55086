"""Starts the dashboard's server. Its settings and theme are in script/.streamlit/config.toml."""

import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from curvewise._contract.errors import CurvewiseError

SCRIPT = Path(__file__).parent / "script" / "serve.py"


@dataclass(frozen=True)
class Opening:
    """What each new visitor sees first, as plain data."""

    file: str | None = None
    keywords: dict[str, Any] = field(default_factory=dict)
    """Those of `compare`, x and y included. A missing x or y is chosen for the user."""
    read_options: dict[str, Any] = field(default_factory=dict)
    models: list[str] | None = None


def launch(
    file: str | os.PathLike[str] | None = None,
    keywords: Mapping[str, Any] | None = None,
    read_options: Mapping[str, Any] | None = None,
    models: Iterable[object] | None = None,
    port: int | None = None,
    open_browser: bool = True,
) -> None:
    """Serve the dashboard until interrupted. It opens on `file`, a table or a saved analysis, or else on an example."""
    path = None if file is None else Path(file).resolve()
    if path and not path.is_file():
        raise CurvewiseError(f"There is no file {os.fspath(file or '')!r}. Check its name and folder.")
    if port is not None and not 0 < port < 2**16:
        raise CurvewiseError(f"The port must be from 1 to 65535, not {port}.")
    opening = Opening(
        file=str(path) if path else None,
        keywords={name: value for name, value in (keywords or {}).items() if value is not None},
        read_options=dict(read_options or {}),
        models=[str(model) for model in models or ()] or None,
    )
    flags = [] if port is None else [f"--server.port={port}"]
    flags += [] if open_browser else ["--server.headless=true"]

    from streamlit.web import cli

    cli.main(["run", str(SCRIPT), *flags, "--", json.dumps(asdict(opening), default=str)], standalone_mode=False)
