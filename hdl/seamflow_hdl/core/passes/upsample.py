"""Doubles a flow field: bilinear in position, and twice as long in value."""

from amaranth.hdl import Cat, EnableInserter, Module, Mux, Signal, Value, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...engine.ports import vector_layout
from ...lib.control import Counter, delayed
from ...lib.streams import ram
from ..sizing import Sizing


class Upsample(wiring.Component):
    """Takes pairs of a strip's coarse vectors, each row once, and gives a fine pair a clock, less one a row.

    A fine pair needs the coarse vectors at and after it, so a row takes one step more than it has pairs. At
    the level's right edge that step repeats the last vector. `o.ready` must not wait for `o.valid`.
    """

    def __init__(self, sizing: Sizing) -> None:
        self.sizing = sizing
        pair = data.ArrayLayout(vector_layout(sizing.config), 2)
        super().__init__(
            {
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
        i, o = self.i, self.o
        column_shape = range(self.sizing.config.hardware.strip // 2 + 1)
        fields = dict.fromkeys(("valid", "takes", "pops", "half", "top", "opens", "repeats"), 1)
        step = Signal(data.StructLayout(fields | {"column": column_shape}))
        go = o.ready & (i.valid | ~step.takes)
        m.d.comb += i.ready.eq(o.ready & step.pops)

        # Steps are planned a clock ahead. An even row is the stored coarse row; an odd one blends that with
        # the next coarse row, which it takes, unless the level has no more.
        running, closing, top, odd, half, opens = (
            Signal(name=name) for name in ("running", "closing", "top", "odd", "half", "opens")
        )
        column = Signal(column_shape, reset_less=True)
        last_pair = Counter(
            m, "pair", last=self.last_pair, step=go & running & ~closing, clear=self.clear
        ).at_last
        last_row = Counter(m, "row", last=self.last_row, step=go & closing, clear=self.clear).at_last
        repeats = closing & self.at_edge
        takes = running & (top | odd & ~last_row) & ~repeats
        with m.If(go):
            m.d.sync += [
                step.valid.eq(running),
                step.takes.eq(takes),
                step.pops.eq(takes & (half | closing | last_pair & self.at_edge)),
                step.half.eq(half),
                step.top.eq(top),
                step.opens.eq(opens),
                step.repeats.eq(repeats),
                step.column.eq(column),
            ]
        with m.If(go & running):
            m.d.sync += [closing.eq(last_pair & ~closing), opens.eq(closing)]
            m.d.sync += [column.eq(Mux(closing, 0, column + 1)), half.eq(Mux(closing, self.skip, ~half))]
            with m.If(closing):
                m.d.sync += [top.eq(0), odd.eq(~odd), running.eq(~last_row)]
        with m.If(self.start):
            m.d.sync += [running.eq(1), top.eq(1), odd.eq(0), opens.eq(1), half.eq(self.skip), column.eq(0)]

        m.submodules.blend = EnableInserter(o.ready)(self._blend(step, step.valid & go))
        return m

    def _blend(self, step: data.View, valid: Value) -> Module:
        m = Module()
        layout = vector_layout(self.sizing.config)
        bits = self.sizing.config.formats.flow.bits
        m.submodules.row = row = ram(layout.size, self.sizing.config.hardware.strip // 2 + 1)
        read, write = row.read_port(), row.write_port()
        valid_at = Signal(4)
        m.d.sync += valid_at.eq(Cat(valid, valid_at))

        taken = delayed(m, "taken", Value.cast(self.i.payload[step.half]))
        fetching = step.shape()(delayed(m, "fetching", step.as_value()))
        m.d.comb += [read.addr.eq(step.column), write.addr.eq(fetching.column), write.data.eq(taken)]
        m.d.comb += write.en.eq(valid_at[0] & fetching.takes)
        new, old = layout(delayed(m, "new", taken)), layout(delayed(m, "old", read.data))
        adding = step.shape()(delayed(m, "adding", fetching.as_value()))
        emits = delayed(m, "emits", delayed(m, "follows", ~adding.opens))
        m.d.sync += self.o.valid.eq(valid_at[3] & emits)

        for name in ("u", "v"):
            # Sums down the coarse columns at and after the fine pair.
            here, after = (
                Signal(signed(bits + 1), name=f"{name}_{at}", reset_less=True) for at in ("here", "after")
            )
            with m.If(valid_at[1]):
                m.d.sync += here.eq(after)
                with m.If(~adding.repeats):
                    above, below = (
                        Mux(adding.top, new[name], old[name]),
                        Mux(adding.takes, new[name], old[name]),
                    )
                    m.d.sync += after.eq(above + below)
            for side, value in enumerate((here, (here + after + 1).shift_right(1)[: bits + 1])):
                wide = delayed(m, f"{name}{side}_wide", value)
                limit = Cat((~wide[-1]).replicate(bits - 1), wide[-1])
                narrow = delayed(m, f"{name}{side}", Mux(wide[-1] == wide[-2], wide[:-1], limit))
                m.d.comb += self.o.payload[side][name].eq(narrow)
        return m
