"""Whole designs for two boards: the core, on-chip RAM as its memory, and a serial link to the host."""

from dataclasses import dataclass

from amaranth.build import Platform
from amaranth.hdl import ClockDomain, ClockSignal, Module, ResetInserter
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth_boards.ulx3s import ULX3S_85F_Platform

from seamflow_golden.spec.config import Config

from ..core import Core, Layout
from .link import Link
from .ram import Ram


@dataclass(frozen=True)
class Board:
    name: str
    platform: type[Platform]
    width: int
    height: int
    """The largest frame that its RAM holds."""
    ram_style: str

    def narrow(self, config: Config) -> Config:
        """The configuration as this board builds it. Frames that still fit give the same results."""
        hardware = config.hardware
        width, height = min(hardware.max_width, self.width), min(hardware.max_height, self.height)
        strip = min(hardware.strip, self.width)
        return config.replace(
            {"hardware": {"max_width": width, "max_height": height, "strip": strip, "bus_bits": 32}}
        )

    def memory_bytes(self, config: Config) -> int:
        hardware = config.hardware
        return Layout(config, hardware.max_width, hardware.max_height).least_size


BOARDS = (Board("ulx3s-85f", ULX3S_85F_Platform, 160, 120, "block"),)
"""A board tells the host its place in this list."""


class BoardTop(wiring.Component):
    """It has no reset pin: registers start at their initial values, and the host resets the core."""

    def __init__(self, board: Board, config: Config) -> None:
        self.board, self.config = board, board.narrow(config)
        super().__init__({"clk": In(1), "rx": In(1, init=1), "tx": Out(1, init=1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        board, config = self.board, self.config
        m.domains.sync = ClockDomain(reset_less=True)
        m.d.comb += ClockSignal().eq(self.clk)

        m.submodules.link = link = Link(board.platform().default_clk_frequency, BOARDS.index(board))
        size = board.memory_bytes(config)
        core = Core(config, address_bits=size.bit_length())
        ram = Ram(core.m_axi.signature, size, board.ram_style)
        m.submodules.core = ResetInserter(link.core_reset)(core)
        m.submodules.ram = ResetInserter(link.core_reset)(ram)
        m.d.comb += [link.rx.eq(self.rx), self.tx.eq(link.tx), link.irq.eq(core.irq)]
        wiring.connect(m, link.video, core.s_axis)
        wiring.connect(m, link.lite, core.s_axil)
        wiring.connect(m, link.peek, ram.peek)
        wiring.connect(m, core.m_axi, ram.axi)
        return m
