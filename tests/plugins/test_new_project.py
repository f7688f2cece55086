"""`curvewise plugins new`, and the tutorial's code in the project that it writes."""

import re
import tomllib
from pathlib import Path

import pytest

from curvewise._cli import main
from curvewise.testing import check_family

ROOT = Path(__file__).parents[2]


def test_a_new_project_passes_its_own_tests_and_the_contract(make_site, monkeypatch, capsys):
    site = make_site()
    monkeypatch.chdir(site.folder)
    assert main(["plugins", "new", "My-curve"]) == 0
    assert "pip install -e ./My-curve" in capsys.readouterr().out
    assert main(["plugins", "check", "My-curve"]) == 1
    assert "pip install -e" in capsys.readouterr().err

    folder = site.folder / "My-curve"
    project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    site.declare(project["name"], project["entry-points"]["curvewise.families"])
    site.paths.append(folder)
    tests = site.python("-m", "pytest", "-q", cwd=folder)
    assert "2 passed" in tests.stdout, tests.stdout

    module = folder / "curvewise_my_curve.py"
    module.write_text(module.read_text().replace("x^(1/", "x^(2/"))
    checked = site.curvewise("plugins", "check", "My-curve")
    assert checked.returncode == 1
    assert re.findall(r"FAILED +(\w+)", checked.stdout) == ["formula"]


@pytest.mark.parametrize("name", ["", "../up", "two words", "9lives", "end-", "poly", "plugins", "mine"])
def test_a_bad_or_taken_name_is_refused_and_nothing_is_written(name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "README.md").write_text("my work")
    assert main(["plugins", "new", name]) == 1
    assert capsys.readouterr().err.startswith("curvewise: ")
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["README.md", "mine"]
    assert (tmp_path / "mine" / "README.md").read_text() == "my work"


def test_no_project_makes_pip_look_for_curvewise_on_an_index():
    paths = [*ROOT.glob("examples/*/pyproject.toml"), ROOT / "core/curvewise/_cli/plugin_template/project.tmpl"]
    needs = [tomllib.loads(path.read_text().replace("$name", "name"))["project"]["dependencies"] for path in paths]
    assert len(needs) == 3
    assert "curvewise" not in str(needs).lower()


@pytest.mark.parametrize("blocks", [[0], [1, 2], [3]])
def test_the_tutorials_families_keep_the_contract(blocks):
    code = re.findall(r"^```python\n(.*?)^```", (ROOT / "docs/writing-a-plugin.md").read_text("utf-8"), re.S | re.M)
    module = type(re)("tutorial")
    exec("\n".join(code[index] for index in blocks), vars(module))
    assert check_family(module)
