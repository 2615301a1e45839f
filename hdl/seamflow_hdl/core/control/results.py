"""Keeps track of the two results in memory."""

from amaranth.hdl import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out


class Results(wiring.Component):
    """Results go to two slots in turn. Each belongs to the host from `finished` until `release`.

    Streamed results are never held. They still alternate, so that `chip` finds its last state in the other slot.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "starting": In(1),
                "streamed": In(1),
                "finished": In(1),
                "release": In(1),
                "next_slot": Out(1),
                "oldest_slot": Out(1),
                "any_held": Out(1),
                "both_held": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        added = self.finished & ~self.streamed
        released = self.release & self.any_held
        with m.If(self.finished):
            m.d.sync += self.next_slot.eq(~self.next_slot)
        with m.If(released):
            m.d.sync += self.oldest_slot.eq(~self.oldest_slot)
        with m.If(added & ~released):
            m.d.sync += [self.any_held.eq(1), self.both_held.eq(self.any_held)]
        with m.Elif(released & ~added):
            m.d.sync += [self.any_held.eq(self.both_held), self.both_held.eq(0)]
        with m.If(self.starting):
            m.d.sync += [
                flag.eq(0) for flag in (self.next_slot, self.oldest_slot, self.any_held, self.both_held)
            ]
        return m
