"""Rows that sum up or annotate a table, and would be wild points or false groups if they were fitted."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa

from curvewise._data.reading.cells import Distinct, Mask, matches
from curvewise._data.reading.header import Layout, Row, is_word

_TOTAL = (
    r"(?:(?:grand|sub|overall)[- ]?)?(?:totals?|totale|totaal|sum|summe|gesamt|gesamtsumme|suma|somme|合計|合计|总计)"
    r" ?:?(?: ?\(.*\))?"
)
_SUBTOTAL = rf"(?:.* )?{_TOTAL}|(?:sub)?total .*"
_STATISTIC = (
    r"(?:mean|average|avg|median|sd|se|sem|std\.? ?dev|stdev|standard deviation|min|max|minimum|maximum|count|n"
    r"|mittelwert|moyenne)\.? ?:?"
)
_FOOTNOTE = re.compile(r"(?i)[#*†©]|(sources?|notes?|exported|generated|end of)\b|\(?\d+ rows")
# A total is typed or displayed to three digits or better.
_ROUNDING = 5e-3
# An unlabelled row must match closely, and follow enough rows that it cannot do so by chance.
_EXACT, _UNLABELLED_ROWS = 1e-6, 5


def closing_rows(tail: list[Row], numbers: list[int], layout: Layout, columns: list[pa.Array]) -> list[str]:
    """Why each of the last rows is no data, from the bottom up, as far as that holds."""
    reasons = []
    for position in range(len(tail) - 1, 0, -1):
        filled = [(column, cell) for column, cell in enumerate(tail[position]) if cell]
        column, label = filled[0]
        set_apart = any(np.diff(numbers[max(0, position - 3) : position + 1]) > 1) and not all(np.diff(numbers) > 1)
        if re.fullmatch(_TOTAL, label, re.IGNORECASE):
            is_summary = column in layout.valued or matches(columns[column], _TOTAL).sum() == 1
        else:
            named = re.fullmatch(_STATISTIC, label, re.IGNORECASE)
            is_summary = bool(named) and (column in layout.valued or _is_odd_one(columns[column], label, set_apart))
        is_remark = _FOOTNOTE.match(label) or (is_word(label) and (set_apart or column in layout.valued))
        if is_summary:
            reasons.append("a total or summary")
        elif len(filled) == 1 and layout.filled > 1 and is_remark:
            reasons.append("a footnote")
        else:
            break
    return reasons


def _is_odd_one(column: pa.Array, label: str, set_apart: bool) -> bool:
    """Max and SD are also a name and a state. They are summaries if set apart, or alone among labels that repeat."""
    cells = Distinct.of(column)
    once = cells.counts[cells.text.index(label).as_py()] == 1
    others = cells.counts[~matches(cells.text, f"{_STATISTIC}|{_TOTAL}")]
    return bool(once and (set_apart or label.lower() in ("mean", "average") or (len(others) and others.min() > 1)))


def summing_rows(columns: list[pa.Array], frame: pd.DataFrame, has_words: list[bool]) -> Mask:
    """Subtotals, and a last row of totals with no label: rows whose numbers are the sums of those above."""
    numbers = frame.select_dtypes("number")
    found = np.zeros(len(frame), dtype=bool)
    if numbers.empty:
        return found
    labelled = found.copy()
    for column, worded in zip(columns, has_words, strict=True):
        if worded:
            cells = Distinct.of(column)
            labelled |= matches(cells.text, _SUBTOTAL)[cells.codes]
    if labelled.any():
        values, rows = numbers.to_numpy(float), np.flatnonzero(labelled)
        running = np.cumsum(np.where(labelled[:, None] | ~np.isfinite(values), 0, values), axis=0)[rows]
        sections = np.diff(running, axis=0, prepend=0)
        sums = (_equal(values[rows], sections, _ROUNDING) | _equal(values[rows], running, _ROUNDING)).any(axis=1)
        # One row of a real group called Total can match by chance; most of them cannot.
        if sums.mean() > 0.5:
            found[rows] = True
    if len(frame) > _UNLABELLED_ROWS and not found[-1]:
        last = numbers.iloc[-1].to_numpy(float)
        above = (numbers[~found] if found.any() else numbers).iloc[:-1]
        sums = _equal(last, above.sum().to_numpy(float), _EXACT) & (last > above.max().to_numpy(float))
        has_blank = any(not column[-1].as_py() for column in columns)
        found[-1] = (sums.sum() > np.isfinite(last).sum() / 2 and has_blank) or (len(columns) == sums.sum() > 1)
    return found


def _equal(totals: np.ndarray, sums: np.ndarray, tolerance: float) -> Mask:
    return np.asarray(np.isclose(totals, sums, rtol=tolerance, atol=0) & (totals != 0), dtype=bool)
