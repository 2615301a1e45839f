"""Regenerate docs/performance.md: clocks, cells, traffic, frame rates and errors, beside OpenCV's DIS.

With no arguments it builds every target, which takes about an hour unless the builds are cached. Given
folders that `seamflow build` wrote, it takes their reports instead.
"""

import argparse
import json
import os
import platform
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import cv2
from common import PEERS, SETS, Method, dis, errors, score, seconds

import seamflow
from seamflow_golden.spec.config import Config
from seamflow_golden.spec.presets import PRESETS
from seamflow_hdl.boards import BOARDS
from seamflow_sim import cache, rtl
from seamflow_sim.fpga.targets import TARGETS

PAGE = Path(__file__).parents[1] / "docs" / "performance.md"
LATENCY = 40
BANDWIDTHS = (600, 200)
"""MB/s."""
FRAMES = {"default": (1920, 1080), "quality": (1920, 1080), "small": (640, 480), "chip": (32, 32)}
PEER_FRAMES = ((1920, 1080), (640, 480))

Report = dict[str, Any]


def build(target: str) -> Report:
    with tempfile.TemporaryDirectory() as folder:
        # Missed timing ends the command with an error, but leaves a report to publish.
        subprocess.run([sys.executable, "-m", "seamflow", "build", target, "-o", folder], check=False)
        return read_report(Path(folder))


def read_report(folder: Path) -> Report:
    report = json.loads((folder / "report.json").read_text())
    if report["top"] != "core" or not presets_of(report):
        sys.exit(f"{folder} is not a build of the whole core in one of today's presets.")
    return report


def as_built(preset: str, target: str) -> Config:
    config = Config.preset(preset)
    return next((board.narrow(config) for board in BOARDS if board.name == target), config)


def presets_of(report: Report) -> list[str]:
    """The presets that this build runs: those that differ from it only in run-time settings."""
    configs = {name: as_built(name, report["target"]).model_dump(mode="json") for name in PRESETS}
    parts = ("hardware", "formats")
    return [name for name, config in configs.items() if all(config[p] == report["config"][p] for p in parts)]


def steady_state(config: Config, width: int, height: int) -> tuple[float, float]:
    """Simulated cycles and bytes for each pixel."""

    def simulate(folder: Path) -> None:
        print(f"Simulating {width}x{height}", file=sys.stderr)
        found = rtl.steady_state(config, width, height, latency=LATENCY)
        (folder / "found.json").write_text(json.dumps([found.cycles_per_pixel, found.bytes_per_pixel]))

    name = cache.key(cache.design_key(config), width, height, LATENCY, Path(rtl.__file__).read_text())
    cycles, traffic = json.loads((cache.folder("figures", name, simulate) / "found.json").read_text())
    return cycles, traffic


def table(heads: Sequence[str], rows: Iterator[Sequence[object]]) -> str:
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (heads, ["---"] * len(heads), *rows))


def build_rows(reports: list[Report]) -> Iterator[Sequence[object]]:
    for report in reports:
        cells, room = report["cells"], TARGETS[report["target"]].room
        yield (
            f"`{report['target']}`",
            f"`{presets_of(report)[0]}`",
            f"{report['fmax_mhz']:.1f}",
            f"{report['target_mhz']:g}, {'met' if report['meets_timing'] else 'missed'}",
            *(f"{cells[kind]:,} ({cells[kind] / room[kind]:.0%})" for kind in ("luts", "flip_flops")),
            *(f"{cells[kind]} of {room[kind]}" for kind in ("multipliers", "block_rams")),
            report["seed"],
        )


def speed_rows(reports: list[Report]) -> Iterator[Sequence[object]]:
    for report in reports:
        if TARGETS[report["target"]].pins:
            continue
        for preset in presets_of(report):
            config, (width, height) = Config.preset(preset), FRAMES[preset]
            cycles, traffic = steady_state(config, width, height)
            ample = report["fmax_mhz"] / cycles
            rates = [ample, *(min(ample, limit / traffic) for limit in BANDWIDTHS)]
            yield (
                f"`{preset}`",
                f"`{report['target']}`",
                f"{width}x{height}",
                f"{cycles:.3f}",
                f"{traffic:.1f}",
                f"{ample:.4g}",
                *(f"{rate * 1e6 / (width * height):.1f}" for rate in rates),
            )


