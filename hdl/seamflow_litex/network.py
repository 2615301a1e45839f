"""LiteEth's UDP stack, 32 bits wide in the system's clock."""

from typing import Any, NamedTuple

from liteeth.core.arp import LiteEthARP
from liteeth.core.icmp import LiteEthICMP
from liteeth.core.ip import LiteEthIP
from liteeth.core.udp import LiteEthUDP
from liteeth.mac.common import LiteEthMACCrossbar, LiteEthMACDepacketizer, LiteEthMACPacketizer
from liteeth.mac.core import LiteEthMACCore
from litex.gen import LiteXModule
from litex.soc.interconnect import stream
from migen import Module

WORD_BITS = 32


class Port(NamedTuple):
    sink: stream.Endpoint
    source: stream.Endpoint


class Registered(Module):
    """Stands in for a layer of the stack, and puts registers in each port that the layer above asks for.

    Without them `ready` runs through every layer in one clock, and an ECP5 reaches only 50 MHz.
    """

    def __init__(self, layer: LiteXModule) -> None:
        self._crossbar = layer.crossbar

    @property
    def crossbar(self) -> Registered:
        return self

    def get_port(self, *arguments: Any, **options: Any) -> Port:
        return _with_registers(self, self._crossbar.get_port(*arguments, **options))


def _with_registers(owner: Module, port: Port) -> Port:
    down = stream.Buffer(port.sink.description, pipe_ready=True)
    up = stream.Buffer(port.source.description, pipe_ready=True)
    owner.submodules += down, up
    owner.comb += [down.source.connect(port.sink), port.source.connect(up.sink)]
    return Port(down.sink, up.source)


class Mac(LiteXModule):
    """LiteEth's MAC, with registers between the part that checks frames and the part that deals with headers."""

    def __init__(self, phy: LiteXModule) -> None:
        self.core = LiteEthMACCore(
            phy, WORD_BITS, with_sys_datapath=True, tx_cdc_buffered=True, rx_cdc_buffered=True
        )
        self.crossbar = LiteEthMACCrossbar(WORD_BITS)
        self.packetizer = LiteEthMACPacketizer(WORD_BITS)
        self.depacketizer = LiteEthMACDepacketizer(WORD_BITS)
        frames = _with_registers(self, self.core)
        self.comb += [
            self.crossbar.master.source.connect(self.packetizer.sink),
            self.packetizer.source.connect(frames.sink),
            frames.source.connect(self.depacketizer.sink),
            self.depacketizer.source.connect(self.crossbar.master.sink),
        ]


class Network(LiteXModule):
    """Answers ARP and ping at `address`. `port` carries the datagrams of `udp_port`."""

    def __init__(self, phy: LiteXModule, hertz: float, address: int, udp_port: int) -> None:
        # A locally administered MAC address, which differs between boards whose IP addresses do.
        mac_address = 0x0253 << 32 | address
        self.mac = Mac(phy)
        self.above_mac = Registered(self.mac)
        self.arp = LiteEthARP(self.above_mac, mac_address, address, hertz, dw=WORD_BITS)
        self.ip = LiteEthIP(
            self.above_mac, mac_address, address, self.arp.table, with_broadcast=False, dw=WORD_BITS
        )
        self.above_ip = Registered(self.ip)
        self.icmp = LiteEthICMP(self.above_ip, address, dw=WORD_BITS)
        self.udp = LiteEthUDP(self.above_ip, address, dw=WORD_BITS)
        self.above_udp = Registered(self.udp)
        self.port = self.above_udp.get_port(udp_port, dw=WORD_BITS)
