"""Delivers the requests that change things: once each, and in order."""

from collections import deque
from itertools import islice
from typing import NamedTuple

from seamflow_hdl.udp_protocol import Operation

from .exchange import WORD_MASK, Exchange, Reply

FEWEST_UNDER_WAY, MOST_UNDER_WAY = 4, 128
"""The limits of the window. At a gigabit a second, 128 datagrams last 1.5 ms."""
SLOW_ROUND_TRIP = 0.1
"""Seconds. A board that takes longer, as the emulator does, would seem silent behind a large window."""


class Message(NamedTuple):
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
        self._since_reply = 0

    @property
    def finished(self) -> bool:
        return not self.unsent and not self._numbered

    def send(self) -> None:
        """Fill the window. Video asks for a reply four times in a window, and at the end of what there is."""
        numbered, tags, window = self._numbered, self._tags, int(self._window)
        while self.unsent and len(numbered) < window:
            numbered.append(self.unsent.popleft())
        for operation, register, value, pixels in islice(numbered, len(tags), window):
            if operation is Operation.VIDEO:
                self._since_reply += 1
                is_last = not self.unsent and len(tags) + 1 == len(numbered)
                value = is_last or self._since_reply >= window // 4
                if value:
                    self._since_reply = 0
            self._exchange.tell(operation, self._taken + len(tags) & WORD_MASK, value, register, pixels)
            tags.append(self._exchange.tag)

    def _acknowledge(self, tag: int, reply: Reply) -> None:
        newly_taken = reply.next_number - self._taken & WORD_MASK
        if newly_taken > len(self._numbered):
            return  # An old reply, which others have overtaken.
        for _ in range(newly_taken):
            self._numbered.popleft()
            if self._tags:
                self._tags.popleft()
        self._taken += newly_taken
        if self._exchange.round_trip < SLOW_ROUND_TRIP:
            self._window = min(self._window + newly_taken / 8, MOST_UNDER_WAY)
        else:
            self._window = FEWEST_UNDER_WAY

        # The board has got as far as `tag`, yet still lacks a message that was sent no later.
        if self._tags and self._tags[0] <= tag:
            self._tags.clear()
            self._window = max(self._window / 2, FEWEST_UNDER_WAY)
