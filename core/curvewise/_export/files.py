"""Writing a file whole or not at all, and never over the data."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path
from uuid import uuid4

from curvewise._contract.errors import CurvewiseError


def destination(path: object, inputs: Iterable[str | Path | None], input_name: str | None) -> Path:
    """`input_name` stands in for an input whose folder is unknown, as an upload's is."""
    if not isinstance(path, str | os.PathLike):
        raise CurvewiseError(f"Give the path of the file to write, not {type(path).__name__}.")
    target = Path(os.path.expanduser(path))  # noqa: PTH111 (Path.expanduser raises on a name such as ~$book.xlsx)
    try:
        if target.is_dir():
            raise CurvewiseError(f"{str(target)!r} is a folder. Name a file in it, such as report.html.")
        if not target.parent.is_dir():
            raise CurvewiseError(f"There is no folder {str(target.parent)!r}. Create it, or write elsewhere.")
        existing = [each for each in inputs if each and Path(each).exists()]
        is_namesake = target.name.casefold() == (input_name or "").casefold()
        if target.exists() and (is_namesake or any(map(target.samefile, existing))):
            raise CurvewiseError(f"{str(target)!r} is where this analysis came from. Write to another name.")
    except (OSError, ValueError) as error:
        raise CurvewiseError(f"{str(target)!r} cannot be written: {error}. Choose another name.") from error
    return target


def write_whole(target: Path, content: bytes) -> None:
    """Through a temporary file beside it, so that a failure leaves whatever was there before."""
    real = target.resolve()
    temporary = real.with_name(f".curvewise-{uuid4().hex}.tmp")
    try:
        try:
            with temporary.open("xb") as file:
                if real.exists():
                    shutil.copymode(real, temporary)
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            temporary.replace(real)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise CurvewiseError(
            f"{str(target)!r} cannot be written: {error.strerror or error}. "
            "Close it if it is open, or choose another place."
        ) from error
