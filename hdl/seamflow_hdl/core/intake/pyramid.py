"""Writes each frame to memory with all of its pyramid, and reads nothing back."""

from amaranth.hdl import Array, Const, Module, Mux, ResetInserter, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from ...lib.control import Counter, Settling, delayed
from ...lib.streams import Fifo, Join
from ..bus.dma import Writer, write_signature
from ..layout import IMAGE_SLOTS
from ..sizing import PAIR_BITS, Sizing
from .framing import BEAT
from .reduce import Reduce

FRAME = data.StructLayout({"slot": range(IMAGE_SLOTS), "follows": 1})
"""A pyramid that is in memory. If it `follows` the one before, the two make a pair."""


class Pyramid(wiring.Component):
    """One filter and one writer serve every level, a row at a time.

    A row that completes a row of the next level is followed at once by that row, so the whole pyramid takes
    4/3 of a clock for each pair of the frame. The next slot is written only once `frames` has been accepted.
    """

    def __init__(self, sizing: Sizing) -> None:
        self.sizing = sizing
        super().__init__(
            {
                "plan": In(sizing.plan_layout),
                "running": In(1),
                "video": In(stream.Signature(BEAT)),
                "bus": Out(write_signature(sizing)),
                "frames": Out(stream.Signature(FRAME)),
                "idle": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        sizing, plan, video = self.sizing, self.plan, self.video
        slot = self.frames.payload.slot
        m.submodules.writer = writer = Writer(sizing, 1, PAIR_BITS, depth=32)
        wiring.connect(m, writer.bus, wiring.flipped(self.bus))

        # The row in hand. A flushing row is the row of zeros that ends a level, and is not stored.
        level, next_flush = Signal(range(sizing.levels)), Signal(range(sizing.levels))
        begun, odd = Signal(sizing.levels), Signal(sizing.levels)
        flushing, closing, frame_ended = Signal(), Signal(), Signal()
        settle = Settling(m)
        last_column = (
            settle("last_column", plan.last_column >> level) if sizing.levels > 1 else plan.last_column
        )
        first_row = settle("first_row", ~begun.bit_select(level, 1))
        odd_row = settle("odd_row", odd.bit_select(level, 1) & ~flushing)
        reduces = settle("reduces", level != plan.coarsest)
        offset, advance = self._address(m, settle, writer, level, first_row)
        m.d.comb += [
            writer.region.offset.eq(offset),
            writer.region.last_word.eq(last_column[sizing.word_shift :]),
        ]

        # A row comes from the video or from the level below; or is padding, if the frame was cut short.
        from_video, from_below, padding = Signal(), Signal(), Signal()
        opening, cut_short, spoiled, intact = Signal(), Signal(), Signal(), Signal()
        below = stream.Signature(PAIR_BITS).create(path=("below",))
        room = delayed(m, "room", writer.room)
        m.d.comb += [
            video.ready.eq(from_video & room & (opening | ~video.payload.starts)),
            below.ready.eq(from_below & room),
        ]
        step = video.valid & video.ready | below.valid & below.ready | padding & room
        preparing, row_done = Signal(), Signal()
        ends_row = Counter(m, "column", last=last_column[1:], step=step, clear=preparing).at_last
        last_video_row = Counter(
            m, "video_row", last=plan.last_row, step=row_done & (level == 0), clear=self.idle
        ).at_last
        valid, ends = Signal(), delayed(m, "ends", ends_row)
        pair = video.payload.pair
        if sizing.levels > 1:
            pair = Mux(from_video, pair, Mux(from_below, below.payload, 0))
        pair = delayed(m, "pair", pair)
        m.d.sync += [valid.eq(step), row_done.eq(0), writer.start.eq(0)]
        m.d.comb += [writer.push.eq(valid & ~flushing), writer.item.eq(pair), writer.last.eq(ends)]
        with m.If(video.valid & video.ready):
            m.d.sync += opening.eq(0)
        with m.If(from_video & (~self.running | video.valid & ~opening & video.payload.starts)):
            m.d.sync += [from_video.eq(0), padding.eq(1), cut_short.eq(1)]
        with m.If(step & ends_row):
            m.d.sync += [from_video.eq(0), from_below.eq(0), padding.eq(0)]
        with m.If(self.bus.failed):
            m.d.sync += spoiled.eq(1)

        filtering: Value = Const(0)
        if sizing.levels > 1:
            m.submodules.reduce = reduce = Reduce(sizing)
            m.d.comb += [
                reduce.level.eq(level),
                reduce.odd_width.eq(~last_column[0]),
                reduce.first_row.eq(first_row),
                reduce.odd_row.eq(odd_row),
                reduce.last_row.eq(closing),
                reduce.valid.eq(valid & reduces),
                reduce.pair.eq(pair),
                reduce.ends_row.eq(ends),
            ]
            self._feed_back(m, reduce, below)
            filtering = reduce.busy

        settled = settle.settled(preparing)
        with m.FSM(name="pyramid"):
            with m.State("IDLE"):
                m.d.comb += self.idle.eq(1)
                m.d.sync += [level.eq(0), next_flush.eq(0), begun.eq(0), odd.eq(0), opening.eq(1)]
                m.d.sync += [flag.eq(0) for flag in (flushing, frame_ended, cut_short, spoiled)]
                m.d.sync += self.frames.payload.follows.eq(video.payload.follows & intact)
                with m.If(video.valid & self.running):
                    m.next = "PREPARE"
            with m.State("PREPARE"):
                m.d.comb += preparing.eq(1)
                with m.If(level == 0):
                    m.d.sync += closing.eq(last_video_row)
                with m.If(settled & writer.free):
                    m.d.sync += [writer.start.eq(~flushing), padding.eq(flushing)]
                    m.d.sync += [
                        from_video.eq(~flushing & (level == 0)),
                        from_below.eq(~flushing & (level != 0)),
                    ]
                    m.next = "ROW"
            with m.State("ROW"), m.If(~(from_video | from_below | padding | valid | filtering)):
                m.d.sync += row_done.eq(1)
                m.next = "NEXT"
            with m.State("NEXT"):
                m.d.comb += advance.eq(1)
                m.d.sync += [begun.eq(begun | 1 << level), odd.eq(odd ^ 1 << level), flushing.eq(0)]
                m.d.sync += frame_ended.eq(frame_ended | closing)
                m.next = "PREPARE"
                with m.If(cut_short):
                    m.next = "FINISH"
                with m.Elif(reduces & ~odd_row & ~first_row):
                    m.d.sync += [level.eq(level + 1), closing.eq(flushing)]
                with m.Elif(~(frame_ended | closing)):
                    m.d.sync += level.eq(0)
                with m.Elif(next_flush != plan.coarsest):
                    m.d.sync += [level.eq(next_flush), next_flush.eq(next_flush + 1), flushing.eq(1)]
                with m.Else():
                    m.next = "FINISH"
            with m.State("FINISH"), m.If(writer.done):
                m.d.sync += intact.eq(0)
                with m.If(cut_short | spoiled):
                    m.next = "IDLE"
                with m.Else():
                    m.next = "OFFER"
            with m.State("OFFER"):
                m.d.comb += self.frames.valid.eq(1)
                with m.If(self.frames.ready):
                    m.d.sync += [slot.eq(Mux(slot == IMAGE_SLOTS - 1, 0, slot + 1)), intact.eq(1)]
                    m.next = "IDLE"
        return m

    def _address(
        self, m: Module, settle: Settling, writer: Writer, level: Value, first_row: Value
    ) -> tuple[Value, Signal]:
        """The row's offset, and a strobe that moves its level on to the next row."""
        sizing, plan = self.sizing, self.plan
        cursors = Array(
            Signal(sizing.offset, name=f"cursor{k}", reset_less=True) for k in range(sizing.levels)
        )
        start = plan.image[self.frames.payload.slot]
        if sizing.levels > 1:
            start = settle(
                "start", settle("image", start) + settle("within", plan.level[level]), sizing.offset
            )
        offset = settle("offset", Mux(first_row, start, cursors[level]))
        after = delayed(m, "after", offset + writer.region.last_word + 1)
        advance = Signal()
        with m.If(advance):
            m.d.sync += cursors[level].eq(after)
        return offset, advance

    def _feed_back(self, m: Module, reduce: Reduce, below: stream.Interface) -> None:
        """Queue the filter's output row, to be the next input. What a broken frame leaves is cleared."""
        m.submodules.pairing = pairing = Join(8, 2)
        pairs = -(-self.sizing.config.hardware.max_width // 4)
        fifo = Fifo(PAIR_BITS, 1 << ceil_log2(pairs))
        m.submodules.feedback = ResetInserter(delayed(m, "was_idle", self.idle))(fifo)
        m.d.comb += [
            pairing.i.valid.eq(reduce.pixel_valid),
            pairing.i.payload.eq(reduce.pixel),
            pairing.last.eq(reduce.pixel_ends_row),
            pairing.o.ready.eq(1),
            fifo.push.eq(pairing.o.valid),
            fifo.data.eq(pairing.o.payload),
        ]
        wiring.connect(m, fifo.o, wiring.flipped(below))
