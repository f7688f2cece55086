"""Broken plugins, installed through real entry points, cost only their own rows."""

import json
from pathlib import Path

import pytest

SOURCE = """
import os, sys, time
from dataclasses import replace
import numpy as np
from curvewise import plugin
{top}

@plugin.hookimpl
def describe():
    return plugin.Family("{title}"{about})

@plugin.hookimpl
def fit(data):
    {fit}
    return replace(plugin.line(data), {fields})
"""


def source(title="Broken", top="", about="", fit="pass", fields=""):
    return SOURCE.format(title=title, top=top, about=about, fit=fit, fields=fields)


def hook(signature, body="return []"):
    return f"@plugin.hookimpl\ndef {signature}:\n    {body}"


NOT_LOADED = {
    "no_import": (source(top="import no_such_module"), "No module named 'no_such_module'"),
    "bad_syntax": (source(top="def ("), "SyntaxError"),
    "quits": (source(top="sys.exit(3)"), "SystemExit"),
    "misspelt": (source(top=hook("intepret(fit)")), "Did you mean 'interpret'?"),
    "unmarked": (source(top="def plot(fit): pass"), "plot marked @plugin.hookimpl"),
    "wrong_argument": (source(top=hook("plot(fitt)")), "Did you mean 'fit'?"),
    "keyword_only": (source(top=hook("plot(*, fit)")), "plain argument"),
    "future": (source(top=hook("novelty()"), about=", contract=2"), "version 2 of the contract"),
    "boastful": (source(about=", capabilities=['wieghts']"), "Did you mean 'weights'?"),
}
NOT_FITTED = {
    "raises": (source(fit="1 / 0"), "ZeroDivisionError"),
    "nan": (source(fields="predict=lambda rows: rows.x * np.nan"), "NaN"),
    "wrong_shape": (source(fields="predict=lambda rows: np.ones(2)"), "shape"),
    "writes": (source(fit="data.y[0] = 0"), "copy its input"),
    "no_curve": (source(fit="return 3"), "not a plugin.Curve"),
    "nan_edf": (source(fields="edf=float('nan')"), "edf"),
    "text_edf": (source(fields="edf='two'"), "TypeError"),
    "nan_jacobian": (source(fields="jacobian=lambda rows: np.full((len(rows.x), 2), np.nan)"), "jacobian"),
    "reads_stdin": (source(fit="input()"), "EOFError"),
    "hangs": (source(fit="while True: pass"), "stopped after 4 seconds"),
    "dies": (source(fit="os._exit(7)"), "exit status 7"),
    "dies_offering": (source(top=hook("candidates(data)", "os._exit(8)")), "exit status 8"),
}
NOISE = "print('{'); os.write(1, b'{'); print('{', file=sys.__stdout__)"
WORKING = {
    "chatty": source("Chatty", top=f"{NOISE}\n{hook('interpret(fit)', NOISE)}", fit=NOISE),
    "bad_words": source("Wordless", top=f"{hook('interpret(fit)', 'yield 1 / 0')}\n{hook('plot(fit)', 'yield 1 / 0')}"),
    "linear": source("Impostor"),
    "borrows": source("Borrower", top="from numpy import array as label"),
}
BROKEN = NOT_LOADED | NOT_FITTED


@pytest.fixture(scope="module")
def site(make_site):
    site = make_site()
    site.install("acme", {name: text for name, (text, _) in BROKEN.items()} | WORKING)
    return site


@pytest.fixture(scope="module")
def result(site):
    done = site.curvewise("compare", "example:crickets", "--json", "--cv", "2", CURVEWISE_PLUGIN_SECONDS="4")
    assert done.returncode == 0, done.stderr
    assert "Traceback" not in done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_plugin_gets_one_failed_row_that_names_it(result, name):
    (row,) = [row for row in result["table"] if row["family"] == name]
    assert row["status"] == "failed"
    assert repr(name) in row["reason"]
    assert BROKEN[name][1] in row["reason"]


def test_everything_else_is_unharmed(result):
    assert {row["family"] for row in result["table"] if row["status"] == "failed"} == set(BROKEN)
    rows = {row["model"]: row for row in result["table"]}
    assert result["recommended"] == "Straight line"
    assert (rows["Straight line"]["family"], rows["Impostor"]["family"]) == ("linear", "acme/linear")
    for model in ("Chatty", "Wordless", "Impostor", "Borrower"):
        assert rows[model]["cv_rmse"] == pytest.approx(rows["Straight line"]["cv_rmse"])


def test_fit_prints_clean_json_or_a_short_refusal(site):
    assert json.loads(site.curvewise("fit", "example:crickets", "--model", "chatty", "--json").stdout)
    done = site.curvewise("fit", "example:crickets", "--model", "dies", "--json")
    assert (done.returncode, done.stdout) == (1, "")
    assert "'dies' ended the process" in done.stderr


def test_the_list_shows_packages_versions_clashes_and_load_errors(site):
    done = site.curvewise("plugins", "list")
    words = " ".join(done.stdout.split())
    assert done.returncode == 0
    assert "chatty acme 1.2 Chatty" in words
    assert "Another package has the name 'linear'" in words
    assert all(f"{name} acme 1.2 failed" in words and reason in words for name, (_, reason) in NOT_LOADED.items())


DASHBOARD = """
from app.driving import Dashboard

dashboard = Dashboard(models=["bad_words", "dies"])
print([trial.status for trial in dashboard.analysis.comparison.trials.values()])
print(dashboard.go("Understand", "In words").text, dashboard.go("Families").text)
"""


def test_the_dashboard_outlives_broken_plugins_and_names_them(make_site):
    site = make_site()
    site.paths.append(Path(__file__).parents[1])
    site.install(
        "acme", {name: BROKEN[name][0] for name in ("dies", "no_import")} | {"bad_words": WORKING["bad_words"]}
    )
    done = site.python("-c", DASHBOARD)
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("['ok', 'failed']")
    assert "'bad_words' failed in interpret" in done.stdout
    assert "No module named 'no_such_module'" in done.stdout
