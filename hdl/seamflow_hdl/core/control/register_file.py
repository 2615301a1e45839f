"""The registers' logic, behind AXI4-Lite."""

import functools
import operator
from collections.abc import Iterable, Mapping

from amaranth.hdl import Cat, Const, Module, Mux, Shape, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ...lib.control import delayed
from ..bus.ports import BOOT_HAS_SPARES, BOOT_STREAMS, boot_signature, lite_signature
from ..layout import PAGE_BITS
from ..registers import Access, BitField, Register, registers
from ..sizing import Sizing

WRITE_CLOCKS = 2
"""A write is answered this much later, by when it has lowered `irq` if it is going to."""
READ_GROUP = 8
"""Registers that one stage of the read multiplexer chooses among."""


def _port(access: Access, field: BitField) -> wiring.Member:
    """The member through which the rest of the core sees a field."""
    match access:
        case Access.SETTING:
            shape = Shape(field.bits, field.signed)
            return Out(shape, init=Const(field.reset, shape).value)
        case Access.COMMAND:
            return Out(1)
        case Access.COUNTER:
            # What to add in this clock.
            return In(2)
        case _:
            # A status field's value, or a strobe that sets a sticky flag.
            return In(field.bits)


def _any_of(words: Iterable[Value]) -> Value:
    return functools.reduce(operator.or_, words)


class RegisterFile(wiring.Component):
    """Has a port for each field, such as `control.enable`. Unmapped offsets read zero and ignore writes."""

    def __init__(self, sizing: Sizing) -> None:
        self.sizing = sizing
        self.table = registers(sizing.config, sizing.address_bits)
        members = {}
        for name, register in self.table.items():
            if register.access is not Access.CONSTANT:
                ports = {label: _port(register.access, field) for label, field in register.fields.items()}
                members[name] = Out(wiring.Signature(ports))
        super().__init__(
            members
            | {
                "bus": In(lite_signature()),
                "boot": In(boot_signature(sizing)),
                # High from reset until the first clock after it.
                "fresh": Out(1, init=1),
                "any_error": Out(1),
                # Low if the straps gave the memory, and did not vouch for the spare pyramids.
                "spares_allowed": Out(1, init=1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        written = self._accept_writes(m)
        words = {name: self._register(m, name, written[name]) for name in self.table}
        self._answer_reads(m, words)
        m.d.sync += self.any_error.eq(words["errors"].any())
        with m.If(written["memory_size"]):
            m.d.sync += self.spares_allowed.eq(1)
        self._read_straps(m)
        return m

    def _addressed(self, m: Module, name: str, address: Value, register: Register) -> Value:
        """A master holds its address and data until they are taken, so decoding can take a clock."""
        return delayed(m, name, address[2:] == register.offset >> 2)

    def _accept_writes(self, m: Module) -> dict[str, Value]:
        """For each register, a strobe that is high in the clock in which the bus writes it."""
        bus = self.bus
        writing = Signal()
        taking_effect = Signal(WRITE_CLOCKS)
        busy = writing | taking_effect.any() | bus.bvalid
        m.d.sync += [
            writing.eq(bus.awvalid & bus.wvalid & ~busy),
            taking_effect.eq(Cat(writing, taking_effect)),
            bus.bvalid.eq(taking_effect[-1] | (bus.bvalid & ~bus.bready)),
        ]
        m.d.comb += [bus.awready.eq(writing), bus.wready.eq(writing)]
        return {
            name: writing & self._addressed(m, f"writes_{name}", bus.awaddr, register)
            for name, register in self.table.items()
        }

    def _answer_reads(self, m: Module, words: Mapping[str, Value]) -> None:
        bus = self.bus
        zero_unless_read = [
            Mux(self._addressed(m, f"reads_{name}", bus.araddr, register), words[name], 0)
            for name, register in self.table.items()
        ]
        groups = [
            delayed(m, f"read_group{first // READ_GROUP}", _any_of(zero_unless_read[first:][:READ_GROUP]))
            for first in range(0, len(zero_unless_read), READ_GROUP)
        ]
        decoded = Signal()
        m.d.sync += [
            decoded.eq(bus.arvalid & ~decoded & ~bus.arready & ~bus.rvalid),
            bus.arready.eq(decoded),
            bus.rvalid.eq(bus.arready | (bus.rvalid & ~bus.rready)),
        ]
        with m.If(bus.arready):
            m.d.sync += bus.rdata.eq(_any_of(groups))

    def _read_straps(self, m: Module) -> None:
        boot = self.boot
        # At grid 1, a design may have set aside only the memory that three pyramids need.
        coarse_grid = self.sizing.config.settings.grid > 1
        m.d.sync += self.fresh.eq(0)
        with m.If(self.fresh & boot.enable):
            m.d.sync += [
                self.control.enable.eq(1),
                self.control.drop.eq(boot.drop),
                self.control.stream.eq(boot.address[BOOT_STREAMS]),
                self.frame_size.width.eq(boot.width),
                self.frame_size.height.eq(boot.height),
                self.memory_address.page.eq(boot.address[PAGE_BITS:]),
                self.memory_size.pages.eq(-1),
                self.spares_allowed.eq(boot.address[BOOT_HAS_SPARES] | coarse_grid),
            ]

    def _register(self, m: Module, name: str, written: Value) -> Value:
        """Build one register, and return the word that it reads as."""
        bus, register = self.bus, self.table[name]
        if register.access is Access.CONSTANT:
            return Const(register.reset, 32)
        word: Value = Const(0, 32)
        for label, field in register.fields.items():
            port = value = getattr(getattr(self, name), label)
            first = field.position
            one_written = written & bus.wstrb[first // 8] & bus.wdata[first]
            match register.access:
                case Access.SETTING:
                    strobes = Cat(bus.wstrb[bit // 8] for bit in range(first, first + field.bits))
                    with m.If(written):
                        m.d.sync += port.eq((strobes & bus.wdata[first:]) | (~strobes & port.as_unsigned()))
                case Access.COMMAND:
                    m.d.sync += port.eq(one_written)
                    continue
                case Access.STICKY:
                    value = Signal(name=f"{label}_flag")
                    m.d.sync += value.eq(port | (value & ~one_written))
                case Access.COUNTER:
                    value = Signal(field.bits, name=f"{name}_count")
                    m.d.sync += value.eq(Mux(self.command.clear, 0, value + port))
            word |= value.as_unsigned().shift_left(first)
        return word
