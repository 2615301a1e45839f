"""Notices a memory that has stopped answering."""

from amaranth.hdl import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ...lib.control import Counter, delayed
from ..registers import TIMEOUT_CLOCKS
from ..sizing import BUFFER_WORDS

MOST_BURSTS = 4 * BUFFER_WORDS
"""More bursts than can ever be unanswered, which is at most one for each word of the buffers."""


class Watchdog(wiring.Component):
    """`stalled` is high once a burst is owed and nothing has `moved` for `TIMEOUT_CLOCKS`, until something does.

    AXI has no way to take a request back, so the core can only report the stall and go on waiting.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "asked": In(1),
                "read_answered": In(1),
                "write_answered": In(1),
                "moved": In(1),
                "stalled": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        change = Signal(range(-2, 2))
        owed = Signal(range(MOST_BURSTS))
        m.d.sync += change.eq(self.asked - self.read_answered - self.write_answered)
        m.d.sync += owed.eq(owed + change)

        silent = Signal()
        m.d.sync += silent.eq((owed != 0) & ~delayed(m, "has_moved", self.moved))
        silence = Counter(m, "silent_clock", first=1, last=TIMEOUT_CLOCKS, step=silent, clear=~silent)
        m.d.sync += self.stalled.eq(silent & (self.stalled | silence.at_last))
        return m
