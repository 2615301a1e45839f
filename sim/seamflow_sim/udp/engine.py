"""Runs a session in a thread, so that the network stays busy while the caller works on frames and results."""

import queue
import threading
from collections.abc import Iterable, Iterator
from contextlib import closing

import numpy as np
from numpy.typing import NDArray

from seamflow_golden.errors import InputError
from seamflow_golden.field import Field
from seamflow_golden.spec.config import Config
from seamflow_hdl.udp_protocol import narrow

from .session import Session
from .wire import SocketWire, Wire

MOST_OWED = 4
"""Results that may be owed before the next frame is taken: one for each stage on the way, and a spare."""

Frame = NDArray[np.uint8]


def track(frames: Iterable[Frame], config: Config, url: str) -> Iterator[Field]:
    """A field for each consecutive pair, from the board at `udp://HOST:PORT`."""
    with closing(SocketWire(url)) as wire:
        yield from track_over(wire, frames, config)


def track_over(wire: Wire, frames: Iterable[Frame], config: Config) -> Iterator[Field]:
    frames = iter(frames)
    if (first := next(frames, None)) is None:
        return
    height, width = first.shape
    config.check_size(width, height)
    with closing(_Worker(Session(wire, narrow(config), width, height))) as worker:
        worker.submit(first)
        while True:
            try:
                frame = next(frames, None)
                if frame is not None and frame.shape != first.shape:
                    raise InputError(f"a frame of shape {frame.shape} follows frames of shape {first.shape}")
            except Exception:
                # The pairs before a bad frame still get their results.
                yield from worker.collect(leaving=0)
                raise
            if frame is None:
                break
            worker.submit(frame)
            yield from worker.collect(leaving=MOST_OWED)
        yield from worker.collect(leaving=0)


class _Worker:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._owed = -1
        self._wake = threading.Event()
        self._closing = False
        self._results: queue.SimpleQueue[bytes | Exception] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._run, name="seamflow-udp", daemon=True)
        self._thread.start()

    def submit(self, frame: Frame) -> None:
        self._session.add(frame)
        self._owed += 1
        self._wake.set()

    def collect(self, leaving: int) -> Iterator[Field]:
        """The results that are there, and as many more as it takes to leave only `leaving` owed."""
        while self._owed > leaving or not self._results.empty():
            result = self._results.get()
            if isinstance(result, Exception):
                raise result
            self._owed -= 1
            yield self._session.layout.decode(result)

    def close(self) -> None:
        self._closing = True
        self._wake.set()
        self._thread.join()

    def _run(self) -> None:
        session = self._session
        try:
            while self._wake.wait() and not self._closing:
                self._wake.clear()
                session.resume()
                while session.busy and not self._closing:
                    session.step()
                    while session.results:
                        self._results.put(session.results.popleft())
                if self._closing:
                    return
        except Exception as error:
            self._results.put(error)
