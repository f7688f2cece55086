"""One function for each command. Each returns its exit status."""

import importlib.metadata
import json
import os
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import fields
from typing import Any

from curvewise._contract.errors import CurvewiseError
from curvewise._data.reading.options import ReadOptions
from curvewise._data.spec import Spec

EXAMPLE, SAVED = "example:", ".curvewise"


def version(options: Namespace) -> int:
    print(f"curvewise {importlib.metadata.version('curvewise')}")
    return 0


def app(options: Namespace) -> int:
    from curvewise._app.launch import launch

    file, keywords = options.file, _given(options, Spec)
    if file and file.startswith(EXAMPLE):
        from curvewise._data.examples import catalogue_entry

        entry = catalogue_entry(file.removeprefix(EXAMPLE))
        file, keywords = entry.path, entry.keywords() | keywords
    launch(file, keywords, _given(options, ReadOptions), options.model, options.port, not options.no_browser)
    return 0


def compare(options: Namespace) -> int:
    from curvewise._analysis.comparison import Comparison, compare_in
    from curvewise._analysis.model import as_model
    from curvewise._analysis.trial import VALIDATION, Arena
    from curvewise._export import export, report_of
    from curvewise._export.reopened import load
    from curvewise._present.as_json import comparison_json
    from curvewise._present.report import Report
    from curvewise._present.text import comparison_text

    validation = {name: value for name in VALIDATION if (value := getattr(options, name)) is not None}
    choices = _given(options, Report)
    with _quiet():
        if options.file.lower().endswith(SAVED):
            if options.model or validation or _given(options, Spec):
                raise CurvewiseError("A saved analysis keeps its own choices. Open it in the dashboard to change them.")
            comparison: Comparison = load(options.file, isolate=True)
        else:
            models = options.model and [as_model(text) for text in options.model]
            comparison = compare_in(Arena.of(_sample(options), **validation), models, isolate=True)
        report = report_of(comparison, **choices)
        result = _json(comparison_json(comparison)) if options.json else comparison_text(report)
    print(result)
    with _quiet():
        for path in options.output or ():
            print(f"Wrote {export(comparison, path, **choices)}")
    return 0


def fit(options: Namespace) -> int:
    from curvewise._analysis.execution import run_trials
    from curvewise._analysis.model import as_model
    from curvewise._analysis.trial import Arena
    from curvewise._present.as_json import fit_json
    from curvewise._present.text import fit_text

    with _quiet():
        model = as_model(options.model)
        (trial,) = run_trials([model], Arena.of(_sample(options), cv=0), isolate=True)
        if trial.fit is None:
            raise CurvewiseError(f"{model.label} was not fitted: {trial.reason.rstrip('.')}.")
        result = _json(fit_json(trial.fit)) if options.json else fit_text(trial.fit)
    print(result)
    return 0


def plugins(options: Namespace) -> int:
    from curvewise._cli.plugin_commands import check_plugin, list_plugins, new_plugin

    if options.action == "list":
        return list_plugins()
    return (new_plugin if options.action == "new" else check_plugin)(options.name)


@contextmanager
def _quiet() -> Iterator[None]:
    """Only the result goes to standard output, whatever a plugin prints."""
    sys.stdout.flush()
    kept = os.dup(1)
    os.dup2(2, 1)  # compiled code and child processes write past sys.stdout
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(kept, 1)
        os.close(kept)


def _json(result: Any) -> str:
    return json.dumps(result, indent=2, allow_nan=False)


def _given(options: Namespace, like: Any) -> dict[str, Any]:
    """The options that were typed, among those named like a dataclass's fields."""
    given = {each.name: value for each in fields(like) if (value := getattr(options, each.name, None)) is not None}
    return given | {name: dict(given[name]) for name in given.keys() & {"units", "names"}}


def _sample(options: Namespace) -> Any:
    from curvewise._data.examples import catalogue_entry, example
    from curvewise._data.prepare import prepare
    from curvewise._data.reader import read
    from curvewise._data.spec import make_spec

    keywords = _given(options, Spec)
    if options.file.startswith(EXAMPLE):
        entry = catalogue_entry(options.file.removeprefix(EXAMPLE))
        table, keywords = example(entry.name), entry.keywords() | keywords
    else:
        table = read(options.file, **_given(options, ReadOptions))
    if not keywords.keys() >= {"x", "y"}:
        raise CurvewiseError(
            f"Name two columns with -x and -y. The table has {', '.join(map(repr, table.columns[:30]))}."
        )
    if "exclude" in keywords:  # labels are typed as text, whatever the column holds
        labels = table[keywords["label"]] if keywords.get("label") in table else table.index
        by_text = {str(label).removesuffix(".0"): label for label in labels.unique()}
        keywords["exclude"] = [by_text.get(text, text) for text in keywords["exclude"]]
    return prepare(table, make_spec(**keywords))
