"""Writes a Migen design as Verilog for Verilator."""

import re
from collections.abc import Mapping

from litex.build.sim.common import sim_special_overrides
from litex.gen.fhdl.verilog import convert
from migen import Module, Signal


def simulation_verilog(design: Module, ports: Mapping[str, Signal], name: str) -> str:
    """The module `name`, with these ports. Its comments, which hold the date, are left out."""
    for port_name, signal in ports.items():
        signal.name_override = port_name
    # Verilator needs a block for each combinational signal, which is what `regular_comb=False` gives.
    converted = convert(
        design, set(ports.values()), name, special_overrides=sim_special_overrides, regular_comb=False
    )
    return re.sub(r"^//.*\n", "", converted.main_source, flags=re.MULTILINE)
