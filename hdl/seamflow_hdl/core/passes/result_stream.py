"""Sends results out on AXI4-Stream."""

from amaranth.hdl import Cat, Module, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ...engine.ports import result_layout
from ...lib.control import Counter
from ...lib.streams import Fifo
from ..bus.ports import result_signature
from ..sizing import Sizing

QUEUE_DEPTH = 16
"""Enough to let `room` pass through registers on its way to the engine."""


class ResultStream(wiring.Component):
    """Queues the pairs of a result that is one strip wide, and marks its first beat and the ends of its rows.

    The core must be able to stop whether or not anyone takes the stream. So once `running` falls, the rest of
    the result is thrown away, and one last beat says that it is spoilt.
    """

    def __init__(self, sizing: Sizing) -> None:
        self.sizing = sizing
        super().__init__(
            {
                "last_row": In(sizing.row),
                "clear": In(1),
                "running": In(1),
                "spoilt": In(1),
                "push": In(1),
                "pair": In(result_layout(sizing.config)),
                "ends_row": In(1),
                "room": Out(1),
                "o": Out(result_signature(sizing)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        pair = self.pair
        parts = {"flow": pair.flow.shape(), "marks": pair.marks.shape()}
        queue = Fifo(data.StructLayout(parts | {"starts": 1, "ends_row": 1, "spoilt": 1}), QUEUE_DEPTH)
        m.submodules.queue = queue

        rows = Counter(m, "row", last=self.last_row, step=self.push & self.ends_row, clear=self.clear)
        in_result = Signal()
        with m.If(~self.running):
            m.d.sync += in_result.eq(0)
        with m.Elif(self.push):
            m.d.sync += in_result.eq(~(self.ends_row & rows.at_last))

        beat = Signal.like(queue.data, reset_less=True)
        cut_short = in_result & ~self.running
        m.d.sync += [
            queue.push.eq((self.push & self.running) | cut_short),
            beat.flow.eq(pair.flow),
            beat.marks.eq(pair.marks),
            beat.starts.eq(~in_result),
            beat.ends_row.eq(self.ends_row | cut_short),
            beat.spoilt.eq(self.spoilt | cut_short),
        ]
        m.d.comb += [queue.data.eq(beat), self.room.eq(queue.room | ~self.running)]

        front, vectors = queue.o.payload, self.sizing.streamed_layout(self.o.tdata)
        for vector, flow, mark in zip(vectors, front.flow, front.marks, strict=True):
            m.d.comb += [vector.u.eq(flow.u), vector.v.eq(flow.v), vector.mark.eq(mark)]
        m.d.comb += [
            self.o.tvalid.eq(queue.o.valid),
            self.o.tuser.eq(Cat(front.starts, front.spoilt)),
            self.o.tlast.eq(front.ends_row),
            queue.o.ready.eq(self.o.tready),
        ]
        return m
