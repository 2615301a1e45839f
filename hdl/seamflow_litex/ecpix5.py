"""The video system on LambdaConcept's ECPIX-5 85F."""

from ipaddress import IPv4Address

from litedram.modules import MT41K256M16
from litedram.phy import ECP5DDRPHY
from liteeth.phy.ecp5rgmii import LiteEthPHYRGMII
from litex_boards.platforms.lambdaconcept_ecpix5 import Platform
from litex_boards.targets.lambdaconcept_ecpix5 import _CRG as Clocks

from seamflow_golden.spec.config import Config

from .system import HERTZ, VideoSoC


class Ecpix5SoC(VideoSoC):
    """The pins, the clocks and the PHYs' settings are those of litex-boards' own target for this board."""

    def __init__(self, config: Config, address: IPv4Address, udp_port: int) -> None:
        platform = Platform(device="85F")
        self.crg = Clocks(platform, HERTZ)
        super().__init__(platform)

        self.ddrphy = ECP5DDRPHY(platform.request("ddram"), sys_clk_freq=HERTZ)
        self.comb += [self.crg.stop.eq(self.ddrphy.init.stop), self.crg.reset.eq(self.ddrphy.init.reset)]
        self.ethphy = LiteEthPHYRGMII(platform.request("eth_clocks"), platform.request("eth"), rx_delay=0)
        self.add_video_system(config, self.ddrphy, MT41K256M16(HERTZ, "1:2"), self.ethphy, address, udp_port)
