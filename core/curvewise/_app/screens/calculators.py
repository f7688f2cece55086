"""Questions put to the chosen model: y at an x, the change from A to B, the x that gives a y, and the slope."""

import math
import re
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from curvewise._app import text, widgets
from curvewise._app.glossary import HELP
from curvewise._app.session import Analysis
from curvewise._contract.errors import CurvewiseError
from curvewise._contract.estimate import Estimate
from curvewise._data.sample import Sample
from curvewise._data.words import listed, number

# More answers than this are easier to read as a table.
MOST_SENTENCES, MOST_VALUES = 4, 200
SEVERAL = "One value, or several with spaces between them."


@dataclass(frozen=True)
class Asking:
    """What the calculators share."""

    analysis: Analysis
    settings: dict[str, Any]
    """`level` and `given`."""

    @property
    def sample(self) -> Sample:
        return self.analysis.comparison.sample

    def key(self, name: str) -> dict[str, Any]:
        """What is typed stays for as long as x and y do."""
        spec = self.sample.spec
        return {"key": f"{name} {self.analysis.work.id} {spec.x} {spec.y}", "persist_state": "session"}

    def places(self, label: str, name: str, share: float, explanation: str | None = SEVERAL) -> Any:
        """x values as typed, starting from the row at this share of the way along x."""
        sample = self.sample
        start = sample.from_x(np.quantile(sample.data.x, [share], method="nearest"))[0]
        is_date = sample.words.origin is not None
        first = (
            start.tz_localize(None).isoformat().removesuffix("T00:00:00") if is_date else _rounded(start, sample.data.x)
        )
        return read_values(st.text_input(label, first, help=explanation, **self.key(name)), is_date)

    def answer(self, table: pd.DataFrame, sentences: list[str], headings: dict[str, str]) -> None:
        if len(table) > MOST_SENTENCES:
            widgets.table(table, "The answers", headings)
            return
        for group, sentence in zip(table["group"], sentences, strict=True):
            prefix = "" if self.sample.spec.group is None else f"{self.sample.name(self.sample.spec.group)} {group}: "
            # The shared phrases are written for the usual level.
            text.lead(prefix + sentence.replace("(95% interval", f"({self.settings['level']:.0%} interval"))

    def warn_outside(self, table: pd.DataFrame) -> None:
        """`table` is from `predict`."""
        if len(outside := table["x"][table["extrapolated"]].unique()):
            places = listed([self.sample.words.x_at(float(x)) for x in self.sample.to_x(outside)])
            whose = "" if self.sample.spec.group is None else " in at least one group"
            text.notice(f"There are no rows around {places}{whose}, so the answer there is a guess.", "warning")


def read_values(typed: str, are_dates: bool = False) -> list[Any]:
    """Numbers or ISO dates. A comma inside a number could mean two things, and is refused."""
    words = re.split(r",?\s+|;\s*", re.sub(r"(?<=\d) (?=\d\d:)", "T", typed.replace("−", "-")).strip(" ,;"))
    try:
        values = [datetime.fromisoformat(word) if are_dates else float(word) for word in words]
        if len(values) <= MOST_VALUES and all(isinstance(each, datetime) or math.isfinite(each) for each in values):
            return values
    except ValueError:
        pass
    form = "dates such as 2024-03-31" if are_dates else "numbers such as 1250.5, with no commas inside"
    raise CurvewiseError(f"{typed[:60]!r} cannot be read. Type up to {MOST_VALUES} {form}.")


def _rounded(value: float, among: Any) -> str:
    """A round number that is still close to `value`."""
    return f"{float(number(value, min(np.ptp(among) / 10, abs(value)), grouped=False).replace('−', '-')):.15g}"


def _estimates(table: pd.DataFrame) -> list[Estimate]:
    return [Estimate(*row) for row in table[["estimate", "std_error", "low", "high"]].to_numpy(float).tolist()]


def _asking(analysis: Analysis, key: str) -> Asking:
    sample, given = analysis.comparison.sample, {}
    asking = Asking(analysis, {})
    with st.container(horizontal=True, vertical_alignment="bottom"):
        level = widgets.pick_level(f"{key} level")
        for column, first in {term.column: term for term in sample.terms}.items():
            label, shared = f"Hold {text.label(sample.name(column))} at", asking.key(f"{key} given {column}")
            shared |= {"help": HELP["given"], "width": 170}
            if first.level is not None:
                levels = [first.reference, *(term.level for term in sample.terms if term.column == column)]
                given[column] = st.selectbox(label, levels, None, placeholder="The usual mix", **shared)
            elif typed := st.text_input(label, placeholder="Its mean", **shared).strip():
                given[column] = read_values(typed, first.origin is not None)[0]
    return Asking(analysis, {"level": level, "given": {name: each for name, each in given.items() if each is not None}})


def show(analysis: Analysis) -> None:
    asking, words = _asking(analysis, "calculator"), analysis.comparison.sample.words
    calculators = {
        f"What is {words.y} at…": _predict,
        "From A to B": _contrast,
        f"What {words.x} gives…": _inverse,
        "How steep is it at…": _slope,
    }
    with st.grid(2, min_column_width=380, gap="xsmall"):
        for title, calculator in calculators.items():
            with st.container(border=True, gap="xsmall", height="stretch"), text.guarded():
                text.title(title)
                calculator(asking)


