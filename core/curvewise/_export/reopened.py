"""Opens a `.curvewise` file: its models are fitted again, and any change since it was saved is reported."""

import io
import math
import os
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import IO, Any

import pandas as pd

from curvewise import _registry
from curvewise._analysis.comparison import Comparison
from curvewise._analysis.execution import run_trials
from curvewise._analysis.model import Model, model
from curvewise._analysis.trial import Arena, Trial
from curvewise._analysis.verdict import Verdict
from curvewise._contract.errors import CurvewiseError
from curvewise._data.prepare import prepare
from curvewise._data.reader import load_content
from curvewise._data.reading.options import ReadOptions
from curvewise._data.receipt import Receipt, Strays
from curvewise._data.spec import make_spec
from curvewise._data.words import listed
from curvewise._export.saved import ANALYSIS, DATA, FORMAT, FORMAT_VERSION, VERSION, check_sizes
from curvewise._export.values import decode, unpack
from curvewise._present.report import CHOICES, Report

# Errors and fits that agree this closely differ only as one computer's arithmetic does from another's.
SAME_WITHIN = 1e-3
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, LookupError, TypeError, ValueError, AttributeError)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Reopened(Comparison):
    """A saved analysis, fitted again. `notes` says what has changed."""

    saved_table: pd.DataFrame
    """The ranking as it stood."""
    saved_verdict: Verdict
    choices: Mapping[str, Any]
    """The presenter's, as keywords for `Report` and `export`."""
    path: Path | None


def load(source: str | os.PathLike[str] | bytes | IO[bytes], *, isolate: bool = False) -> Reopened:
    """Reopen a `.curvewise` file from its path or bytes. No code in it is run."""
    content, path = load_content(source)
    try:
        analysis, table = _read(content)
        arena = Arena.of(prepare(table, make_spec(**analysis["question"])), **analysis["validation"])
        entries = {entry["label"]: _model(entry) for entry in analysis["models"]}
        if not entries:
            raise ValueError("it has no models")
        resampled = {entry["label"] for entry in analysis["models"] if entry["bootstrap"]}
        saved_table = pd.DataFrame(analysis["ranking"]).fillna(math.nan).infer_objects()
        saved_verdict, choices = _verdict(analysis["verdict"]), dict(analysis["presentation"])
        before = saved_table.set_index("model")[["status", "r2", "cv_rmse"]].astype({"r2": float, "cv_rmse": float})
        made_with, was = str(analysis["made_with"]), _outcome(saved_verdict)
    except DAMAGE as error:
        raise CurvewiseError(
            f"This is not a saved Curvewise analysis, or it is damaged ({type(error).__name__}: {str(error)[:80]}). "
            "Save it again; a table of data opens with cw.read."
        ) from error

    finished = run_trials([entry for entry in entries.values() if isinstance(entry, Model)], arena, isolate=isolate)
    trials = {label: entry if isinstance(entry, Trial) else next(finished) for label, entry in entries.items()}
    for label, trial in trials.items():
        if trial.fit and label in resampled:
            trials[label] = replace(trial, fit=trial.fit.bootstrap())
    now = Comparison.of(arena, trials.values())
    renamed = dict(zip(trials, now.trials, strict=True))
    notes = _changes(before, now, renamed)
    recommended = renamed.get(str(saved_verdict.recommended), saved_verdict.recommended)
    if _outcome(replace(saved_verdict, recommended=recommended)) != _outcome(now.verdict):
        notes.insert(
            0, f"The verdict has changed. As saved by Curvewise {made_with}, {was}. Now {_outcome(now.verdict)}."
        )
    choices = _usable(choices, {old: new for old, new in renamed.items() if new in now.fits}, notes)
    Report(now, **choices)  # a choice that makes no sense is refused now, not at the first export
    extra = {"saved_table": saved_table, "saved_verdict": saved_verdict, "choices": choices}
    return Reopened(arena, now.trials, now.verdict, tuple(notes), **extra, path=path and path.resolve())


