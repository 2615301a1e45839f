"""Delivers the requests that change things: once each, and in order."""

from collections import deque
from dataclasses import dataclass
from itertools import islice

from seamflow_hdl.udp_protocol import Operation

from .exchange import WORD_MASK, Exchange, Reply

FEWEST_UNDER_WAY, MOST_UNDER_WAY = 4, 128
"""The limits of the window. At a gigabit a second, 128 datagrams last 1.5 ms."""
SLOW_ROUND_TRIP = 0.1
"""Seconds. A board that takes longer, as the emulator does, would seem silent behind a large window."""


@dataclass(slots=True)
class Message:
    operation: Operation
    register: int = 0
    value: int = 0
    pixels: bytes = b""


class OrderedSender:
    """The board takes only the next number, so after a loss everything from there is sent again.

    The window of messages under way grows by one for each eight that arrive, and halves at each loss.
    """

    def __init__(self, exchange: Exchange) -> None:
        self._exchange = exchange
        exchange.on_any_reply = self._acknowledge
        self.unsent: deque[Message] = deque()
        """Add to this at either end. A message gets its number when it is first sent."""
        self._numbered: deque[Message] = deque()
        """Those that have been sent, and that the board has not taken. The first has the number `_taken`."""
        self._taken = 0
        self._tags: deque[int] = deque()
        """The tags of as many of those as are under way."""
        self._window = float(FEWEST_UNDER_WAY)

    @property
    def finished(self) -> bool:
        return not self.unsent and not self._numbered

    def send(self) -> None:
        """Fill the window. Video asks for a reply four times in a window, and at the end of what there is."""
        numbered, tags, window = self._numbered, self._tags, int(self._window)
        room = window - len(numbered)
        numbered.extend(self.unsent.popleft() for _ in range(min(room, len(self.unsent))))

        exchange, reply_interval = self._exchange, window // 4
        last_number = None if self.unsent else self._taken + len(numbered) - 1
        due = islice(numbered, len(tags), window)
        for number, message in enumerate(due, start=self._taken + len(tags)):
            value = message.value
            if message.pixels:
                value = number == last_number or number % reply_interval == 0
            exchange.tell(message.operation, number & WORD_MASK, value, message.register, message.pixels)
            tags.append(exchange.tag)

    def _acknowledge(self, tag: int, reply: Reply) -> None:
        if newly_taken := reply.next_number - self._taken & WORD_MASK:
            if newly_taken > len(self._numbered):
                return  # An old reply, which others have overtaken.
            self._advance(newly_taken)
        # The board has got as far as `tag`, yet still lacks a message that was sent no later.
        if self._tags and self._tags[0] <= tag:
            self._tags.clear()
            self._window = max(self._window / 2, FEWEST_UNDER_WAY)

    def _advance(self, count: int) -> None:
        for _ in range(count):
            self._numbered.popleft()
            if self._tags:
                self._tags.popleft()
        self._taken += count
        if self._exchange.round_trip < SLOW_ROUND_TRIP:
            self._window = min(self._window + count / 8, MOST_UNDER_WAY)
        else:
            self._window = FEWEST_UNDER_WAY
