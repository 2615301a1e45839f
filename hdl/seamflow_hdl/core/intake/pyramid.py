"""Writes each frame to memory with all of its pyramid, and reads nothing back."""

from amaranth.hdl import Module, Mux, ResetInserter, Signal, Value
from amaranth.lib import data, memory, stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from ...lib.control import Counter, delayed
from ...lib.streams import Fifo, Join, link
from ..bus.writer import Writer, write_signature
from ..sizing import BUFFER_WORDS, PAIR, QUAD, Sizing
from .framing import QUEUED_QUAD
from .reduce import REDUCE_CLOCKS, Reduce
from .slots import Slots, frame_layout

PYRAMID_WORDS = BUFFER_WORDS // 4
"""The pyramid's share of the write buffer."""
ROWS_DEPTH = 16
"""The queue of rows whose bursts have yet to be asked for."""
DRAIN_CLOCKS = REDUCE_CLOCKS + 4
"""After a frame's last quad, until the filter is empty and the writer has seen the last row."""


class Pyramid(wiring.Component):
    """One filter and one writer serve every level, a row at a time and four pixels in a clock.

    A row that completes a row of the next level is followed at once by that row. All the levels together have
    4/3 of the frame's pixels, so they take two thirds of the time in which the frame arrives at full speed.
    The rest covers the few clocks between rows. Levels finer than the grid are filtered but not stored.
    """

    def __init__(self, sizing: Sizing) -> None:
        self.sizing = sizing
        super().__init__(
            {
                "geometry": In(sizing.geometry_layout),
                "running": In(1),
                # A frame that has no slot is discarded, and not kept waiting.
                "dropping": In(1),
                # The engine's pass leaves the memory with time to spare.
                "bus_is_light": In(1),
                "video": In(stream.Signature(QUEUED_QUAD)),
                "bus": Out(write_signature(sizing)),
                # The video will soon be held up unless the writer gets the bus.
                "urgent": Out(1),
                "frames": Out(stream.Signature(frame_layout(sizing))),
                "stored": Out(1),
                "dropped": Out(1),
                "idle": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        sizing, geometry, video = self.sizing, self.geometry, self.video
        m.submodules.slots = slots = Slots(sizing)
        m.d.comb += [
            slots.geometry.eq(geometry),
            slots.running.eq(self.running),
            slots.dropping.eq(self.dropping),
            slots.bus_is_light.eq(self.bus_is_light),
            slots.stored.eq(self.stored),
        ]
        link(m, slots.frames, self.frames)

        # The row in hand. A flushing row is a row of zeros that pushes the last row of the next level out of
        # the filter. Bit n of the two masks is for level n.
        level = Signal(range(sizing.levels))
        flushing = Signal()
        is_last_row = Signal()
        levels_begun = Signal(sizing.levels)
        levels_on_odd_row = Signal(sizing.levels)
        last_column = delayed(m, "last_column", geometry.last_column >> level)
        is_first_row = delayed(m, "is_first_row", ~levels_begun.bit_select(level, 1))
        is_odd_row = delayed(m, "is_odd_row", levels_on_odd_row.bit_select(level, 1) & ~flushing)
        is_reduced = delayed(m, "is_reduced", level != geometry.coarsest)
        is_stored = delayed(m, "is_stored", (level >= geometry.finest) & ~flushing)

        # Its quads come from the video, from the filter's last output, or from nowhere. Zeros also fill up
        # the row in which a frame was cut short.
        from_video = Signal()
        from_filter = Signal()
        from_zeros = Signal()
        at_frame_start = Signal()
        cut_short = Signal()
        discarding = Signal()
        filtered = stream.Signature(QUAD.size).create(path=("filtered",))
        room = Signal()
        next_frame_waits = video.valid & video.payload.starts_frame & ~at_frame_start
        in_this_frame = at_frame_start | ~video.payload.starts_frame
        m.d.comb += video.ready.eq(in_this_frame & ((from_video & room) | discarding))
        m.d.comb += filtered.ready.eq(from_filter & room)
        step = room & (
            (from_video & video.valid & in_this_frame) | (from_filter & filtered.valid) | from_zeros
        )

        between_frames = Signal()
        preparing = Signal()
        row_over = Signal()
        quads = Counter(m, "quad", last=last_column[2:], step=step, clear=preparing)
        video_rows = Counter(
            m, "video_row", last=geometry.last_row, step=preparing & (level == 0), clear=between_frames
        )
        with m.If(video.valid & video.ready):
            m.d.sync += at_frame_start.eq(0)
        with m.If(from_video & (next_frame_waits | ~self.running)):
            m.d.sync += [from_video.eq(0), from_zeros.eq(1), cut_short.eq(1)]
        with m.If(step & quads.at_last):
            m.d.sync += [from_video.eq(0), from_filter.eq(0), from_zeros.eq(0)]

        valid = Signal()
        m.d.sync += valid.eq(step)
        ends_row = delayed(m, "ends_row", quads.at_last)
        source = Mux(from_video, video.payload.pixels, Mux(from_filter, filtered.payload, 0))
        quad = delayed(m, "quad", source)

        m.submodules.writer = writer = Writer(sizing, 1, QUAD.size, PYRAMID_WORDS)
        wiring.connect(m, writer.bus, wiring.flipped(self.bus))
        m.d.comb += [
            writer.i.valid.eq(valid & is_stored),
            writer.i.payload.eq(quad),
            writer.last.eq(ends_row),
        ]
        row_start = self._row_start(m, level, is_first_row, last_column, row_over)
        row_is_placed = delayed(m, "row_is_placed", preparing & is_stored, 2)
        rows_room = self._queue_rows(m, writer, slots.image + row_start, last_column, row_is_placed)
        m.d.sync += room.eq(writer.room & rows_room)

        if sizing.levels > 1:
            m.submodules.reduce = reduce = Reduce(sizing)
            m.d.comb += [
                reduce.row.level.eq(level),
                reduce.row.last_lane.eq(last_column[:2]),
                reduce.row.is_first.eq(is_first_row),
                reduce.row.is_odd.eq(is_odd_row),
                reduce.row.is_last.eq(is_last_row),
                reduce.valid.eq(valid & is_reduced),
                reduce.quad.eq(quad),
                reduce.ends_row.eq(ends_row),
            ]
            self._feed_back(m, reduce, filtered, clear=delayed(m, "was_between_frames", between_frames))

        # `kept_last` says that the last frame to arrive is in memory, so that this one may follow it.
        kept_last = Signal()
        spoilt = Signal()
        video_ended = Signal()
        next_to_flush = Signal(range(sizing.levels))
        draining = Signal()
        finishing = Signal()
        drain = Counter(m, "drain_clock", first=1, last=DRAIN_CLOCKS, step=draining, clear=~draining)
        m.d.sync += [self.stored.eq(0), self.dropped.eq(0), self.urgent.eq(~room | finishing)]
        m.d.comb += self.idle.eq(between_frames & slots.empty)
        with m.If(self.bus.failed):
            m.d.sync += spoilt.eq(1)

        with m.FSM(name="pyramid"):
            with m.State("BETWEEN_FRAMES"):
                m.d.comb += between_frames.eq(1)
                m.d.sync += [level.eq(0), next_to_flush.eq(0), levels_begun.eq(0), levels_on_odd_row.eq(0)]
                m.d.sync += [flag.eq(0) for flag in (flushing, video_ended, cut_short, spoilt)]
                follows = video.payload.follows & kept_last
                m.d.sync += [at_frame_start.eq(1), slots.follows.eq(follows)]
                with m.If(video.valid & self.running):
                    with m.If(Mux(follows, slots.may_continue, slots.may_resume)):
                        m.next = "LOOK_UP_ROW"
                    with m.Elif(self.dropping):
                        m.d.sync += discarding.eq(1)
                        m.next = "DISCARD"
            with m.State("DISCARD"):
                # A frame that was cut short has been reported already, so only a whole one counts here.
                reached_end = video.valid & in_this_frame & video.payload.ends_frame
                m.d.sync += [kept_last.eq(0), self.dropped.eq(reached_end)]
                with m.If(reached_end | next_frame_waits | ~self.running):
                    m.d.sync += discarding.eq(0)
                    m.next = "BETWEEN_FRAMES"
            with m.State("LOOK_UP_ROW"):
                m.next = "PREPARE_ROW"
            with m.State("PREPARE_ROW"):
                m.d.comb += preparing.eq(1)
                with m.If(level == 0):
                    m.d.sync += is_last_row.eq(video_rows.at_last)
                m.d.sync += [
                    from_video.eq(~flushing & (level == 0)),
                    from_filter.eq(~flushing & (level != 0)),
                    from_zeros.eq(flushing),
                ]
                m.next = "ROW"
            with m.State("ROW"), m.If(step & quads.at_last):
                m.next = "CHOOSE_ROW"
            with m.State("CHOOSE_ROW"):
                m.d.comb += row_over.eq(1)
                m.d.sync += levels_begun.eq(levels_begun | (1 << level))
                m.d.sync += levels_on_odd_row.eq(levels_on_odd_row ^ (1 << level))
                m.d.sync += [flushing.eq(0), video_ended.eq(video_ended | is_last_row)]
                completed_coarser_row = is_reduced & ~is_odd_row & ~is_first_row
                m.next = "LOOK_UP_ROW"
                with m.If(cut_short):
                    m.next = "DRAIN"
                with m.Elif(completed_coarser_row):
                    m.d.sync += [level.eq(level + 1), is_last_row.eq(flushing)]
                with m.Elif(~(video_ended | is_last_row)):
                    m.d.sync += level.eq(0)
                with m.Elif(next_to_flush != geometry.coarsest):
                    m.d.sync += [level.eq(next_to_flush), next_to_flush.eq(next_to_flush + 1), flushing.eq(1)]
                with m.Else():
                    m.next = "DRAIN"
            with m.State("DRAIN"):
                m.d.comb += draining.eq(1)
                with m.If(drain.at_last):
                    m.next = "AWAIT_MEMORY"
            with m.State("AWAIT_MEMORY"):
                m.d.comb += finishing.eq(1)
                with m.If(writer.done):
                    whole = ~cut_short & ~spoilt
                    m.d.sync += [self.stored.eq(whole), kept_last.eq(whole)]
                    m.next = "HAND_OVER"
            with m.State("HAND_OVER"):
                m.next = "AWAIT_SLOTS"
            with m.State("AWAIT_SLOTS"):
                m.next = "BETWEEN_FRAMES"
        return m

    def _row_start(
        self, m: Module, level: Value, is_first_row: Value, last_column: Value, row_over: Value
    ) -> Value:
        """Where the row starts in its pyramid. Each level has a cursor, which moves on when a row is over."""
        sizing = self.sizing
        m.submodules.cursors = cursors = memory.Memory(
            shape=sizing.pyramid_offset, depth=sizing.levels, init=[]
        )
        read, write = cursors.read_port(domain="comb"), cursors.write_port()
        cursor = delayed(m, "cursor", read.data)
        level_start = delayed(m, "level_start", self.geometry.level_starts[level])
        row_start = delayed(m, "row_start", Mux(is_first_row, level_start, cursor))
        next_row_start = delayed(m, "next_row_start", row_start + last_column[sizing.word_shift :] + 1)
        m.d.comb += [read.addr.eq(level), write.addr.eq(level), write.data.eq(next_row_start)]
        m.d.comb += write.en.eq(row_over)
        return row_start

    def _queue_rows(self, m: Module, writer: Writer, offset: Value, last_column: Value, push: Value) -> Value:
        """Give the writer each row as a region, so that no row waits for the last. Returns the queue's room."""
        region = writer.region
        row = data.StructLayout({"offset": region.offset.shape(), "last_word": region.last_word.shape()})
        m.submodules.rows = rows = Fifo(row, ROWS_DEPTH)
        m.d.comb += [
            rows.push.eq(push),
            rows.data.offset.eq(delayed(m, "row_offset", offset)),
            rows.data.last_word.eq(last_column[self.sizing.word_shift :]),
            region.offset.eq(rows.o.payload.offset),
            region.last_word.eq(rows.o.payload.last_word),
            writer.start.eq(rows.o.valid),
            rows.o.ready.eq(writer.all_asked),
        ]
        return rows.room

    def _feed_back(self, m: Module, reduce: Reduce, filtered: stream.Interface, clear: Value) -> None:
        """Queue the filter's output row, to be the next input. `clear` removes what a broken frame leaves."""
        gather = Join(PAIR.size, 2)
        m.submodules.gather = ResetInserter(clear)(gather)
        row_quads = -(-self.sizing.config.hardware.max_width // (2 * QUAD.length))
        queue = Fifo(QUAD.size, 1 << ceil_log2(row_quads))
        m.submodules.feedback = ResetInserter(clear)(queue)
        m.d.comb += [
            gather.i.valid.eq(reduce.pair_valid),
            gather.i.payload.eq(reduce.pair),
            gather.last.eq(reduce.pair_ends_row),
            gather.o.ready.eq(1),
            queue.push.eq(gather.o.valid),
            queue.data.eq(gather.o.payload),
        ]
        link(m, queue.o, filtered)
