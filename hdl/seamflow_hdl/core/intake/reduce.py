"""Halves an image: the binomial filter (1 4 6 4 1) / 16 along both axes, with the border replicated.

The reference is `pyramid` in `seamflow_golden.blocks.pyramid`.
"""

from collections.abc import Sequence
from itertools import accumulate

from amaranth.hdl import Array, Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ...lib.arithmetic import times
from ...lib.casts import claimed, rounded
from ...lib.control import delayed
from ...lib.pipeline import Pipeline, Timed, mux
from ...lib.records import Pair, Record
from ...lib.streams import ram
from ..sizing import PAIR, QUAD, Sizing

WHITE = 255
SUM_FRACTION = 8
"""Each axis divides by 16, and nothing is rounded until both are done."""
STORED_SUMS = data.StructLayout({"current": 8 + SUM_FRACTION, "following": 7 + SUM_FRACTION})
REDUCE_CLOCKS = 8
"""The most clocks from a row's last quad to its last output."""


class Row(Record):
    """Which row of its level a pixel is in."""

    is_first: Timed
    is_odd: Timed
    is_last: Timed


class Sums(Record):
    """What the rows so far have given to the two output rows that are under way, in one column."""

    current: Timed
    following: Timed


def row_layout(sizing: Sizing) -> data.StructLayout:
    """`last_lane` is the place of the row's last pixel in its quad."""
    return data.StructLayout(
        {"level": range(sizing.levels), "last_lane": 2, "is_first": 1, "is_odd": 1, "is_last": 1}
    )


def along_row(pixels: Sequence[Timed]) -> Timed:
    """The filter over five pixels side by side."""
    outer = (pixels[0] + pixels[4]).reg("outer")
    inner = (pixels[1] + pixels[3]).reg("inner")
    centre = times(pixels[2], 6, "centre")
    return ((outer + 4 * inner + centre) / 16).reg("along_row")


def down_column(value: Timed, before: Sums, row: Row) -> tuple[Sums, Timed]:
    """Add a row's `value` to the sums. Returns the new sums, and the pixel that an even row completes.

    Output row k is centred on row 2k. So an even row is the last of one output row, the centre of the next,
    and the first of a third, with weights of 1, 6 and 1. An odd row gives 4 to the output on either side.
    """
    completed = claimed(before.current + value / 16, high=WHITE).reg("completed")

    # The first and last rows also stand in for the rows past the border, so 6 becomes 11, and 4 becomes 5.
    at_border = row.is_first | row.is_last
    eight_or_four = mux(at_border & ~row.is_odd, 8 * value, 4 * value).reg("eight_or_four")
    two_and_one = (mux(row.is_odd, 0, 2 * value) + mux(at_border, value, 0)).reg("two_and_one")
    to_current = ((eight_or_four + two_and_one) / 16).reg("to_current")
    to_following = (mux(row.is_odd, 4 * value, value) / 16).reg("to_following")

    # An even row has completed `current`, so `following` moves up to take its place.
    current = mux(row.is_odd, before.current, before.following).reg("current_before")
    following = mux(row.is_odd, before.following, 0).reg("following_before")
    after = Sums(
        current=claimed(current + to_current, high=WHITE),
        following=claimed(following + to_following, high=WHITE * 5 / 16),
    )
    return after.reg("sum"), rounded(completed, 0, nearest=True).reg("pixel")


