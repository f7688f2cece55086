"""How long the dashboard keeps someone waiting, in a real browser: python benchmarks/dashboard.py

Each time runs from the click until the server has answered and every chart on the page is drawn. It includes the
browser driver's own delay. Needs Chromium on the PATH, and a quiet machine.
"""

import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from playwright.sync_api import sync_playwright

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from app.serving import Visitor, server

ROWS, COLUMNS, REPEATS = 100_000, 6, 5


def timed(action: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - start


def report(name: str, seconds: list[float]) -> None:
    print(f"| {name} | {statistics.median(seconds):.2f} | {max(seconds):.2f} | {len(seconds)} |", flush=True)


def on_the_example(visitor: Visitor) -> None:
    switch = visitor.page.get_by_text("Log x", exact=True)
    report("Example: switch an axis to or from log", [timed(visitor.do, switch.click) for _ in range(REPEATS)])
    models = ["Straight line", "Quadratic", "Cubic", "Log of x", "Log of y"]
    report("Example: pick another model", [timed(visitor.do, visitor.option("model", name).click) for name in models])
    pages = ["Compare", "Understand", "Data", "Shape"]
    report("Example: first visit to a page", [timed(visitor.go, name) for name in pages])
    report("Example: return to a page", [timed(visitor.go, name) for name in pages * 2])


def on_a_large_file(visitor: Visitor, folder: Path) -> None:
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(1, 10, (ROWS, COLUMNS))).add_prefix("x")
    table["y"] = 5 * np.log(table["x0"]) + table["x1"] / 2 + np.sin(table["x2"]) + rng.normal(size=ROWS)
    table.round(5).to_csv(folder / "large.csv", index=False)
    report(f"{ROWS:,} rows: upload to first result", [timed(visitor.upload, folder / "large.csv")])
    visitor.go("Compare")
    seconds = [timed(visitor.do, visitor.option("x", f"x{column}").click) for column in range(1, COLUMNS)]
    report(f"{ROWS:,} rows: a new x, to the full comparison", seconds)


def main() -> None:
    print("| Wait | Median (s) | Longest (s) | Runs |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        start = time.perf_counter()
        with server(folder) as address:
            visitor = Visitor(browser, address)
            report("From the command to the first chart", [time.perf_counter() - start])
            on_the_example(visitor)
            on_a_large_file(visitor, Path(folder))


if __name__ == "__main__":
    main()
