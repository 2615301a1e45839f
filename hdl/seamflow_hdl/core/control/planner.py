"""Starts and stops the core, and lays out its memory as `Layout` does, by adding alone."""

from amaranth.hdl import Cat, Const, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from seamflow_golden.spec.config import SMALLEST_FRAME, SMALLEST_LEVEL

from ...lib.control import Counter, Settling, delayed
from ..layout import IMAGE_SLOTS, PAGE_BITS
from ..sizing import Sizing


class Planner(wiring.Component):
    """Takes about two clocks for each row of the frame, once, when `enable` rises."""

    def __init__(self, sizing: Sizing) -> None:
        self.sizing = sizing
        super().__init__(
            {
                "enable": In(1),
                "width": In(16),
                "height": In(16),
                "page": In(sizing.page),
                "pages": In(sizing.page.width + 1),
                # Nothing is using the plan or the memory.
                "quiet": In(1),
                "plan": Out(sizing.plan_layout),
                "starting": Out(1),
                "running": Out(1),
                "refused": Out(1),
                "stopped": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        sizing, hardware = self.sizing, self.sizing.config.hardware
        settle = Settling(m)

        def register(name: str, shape: object) -> Signal:
            return Signal(shape, name=name, reset_less=True)

        page, level = Signal(sizing.page), register("level", range(sizing.levels))
        last_column, last_row = register("last_column", sizing.column), register("last_row", sizing.row)
        narrow_enough, short_enough = register("narrow_enough", 1), register("short_enough", 1)
        columns = settle("columns", last_column >> level) if sizing.levels > 1 else last_column
        rows = settle("rows", last_row >> level) if sizing.levels > 1 else last_row
        pitch = settle("pitch", columns[sizing.word_shift :] + 1)
        smallest = 2 * SMALLEST_LEVEL - 2
        halves = settle("halves", (columns >= smallest) & (rows >= smallest) & (level != sizing.levels - 1))

        # Each level's start follows the running total until the levels before it have been counted.
        total = register("total", sizing.pyramid_offset)
        starts: list[Value] = [Const(0, total.shape())]
        for index in range(1, sizing.levels):
            starts.append(register(f"start{index}", total.shape()))
            with m.If(level < index):
                m.d.sync += starts[index].eq(total)
        ends = [*starts[1:], total, total]

        to_records = exact_log2(sizing.record.size)
        flow_words = ends[0].shift_left(to_records)
        result_words = flow_words + (0 if sizing.record.holds_mark else ends[0])
        results = [Const(0, sizing.offset), settle("result1", result_words, sizing.offset)]
        marks = [settle(f"marks{slot}", at + flow_words, sizing.offset) for slot, at in enumerate(results)]
        images = [results[1].shift_left(1)[:-1]]
        for slot in range(IMAGE_SLOTS):
            images.append(settle(f"image{slot}_end", images[-1] + total, sizing.offset))
        scratch = images.pop()

        def holds(name: str, scratch_words: Value) -> Value:
            end = settle(f"{name}_end", scratch + scratch_words.shift_left(to_records), sizing.offset)
            return settle(name, end <= self.pages.shift_left(PAGE_BITS - sizing.word_shift))

        holds_finest = holds("holds_finest", ends[0])
        fits = holds("fits", settle("level1_words", ends[1] - ends[0], total.shape()))
        roomy = register("roomy", 1)
        plan = self.plan
        m.d.comb += [
            plan.page.eq(page),
            plan.last_column.eq(last_column),
            plan.last_row.eq(last_row),
            plan.coarsest.eq(level),
            plan.level.eq(Cat(starts)),
            plan.image.eq(Cat(images)),
            plan.flow.eq(Cat(results)),
            plan.marks.eq(Cat(marks)),
            plan.scratch.eq(scratch),
            plan.roomy.eq(roomy),
        ]

        waiting, counting = Signal(), Signal()
        settled = settle.settled(waiting)
        counted = Counter(m, "counted", last=rows, step=counting, clear=~counting).at_last
        quiet = delayed(m, "quiet", self.quiet & ~self.running)
        # The shortest lapse of `enable` means a new start.
        wanted = Signal()
        m.d.sync += wanted.eq(self.enable & (wanted | self.stopped))
        m.d.sync += [self.starting.eq(0), self.running.eq(0), self.refused.eq(0)]
        with m.FSM(name="planner"):
            with m.State("STOPPED"):
                m.d.comb += self.stopped.eq(1)
                m.d.sync += [
                    last_column.eq(self.width - 1),
                    last_row.eq(self.height - 1),
                    narrow_enough.eq((self.width >= SMALLEST_FRAME) & (self.width <= hardware.max_width)),
                    short_enough.eq((self.height >= SMALLEST_FRAME) & (self.height <= hardware.max_height)),
                ]
                with m.If(self.enable):
                    m.d.sync += [page.eq(self.page), self.starting.eq(1)]
                    m.next = "CHECK"
            with m.State("CHECK"):
                m.d.sync += [level.eq(0), total.eq(0)]
                with m.If(narrow_enough & short_enough):
                    m.next = "LEVEL"
                with m.Else():
                    m.next = "REFUSED"
            with m.State("LEVEL"):
                m.d.comb += waiting.eq(1)
                with m.If(settled):
                    m.next = "ROWS"
            with m.State("ROWS"):
                m.d.comb += counting.eq(1)
                m.d.sync += total.eq(total + pitch)
                with m.If(counted):
                    m.next = "NEXT"
            with m.State("NEXT"):
                with m.If(halves):
                    m.d.sync += level.eq(level + 1)
                    m.next = "LEVEL"
                with m.Else():
                    m.next = "PLANES"
            with m.State("PLANES"):
                m.d.comb += waiting.eq(1)
                m.d.sync += roomy.eq(holds_finest)
                with m.If(settled & fits):
                    m.next = "RUNNING"
                with m.Elif(settled):
                    m.next = "REFUSED"
            with m.State("RUNNING"):
                m.d.sync += self.running.eq(wanted)
                with m.If(~wanted & quiet):
                    m.next = "STOPPED"
            with m.State("REFUSED"):
                m.d.sync += self.refused.eq(1)
                with m.If(~wanted):
                    m.next = "STOPPED"
        return m
