"""One user's table and every choice about it. Its fits live and die with the table, so none can be stale."""

import io
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from uuid import uuid4

import pandas as pd

from curvewise._analysis import suggest
from curvewise._analysis.checks import Remedy
from curvewise._analysis.trial import VALIDATION, Arena
from curvewise._app.bench import Bench, Recent
from curvewise._app.lineup import Lineup
from curvewise._contract.errors import CurvewiseError
from curvewise._data import covariates
from curvewise._data.examples import example
from curvewise._data.prepare import prepare
from curvewise._data.reader import read, receipt
from curvewise._data.spec import Spec, make_spec, real_name, with_real_names
from curvewise._export.reopened import Reopened, load
from curvewise_datasets import CATALOGUE

SAVED = "curvewise"
# Going back to an earlier question is free, for as many questions as fit into this many rows.
KEPT_ROWS, MOST_BENCHES = 1_000_000, 6


@dataclass(frozen=True)
class Source:
    name: str
    content: Path | bytes | io.StringIO | None = None
    """None for the bundled example of that name."""

    @property
    def is_example(self) -> bool:
        return self.content is None

    @property
    def is_saved(self) -> bool:
        return self.name.lower().endswith(f".{SAVED}")

    @property
    def is_table_file(self) -> bool:
        return not self.is_example and not self.is_saved


