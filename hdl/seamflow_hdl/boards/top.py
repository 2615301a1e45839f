"""The boards, and the top of each one's design."""

from collections.abc import Callable
from dataclasses import dataclass

from amaranth.build import Platform
from amaranth.hdl import ClockDomain, ClockSignal, Module, ResetInserter
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth_boards.icebreaker import ICEBreakerPlatform
from amaranth_boards.ulx3s import ULX3S_85F_Platform

from seamflow_golden.spec.config import Config

from .array_loop import ArrayLoop
from .link import BAUD, Link
from .whole_core import WholeCore


@dataclass(frozen=True)
class Board:
    name: str
    platform: type[Platform]
    design: Callable[[Config], wiring.Component]
    """What stands behind the serial link."""
    width: int
    height: int
    """The largest frame that its RAM holds."""
    held_high: tuple[str, ...] = ()
    """Pins that the design must drive high."""

    @property
    def clocks_per_bit(self) -> int:
        """Of the serial link."""
        return round(self.platform().default_clk_frequency / BAUD)

    def narrow(self, config: Config) -> Config:
        """The configuration as this board builds it. Frames that still fit give the same results."""
        hardware = config.hardware
        changes = {
            "max_width": min(hardware.max_width, self.width),
            "max_height": min(hardware.max_height, self.height),
            "strip": min(hardware.strip, self.width),
            "bus_bits": 32,
        }
        return config.replace({"hardware": changes})


BOARDS = (
    # While wifi_gpio0 is low, the ULX3S's ESP32 takes it for a request to load its own bitstream.
    Board("ulx3s-85f", ULX3S_85F_Platform, WholeCore, 160, 120, held_high=("wifi_gpio0",)),
    Board("icebreaker", ICEBreakerPlatform, ArrayLoop, 32, 32),
)
"""A board tells the host its place in this list."""


class BoardTop(wiring.Component):
    """It has no reset pin. Registers start at their initial values, and the host resets the design."""

    def __init__(self, board: Board, config: Config) -> None:
        self.board, self.config = board, board.narrow(config)
        pins = {"clk": In(1), "rx": In(1, init=1), "tx": Out(1, init=1)}
        super().__init__(pins | dict.fromkeys(board.held_high, Out(1)))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.domains.sync = ClockDomain(reset_less=True)
        m.d.comb += ClockSignal().eq(self.clk)
        m.d.comb += [getattr(self, pin).eq(1) for pin in self.board.held_high]

        m.submodules.link = link = Link(self.board.clocks_per_bit, BOARDS.index(self.board))
        design = self.board.design(self.config)
        m.submodules.design = ResetInserter(link.design_reset)(design)
        m.d.comb += [link.rx.eq(self.rx), self.tx.eq(link.tx)]
        wiring.connect(m, link.design, design)
        return m
