"""Compare the sum of squares of `piecewise` with pwlf's and with R's segmented, on seeded data with 1 to 4 knots.

Usage: python benchmarks/knots.py [DATA_SETS_FOR_EACH_COUNT]. It needs pwlf, and Rscript with segmented.
It exits with an error if either peer finds a lower sum of squares on any data set.
"""

import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pwlf

import curvewise as cw

# Sums of squares closer than this share are the same optimum.
SAME = 1e-6

SEGMENTED = """
suppressMessages(library(segmented))
rows <- read.csv(file("stdin"))
for (d in split(rows, rows$case)) {
  set.seed(1)
  sse <- NA
  invisible(capture.output(try(silent = TRUE, {
    knots <- suppressWarnings(segmented(lm(y ~ x, d), seg.Z = ~x, npsi = d$n_knots[1]))$psi[, "Est."]
    # Refit at its knots, so that the pieces really meet.
    if (length(knots)) sse <- deviance(lm(d$y ~ d$x + outer(d$x, knots, function(x, k) pmax(x - k, 0))))
  })))
  cat(sprintf("%.15g\\n", sse))
}
"""


def simulate(n_knots: int, seed: int) -> pd.DataFrame:
    """Even, uniform or skewed x, and noise from slight to enough to hide the knots. Some have a true knot too few."""
    rng = np.random.default_rng([n_knots, seed])
    n = rng.choice([40, 100, 300])
    x = [np.linspace(0, 10, n), rng.uniform(0, 10, n), rng.lognormal(1, 0.6, n)][seed % 3]
    knots = np.quantile(x, rng.uniform(0.1, 0.9, n_knots - (seed % 4 == 3)))
    signal = x + np.maximum(x[:, None] - knots, 0) @ rng.normal(0, 2, len(knots))
    y = signal + rng.normal(0, rng.choice([0.1, 0.5, 2]), n)
    return pd.DataFrame({"case": 1000 * n_knots + seed, "n_knots": n_knots, "x": x, "y": y})


def by_pwlf(rows: pd.DataFrame, n_knots: int) -> float:
    model = pwlf.PiecewiseLinFit(rows.x, rows.y, seed=1)
    model.fit(n_knots + 1)
    return float(np.sum((rows.y - model.predict(rows.x)) ** 2))


def by_segmented(cases: list[pd.DataFrame]) -> pd.Series:
    text = pd.concat(cases).to_csv(index=False)
    run = subprocess.run(["Rscript", "-e", SEGMENTED], input=text, capture_output=True, text=True, check=True)
    return pd.read_csv(io.StringIO(run.stdout), header=None)[0]


def main(each: int = 12) -> int:
    cases = [simulate(n_knots, seed) for n_knots in range(1, 5) for seed in range(each)]
    counts = [int(rows.n_knots[0]) for rows in cases]
    pairs = list(zip(cases, counts, strict=True))
    ours = [cw.fit(rows, x="x", y="y", model=cw.model("piecewise", n_knots=count)).stats.sse for rows, count in pairs]
    peers = {"pwlf": pd.Series([by_pwlf(*pair) for pair in pairs]), "segmented": by_segmented(cases)}
    worse = 0
    for name, theirs in peers.items():
        excess = theirs / ours - 1
        outcomes = {"lower": excess > SAME, "same": excess.abs() <= SAME, "higher": excess < -SAME}
        table = pd.DataFrame({**outcomes, "peer failed": excess.isna()}).groupby(counts).sum()
        table["peer's worst excess, %"] = (100 * excess.groupby(counts).max()).round(1)
        print(f"\nCurvewise's sum of squares against {name}'s\n{table.rename_axis('knots')}")
        worse += outcomes["higher"].sum()
    return int(worse > 0)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
