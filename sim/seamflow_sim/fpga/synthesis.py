"""Synthesis with Yosys, and what the result is made of."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Literal

from amaranth.lib import wiring

from seamflow_hdl import export

from .. import cache
from . import netlist
from .programs import Program

Family = Literal["ecp5", "ice40"]

type Design = wiring.Component | Mapping[str, str]
"""A component, or the text of each file of a design in Verilog whose top module is `TOP`."""

TOP = "top"
_SYNTHESIS = {
    # Multiplexers that widen LUTs cost area and rigid placement, and a deep pipeline has no use for them.
    "ecp5": "synth_lattice -family ecp5 -nowidelut",
    "ice40": "synth_ice40 -device u -dsp -spram -dffe_min_ce_use 4",
}
_ECP5_FLIP_FLOPS = (
    "-cell $_DFF_?_ 01 -cell $_DFF_?P?_ r -cell $_SDFF_?P?_ r "
    "-cell $_DFFE_??_ 01 -cell $_DFFE_?P??_ r -cell $_SDFFE_?P??_ r"
)
"""The kinds of flip-flop that an ECP5 has, for `dfflegalize`."""
RESOURCES = {
    "luts": {"LUT4": 1, "CCU2C": 2, "TRELLIS_DPR16X4": 6, "SB_LUT4": 1},
    "flip_flops": {"TRELLIS_FF": 1, "SB_DFF": 1},
    "multipliers": {"MULT18X18D": 1, "SB_MAC16": 1},
    "block_rams": {"DP16KD": 1, "SB_RAM40_4K": 1},
    "single_port_rams": {"SB_SPRAM256KA": 1},
}
"""How much of each resource a cell takes, by the start of its type's name."""


def synthesise(design: Design, family: Family = "ecp5", system: bool = False) -> Path:
    """A cached folder with `netlist.json`, its counts in `cells.json` and `blocks.json`, and the log."""
    yosys = Program("yosys", system)
    if isinstance(design, Mapping):
        files: dict[str, str] = dict(design)
        reading = [f"read_verilog {name}" for name in files if name.endswith(".v")]
        # The mapper lets every path grow as slow as the slowest, and takes a wire for a third of its real delay.
        # That does no harm to the core's short paths, but LiteX's would get sixteen levels of LUTs.
        # So this is the mapper's usual script, with wires of 900 ps.
        hints = ["scratchpad -set abc9.script +&scorr;&sweep;&dc2;&dch,-f,-r;&if,-W,900;&mfs"]
        # Each module is mapped alone, so that the slowest path of one does not slacken the others.
        kept_apart = [f"setattr -mod -set keep_hierarchy 1 {TOP}/t:* %M"]
        least_reset = 16
    else:
        files = {"design.il": export.rtlil(design, TOP)}
        reading = ["read_rtlil design.il"]
        # Yosys heeds no_rw_check only in Verilog. Without it each bit of a RAM's width costs two flip-flops.
        hints = ["setparam -set RD_COLLISION_X_MASK 1'b1 a:no_rw_check r:RD_PORTS=1 %i r:WR_PORTS=1 %i"]
        kept_apart = []
        least_reset = 8
    script = [
        *reading,
        f"hierarchy -top {TOP}",
        "proc",
        # Flattening gives a register as many names as the ports that it passes. Keep only its own.
        "setattr -set named 1 t:$dff %x:+[Q] w:* %i",
        f"setattr -set named 1 {TOP}/w:*_clk",
        *kept_apart,
        "flatten",
        "rename -hide w:* a:named %d",
        # Migen gives each FIFO a second read port that nothing uses, which would keep it out of block RAM.
        "opt_clean",
        "memory_collect",
        # Amaranth zeroes every RAM, which an iCE40's single-port ones cannot do.
        "setparam -set INIT 1'bx a:ram_style=huge",
        *hints,
        f"{_SYNTHESIS[family]} -top {TOP} -run :map_ffs",
        *(_without_rare_resets(least_reset) if family == "ecp5" else []),
        # The last step spends long on names for the LUTs, which nobody can read anyway.
        f"{_SYNTHESIS[family]} -top {TOP} -run map_ffs:check",
        "setattr -mod -unset keep_hierarchy",
        "flatten",
        "check -assert",
        "blackbox =A:whitebox",
        "write_json netlist.json",
    ]

    def make(folder: Path) -> None:
        for name, text in files.items():
            (folder / name).write_text(text)
        yosys.run(folder, "-p", "; ".join(script))
        whole = json.loads((folder / "netlist.json").read_text())
        top = whole["modules"][TOP]
        netlist.name_cells(top)
        netlist.pack_multiplier_registers(top)
        (folder / "netlist.json").write_text(json.dumps(whole))
        (folder / "cells.json").write_text(json.dumps(_count(top["cells"].values())))
        (folder / "blocks.json").write_text(json.dumps(_count_by_block(top)))
        for name in files:
            (folder / name).unlink()

    name = cache.key(
        files, family, yosys.version, *(Path(file).read_text() for file in (__file__, netlist.__file__))
    )
    return cache.folder("synthesis", name, make)


def _without_rare_resets(least: int) -> list[str]:
    """Commands that turn a reset into logic if it serves fewer than `least` flip-flops.

    The flip-flops of an ECP5's tile share one reset, so each reset needs tiles of its own. nextpnr finds those
    far from the logic, and in a nearly full part it can search for ever.
    """
    legalise = f"dfflegalize {_ECP5_FLIP_FLOPS}"
    return [legalise, "opt_merge", f"{legalise} -minsrst {least}"]


def cells(component: wiring.Component, family: Family = "ecp5", system: bool = False) -> dict[str, int]:
    """The `luts`, `flip_flops`, `multipliers`, `block_rams` and `single_port_rams` that a component takes.

    LUTs include those in carry chains and distributed RAM.
    """
    return json.loads((synthesise(component, family, system) / "cells.json").read_text())


def _count_by_block(module: netlist.Module) -> dict[str, dict[str, int]]:
    """Two levels of the hierarchy. Logic counts towards the block of the register that it feeds."""
    blocks = defaultdict(list)
    for name, cell in module["cells"].items():
        path = re.sub(r"(\.\d+)+(~.*)?$", "", name).split(".")[:-1] if name[0] != "$" else []
        blocks[".".join(path[:2]) or TOP].append(cell)
    return {block: _count(blocks[block]) for block in sorted(blocks)}


def _count(cells: Iterable[netlist.Cell]) -> dict[str, int]:
    types = Counter(cell["type"] for cell in cells)
    return {
        resource: sum(
            count * cost
            for kind, count in types.items()
            for start, cost in costs.items()
            if kind.startswith(start)
        )
        for resource, costs in RESOURCES.items()
    }
