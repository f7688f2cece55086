"""The data on a chart: points, density with the outliers kept, averages, and the rows left out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from curvewise._analysis.fit import Fit
from curvewise._contract.data import Array, Codes
from curvewise._data.sample import Sample
from curvewise._data.words import count, listed
from curvewise._present.charts.axes import adjusted_y, literal, place_x
from curvewise._present.charts.canvas import Canvas, stacked
from curvewise._present.theme import colour

# A browser redraws this many points, or cells, without a pause. Small charts come several to a page.
MOST_POINTS, MOST_POINTS_SMALL, SMALL_WIDTH = 5000, 2000, 520
# A browser works out every tooltip before it draws, and in a crowded panel no one point can be singled out.
PANEL_WIDTH, MOST_TIPS_IN_PANEL = 400, 300
CELLS, CELLS_SMALL = (72, 44), (44, 30)
# A cell with at most this many rows is drawn as its points, up to a fifth of the usual number of points.
SPARSE = 4
# An average stands for at least this many rows, so that it gives none of them away.
LEAST_AVERAGED, MOST_AVERAGES = 5, 12
JITTER = 0.035
MOST_NAMED = 6


@dataclass(frozen=True, eq=False)
class Dots:
    """Rows of a sample, where they are drawn."""

    sample: Sample
    rows: Codes
    x: Array
    y: Array
    level: Array
    """y, adjusted for any covariates, and without the jitter of a yes/no response."""

    @staticmethod
    def of(fit: Fit, groups: Sequence[int] | None = None) -> "Dots":
        sample, data = fit.sample, fit.sample.data
        rows = np.arange(data.n) if groups is None else np.flatnonzero(np.isin(data.group, groups))
        y = level = adjusted_y(fit)[rows]
        if sample.data.is_yes_no:
            # Multiples of the golden ratio spread the rows evenly, and each row always to the same height.
            y = data.y[rows] + JITTER * (2 * (sample.positions[rows] * 0.6180339887 % 1) - 1)
        return Dots(sample, rows, place_x(sample, data.x[rows]), y, level)

    @property
    def group(self) -> Codes:
        return self.sample.data.group[self.rows]


def _name(label: Any) -> str:
    return str(label).removesuffix(" 00:00:00" * (not isinstance(label, str)))


def group_names(sample: Sample) -> list[str]:
    return [literal(_name(group)) for group in sample.groups]


def group_colours(sample: Sample) -> dict[str, str]:
    """Each group's colour, by its name. Empty when there are no groups."""
    names = [] if sample.spec.group is None else group_names(sample)
    return {name: colour(position) for position, name in enumerate(names)}


