"""The ULX3S's design: the whole core, with block RAM as its memory."""

from amaranth.hdl import Module
from amaranth.lib import wiring

from seamflow_golden.spec.config import Config

from ..core import Core, Layout
from .link import design_signature
from .ram import Ram


def memory_bytes(config: Config) -> int:
    hardware = config.hardware
    return Layout(config, hardware.max_width, hardware.max_height).least_size


class WholeCore(wiring.Component):
    def __init__(self, config: Config) -> None:
        self.config = config
        super().__init__(design_signature().flip())

    def elaborate(self, platform: object) -> Module:
        m = Module()
        size = memory_bytes(self.config)
        m.submodules.core = core = Core(self.config, address_bits=size.bit_length())
        m.submodules.ram = ram = Ram(core.m_axi.signature, size)
        wiring.connect(m, core.m_axi, ram.axi)
        wiring.connect(m, wiring.flipped(self.video), core.s_axis)
        wiring.connect(m, wiring.flipped(self.lite), core.s_axil)
        wiring.connect(m, wiring.flipped(self.peek), ram.peek)
        m.d.comb += self.irq.eq(core.irq)
        return m
