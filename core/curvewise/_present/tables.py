"""Tables as people read them: every cell is text, and an interval is rounded to what its width supports."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from curvewise._analysis.comparison import Comparison
from curvewise._analysis.fit import Fit
from curvewise._contract.data import Array
from curvewise._contract.errors import CurvewiseError
from curvewise._contract.estimate import Estimate
from curvewise._data.words import could_be_years, number, precision_of
from curvewise._present.charts import place_in_ranking
from curvewise._present.charts.axes import evenly, titled

NONE = "–"


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1
    """How many of the first columns hold words. The rest hold numbers, and are set flush right."""

    def only(self, columns: Sequence[int], keep: Callable[[Sequence[str]], bool] = lambda _: True) -> "Table":
        rows = [[row[at] for at in columns] for row in self.rows if keep(row)]
        return Table([self.header[at] for at in columns], rows, sum(at < self.text_columns for at in columns))


def _fixed(values: pd.Series, decimals: int) -> list[str]:
    def write(value: float) -> str:
        text = f"{value:z,.{decimals}f}" if abs(value) < 1e9 and decimals < 8 else f"{value:.2e}"
        return text.replace("-", "−") if math.isfinite(value) else NONE

    return [write(value) for value in values]


def ranking(comparison: Comparison) -> Table:
    """The fitted models, best first. The first three columns are always the model, its standing and its error."""
    table = comparison.table.query("status == 'ok'")
    least = table["cv_rmse"].fillna(table["holdout_rmse"]).min()
    decimals = max(0, 2 - math.floor(math.log10(least))) if least > 0 else 2
    columns = {
        "Model": table["model"].tolist(),
        "Standing": [place_in_ranking(comparison, label) for label in table["model"]],
        "Error": _fixed(table["cv_rmse"], decimals),
        "±": _fixed(table["cv_rmse_se"], decimals),
        "Final test": _fixed(table["holdout_rmse"], decimals),
        "Score": _fixed(table["score"], 1),
        "Parameters": [text.removesuffix(".0") for text in _fixed(table["edf"], 1)],
        "R²": _fixed(table["r2"], 3),
    }
    columns = {name: cells for name, cells in columns.items() if name == "Error" or set(cells) != {NONE}}
    return Table(list(columns), list(zip(*columns.values(), strict=True)), 2)


RANKING_KEY = (
    "Error is the typical miss on rows that the model did not see (cross-validated root mean square), and ± its "
    "standard error. Score weighs fit against complexity, as a distance behind the best. Lower is better for both."
)


def remarks(comparison: Comparison) -> list[str]:
    """Why any model was left out or not cross-validated."""
    words = {"ok": "", "not_applicable": " was not used", "failed": " failed"}
    trials = {label: comparison.trials[label] for label in comparison.ranking}
    return [f"{label}{words[each.status]}: {each.reason.rstrip('.')}." for label, each in trials.items() if each.reason]


def estimates(fit: Fit, table: pd.DataFrame, name: str) -> Table:
    """A table of coefficients or quantities, with enough digits to check against another program's."""
    rows = []
    for row in table.to_dict("records"):
        group = "all" if pd.isna(row["group"]) else str(row["group"])
        p_value = row["p_value"]
        p_text = NONE if pd.isna(p_value) else "< 0.001" if p_value < 0.001 else f"{p_value:.3f}"
        estimate, interval = _with_interval(row["estimate"], row["low"], row["high"])
        if not isinstance(row["estimate"], pd.Timestamp):
            estimate = _in_full(row["estimate"])
        rows.append([group, str(row["term"]), estimate, _in_full(row["std_error"]), interval, p_text])
    return _by_group(fit, Table(["", name, "Estimate", "Standard error", "95% interval", "p"], rows, 2))


def _in_full(value: float) -> str:
    """Five significant digits."""
    return NONE if pd.isna(value) else number(value, abs(value) / 1000, grouped=abs(value) >= 10_000)


