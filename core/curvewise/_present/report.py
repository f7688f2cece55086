"""One value that the dashboard, the command line and every export draw from. Each part is made when first used."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, fields, replace
from functools import cached_property
from typing import Any

import pandas as pd

from curvewise._analysis.checks import Check, influential_rows, run_checks
from curvewise._analysis.comparison import Comparison
from curvewise._analysis.fit import Fit
from curvewise._analysis.model import Model, as_model
from curvewise._analysis.verdict import Verdict
from curvewise._contract.errors import CurvewiseError, unknown
from curvewise._data.words import count
from curvewise._present import charts, method, tables
from curvewise._present.sentences import MOST_GROUPS_IN_BRIEF, Explanation, explain
from curvewise._present.theme import LIGHT, Theme

MOST_SHOWN = 12
MOST_TITLE_LETTERS, MOST_TAKEAWAY_LETTERS = 200, 600


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """A comparison and the presenter's choices. A choice of None leaves it to Curvewise."""

    comparison: Comparison
    _: KW_ONLY
    chosen: Model | str | None = None
    """The model to explain: a label in the comparison, or a model. By default, the recommended one."""
    shown: Sequence[Model | str] | None = None
    """The models to show side by side. The chosen one is always among them."""
    title: str | None = None
    takeaway: str | None = None
    log_x: bool | None = None
    log_y: bool | None = None
    rows: bool = True
    """Whether the report may hold rows of the data. Without them, its charts show averages."""

    def __post_init__(self) -> None:
        for name, most in (("title", MOST_TITLE_LETTERS), ("takeaway", MOST_TAKEAWAY_LETTERS)):
            text = getattr(self, name)
            if text is not None and (not isinstance(text, str) or len(text) > most):
                raise CurvewiseError(f"The {name} must be text of at most {most} characters, to fit on a slide.")
        for name in ("log_x", "log_y", "rows"):
            if not isinstance(value := getattr(self, name), bool) and (value is not None or name == "rows"):
                raise CurvewiseError(f"{name} must be True or False, not {value!r}.")
        if self.chosen is not None:
            object.__setattr__(self, "chosen", self._label_of(self.chosen))
        if self.shown is not None:
            shown = [self.shown] if isinstance(self.shown, Model | str) else self.shown
            object.__setattr__(self, "shown", tuple(dict.fromkeys(map(self._label_of, shown))))
            if len(self.shown) > MOST_SHOWN:
                raise CurvewiseError(f"At most {MOST_SHOWN} models fit side by side. Show fewer.")

    def _label_of(self, given: Model | str) -> str:
        trials = self.comparison.trials
        label = given if isinstance(given, str) and given in trials else None
        if label is None:
            try:
                model = as_model(given)
            except CurvewiseError:
                model = None
            label = next((label for label, trial in trials.items() if trial.model == model), None)
        if label is None:
            raise unknown("model in this comparison called", str(given), self.comparison.fits)
        if trials[label].fit is None:
            raise CurvewiseError(f"{label} was not fitted ({trials[label].reason.rstrip('.')}). Choose another model.")
        return label

    @property
    def choices(self) -> dict[str, Any]:
        """The keywords that rebuild this report from its comparison."""
        return {each.name: value for each in fields(self)[1:] if (value := getattr(self, each.name)) != each.default}

    @cached_property
    def label(self) -> str:
        """That of the model which the report explains."""
        if not self.comparison.fits:
            raise CurvewiseError(
                "No model could be fitted, so there is nothing to report. The table gives the reasons."
            )
        return str(self.chosen or self.comparison.verdict.recommended or next(iter(self.comparison.fits)))

    @property
    def fit(self) -> Fit:
        return self.comparison.fits[self.label]

    @cached_property
    def labels(self) -> list[str]:
        """Those of the models shown, in ranked order."""
        usual = charts.contenders(self.comparison)
        if self.label not in usual:
            usual = charts.contenders(self.comparison, len(usual) - 1)
        wanted = {self.label, *(usual if self.shown is None else self.shown)}
        return [label for label in self.comparison.fits if label in wanted]

    @cached_property
    def axes(self) -> charts.Axes:
        return charts.Axes.of(self.comparison.sample, [self.fit], self.log_x, self.log_y)

    @cached_property
    def explanation(self) -> Explanation:
        return explain(self.fit)

    @property
    def heading(self) -> str:
        """The presenter's title, or the question."""
        words = self.comparison.sample.words
        return (self.title or "").strip() or f"How does {words.y} change {words.along}?"

    @property
    def findings(self) -> list[str]:
        """The presenter's takeaway, or the chosen model's main finding: for each of two groups, or between more."""
        main, groups = self.explanation.main, len(self.fit.groups)
        if self.takeaway and self.takeaway.strip():
            return [self.takeaway.strip()]
        if groups == 1 and self.label == self.verdict.recommended and self.verdict.reading:
            return [self.verdict.reading]
        if groups == 1:
            return [each for each in main if "95% interval" in each][:1] or main[:1]
        return main[:2] if groups == 2 else main[min(groups, MOST_GROUPS_IN_BRIEF) :]

    @property
    def message(self) -> str:
        return " ".join(self.findings)

    @cached_property
    def verdict(self) -> Verdict:
        """The comparison's, without the name of a wild row if the report may hold no rows."""
        verdict = self.comparison.verdict
        if self.rows or not (name := verdict.named_row):
            return verdict
        reason, grounds, *notes = (
            each.replace(name, name.partition(" (")[0]) for each in (verdict.reason, verdict.grounds, *verdict.notes)
        )
        return replace(verdict, reason=reason, grounds=grounds, notes=tuple(notes), named_row=None)

    @property
    def departure(self) -> list[str]:
        """A sentence, when the report explains a model that is not the recommended one."""
        verdict = self.comparison.verdict
        if self.label == verdict.recommended:
            return []
        if verdict.recommended is None:
            return [f"No model is recommended. {self.label} is shown as a description only."]
        standing = "cannot rule it out" if self.label in verdict.shortlist else "do not put it on the shortlist"
        return [
            f"{self.label} was the presenter's choice, and the data {standing}. {verdict.recommended} is recommended."
        ]

    @cached_property
    def checks(self) -> list[Check]:
        """Those of the chosen model that apply to it, warnings first."""
        found = [check for check in run_checks(self.fit) if check.status != "not_applicable"]
        if not self.rows:
            found = [self._without_row_names(check) for check in found]
        return sorted(found, key=lambda check: check.status != "warning")

    def _without_row_names(self, check: Check) -> Check:
        if not (check.remedy and (flagged := check.remedy.keywords.get("exclude_rows"))):
            return check
        finding = f"The fit includes {count(len(flagged), 'row')} lying far from the curve or pulling on it."
        return replace(check, finding=finding, remedy=None)

    @property
    def warnings(self) -> list[Check]:
        return [check for check in self.checks if check.status == "warning"]

    @cached_property
    def method(self) -> dict[str, list[str]]:
        """How the result was reached, by topic."""
        return method.describe(self.comparison, self.fit, self.checks)

    @property
    def limits(self) -> list[str]:
        """What no model of these rows can say."""
        return method.limits(self.fit)

    @property
    def disclosure(self) -> str:
        """Whether a file made from this report gives the data away."""
        if self.rows:
            return "This file holds individual rows of the data."
        return "This file holds no individual rows of the data: its charts show averages of five rows or more."

    @cached_property
    def ranking(self) -> tables.Table:
        return tables.ranking(self.comparison)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """The chosen model's curve at a few round values of x."""
        return tables.predictions(self.fit, self.axes.x.log, 5 if len(self.fit.groups) <= 2 else 3)

    def chart(self, theme: Theme = LIGHT, **options: Any) -> charts.Spec:
        """The headline chart, with influential rows named. `options` are those of `charts.fit_chart`."""
        named = influential_rows(self.fit)["position"].tolist() if self.rows else []
        options = {"named": named, "rows": self.rows} | options
        return charts.headline_chart(self.comparison, self.label, self.axes, theme, **options)

    def side_by_side(self, theme: Theme = LIGHT, **options: Any) -> charts.Spec:
        return charts.side_by_side(self.comparison, self.labels, self.axes, theme, rows=self.rows, **options)

    def overlay(self, theme: Theme = LIGHT, **options: Any) -> charts.Spec:
        return charts.overlay_chart(self.comparison, self.labels, self.axes, theme, rows=self.rows, **options)


CHOICES = tuple(each.name for each in fields(Report)[1:])
