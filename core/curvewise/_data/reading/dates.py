"""Dates as people write them. The order of day and month is decided for a whole column, never row by row."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from curvewise._contract.errors import CurvewiseError
from curvewise._data.reading.cells import Distinct, Mask, mask, matches, narrowed
from curvewise._data.reading.options import Ambiguous

Moments = NDArray[np.datetime64]
_Parts = dict[str, NDArray[np.float64]]

# In English, German, French, Spanish, Italian, Portuguese and Dutch. A word names a month if it begins only that one.
_MONTHS = (
    "january januar jänner janvier enero gennaio janeiro januari",
    "february februar février fevrier febrero febbraio fevereiro februari",
    "march märz mrz mars marzo março maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august août aout agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember décembre diciembre dicembre dezembro",
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_NAME = r"(?P<name>\pL{3,10})\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_TIME = (
    r"(?:(?:t|,? +| at )(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|gmt)?(?:(?P<zone_hours>[-+]\d\d):?(?P<zone_minutes>\d\d)?)?)?"
)
_FORMS = (
    rf"(?P<year>\d{{4}})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?){_TIME}",
    rf"{_WEEKDAY}(?P<first>\d\d?)(?:[-/]|\. ?)(?P<next>\d\d?)(?:[-/]|\. ?){_YEAR}{_TIME}",
    rf"{_WEEKDAY}{_DAY}(?: de | of |[-/ ])?{_NAME}(?: de |, |[-/ ])?{_YEAR}{_TIME}",
    rf"{_WEEKDAY}{_NAME}[-/ ]{_DAY}(?:, ?|[-/ ]){_YEAR}{_TIME}",
    rf"(?P<year>\d{{4}})[-/ ]{_NAME}(?:[-/ ]{_DAY}{_TIME})?",
    rf"(?P<year>\d{{4}})[年년] ?(?P<month>\d\d?)[月월](?: ?(?P<day>\d\d?)[日일]{_TIME})?",
    rf"{_NAME},?[-/ ](?P<year>\d{{4}})",
    rf"{_NAME}-(?P<year_or_day>\d\d)",
    r"(?P<year>[12]\d{3})[-/m](?P<lone_month>\d\d?)",
    r"(?P<lone_month>\d\d?)[-/](?P<year>[12]\d{3})",
    r"(?P<year>\d{4})[- ]?q(?P<quarter>[1-4])",
    r"q(?P<quarter>[1-4])[-/ ](?P<year>\d{4})",
)
_CENTURY_PIVOT = 50  # as in Windows: 49 is 2049 and 50 is 1950
_DATE_HEADING = re.compile(r"(?i)(?<![a-z])(date|datetime|datum|fecha)(?![a-z])")
_SERIAL_RANGE = (10_000, 80_000)  # 1927 to 2119: past any year, day of the year or small count
_PROBE_CELLS = 200


@dataclass(frozen=True)
class Dates:
    """Distinct cells read as dates, but for the order of day and month."""

    values: dict[bool, Moments]  # by whether the day comes first; NaT where the cell cannot be read in that order
    found: Mask
    open_cells: Mask  # those that name two different dates
    votes: Counter[bool]  # by order, the rows that can only be read in it
    notes: list[str]


def find_dates(name: str, cells: Distinct) -> Dates:
    parts = _parts(cells.text)
    notes = []
    if (parts["year"] < 100).any():
        century = np.where(parts["year"] < _CENTURY_PIVOT, 2000, 1900)
        parts["year"] = np.where(parts["year"] < 100, parts["year"] + century, parts["year"])
        notes.append(f"Two-digit years in {name!r} were read as {1900 + _CENTURY_PIVOT} to {1999 + _CENTURY_PIVOT}.")
    if np.isfinite(parts["zone_hours"]).any():
        notes.append(f"Times in {name!r} were converted to UTC.")
    unordered = np.isfinite(parts["first"])
    month, day = parts["month"], np.nan_to_num(parts["day"], nan=1)
    day_first = _moments(parts, np.where(unordered, parts["next"], month), np.where(unordered, parts["first"], day))
    month_first = day_first
    if unordered.any():
        month_first = _moments(
            parts, np.where(unordered, parts["first"], month), np.where(unordered, parts["next"], day)
        )
        _refuse_half_converted(name, parts, unordered)
    by_day, by_month = ~np.isnat(day_first), ~np.isnat(month_first)
    return Dates(
        values={True: day_first, False: month_first},
        found=by_day | by_month,
        open_cells=by_day & by_month & (day_first != month_first),
        votes=Counter({True: cells.rows(by_day & ~by_month), False: cells.rows(by_month & ~by_day)}),
        notes=notes,
    )


def _parts(text: pa.Array) -> _Parts:
    """Each cell's year, month and so on, NaN where it has none."""
    text = pc.utf8_lower(pc.replace_substring(pc.replace_substring(narrowed(text), "\u202f", " "), "\xa0", " "))
    parts = {name: np.full(len(text), np.nan) for form in _FORMS for name in re.findall(r"\?P<(\w+)>", form)}
    waiting = np.flatnonzero(mask(pc.match_substring_regex(text, r"\d\d")))
    for form in _FORMS:
        fits = matches(text.take(waiting), form)
        rows, waiting = waiting[fits], waiting[~fits]
        if len(rows):
            extracted = pc.extract_regex(text.take(rows), f"(?i)^{form}$")
            for part in extracted.type.names:
                words = Distinct.of(extracted.field(part))
                parts[part][rows] = np.array([_part(part, word) for word in words.text.to_pylist()])[words.codes]

    # Jan-24 is how spreadsheets show a month; a run of days, Jan-01 to Jan-31, has more numbers than month names.
    short = np.isfinite(parts["year_or_day"])
    numbers = np.unique(parts["year_or_day"][short])
    if short.any() and (numbers.max() > 31 or len(numbers) < len(np.unique(parts["name"][short]))):
        parts["year"][short] = parts["year_or_day"][short]
    # 2010-11 beside 2012-13 is a season, not November.
    seasons = parts["lone_month"] == (parts["year"] + 1) % 100
    if seasons.sum() < np.isfinite(parts["lone_month"]).sum():
        parts["month"] = np.fmax(parts["month"], parts["lone_month"])
    parts["month"] = np.fmax(parts["month"], np.fmax(parts["name"], 3 * parts["quarter"] - 2))
    return parts


