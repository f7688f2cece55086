"""The trend under the cycle, the periodogram and the folded cycle."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from curvewise import plugin
from curvewise_plugins.periodic import calendar
from curvewise_plugins.periodic.reading import Reading
from curvewise_plugins.periodic.search import frequency_limits

MOST_PERIODS, MOST_DOTS = 1_200, 2_000
# Single yes/no rows show nothing on the log-odds scale, so non-normal rows are averaged in this many bins.
PHASE_BINS = 28
ROWS, CURVE = "#8a94a6", "#d9662b"
SCALES = {"binomial": "log-odds of ", "poisson": "log of ", "gamma": "log of "}


def of(fit: plugin.GroupFit) -> Iterator[plugin.Mark | plugin.Panel]:
    reading = Reading(fit)
    if reading.survey.cycle.trend:
        x = np.linspace(*fit.x_range, 100)
        yield plugin.Line(x, fit.whole.scale.mean(reading.trend_at(x)), "trend")
    caption = "Every cycle laid over the others, with the trend taken out. The line is the fitted cycle."
    yield plugin.Panel("Folded cycle", lambda: folded(reading), caption)
    try:
        frequency_limits(fit.data)
    except plugin.NotApplicable:
        return
    caption = (
        "How much of the variation about the trend a plain wave of each period explains. A real cycle stands well "
        "above the rest. The dashed line marks the fitted period."
    )
    yield plugin.Panel("Periodogram", lambda: periodogram(reading), caption)


def periodogram(reading: Reading) -> Any:
    import altair as alt

    (frequencies, shares), fit = reading.survey.shares(), reading.fit
    table = pd.DataFrame({"period": 1 / frequencies, "share": shares})
    # Keeping the highest point of each narrow band loses no peak.
    table = table.loc[table.groupby(pd.cut(np.log(table.period), MOST_PERIODS), observed=True).share.idxmax()]
    unit = "days" if fit.data.x_is_date else fit.words.x_unit
    axis = (
        alt.X("period:Q", title=f"Period ({unit})" if unit else "Period").scale(type="log", nice=False).axis(grid=False)
    )
    share = alt.Y("share:Q", title="Variation explained").axis(format=".1~%")
    tips = [alt.Tooltip("period:Q", format=".5~g"), alt.Tooltip("share:Q", format=".1%")]
    line = alt.Chart(table).mark_line(strokeWidth=1.2).encode(axis, share, tooltip=tips)
    fitted = alt.Chart(pd.DataFrame({"period": [reading.period]})).mark_rule(color=CURVE, strokeDash=[4, 4])
    return fitted.encode(axis) + line


def folded(reading: Reading) -> Any:
    import altair as alt

    fit, period, rows = reading.fit, reading.period, reading.fit.data.sorted()
    named, start = calendar.named(fit), period * np.floor(fit.x_range[0] / period)
    if named:
        middle = float(np.median(rows.x))
        beginning = named.beginning(fit.words.date(middle).to_pydatetime(warn=False))
        start = middle + (beginning - fit.words.date(middle)) / pd.Timedelta(days=1)
        # Daily rows sit on the week's ticks, so begin a little early, lest Monday's be split between the two ends.
        start -= 0.5 if named.adjective == "weekly" and named.is_coarse(fit) else 0
    values = fit.curve.predict(plugin.Rows(rows.x, rows.group + fit.group, rows.covariates))
    link = plugin.LINKS.get(rows.distribution)
    residuals, weights = link.working(rows.y, rows.weights, values) if link else (rows.y - values, rows.weights)
    dots = pd.DataFrame({"place": (rows.x - start) % period, "value": reading.cycle_at(rows.x) + residuals})
    if link:
        parts = (dots.place * PHASE_BINS / period).astype(int)
        dots = dots.mul(weights, axis=0).groupby(parts).sum().div(pd.Series(weights).groupby(parts).sum(), axis=0)
    dots = dots.sample(min(len(dots), MOST_DOTS), random_state=0)
    places = np.linspace(0, period, 200)
    line = pd.DataFrame({"place": places, "value": reading.cycle_at(start + places)})
    unit = "days" if fit.data.x_is_date else fit.words.x_unit
    axis = alt.X("place:Q", title="Place in the cycle" + f" ({unit})" * bool(unit)).scale(nice=False)
    if named:
        for table in (dots, line):
            since_1970 = (fit.words.date(start).tz_localize(None) - pd.Timestamp(0)) / pd.Timedelta(days=1)
            table["place"] = (since_1970 + table.place) * 86_400_000
        ticks: Any = {"yearly": "month", "weekly": "day"}.get(named.adjective, 8)
        axis = alt.X("place:T", title=None).scale(type="utc").axis(format=named.time_format, tickCount=ticks)
    height = alt.Y("value:Q", title=f"{SCALES.get(rows.distribution, '')}{rows.y_name}, less its trend")
    points = alt.Chart(dots).mark_circle(color=ROWS, size=24, opacity=0.9 if len(dots) < 100 else 0.5)
    return points.encode(axis, height) + alt.Chart(line).mark_line(color=CURVE).encode(axis, height)
