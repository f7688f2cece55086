"""The user's question: which columns play which part, and how to treat them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, TypedDict, get_args

from curvewise._contract.errors import CurvewiseError, unknown

DistributionChoice = Literal["auto", "normal", "binomial", "poisson", "gamma"]
Errors = Literal["auto", "classical", "robust"]
Variance = Literal["constant", "mean", "mean^2"]

ROLES = ("x", "y", "group", "weights", "cluster", "label")
BY_COLUMN = ("units", "names", "where")


class Keywords(TypedDict, total=False):
    """What `fit` and `compare` take besides x and y. `Spec` describes each."""

    group: str | None
    covariates: Sequence[str] | None
    weights: str | None
    cluster: str | None
    label: str | None
    distribution: DistributionChoice
    errors: Errors
    variance: Variance
    units: Mapping[str, str] | None
    names: Mapping[str, str] | None
    exclude: Iterable[Any] | None
    exclude_rows: Iterable[int] | None
    where: Mapping[str, Any] | None


@dataclass(frozen=True)
class Spec:
    x: str
    y: str
    group: str | None = None
    """Each of its values gets a curve of its own."""
    covariates: tuple[str, ...] = ()
    """Columns to hold fixed. A numeric one may be written `log(name)` or `name^2`."""
    weights: str | None = None
    cluster: str | None = None
    """Names the unit that several rows belong to, such as a patient."""
    label: str | None = None
    """Names the rows. Without it they go by the table's index."""
    distribution: DistributionChoice = "auto"
    errors: Errors = "auto"
    variance: Variance = "constant"
    units: Mapping[str, str] = field(default_factory=dict)
    names: Mapping[str, str] = field(default_factory=dict)
    exclude: tuple[Any, ...] = ()
    """Labels of rows to leave out."""
    exclude_rows: tuple[int, ...] = ()
    """Positions of rows to leave out, from 0, for when labels repeat."""
    where: Mapping[str, Any] = field(default_factory=dict)
    """By column, the values to keep: a list of them, or a range as {"min": 1, "max": 9}."""

    @property
    def variance_power(self) -> int:
        """The power of the mean that the variance follows."""
        return {"constant": 0, "mean": 1, "mean^2": 2}[self.variance]

    def changed(self) -> dict[str, Any]:
        """The keywords that rebuild this question."""
        plain = Spec("", "")
        return {name: value for name, value in vars(self).items() if value != getattr(plain, name)}


def make_spec(x: str, y: str, **keywords: Any) -> Spec:
    known = [each.name for each in fields(Spec)]
    given = {name: value for name, value in keywords.items() if value is not None}
    for name in given.keys() - set(known):
        raise unknown("keyword", name, known)
    for name, choices in (("distribution", DistributionChoice), ("errors", Errors), ("variance", Variance)):
        if name in given and given[name] not in get_args(choices):
            raise unknown(f"{name} setting", given[name], get_args(choices))
    for name in given.keys() & {"covariates", "exclude", "exclude_rows"}:
        is_many = isinstance(given[name], Iterable) and not isinstance(given[name], str)
        given[name] = tuple(given[name]) if is_many else (given[name],)
    for name in given.keys() & set(BY_COLUMN):
        if not isinstance(given[name], Mapping):
            raise CurvewiseError(f"{name} must be a mapping by column, such as {{{x!r}: ...}}.")
    for name, column in {"x": x, "y": y, **given}.items():
        if name in ROLES and not isinstance(column, str | int):
            raise CurvewiseError(f"{name} must be the name of one column, not a {type(column).__name__}.")
    return Spec(x, y, **given)


def real_name(name: Any, columns: Sequence[Any]) -> Any:
    """The column that a name means. Letter case, spaces and underscores matter only where they tell columns apart."""
    if name in columns:
        return name

    def plain(text: Any) -> str:
        return re.sub(r"[\s_]", "", str(text)).casefold()

    alike = [column for column in columns if plain(column) == plain(name)]
    if len(alike) != 1:
        raise unknown("column", name, columns)
    return alike[0]


def with_real_names(spec: Spec, columns: Sequence[Any]) -> Spec:
    changes = {role: real_name(name, columns) for role in ROLES if (name := getattr(spec, role)) is not None}
    for role in BY_COLUMN:
        changes[role] = {real_name(name, columns): value for name, value in getattr(spec, role).items()}
    return replace(spec, **changes)
