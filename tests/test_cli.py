import json
import subprocess
import sys

import pytest
from scipy.stats import linregress
from simulated import bend

import curvewise as cw
from curvewise._cli import main


@pytest.fixture
def file(tmp_path):
    bend().to_csv(tmp_path / "bend.csv", index=False, sep=";", decimal=",")
    return str(tmp_path / "bend.csv")


def test_compare_prints_the_librarys_answer_as_json(file, capsys):
    assert main(["compare", file, "-x", "x", "-y", "y", "--group", "g", "--covariate", "z", "--json"]) == 0
    printed, expected = json.loads(capsys.readouterr().out), cw.compare(bend(), "x", "y", group="g", covariates=["z"])
    assert printed["recommended"] == expected.verdict.recommended
    assert printed["verdict"]["shape"] == "curved"
    assert [row["model"] for row in printed["table"]] == list(expected.table.model)
    assert printed["table"][0]["cv_rmse"] == pytest.approx(expected.table.cv_rmse[0])


def test_compare_writes_files_and_reopens_a_saved_one(file, tmp_path, capsys):
    saved = str(tmp_path / "out.curvewise")
    models = ["--model", "poly degree=3", "--model", "nls formula=a + b*exp(-k*x)"]
    assert main(["compare", file, "-x", "x", "-y", "y", *models, "--exclude", "3", "-o", saved, "--json"]) == 0
    first = json.loads(capsys.readouterr().out)
    assert main(["compare", saved, "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == first
    assert cw.load(saved).recommended.stats.n == 119


def test_compare_takes_the_presenters_choices(file, tmp_path, capsys):
    models, figure = ["--model", "linear", "--model", "log"], tmp_path / "out.svg"
    choices = ["--chosen", "linear", "--shown", "linear", "--title", "Our trial", "--log-x", "-o", str(figure)]
    assert main(["compare", file, "-x", "x", "-y", "y", *models, *choices]) == 0
    assert "What Straight line says" in capsys.readouterr().out
    drawn = figure.read_text(encoding="utf-8")
    assert "Our trial" in drawn and "x, log scale" in drawn and "Log of x" not in drawn


def test_fit_prints_a_table_that_can_be_checked_against_another_programs(file, capsys):
    assert main(["fit", file, "-x", "x", "-y", "y", "--model", "linear", "--errors", "classical"]) == 0
    cells = next(line.split() for line in capsys.readouterr().out.splitlines() if line.startswith("x  "))
    line = linregress(bend()["x"], bend()["y"])
    assert list(map(float, cells[1:3])) == pytest.approx([line.slope, line.stderr], rel=1e-4)


def test_fit_reads_aloud(capsys):
    assert main(["fit", "example:gapminder", "--model", "log", "--name", "lifeExp=lifespan"]) == 0
    assert "lifespan being 5.83 years higher" in " ".join(capsys.readouterr().out.split())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["compare", "missing.csv", "-x", "a", "-y", "b"], "missing.csv"),
        (["compare", "example:nile", "-x", "yaer"], "Did you mean 'year'"),
        (["compare", "example:nil"], "Did you mean 'nile'"),
        (["compare", "example:nile", "--cv", "1"], "number of folds"),
        (["compare", "example:nile", "--model", "linear", "-o", "out.doc"], ".doc"),
        (["fit", "example:co2", "--model", "log"], "true zero"),
        (["missing.csv"], "missing.csv"),
    ],
)
def test_a_refusal_is_one_short_message(arguments, cause, capsys):
    assert main(arguments) == 1
    error = capsys.readouterr().err
    assert cause in error and len(error.splitlines()) == 1


def test_help_loads_no_heavy_library():
    script = "import sys; from curvewise._cli import main\ntry: main(['--help'])\nfinally: print(sorted(sys.modules))"
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "compare" in output and "'numpy'" not in output and "'pandas'" not in output
