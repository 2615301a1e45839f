"""Working on several pairs at once, on threads. The kernels, the decoders and the encoders release the GIL."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

MOST_THREADS = 4
"""Each pair in hand costs memory, and the work within a pair can use further cores."""


def usual_threads() -> int:
    return min(os.process_cpu_count() or 1, MOST_THREADS)


def overlapped[Item, Outcome](
    function: Callable[[Item], Outcome], items: Iterable[Item], threads: int
) -> Iterator[Outcome]:
    """`map(function, items)`, with the function running on `threads` threads, or on this one if that is 0.

    Items are drawn on the caller's thread, at most `threads` + 1 ahead. One thread takes them strictly in order.
    If drawing an item fails or is interrupted, the outcomes of the items before it still come first.
    """
    if not threads:
        yield from map(function, items)
        return
    pool = ThreadPoolExecutor(threads, "seamflow")
    pending: deque[Future[Outcome]] = deque()
    remaining = iter(items)
    try:
        while True:
            try:
                item = next(remaining)
            except (Exception, KeyboardInterrupt) as ending:
                while pending:
                    yield pending.popleft().result()
                if isinstance(ending, StopIteration):
                    return
                raise
            pending.append(pool.submit(function, item))
            while pending and (len(pending) > threads or pending[0].done()):
                yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
