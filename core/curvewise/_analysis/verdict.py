"""Which model to trust, and why."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from curvewise._analysis.trial import Arena, Trial

SHORTLIST_MARGIN, CURVE_PRICE = 6, 4


@dataclass(frozen=True)
class Verdict:
    """Plain data, so that it can be saved and printed as JSON. Models are named by their labels."""

    shape: Literal["flat", "straight", "curved", "unclear"]
    direction: Literal["rises", "falls", "turns", "cycles", "none"]
    headline: str
    """One short sentence, fit for a slide's title."""
    reason: str
    recommended: str | None = None
    shortlist: tuple[str, ...] = ()
    """The models that the data cannot rule out, best first."""
    best_formula: str | None = None
    """When a smoother is recommended, the best model that has a formula."""
    disagreement: tuple[float, float] | None = None
    """The stretch of x (in days, for dates) over which the shortlist disagrees most."""
    notes: tuple[str, ...] = ()
    """Further sentences: what the formula costs, where the models disagree, and any caveat."""
    scores: Mapping[str, float] = field(default_factory=dict)
    """Each scored model's distance behind the best."""


def judge(arena: Arena, trials: Mapping[str, Trial]) -> Verdict:
    n, scores = arena.sample.data.n, {}
    fits = {label: trial.fit for label, trial in trials.items() if trial.fit}
    for label, fit in fits.items():
        if fit.curve.edf is not None and fit.curve.recommendable:
            price = fit.curve.edf * np.log(n) + fit.curve.search_cost + CURVE_PRICE * (fit.curve.shape == "curved")
            scores[label] = float(n * np.log(max(fit.stats.sse, 1e-300) / n) + price)
    if not scores:
        return Verdict("unclear", "none", "No model can be recommended.", "None of the models could be scored.")
    ranked = sorted(scores, key=scores.__getitem__)
    best, grid = fits[ranked[0]], arena.sample.grid(0)
    steps = np.diff(best.groups[0].effects.mean(grid))
    direction: Literal["rises", "falls", "turns", "none"] = (
        "none" if not steps.any() else "rises" if steps.min() >= 0 else "falls" if steps.max() <= 0 else "turns"
    )
    return Verdict(
        best.curve.shape,
        direction,
        f"The relationship looks {best.curve.shape}.",
        f"{ranked[0]} balances fit and simplicity best.",
        ranked[0],
        tuple(label for label in ranked if scores[label] - scores[ranked[0]] <= SHORTLIST_MARGIN),
        scores={label: scores[label] - scores[ranked[0]] for label in ranked},
    )
