"""Where to begin with an unfamiliar table: which columns can play which part, and which are worth a look."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from curvewise._contract.data import Array
from curvewise._contract.errors import CurvewiseError
from curvewise._data.columns import as_days, is_date, is_numeric
from curvewise._data.limits import MAX_GROUPS

# A ranking of columns is a hint, and this many rows settle a share of variance to about 0.02.
SCREENED_ROWS = 5_000
# A very wide table is screened on fewer rows, so that it still opens in a few seconds.
SCREENED_CELLS, LEAST_SCREENED_ROWS = 500_000, 500
# With fewer rows than this for each coefficient, a column explains y by memorising it.
ROWS_PER_TERM = 3
MOST_PIECES = 8
STRAIGHT = "a trend"  # not "straight", which is more than a screening can tell

_IDENTIFIER = re.compile(r"(.*[\W_])?(id|index|rownames?|row|no|code|zip|subject)|unnamed.*|(?-i:.*[a-z]I[dD])", re.I)
_RESPONSE = re.compile(r"y|(.*[\W_])?(response|outcome|target|result|yield)([\W_].*)?", re.I)
_INPUT = re.compile(r"x|(.*[\W_])?(dose|time|year|day|week|month|age)s?([\W_].*)?", re.I)


@dataclass(frozen=True)
class Roles:
    """The columns that can play each part, in the table's order."""

    x: list[str]
    y: list[str]
    group: list[str]
    weights: list[str]


def roles(table: pd.DataFrame) -> Roles:
    found = Roles([], [], [], [])
    for name, column in table.items():
        # The first rows nearly always show that a column has too many values to be a group.
        levels = column.head(SCREENED_ROWS).nunique()
        levels = levels if levels > MAX_GROUPS else column.nunique()
        if levels < 2:
            continue
        if is_numeric(column) or is_date(column) or column.dtype.kind == "b":
            found.x.append(name)
        if is_numeric(column) or (levels == 2 and not is_date(column)):
            found.y.append(name)
        if levels <= MAX_GROUPS and levels < len(column):
            found.group.append(name)
        if is_numeric(column):
            found.weights.append(name)
    return found


def starting_columns(table: pd.DataFrame, x: str | None = None, y: str | None = None) -> tuple[str, str]:
    """A sensible x and y, where they are not given. People put what they set first and what they measured last."""
    possible, rows = roles(table), _screened(table)
    if y is None:
        options = [name for name in possible.y if name != x and (x is not None or set(possible.x) - {name})]
        y = max(reversed(options), key=lambda name: _as_response(rows[name]), default=None)
    inputs = [name for name in possible.x if name != y]
    if y is None or (x is None and not inputs):
        raise CurvewiseError(
            "A curve needs a column of numbers or dates for x, and another of numbers (or of two answers, such as yes "
            "and no) for y. This table has no such pair. Check how it was read."
        )
    if x is None:
        strength = dict(related(table[[*inputs, y]], y)[["column", "strength"]].to_numpy()) if y in possible.y else {}
        x = max(inputs, key=lambda name: (*_as_input(rows[name]), strength.get(name, 0)))
    return x, y


def row_label(table: pd.DataFrame) -> str | None:
    """The first column of text that gives every row a name of its own."""
    texts = (name for name, column in table.items() if column.dtype.kind == "O")
    return next((name for name in texts if table[name].head(SCREENED_ROWS).is_unique and table[name].is_unique), None)


def _is_identifier(column: pd.Series) -> bool:
    return bool(_IDENTIFIER.fullmatch(str(column.name)))


def _as_response(column: pd.Series) -> tuple[bool, ...]:
    name, is_filled = str(column.name), column.notna().mean() > 0.5
    is_measured = is_numeric(column) and column.nunique() > 2
    return (
        not _is_identifier(column),
        bool(_RESPONSE.fullmatch(name)),
        is_filled,
        not _INPUT.fullmatch(name),
        is_measured,
    )


