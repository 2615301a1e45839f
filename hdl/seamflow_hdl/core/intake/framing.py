"""Checks the video's framing, and queues the pixels of good frames."""

from amaranth.hdl import Cat, Module, Mux, ResetInserter, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from ...lib.control import Counter, delayed
from ...lib.streams import SLACK, Fifo, link
from ..bus.ports import video_signature
from ..sizing import BUFFER_WORDS, PAIR, QUAD, Sizing

QUEUED_QUAD = data.StructLayout({"pixels": QUAD, "starts_frame": 1, "follows": 1, "ends_frame": 1})
"""On the quad that starts a frame, `follows` says that the frame before it arrived whole."""
FAULTS = ("early_line_end", "late_line_end", "early_frame_start", "late_frame_start")


class Framing(wiring.Component):
    """Takes a pair of pixels in every clock, and queues them four at a time.

    A frame that goes wrong is cut short: nothing more is queued until the next one starts. The queue holds at
    least the widest row, which covers the time that the pyramid spends on coarser levels between rows.
    """

    def __init__(self, sizing: Sizing) -> None:
        self.sizing = sizing
        super().__init__(
            {
                "video": In(video_signature()),
                "last_column": In(sizing.column),
                "last_row": In(sizing.row),
                "running": In(1),
                "never_stall": In(1),
                "o": Out(stream.Signature(QUEUED_QUAD)),
                "in_frame": Out(1),
                # A frame was cut short because the queue was full.
                "overflowed": Out(1),
            }
            | {fault: Out(1) for fault in FAULTS}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        video = self.video
        row_quads = self.sizing.config.hardware.max_width // QUAD.length
        queue = Fifo(QUEUED_QUAD, max(BUFFER_WORDS, 1 << ceil_log2(row_quads + 2 * SLACK)))
        m.submodules.queue = ResetInserter(~self.running)(queue)
        link(m, queue.o, self.o)

        # The port's signals go straight into registers.
        taken = video.tvalid & video.tready
        valid = Signal()
        m.d.sync += video.tready.eq(self.never_stall | (self.running & queue.room))
        m.d.sync += valid.eq(taken & self.running)
        # The queue had no room when `tready` was decided for this pair.
        full = delayed(m, "full", ~queue.room, 2)
        pair = delayed(m, "pair", video.tdata)
        starts_frame = delayed(m, "starts_frame", video.tuser)
        has_tlast = delayed(m, "has_tlast", video.tlast)

        restart = (taken & video.tuser) | ~self.running
        ends_row = Counter(m, "pair", last=self.last_column[1:], step=valid, clear=restart).at_last
        rows = Counter(m, "row", last=self.last_row, step=valid & ends_row, clear=restart)
        ends_frame = ends_row & rows.at_last

        after_whole_frame = Signal()
        wanted = valid & (starts_frame | self.in_frame)
        good = wanted & (has_tlast == ends_row) & ~full
        m.d.sync += [
            self.early_line_end.eq(wanted & has_tlast & ~ends_row),
            self.late_line_end.eq(wanted & ~has_tlast & ends_row),
            self.early_frame_start.eq(valid & starts_frame & self.in_frame),
            self.late_frame_start.eq(valid & ~starts_frame & after_whole_frame),
            self.overflowed.eq(wanted & full),
        ]
        with m.If(valid | ~self.running):
            m.d.sync += self.in_frame.eq(good & ~ends_frame)
            m.d.sync += after_whole_frame.eq(good & ends_frame)

        # Two pairs make a quad. The first of them fills both halves, as a row may end before the second.
        quad = Signal(QUEUED_QUAD, reset_less=True)
        half_filled = Signal(reset_less=True)
        is_second = half_filled & ~starts_frame
        with m.If(valid):
            left_half = Mux(is_second, quad.pixels.as_value()[: PAIR.size], pair)
            m.d.sync += [quad.pixels.eq(Cat(left_half, pair)), quad.ends_frame.eq(ends_frame)]
            m.d.sync += half_filled.eq(~is_second & ~ends_row)
            with m.If(~is_second):
                m.d.sync += [quad.starts_frame.eq(starts_frame), quad.follows.eq(after_whole_frame)]
        m.d.comb += queue.push.eq(delayed(m, "quad_complete", good & (is_second | ends_row)))
        m.d.comb += queue.data.eq(quad)
        return m
