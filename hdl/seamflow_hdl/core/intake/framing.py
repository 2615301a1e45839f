"""Checks the video's framing, and queues the pixels of good frames."""

from amaranth.hdl import Cat, Module, ResetInserter, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from ...lib.control import Counter, delayed
from ...lib.streams import SLACK, Fifo, link
from ..bus.ports import video_signature
from ..sizing import PAIR_BITS, Sizing

BEAT = data.StructLayout({"pair": PAIR_BITS, "starts": 1, "follows": 1})
"""On the beat that `starts` a frame, `follows` says that the frame before it arrived whole."""
FAULTS = ("early_line_end", "late_line_end", "early_frame_start", "late_frame_start", "overrun")


class Intake(wiring.Component):
    """A frame that goes wrong is cut short: nothing more is queued until the next one starts.

    The queue holds the widest row, which is the longest that the pyramid keeps a camera waiting.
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
                "o": Out(stream.Signature(BEAT)),
                "in_frame": Out(1),
            }
            | {fault: Out(1) for fault in FAULTS}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        video = self.video
        fifo = Fifo(BEAT.size, 1 << ceil_log2(self.sizing.config.hardware.max_width // 2 + 2 * SLACK))
        m.submodules.fifo = ResetInserter(~self.running)(fifo)
        link(m, fifo.o, self.o)

        taken, valid, full = video.tvalid & video.tready, Signal(), Signal()
        m.d.sync += video.tready.eq(self.never_stall | self.running & fifo.room)
        m.d.sync += [valid.eq(taken & self.running), full.eq(self.never_stall & ~fifo.room)]
        pair = delayed(m, "pair", video.tdata)
        starts, ends = delayed(m, "starts", video.tuser), delayed(m, "ends", video.tlast)
        restart = taken & video.tuser | ~self.running
        ends_row = Counter(m, "column", last=self.last_column[1:], step=valid, clear=restart).at_last
        last_row = Counter(m, "row", last=self.last_row, step=valid & ends_row, clear=restart).at_last

        after_whole_frame = Signal()
        wanted = valid & (starts | self.in_frame)
        good = wanted & (ends == ends_row) & ~full
        m.d.sync += [
            self.early_line_end.eq(wanted & ends & ~ends_row),
            self.late_line_end.eq(wanted & ~ends & ends_row),
            self.early_frame_start.eq(valid & starts & self.in_frame),
            self.late_frame_start.eq(valid & ~starts & after_whole_frame),
            self.overrun.eq(wanted & full),
        ]
        with m.If(valid | ~self.running):
            m.d.sync += self.in_frame.eq(good & ~(ends_row & last_row))
            m.d.sync += after_whole_frame.eq(good & ends_row & last_row)
        m.d.comb += fifo.push.eq(delayed(m, "good", good))
        m.d.comb += fifo.data.eq(delayed(m, "beat", Cat(pair, starts, after_whole_frame)))
        return m
