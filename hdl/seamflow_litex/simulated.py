"""Writes a Migen design as Verilog for Verilator."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from litex.build.generic_platform import GenericPlatform
from litex.build.sim.common import sim_special_overrides
from litex.gen.fhdl.verilog import convert
from migen import Module, Signal


class SimulatedPlatform(GenericPlatform):
    """A platform with no pins and no tools. Building on it writes the Verilog, whose ports are `ports`."""

    def __init__(self, ports: Mapping[str, Signal] | None = None) -> None:
        super().__init__("simulated", [], name="simulated")
        self.ports = ports or {}

    def build(self, design: Module, build_dir: str, build_name: str, **_: Any) -> None:
        for name, signal in self.ports.items():
            signal.name_override = name
        # Verilator needs a block for each combinational signal, which is what `regular_comb=False` gives.
        converted = convert(
            design,
            set(self.ports.values()),
            build_name,
            self,
            special_overrides=sim_special_overrides,
            regular_comb=False,
        )
        Path(build_dir, f"{build_name}.v").write_text(converted.main_source)
        for name, contents in converted.data_files.items():
            Path(build_dir, name).write_text(contents)
