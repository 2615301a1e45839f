"""Follows the log of a slow external program while it runs, and says how far it has got."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

INTERVAL = 2.0
"""Seconds between looks at the log."""


@contextmanager
def follow(log: Path, describe: Callable[[str], str], report: Callable[[str], object]) -> Iterator[None]:
    """Until the block ends, `report` hears of each change in what `describe` makes of the log's text."""
    ended = threading.Event()

    def watch() -> None:
        reported = None
        while not ended.wait(INTERVAL):
            stage = describe(log.read_text(errors="replace"))
            if stage != reported:
                report(stage)
                reported = stage

    log.touch()
    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        ended.set()
        watcher.join()