class Reduce(wiring.Component):
    """Takes a quad in a clock, and gives a pair. It never stalls, and needs one idle clock between rows.

    Rows of different levels may come in any order, as each level has sums of its own in the RAM. An even row,
    other than the first, completes an output row. After a level's last row, an even row of zeros flushes out
    the last output row.
    """

    def __init__(self, sizing: Sizing) -> None:
        self.sizing = sizing
        super().__init__(
            {
                "valid": In(1),
                "quad": In(QUAD),
                "row": In(row_layout(sizing)),
                "ends_row": In(1),
                "pair_valid": Out(1),
                "pair": Out(PAIR),
                "pair_ends_row": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        # A quad is filtered when the next one arrives, or else in the clock after its row has ended.
        in_row = Signal()
        ends_row = Signal()
        window_valid = Signal()
        m.d.sync += ends_row.eq(self.valid & self.ends_row)
        with m.If(self.valid):
            m.d.sync += in_row.eq(~self.ends_row)
        m.d.comb += window_valid.eq(ends_row | (self.valid & in_row))
        pipeline = Pipeline(m, window_valid)

        described = delayed(m, "described", self.row)
        row = Row(*(pipeline.tap(described[flag]).named(flag) for flag in ("is_first", "is_odd", "is_last")))
        window = [pipeline.tap(pixel) for pixel in self._window(m, in_row, ends_row)]
        values = Pair(window[:5], window[2:]).map(along_row)

        address, depth = self._address(m, pipeline, described.level, ends_row)
        m.submodules.sums = storage = ram(2 * STORED_SUMS.size, depth)
        read, write = storage.read_port(), storage.write_port()
        m.d.comb += read.addr.eq(address.value)

        def filter_column(value: Timed, lane: int) -> Timed:
            stored = STORED_SUMS(read.data.word_select(lane, STORED_SUMS.size))
            fetched = Sums(
                current=pipeline.tap(stored.current, address.time + 1, fraction=SUM_FRACTION),
                following=pipeline.tap(stored.following, address.time + 1, fraction=SUM_FRACTION),
            )
            after, pixel = down_column(value, mux(row.is_first, 0, fetched).reg("before"), row)
            after = after.at(write_time)
            written = STORED_SUMS(write.data.word_select(lane, STORED_SUMS.size))
            m.d.comb += [written.current.eq(after.current.value), written.following.eq(after.following.value)]
            return pixel

        write_time = values.time + 3
        pixels = values.map(filter_column, Pair(0, 1))
        m.d.comb += [write.addr.eq(address.at(write_time).value), write.en.eq(pipeline.valid(write_time))]

        assert pixels.time < REDUCE_CLOCKS
        completes = (~row.is_odd & ~row.is_first).reg("completes")
        m.d.comb += [
            self.pair.eq(Cat(pixel.value for pixel in pixels.values())),
            self.pair_valid.eq(pipeline.valid(pixels.time) & completes.at(pixels.time).value),
            self.pair_ends_row.eq(pipeline.tap(ends_row).at(pixels.time).value),
        ]
        return m

    def _window(self, m: Module, in_row: Value, row_has_ended: Value) -> list[Value]:
        """The seven pixels that a pair of outputs needs: a quad, two pixels before it, and one after it."""
        quad, last_lane = self.quad, self.row.last_lane
        held = []
        for lane, pixel in enumerate(quad):
            past_border = self.ends_row & (last_lane < lane)
            held.append(
                delayed(m, f"held{lane}", Mux(past_border, quad[last_lane], pixel), enable=self.valid)
            )
        before = [
            delayed(m, f"before{lane}", Mux(in_row, pixel, quad[0]), enable=self.valid)
            for lane, pixel in enumerate(held[2:])
        ]
        return [*before, *held, Mux(row_has_ended, held[-1], quad[0])]

    def _address(self, m: Module, pipeline: Pipeline, level: Value, ends_row: Value) -> tuple[Timed, int]:
        """Where a quad's sums are in the RAM, and the RAM's depth. The levels lie one after another."""
        sizing = self.sizing
        widths = [-(-sizing.config.hardware.max_width >> index) for index in range(sizing.levels - 1)]
        *starts, depth = accumulate((-(-width // QUAD.length) for width in widths), initial=0)
        level_start = Array(Const(start, range(depth)) for start in starts)[level]
        address = Signal(range(depth), reset_less=True)
        starts_row = Signal(init=1)
        with m.If(pipeline.valid()):
            m.d.sync += [address.eq(Mux(starts_row, level_start, address + 1)), starts_row.eq(ends_row)]
        return pipeline.tap(address, time=1), depth