def scores(method: Method) -> list[str]:
    return [f"{score(errors(method, name), name):.3f}" for name in SETS]


def error_rows() -> Iterator[Sequence[object]]:
    for preset in PRESETS:
        estimate = partial(seamflow.estimate, preset=preset, clean=False)
        yield (f"`{preset}`", *scores(lambda first, second, run=estimate: run(first, second).flow))  # type: ignore[misc]


def peer_rows() -> Iterator[Sequence[object]]:
    peers = PEERS | {"DIS fast": dis(cv2.DISOPTICAL_FLOW_PRESET_FAST)}
    pairs = [seamflow.scenes.movers(*size, length=2).frames for size in PEER_FRAMES]
    for name in ("DIS ultrafast", "DIS fast", "DIS medium"):
        rates = [f"{1 / seconds(partial(peers[name], *pair)):.1f}" for pair in pairs]
        yield (name, *scores(peers[name]), *rates)


def page(reports: list[Report]) -> str:
    versions = sorted(
        {version for report in reports for version in report["versions"].values() if " " in version}
    )
    errors_heads = ("Middlebury error", "Mixed error")
    builds = table(
        (
            "Target",
            "Preset",
            "Routed MHz",
            "Goal MHz",
            "LUTs",
            "Flip-flops",
            "Multipliers",
            "Block RAMs",
            "Seed",
        ),
        build_rows(reports),
    )
    speeds = table(
        (
            *("Preset", "Target", "Frame", "Cycles a pixel", "Bytes a pixel", "Mpixel/s", "Frames/s"),
            *(f"At {limit} MB/s" for limit in BANDWIDTHS),
        ),
        speed_rows(reports),
    )
    peers = table(("Method", *errors_heads, *(f"Frames/s at {w}x{h}" for w, h in PEER_FRAMES)), peer_rows())
    return f"""# Performance

`SEAMFLOW_DATA=DIR python benchmarks/figures.py` writes this page. Clocks come from nextpnr's timing analysis
and cycles from simulating the Verilog. Nothing here was measured on a device.

## Clock and cells

`seamflow build TARGET`, with {", ".join(versions)}.
The `ecp5` targets are the whole core between registers; the boards add their RAM and serial link.

{builds}

## Frame rate

Cycles and bytes are those of a frame in steady state, with {LATENCY} cycles of memory latency. The rate is the
routed clock over the cycles. The last two columns are upper bounds, computed as the bandwidth over the bytes.

{speeds}

The boards are demonstrations, and take seconds for a frame: it and its result cross a serial link of
100 kB/s, and the iCEBreaker works through the pixels with one arithmetic unit.

## Error

The mean endpoint error in pixels of the hardware's output, before any cleaning, from the bit-exact model.
Middlebury is the mean over its eight training pairs. Mixed is the geometric mean over pairs from Sintel,
KITTI and FlyingChairs. `chip` sees about a pixel of motion, and these sets have far more.

{table(("Preset", *errors_heads), error_rows())}

## OpenCV's DIS

OpenCV {cv2.__version__} on {os.cpu_count()} {platform.machine()} cores, in the same run: the best of
five calls on a generated scene.

{peers}
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, metavar="DIR", help="a folder with a report.json")
    parser.add_argument("-o", "--output", type=Path, default=PAGE)
    arguments = parser.parse_args()
    reports = [read_report(folder) for folder in arguments.folders] or [build(target) for target in TARGETS]
    reports.sort(key=lambda report: list(TARGETS).index(report["target"]))
    arguments.output.write_text(page(reports))
    print(arguments.output)


if __name__ == "__main__":
    main()
