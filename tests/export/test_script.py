import runpy
import subprocess
import sys

import pandas as pd
import pytest
from presenting import MODELS, awkward, awkward_comparison, bent, hostile, large

import curvewise as cw
from curvewise._export.script import script_text
from curvewise._present.report import Report
from curvewise_datasets import CATALOGUE

TYPED = b"Trial 4\nx;y;lot\n" + b"".join(b"%d,5;%d,25;00%d\n" % (x, x * x % 17 + x, x % 3) for x in range(1, 31))


@pytest.fixture
def rerun(tmp_path, monkeypatch, capsys):
    """Runs a comparison's script in an empty folder, checks that it reaches the same result, and returns its text."""

    def rerun(comparison, **choices):
        made, compare = [], cw.compare
        script = comparison.export(tmp_path / "script.py", **choices)
        with monkeypatch.context() as patch:
            patch.chdir(tmp_path)
            patch.setattr(cw, "compare", lambda *some, **more: made.append(compare(*some, **more)) or made[0])
            runpy.run_path(str(script))
        (again,) = made
        pd.testing.assert_frame_equal(again.table, comparison.table.query("status == 'ok'"), check_exact=True)
        assert again.verdict.reason == comparison.verdict.reason
        printed = capsys.readouterr().out
        assert all(sentence in printed for sentence in Report(comparison, **choices).fit.interpret())
        return script.read_text("utf-8")

    return rerun


def test_an_example_in_a_process_of_its_own(tmp_path):
    comparison = cw.compare(cw.example("calcium"), **CATALOGUE["calcium"].keywords())
    script = comparison.export(tmp_path / "calcium.py")
    ran = subprocess.run([sys.executable, "-X", "utf8", script], capture_output=True, encoding="utf-8", check=True)
    assert comparison.verdict.reason in ran.stdout and comparison.recommended.interpret()[0] in ran.stdout
    assert "cw.example('calcium')" in script.read_text("utf-8") and len(script.read_text("utf-8").splitlines()) < 50


def test_a_path_is_read_again_with_its_options_until_the_file_changes(tmp_path, rerun):
    (path := tmp_path / "it's.csv").write_bytes(TYPED)
    table = cw.read(path, last_row=25, as_text=["lot"])
    comparison = cw.compare(table, "x", "y", covariates=["lot"], models=MODELS, cv=3)
    assert "last_row=25" in rerun(comparison, chosen="Log of x")
    path.write_bytes(TYPED.replace(b"3,5;", b"3,75;"))
    assert "It holds the rows" in rerun(comparison)


def test_a_table_that_was_changed_after_reading_is_held_in_the_script(rerun):
    table = cw.example("calcium").query("time > 1").assign(cal=lambda rows: rows["cal"] * 2)
    assert "cw.example" not in rerun(cw.compare(table, "time", "cal", exclude=[10], models=MODELS))


def test_an_upload_is_held_or_else_read_by_its_name(tmp_path, rerun):
    table = cw.read(TYPED, name="upload.csv", last_row=25).assign(secret="unused")
    comparison = cw.compare(table, "x", "y", models=MODELS, cv=3)
    assert "unused" not in rerun(comparison)
    (tmp_path / "upload.csv").write_bytes(TYPED)
    assert "cw.read('upload.csv', last_row=25)" in rerun(comparison, rows=False)


@pytest.mark.parametrize("n", [60, 360])
def test_awkward_columns_labels_and_options(rerun, n):
    rerun(awkward_comparison(n))


def test_labels_of_mixed_kinds(rerun):
    rerun(cw.compare(awkward(), "month", "wait", label="mixed", exclude=[1], cluster="band", models="linear", cv=2))


def test_users_text_is_never_code(rerun):
    rerun(hostile())


def test_a_hundred_thousand_rows(rerun):
    assert rerun(large()).index("cw.compare") < 500


def test_without_rows_a_dataframe_is_asked_for():
    script = script_text(Report(cw.compare(bent(), "x", "y", models="linear", cv=0), rows=False))
    assert "Put that same table here" in script and repr(bent()["y"][0].item()) not in script
