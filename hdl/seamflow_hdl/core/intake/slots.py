"""Decides where each frame is stored, and whether there is a place for it at all."""

from amaranth.hdl import Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from ...lib.control import delayed, tally
from ...lib.streams import Fifo, link
from ..layout import IMAGE_SLOTS, SPARE_SLOTS
from ..sizing import Sizing

ALL_SLOTS = IMAGE_SLOTS + SPARE_SLOTS


def frame_layout(sizing: Sizing) -> data.StructLayout:
    """A frame whose pyramid is in memory at `image`. If it `follows` the one before, the two give a result."""
    return data.StructLayout({"image": sizing.offset, "follows": 1})


class Slots(wiring.Component):
    """Uses the slots for pyramids as a ring, and queues the stored frames for the sequencer.

    A frame stays in the queue until the sequencer has finished the result that ends on it. It then keeps its
    slot for one more result, so the slots in use are always one more than the frames in the queue.

    The spare slots are for a camera that is faster than the core. A result needs two consecutive frames, so
    after a dropped frame two must arrive before the engine has new work. With the spares, they arrive while
    it is still busy. A source that can be stalled loses nothing, and would only see its results come later. It
    gets one spare, and only while the `bus_is_light`, so that storing its frame uses time that would be lost.
    """

    def __init__(self, sizing: Sizing) -> None:
        self.sizing = sizing
        super().__init__(
            {
                "geometry": In(sizing.geometry_layout),
                "running": In(1),
                "dropping": In(1),
                "bus_is_light": In(1),
                # Where the next frame goes.
                "image": Out(sizing.offset),
                # There is a place for a frame that follows the last one; and for one that comes after a gap.
                "may_continue": Out(1),
                "may_resume": Out(1),
                # The frame at `image` is complete. The outputs take three clocks to move on.
                "stored": In(1),
                "follows": In(1),
                "frames": Out(stream.Signature(frame_layout(sizing))),
                "empty": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        geometry = self.geometry
        m.submodules.queue = queue = Fifo(frame_layout(self.sizing), 1 << ceil_log2(ALL_SLOTS - 1))
        m.d.comb += [queue.push.eq(self.stored), queue.data.image.eq(self.image)]
        m.d.comb += queue.data.follows.eq(self.follows)
        link(m, queue.o, self.frames)

        slot = Signal(range(ALL_SLOTS))
        last_slot = Mux(geometry.has_spares, ALL_SLOTS - 1, IMAGE_SLOTS - 1)
        with m.If(~self.running | (self.stored & (slot == last_slot))):
            m.d.sync += [slot.eq(0), self.image.eq(geometry.images)]
        with m.Elif(self.stored):
            m.d.sync += [slot.eq(slot + 1), self.image.eq(self.image + geometry.pyramid_words)]

        in_use = Signal(range(ALL_SLOTS + 1), init=1)
        freed = self.frames.valid & self.frames.ready
        tally(m, in_use, up=self.stored, down=freed)

        # A lone frame is of no use, so after a gap the core waits until there are places for two.
        with_spares = geometry.has_spares & self.dropping
        one_spare = delayed(m, "one_spare", geometry.has_spares & self.bus_is_light)
        m.d.sync += [
            self.may_continue.eq(in_use < Mux(with_spares, ALL_SLOTS, IMAGE_SLOTS + one_spare)),
            self.may_resume.eq(in_use < Mux(with_spares, ALL_SLOTS - 1, IMAGE_SLOTS)),
            self.empty.eq((in_use == 1) & ~self.stored),
        ]
        return m