def _predict(asking: Asking) -> None:
    fit, words = asking.analysis.fit, asking.sample.words
    kinds: dict[str, dict[str, Any]] = {"on average": {}, "on average, all x at once": {"simultaneous": True}}
    kinds |= {} if words.is_chance else {"for one new row": {"interval": "prediction"}}
    kinds |= {"for the median row": {"median": True}} if fit.curve.response else {}
    with st.container(horizontal=True):
        at = asking.places(text.label(words.x), "at", 0.5)
        explanation = f"For one new row: {HELP['prediction']}\n\nAll x at once: {HELP['simultaneous']}"
        explanation += f"\n\nFor the median row: {HELP['median']}" * bool(fit.curve.response)
        kind = st.selectbox("Answer", list(kinds), help=explanation, **asking.key("kind"))
    table = fit.predict(at, **kinds[kind], **asking.settings)
    said = [
        f"{words.start(words.where(x))}, {words.y} is {words.y_at(y)} {kind.partition(',')[0]}."
        for x, y in zip(asking.sample.to_x(table["x"]).tolist(), _estimates(table), strict=True)
    ]
    asking.answer(table, said, {"x": words.x, "estimate": words.y})
    asking.warn_outside(table)


def _contrast(asking: Asking) -> None:
    fit, words = asking.analysis.fit, asking.sample.words
    with st.container(horizontal=True):
        starts, ends = asking.places("From", "from", 0.25, None), asking.places("To", "to", 0.75, None)
    if len(starts) > 1 or len(ends) > 1:
        raise CurvewiseError("Type one value in each box, with no spaces inside it.")
    table = fit.contrast(starts[0], ends[0], **asking.settings)
    start, end = (words.x_at(x) for x in asking.sample.to_x(starts + ends).tolist())
    said = [f"At {end}, {words.y} is {words.y_change(change)} than at {start}." for change in _estimates(table)]
    asking.answer(table, said, {"estimate": "Change"})
    asking.warn_outside(fit.predict(starts + ends))


def _inverse(asking: Asking) -> None:
    fit, sample, words = asking.analysis.fit, asking.sample, asking.sample.words
    factor, heights = 100 if words.is_chance else 1, fit.groups[0].effects.mean(sample.grid(0))
    first = _rounded((heights.min() + heights.max()) / 2 * factor, sample.data.y * factor)
    label = text.label(words.y) + " in percent" * words.is_chance
    wanted = [y / factor for y in read_values(st.text_input(label, first, help=SEVERAL, **asking.key("y")))]
    table = fit.inverse(wanted, **asking.settings)
    said = [
        f"The curve is at {words.y_at(y)} {words.where(x)}."
        for y, x in zip(table["y"].tolist(), _estimates(_in_days(table, sample)), strict=True)
    ]
    asking.answer(table, said, {"y": words.y, "estimate": words.x})
    if missed := [words.y_at(y) for y in wanted if y not in set(table["y"])]:
        text.notice(f"The curve does not cross {listed(missed, joint='or')} within the range of the data.")


def _in_days(table: pd.DataFrame, sample: Sample) -> pd.DataFrame:
    """A table of places on x, with any dates as numbers. A missing date is an end that the data leave open."""
    if (origin := sample.words.origin) is None:
        return table
    opens = {"estimate": np.nan, "low": -np.inf, "high": np.inf}
    days = {
        name: [end if pd.isna(date) else (date - origin) / pd.Timedelta(days=1) for date in table[name]]
        for name, end in opens.items()
    }
    return table.assign(**days)


def _slope(asking: Asking) -> None:
    fit, words = asking.analysis.fit, asking.sample.words
    at = asking.places(text.label(words.x), "slope at", 0.5)
    table = fit.slope(at, **asking.settings)
    said = [
        f"{words.start(words.where(x))}, {words.y} is {words.y_change(slope * words.step())} for {words.each_step()}."
        for x, slope in zip(asking.sample.to_x(table["x"]).tolist(), _estimates(table), strict=True)
    ]
    asking.answer(table, said, {"x": words.x, "estimate": "Slope" + " per day" * (words.origin is not None)})
    asking.warn_outside(fit.predict(at))


def group_differences(analysis: Analysis) -> None:
    text.title("Every pair of groups")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        asking = _asking(analysis, "groups")
        at = asking.places(f"At {text.label(asking.sample.words.x)}", "groups at", 0.5)
    table = analysis.fit.compare_groups(at, **asking.settings)
    shown = table[["group", "versus", *table.columns.drop(["group", "versus"])]]
    headings = {"x": asking.sample.words.x, "versus": "Minus", "estimate": "Difference"}
    widgets.table(shown, "Differences between groups", headings)
    asking.warn_outside(analysis.fit.predict(at))
    if len(asking.sample.groups) > 2:
        text.aside("Each pair is judged on its own. Among many pairs, a few will look different by chance.")
