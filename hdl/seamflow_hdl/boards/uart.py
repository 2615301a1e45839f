"""A serial port that moves one bit at a time, and one way at a time, so that it needs no byte register."""

from amaranth.hdl import Module, Mux, Signal
from amaranth.lib import cdc, wiring
from amaranth.lib.wiring import In, Out

_START, _STOP = 0, 9


class Uart(wiring.Component):
    """Eight data bits, least significant first, no parity and one stop bit.

    While `send` is high between bytes, another byte starts. `step` is high for one clock for each data bit,
    in which `outgoing` is taken or `incoming` is valid. `tick` is high once in each bit time, even when idle.
    """

    def __init__(self, clocks_per_bit: int) -> None:
        self.clocks_per_bit = clocks_per_bit
        super().__init__(
            {
                "rx": In(1, init=1),
                "tx": Out(1, init=1),
                "send": In(1),
                "outgoing": In(1),
                "incoming": Out(1),
                "step": Out(1),
                "tick": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.synchroniser = cdc.FFSynchronizer(self.rx, self.incoming, init=1)
        timer = Signal(range(self.clocks_per_bit))
        slot = Signal(range(_STOP + 1))
        busy = Signal()
        sending = Signal()
        m.d.comb += self.tick.eq(timer == 0)
        m.d.comb += self.step.eq(self.tick & (slot != _START) & (slot != _STOP))
        m.d.sync += timer.eq(Mux(self.tick, self.clocks_per_bit - 1, timer - 1))
        with m.If(~busy):
            m.d.sync += [busy.eq(self.send | ~self.incoming), sending.eq(self.send)]
            with m.If(~self.send & ~self.incoming):
                m.d.sync += timer.eq(self.clocks_per_bit // 2 - 1)  # To sample in the middle of each bit.
        with m.Elif(self.tick):
            glitch = (slot == _START) & ~sending & self.incoming
            m.d.sync += self.tx.eq(~sending | (slot == _STOP) | self.step & self.outgoing)
            with m.If((slot == _STOP) | glitch):
                m.d.sync += [busy.eq(0), slot.eq(_START)]
            with m.Else():
                m.d.sync += slot.eq(slot + 1)
        return m
