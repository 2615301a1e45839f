"""Moves rectangles of a plane between memory and streams.

A burst is asked for only once its buffer has the space, or the data, for all of it. So no channel ever
holds up the bus, and none can block another.
"""

from amaranth.hdl import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ...lib.control import Counter, delayed
from ...lib.streams import Fifo, Join, Split, link
from ..sizing import Sizing
from .walker import Walker, burst_signature

UNANSWERED_BITS = 4
"""A writer pauses with 2^4 bursts unanswered."""


def read_signature(sizing: Sizing) -> wiring.Signature:
    return wiring.Signature(
        {"burst": Out(burst_signature(sizing)), "arrives": In(1), "word": In(sizing.word_bits)}
    )


def write_signature(sizing: Sizing) -> wiring.Signature:
    return wiring.Signature(
        {
            "burst": Out(burst_signature(sizing)),
            "words": Out(stream.Signature(sizing.word_bits)),
            "answered": In(1),
            "failed": In(1),
        }
    )


class Reader(wiring.Component):
    """Streams the items of `region`: `last_item + 1` from each row, from item `skip` of its first word."""

    def __init__(self, sizing: Sizing, pixel_bytes: int, item_pixels: int, depth: int) -> None:
        self.sizing, self.pixel_bytes, self.depth = sizing, pixel_bytes, depth
        self.item_bits = 8 * pixel_bytes * item_pixels
        super().__init__(
            {
                "region": In(sizing.region_layout(pixel_bytes)),
                "skip": In(range(max(1, sizing.word_bits // self.item_bits))),
                "last_item": In(range(-(-sizing.config.hardware.max_width // item_pixels))),
                "clear": In(1),
                "start": In(1),
                "bus": Out(read_signature(sizing)),
                "o": Out(stream.Signature(self.item_bits)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        word_bits = self.sizing.word_bits
        m.submodules.walker = walker = Walker(self.sizing, self.pixel_bytes, self.depth, credits=self.depth)
        m.submodules.fifo = fifo = Fifo(word_bits, self.depth)
        link(m, walker.burst, self.bus.burst)
        m.d.comb += [walker.region.eq(self.region), walker.start.eq(self.start)]
        m.d.comb += walker.credit.eq(fifo.o.valid & fifo.o.ready)
        m.d.comb += [fifo.push.eq(self.bus.arrives), fifo.data.eq(self.bus.word)]

        gear: Join | Split
        if self.item_bits >= word_bits:
            gear = Join(word_bits, self.item_bits // word_bits)
        else:
            gear = Split(self.item_bits, word_bits // self.item_bits)
            last = Counter(
                m, "column", last=self.last_item, step=self.o.valid & self.o.ready, clear=self.clear
            ).at_last
            m.d.comb += [gear.skip.eq(self.skip), gear.last.eq(last), gear.clear.eq(self.clear)]
        m.submodules.gear = gear
        link(m, fifo.o, gear.i)
        link(m, gear.o, self.o)
        return m


class Writer(wiring.Component):
    """Stores pushed items, of at most a word each, in `region`. An item marked `last` ends a row."""

    def __init__(self, sizing: Sizing, pixel_bytes: int, item_bits: int, depth: int) -> None:
        self.sizing, self.pixel_bytes, self.depth = sizing, pixel_bytes, depth
        super().__init__(
            {
                "region": In(sizing.region_layout(pixel_bytes)),
                "start": In(1),
                "push": In(1),
                "item": In(item_bits),
                "last": In(1),
                "room": Out(1),
                # It can start on another region; and, later, the memory has answered every burst.
                "free": Out(1),
                "done": Out(1),
                "bus": Out(write_signature(sizing)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        bus, word_bits = self.bus, self.sizing.word_bits
        m.submodules.walker = walker = Walker(self.sizing, self.pixel_bytes, self.depth, credits=0)
        m.submodules.gear = gear = Join(len(self.item), word_bits // len(self.item))
        m.submodules.fifo = fifo = Fifo(word_bits, self.depth)
        m.d.comb += [gear.i.valid.eq(self.push), gear.i.payload.eq(self.item), gear.last.eq(self.last)]
        m.d.comb += [gear.o.ready.eq(1), fifo.push.eq(gear.o.valid), fifo.data.eq(gear.o.payload)]
        m.d.comb += [walker.region.eq(self.region), walker.start.eq(self.start), walker.credit.eq(fifo.push)]
        link(m, walker.burst, bus.burst)
        link(m, fifo.o, bus.words)

        unanswered = Signal(UNANSWERED_BITS + 1)
        with m.If((bus.burst.valid & bus.burst.ready) != bus.answered):
            m.d.sync += unanswered.eq(unanswered + Mux(bus.answered, -1, 1))
        m.d.comb += [
            walker.pause.eq(unanswered[-1]),
            self.room.eq(fifo.room),
            self.free.eq(delayed(m, "free", walker.idle & ~self.start)),
            self.done.eq(delayed(m, "done", walker.idle & ~self.start & (unanswered == 0))),
        ]
        return m
