"""From a table and a question to a Sample. Rows are dropped here, once, with a record."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from curvewise._contract.data import Array, Codes, Data, Distribution
from curvewise._contract.errors import CurvewiseError, unknown
from curvewise._data import covariates
from curvewise._data.columns import as_days, categories, is_date, is_numeric
from curvewise._data.copies import with_copies_as_units
from curvewise._data.frames import as_frame, typed
from curvewise._data.limits import MAX_CELLS, MAX_GROUPS, MAX_ROWS, check_limit
from curvewise._data.receipt import receipt
from curvewise._data.sample import LeftOut, Sample
from curvewise._data.spec import Spec, with_real_names
from curvewise._data.words import Words, count, listed

Mask = NDArray[np.bool_]

LEAST_ROWS = 3
# A group this small would bar most models for every group, so beside groups twice that size it is set aside.
SMALL_GROUP = 5


class _Rows:
    """The table's columns in use, and which of its rows are still in."""

    def __init__(self, table: pd.DataFrame, spec: Spec) -> None:
        self.table, self.spec = table, spec
        self.strays = dict(receipt(table).strays)
        self.kept = np.ones(len(table), dtype=bool)
        self.left_out: list[LeftOut] = []
        self._columns: dict[str, pd.Series] = {}

    def column(self, name: str, as_labels: bool = False) -> pd.Series:
        if name not in self._columns:
            column = self.table[name]
            if isinstance(column, pd.DataFrame):
                raise CurvewiseError(f"The table has {column.shape[1]} columns called {name!r}. Rename all but one.")
            if name == self.spec.x and isinstance(column.dtype, pd.CategoricalDtype):  # such as doses kept as a factor
                column = pd.Series(np.asarray(column), index=column.index, name=name)
            if isinstance(column.dtype, pd.PeriodDtype):
                column = column.dt.to_timestamp()
            elif column.dtype.kind == "m":
                column = column / pd.Timedelta(days=1)
            elif column.dtype.kind in "OU":
                converted, strays = typed(column)
                # Among labels that are mostly numbers, a word is one more label and not a stray.
                if not (as_labels and strays):
                    column = converted
                    self.strays |= {name: strays} if strays else {}
            self._columns[name] = column
        return self._columns[name]

    def remaining(self, name: str) -> pd.Series:
        return self.column(name)[self.kept] if self.left_out else self.column(name)

    def drop(self, rows: Mask, reason: str) -> None:
        if rows.any() and (rows := rows & self.kept).any():
            self.left_out.append(LeftOut(reason, np.flatnonzero(rows)))
            self.kept &= ~rows

    def drop_missing(self, name: str, as_labels: bool = False) -> None:
        column = self.column(name, as_labels)
        if is_numeric(column) and np.isfinite(numbers := column.to_numpy(float, na_value=np.nan)).all():
            return
        reason = f"with no value for {name}"
        if strays := self.strays.get(name):
            reason += f" ({strays['count']:,} held text, such as {strays['examples'][0]!r})"
        self.drop(column.isna().to_numpy(), reason)
        if is_numeric(column):
            self.drop(np.isinf(numbers), f"with an infinite {name}")


def prepare(given: Any, spec: Spec) -> Sample:
    table = as_frame(given)
    check_limit(len(table), MAX_ROWS, "rows")
    spec = with_real_names(spec, list(table.columns))
    rows = _Rows(table, spec)
    forms = covariates.parse(spec.covariates, list(table.columns))
    held = list(dict.fromkeys(column for column, _ in forms))
    _check_roles(spec, held)

    for name, wanted in spec.where.items():
        rows.drop(~_matches(rows.column(name), wanted), f"outside the filter on {name}")
    for used in (spec.x, spec.y, *held, spec.weights, spec.group, spec.cluster):
        if used is not None:
            rows.drop_missing(used, as_labels=used in (spec.group, spec.cluster))
    if spec.weights is not None:
        rows.drop(_numbers(rows.column(spec.weights), "weights") == 0, "with a weight of 0")
    still_drawn = len(rows.left_out)
    if spec.exclude or spec.exclude_rows:
        rows.drop(_excluded(table, spec), "excluded by choice")
    _check_enough(rows)
    if spec.group is not None:
        _drop_small_groups(rows, spec.group)

    data, groups, words = _data(rows)
    terms, matrix = covariates.encode(forms, {name: rows.remaining(name) for name in held}, len(data.x))
    check_limit(matrix.size, MAX_CELLS, "cells", "The matrix of covariates")
    data = replace(data, covariates=matrix, covariate_terms=tuple(term.name for term in terms))
    left_out = rows.left_out[:still_drawn] + [_drawable(each, rows, words) for each in rows.left_out[still_drawn:]]
    positions = np.flatnonzero(rows.kept) if rows.left_out else np.arange(len(table))
    spec = replace(spec, units={**receipt(table).units, **spec.units})
    notes = [note for name in held if (note := _about_rare_levels(terms, name, data.n))]
    sample = Sample(spec, table, positions, data, groups, terms, _clusters(rows), words, left_out, notes=notes)
    return with_copies_as_units(sample)


