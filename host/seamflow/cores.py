"""Share work among the processor's cores.

The work is done by compiled loops and by OpenCV, which release Python's lock, so threads are enough.
There are as many as OpenCV has, and `cv2.setNumThreads` sets both.
"""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from itertools import pairwise
from typing import Any

import cv2

LEAST_BAND = 12_000
"""Pixels. A smaller band is done sooner than another thread wakes up."""


def together[Outcome](tasks: Sequence[Callable[[], Outcome]]) -> list[Outcome]:
    """Run the tasks at the same time, and return what each returns.

    The caller runs every task that no helper has started. So it never waits for a queue, and any number
    of threads may call this at once, even from within a task.
    """
    helpers = cv2.getNumThreads() - 1
    if helpers < 1 or len(tasks) < 2:
        return [task() for task in tasks]
    pool = _pool(os.getpid(), helpers)
    futures = [pool.submit(task) for task in tasks[:-1]]
    outcomes = {len(futures): tasks[-1]()}
    for index in reversed(range(len(futures))):
        if futures[index].cancel():
            outcomes[index] = tasks[index]()
    return [outcomes[index] if index in outcomes else futures[index].result() for index in range(len(tasks))]


def in_bands(
    work: Callable[..., None], shape: tuple[int, ...], *arguments: Any, most_rows: int | None = None
) -> None:
    """Call `work(top, bottom, *arguments)` for bands of rows that cover a plane of this shape.

    `work` writes rows `top` to `bottom` of its output, and must give a row the same values in any band.
    Then the result does not depend on the number of threads. `top` is always even. `most_rows` keeps
    the bands short enough for their scratch planes to stay in the cache.
    """
    height, width = shape
    threads = max(1, min(cv2.getNumThreads(), height * width // LEAST_BAND))
    bands_each = -(-height // (threads * (most_rows or height)))
    count = threads * bands_each
    edges = sorted({height * band // count // 2 * 2 for band in range(count)} | {height})
    bands = [partial(work, top, bottom, *arguments) for top, bottom in pairwise(edges)]
    together(bands)


@cache
def _pool(process: int, helpers: int) -> ThreadPoolExecutor:
    """One pool for each process, because threads do not survive a fork."""
    return ThreadPoolExecutor(helpers, "seamflow")
