"""Cuts a rectangle of a plane into bursts."""

from amaranth.hdl import Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ...lib.control import Counter, delayed
from ..sizing import BURST_WORDS, Sizing

BURST_BITS = exact_log2(BURST_WORDS)


def burst_layout(sizing: Sizing) -> data.StructLayout:
    return data.StructLayout({"offset": sizing.offset, "last_word": BURST_BITS})


def requests_signature(sizing: Sizing) -> wiring.Signature:
    """What a walker asks of the master. While it is `eager`, it has a burst or will have one very soon."""
    return wiring.Signature({"burst": Out(stream.Signature(burst_layout(sizing))), "eager": Out(1)})


class Walker(wiring.Component):
    """Asks for the bursts that cover `region`, which must hold from `start` until `finished`.

    A burst is asked for only once there is a credit for each of its words, and `credit` earns one. A reader's
    credit is a free place in its buffer, and a writer's is a word in its buffer. So a burst that has begun
    never holds up the bus.
    """

    def __init__(self, sizing: Sizing, pixel_bytes: int, most_credits: int, initial_credits: int) -> None:
        self.sizing, self.most_credits, self.initial_credits = sizing, most_credits, initial_credits
        super().__init__(
            {
                "region": In(sizing.region_layout(pixel_bytes)),
                "start": In(1),
                "credit": In(1),
                "pause": In(1),
                "requests": Out(requests_signature(sizing)),
                "finished": Out(1),
                "idle": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        region, burst = self.region, self.requests.burst

        # The burst in hand, and what is left of its row from the burst's first word on.
        offset = Signal(self.sizing.offset, reset_less=True)
        last_word = Signal(BURST_BITS, reset_less=True)
        ends_row = Signal(reset_less=True)
        last_in_row = Signal.like(region.last_word, reset_less=True)
        next_row_offset = Signal(self.sizing.offset, reset_less=True)
        m.d.comb += [burst.payload.offset.eq(offset), burst.payload.last_word.eq(last_word)]

        credits = Signal(range(self.most_credits + 1), init=self.initial_credits)
        earned = Signal()
        minus_spent = Signal(range(-BURST_WORDS, 1))
        m.d.sync += [earned.eq(self.credit), minus_spent.eq(0), credits.eq(credits + minus_spent + earned)]

        row_asked = delayed(m, "row_asked", burst.valid & burst.ready & ends_row)
        rows = Counter(m, "row", last=region.last_row, step=row_asked, clear=self.idle)

        with m.FSM(name="walker"):
            with m.State("IDLE"):
                m.d.comb += self.idle.eq(1)
                m.d.sync += [next_row_offset.eq(region.offset), self.requests.eager.eq(self.start)]
                with m.If(self.start):
                    m.next = "BEGIN_ROW"
            with m.State("BEGIN_ROW"):
                m.d.sync += [offset.eq(next_row_offset), last_in_row.eq(region.last_word)]
                m.d.sync += next_row_offset.eq(next_row_offset + region.pitch)
                m.next = "CUT_BURST"
            with m.State("CUT_BURST"):
                last_before_boundary = ~offset[:BURST_BITS]
                row_fits = (last_in_row[BURST_BITS:] == 0) & (
                    last_in_row[:BURST_BITS] <= last_before_boundary
                )
                m.d.sync += ends_row.eq(row_fits)
                m.d.sync += last_word.eq(Mux(row_fits, last_in_row, last_before_boundary))
                m.next = "AWAIT_CREDITS"
            with m.State("AWAIT_CREDITS"):
                affordable = (credits > last_word) & ~self.pause
                m.d.sync += self.requests.eager.eq(affordable)
                with m.If(affordable):
                    m.d.sync += [burst.valid.eq(1), minus_spent.eq(-1 - last_word)]
                    m.next = "ASK"
            with m.State("ASK"), m.If(burst.ready):
                next_boundary = (offset[BURST_BITS:] + 1).shift_left(BURST_BITS)
                m.d.sync += [burst.valid.eq(0), offset.eq(next_boundary)]
                m.d.sync += last_in_row.eq(last_in_row - last_word - 1)
                with m.If(~ends_row):
                    m.next = "CUT_BURST"
                with m.Elif(rows.at_last):
                    m.d.sync += self.finished.eq(1)
                    m.next = "FINISH"
                with m.Else():
                    m.next = "BEGIN_ROW"
            with m.State("FINISH"):
                m.d.sync += self.finished.eq(0)
                m.next = "IDLE"
        return m
