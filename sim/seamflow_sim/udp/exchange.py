"""Requests and their replies: who is still owed one, and whose has been lost."""

import math
import secrets
import zlib
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from seamflow_golden.errors import SeamflowError
from seamflow_hdl.udp_protocol import CHECKSUM, REPLY, REQUEST, VERSION, Operation

from .wire import Wire

SILENCE = 4.0
"""Seconds without any reply, after which the board is given up."""
LEAST_PATIENCE, MOST_PATIENCE = 0.002, 0.5
"""Seconds of quiet before the host asks for the status. It waits two round trips, and then twice as long each time."""
REPLIES_AT_ONCE = 32
"""Replies that `listen` deals with before its caller gets to send again."""
WORD_MASK = 0xFFFF_FFFF
_SHORTEST_REPLY = REPLY.size + CHECKSUM.size
_BLOCK = slice(REPLY.size, -CHECKSUM.size)
_SOUND = 0x2144DF1C
"""The CRC-32 of any message that ends with its own."""


@dataclass(slots=True)
class Reply:
    memory_state: int
    session: int
    next_number: int
    value: int
    block: bytes


@dataclass(slots=True)
class _Awaited:
    tag: int
    sent_at: float
    on_reply: Callable[[Reply], bool]
    on_loss: Callable[[], object]


class Exchange:
    """The board replies in order. So when a later request is answered, an earlier one never will be.

    No timer sends anything again, which would swamp a slow board such as the emulator. When the line goes
    quiet the host only asks for the status, and the reply to that shows what was lost.
    """

    def __init__(self, wire: Wire) -> None:
        self.wire = wire
        self.session = 1 + secrets.randbelow(WORD_MASK)
        self.opened = False
        """Set this once the board has taken the session."""
        self.on_any_reply: Callable[[int, Reply], None] = lambda tag, reply: None
        self.tag = secrets.randbelow(WORD_MASK)
        """Of the latest request. Only its low 32 bits are sent."""
        self.round_trip = 0.0
        """Seconds that the latest request to be answered took."""
        self._first_tag = self.tag + 1
        self._awaited: deque[_Awaited] = deque()
        self.resume()

    def tell(
        self, operation: Operation, first: int = 0, second: int = 0, register: int = 0, pixels: bytes = b""
    ) -> None:
        self.tag += 1
        header = REQUEST.pack(VERSION, operation, register, self.session, self.tag & WORD_MASK, first, second)
        body = header + pixels
        self.wire.send(body + CHECKSUM.pack(zlib.crc32(body)))

    def expect(self, on_reply: Callable[[Reply], bool], on_loss: Callable[[], object]) -> None:
        """Follow up the latest request. `on_reply` returns whether that was the last reply that it wants."""
        self._awaited.append(_Awaited(self.tag, self.wire.now(), on_reply, on_loss))

    def ask(self, operation: Operation, first: int = 0, second: int = 0, register: int = 0) -> Reply:
        """Send a request as often as it takes to get its reply."""
        replies: list[Reply] = []

        def keep(reply: Reply) -> bool:
            replies.append(reply)
            return True

        def send() -> None:
            self.tell(operation, first, second, register)
            self.expect(keep, on_loss=send)

        send()
        while not replies:
            self.listen()
        return replies[0]

    def resume(self) -> None:
        """Count the board's silence from now, as after a pause in which the host asked nothing."""
        self._quiet_since = self._probed_at = self.wire.now()
        self._patience = min(max(2 * self.round_trip, LEAST_PATIENCE), MOST_PATIENCE)

    def listen(self, timeout: float = math.inf) -> None:
        """Deal with the replies that are there, or else wait for one until `timeout` or the host's patience ends."""
        timeout = min(timeout, self._patience)
        heard = False
        for _ in range(REPLIES_AT_ONCE):
            if (datagram := self.wire.receive(timeout)) is None:
                break
            heard |= self._take(datagram)
            timeout = 0
        if heard:
            self.resume()
        else:
            self._probe()

    def _probe(self) -> None:
        now = self.wire.now()
        if now > self._quiet_since + SILENCE:
            raise SeamflowError(
                f"no reply from {self.wire.name} in {SILENCE:g} seconds; check the address, the cable, "
                "and that the board holds the bitstream from `seamflow build ecpix5`"
            )
        if now >= self._probed_at + self._patience:
            self.tell(Operation.STATUS)
            self._probed_at = now
            self._patience = min(2 * self._patience, MOST_PATIENCE)

    def _take(self, datagram: bytes) -> bool:
        """Returns whether it was a sound reply to one of this exchange's requests."""
        if len(datagram) < _SHORTEST_REPLY or zlib.crc32(datagram) != _SOUND:
            return False
        version, memory_state, session, short_tag, next_number, value = REPLY.unpack_from(datagram)
        tag = self.tag - (self.tag - short_tag & WORD_MASK)
        if tag < self._first_tag:
            return False
        if version != VERSION:
            raise SeamflowError(f"{self.wire.name} comes from another version of Seamflow; build it again")
        if self.opened and session != self.session:
            raise SeamflowError(f"{self.wire.name} was reset, or another program has taken it over")
        reply = Reply(memory_state, session, next_number, value, datagram[_BLOCK])

        awaited = self._awaited
        while awaited and awaited[0].tag < tag:
            awaited.popleft().on_loss()
        if awaited and awaited[0].tag == tag and awaited[0].on_reply(reply):
            self.round_trip = self.wire.now() - awaited.popleft().sent_at
        self.on_any_reply(tag, reply)
        return True

    def open(self, shape: int, replaces: int) -> Reply:
        """Ask the board to take this session. From then on, replies to earlier requests are ignored."""
        reply = self.ask(Operation.OPEN, replaces, shape)
        if reply.session == self.session:
            self.opened = True
            self._first_tag = self.tag + 1
        return reply