def _about_rare_levels(terms: list[covariates.Term], name: str, n: int) -> str:
    shares = covariates.level_shares(terms, name)
    rare = [f"{level} ({count(round(shares[level] * n), 'row')})" for level in covariates.rare_levels(shares, n)]
    advice = "Each is fitted as a category of its own; if it is another's spelling, correct it in the table."
    return f"In {name}, very few rows have {listed(rare, joint='or')}. {advice}" if rare else ""


def _check_roles(spec: Spec, held: list[str]) -> None:
    roles = [("x", spec.x), ("y", spec.y), ("the group", spec.group), *(("a covariate", name) for name in held)]
    seen: dict[str, str] = {}
    for role, name in roles:
        if name is not None and seen.setdefault(name, role) != role:
            raise CurvewiseError(f"The column {name!r} cannot be both {seen[name]} and {role}. Choose another for one.")
    if spec.cluster is not None and spec.errors == "classical":
        raise CurvewiseError("Classical errors treat rows as independent, so they cannot be used with a cluster.")
    if spec.cluster is not None and spec.cluster == spec.group:
        raise CurvewiseError(f"{spec.group!r} cannot be both the group and the cluster: a curve needs several units.")


def _matches(column: pd.Series, wanted: Any) -> Mask:
    try:
        if isinstance(wanted, Mapping):
            if wanted.keys() - {"min", "max"}:
                raise ValueError(wanted)
            inside = column.between(wanted.get("min", column.min()), wanted.get("max", column.max()))
        else:
            values = list(wanted) if pd.api.types.is_list_like(wanted) else [wanted]
            inside = column.isin(pd.to_datetime(values) if is_date(column) else values)
    except (TypeError, ValueError):
        raise CurvewiseError(
            f"The filter on {column.name!r} must be a list of its values, or a range such as {{'min': 1, 'max': 9}}."
        ) from None
    return np.asarray(inside.fillna(False), dtype=bool)


def _excluded(table: pd.DataFrame, spec: Spec) -> Mask:
    labels = table.index if spec.label is None else pd.Index(table[spec.label])
    for label in spec.exclude:
        if label not in labels:
            raise unknown("row labelled", label, labels.unique()[:10_000])
    excluded = np.array(labels.isin(spec.exclude))
    positions = np.array(spec.exclude_rows or [], dtype=None if spec.exclude_rows else int)
    if positions.dtype.kind not in "iu" or ((positions < 0) | (positions >= len(table))).any():
        raise CurvewiseError(f"exclude_rows must be whole numbers from 0 to {len(table) - 1:,}.")
    excluded[positions] = True
    return excluded


def _check_enough(rows: _Rows) -> None:
    if (n := int(rows.kept.sum())) < LEAST_ROWS:
        lost = listed([f"{count(len(each.positions), 'row')} {each.reason}" for each in rows.left_out])
        raise CurvewiseError(
            f"A fit needs at least {LEAST_ROWS} usable rows, and the table has {n}." + (lost and f" Left out: {lost}.")
        )


def _drop_small_groups(rows: _Rows, name: str) -> None:
    codes, groups = categories(rows.remaining(name), MAX_GROUPS, "groups")
    sizes = np.bincount(codes)
    x = pd.Series(rows.remaining(rows.spec.x).array).groupby(codes)
    small = (sizes < (SMALL_GROUP if np.median(sizes) >= 2 * SMALL_GROUP else LEAST_ROWS)) | (x.min() == x.max()).array
    if small.all():
        raise CurvewiseError(
            f"Every group in {name!r} has under {LEAST_ROWS} rows or only one value of {rows.spec.x!r}, "
            "so none can have a curve of its own. Choose another group, or none."
        )
    dropped = np.zeros(len(rows.kept), dtype=bool)
    dropped[rows.kept] = np.asarray(small)[codes]
    names = listed([str(groups[code]) for code in np.flatnonzero(small)])
    rows.drop(dropped, f"in a group too small for a curve of its own ({names})")


def _numbers(column: pd.Series, role: str) -> Array:
    if not is_numeric(column) and column.dtype.kind != "b":
        example = column.dropna().head(1).tolist()
        raise CurvewiseError(
            f"{role} must hold numbers{' or dates' if role == 'x' else ''}, but the column {column.name!r} holds "
            f"{'dates' if is_date(column) else 'text'}{f' such as {example[0]!r}' if example else ''}. Choose another."
        )
    return np.ascontiguousarray(column.to_numpy(float, na_value=np.nan))


