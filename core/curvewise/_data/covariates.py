"""Covariates as centred numeric columns: categories become indicators, and `log(a)` or `a^2` are worked out."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from curvewise._contract.data import Array
from curvewise._contract.errors import CurvewiseError, unknown
from curvewise._data.columns import as_days, categories, is_date, is_numeric
from curvewise._data.limits import MAX_LEVELS
from curvewise._data.spec import real_name

Form = Literal["plain", "log", "square"]
RARE_ROWS, RARE_SHARE = 10, 0.05


@dataclass(frozen=True)
class Term:
    """One column of the covariate matrix."""

    column: str
    form: Form = "plain"
    level: Any = None
    """For a category: the level that it indicates, and the level that it is compared with."""
    reference: Any = None
    typical: float = 0.0
    """The column's mean, or the level's share of the rows."""
    span: float = 1.0
    origin: pd.Timestamp | None = None

    @property
    def name(self) -> str:
        if self.level is not None:
            return f"{self.column}[{self.level}]"
        return {"plain": "{}", "log": "log({})", "square": "{}^2"}[self.form].format(self.column)

    @property
    def centre(self) -> float:
        """The term's value where curves hold it."""
        return float(self.apply(np.array(self.typical)))

    def apply(self, values: Array) -> Array:
        return np.log(values) if self.form == "log" else values**2 if self.form == "square" else values


def parse(covariates: Sequence[str], columns: Sequence[Any]) -> list[tuple[str, Form]]:
    """Each covariate's column and form. A square brings its plain term with it."""
    found: list[tuple[str, Form]] = []
    for text in covariates:
        if text not in columns and (match := re.fullmatch(r"log\((.+)\)", str(text))):
            found.append((match[1], "log"))
        elif text not in columns and (match := re.fullmatch(r"(.+?)\s*(\^|\*\*)2", str(text))):
            found += [(match[1], "plain"), (match[1], "square")]
        else:
            found.append((text, "plain"))
    return list(dict.fromkeys((real_name(name, columns), form) for name, form in found))


def columns_of(covariates: Sequence[str], columns: Sequence[Any]) -> list[str]:
    """The columns behind these covariates."""
    return list(dict.fromkeys(column for column, _ in parse(covariates, columns)))


def encode(forms: Sequence[tuple[str, Form]], columns: Mapping[str, pd.Series], n: int) -> tuple[list[Term], Array]:
    terms: list[Term] = []
    values: list[Array] = []
    for name, form in forms:
        column = columns[name]
        if is_numeric(column) or is_date(column):
            origin = column.min() if is_date(column) else None
            numbers = as_days(column, origin) if origin is not None else column.to_numpy(float)
            if form == "log" and (numbers <= 0).any():
                raise CurvewiseError(f"log({name}) needs values above 0, and {(numbers <= 0).sum():,} rows have none.")
            varies = np.ptp(numbers) > 0
            terms.append(Term(name, form, typical=float(numbers.mean()), span=float(np.ptp(numbers)), origin=origin))
            values.append(numbers)
        elif form != "plain":
            raise CurvewiseError(f"The covariate {name!r} holds categories, so it cannot be logged or squared.")
        else:
            codes, levels = categories(column, MAX_LEVELS, "levels")
            varies = len(levels) > 1
            for code, level in enumerate(levels[1:], 1):
                values.append(codes == code)
                terms.append(Term(name, level=level, reference=levels[0], typical=float(values[-1].mean())))
        if not varies:
            raise CurvewiseError(f"The covariate {name!r} does not vary in these rows. Remove it.")
    matrix = np.empty((n, len(terms)), order="F")
    for index, term in enumerate(terms):
        matrix[:, index] = term.apply(values[index]) - term.centre
    return terms, matrix


def level_shares(terms: Sequence[Term], column: str) -> dict[Any, float]:
    """Each level's share of the rows, the reference first. Empty for a column of numbers."""
    own = [term for term in terms if term.column == column and term.level is not None]
    shares = {term.level: term.typical for term in own}
    return {own[0].reference: 1 - sum(shares.values())} | shares if own else {}


def rare_levels(shares: Mapping[Any, float], n: int) -> list[Any]:
    """Those with a handful of rows beside a far commoner one, which are often misspellings of another."""
    most = max(shares.values(), default=0.0)
    return [level for level, share in shares.items() if round(share * n) < RARE_ROWS and share < RARE_SHARE * most]


def held_at(terms: Sequence[Term], given: Mapping[str, Any] | None) -> Array:
    """One row of the covariate matrix: as `given`, and otherwise at the means."""
    row = np.zeros(len(terms))
    for column, value in (given or {}).items():
        own = {index: term for index, term in enumerate(terms) if term.column == column}
        if not own:
            raise unknown("covariate", column, dict.fromkeys(term.column for term in terms))
        first = next(iter(own.values()))
        levels = [str(level) for level in (first.reference, *(term.level for term in own.values()))]
        if first.level is not None and str(value) not in levels:
            raise unknown(f"level of {column}", value, levels)
        for index, term in own.items():
            row[index] = (
                str(term.level) == str(value) if term.level is not None else _number(term, value)
            ) - term.centre
    return row


def _number(term: Term, value: Any) -> float:
    try:
        number = float(value) if term.origin is None else float(as_days([value], term.origin)[0])
    except (TypeError, ValueError):
        number = np.nan
    if not np.isfinite(number) or (term.form == "log" and number <= 0):
        raise CurvewiseError(f"{term.name} cannot be held at {value!r}.")
    return float(term.apply(np.array(number)))
