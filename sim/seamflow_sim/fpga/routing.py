"""Places and routes a component, and reports on the result."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from importlib import metadata, resources
from itertools import accumulate
from pathlib import Path
from typing import Any

from seamflow_golden.errors import InputError, SeamflowError

from .. import cache
from ..progress import follow
from ..tools import ToolError
from . import die, floorplan, netlist, synthesis, timing
from .programs import Program
from .progress import describe
from .targets import Target

PLACERS = ("static", "heap")
_SYSTEM_CLOCK = "sys_clk"
"""Of a design with several clocks, the core's."""
_SLOW_PATHS = 30
_CARRY_NS = 0.1
"""Shorter steps are along carry chains, and are left out of the critical path's listing."""
_REMEDIES = {
    "multipliers": "raise hardware.clocks_per_pair or lower hardware.sweeps",
    "block_rams": "lower hardware.strip, hardware.sweeps or hardware.reach_y",
    "single_port_rams": "lower hardware.max_width and hardware.max_height",
    "luts": "lower hardware.sweeps, turn off hardware.trend or shorten the formats",
    "flip_flops": "lower hardware.sweeps or shorten the formats",
}


@dataclass(frozen=True)
class _Backend:
    pins: str
    textual: str
    packer: str
    bitstream: str


_BACKENDS = {
    "ecp5": _Backend("--lpf", "--textcfg", "ecppack", "seamflow.bit"),
    "ice40": _Backend("--pcf", "--asc", "icepack", "seamflow.bin"),
}


@dataclass(frozen=True)
class Routed:
    report: dict[str, Any]
    files: list[Path]
    """In the cache: the tools' logs, and a board's bitstream."""

    @property
    def margin(self) -> float:
        """The tightest clock's routed rate, over the rate that it must reach."""
        return _margin(self.report["clocks"][self.report["tightest_clock"]])

    def require_timing(self) -> None:
        report = self.report
        if not report["meets_timing"]:
            path, clock = report["slowest_paths"][0], report["clocks"][report["tightest_clock"]]
            raise SeamflowError(
                f"timing is missed: {clock['fmax_mhz']} MHz of {clock['target_mhz']:g}, "
                f"from {path['source']} to {path['sink']}; "
                "try other seeds (--seed), a slower clock (--mhz) or a smaller design"
            )


def route(
    design: synthesis.Design,
    target: Target,
    *,
    seed: int = 1,
    mhz: float | None = None,
    placer: str | None = None,
    options: Sequence[str] = (),
    system: bool = False,
    progress: Callable[[str], object] = lambda message: None,
    status: Callable[[str], object] = lambda message: None,
) -> Routed:
    """Build a design, or find it in the cache. `options` are passed to nextpnr.

    A component has one clock, `clk`. A design from LiteX brings its pins and its clocks' rates in `top.lpf`.
    `progress` is told of each step, and `status` every few seconds of how far nextpnr has got.

    A design that does not fit is an error. Missed timing is in the report, for `require_timing` to raise.
    """
    mhz = target.mhz if mhz is None else mhz
    placer = placer or ("static" if target.family == "ecp5" else "heap")
    if not 0 < mhz < math.inf:
        raise InputError(f"the clock must be above 0 MHz, not {mhz:g}")
    if placer not in PLACERS:
        raise InputError(f"there is no placer {placer!r}; choose from {', '.join(PLACERS)}")
    backend = _BACKENDS[target.family]
    nextpnr = Program(f"nextpnr-{target.family}", system)
    versions = {
        "amaranth": metadata.version("amaranth"),
        "yosys": Program("yosys", system).version,
        "nextpnr": nextpnr.version,
    }

    progress("Synthesising")
    synthesised = synthesis.synthesise(design, target.family, system)
    cells = json.loads((synthesised / "cells.json").read_text())
    progress(", ".join(f"{count:,} {name}" for name, count in cells.items() if count))
    _require_fit(cells, target)

    arguments = [*target.part.split(), "--json", "netlist.json", "--freq", str(mhz), "--seed", str(seed)]
    arguments += [
        "--placer",
        placer,
        "--timing-allow-fail",
        "--report",
        "nextpnr.json",
        "--sdf",
        "delays.sdf",
    ]
    pins = _pins(design, target)
    if pins:
        arguments += [backend.pins, "pins.txt", backend.textual, "routed.txt"]

    def make(folder: Path) -> None:
        log = folder / f"{nextpnr.name}.log"
        log.touch()
        progress(f"Placing and routing with seed {seed}; the log is {log}")
        if pins:
            (folder / "pins.txt").write_text(pins)
        status("Preparing the netlist")
        (folder / "netlist.json").write_text(_prepare(synthesised / "netlist.json", target, pins, seed))
        try:
            with follow(lambda: describe(log.read_text(errors="replace")), status):
                nextpnr.run(folder, *arguments, *options)
        except ToolError as error:
            advice = f"if the part is nearly full, {_REMEDIES['luts']}, or try another --seed or --placer"
            raise ToolError(f"{error}; {advice}") from error
        if pins:
            Program(backend.packer, system).run(folder, "routed.txt", backend.bitstream)
        (folder / "timing.json").write_text(json.dumps(_read_timing(folder, target)))
        for bulky in ("netlist.json", "delays.sdf", "routed.txt"):
            (folder / bulky).unlink(missing_ok=True)

    planning = [Path(source).read_text() for source in (die.__file__, floorplan.__file__)]
    asked_for = (arguments, tuple(options), pins, target.block_ram_factor)
    folder = cache.folder("routes", cache.key(synthesised.name, versions, planning, *asked_for), make)
    timed = json.loads((folder / "timing.json").read_text())
    report = {
        "target": target.name,
        "device": target.device,
        "fmax_mhz": timed["fmax_mhz"],
        "target_mhz": mhz,
        "meets_timing": all(clock["fmax_mhz"] >= clock["target_mhz"] for clock in timed["clocks"].values()),
        "seed": seed,
        "placer": placer,
        "versions": versions,
        "cells": cells,
        "cells_by_block": json.loads((synthesised / "blocks.json").read_text()),
    }
    bitstream = [folder / backend.bitstream] if pins else []
    return Routed(report | timed, [synthesised / "yosys.log", folder / f"{nextpnr.name}.log", *bitstream])