def _data(rows: _Rows) -> tuple[Data, list[Any], Words]:
    spec = rows.spec
    x_column, y_column = rows.remaining(spec.x), rows.remaining(spec.y)
    origin = x_column.min() if is_date(x_column) else None
    x = _numbers(x_column, "x") if origin is None else as_days(x_column, origin)
    y, distribution, outcome = _response(y_column, spec)
    for role, name, values in (("y", spec.y, y), ("x", spec.x, x)):
        low, high = values.min(), values.max()
        if high - low <= 4 * np.spacing(max(abs(low), abs(high))):
            raise CurvewiseError(
                f"{role} does not vary: {name!r} is the same in every row, so there is no curve to find."
            )
        if not 1e-100 < high - low < 1e100:
            raise CurvewiseError(f"The values of {name!r} are too large or too small to square. Change its units.")
    weights = np.ones(len(x)) if spec.weights is None else _numbers(rows.remaining(spec.weights), "weights")
    if spec.weights is not None and (negative := int((weights < 0).sum())):
        raise CurvewiseError(f"Weights cannot be negative, and {spec.weights!r} is in {count(negative, 'row')}.")
    codes, groups = np.zeros(len(x), dtype=np.intp), [None]
    if spec.group is not None:
        codes, groups = categories(rows.remaining(spec.group))

    units = {**receipt(rows.table).units, **spec.units}
    x_name, y_name = (str(spec.names.get(name, name)) for name in (spec.x, spec.y))
    data = Data(
        x, codes, np.empty((len(x), 0)), y, weights, len(groups), distribution, (), x_name, y_name, origin is not None
    )
    y_words = y_name if outcome is None else f"the chance that {y_name} is {outcome}"
    x_unit = units.get(spec.x, "days" if rows.table[spec.x].dtype.kind == "m" else "")
    words = Words(x_name, y_words, x_unit, units.get(spec.y, ""), data.x_range, origin, distribution == "binomial")
    return data, groups, words


def _response(column: pd.Series, spec: Spec) -> tuple[Array, Distribution, Any]:
    """y as numbers, its distribution and, for a yes/no response, the value that counts as yes."""
    may_be_two = spec.distribution in ("auto", "binomial") or not is_numeric(column)
    if may_be_two and len(pd.unique(column.array[:100])) <= 2 and not is_date(column) and column.nunique() <= 2:
        codes, values = categories(column)
        if spec.distribution in ("auto", "binomial") and spec.variance != "constant":
            raise CurvewiseError("A yes/no response has a variance of its own: leave variance as 'constant'.")
        return codes.astype(float), "binomial" if spec.distribution == "auto" else spec.distribution, values[-1]
    y = _numbers(column, "y")
    if spec.distribution in ("auto", "normal"):
        return y, "normal", None
    wrong, needs = {
        "binomial": ((y < 0) | (y > 1), "two values, or shares from 0 to 1 with the number of trials as weights"),
        "poisson": (y < 0, "counts of 0 or more"),
        "gamma": (y <= 0, "values above 0"),
    }[spec.distribution]
    if wrong.any():
        raise CurvewiseError(
            f"A {spec.distribution} response needs {needs}, and {spec.y!r} does not comply "
            f"in {count(int(wrong.sum()), 'row')}."
        )
    if spec.variance != "constant":
        raise CurvewiseError(f"A {spec.distribution} response has a variance of its own: leave variance as 'constant'.")
    return y, spec.distribution, None


def _clusters(rows: _Rows) -> Codes | None:
    if rows.spec.cluster is None:
        return None
    codes, units = categories(rows.remaining(rows.spec.cluster))
    if len(units) < 2:
        raise CurvewiseError(f"The cluster {rows.spec.cluster!r} has one value in these rows, and needs several.")
    return codes


def _drawable(left_out: LeftOut, rows: _Rows, words: Words) -> LeftOut:
    spec, at = rows.spec, left_out.positions
    x, y = rows.column(spec.x).iloc[at], rows.column(spec.y).iloc[at]
    is_two_valued = words.y != spec.names.get(spec.y, str(spec.y))
    points = {
        "x": _numbers(x, "x") if words.origin is None else as_days(x, words.origin),
        "y": (y == categories(rows.remaining(spec.y))[1][-1]).to_numpy(float) if is_two_valued else _numbers(y, "y"),
        "group": None if spec.group is None else rows.column(spec.group).iloc[at].to_numpy(),
    }
    return replace(left_out, points=pd.DataFrame(points))
