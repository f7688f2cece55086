"""How badly a curve fits, and the choice among several by BIC."""

from collections.abc import Callable, Iterable
from typing import TypeVar

import numpy as np

from curvewise._contract.curve import Curve
from curvewise._contract.data import Data
from curvewise._contract.errors import NotApplicable
from curvewise._numerics.links import LINKS
from curvewise._numerics.summary import real_rows, transformed

Choice = TypeVar("Choice")


def lack_of_fit(data: Data, curve: Curve) -> float:
    """The weighted sum of squares on the model's scale or, for a non-normal y, the deviance up to a constant."""
    if curve.response:
        data = transformed(data, curve.response)
    values = curve.predict(data)
    if data.distribution == "normal":
        return data.sse(data.y - values)
    return float(data.weights @ LINKS[data.distribution].loss(data.y, values))


def best_by_bic(data: Data, fit: Callable[[Choice], Curve], choices: Iterable[Choice]) -> Choice:
    """The choice whose curve has the lowest BIC, among those that apply and leave two degrees of freedom."""
    scores, refusal = {}, NotApplicable("there are too few rows")
    # Below this a sum of squares is rounding, and the simpler of two exact fits should win.
    floor = 1e-20 * data.sse(data.y - data.y_mean)
    for choice in choices:
        try:
            curve = fit(choice)
        except NotApplicable as error:
            refusal = error
            continue
        if curve.edf is not None and data.n - curve.edf >= 2:
            scores[choice] = _misfit(data, curve, floor) + curve.edf * np.log(data.n) + curve.search_cost
    if not scores:
        raise refusal
    return min(scores, key=scores.__getitem__)


def _misfit(data: Data, curve: Curve, floor: float) -> float:
    """Minus twice the log-likelihood, up to a constant."""
    loss = lack_of_fit(data, curve)
    if data.distribution == "gamma":
        rows = real_rows(data)
        loss -= 2 * float(rows.weights @ (1 + np.log(rows.y)))
    elif data.distribution != "normal":
        return loss
    return data.n * float(np.log(max(loss, floor, 1e-300)))
