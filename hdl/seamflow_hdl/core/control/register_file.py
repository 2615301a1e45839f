"""The registers' logic, behind AXI4-Lite."""

import functools
import operator

from amaranth.hdl import Cat, Const, Module, Mux, Shape, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ...lib.control import delayed
from ..bus.ports import boot_signature, lite_signature
from ..layout import PAGE_BITS
from ..registers import Access, BitField, Register, registers
from ..sizing import Sizing

WRITE_CLOCKS = 2
"""A write is answered this much later, by when it has lowered `irq` if it is going to."""
READ_GROUP = 8
"""Registers that one stage of the read multiplexer chooses among."""


def _port(access: Access, field: BitField) -> wiring.Member:
    """A counter's port is what to add in this clock, and a sticky flag's sets it."""
    if access is Access.SETTING:
        return Out(Shape(field.bits, field.signed), init=_wrapped(field))
    return Out(1) if access is Access.COMMAND else In(2 if access is Access.COUNTER else field.bits)


def _wrapped(field: BitField) -> int:
    return Const(field.reset, Shape(field.bits, field.signed)).value


class RegisterFile(wiring.Component):
    """Has a port for each field, such as `control.enable`. Unmapped offsets read zero and ignore writes."""

    def __init__(self, sizing: Sizing) -> None:
        self.sizing = sizing
        self.table = registers(sizing.config, sizing.address_bits)
        members = {
            name: Out(wiring.Signature({label: _port(each.access, f) for label, f in each.fields.items()}))
            for name, each in self.table.items()
            if each.access is not Access.CONSTANT
        }
        super().__init__(
            members
            | {
                "bus": In(lite_signature()),
                "boot": In(boot_signature(sizing)),
                # High from reset until the first clock after it.
                "fresh": Out(1, init=1),
                "any_error": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        bus = self.bus

        # A master holds its address and data until they are taken, so there is time to decode them.
        writing = Signal()
        acting = Signal(WRITE_CLOCKS)
        m.d.sync += writing.eq(bus.awvalid & bus.wvalid & ~Cat(writing, acting, bus.bvalid).any())
        m.d.sync += [acting.eq(Cat(writing, acting)), bus.bvalid.eq(acting[-1] | bus.bvalid & ~bus.bready)]
        m.d.comb += [bus.awready.eq(writing), bus.wready.eq(writing)]
        words = {name: self._register(m, name, register, writing) for name, register in self.table.items()}
        m.d.sync += self.any_error.eq(words["errors"].any())

        chosen = [
            Mux(delayed(m, f"reads_{name}", bus.araddr[2:] == register.offset >> 2), words[name], 0)
            for name, register in self.table.items()
        ]
        groups = [
            delayed(
                m,
                f"group{at}",
                functools.reduce(operator.or_, chosen[at : at + READ_GROUP]),
            )
            for at in range(0, len(chosen), READ_GROUP)
        ]
        decoded = Signal()
        m.d.sync += decoded.eq(bus.arvalid & ~decoded & ~bus.arready & ~bus.rvalid)
        m.d.sync += [bus.arready.eq(decoded), bus.rvalid.eq(bus.arready | bus.rvalid & ~bus.rready)]
        with m.If(bus.arready):
            m.d.sync += bus.rdata.eq(functools.reduce(operator.or_, groups))

        m.d.sync += self.fresh.eq(0)
        with m.If(self.fresh & self.boot.enable):
            m.d.sync += [
                self.control.enable.eq(1),
                self.control.drop.eq(self.boot.drop),
                self.frame_size.width.eq(self.boot.width),
                self.frame_size.height.eq(self.boot.height),
                self.memory_address.page.eq(self.boot.address[PAGE_BITS:]),
                self.memory_size.pages.eq(-1),
            ]
        return m

    def _register(self, m: Module, name: str, register: Register, writing: Value) -> Value:
        """Build one register, and return the word that it reads as."""
        if register.access is Access.CONSTANT:
            return Const(register.reset, 32)
        bus = self.bus
        written = writing & delayed(m, f"writes_{name}", bus.awaddr[2:] == register.offset >> 2)
        word: Value = Const(0, 32)
        for label, field in register.fields.items():
            port = value = getattr(getattr(self, name), label)
            first = field.position
            one_written = written & bus.wstrb[first // 8] & bus.wdata[first]
            match register.access:
                case Access.SETTING:
                    lanes = Cat(bus.wstrb[bit // 8] for bit in range(first, first + field.bits))
                    with m.If(written):
                        m.d.sync += port.eq(lanes & bus.wdata[first:] | ~lanes & port.as_unsigned())
                case Access.COMMAND:
                    m.d.sync += port.eq(one_written)
                    continue
                case Access.STICKY:
                    value = Signal(name=label)
                    m.d.sync += value.eq(port | value & ~one_written)
                case Access.COUNTER:
                    value = Signal(field.bits, name=f"{name}_count")
                    m.d.sync += value.eq(Mux(self.command.clear, 0, value + port))
            word |= value.as_unsigned().shift_left(first)
        return word
