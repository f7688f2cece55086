import os
import subprocess
import sys

import pytest


class Site:
    """A folder of installed packages, which only the subprocesses that it starts can see."""

    def __init__(self, folder):
        self.folder, self.paths = folder, [folder]

    def declare(self, package, families):
        info = self.folder / f"{package.replace('-', '_')}-1.2.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.2\n")
        lines = [f"{name} = {module}" for name, module in families.items()]
        (info / "entry_points.txt").write_text("\n".join(["[curvewise.families]", *lines]))

    def install(self, package, sources):
        for name, source in sources.items():
            (self.folder / f"{package}_{name}.py").write_text(source)
        self.declare(package, {name: f"{package}_{name}" for name in sources})

    def python(self, *arguments, cwd=None, **variables):
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, self.paths))} | variables
        command = [sys.executable, *arguments]
        return subprocess.run(
            command, cwd=cwd or self.folder, env=environment, capture_output=True, text=True, timeout=600
        )

    def curvewise(self, *arguments, **rest):
        return self.python("-m", "curvewise", *arguments, **rest)


@pytest.fixture(scope="module")
def make_site(tmp_path_factory):
    return lambda: Site(tmp_path_factory.mktemp("site"))