def draw_rows(canvas: Canvas, dots: Dots, by_group: bool, raw: bool = True) -> None:
    """Without `raw`, only averages are drawn, and the chart holds no row of the data."""
    sample = dots.sample
    if sample.terms:
        held = listed([sample.name(column) for column in sample.held])
        canvas.note(f"The model holds {held} fixed at typical values, and the points are adjusted to match.")
    if raw:
        is_small = canvas.size[0] < SMALL_WIDTH
        most = MOST_POINTS_SMALL if is_small else MOST_POINTS
        drawn = np.arange(len(dots.rows))
        if len(drawn) > most:
            drawn = _draw_density(canvas, dots, by_group, CELLS_SMALL if is_small else CELLS, most // 5)
        _draw_points(canvas, dots, drawn, by_group)
        _draw_left_out(canvas, sample, most // 5)
    if not raw or sample.data.is_yes_no:
        _draw_averages(canvas, dots, by_group)


def _paint(sample: Sample, groups: Codes, by_group: bool) -> dict[str, Any]:
    return {"series": np.array(group_names(sample), dtype=object)[groups]} if by_group else {}


def _row_labels(sample: Sample, positions: Codes) -> Any:
    label, table = sample.spec.label, sample.table
    labels = table.index[positions] if label is None else table[label].iloc[positions]
    return np.array([_name(each) for each in labels.tolist()], dtype=object)


def _tips(canvas: Canvas, sample: Sample) -> dict[str, str]:
    label = sample.spec.label
    named = {} if label in (sample.spec.x, sample.spec.y) else {"label": "row" if label is None else sample.name(label)}
    return named | {"x": canvas.axes.x.title, "y": canvas.axes.y.title}


def _draw_points(canvas: Canvas, dots: Dots, drawn: Codes, by_group: bool) -> None:
    sample, theme, n = dots.sample, canvas.theme, len(dots.rows)
    positions = sample.positions[dots.rows[drawn]]
    columns = {"x": dots.x[drawn], "y": dots.y[drawn]} | _paint(sample, dots.group[drawn], by_group)
    tips = {}
    if canvas.size[0] >= PANEL_WIDTH or len(drawn) <= MOST_TIPS_IN_PANEL:
        columns |= {"row": positions, "label": _row_labels(sample, positions)}
        tips = _tips(canvas, sample) | ({"series": sample.name(sample.spec.group or "")} if by_group else {})
    size, opacity = np.interp(np.log10(n), [1.5, 3.5], [52, 12]), np.interp(np.log10(n), [1.5, 3.5], [0.75, 0.35])
    if sample.data.is_yes_no:
        tips.pop("y", None)
        size, opacity = size * 0.6, opacity * 0.7
    room = min(1.0, max(0.55, canvas.size[0] / theme.zoom / 600))
    style = {"size": float(size * room * theme.zoom**1.5), "opacity": float(opacity), "color": theme.point}
    canvas.add("points", "point", columns, tips, filled=True, **style)


def _draw_density(canvas: Canvas, dots: Dots, by_group: bool, cells: tuple[int, int], most_points: int) -> Codes:
    """Shade each cell by its count. Returns the rows of the sparsest cells, which are to be drawn one by one."""
    (across, up), axes = cells, canvas.axes
    column = np.clip(axes.x.share(dots.x) * across, 0, across - 1).astype(np.intp)
    cell = column * up + np.clip(axes.y.share(dots.y) * up, 0, up - 1).astype(np.intp)
    counts = np.bincount(cell, minlength=across * up)
    sparse = max(limit for limit in range(SPARSE + 1) if limit <= 1 or counts[counts <= limit].sum() <= most_points)
    full = np.flatnonzero(counts > sparse)
    left, bottom = np.divmod(full, up)
    columns: dict[str, Any] = {"x": axes.x.at(left / across), "x2": axes.x.at((left + 1) / across)}
    columns |= {"y": axes.y.at(bottom / up), "y2": axes.y.at((bottom + 1) / up), "count": counts[full]}
    columns["opacity"] = np.round(0.2 + 0.6 * np.sqrt(counts[full] / counts.max()), 2)
    if by_group:
        groups = len(dots.sample.groups)
        largest = np.bincount(cell * groups + dots.group, minlength=across * up * groups).reshape(-1, groups).argmax(1)
        columns |= _paint(dots.sample, largest[full], by_group)
        columns["opacity"] = np.round(columns["opacity"] * 0.8, 2)
    canvas.add("density", "cell", columns, {"count": "rows"}, color=canvas.theme.point)
    canvas.note(f"Shading shows where the {len(cell):,} rows are densest; rows that stand apart are drawn one by one.")
    return np.flatnonzero(counts[cell] <= sparse)


def _draw_averages(canvas: Canvas, dots: Dots, by_group: bool) -> None:
    sample, parts = dots.sample, []
    for group in np.unique(dots.group):
        own = np.flatnonzero(dots.group == group)
        x, weights = dots.x[own], sample.data.weights[dots.rows[own]]
        slices = min(MOST_AVERAGES, len(own) // (LEAST_AVERAGED * (3 if sample.data.is_yes_no else 1))) or 1
        edges = np.unique(x)
        if len(edges) > slices:
            edges = np.unique(np.quantile(x, np.arange(slices) / slices, method="higher"))
        slot = np.searchsorted(edges, x, side="right") - 1
        counts, total = np.bincount(slot), np.bincount(slot, weights)
        kept = counts >= LEAST_AVERAGED
        means = {"x": np.bincount(slot, weights * x), "y": np.bincount(slot, weights * dots.level[own])}
        part = {name: (sums / total)[kept] for name, sums in means.items()} | {"count": counts[kept]}
        parts.append(part | _paint(sample, np.full(kept.sum(), group), by_group))
    columns = stacked(parts)
    if not len(columns["x"]):
        return
    columns["y"] = canvas.axes.y.contain(columns["y"], 0)
    columns["size"] = (25 + 85 * columns["count"] / columns["count"].max()) * canvas.theme.zoom**1.5
    tips = {"x": canvas.axes.x.title, "y": canvas.axes.y.title, "count": "rows"}
    canvas.add("averages", "point", columns, tips, filled=True, shape="diamond", opacity=0.9, color=canvas.theme.ink)
    what = "share" if sample.words.is_chance else "average"
    canvas.note(f"Each diamond is the {what} among neighbouring rows.")


def _draw_left_out(canvas: Canvas, sample: Sample, most: int) -> None:
    axes, parts, said = canvas.axes, [], []
    for each in sample.left_out:
        if each.points is None:
            continue
        points, positions = each.points.iloc[:: 1 + len(each.points) // most], each.positions
        positions = positions[:: 1 + len(positions) // most]
        x, y = place_x(sample, points["x"].to_numpy()), points["y"].to_numpy()
        pinned_x, pinned_y = axes.x.contain(x, -0.01), axes.y.contain(y, -0.015)
        arrows = [x < pinned_x, x > pinned_x, y < pinned_y, y > pinned_y]
        shape = np.select(arrows, [f"triangle-{side}" for side in ("left", "right", "down", "up")], "circle")
        parts.append({"x": pinned_x, "y": pinned_y, "shape": shape, "row": positions, "text": each.reason})
        parts[-1]["label"] = _row_labels(sample, positions)
        said.append(f"{count(len(each.positions), 'row')} {each.reason}")
    if not parts:
        return
    columns, theme = stacked(parts), canvas.theme
    style = {"size": 48 * theme.zoom**1.5, "color": theme.muted, "strokeWidth": 1.2 * theme.zoom, "opacity": 0.9}
    canvas.add("left_out", "point", columns, {"label": "row", "text": "left out"}, filled=False, **style)
    canvas.note(f"Hollow points were not fitted{' or adjusted' if sample.terms else ''}: {listed(said)}.")
    if (columns["shape"] != "circle").any():
        canvas.note("A triangle points to one that is off the chart.")


def name_rows(canvas: Canvas, dots: Dots, positions: Sequence[int]) -> None:
    """Ring some rows, given by their positions in the table, and write their labels beside them."""
    sample, theme = dots.sample, canvas.theme
    at = np.flatnonzero(np.isin(sample.positions[dots.rows], list(positions)[:MOST_NAMED]))
    labels = _row_labels(sample, sample.positions[dots.rows[at]])
    text = np.array([literal(f"row {each}" if sample.spec.label is None else each) for each in labels], dtype=object)
    x, y = dots.x[at], dots.y[at]
    ring = {"size": 150 * theme.zoom**1.5, "strokeWidth": 1.5 * theme.zoom, "opacity": 1}
    canvas.add("named", "point", {"x": x, "y": y}, filled=False, color=theme.warning, **ring)
    if len(at):
        canvas.note("Ringed rows lie far from the curve, or pull on it.")
    for across, up in zip(x, y, strict=True):
        canvas.keep_clear(float(across), float(up))
    for across, up, words in zip(x, y, text, strict=True):
        canvas.write(float(across), float(up), words, theme.warning)


def brushed_rows(fit: Fit, selection: Mapping[str, Sequence[Any]]) -> list[int]:
    """The table positions of the fitted rows inside a brush, as Vega-Lite reports it: {"x": [...], "y": [...]}."""
    dots = Dots.of(fit)
    inside = np.full(len(dots.rows), "x" in selection or "y" in selection)
    for name, values in (("x", dots.x), ("y", dots.y)):
        if name in selection:
            ends = [
                np.datetime64(end.removesuffix("Z"), "ms").astype(float) if isinstance(end, str) else end
                for end in selection[name]
            ]
            inside &= (values >= min(ends)) & (values <= max(ends))
    return sorted(fit.sample.positions[inside].tolist())
