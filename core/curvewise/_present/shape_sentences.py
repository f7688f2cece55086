"""Sentences about the course of any curve: its overall change, its turns and its intercept."""

import numpy as np

from curvewise._analysis.parameters import Parameters
from curvewise._analysis.view import GroupFit

# A turn with less than this share of the rows beyond it is near the edge.
EDGE = 0.1
MOST_TURNS = 3
# A peak is only a local one when the curve goes higher elsewhere by more than this share of its range.
NEARLY_HIGHEST = 0.1
# With this many rows, the overall change is quoted between the 5th and 95th percentiles, clear of stray extremes.
TRIMMED_FROM = 100


def overall_change(view: GroupFit) -> str:
    words, (low, high) = view.words, view.x_range
    if view.data.n >= TRIMMED_FROM and len(view.distinct_x) > 20 and not view.data.x_is_date:
        inner = np.quantile(view.data.x, [0.05, 0.95], method="nearest").tolist()
        low, high = inner if 0 < inner[1] - inner[0] < 0.8 * (high - low) else (low, high)
    if period := Parameters(view.whole).period(view.group):  # whole cycles, so that the change is the trend's alone
        high = low + max((high - low) // period, 1) * period
    change = view.contrast(low, high)
    if period and abs(change.value) <= 1e-9 * np.ptp(view.data.y):
        low, high = _extremes(view, period)
        change = view.contrast(low, high)
    doubt = "" if change.excludes_zero or np.isnan(change.low) else ", which could also be no change at all"
    if words.is_time:
        return (
            f"The curve has {words.y} {words.y_change(change)} in {words.x_at(high)} than in {words.x_at(low)}{doubt}."
        )
    return (
        f"Going from {words.x_at(low)} to {words.x_at(high)} in {words.x} is associated with {words.y} being "
        f"{words.y_change(change)}{doubt}."
    )


def _extremes(view: GroupFit, period: float) -> list[float]:
    """Where a cycle with no trend is lowest and highest, in order of x."""
    low, high = view.x_range
    x = np.linspace(low, min(low + period, high), 200)
    means = view.effects.mean(x)
    return sorted([float(x[means.argmin()]), float(x[means.argmax()])])


def saturation(view: GroupFit) -> str | None:
    """A curve with as many parameters as there are x values passes through their means, whatever the true shape."""
    whole, places = view.whole, len(view.distinct_x)
    per_group = ((whole.curve.edf or 0) - len(whole.sample.terms)) / len(whole.sample.groups)
    if view.curve.smoother:  # its degrees of freedom may belong to a covariate
        per_group = 0
    if places > (3 if view.curve.shape == "curved" else 2) and per_group < places - 0.5:
        return None
    if per_group < places - 0.5:
        return f"With only {places} values of {view.words.x}, the data cannot show the shape between them."
    return (
        f"With only {places} values of {view.words.x}, the curve just reproduces the means and cannot show the shape."
    )


def turns(view: GroupFit) -> tuple[list[str], list[str]]:
    """Sentences for the curve's clear top and bottom; and for its lesser turns, and those that are in doubt."""
    if view.curve.period or view.curve.shape != "curved":
        return [], []
    words, heights = view.words, view.effects.mean(view.effects.grid())
    slack = NEARLY_HIGHEST * np.ptp(heights)
    main, local, unclear = [], [], []
    for kind, x in view.turning_points:
        name = "peak" if kind == "maximum" else "low point"
        if not view.is_supported(x.value):
            if view.curve.formula and not view.curve.smoother and len(view.turning_points) == 1:
                unclear.append(f"The formula turns {words.where(x)}, but in a gap in the data, so no row shows that.")
            continue
        edge = ", near the edge of the data" * _is_near_edge(view, x.value)
        if (kind, x) in view.clear_turning_points:
            height = view.predict([x.value])[0].value
            said = f"{name} of {words.y_at(height)} {words.where(x)}{edge}."
            if (heights.max() - height if kind == "maximum" else height - heights.min()) <= slack:
                main.append(f"The curve has a {said}")
            else:
                local.append(f"Along the way, the curve has a local {said}")
        elif not view.curve.smoother and not view.whole.is_black_box:
            unclear.append(
                f"The curve has a {name} {words.where(x)}{edge}, but "
                f"there is no clear evidence that {words.y} really turns there."
            )
    if (clear := len(main) + len(local)) > MOST_TURNS:
        main, local = [f"The curve clearly changes direction {clear} times."], []
    return main, local + unclear[:MOST_TURNS]


def _is_near_edge(view: GroupFit, x: float) -> bool:
    """Few rows lie beyond it, or few more and little of the range. Skewed x crowds most of its rows near one end."""
    rows, along = float(np.mean(view.data.x < x)), (x - view.x_range[0]) / float(np.ptp(view.x_range))
    return any(share <= (2 * EDGE if room <= EDGE else EDGE) for share, room in ((rows, along), (1 - rows, 1 - along)))


def intercept_meaning(view: GroupFit) -> list[str]:
    words, whole = view.words, view.whole
    if view.group or view.curve.shape == "flat" or all(each.term != "intercept" for each in view.curve.coefficients):
        return []
    # A log of x vanishes at 1, and not at 0.
    places = np.array([0.0, 1.0])
    with np.errstate(all="ignore"):
        heights = view.curve.predict(whole.sample.rows_at(places, 0))
    matches = np.isclose(heights, view.coefficient("intercept").value, rtol=1e-6, atol=1e-9 * np.ptp(whole.values))
    if not matches.any():
        return []
    x, (low, high) = float(places[matches][0]), view.x_range
    if not low <= x <= high:
        place = f"{words.x} at {words.x_at(x)}"
        return [f"The intercept has no meaning of its own here: it is for {place}, outside the data."]
    height = f"{words.start(words.where(x))}, {words.y} is {words.y_at(view.predict([x])[0])}"
    if whole.sample.terms:
        return [f"{height}. The intercept differs from this, since it also puts the covariates at zero."]
    on_own_scale = view.curve.response is None and view.data.distribution == "normal"
    return [f"{height}: that is what the intercept {'is' if on_own_scale else 'gives, on the scale of the model'}."]