def _read(content: bytes | str) -> tuple[dict[str, Any], pd.DataFrame]:
    with zipfile.ZipFile(io.BytesIO(content.encode() if isinstance(content, str) else content)) as file:

        def member(name: str) -> bytes:
            about = file.getinfo(name)
            check_sizes({name: about.file_size})
            if about.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise ValueError(f"{name} is neither stored nor deflated")
            with file.open(about) as opened:
                return opened.read(about.file_size)  # never more than it declares

        analysis = decode(member(ANALYSIS))
        if analysis["format"] != FORMAT:
            raise ValueError(f"its format is {analysis['format']!r}")
        if analysis["version"] > FORMAT_VERSION:
            raise CurvewiseError(
                f"This analysis is in version {analysis['version']} of the format, and Curvewise {VERSION} reads up to "
                f"version {FORMAT_VERSION}. Upgrade Curvewise to open it."
            )
        check_sizes({}, len(analysis["models"]))
        table = unpack(analysis["table"], member(DATA))
    return analysis, _source(analysis["source"]).attach(table)


def _source(saved: Mapping[str, Any]) -> Receipt:
    """It has no path: one in someone else's file must never lead us to read a file of this user's."""
    name, example = (None if saved[key] is None else str(saved[key]) for key in ("name", "example"))
    units = {column: str(unit) for column, unit in saved["units"].items()}
    strays = {
        column: Strays(count=int(each["count"]), examples=list(map(str, each["examples"])))
        for column, each in saved["strays"].items()
    }
    options = ReadOptions(**saved["options"]).given()  # they are written into scripts, so only real ones will do
    return Receipt(None, name, example, options, {}, list(map(str, saved["notes"])), units, strays)


def _verdict(saved: Mapping[str, Any]) -> Verdict:
    """From those saved fields that this version has."""
    found = {each.name: saved[each.name] for each in fields(Verdict) if each.name in saved}
    known: dict[str, Any] = {name: tuple(value) if isinstance(value, list) else value for name, value in found.items()}
    return Verdict(**known)


def _model(entry: Mapping[str, Any]) -> Model | Trial:
    """A model to fit again, or a finished trial that says why not."""
    family, options = str(entry["family"]), dict(entry["options"])
    if family not in _registry.families():
        package = f" (it came from the package {entry['package']})" if entry.get("package") else ""
        return Trial(Model(family, options), "failed", f"the family {family!r} is not installed{package}")
    try:
        found = model(family, **options)
    except CurvewiseError as error:
        return Trial(Model(family, options), "failed", str(error))
    return Trial(found, "not_applicable", str(entry["reason"])) if entry["status"] == "not_applicable" else found


def _outcome(verdict: Verdict) -> str:
    direction = "" if verdict.direction == "none" else f" ({verdict.direction})"
    return f"the shape is {verdict.shape}{direction} and {verdict.recommended or 'no model'} is recommended"


def _changes(before: pd.DataFrame, now: Comparison, renamed: Mapping[str, str]) -> list[str]:
    notes, moved, after = [], [], now.table.set_index("model")
    for old, was in before.iterrows():
        if old not in renamed:
            continue
        trial, row = now.trials[renamed[old]], after.loc[renamed[old]]
        if trial.fit is None and (was["status"] == "ok" or trial.model.family not in _registry.families()):
            notes.append(f"{old} is left out: {trial.reason.rstrip('.')}.")
        elif trial.fit and was["status"] != "ok":
            notes.append(f"{renamed[old]} could not be fitted when this was saved, and now can.")
        elif abs(row["r2"] - was["r2"]) > SAME_WITHIN or abs(row["cv_rmse"] - was["cv_rmse"]) > (
            SAME_WITHIN * was["cv_rmse"] + 1e-9 * now.sample.data.y.std()
        ):
            moved.append(renamed[old])
    return notes + [f"The figures for {listed(moved)} differ from those that were saved."] * bool(moved)


def _usable(choices: Mapping[str, Any], fitted: Mapping[str, str], notes: list[str]) -> dict[str, Any]:
    """The presenter's choices, without any model that is no longer fitted."""
    kept = {name: value for name, value in choices.items() if name in CHOICES and name not in ("chosen", "shown")}
    if (chosen := choices.get("chosen")) is not None:
        if str(chosen) in fitted:
            kept["chosen"] = fitted[chosen]
        else:
            notes.append(f"The presenter had chosen {chosen}, so another model is explained in its place.")
    if isinstance(shown := choices.get("shown"), list):
        kept["shown"] = tuple(fitted[label] for label in shown if str(label) in fitted)
    return kept