@dataclass(eq=False)
class Workspace:
    source: Source
    keywords: dict[str, Any] = field(default_factory=dict)
    """Those of `compare`."""
    read_options: dict[str, Any] = field(default_factory=dict)
    lineup: Lineup = field(default_factory=Lineup)
    log_axes: dict[str, bool] = field(default_factory=dict)
    """By column, where the user has said."""
    columns: list[str] | None = None
    """Those of the table that the choices were made for."""
    notes: list[str] = field(default_factory=list)
    """What the user should hear about the opening, until the next change."""

    def __post_init__(self) -> None:
        self.sheets: list[str] = []
        self.presentation: dict[str, Any] = {}
        """The presenter's `title`, `takeaway` and `rows`."""
        self.picked_models: dict[str, list[str]] = {}
        self.open_tabs: dict[str, str] = {}
        self._forget_table()

    def _forget_table(self) -> None:
        self.id = uuid4().hex
        """Goes into the keys of widgets whose values make sense for this table only."""
        self.table: pd.DataFrame | None = None
        self.problem: CurvewiseError | None = None
        self.roles = suggest.Roles([], [], [], [])
        self.undo_steps: list[dict[str, Any]] = []
        self.benches = Recent[Bench](MOST_BENCHES)
        self.related = Recent[pd.DataFrame](MOST_BENCHES)

    @property
    def is_unread(self) -> bool:
        return self.table is None and self.problem is None

    def read(self) -> None:
        """Read the source and settle x and y, or keep the reason why not."""
        table = None
        try:
            table = self._table()
            self.sheets = receipt(table).settings.get("sheets", [])
            self.benches.limit = min(max(KEPT_ROWS // max(len(table), 1), 1), MOST_BENCHES)
            self.roles = suggest.roles(table)
            self._fit_choices_to(table)
        except CurvewiseError as problem:
            self.problem = problem
        self.table = table

    def _table(self) -> pd.DataFrame:
        if self.source.content is None:
            table = example(self.source.name)
            self.keywords = self.keywords or CATALOGUE[self.source.name].keywords()
            return table
        if self.source.is_saved and not isinstance(self.source.content, io.StringIO):
            return self._resume(load(self.source.content, isolate=True))
        return read(self.source.content, name=self.source.name, **self.read_options)

    def _resume(self, saved: Reopened) -> pd.DataFrame:
        arena, bench = saved.arena, Bench(saved.arena)
        self.keywords = arena.sample.spec.changed() | arena.validation
        self.lineup, self.notes = Lineup.only(trial.model for trial in saved.trials.values()), list(saved.notes)
        choices = saved.choices
        self.lineup.chosen = saved.trials[choices["chosen"]].model if "chosen" in choices else None
        self.picked_models = {"shown": list(choices.get("shown", ()))}
        self.presentation = {name: choices[name] for name in ("title", "takeaway", "rows") if name in choices}
        self.log_axes = {self.keywords[axis]: choices[f"log_{axis}"] for axis in "xy" if f"log_{axis}" in choices}
        bench.trials = {trial.model: trial for trial in saved.trials.values()}
        self.benches.get(self._question(), lambda: bench)
        return arena.sample.table

    def _fit_choices_to(self, table: pd.DataFrame) -> None:
        if self.columns is not None and self.columns != list(table.columns):
            self.keywords, self.lineup, self.log_axes = {}, Lineup(), {}
        elif self.columns is not None and self.keywords.pop("exclude_rows", None):
            self.notes.append("The table was read anew, so the rows that you had excluded are back in.")
        self.columns = list(table.columns)
        try:
            self._settle_columns(table)
        except CurvewiseError as refusal:
            self.keywords = {}
            self._settle_columns(table)
            self.notes.append(f"{refusal} The columns were chosen afresh.")

    def _settle_columns(self, table: pd.DataFrame) -> None:
        columns = list(table.columns)
        x, y = (self.keywords.get(role) and real_name(self.keywords[role], columns) for role in "xy")
        if not (x and y):
            x, y = suggest.starting_columns(table, x, y)
        self.keywords = (self.keywords or {"label": suggest.row_label(table)}) | {"x": x, "y": y}
        covariates.parse(self.spec.covariates, columns)  # refuses one that is not there
        self.keywords |= with_real_names(self.spec, columns).changed()

    def reread(self, option: str, value: Any) -> None:
        """Override one of the reader's guesses, or with None hand it back. Another sheet starts from none."""
        kept = {} if option == "sheet" else self.read_options
        self.read_options = {name: each for name, each in (kept | {option: value}).items() if each not in (None, [])}
        self.notes = []
        self._forget_table()

    @property
    def spec(self) -> Spec:
        return make_spec(**{name: value for name, value in self.keywords.items() if name not in VALIDATION})

    @property
    def validation(self) -> dict[str, Any]:
        return {name: self.keywords.get(name, default) for name, default in VALIDATION.items()}

    def _question(self) -> str:
        return repr((self.spec, self.validation))

    def bench(self) -> Bench:
        return self.benches.get(
            self._question(), lambda: Bench(Arena.of(prepare(self.table, self.spec), **self.validation))
        )

    def set(self, keyword: str, value: Any) -> None:
        """Change one keyword. A column that takes a new part gives up its old one, and x and y trade places."""
        before, self.notes = dict(self.keywords), []
        self.keywords[keyword] = value
        if keyword not in ("x", "y", "group") or value is None:
            return
        for other in {"x", "y", "group"} - {keyword}:
            if before.get(other) == value:
                self.keywords[other] = None if other == "group" else before.get(keyword)
        held, columns = before.get("covariates", ()), self.columns or []
        self.keywords["covariates"] = [each for each in held if covariates.columns_of([each], columns) != [value]]
        if keyword != "group":  # what was chosen and written for the old question must not pass for the new one's
            self.lineup.chosen, self.picked_models = None, {}
            self.presentation |= {"title": None, "takeaway": None}

    def set_for_column(self, keyword: str, column: str, value: Any) -> None:
        """Change one column's entry in `names`, `units` or `where`. None removes it."""
        entries = {**self.keywords.get(keyword, {}), column: value}
        self.set(keyword, {name: each for name, each in entries.items() if each is not None})

    def apply(self, remedy: Remedy) -> None:
        mended = remedy.apply(self.spec)
        self._undoably({name: getattr(mended, name) for name in remedy.keywords})

    def exclude(self, positions: Iterable[int]) -> None:
        self._undoably({"exclude_rows": tuple(sorted({*self.spec.exclude_rows, *positions}))})

    def restore_rows(self) -> None:
        self._undoably({"exclude_rows": (), "exclude": ()})

    def undo(self) -> None:
        """Take back the last exclusion or remedy."""
        if self.undo_steps:
            self.keywords |= self.undo_steps.pop()

    def _undoably(self, changes: dict[str, Any]) -> None:
        self.undo_steps.append({name: getattr(self.spec, name) for name in changes})
        self.keywords |= changes