def _part(part: str, word: str) -> float:
    if part == "name":
        named = [month for month, names in enumerate(_MONTHS, 1) if f" {word}" in f" {names}"]
        return named[0] if len(named) == 1 else np.nan
    if part == "half":
        return {"am": 0, "pm": 12}.get(word, np.nan)
    return float(word) if word else np.nan


def _moments(parts: _Parts, month: NDArray[np.float64], day: NDArray[np.float64]) -> Moments:
    hour = np.where(np.isnan(parts["half"]), parts["hour"], parts["hour"] % 12 + parts["half"])
    hour, minute, second = np.nan_to_num([hour, parts["minute"], parts["second"]])
    zone_hours, zone_minutes = np.nan_to_num([parts["zone_hours"], parts["zone_minutes"]])
    valid = (parts["year"] >= 1) & (month >= 1) & (month <= 12) & (hour <= 24) & (minute < 60) & (second < 61)
    months = np.where(valid, (parts["year"] - 1970) * 12 + month - 1, 0).astype(int).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (day - 1).astype(int)
    valid &= days.astype("datetime64[M]") == months  # no 31 April
    seconds = (hour - zone_hours) * 3600 + (minute - np.copysign(zone_minutes, zone_hours)) * 60 + second
    return np.where(valid, days + np.rint(seconds * 1e6).astype("timedelta64[us]"), np.datetime64("NaT", "us"))


def _refuse_half_converted(name: str, parts: _Parts, unordered: Mask) -> None:
    """A spreadsheet set to the other order swaps the dates that it can, up to the 12th, and leaves the rest as text."""
    converted, typed = parts["day"][np.isfinite(parts["day"])], np.fmax(parts["first"], parts["next"])[unordered]
    enough = 5  # fewer could fall on either side of the 12th by chance
    if min(len(converted), len(typed)) >= enough and converted.max() <= 12 < typed.min():
        raise CurvewiseError(
            f"Column {name!r} holds real dates up to the 12th of each month, and text after it. A spreadsheet has "
            "probably swapped their days and months. Use the file as it was before it was opened there, or keep "
            "the column as labels with as_text (--as-text)."
        )


def day_comes_first(name: str, cells: Distinct, dates: Dates, file_votes: Counter[bool]) -> bool:
    """The order of a column's dates, by its own days past the 12th, or else by those of the other columns."""
    orders = +dates.votes or +file_votes
    if len(orders) == 1:
        return next(iter(orders))
    choices = {"day first": True, "month first": False}
    if len(+dates.votes) > 1:
        one, other = (cells.examples(dates.found & np.isnat(dates.values[order]))[0] for order in (False, True))
        question = f"Column {name!r} has dates with the day first ({one!r}) and with the month first ({other!r})."
        raise Ambiguous(question, "day_first", choices)
    position = int(dates.open_cells.argmax())
    raise Ambiguous(
        f"In column {name!r}, every date could have the day or the month first, "
        f"such as {cells.examples(dates.open_cells)[0]!r}.",
        "day_first",
        {f"{label} ({dates.values[order][position].item():%d %B %Y})": order for label, order in choices.items()},
    )


def iso_dates(column: pa.Array) -> Moments | None:
    """The column's values if every cell is blank or an ISO date with no time zone."""
    try:
        for part in (column[:_PROBE_CELLS], column):
            values = pc.if_else(pc.equal(part, ""), None, part).cast(pa.timestamp("us"))
    except pa.ArrowInvalid:
        return None
    return np.array(values)


def numbered_dates(name: str, values: NDArray[np.float64]) -> tuple[Moments, str] | None:
    """Under a heading that says "date", a spreadsheet's day numbers or 20240131 as dates, and which of the two."""
    present = values[~np.isnan(values)]
    if not _DATE_HEADING.search(name) or re.search(r"(?i)to[-_ ]date", name) or not len(present):
        return None
    if _SERIAL_RANGE[0] <= present.min() and present.max() <= _SERIAL_RANGE[1]:
        moments = np.datetime64("1899-12-30", "us") + np.rint(values * 86_400).astype("timedelta64[s]")
        return moments, "a spreadsheet's day numbers"
    if present.min() >= 1000_01_01 and present.max() <= 2999_12_31:
        parts = dict.fromkeys(("half", "hour", "minute", "second", "zone_hours", "zone_minutes"), values * np.nan)
        moments = _moments({**parts, "year": values // 10_000}, values // 100 % 100, np.nan_to_num(values % 100))
        if (~np.isnat(moments)).sum() == len(present):
            return moments, "year, month and day"
    return None


def clock_hours(text: pa.Array) -> NDArray[np.float64]:
    """Cells such as 1:30:00 in hours; NaN elsewhere. 1:30 is left alone, since it could be minutes and seconds."""
    parts = pc.extract_regex(text, r"^(?P<h>\d{1,6}):(?P<m>[0-5]\d):(?P<s>[0-5]\d(?:\.\d+)?)$")
    hours, minutes, seconds = (np.array(pc.struct_field(parts, part).cast(pa.float64())) for part in "hms")
    return np.asarray(hours + minutes / 60 + seconds / 3600, dtype=float)
