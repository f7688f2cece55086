"""What the two simulations share: seeded replicates over several processes, and a table that knows its targets."""

import argparse
import zlib
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

Result = TypeVar("Result")


def arguments(description: str | None, replicates: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--replicates", type=int, default=replicates, help="data sets in each cell")
    parser.add_argument("--jobs", type=int, default=1, help="processes to run at once")
    parser.add_argument("--seed", type=int, default=2027)
    return parser


def generator(seed: int, cell: str, replicate: int) -> np.random.Generator:
    """Each data set has a stream of its own, so a larger run extends a smaller one, whatever the number of jobs."""
    return np.random.default_rng([seed, zlib.crc32(cell.encode()), replicate])


def run(work: Callable[[int], Result], replicates: int, jobs: int) -> list[Result]:
    with threadpool_limits(1):
        if jobs == 1:
            return [work(replicate) for replicate in range(replicates)]
        first = work(0)  # here, so that forked workers start with the families imported
    with ProcessPoolExecutor(jobs, initializer=partial(threadpool_limits, 1)) as pool:
        return [first, *pool.map(work, range(1, replicates), chunksize=5)]


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(row)} |", flush=True)
    print()


def marked(percent: float, is_met: bool) -> str:
    return f"{percent:.1f}" if is_met else f"**{percent:.1f} (miss)**"
