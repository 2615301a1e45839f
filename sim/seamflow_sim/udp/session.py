"""One run of frames through a board: video goes out while the core works and results come back."""

import math
from collections import deque
from typing import cast

import numpy as np
from numpy.typing import NDArray

from seamflow_golden.errors import SeamflowError
from seamflow_golden.spec.config import Config
from seamflow_hdl.core.layout import IMAGE_SLOTS
from seamflow_hdl.udp_protocol import BLOCK_BYTES, MEMORY_ADDRESS, ROW_MULTIPLE, MemoryState, Operation

from ..driver import Driver, Transport
from .download import Download
from .exchange import WORD_MASK, Exchange, Reply
from .ordered import Message, OrderedSender
from .wire import Wire

POLL_INTERVAL = 0.001
"""Seconds between asking how many results the core has finished."""
TRAINING = 10.0
"""Seconds that a board may take to train its DRAM after it is switched on."""


class Session:
    """Takes over the board and starts its core. `add` frames, and call `step` until `results` has them all.

    A result is the bytes that `layout` decodes.
    """

    def __init__(self, wire: Wire, config: Config, width: int, height: int) -> None:
        self._exchange = Exchange(wire)
        capacity = self._open(width, height)
        self._ordered = OrderedSender(self._exchange)
        # The driver only starts the core and names its errors, for which `read` and `write` are enough.
        self._driver = Driver(cast(Transport, self), config, MEMORY_ADDRESS, capacity)
        self.layout = self._driver.start(width, height)
        self._registers = self._driver.registers

        self._frames: deque[list[Message]] = deque()
        self.results: deque[bytes] = deque()
        self._frames_sent = self._results_finished = self._results_fetched = 0
        self._download: Download | None = None
        self._polls_under_way = 0
        self._next_poll = 0.0
        self._has_errors = False

    def _open(self, width: int, height: int) -> int:
        """Returns the size of the board's memory."""
        exchange, wire = self._exchange, self._exchange.wire
        deadline = wire.now() + TRAINING
        shape = (width - 1) // 2 | (height - 1) << 16
        status = exchange.ask(Operation.STATUS)
        while not exchange.opened:
            if status.memory_state == MemoryState.FAILED:
                raise SeamflowError(f"the DRAM of {wire.name} failed its test; its serial console says more")
            if wire.now() > deadline:
                raise SeamflowError(f"{wire.name} answers, but its BIOS has not finished training the DRAM")
            if status.memory_state == MemoryState.TRAINING:
                exchange.listen(0.1)
            status = exchange.open(shape, replaces=status.session)
        return status.value

    def read(self, offset: int) -> int:
        return self._exchange.ask(Operation.READ, register=offset).value

    def write(self, offset: int, value: int) -> None:
        self._ordered.unsent.append(Message(Operation.WRITE, offset, value))
        while not self._ordered.finished:
            self._ordered.send()
            self._exchange.listen()

    def add(self, frame: NDArray[np.uint8]) -> None:
        """Copy a frame into the queue. Unlike the other methods, this one may be called from any thread."""
        pixels = np.pad(frame, ((0, 0), (0, -frame.shape[1] % ROW_MULTIPLE))).tobytes()
        blocks = (pixels[start : start + BLOCK_BYTES] for start in range(0, len(pixels), BLOCK_BYTES))
        self._frames.append([Message(Operation.VIDEO, pixels=block) for block in blocks])

    @property
    def busy(self) -> bool:
        owes_results = self._results_fetched < self._frames_sent - 1
        return bool(self._frames) or not self._ordered.finished or owes_results

    def resume(self) -> None:
        """Call this before the first `step` after a time without any."""
        self._exchange.resume()

    def step(self) -> None:
        """Send what can be sent, and wait briefly for replies."""
        self._queue_frame()
        self._fetch_result()
        self._ordered.send()
        self._poll()
        self._exchange.listen(math.inf if self._polls_under_way else POLL_INTERVAL)
        if self._has_errors:
            self._driver.check_errors()

    def _queue_frame(self) -> None:
        """The board has no room to park a frame, so one goes only when the core has a slot free for it."""
        if self._frames and self._frames_sent < self._results_finished + IMAGE_SLOTS:
            self._ordered.unsent.extend(self._frames.popleft())
            self._frames_sent += 1

    def _fetch_result(self) -> None:
        if self._download and self._download.finished:
            self.results.append(self._download.contents())
            self._results_fetched += 1
            self._download = None
            command = self._registers["command"]
            release = Message(Operation.WRITE, command.offset, command.encode(release=1))
            # The core may be waiting for this, so it goes ahead of any video.
            self._ordered.unsent.appendleft(release)
        if not self._download and self._results_fetched < self._results_finished:
            # The core fills its two buffers in turn.
            address = MEMORY_ADDRESS + self.layout.results[self._results_fetched % 2]
            self._download = Download(self._exchange, address, self.layout.result_bytes)
        if self._download:
            self._download.send()

    def _poll(self) -> None:
        now = self._exchange.wire.now()
        if self._polls_under_way or now < self._next_poll:
            return
        self._next_poll = now + POLL_INTERVAL
        for register, on_reply in [("results", self._count_results), ("errors", self._note_errors)]:
            self._exchange.tell(Operation.READ, register=self._registers[register].offset)
            self._exchange.expect(on_reply, self._end_poll)
            self._polls_under_way += 1

    def _end_poll(self) -> bool:
        self._polls_under_way -= 1
        return True

    def _note_errors(self, reply: Reply) -> bool:
        self._has_errors |= reply.value != 0
        return self._end_poll()

    def _count_results(self, reply: Reply) -> bool:
        self._results_finished += reply.value - self._results_finished & WORD_MASK
        return self._end_poll()
