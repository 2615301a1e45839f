"""Halves an image: the binomial filter 1 4 6 4 1 along both axes, with the border replicated."""

from itertools import accumulate

from amaranth.hdl import Array, Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ...lib.control import delayed
from ...lib.streams import ram
from ..sizing import PAIR_BITS, Sizing

ACROSS_BITS = 12
PARTIAL_SUMS = data.StructLayout({"current": 16, "following": 15})
"""A column's share so far of the two output rows that are under way."""
STAGES = 6


class Reduce(wiring.Component):
    """Takes one row at a time, of any level, and keeps each level's partial sums between its rows.

    An even row, other than the first, completes an output row. After the last row, an even row of zeros
    flushes out the last output row. The row's description must hold from before its first pair until `busy`
    falls. It never stalls.
    """

    def __init__(self, sizing: Sizing) -> None:
        self.sizing = sizing
        super().__init__(
            {
                "level": In(range(sizing.levels)),
                "odd_width": In(1),
                "first_row": In(1),
                "odd_row": In(1),
                "last_row": In(1),
                "valid": In(1),
                "pair": In(PAIR_BITS),
                "ends_row": In(1),
                "pixel_valid": Out(1),
                "pixel": Out(8),
                "pixel_ends_row": Out(1),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        valid, ends_row, across = self._across(m)
        # Bit k goes with the values that are k registers past `across`'s inputs.
        valid_at, ends_at = Signal(STAGES), Signal(STAGES, reset_less=True)
        m.d.sync += [valid_at.eq(Cat(valid, valid_at)), ends_at.eq(Cat(ends_row, ends_at))]
        m.d.sync += self.busy.eq(self.valid | self.busy & ~(valid_at[-1] & ends_at[-1]))

        widths = [
            -(-self.sizing.config.hardware.max_width >> level) for level in range(1, self.sizing.levels)
        ]
        *starts, depth = accumulate(widths, initial=0)
        m.submodules.sums = sums = ram(PARTIAL_SUMS.size, depth)
        read, write = sums.read_port(), sums.write_port()
        start = delayed(m, "start", Array(Const(at, range(depth)) for at in starts)[self.level])
        for name, port, stage in (("read", read, 1), ("write", write, 5)):
            address = Signal(range(depth), name=f"{name}_address", reset_less=True)
            m.d.sync += address.eq(Mux(self.busy, address + valid_at[stage], start))
            m.d.comb += port.addr.eq(address)

        # The weight in the current output: 6 on an even row, 4 on an odd one, plus those of the rows that
        # lie past the border.
        eleven = delayed(m, "eleven", ~self.odd_row & (self.first_row | self.last_row))
        plus_one = delayed(m, "plus_one", self.first_row | self.last_row)
        major = delayed(m, "major", Mux(eleven, across.shift_left(3), across.shift_left(2)))
        minor = delayed(m, "minor", Mux(self.odd_row, 0, across.shift_left(1)) + Mux(plus_one, across, 0))
        weighted = delayed(m, "weighted", (major + minor)[:16])
        row = delayed(m, "row4", delayed(m, "row3", across))
        stored = PARTIAL_SUMS(delayed(m, "stored", read.data))
        base = delayed(m, "base", Mux(self.odd_row, stored.current, Mux(self.first_row, 0, stored.following)))
        carried = delayed(m, "carried", Mux(self.odd_row, stored.following, 0))
        share = delayed(m, "share", Mux(self.odd_row, row.shift_left(2), row))
        finished = delayed(m, "finished", (stored.current + row)[7:16])
        current = delayed(m, "current", (base + delayed(m, "weighted_late", weighted))[:16])
        following = delayed(m, "following", (carried + share)[:15])
        m.d.comb += [write.en.eq(valid_at[5]), write.data.eq(Cat(current, following))]

        m.d.comb += [
            self.pixel.eq(delayed(m, "rounded", (finished + 1)[1:9])),
            self.pixel_valid.eq(delayed(m, "completes", valid_at[4] & ~self.odd_row & ~self.first_row)),
            self.pixel_ends_row.eq(ends_at[5]),
        ]
        return m

    def _across(self, m: Module) -> tuple[Value, Value, Value]:
        """Filter along the row. Returns valid and ends_row, and the sum that follows them by two clocks."""
        left, right = self.pair[:8], self.pair[8:]
        # Five pixels centred on window[2]. A copy of the row's last pixel comes in after it.
        window = [Signal(8, name=f"tap{k}", reset_less=True) for k in range(5)]
        waiting = Signal(8, reset_less=True)
        inside, closing, valid, ends_row = Signal(), Signal(), Signal(), Signal()
        m.d.sync += [closing.eq(self.valid & self.ends_row), ends_row.eq(closing)]
        m.d.sync += valid.eq(closing | self.valid & inside)
        with m.If(self.valid):
            m.d.sync += [
                inside.eq(~self.ends_row),
                waiting.eq(Mux(self.ends_row & self.odd_width, left, right)),
            ]
        with m.If(self.valid | closing):
            moved = [*window[2:], waiting, Mux(closing, waiting, left)]
            m.d.sync += [
                tap.eq(Mux(inside | closing, new, left)) for tap, new in zip(window, moved, strict=True)
            ]
        outer = delayed(m, "outer", window[0] + window[4])
        inner = delayed(m, "inner", window[1] + window[3])
        centre = delayed(m, "centre", window[2].shift_left(1) + window[2].shift_left(2))
        sides = (outer + inner.shift_left(2))[:ACROSS_BITS]
        return valid, ends_row, delayed(m, "across", (sides + centre)[:ACROSS_BITS])
