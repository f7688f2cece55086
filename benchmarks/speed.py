"""Times Curvewise and the fastest peer for each model in one run, on one thread.

    python benchmarks/speed.py [peers] [growth] [variants] [waits] [--rows N ...]

Needs the `bench` extra, and R with mgcv and segmented (Debian: r-cran-mgcv, r-cran-segmented).
"""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", RAYON_NUM_THREADS="1")

import argparse
import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
from peers import GRID, OTHER_PEERS, PEERS, fastest
from timing import ms, rising, seconds, show
from waits import waits

import curvewise as cw

FOLDS = 10
TARGETS = {200: 2, 10_000: 6, 100_000: 30, 1_000_000: 60}


def comparison(data, **keywords):
    return cw.compare(data, "x", "y", models=list(PEERS), cv=FOLDS, **keywords).table


def fit_with_band(model, data):
    return cw.fit(data, "x", "y", model, errors="classical").predict(GRID)


def peers(sizes):
    whole, single = [], {model: [f"`{model}`"] for model in PEERS | OTHER_PEERS}
    for n in sizes:
        data = rising(n)
        assert set(comparison(data).status) == {"ok"}
        # Ten fits of all the rows cost about what ten fits of nine tenths and one final fit do.
        theirs = FOLDS * sum(fastest(model, data, band=False)[1] for model in PEERS)
        ours = seconds(partial(comparison, data), 3)
        whole.append(
            [f"{n:,}", ms(theirs), ms(ours), f"{theirs / ours:.1f}×", f"{TARGETS[n]}×" if n in TARGETS else ""]
        )
        for model, cells in single.items():
            (name, theirs), ours = fastest(model, data, band=True), seconds(partial(fit_with_band, model, data), 0.5)
            cells.append(f"**{theirs / ours:.1f}×** {ms(ours)}; {name} {ms(theirs)}")
    show("Fourteen models, ten folds and the verdict", ["Rows", "Fastest peers", "Curvewise", "Ratio", "Target"], whole)
    show("One fit with a classical 200-point band", ["Model", *(f"{n:,} rows" for n in sizes)], single.values())


def growth(sizes):
    small, large = rising(sizes[-1]), rising(10 * sizes[-1])
    rows = []
    for data in (small, large):
        tracemalloc.start()
        comparison(data)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        rows.append([f"{len(data):,}", ms(seconds(partial(comparison, data), 5)), f"{peak / 1e6:,.0f} MB"])
    show("Growth", ["Rows", "Time", "Peak memory added"], rows)


def variants(sizes):
    rows = {}
    for n in sizes:
        plain, rng = rising(n), np.random.default_rng(1)
        covariates = {f"z{index}": rng.normal(size=n) for index in range(5)}
        unit = rng.integers(max(n // 20, 10), size=n)
        drift = pd.Series(rng.normal(0, 2, n)).ewm(alpha=0.2).mean()
        cases = {
            "Five covariates": (
                plain.assign(**covariates, y=plain.y + covariates["z0"]),
                {"covariates": list(covariates)},
            ),
            "Ten groups": (plain.assign(g=np.arange(n) % 10), {"group": "g"}),
            "Weights": (plain.assign(w=rng.uniform(0.5, 2, n)), {"weights": "w"}),
            "Clusters": (plain.assign(unit=unit, y=plain.y + rng.normal(0, 0.4, n)[unit]), {"cluster": "unit"}),
            "A time series": (
                plain.sort_values("x", ignore_index=True)
                .assign(x=np.linspace(1, 10, n))
                .eval("y = y + @drift", local_dict={"drift": drift}),
                {},
            ),
            "A yes/no response": (plain.assign(y=plain.y + rng.logistic(size=n) > 5), {}),
        }
        base = seconds(partial(comparison, plain), 2)
        for name, (data, keywords) in cases.items():
            rows.setdefault(name, [name]).append(f"{seconds(partial(comparison, data, **keywords), 2) / base:.1f}×")
    show("Cost against the plain comparison", ["Case", *(f"{n:,} rows" for n in sizes)], rows.values())


if __name__ == "__main__":
    parts = {part.__name__: part for part in (peers, growth, variants, waits)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(parts)} (default: all)")
    parser.add_argument("--rows", type=int, nargs="+", default=list(TARGETS))
    options = parser.parse_args()
    for name in options.parts or parts:
        parts[name](options.rows)
