"""The DRAM of real boards, for simulation: LiteDRAM's controller, with its model in place of the PHY."""

from functools import reduce
from operator import or_

from litedram import modules
from litedram.common import PhySettings, get_default_cl, get_default_cwl, get_sys_latency, get_sys_phase
from litedram.core.controller import LiteDRAMController
from litedram.core.crossbar import LiteDRAMCrossbar
from litedram.phy.model import BankModel, DFIPhaseModel, SDRAMPHYModel
from litex.gen import LiteXModule
from migen import Array, Cat, ClockDomain, Memory, Signal, log2_int

from .memory_bridge import MemoryBridge, axi_signals

DATA_BITS = 16
PHASES = 2
"""Both memories are 16 bits wide, and run at twice the controller's clock."""


def phy_model(kind: str, hertz: float, capacity: int) -> SDRAMPHYModel:
    """A `ddr3` or `sdram` chip and its PHY. The chip has only as many rows as hold `capacity` bytes."""
    chip = {"ddr3": modules.MT41K256M16, "sdram": modules.MT48LC16M16}[kind]

    class ShorterChip(chip):  # type: ignore[valid-type, misc]
        nrows = capacity // (chip.nbanks * chip.ncols * DATA_BITS // 8)

    settings = _ecp5_ddr3_phy(hertz) if kind == "ddr3" else _half_rate_sdram_phy(hertz)
    return SDRAMPHYModel(ShorterChip(hertz, f"1:{PHASES}"), settings, clk_freq=hertz)


def _ecp5_ddr3_phy(hertz: float) -> PhySettings:
    """The latencies of LiteDRAM's ECP5DDRPHY. Left to itself, the model would take a Xilinx PHY's."""
    period = 1 / (PHASES * hertz)
    read_delay, write_delay = get_default_cl("DDR3", period), get_default_cwl("DDR3", period)
    read_clocks, write_clocks = get_sys_latency(PHASES, read_delay), get_sys_latency(PHASES, write_delay)
    return PhySettings(
        phytype="SDRAMPHYModel",
        memtype="DDR3",
        databits=DATA_BITS,
        dfi_databits=4 * DATA_BITS,
        nphases=PHASES,
        rdphase=get_sys_phase(PHASES, read_clocks, read_delay),
        wrphase=get_sys_phase(PHASES, write_clocks, write_delay),
        cl=read_delay,
        cwl=write_delay,
        read_latency=read_clocks + 10,
        write_latency=write_clocks,
    )


def _half_rate_sdram_phy(hertz: float) -> PhySettings:
    """The latencies of LiteDRAM's HalfRateGENSDRPHY."""
    read_delay = get_default_cl("SDR", 1 / hertz)
    return PhySettings(
        phytype="SDRAMPHYModel",
        memtype="SDR",
        databits=DATA_BITS,
        dfi_databits=DATA_BITS,
        nphases=PHASES,
        rdphase=0,
        wrphase=0,
        cl=read_delay,
        read_latency=(read_delay + 1) // PHASES + 1,
        write_latency=0,
    )


class DramBench(LiteXModule):
    """The bridge, the controller and the chip, with `ports` for the harness behind `seamflow rate`.

    Beside the AXI slave, they show the commands that reach the chip, and read it without spending a clock.
    """

    def __init__(self, phy: SDRAMPHYModel, hertz: float) -> None:
        self.cd_sys = ClockDomain()
        self.phy = phy
        chip = phy.module
        self.controller = LiteDRAMController(phy.settings, chip.geom_settings, chip.timing_settings, hertz)
        self.crossbar = LiteDRAMCrossbar(self.controller.interface)
        self.bridge = MemoryBridge(self.crossbar)
        self.comb += self.controller.dfi.connect(phy.dfi)

        self.ports = {"clk": self.cd_sys.clk, "rst": self.cd_sys.rst, **axi_signals(self.bridge.bus)}
        self._show_commands()
        self._add_peephole()

    def _parts(self, kind: type) -> list:
        return [part for _, part in self.phy._submodules if isinstance(part, kind)]

    def _show_commands(self) -> None:
        for command in ("activate", "read", "write"):
            self.ports[f"chip_{command}"] = seen = Signal()
            self.comb += seen.eq(
                reduce(or_, [getattr(phase, command) for phase in self._parts(DFIPhaseModel)])
            )

    def _add_peephole(self) -> None:
        """`peek_data` is the word at the byte address `peek_address`, straight from the model's arrays."""
        geometry, word_bits = self.phy.module.geom_settings, self.bridge.bus.data_width
        self.ports["peek_address"] = address = Signal(32)
        self.ports["peek_data"] = data = Signal(word_bits)

        # From the lowest bits up, the controller splits an address into a column, a bank and a row.
        column_start = log2_int(DATA_BITS // 8)
        bank_start = column_start + geometry.colbits
        row_start = bank_start + geometry.bankbits
        column, bank, row = (
            address[column_start:bank_start],
            address[bank_start:row_start],
            address[row_start:],
        )
        words = []
        for model in self._parts(BankModel):
            (array,) = [special for special in model._fragment.specials if isinstance(special, Memory)]
            columns_per_entry = (1 << geometry.rowbits + geometry.colbits) // array.depth
            port = array.get_port(async_read=True)
            self.specials += port
            self.comb += port.adr.eq(Cat(column[log2_int(columns_per_entry) :], row))
            words.append(port.dat_r)
        self.comb += data.eq(Array(words)[bank])
