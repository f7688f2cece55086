"""A random forest from scikit-learn, as a black box: it only predicts, and core bootstraps its bands on request."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from curvewise import plugin

# A tree sees at most this many rows, which keeps large tables quick.
MOST_ROWS = 5000


@dataclass(frozen=True)
class Options:
    trees: Annotated[int, plugin.Option("More trees give a smoother curve, and take longer", min=1, max=500)] = 25
    leaf_share: Annotated[float, plugin.Option("The least share of the rows in a leaf", min=0.005, max=0.5)] = 0.03


@plugin.hookimpl
def describe() -> plugin.Family:
    suits = "Any shape, when a prediction matters more than a formula."
    return plugin.Family("Random forest", suits, Options, ["covariates", "weights"])


@plugin.hookimpl
def fit(data: plugin.Data, options: Options, rng: np.random.Generator) -> plugin.Curve:
    # Imported here, because every start of Curvewise imports this module.
    from sklearn.ensemble import RandomForestRegressor

    low, high = data.x_range
    if low == high:
        raise plugin.NotApplicable("it needs more than one value of x")

    def features(rows: plugin.Rows) -> plugin.Array:
        # Trees keep only seven digits, so x is measured from its own start.
        return np.column_stack([(rows.x - low) / (high - low), rows.covariates])

    # Trees draw rows by position, so the rows need one fixed order.
    rows, drawn = data.take(np.lexsort((data.y, data.x))), min(data.n, MOST_ROWS)
    forest = RandomForestRegressor(
        options.trees,
        min_samples_leaf=max(3, round(options.leaf_share * drawn)),
        max_samples=drawn,
        random_state=int(rng.integers(2**32)),
    )
    forest.fit(features(rows), rows.y, sample_weight=rows.weights)
    return plugin.Curve(lambda new: forest.predict(features(new)))


@plugin.hookimpl
def interpret(options: Options) -> Iterator[str]:
    yield f"The curve is the average of {options.trees} decision trees. It stays level beyond the data."
