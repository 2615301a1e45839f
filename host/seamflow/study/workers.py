"""Where a sweep's points run, and the journal that lets an interrupted sweep resume."""

import json
import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor, ThreadPoolExecutor, as_completed
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Thread
from typing import Any

from seamflow.cli.progress import progress
from seamflow_golden.errors import SeamflowError

Task = tuple[Any, ...]
"""A function, then its arguments."""

CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Workers:
    executor: Executor
    share: Callable[[Any], Any] = lambda value: value
    """Takes a large argument of many tasks to what should be passed in its place."""


@contextmanager
def local(jobs: int | None) -> Iterator[Workers]:
    """Processes, as elaborating a design holds Python's lock. None is one for each core."""
    spawn = multiprocessing.get_context("spawn")  # a fork would inherit OpenCV's threads' locks
    executor = ThreadPoolExecutor(1) if jobs == 1 else ProcessPoolExecutor(jobs, spawn, _end_with_parent)
    try:
        yield Workers(executor)
    except BrokenExecutor:
        raise SeamflowError("a worker died, perhaps for want of memory; resume with fewer --jobs") from None
    finally:
        executor.shutdown(cancel_futures=True)


@contextmanager
def cluster(address: str) -> Iterator[Workers]:
    """A Dask cluster whose workers have the same Seamflow. They need none of the files."""
    try:
        from distributed import Client
    except ImportError:
        raise SeamflowError(
            "--scheduler needs Dask; in Seamflow's folder, run pip install '.[dask]'"
        ) from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SeamflowError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, CONNECT_SECONDS)
        except TimeoutError:
            raise SeamflowError(f"the Dask scheduler at {address} has no workers") from None
        yield Workers(
            client.get_executor(), lambda value: client.scatter([value], broadcast=True, hash=False)[0]
        )


def _end_with_parent() -> None:
    def watch() -> None:
        parent = multiprocessing.parent_process()
        assert parent
        parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C reaches every worker: end with no traceback
    Thread(target=watch, daemon=True).start()


class Journal:
    """Results by name. Each goes to a file as it arrives, and none is computed twice."""

    def __init__(self, path: Path, executor: Executor) -> None:
        self._path, self._executor = path, executor
        self.results: dict[str, Any] = {}
        for line in path.read_bytes().splitlines() if path.exists() else ():
            with suppress(ValueError):  # the line that an interruption cut short
                self.results |= json.loads(line)

    def complete(self, tasks: Mapping[str, Task], what: str) -> None:
        names = {
            self._executor.submit(*task): name for name, task in tasks.items() if name not in self.results
        }
        with progress(as_completed(names), len(names), what) as finished:
            for future in finished:
                entry = {names[future]: future.result()}
                self.results |= entry
                with self._path.open("a") as file:
                    file.write("\n" + json.dumps(entry))
