"""Says how far a slow external program has got, while it runs."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

INTERVAL = 2.0
"""Seconds between looks at the program's work."""


@contextmanager
def follow(describe: Callable[[], str], report: Callable[[str], object]) -> Iterator[None]:
    """Until the block ends, `report` hears of each change in what `describe` says."""
    ended = threading.Event()

    def watch() -> None:
        reported = None
        while not ended.wait(INTERVAL):
            stage = describe()
            if stage != reported:
                report(stage)
                reported = stage

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        ended.set()
        watcher.join()