def _with_interval(value: Any, low: Any, high: Any, unit: str = "", usual_width: float = math.nan) -> tuple[str, str]:
    if isinstance(value, pd.Timestamp):
        is_brief = pd.notna(high - low) and high - low < pd.Timedelta(days=3)
        said = ["open" if pd.isna(at) else f"{at:%Y-%m-%d}" + f" {at:%H:%M}" * is_brief for at in (value, low, high)]
    else:
        width = high - low if math.isnan(usual_width) else usual_width
        estimate, grouped = Estimate(value, low=low, high=high), not could_be_years(value, value)
        said = [number(at, precision_of(at, estimate, width), grouped) + unit for at in (value, low, high)]
    return said[0], NONE if pd.isna(low) and pd.isna(high) else f"{said[1]} to {said[2]}"


def _by_group(fit: Fit, table: Table) -> Table:
    """Names the first column for the group, or drops it when there is none."""
    if fit.sample.spec.group is None:
        return table.only(range(1, len(table.header)))
    return Table([fit.sample.name(fit.sample.spec.group), *table.header[1:]], table.rows, table.text_columns)


def places(fit: Fit, group: int, log: bool, most: int) -> Array:
    """A few x values that the data support: the real ones if they are few, and otherwise round ones."""
    sample, distinct = fit.sample, fit.sample.distinct_x[group]
    if len(distinct) <= most + 2 * (len(sample.groups) == 1):
        return distinct
    low, high = sample.data.x_range
    even = evenly(sample, low, high, log, 2 * most + 1)[1::2]
    step = np.diff(even, append=even[-1] ** 2 / even[-2] if log else 2 * even[-1] - even[-2])
    unit = 10.0 ** np.floor(np.log10(step / 2))
    x = np.round(even / unit) * unit
    if sample.words.origin is not None:  # a round number of days is no round date
        x = np.unique(distinct[np.searchsorted(distinct, even).clip(max=len(distinct) - 1)])
    x = x[~sample.is_extrapolated(x, group)]
    return x if len(x) >= 2 else np.quantile(distinct, np.linspace(0, 1, most), method="nearest")


def predictions(fit: Fit, log: bool, most: int) -> pd.DataFrame:
    """The columns of `Fit.predict`, with each group at places within its own range."""
    parts = []
    for view in fit.groups:
        x = places(fit, view.group, log, most)
        found = view.predict(x)
        part = {"group": [fit.sample.groups[view.group]] * len(x), "x": fit.sample.from_x(x), "estimate": found.value}
        parts.append(pd.DataFrame(part | {"std_error": found.std_error, "low": found.low, "high": found.high}))
    return pd.concat(parts, ignore_index=True)


def predicted(fit: Fit, table: pd.DataFrame) -> Table:
    sample, words = fit.sample, fit.sample.words
    factor, unit = (100, "%") if words.is_chance else (1, "")
    width = factor * float((table["high"] - table["low"]).fillna(0).median())
    rows = []
    for row, x in zip(table.to_dict("records"), sample.to_x(table["x"]).tolist(), strict=True):
        value, low, high = (factor * row[name] for name in ("estimate", "low", "high"))
        rows.append([str(row["group"]), words.x_at(x), *_with_interval(value, low, high, unit, width)])
    y = "chance" if words.is_chance else titled(fit.data.y_name, words.y_unit)
    return _by_group(fit, Table(["", words.x, y, "95% interval"], rows, 2))


def parameters(fit: Fit) -> tuple[dict[str, pd.DataFrame], list[str]]:
    """The quantities and coefficients that a fit has, and the reason for any that its family failed to give."""
    found, failures = {}, []
    for name in ("quantities", "coefficients"):
        try:
            if not (table := getattr(fit, name)).empty:
                found[name] = table
        except CurvewiseError as error:
            failures.append(f"The {name} are missing: {str(error).rstrip('.')}.")
    return found, failures
