"""Turns a rectangle of a plane into addresses."""

from amaranth.hdl import Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...lib.control import Counter
from ..sizing import Sizing


def burst_signature(sizing: Sizing) -> stream.Signature:
    return stream.Signature(
        data.StructLayout({"offset": sizing.offset, "last_word": range(sizing.burst_words)})
    )


class Walker(wiring.Component):
    """Cuts `region` into bursts. Each spends a credit for every word, and `credit` earns one."""

    def __init__(self, sizing: Sizing, pixel_bytes: int, depth: int, credits: int) -> None:
        self.sizing, self.depth, self.credits = sizing, depth, credits
        super().__init__(
            {
                "region": In(sizing.region_layout(pixel_bytes)),
                "start": In(1),
                "credit": In(1),
                "pause": In(1),
                "burst": Out(burst_signature(self.sizing)),
                "idle": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        region, burst = self.region, self.burst
        row, offset = (Signal(self.sizing.offset, name=name, reset_less=True) for name in ("row", "offset"))
        left = Signal.like(region.last_word, reset_less=True)
        last_word = Signal(range(self.sizing.burst_words), reset_less=True)
        ends_row = Signal(reset_less=True)
        to_boundary = ~offset[: len(last_word)]
        m.d.comb += [burst.payload.offset.eq(offset), burst.payload.last_word.eq(last_word)]

        # A FIFO's output registers hold two words more than its depth.
        credits = Signal(range(self.depth + 3), init=self.credits)
        spent = Signal.like(credits, init=0)
        earned = Signal()
        m.d.sync += [earned.eq(self.credit), spent.eq(0), credits.eq(credits + spent + earned)]

        next_row = Signal()
        m.d.sync += next_row.eq(burst.valid & burst.ready & ends_row)
        last_row = Counter(m, "row", last=region.last_row, step=next_row, clear=self.idle).at_last
        with m.FSM(name="walker"):
            with m.State("IDLE"):
                m.d.comb += self.idle.eq(1)
                m.d.sync += row.eq(region.offset)
                with m.If(self.start):
                    m.next = "ROW"
            with m.State("ROW"):
                m.d.sync += [offset.eq(row), left.eq(region.last_word), row.eq(row + region.pitch)]
                m.next = "CUT"
            with m.State("CUT"):
                fits = (left[len(last_word) :] == 0) & (left[: len(last_word)] <= to_boundary)
                m.d.sync += [ends_row.eq(fits), last_word.eq(Mux(fits, left, to_boundary))]
                m.next = "SAVE"
            with m.State("SAVE"), m.If((credits > last_word) & ~self.pause):
                m.d.sync += [burst.valid.eq(1), spent.eq(-1 - last_word)]
                m.next = "ASK"
            with m.State("ASK"), m.If(burst.ready):
                m.d.sync += [burst.valid.eq(0), left.eq(left - last_word - 1)]
                m.d.sync += offset.eq((offset[len(last_word) :] + 1).shift_left(len(last_word)))
                with m.If(~ends_row):
                    m.next = "CUT"
                with m.Elif(last_row):
                    m.next = "IDLE"
                with m.Else():
                    m.next = "ROW"
        return m
