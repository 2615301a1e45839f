"""Turns a stream into a rectangle of a plane in memory."""

from amaranth.hdl import Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ...lib.control import delayed, tally
from ...lib.streams import Join, Skid, link
from ..sizing import Sizing
from .walker import Walker, requests_signature

UNANSWERED_BITS = 5
"""A writer pauses when 2^5 of its bursts are unanswered."""
LATE_WORDS = 16
"""Words that may still reach the buffer after `room` should have fallen, as it passes through registers."""


def write_signature(sizing: Sizing) -> wiring.Signature:
    """A writer's side of the master, which keeps the writer's `words` in a buffer until their burst."""
    return wiring.Signature(
        {
            "requests": Out(requests_signature(sizing)),
            "words": Out(stream.Signature(sizing.word_bits)),
            # One of its words has left the buffer.
            "sent": In(1),
            # The memory has answered one of its bursts; and the answer was an error.
            "answered": In(1),
            "failed": In(1),
        }
    )


class Writer(wiring.Component):
    """Stores the items of `i`, of at most a word each, in `region`. An item marked `last` ends a row.

    The writer has `depth` words of the master's buffer. Items must stop soon after `room` falls; `i.ready`
    falls only for the clocks in which another writer has the buffer's port. A `patient` writer has a register
    in which a word can wait for that port, while the next word's items go on arriving.
    """

    def __init__(
        self, sizing: Sizing, pixel_bytes: int, item_bits: int, depth: int, patient: bool = False
    ) -> None:
        self.sizing, self.pixel_bytes, self.item_bits, self.depth = sizing, pixel_bytes, item_bits, depth
        self.patient = patient
        super().__init__(
            {
                # The region must hold from `start` until its last burst has been asked for.
                "region": In(sizing.region_layout(pixel_bytes)),
                "start": In(1),
                "all_asked": Out(1),
                "i": In(stream.Signature(item_bits)),
                "last": In(1),
                "room": Out(1),
                # It has no region, and the memory has answered every burst.
                "done": Out(1),
                "bus": Out(write_signature(sizing)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        bus = self.bus
        m.submodules.gear = gear = Join(self.item_bits, self.sizing.word_bits // self.item_bits)
        link(m, self.i, gear.i)
        m.d.comb += gear.last.eq(self.last)
        if self.patient:
            m.submodules.waiting_word = waiting_word = Skid(self.sizing.word_bits, places=1)
            link(m, gear.o, waiting_word.i)
            link(m, waiting_word.o, bus.words)
        else:
            link(m, gear.o, bus.words)

        buffered = Signal()
        level = Signal(range(self.depth + 1))
        m.d.sync += buffered.eq(bus.words.valid & bus.words.ready)
        tally(m, level, up=buffered, down=bus.sent)
        m.d.sync += self.room.eq(level < self.depth - LATE_WORDS)

        unanswered = Signal(UNANSWERED_BITS + 1)
        asked = bus.requests.burst.valid & bus.requests.burst.ready
        tally(m, unanswered, up=asked, down=bus.answered)

        walker = Walker(self.sizing, self.pixel_bytes, most_credits=self.depth, initial_credits=0)
        m.submodules.walker = walker
        wiring.connect(m, walker.requests, wiring.flipped(bus.requests))
        m.d.comb += [
            walker.region.eq(self.region),
            walker.start.eq(self.start),
            walker.credit.eq(buffered),
            walker.pause.eq(unanswered[-1]),
            self.all_asked.eq(walker.finished),
            self.done.eq(delayed(m, "all_answered", walker.idle & ~self.start & (unanswered == 0))),
        ]
        return m
