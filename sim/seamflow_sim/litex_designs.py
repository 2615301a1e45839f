"""The sources of the designs that LiteX generates, kept in the cache."""

import json
import logging
import os
import re
import shutil
import sys
import sysconfig
from importlib import metadata
from ipaddress import IPv4Address
from pathlib import Path

from seamflow_golden.spec.config import Config
from seamflow_hdl.udp_protocol import DEFAULT_ADDRESS, DEFAULT_PORT

from . import cache, tools

log = logging.getLogger(__name__)

TOP = "top"
Sources = dict[str, str]
"""The text of each file by its name: Verilog, the contents of memories, and a board's pins."""

_RISCV_COMPILERS = ("riscv64-unknown-elf-gcc", "riscv64-elf-gcc", "riscv-none-elf-gcc")
_SUFFIXES = (".v", ".init", ".lpf")


def dram(kind: str, hertz: float, capacity: int) -> Sources:
    """The bridge, LiteDRAM's controller and its model of a chip."""
    return _generate("dram", None, kind=kind, hertz=hertz, capacity=capacity)


def ecpix5(config: Config, address: IPv4Address, udp_port: int) -> Sources:
    require_tools(with_bios=True)
    return _generate("ecpix5", config, address=str(address), udp_port=udp_port)


def emulated(config: Config, with_bios: bool) -> Sources:
    require_tools(with_bios)
    return _generate("emulated", config, address=DEFAULT_ADDRESS, udp_port=DEFAULT_PORT, with_bios=with_bios)


def has_riscv_compiler() -> bool:
    return any(map(shutil.which, _RISCV_COMPILERS))


def require_tools(with_bios: bool) -> None:
    import seamflow_litex  # noqa: F401  It says how to install LiteX, if that is missing.

    if with_bios and not has_riscv_compiler():
        raise tools.ToolError(
            "the BIOS needs a RISC-V compiler; install it with: apt install gcc-riscv64-unknown-elf "
            "(on macOS: brew install riscv64-elf-gcc)"
        )


def _generate(design: str, config: Config | None, **arguments: object) -> Sources:
    import seamflow_litex

    if config:
        arguments["config"] = config.model_dump(mode="json")

    def make(folder: Path) -> None:
        log.info("generating the Verilog with LiteX, which is needed once for each design")
        # The BIOS is built with meson and ninja, which pip puts beside this Python's scripts.
        search = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
        command = [sys.executable, "-m", "seamflow_litex.generate", design, json.dumps(arguments)]
        tools.run(command, folder, "litex.log", {"PATH": search})
        shutil.rmtree(folder / "software", ignore_errors=True)

    code = [path.read_bytes() for path in sorted(Path(seamflow_litex.__file__).parent.rglob("*.py"))]
    versions = [metadata.version(name) for name in ("migen", "litex", "litedram", "liteeth", "litex-boards")]
    name = cache.key(design, arguments, config and cache.design_key(config), code, versions)
    files = sorted((cache.folder("litex", name, make) / "gateware").iterdir())
    return {file.name: _without_comments(file.read_text()) for file in files if file.suffix in _SUFFIXES}


def _without_comments(text: str) -> str:
    """LiteX dates its files, which would make each of them a new design to whatever builds on them."""
    return re.sub(r"^//.*\n", "", text, flags=re.MULTILINE)