def _as_input(column: pd.Series) -> tuple[bool, ...]:
    is_named = is_date(column) or bool(_INPUT.fullmatch(str(column.name)))
    return not _is_identifier(column), column.nunique() > 2, column.notna().mean() > 0.5, is_named


def related(table: pd.DataFrame, y: str) -> pd.DataFrame:
    """Every other column, by the share of y's variance that it explains alone, strongest first.

    `strength` is the adjusted R² of a broken line through the column's ranks (or of a category's means), so a U shape
    counts. `straight` is that of a straight line. `pattern` names whichever BIC prefers, a flat line included.
    """
    rows = _screened(table)
    response, records = _numbers(rows[y]), []
    for name, column in rows.drop(columns=y).items():
        values = _numbers(column)
        known = np.isfinite(values) & np.isfinite(response)
        target, values = response[known], values[known]
        if len(target) < 2 * ROWS_PER_TERM or np.ptp(target) == 0 or np.ptp(values) == 0:
            continue
        target = (target - target.mean()) / np.ptp(target)
        fits = _along(values, target) if is_numeric(column) or is_date(column) else _between(values, target)
        if fits:
            records.append((name, *_summary(fits, target), len(target)))
    ranked = pd.DataFrame(records, columns=["column", "strength", "straight", "pattern", "rows"])
    return ranked.sort_values("strength", ascending=False, kind="stable", ignore_index=True)


def _screened(table: pd.DataFrame) -> pd.DataFrame:
    rows = min(SCREENED_ROWS, max(SCREENED_CELLS // max(table.shape[1], 1), LEAST_SCREENED_ROWS))
    return table if len(table) <= rows else table.sample(rows, random_state=0)


def _numbers(column: pd.Series) -> Array:
    """Numbers as they are, dates as days, and labels as codes; NaN where missing."""
    if is_numeric(column):
        return np.asarray(column.to_numpy(float, na_value=np.nan))
    if is_date(column) and column.notna().any():
        return as_days(column, column.min())
    codes = pd.factorize(column)[0]
    return np.where(codes < 0, np.nan, codes)


def _along(x: Array, y: Array) -> dict[str, tuple[float, int]]:
    """By pattern, the residual sum of squares and the number of coefficients."""
    line = np.column_stack([np.ones(len(x)), (x - x.mean()) / np.ptp(x)])
    ranks = pd.Series(x).rank(pct=True).to_numpy()
    pieces = int(np.clip(len(x) ** (1 / 3), 2, MOST_PIECES))
    hinges = np.maximum(ranks[:, None] - np.linspace(0, 1, pieces, endpoint=False), 0)
    fits = {}
    for pattern, design in ((STRAIGHT, line), ("curved", np.column_stack([line, hinges]))):
        coefficients, _, terms, _ = np.linalg.lstsq(design, y, rcond=1e-9)
        if terms * ROWS_PER_TERM <= len(y):
            fits[pattern] = float(np.sum((y - design @ coefficients) ** 2)), int(terms)
    return fits


def _between(codes: Array, y: Array) -> dict[str, tuple[float, int]]:
    by_level = pd.Series(y).groupby(codes)
    if by_level.ngroups * ROWS_PER_TERM > len(y):
        return {}
    return {"differs by category": (float(np.sum((y - by_level.transform("mean")) ** 2)), by_level.ngroups)}


def _summary(fits: dict[str, tuple[float, int]], y: Array) -> tuple[float, float, str]:
    n, total = len(y), float(y @ y)
    explained = {name: max(0, 1 - sse / total * (n - 1) / (n - terms)) for name, (sse, terms) in fits.items()}
    # The floor keeps rounding error from choosing between two exact fits.
    bic = {
        name: n * np.log(max(sse, 1e-12 * total)) + terms * np.log(n)
        for name, (sse, terms) in {"nothing clear": (total, 1), **fits}.items()
    }
    return max(explained.values()), explained.get(STRAIGHT, np.nan), min(bic, key=bic.__getitem__)
