"""What the checks' charts are made of: panels of rows, their running averages, and a grid to hold them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from curvewise._analysis.checks.residuals import Residuals, residuals_of
from curvewise._analysis.fit import Fit
from curvewise._contract.data import Array, Codes
from curvewise._present.charts import Axes, Spec, group_colours
from curvewise._present.charts.axes import Axis
from curvewise._present.charts.canvas import SIZE, Canvas, whole
from curvewise._present.charts.fits import MOST_LEGEND_ENTRIES
from curvewise._present.charts.rows import group_names
from curvewise._present.theme import PALETTE, Theme

WIDE, HALF = (SIZE[0], 320), (SIZE[0] // 2, 290)
MOST_POINTS, EXTREMES = 1500, 25
MOST_SLICES, LEAST_PER_SLICE = 20, 6


@dataclass(frozen=True)
class Sheet:
    fit: Fit
    theme: Theme

    @property
    def residuals(self) -> Residuals:
        return residuals_of(self.fit)

    def canvas(self, x: Axis, y: Axis, alone: bool = True) -> Canvas:
        sample, colours = self.fit.sample, group_colours(self.fit.sample)
        legend = sample.name(sample.spec.group or "") if 0 < len(colours) <= MOST_LEGEND_ENTRIES else None
        return Canvas(Axes(x, y), self.theme, WIDE if alone else HALF, colours, legend)

    def points(self, canvas: Canvas, x: Array, y: Array, rows: Codes | None = None, series: Any = None) -> None:
        """Rows (by default the tested ones), coloured by `series` or group. Many are thinned, keeping the extremes."""
        sample, rows = self.fit.sample, self.residuals.rows if rows is None else rows
        drawn = np.arange(len(x))
        if len(x) > MOST_POINTS:
            ends = [np.argsort(values)[np.r_[:EXTREMES, -EXTREMES:0]] for values in (x, y)]
            drawn = np.unique(np.r_[np.random.default_rng(0).choice(len(x), MOST_POINTS, replace=False), *ends])
            canvas.note("The points are a sample of the rows, with the most extreme ones added.")
        labels = np.array([str(label) for label in sample.labels(rows[drawn]).tolist()], dtype=object)
        columns = {"x": x[drawn], "y": y[drawn], "label": labels}
        if series is None and sample.spec.group is not None and canvas.colours == group_colours(sample):
            series = np.array(group_names(sample), dtype=object)[sample.data.group[rows]]
        columns |= {} if series is None else {"series": series[drawn]}
        size, opacity = (float(np.interp(np.log10(len(drawn)), [1.5, 3.2], ends)) for ends in ([42, 12], [0.75, 0.4]))
        tips = {"label": "row", "x": canvas.axes.x.title, "y": canvas.axes.y.title}
        style: Spec = {"size": size * self.theme.zoom**1.5, "opacity": opacity, "color": self.theme.point}
        canvas.add("points", "point", columns, tips, filled=True, **style)

    def level(self, canvas: Canvas, y: Any, dashed: bool = False) -> None:
        canvas.add("level", "level", {"y": y}, color=self.theme.muted, strokeDash=[4, 4] if dashed else [1, 0])

    def line(self, canvas: Canvas, x: Array, y: Array, **style: Any) -> None:
        colour = self.theme.ink if canvas.colours else PALETTE[0]
        usual: Spec = {"color": colour, "strokeWidth": 2.2 * self.theme.zoom}
        canvas.add("line", "line", {"x": x, "y": canvas.axes.y.contain(y), "part": 0}, **usual | style)

    def average(self, canvas: Canvas, x: Array, y: Array, **style: Any) -> None:
        """The mean of y in slices of x that hold equal numbers of rows."""
        slices = int(np.clip(len(x) ** 0.5 / 1.3, 2, MOST_SLICES))
        if len(x) >= 2 * LEAST_PER_SLICE:
            edges = np.unique(np.quantile(x, np.arange(1, slices) / slices, method="higher"))
            means = pd.DataFrame({"x": x, "y": y}).groupby(np.searchsorted(edges, x, side="right")).mean()
            self.line(canvas, means["x"].to_numpy(), means["y"].to_numpy(), **style)
            canvas.note("The heavy line joins the averages of neighbouring rows.")

    def spec(self, panels: list[Canvas], description: str) -> Spec:
        if len(panels) == 1:
            return panels[0].spec(description)
        datasets: Spec = {}
        views, size = [], self.theme.font_size
        for place, panel in enumerate(panels):
            datasets |= {f"{name}_{place}": rows for name, rows in panel.datasets.items()}
            layers = [layer | {"data": {"name": f"{layer['data']['name']}_{place}"}} for layer in panel.layers]
            views.append({"width": panel.size[0] - 6 * size, "height": panel.size[1] - 4 * size, "layer": layers})
        notes = list(dict.fromkeys(note for panel in panels for note in panel.notes))
        is_shared = all(panel.colours == panels[0].colours for panel in panels)
        view = {
            "concat": views,
            "columns": 2,
            "resolve": {"scale": {"color": "shared" if is_shared else "independent"}},
        }
        return whole(view, datasets, self.theme, description, notes)
