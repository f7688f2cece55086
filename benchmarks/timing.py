"""The data and the clock that the speed benchmarks share."""

import time

import numpy as np
import pandas as pd


def seconds(work, budget=1.0):
    """The least CPU time of a few runs. Work that outlasts the budget runs once."""
    times, spent = [], 0.0
    while spent < budget and len(times) < 25:
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
        spent += times[-1]
    return min(times)


def rising(n, seed=0):
    """An S-curve with a ripple, so that every family has something to find."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(1, 10, n)
    y = 2 + 6 / (1 + np.exp(-1.2 * (x - 4.5))) + 0.3 * np.sin(2 * np.pi * x / 1.3) + rng.normal(0, 0.6, n)
    return pd.DataFrame({"x": x, "y": y})


def show(title, header, rows):
    print(f"\n### {title}\n")
    for cells in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(cells) + " |", flush=True)


def ms(value):
    return f"{value * 1000:,.0f} ms" if value >= 0.01 else f"{value * 1000:.2g} ms"
