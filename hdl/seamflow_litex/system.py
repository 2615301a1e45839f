"""A SoC that takes video from Ethernet and returns flow, whatever its PHYs."""

from ipaddress import IPv4Address
from typing import Any

from litedram.core.refresher import RefreshTimer
from litedram.modules import SDRAMModule
from litex.build.generic_platform import GenericPlatform
from litex.gen import LiteXModule
from litex.soc.integration.soc_core import SoCCore
from litex.soc.interconnect import wishbone
from litex.soc.interconnect.csr import CSRStorage
from migen import If, Module, Signal

from seamflow_golden.spec.config import Config
from seamflow_hdl.udp_protocol import MemoryState

from .core import Seamflow
from .link import Link
from .network import Network

HERTZ = 75e6


class MemoryTraining(LiteXModule):
    """The two registers in which LiteX's BIOS reports on the DRAM, if it finds them under the name `ddrctrl`."""

    def __init__(self, trained: bool) -> None:
        self.init_done = CSRStorage(reset=int(trained))
        self.init_error = CSRStorage()
        self.state = Signal(2)
        self.comb += [
            self.state.eq(MemoryState.TRAINING.value),
            If(self.init_done.storage, self.state.eq(MemoryState.READY.value)),
            If(self.init_error.storage, self.state.eq(MemoryState.FAILED.value)),
        ]


class BusRegisters(Module):
    """`bus` repeats the requests of `master` a clock later, and the answers come back a clock later too.

    Without this, a path runs from the processor through the whole bus and back, and reaches only 57 MHz.
    """

    def __init__(self, master: wishbone.Interface) -> None:
        self.bus = bus = wishbone.Interface(data_width=32, address_width=32, addressing="word")
        unanswered = master.cyc & master.stb & ~bus.ack & ~master.ack
        self.comb += bus.stb.eq(bus.cyc)
        self.sync += [
            bus.cyc.eq(unanswered),
            bus.adr.eq(master.adr),
            bus.we.eq(master.we),
            bus.sel.eq(master.sel),
            bus.dat_w.eq(master.dat_w),
            master.ack.eq(bus.cyc & bus.ack),
            master.dat_r.eq(bus.dat_r),
        ]


def register_done(timer: RefreshTimer) -> None:
    """Drive `done` from a register, on the same clocks as before.

    LiteDRAM compares all 27 bits of its calibration timer at the start of the controller's longest path.
    """
    done = Signal()
    timer.sync += done.eq(timer.wait & (timer.count == 1))
    timer.comb += timer.done.eq(done)  # In Migen, the last assignment wins.


class VideoSoC(SoCCore):
    """A subclass supplies the clocks and the PHYs, and then calls `add_video_system`.

    The processor's only job is to run the BIOS, which trains the DRAM. A model of DRAM can do without.
    """

    def __init__(self, platform: GenericPlatform, with_bios: bool = True, **options: Any) -> None:
        super().__init__(
            platform,
            HERTZ,
            cpu_type="vexriscv" if with_bios else None,
            cpu_variant="minimal" if with_bios else None,
            integrated_rom_size=0x8000,
            **options,
        )
        self.ddrctrl = MemoryTraining(trained=not with_bios)
        self.add_config("BIOS_NO_BOOT")  # There is no program to load, and the DRAM is the core's.
        self.add_config("BIOS_NO_BUILD_TIME")

    def add_video_system(
        self,
        config: Config,
        dram_phy: LiteXModule,
        chip: SDRAMModule,
        ethernet_phy: LiteXModule,
        address: IPv4Address,
        udp_port: int,
    ) -> None:
        self.add_sdram("sdram", phy=dram_phy, module=chip, l2_cache_size=0)
        register_done(self.sdram.controller.refresher.zqcs_timer)
        self.seamflow = Seamflow(self, config)
        self.network = Network(ethernet_phy, HERTZ, int(address), udp_port)
        memory_bytes = self.bus.regions["main_ram"].size
        self.link = Link(self.network.port, udp_port, self.seamflow, self.ddrctrl.state, memory_bytes)
        self.bus.add_master("link", self.link.bus)
        for name, master in self.bus.masters.items():
            registers = BusRegisters(master)
            self.submodules += registers
            self.bus.masters[name] = registers.bus
