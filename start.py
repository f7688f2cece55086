"""Set up Curvewise in .venv, then open the dashboard (`python start.py`) or run the tests (`python start.py test`).

Any other arguments go to the `curvewise` command, or to pytest.
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def install(extras: str) -> None:
    """Installs again only when the list of dependencies has changed."""
    wanted, stamp = (ROOT / "pyproject.toml").read_bytes(), ENVIRONMENT / f"installed{extras}"
    if stamp.exists() and stamp.read_bytes() == wanted and PYTHON.exists():
        return
    print("Setting up Curvewise in .venv. This takes a minute or two the first time.", file=sys.stderr, flush=True)
    venv.create(ENVIRONMENT, with_pip=True)
    command = [str(PYTHON), "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    if subprocess.call([*command, "--editable", f".{extras}"], cwd=ROOT, stdout=sys.stderr):
        sys.exit("The installation failed; pip's message is above.")
    stamp.write_bytes(wanted)


def main(arguments: "list[str]") -> int:
    if sys.version_info < (3, 11):  # noqa: UP036 (this file runs before anything has checked)
        sys.exit("Curvewise needs Python 3.11 or later.")
    if arguments[:1] == ["test"]:
        install("[test]")
        return subprocess.call([str(PYTHON), "-m", "pytest", "-n", "auto", "--dist=loadfile", *arguments[1:]], cwd=ROOT)
    install("")
    command = [str(PYTHON), "-m", "curvewise", *arguments]
    if os.name != "nt":
        os.execv(PYTHON, command)  # so that stopping this process stops the server
    return subprocess.call(command)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
