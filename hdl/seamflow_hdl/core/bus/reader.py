"""Turns a rectangle of a plane in memory into a stream."""

from amaranth.hdl import Module
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ...lib.control import Counter
from ...lib.streams import Fifo, Join, Split, link
from ..sizing import Sizing
from .walker import Walker, requests_signature


def read_signature(sizing: Sizing) -> wiring.Signature:
    """A reader's side of the master. A `word` is the reader's in a clock in which it `arrives`."""
    return wiring.Signature(
        {"requests": Out(requests_signature(sizing)), "arrives": In(1), "word": In(sizing.word_bits)}
    )


class Reader(wiring.Component):
    """Reads `region` up to `depth` words ahead of `o`, in items of `item_pixels` pixels.

    Each row gives `last_item + 1` items, starting at item `skip` of its first word. `clear` must be high for
    a clock between a change of these and `start`.
    """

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
        m.submodules.buffer = buffer = Fifo(word_bits, self.depth)
        m.d.comb += [buffer.push.eq(self.bus.arrives), buffer.data.eq(self.bus.word)]

        walker = Walker(self.sizing, self.pixel_bytes, most_credits=self.depth, initial_credits=self.depth)
        m.submodules.walker = walker
        wiring.connect(m, walker.requests, wiring.flipped(self.bus.requests))
        m.d.comb += [
            walker.region.eq(self.region),
            walker.start.eq(self.start),
            walker.credit.eq(buffer.o.valid & buffer.o.ready),
        ]

        gear: Join | Split
        if self.item_bits >= word_bits:
            gear = Join(word_bits, self.item_bits // word_bits)
        else:
            gear = Split(self.item_bits, word_bits // self.item_bits)
            items = Counter(
                m, "item", last=self.last_item, step=self.o.valid & self.o.ready, clear=self.clear
            )
            m.d.comb += [gear.skip.eq(self.skip), gear.last.eq(items.at_last), gear.clear.eq(self.clear)]
        m.submodules.gear = gear
        link(m, buffer.o, gear.i)
        link(m, gear.o, self.o)
        return m
