"""Starts and stops the core, and lays out its memory as `Layout` does, by adding alone."""

from amaranth.hdl import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from seamflow_golden.spec.config import SMALLEST_FRAME, SMALLEST_LEVEL

from ...lib.control import Counter, Settling, delayed
from ..layout import IMAGE_SLOTS, PAGE_BITS, SPARE_SLOTS
from ..sizing import Sizing

GRIDS = (1, 2, 4)
"""The grid of each level that can be the finest."""


def request_layout(sizing: Sizing) -> data.StructLayout:
    """The registers that are read when `enable` rises."""
    return data.StructLayout(
        {
            "width": 16,
            "height": 16,
            "grid": range(max(GRIDS) + 1),
            "stream": 1,
            "page": sizing.page,
            "pages": sizing.page.width + 1,
            "spares_allowed": 1,
        }
    )


class Allocator(wiring.Component):
    """Works out `geometry` when `enable` rises, and then either runs or refuses.

    It multiplies a level's pitch by its rows by adding once for each row, which takes about two clocks for
    each row of the grid.
    """

    def __init__(self, sizing: Sizing) -> None:
        self.sizing = sizing
        super().__init__(
            {
                "enable": In(1),
                "request": In(request_layout(sizing)),
                # Nothing is using the geometry or the memory.
                "quiet": In(1),
                "geometry": Out(sizing.geometry_layout),
                "starting": Out(1),
                "running": Out(1),
                "stopped": Out(1),
                # It has refused to run, because of a size or because of the stream.
                "impossible": Out(1),
                "too_wide_to_stream": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        sizing, geometry = self.sizing, self.geometry
        settle = Settling(m)
        in_range, finest = self._take_request(m)

        # The level that is being counted.
        level = Signal(range(sizing.levels), reset_less=True)
        last_column = settle("level_last_column", geometry.last_column >> level)
        last_row = settle("level_last_row", geometry.last_row >> level)
        pitch = settle("level_pitch", last_column[sizing.word_shift :] + 1)
        large_enough_to_halve = (last_column >= 2 * SMALLEST_LEVEL - 2) & (last_row >= 2 * SMALLEST_LEVEL - 2)
        has_coarser = settle("has_coarser", large_enough_to_halve & (level != sizing.levels - 1))
        is_stored = settle("is_stored", level >= finest)
        fits_strip = delayed(
            m, "fits_strip", last_column < sizing.config.hardware.strip, enable=level == finest
        )

        # Each of these follows the running total for as long as the levels that it covers are being counted.
        total = Signal(sizing.pyramid_offset, reset_less=True)
        level_starts = [Const(0, total.shape())]
        level_starts += [
            delayed(m, f"level{index}_start", total, enable=level < index)
            for index in range(1, sizing.levels)
        ]
        finest_words = delayed(m, "finest_words", total, enable=level <= finest)
        two_finest_words = delayed(m, "two_finest_words", total, enable=level <= finest + 1)
        m.d.comb += [
            geometry.coarsest.eq(level),
            geometry.level_starts.eq(Cat(level_starts)),
            geometry.pyramid_words.eq(total),
        ]
        fits_memory = self._place_planes(m, settle, finest_words, two_finest_words)

        waiting = Signal()
        counting = Signal()
        settled = settle.settled(waiting)
        rows = Counter(m, "row", last=last_row, step=counting, clear=~counting)
        quiet = delayed(m, "all_quiet", self.quiet & ~self.running)
        # The shortest lapse of `enable` means a new start.
        wanted = Signal()
        m.d.sync += wanted.eq(self.enable & (wanted | self.stopped))
        flags = self.starting, self.running, self.impossible, self.too_wide_to_stream
        m.d.sync += [flag.eq(0) for flag in flags]

        with m.FSM(name="allocator"):
            with m.State("STOPPED"):
                m.d.comb += self.stopped.eq(1)
                with m.If(self.enable):
                    m.d.sync += self.starting.eq(1)
                    m.next = "CHECK"
            with m.State("CHECK"):
                m.d.sync += [level.eq(0), total.eq(0)]
                with m.If(in_range):
                    m.next = "MEASURE_LEVEL"
                with m.Else():
                    m.next = "IMPOSSIBLE"
            with m.State("MEASURE_LEVEL"):
                m.d.comb += waiting.eq(1)
                with m.If(settled & is_stored):
                    m.next = "COUNT_ROWS"
                with m.Elif(settled):
                    m.next = "NEXT_LEVEL"
            with m.State("COUNT_ROWS"):
                m.d.comb += counting.eq(1)
                m.d.sync += total.eq(total + pitch)
                with m.If(rows.at_last):
                    m.next = "NEXT_LEVEL"
            with m.State("NEXT_LEVEL"):
                with m.If(has_coarser):
                    m.d.sync += level.eq(level + 1)
                    m.next = "MEASURE_LEVEL"
                with m.Elif(is_stored):
                    m.next = "PLACE_PLANES"
                with m.Else():
                    m.next = "IMPOSSIBLE"
            with m.State("PLACE_PLANES"):
                m.d.comb += waiting.eq(1)
                with m.If(settled & geometry.streamed & ~fits_strip):
                    m.next = "TOO_WIDE_TO_STREAM"
                with m.Elif(settled & fits_memory):
                    m.next = "RUNNING"
                with m.Elif(settled):
                    m.next = "IMPOSSIBLE"
            with m.State("RUNNING"):
                m.d.sync += self.running.eq(wanted)
                with m.If(~wanted & quiet):
                    m.next = "STOPPED"
            for state, flag in (
                ("IMPOSSIBLE", self.impossible),
                ("TOO_WIDE_TO_STREAM", self.too_wide_to_stream),
            ):
                with m.State(state):
                    m.d.sync += flag.eq(1)
                    with m.If(~wanted):
                        m.next = "STOPPED"
        return m

    def _held(self, m: Module, name: str, value: Value) -> Value:
        """`value` as it was when `enable` rose."""
        return delayed(m, name, value, enable=self.stopped)

    def _take_request(self, m: Module) -> tuple[Value, Value]:
        """Returns whether the frame's size and the grid are in range, and the grid's level."""
        request, geometry, hardware = self.request, self.geometry, self.sizing.config.hardware
        finest = self._held(m, "finest", request.grid[1:])
        m.d.comb += [
            geometry.page.eq(self._held(m, "page", request.page)),
            geometry.last_column.eq(
                self._held(m, "last_column", (request.width - 1)[: len(geometry.last_column)])
            ),
            geometry.last_row.eq(self._held(m, "last_row", (request.height - 1)[: len(geometry.last_row)])),
            geometry.finest.eq(finest),
            geometry.streamed.eq(self._held(m, "streamed", request.stream)),
        ]
        checks = {
            "width_in_range": (request.width >= SMALLEST_FRAME) & (request.width <= hardware.max_width),
            "height_in_range": (request.height >= SMALLEST_FRAME) & (request.height <= hardware.max_height),
            "grid_exists": request.grid.matches(*GRIDS),
        }
        return Cat(self._held(m, name, check) for name, check in checks.items()).all(), finest

    def _place_planes(
        self, m: Module, settle: Settling, finest_words: Value, two_finest_words: Value
    ) -> Value:
        """Put the planes one after another, from the sizes of the images. Returns whether they fit."""
        sizing, geometry = self.sizing, self.geometry

        def offset(name: str, value: Value) -> Value:
            return settle(name, value, sizing.offset)

        def as_flow(image_words: Value) -> Value:
            return image_words.shift_left(exact_log2(sizing.record.size))

        def after_pyramids(name: str, start: Value, count: int) -> Value:
            for slot in range(count):
                start = offset(f"{name}{slot}_end", start + geometry.pyramid_words)
            return start

        flow_words = as_flow(finest_words)
        marks_words = 0 if sizing.record.holds_mark else finest_words
        second_result = offset("second_result", flow_words + marks_words)
        images = second_result.shift_left(1)
        images_end = after_pyramids("image", images, IMAGE_SLOTS)
        spares_end = after_pyramids("spare", images_end, SPARE_SLOTS)

        # The scratch plane is of the finest level's size if that fits, and else of the next level's.
        memory_words = self._held(m, "pages", self.request.pages).shift_left(PAGE_BITS - sizing.word_shift)
        next_level_words = settle("next_level_words", two_finest_words - finest_words, sizing.pyramid_offset)
        small_scratch_words = as_flow(next_level_words)
        least_end = offset("least_end", images_end + small_scratch_words)
        large_scratch_end = offset("large_scratch_end", images_end + flow_words)
        holds_finest = settle("scratch_holds_finest", large_scratch_end <= memory_words)
        scratch_words = offset("scratch_words", Mux(holds_finest, flow_words, small_scratch_words))

        # The spare pyramids go in before the scratch plane, if there is still room for them.
        end_with_spares = offset("end_with_spares", spares_end + scratch_words)
        spares_allowed = self._held(m, "spares_allowed", self.request.spares_allowed)
        has_spares = settle("has_spares", spares_allowed & (end_with_spares <= memory_words))

        m.d.comb += [
            geometry.flow[0].eq(0),
            geometry.marks[0].eq(flow_words),
            geometry.flow[1].eq(second_result),
            geometry.marks[1].eq(offset("second_marks", second_result + flow_words)),
            geometry.images.eq(images),
            geometry.has_spares.eq(has_spares),
            geometry.scratch.eq(Mux(has_spares, spares_end, images_end)),
            geometry.scratch_holds_finest.eq(holds_finest),
        ]
        return settle("fits_memory", least_end <= memory_words)
