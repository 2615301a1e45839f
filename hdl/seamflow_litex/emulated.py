"""The video system with models in place of its PHYs, for Verilator."""

from ipaddress import IPv4Address

from liteeth.common import eth_phy_description
from litex.gen import LiteXModule
from litex.soc.interconnect import stream
from migen import ClockDomain, ClockSignal, ResetSignal

from seamflow_golden.spec.config import Config

from .dram_model import phy_model
from .simulated import SimulatedPlatform
from .system import HERTZ, VideoSoC

MEMORY_BYTES = 128 << 20
"""A quarter of the board's, as the model takes twice its size of the computer's memory."""


class EthernetPhyModel(LiteXModule):
    """A gigabit PHY as the MAC sees it: a byte each way in each clock of 125 MHz, from the preamble on."""

    dw = 8

    def __init__(self) -> None:
        self.cd_eth_rx = ClockDomain()
        self.cd_eth_tx = ClockDomain()
        self.sink = stream.Endpoint(eth_phy_description(self.dw))
        self.source = stream.Endpoint(eth_phy_description(self.dw))
        self.comb += [
            self.sink.ready.eq(1),
            self.cd_eth_tx.clk.eq(ClockSignal("eth_rx")),
            self.cd_eth_rx.rst.eq(ResetSignal()),
            self.cd_eth_tx.rst.eq(ResetSignal()),
        ]
        self.ports = {
            "eth_clk": self.cd_eth_rx.clk,
            "rx_valid": self.source.valid,
            "rx_data": self.source.data,
            "rx_last": self.source.last,
            "tx_valid": self.sink.valid,
            "tx_data": self.sink.data,
        }


class EmulatedSoC(VideoSoC):
    def __init__(self, config: Config, address: IPv4Address, udp_port: int, with_bios: bool) -> None:
        self.cd_sys = ClockDomain()
        super().__init__(SimulatedPlatform(), with_bios, uart_name="stub")
        # The BIOS would spend hours of simulation on checking its own ROM and megabytes of DRAM.
        self.add_config("BIOS_NO_CRC")
        self.add_config("BIOS_NO_PROMPT")
        self.add_constant("MEMTEST_DATA_SIZE", 1024)
        self.add_constant("MEMTEST_ADDR_SIZE", 1024)

        self.ddrphy = phy_model("ddr3", HERTZ, MEMORY_BYTES)
        self.ethphy = EthernetPhyModel()
        self.add_video_system(config, self.ddrphy, self.ddrphy.module, self.ethphy, address, udp_port)
        self.platform.ports = {"clk": self.cd_sys.clk, "rst": self.cd_sys.rst, **self.ethphy.ports}
