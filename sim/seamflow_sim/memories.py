"""The memories that the simulated core can be given."""

from dataclasses import dataclass

from seamflow_golden.errors import InputError

from . import litex_designs, verilator

LATENCY = 40
MEGABYTE = 1 << 20


@dataclass(frozen=True)
class IdealMemory:
    """Answers a read or a write after `latency` clocks, whatever its address.

    It moves a word each way in every clock, unless `bandwidth` limits the two together to so many bytes a clock.
    """

    latency: int = LATENCY
    bandwidth: float | None = None

    def __post_init__(self) -> None:
        if self.latency < 1 or (self.bandwidth is not None and not self.bandwidth > 0):
            raise InputError("the memory needs a latency of at least one clock, and a bandwidth above zero")

    def peak_bytes_per_clock(self, bus_bits: int) -> float:
        return self.bandwidth or 2 * bus_bits / 8


@dataclass(frozen=True)
class Dram:
    """A board's DRAM, as LiteDRAM's controller and PHY model behind the bridge of Seamflow's LiteX module."""

    name: str
    description: str
    mhz: float
    """The controller's clock, which the core shares."""
    bus_bits: int
    """The width of the controller's ports."""
    megabytes_per_second: float
    capacity: int

    def peak_bytes_per_clock(self, bus_bits: int) -> float:
        return self.megabytes_per_second / self.mhz

    def modelled_capacity(self, size: int) -> int:
        """A model takes as much of the computer's memory as it has, so it is no larger than it need be."""
        if size > self.capacity:
            raise InputError(
                f"these frames need {size / MEGABYTE:.0f} MB, and {self.name} has {self.capacity // MEGABYTE}"
            )
        enough = max(64 * MEGABYTE, 1 << (size - 1).bit_length())
        return min(enough, self.capacity)

    def model(self, size: int) -> verilator.Model:
        """The compiled model, with room for `size` bytes. Every core shares it."""
        sources = litex_designs.dram(self.name, self.mhz * 1e6, self.modelled_capacity(size))
        return verilator.model("Vdram", litex_designs.TOP, sources, [], fast=True)


Memory = IdealMemory | Dram

DDR3 = Dram("ddr3", "LiteDRAM with 16-bit DDR3, as on the ECPIX-5", 75, 128, 600, 512 * MEGABYTE)
SDRAM = Dram("sdram", "LiteDRAM with 16-bit SDRAM at 1:2, as on the ULX3S", 50, 32, 200, 32 * MEGABYTE)
MEMORIES: dict[str, Memory] = {"ideal": IdealMemory(), "ddr3": DDR3, "sdram": SDRAM}
