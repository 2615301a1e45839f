"""Writes a design's sources to `gateware` in the working folder, for `seamflow_sim.litex_designs`.

This runs as a process of its own, because LiteX changes the working folder and prints as it builds.
"""

import json
import shutil
import sys
from ipaddress import IPv4Address
from pathlib import Path

from litex.soc.integration.builder import Builder
from litex.soc.integration.soc import SoC

from seamflow_golden.spec.config import Config

from .dram_model import DramBench, phy_model
from .ecpix5 import Ecpix5SoC
from .emulated import EmulatedSoC
from .simulated import SimulatedPlatform

TOP = "top"
GATEWARE = Path("gateware")


def dram(kind: str, hertz: float, capacity: int) -> None:
    bench = DramBench(phy_model(kind, hertz, capacity), hertz)
    GATEWARE.mkdir()
    SimulatedPlatform(bench.ports).build(bench, str(GATEWARE), TOP)


def ecpix5(config: dict, address: str, udp_port: int) -> None:
    _build(Ecpix5SoC(Config.model_validate(config), IPv4Address(address), udp_port))


def emulated(config: dict, address: str, udp_port: int, with_bios: bool) -> None:
    _build(EmulatedSoC(Config.model_validate(config), IPv4Address(address), udp_port, with_bios))


def _build(soc: SoC) -> None:
    builder = Builder(soc, output_dir=".", compile_gateware=False, bios_console="lite", bios_lto=True)
    builder.build(build_name=TOP)
    for path, *_ in soc.platform.sources:
        if not (GATEWARE / Path(path).name).exists():
            shutil.copy(path, GATEWARE)


if __name__ == "__main__":
    name, arguments = sys.argv[1:]
    designs = {design.__name__: design for design in (dram, ecpix5, emulated)}
    designs[name](**json.loads(arguments))
