"""Moves rectangles of a plane between memory and streams.

A burst is asked for only once its buffer has the space, or the data, for all of it. So no channel ever
holds up the bus, and none can block another.
"""

from amaranth.hdl import Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from .sizing import Sizing
from .streams import Fifo, Join, Split, link
from .timing import delayed, tally

UNANSWERED_BITS = 4
"""A writer pauses with 2^4 bursts unanswered."""


def burst_signature(sizing: Sizing) -> stream.Signature:
    return stream.Signature(
        data.StructLayout({"offset": sizing.offset, "last_word": range(sizing.burst_words)})
    )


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


class Walker(wiring.Component):
    """Cuts `region` into bursts. Each spends a credit for every word, and `credit` earns one."""

    def __init__(self, sizing: Sizing, pixel_bytes: int, depth: int, credits: int) -> None:
        self.sizing, self.depth, self.credits = sizing, depth, credits
        super().__init__(
            {
                "region": In(sizing.region_layout(pixel_bytes)),
                "start": In(1),
                "credit": In(1),
                "pause": In(1),
                "burst": Out(burst_signature(self.sizing)),
                "idle": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        region, burst = self.region, self.burst
        row, offset = (Signal(self.sizing.offset, name=name, reset_less=True) for name in ("row", "offset"))
        left = Signal.like(region.last_word, reset_less=True)
        last_word = Signal(range(self.sizing.burst_words), reset_less=True)
        ends_row = Signal(reset_less=True)
        to_boundary = ~offset[: len(last_word)]
        m.d.comb += [burst.payload.offset.eq(offset), burst.payload.last_word.eq(last_word)]

        # A FIFO's output registers hold two words more than its depth.
        credits = Signal(range(self.depth + 3), init=self.credits)
        spent = Signal.like(credits, init=0)
        earned = Signal()
        m.d.sync += [earned.eq(self.credit), spent.eq(0), credits.eq(credits + spent + earned)]

        next_row = Signal()
        m.d.sync += next_row.eq(burst.valid & burst.ready & ends_row)
        last_row = tally(m, "last_row", region.last_row, next_row, self.idle)
        with m.FSM():
            with m.State("IDLE"):
                m.d.comb += self.idle.eq(1)
                m.d.sync += row.eq(region.offset)
                with m.If(self.start):
                    m.next = "ROW"
            with m.State("ROW"):
                m.d.sync += [offset.eq(row), left.eq(region.last_word), row.eq(row + region.pitch)]
                m.next = "CUT"
            with m.State("CUT"):
                fits = (left[len(last_word) :] == 0) & (left[: len(last_word)] <= to_boundary)
                m.d.sync += [ends_row.eq(fits), last_word.eq(Mux(fits, left, to_boundary))]
                m.next = "SAVE"
            with m.State("SAVE"), m.If((credits > last_word) & ~self.pause):
                m.d.sync += [burst.valid.eq(1), spent.eq(-1 - last_word)]
                m.next = "ASK"
            with m.State("ASK"), m.If(burst.ready):
                m.d.sync += [burst.valid.eq(0), left.eq(left - last_word - 1)]
                m.d.sync += offset.eq((offset[len(last_word) :] + 1).shift_left(len(last_word)))
                with m.If(~ends_row):
                    m.next = "CUT"
                with m.Elif(last_row):
                    m.next = "IDLE"
                with m.Else():
                    m.next = "ROW"
        return m


class Reader(wiring.Component):
    """Streams the items of `region`: `last_item + 1` from each row, after skipping `skip` of its first word."""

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
        m.submodules.fifo = fifo = Fifo(word_bits, self.depth, self.sizing.lean)
        link(m, walker.burst, self.bus.burst)
        m.d.comb += [walker.region.eq(self.region), walker.start.eq(self.start)]
        m.d.comb += walker.credit.eq(fifo.o.valid & fifo.o.ready)
        m.d.comb += [fifo.push.eq(self.bus.arrives), fifo.data.eq(self.bus.word)]

        gear: Join | Split
        if self.item_bits >= word_bits:
            gear = Join(word_bits, self.item_bits // word_bits)
        else:
            gear = Split(self.item_bits, word_bits // self.item_bits)
            last = tally(m, "ends_row", self.last_item, self.o.valid & self.o.ready, self.clear)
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
        m.submodules.fifo = fifo = Fifo(word_bits, self.depth, self.sizing.lean)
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