def _prepare(synthesised: Path, target: Target, pins: str | None, seed: int) -> str:
    """The netlist as nextpnr is to read it."""
    mapped = json.loads(synthesised.read_text())
    module = mapped["modules"][synthesis.TOP]
    if not pins:
        netlist.enclose(module)
    if target.family == "ecp5":
        netlist.drop_unused_carries(module)
        netlist.branch_large_resets(module)
        floorplan.fix_blocks(module, die.Die.of(target.device), target.room, pins or "", seed)
    return json.dumps(mapped)


def _pins(design: synthesis.Design, target: Target) -> str | None:
    if isinstance(design, Mapping):
        return design[f"{synthesis.TOP}.lpf"]
    return resources.files("seamflow_constraints").joinpath(target.pins).read_text() if target.pins else None


def _require_fit(cells: dict[str, int], target: Target) -> None:
    for resource, count in cells.items():
        if count > (room := target.room.get(resource, 0)):
            raise SeamflowError(
                f"the design does not fit {target.name}: it needs {count:,} {resource.replace('_', ' ')} of "
                f"{room:,}; {_REMEDIES[resource]}, or choose a smaller preset or a larger part"
            )


def _margin(clock: dict[str, float]) -> float:
    return clock["fmax_mhz"] / clock["target_mhz"]


def _read_timing(folder: Path, target: Target) -> dict[str, Any]:
    """The rate of each clock, and the slowest paths of the one that has least to spare."""
    found = json.loads((folder / "nextpnr.json").read_text())
    with (folder / "delays.sdf").open() as sdf:
        delays = timing.Delays(sdf, target.block_ram_factor)
    clocks, critical, slowest = {}, {}, {}
    for net, rates in found["fmax"].items():
        # nextpnr wraps a net's name in those of the buffers that it passes.
        name = net.removeprefix("$glbnet$").partition("$")[0] or net
        edges = (f"posedge {net}", f"negedge {net}")
        critical[name] = next(
            path["path"] for path in found["critical_paths"] if path["from"] in edges and path["to"] in edges
        )
        slowest[name] = delays.slowest_paths(critical[name][-1]["to"]["cell"], 1000 / rates["constraint"])
        mhz = rates["achieved"]
        if target.block_ram_factor > 1:
            mhz = min(mhz, 1000 / slowest[name][0].ns)
        clocks[name] = {"fmax_mhz": math.floor(mhz * 100) / 100, "target_mhz": round(rates["constraint"], 1)}

    tightest = min(clocks, key=lambda name: _margin(clocks[name]))
    steps = critical[tightest]
    return {
        "fmax_mhz": clocks.get(_SYSTEM_CLOCK, clocks[tightest])["fmax_mhz"],
        "clocks": clocks,
        "tightest_clock": tightest,
        "utilisation": {kind: use for kind, use in found["utilization"].items() if use["used"]},
        "critical_path": [
            {
                "ns": round(ns, 3),
                "pin": f"{step['to']['cell']}/{step['to']['port']}",
                "tile": step["to"]["loc"],
            }
            for ns, step in zip(accumulate(step["delay"] for step in steps), steps, strict=True)
            if step is steps[-1] or step["delay"] > _CARRY_NS
        ],
        "slowest_paths": [asdict(path) for path in slowest[tightest][:_SLOW_PATHS]],
    }
