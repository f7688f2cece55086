"""A model on data, as users meet it: every answer is a table with the same columns."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
import pandas as pd

from curvewise._analysis import crossings, nested
from curvewise._analysis.bootstrap import bootstrap
from curvewise._analysis.effects import Effects
from curvewise._analysis.fitted import Fitted
from curvewise._analysis.fitting import Fitter, check_room
from curvewise._analysis.model import Model
from curvewise._analysis.new_rows import predict_new_row
from curvewise._analysis.parameters import Parameters
from curvewise._analysis.row_table import row_table
from curvewise._analysis.view import GroupFit
from curvewise._contract.data import Array
from curvewise._contract.errors import CurvewiseError, unknown
from curvewise._contract.estimate import Estimate, Estimates
from curvewise._data.sample import Sample

if TYPE_CHECKING:
    from curvewise._present.equation import Equation

Given = Mapping[str, Any] | None
NUMBERS = {"estimate": "value", "std_error": "std_error", "low": "low", "high": "high"}


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Fitted):
    @classmethod
    def of(cls, model: Model, sample: Sample, seed: int = 0) -> Self:
        curve, data = Fitter(model, sample, seed)(sample.data)
        check_room(curve, data.n)
        fit = cls(model, sample, curve, data, seed)
        _ = fit.values  # a curve that cannot predict its own rows is refused now, not on first use
        return fit

    @cached_property
    def groups(self) -> list[GroupFit]:
        return [GroupFit(self, group) for group in range(len(self.sample.groups))]

    @property
    def errors(self) -> str:
        """How the intervals are computed: "classical", "robust", "clustered", "serial", "bootstrap" or "none"."""
        return self.noise.kind

    @property
    def coefficients(self) -> pd.DataFrame:
        return self.coefficients_at(0.95)

    @property
    def quantities(self) -> pd.DataFrame:
        return self.quantities_at(0.95)

    def coefficients_at(self, level: float) -> pd.DataFrame:
        parameters = Parameters(self, level)
        rows = [(each.group, each.term, parameters.estimate(each), each.on_x) for each in parameters.reported()]
        return self._listing(rows, "term", p_value=True)

    def quantities_at(self, level: float) -> pd.DataFrame:
        parameters = Parameters(self, level)
        rows = [
            (group, name, parameters.quantity(name, group), quantity.on_x)
            for group in range(len(self.sample.groups))
            for name, quantity in parameters.quantities(group).items()
        ]
        return self._listing(rows, "term", p_value=True)

    def predict(
        self,
        at: Any,
        interval: Literal["confidence", "prediction"] = "confidence",
        simultaneous: bool = False,
        given: Given = None,
        median: bool = False,
        level: float = 0.95,
    ) -> pd.DataFrame:
        """The mean of y at each x. `extrapolated` marks an x outside the data's range or inside a wide gap."""
        if interval not in ("confidence", "prediction"):
            raise unknown("interval", interval, ["confidence", "prediction"])
        if interval == "prediction" and simultaneous:
            raise CurvewiseError("A prediction interval is for one new row, so it cannot be simultaneous.")
        if median and self.data.distribution != "normal":
            raise CurvewiseError(f"A {self.data.distribution} model describes the mean of y, not its median.")
        x, parts = self.sample.to_x(at), []
        for each in self._effects(given, level):
            found = (
                each.predict(x, simultaneous, median) if interval == "confidence" else predict_new_row(each, x, median)
            )
            parts.append((each.group, found, {"extrapolated": self.sample.is_extrapolated(x, each.group)}))
        return self._along(x, parts)

    def slope(self, at: Any, simultaneous: bool = False, given: Given = None, level: float = 0.95) -> pd.DataFrame:
        """dy/dx at each x; per day when x is a date."""
        x = self.sample.to_x(at)
        slopes = [each.slope(x, simultaneous) for each in self._effects(given, level)]
        return self._along(x, [(group, found, {"p_value": found.p_value}) for group, found in enumerate(slopes)])

    def contrast(self, start: Any, end: Any, given: Given = None, level: float = 0.95) -> pd.DataFrame:
        """y at `end` minus y at `start`."""
        first, last = (float(self.sample.to_x([place])[0]) for place in (start, end))
        rows = [(each.group, None, each.contrast(first, last), False) for each in self._effects(given, level)]
        return self._listing(rows, None, p_value=True)

    def compare_groups(self, at: Any, given: Given = None, level: float = 0.95) -> pd.DataFrame:
        """`group` minus `versus` at each x, for every pair of groups."""
        x, effects, parts = self.sample.to_x(at), self._effects(given, level), []
        for earlier, later in self._pairs():
            found = effects[later].minus(earlier, x)
            parts.append((later, found, {"versus": np.full(len(x), earlier), "p_value": found.p_value}))
        return self._along(x, parts)

    def compare_quantity(self, name: str, ratio: bool = False, level: float = 0.95) -> pd.DataFrame:
        """A named quantity in `group` minus the same in `versus`, or over it, for every pair of groups."""
        parameters, groups = Parameters(self, level), self.sample.groups
        rows = [(later, groups[at], parameters.versus(name, later, at, ratio), False) for at, later in self._pairs()]
        return self._listing(rows, "versus", p_value=True)

    def turning_points(self, given: Given = None, level: float = 0.95) -> pd.DataFrame:
        """The x of each maximum and minimum within the data's range."""
        effects = self._effects(given, level)
        rows = [(each.group, kind, x, True) for each in effects for kind, x in crossings.turning_points(each)]
        return self._listing(rows, "kind")

    def inverse(self, y: Any, given: Given = None, level: float = 0.95) -> pd.DataFrame:
        """Every x in the data's range where the mean equals y."""
        try:
            targets = np.asarray(y, dtype=float).ravel().tolist()
        except (TypeError, ValueError):
            raise CurvewiseError(f"y must be one or more numbers, not {y!r}.") from None
        effects = self._effects(given, level)
        rows = [(each.group, y, x, True) for each in effects for y in targets for x in crossings.inverse(each, y)]
        return self._listing(rows, "y")

    def combination(self, weights: Mapping[str, float], level: float = 0.95) -> pd.DataFrame:
        """A weighted sum of coefficients, for each group."""
        parameters, groups = Parameters(self, level), range(len(self.sample.groups))
        rows = [(group, None, parameters.combination(weights, group), False) for group in groups]
        return self._listing(rows, None, p_value=True)

    def test_against(self, simpler_fit: Fit) -> pd.DataFrame:
        """The F test, and the change in R², of this fit against one that it holds as a special case."""
        return pd.DataFrame([asdict(nested.against(self, simpler_fit))])

    def test_groups(self) -> pd.DataFrame:
        """The F test of a curve for each group against one curve for all."""
        return pd.DataFrame([asdict(nested.separate_groups(self))])

    def bootstrap(self, resamples: int = 200) -> Self:
        """The same fit with intervals from refits to resampled rows, for a model that gives none of its own."""
        return bootstrap(self, resamples)

    @property
    def residuals(self) -> pd.DataFrame:
        """A row for each row used, in the table's order and with its index. `influence` is Cook's distance."""
        return row_table(self, np.argsort(self.sample.positions))

    @property
    def equation(self) -> Equation | None:
        """The curve as text, with a `.latex` form; None for a model with no formula."""
        from curvewise._present.equation import equation

        return equation(self)

    def interpret(self) -> list[str]:
        """What the fit says, in sentences."""
        from curvewise._present.sentences import interpret

        return interpret(self)

    def diagnose(self) -> pd.DataFrame:
        """A row for each check, with its finding and remedy."""
        from curvewise._analysis.checks import diagnose

        return diagnose(self)

    def plot(self) -> Any:
        """An Altair chart of the rows, the curve and its band."""
        from curvewise._present.charts import plot_fit

        return plot_fit(self)

    def _repr_html_(self) -> str:
        from curvewise._export.notebook import fit_summary

        return fit_summary(self)

    def __repr__(self) -> str:
        return f"<Fit {self.model}: {self.sample.spec.y} against {self.sample.spec.x}, {self.data.n:,} rows>"

    def _pairs(self) -> list[tuple[int, int]]:
        if len(self.sample.groups) < 2:
            raise CurvewiseError("This fit has no groups to compare. Fit it with group=... first.")
        return list(combinations(range(len(self.sample.groups)), 2))

    def _effects(self, given: Given, level: float) -> list[Effects]:
        return [replace(each.effects, given=given, level=level) for each in self.groups]

    def _along(self, x: Array, parts: list[tuple[int, Estimates, dict[str, Any]]]) -> pd.DataFrame:
        """A table with a row for each part and x."""
        groups = self._group_column([group for group, _, _ in parts], len(x))
        table = {"group": groups, "x": self.sample.from_x(np.tile(x, len(parts)))}
        table |= {name: np.concatenate([getattr(part[1], field) for part in parts]) for name, field in NUMBERS.items()}
        table |= {name: np.concatenate([part[2][name] for part in parts]) for name in parts[0][2]}
        if "versus" in table:
            table["versus"] = self._group_column(table["versus"])
        return pd.DataFrame(table, copy=False)

    def _group_column(self, codes: Any, repeats: int = 1) -> pd.Index:
        return pd.Index(self.sample.groups).take(np.repeat(codes, repeats))

    def _listing(
        self, rows: Iterable[tuple[int | None, Any, Estimate, bool]], key: str | None, p_value: bool = False
    ) -> pd.DataFrame:
        """A table from each row's group, name, estimate, and whether that is a place on the x axis."""
        words, records = self.sample.words, []
        for group, name, estimate, on_x in rows:
            record = {column: getattr(estimate, field) for column, field in NUMBERS.items()}
            if on_x and words.origin is not None:
                record |= {column: words.date(record[column]) for column in ("estimate", "low", "high")}
            named = {"group": None if group is None else self.sample.groups[group], key: name}
            records.append(named | record | {"p_value": estimate.p_value})
        table = pd.DataFrame(records, columns=["group", *([key] if key else []), *NUMBERS, *["p_value"] * p_value])
        if table["group"].dtype.kind == "f":  # a term common to all would turn group 1 into 1.0
            table["group"] = pd.Series([record["group"] for record in records], dtype=object)
        return table
