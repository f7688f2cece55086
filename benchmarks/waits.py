"""Everything else that a user waits for. Each step is timed once, in wall time, on a comparison that is new to it."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from timing import ms, show

import curvewise as cw


def skewed(n):
    """Not the data that the solvers were tuned on: a skewed x, a log curve, fanning noise and two groups."""
    rng = np.random.default_rng(5)
    x, group = rng.lognormal(3, 1, n), rng.choice(["north", "south"], n)
    y = (20 + 4 * np.log(x) + 2 * (group == "south")) * (1 + rng.normal(0, 0.08, n))
    return pd.DataFrame({"x": x.round(3), "y": y.round(3), "region": group})


def clock(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def command(*arguments):
    return lambda: subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)


def steps(n, folder):
    data, file = skewed(n), folder / "rows.csv"
    data.to_csv(file, index=False)

    def fit(model):
        return cw.fit(data, "x", "y", model, group="region")

    def comparison():
        return cw.compare(data, "x", "y", group="region")

    def effects(smooth):
        return smooth.slope([5, 50]), smooth.inverse(30), smooth.turning_points(), smooth.predict(20, "prediction")

    yield "Read a CSV", clock(lambda: cw.read(file))
    yield "The default comparison", clock(comparison)
    for name, model, work in (
        ("Slopes, inverse, turns and a new row", "gam", effects),
        ("Profile intervals of a mechanistic curve", "nls curve=hill", lambda fitted: fitted.coefficients),
        ("Profile interval of a knot", "piecewise n_knots=1", lambda fitted: fitted.quantities),
        ("Sentences", "log", lambda fitted: fitted.interpret()),
        ("Checks", "log", lambda fitted: fitted.diagnose()),
        ("A chart", "log", lambda fitted: fitted.plot().to_dict()),
    ):
        fitted = fit(model)
        yield name, clock(lambda: work(fitted))  # noqa: B023 (called at once)
    for extension in ("html", "pptx", "png", "xlsx", "curvewise"):
        compared = comparison()
        yield f"Export .{extension}", clock(lambda: compared.export(folder / f"out.{extension}"))  # noqa: B023
    yield (
        "`curvewise compare`",
        clock(command("-m", "curvewise", "compare", file, "-x", "x", "-y", "y", "--group", "region")),
    )


def waits(sizes):
    rows = {}
    with tempfile.TemporaryDirectory() as folder:
        list(steps(100, Path(folder)))  # so that no step pays for an import
        for n in sizes:
            for name, taken in steps(n, Path(folder)):
                rows.setdefault(name, [name]).append(ms(taken))
    show("Other waits", ["Step", *(f"{n:,} rows" for n in sizes)], rows.values())
    starts = {
        "`import curvewise`": command("-c", "import curvewise"),
        "`curvewise --help`": command("-m", "curvewise", "--help"),
        "Import and a first fit": command(
            "-c", "import curvewise as cw; cw.fit(cw.example('nile'), 'year', 'volume', 'linear')"
        ),
    }
    show(
        "Start-up",
        ["Command", "Time"],
        [[name, ms(min(clock(work) for _ in range(3)))] for name, work in starts.items()],
    )
