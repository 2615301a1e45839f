"""The host's end of the serial link that `seamflow_hdl.boards.link` describes."""

import itertools
import struct
import time
from collections.abc import Iterable, Sequence

import numpy as np
import serial
from amaranth.lib import data
from numpy.typing import NDArray

from seamflow_golden.errors import SeamflowError
from seamflow_hdl.boards.link import BEAT, BLOCK_WORDS, CHECKSUM, HEAD, STATUS, Operation

ATTEMPTS = 5
PROMPT = 0.5
"""Seconds in which a board must first answer, so that a silent port soon gives an error."""
PATIENCE = 12
"""Time-outs for which the core may keep the host waiting."""
_NUMBERS = 1 << HEAD["number"].width
_BLOCK_BYTES = 4 * BLOCK_WORDS
_checksum = CHECKSUM(data_width=8).compute


class SerialLink:
    """A transport for a driver. Opening it resets the board's design.

    Once the board has answered, it gets `timeout` seconds for each reply. An emulated board needs most of that.
    """

    def __init__(self, connection: serial.Serial, timeout: float) -> None:
        self._connection = connection
        self._number = 0
        self._tags = itertools.count()  # To tell a late reply from the one that is due.
        connection.timeout = min(timeout, PROMPT)
        self.board = self._status(Operation.RESET).board
        connection.timeout = timeout

    def read(self, offset: int) -> int:
        return int.from_bytes(self._ask(Operation.READ, _argument(offset // 4, next(self._tags))), "little")

    def write(self, offset: int, value: int) -> None:
        self.write_all([(offset, value)])

    def write_all(self, writes: Iterable[tuple[int, int]]) -> None:
        """Write values to the registers at their offsets, in order, without waiting after each."""
        self._tell([(Operation.WRITE, offset // 4, value) for offset, value in writes])

    def read_memory(self, address: int, count: int) -> bytes:
        first, skipped = divmod(address, _BLOCK_BYTES)
        blocks = range(first, -(-(address + count) // _BLOCK_BYTES))
        return b"".join(self._ask(Operation.BLOCK, block, BLOCK_WORDS) for block in blocks)[skipped:][:count]

    def send(self, frame: NDArray[np.uint8]) -> None:
        beats = np.ascontiguousarray(frame).view("<u2").astype(np.uint32)
        beats[0, 0] |= 1 << BEAT["starts_frame"].offset
        beats[:, -1] |= 1 << BEAT["ends_row"].offset
        self._tell([(Operation.BEAT, 0, beat) for beat in beats.ravel().tolist()])

    def wait(self) -> None:
        deadline = self._deadline()
        while not self._status().irq:
            if time.monotonic() > deadline:
                raise SeamflowError("the board answers, but its core did not finish the frame")

    def _tell(self, requests: Sequence[tuple[Operation, int, int]]) -> None:
        """Send numbered requests in batches, each starting from the first that the board has not taken."""
        taken, deadline = 0, self._deadline()
        while batch := requests[taken : taken + _NUMBERS - 1]:
            self._connection.write(
                b"".join(
                    _request(operation, _argument(register, number), word)
                    for number, (operation, register, word) in enumerate(batch, self._number + taken)
                )
            )
            if advance := (self._status().next_number - self._number - taken) % _NUMBERS:
                taken, deadline = taken + advance, self._deadline()
            elif time.monotonic() > deadline:
                raise SeamflowError("the board answers, but its core takes no more data")
        self._number += taken

    def _status(self, operation: Operation = Operation.STATUS) -> data.Const:
        return STATUS.from_bits(
            int.from_bytes(self._ask(operation, _argument(0, next(self._tags))), "little")
            % (1 << STATUS.size)
        )

    def _ask(self, operation: Operation, argument: int, words: int = 1) -> bytes:
        connection, request, size = self._connection, _request(operation, argument, 0), 4 * words + 4
        for _ in range(ATTEMPTS):
            connection.reset_input_buffer()
            connection.write(request)
            reply = connection.read(size)
            if len(reply) == size and reply[:2] == request[:2] and _checksum(reply) == 0:
                return reply[2:-2]
            # Let the line fall silent, so that both ends start afresh.
            time.sleep(min(connection.timeout, PROMPT))
        heard = "only damaged replies" if reply else "no reply"
        raise SeamflowError(
            f"{heard} from {connection.port} in {ATTEMPTS} attempts; "
            "check the cable, and that the board holds a bitstream from `seamflow build`"
        )

    def _deadline(self) -> float:
        return time.monotonic() + PATIENCE * self._connection.timeout


def _argument(register: int, number: int) -> int:
    return register | number % _NUMBERS << HEAD["register"].width


def _request(operation: Operation, argument: int, word: int) -> bytes:
    body = struct.pack("<HI", operation | argument << HEAD["register"].offset, word)
    return body + struct.pack("<H", _checksum(body))
