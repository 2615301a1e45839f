"""Doubles a flow field: bilinear in position, and twice as long in value.

The reference is `upsample` in `seamflow_golden.blocks.pyramid`.
"""

from amaranth.hdl import EnableInserter, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from seamflow_golden.spec.words import Words

from ...blocks.signals import Vector
from ...engine.ports import vector_layout
from ...lib.casts import rounded, saturated
from ...lib.control import Counter, delayed
from ...lib.pipeline import Pipeline, Timed, mux
from ...lib.records import Pair
from ...lib.streams import ram
from ..sizing import Sizing


def step_layout(columns: int) -> data.StructLayout:
    """The work of one clock, which is on one coarse column."""
    return data.StructLayout(
        {
            "valid": 1,
            "column": range(columns),
            # It takes a new coarse vector; from this lane of the input; and is then done with that beat.
            "takes": 1,
            "lane": 1,
            "pops": 1,
            "in_top_row": 1,
            "opens_row": 1,
            # It is past the level's right edge, so the last column stands in for it.
            "past_edge": 1,
        }
    )


class Upsample(wiring.Component):
    """Takes pairs of a strip's coarse vectors, each row once, and gives a fine pair in almost every clock.

    A fine pair lies on one coarse column and halfway to the next, so a row takes one step more than it has
    pairs. An even fine row lies on the coarse row that is kept in a RAM. An odd one lies halfway to the next
    coarse row, which it takes from the input. `o.ready` must not wait for `o.valid`.
    """

    def __init__(self, sizing: Sizing) -> None:
        self.sizing = sizing
        self.columns = sizing.config.hardware.strip // 2 + 1
        pair = data.ArrayLayout(vector_layout(sizing.config), 2)
        super().__init__(
            {
                # Of the fine strip.
                "last_pair": In(sizing.strip_column.width - 1),
                "last_row": In(sizing.row),
                # The strip starts on the right vector of a coarse pair; it ends at the level's edge.
                "skip": In(1),
                "at_edge": In(1),
                "clear": In(1),
                "start": In(1),
                "i": In(stream.Signature(pair)),
                "o": Out(stream.Signature(pair)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        step = Signal(step_layout(self.columns))
        advance = self.o.ready & (self.i.valid | ~step.takes)
        m.d.comb += self.i.ready.eq(self.o.ready & step.pops)
        self._prepare_steps(m, step, advance)

        stepping = Signal()
        m.d.comb += stepping.eq(step.valid & advance)
        m.submodules.interpolate = EnableInserter(self.o.ready)(self._interpolate(step, stepping))
        return m

    def _prepare_steps(self, m: Module, step: data.View, advance: Value) -> None:
        """Work out each step a clock ahead, so that the handshakes depend on registers only."""
        running = Signal()
        in_top_row = Signal()
        in_odd_row = Signal()
        opens_row = Signal()
        closes_row = Signal()
        lane = Signal()
        column = Signal(range(self.columns), reset_less=True)
        pairs = Counter(
            m, "pair", last=self.last_pair, step=advance & running & ~closes_row, clear=self.clear
        )
        rows = Counter(m, "row", last=self.last_row, step=advance & closes_row, clear=self.clear)

        past_edge = closes_row & self.at_edge
        row_is_new = in_top_row | (in_odd_row & ~rows.at_last)
        takes = running & row_is_new & ~past_edge
        takes_last_of_row = closes_row | (pairs.at_last & self.at_edge)
        with m.If(advance):
            m.d.sync += [
                step.valid.eq(running),
                step.column.eq(column),
                step.takes.eq(takes),
                step.lane.eq(lane),
                step.pops.eq(takes & (lane | takes_last_of_row)),
                step.in_top_row.eq(in_top_row),
                step.opens_row.eq(opens_row),
                step.past_edge.eq(past_edge),
            ]
        with m.If(advance & running):
            m.d.sync += [closes_row.eq(pairs.at_last & ~closes_row), opens_row.eq(closes_row)]
            m.d.sync += [
                column.eq(Mux(closes_row, 0, column + 1)),
                lane.eq(Mux(closes_row, self.skip, ~lane)),
            ]
            with m.If(closes_row):
                m.d.sync += [in_top_row.eq(0), in_odd_row.eq(~in_odd_row), running.eq(~rows.at_last)]
        with m.If(self.start):
            m.d.sync += [running.eq(1), in_top_row.eq(1), in_odd_row.eq(0)]
            m.d.sync += [opens_row.eq(1), lane.eq(self.skip), column.eq(0)]

    def _interpolate(self, step: data.View, stepping: Value) -> Module:
        m = Module()
        layout, word = vector_layout(self.sizing.config), Words.of(self.sizing.config).flow
        pipeline = Pipeline(m, stepping)

        def vector(bits: Value, time: int) -> Vector:
            return Vector(*(pipeline.tap(layout(bits)[part], time, fraction=word.fraction) for part in "uv"))

        takes, in_top_row, opens_row, past_edge, column = (
            pipeline.tap(step[name]).named(name)
            for name in ("takes", "in_top_row", "opens_row", "past_edge", "column")
        )

        # A new vector replaces the one above it in the RAM, a clock after that one has been read.
        m.submodules.coarse_row = coarse_row = ram(layout.size, self.columns)
        read, write = coarse_row.read_port(), coarse_row.write_port()
        taken = delayed(m, "taken", Value.cast(self.i.payload[step.lane]))
        m.d.comb += [
            read.addr.eq(column.value),
            write.addr.eq(column.at(1).value),
            write.data.eq(taken),
            write.en.eq(pipeline.valid(1) & takes.at(1).value),
        ]
        new, kept = vector(taken, time=1).reg("new"), vector(read.data, time=1).reg("kept")

        # Twice the mean of the coarse rows on either side, which may be the same row.
        doubled = mux(in_top_row, new, kept) + mux(takes, new, kept)
        arrives = pipeline.valid(doubled.time)
        is_real = arrives & ~past_edge.at(doubled.time).value

        def across(part: Timed) -> Pair[Timed]:
            next_column = delayed(m, f"{part.name}_next_column", part.value, enable=is_real)
            this_column = delayed(m, f"{part.name}_this_column", next_column, enable=arrives)
            here, after = (
                pipeline.tap(held, part.time + 1, fraction=word.fraction)
                for held in (this_column, next_column)
            )
            return Pair(here, rounded((here + after) / 2, word.fraction, nearest=True))

        u, v = (across(part) for part in doubled.named("doubled").values())
        wide = Pair(Vector(u.left, v.left), Vector(u.right, v.right)).reg("wide")
        fine = saturated(wide, word).reg("fine")

        for payload, flow in zip(self.o.payload, fine.values(), strict=True):
            m.d.comb += [payload.u.eq(flow.u.value), payload.v.eq(flow.v.value)]
        m.d.sync += self.o.valid.eq(pipeline.valid(fine.time - 1) & ~opens_row.at(fine.time - 1).value)
        return m
