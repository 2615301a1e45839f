"""Measure the figures of docs/performance.md, and write them into its tables.

python benchmarks/figures.py [rates] [errors] [peers] [builds] [--reports DIR...]

`errors` needs SEAMFLOW_DATA, and `peers` an idle machine. `builds` routes every target, which takes hours unless
the builds are cached. With `--reports`, it takes folders that `seamflow build` wrote instead.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from common import PEERS, SETS, Method, errors, score, seconds
from numpy.typing import NDArray

import seamflow
from seamflow.result import Cleaning
from seamflow_golden.spec.config import Config
from seamflow_hdl import udp_protocol
from seamflow_hdl.boards import BOARDS
from seamflow_sim.fpga.targets import ECPIX5, TARGETS

PAGE = Path(__file__).parents[1] / "docs" / "performance.md"
SEAMFLOW = [sys.executable, "-m", "seamflow"]

Row = Sequence[object]
Report = dict[str, Any]


class Video(NamedTuple):
    """What `seamflow rate` is asked."""

    preset: str
    memory: str
    size: str
    grid: int
    streamed: bool = False


VIDEOS = (
    Video("default", "ddr3", "1920x1080", grid=2, streamed=True),
    Video("default", "ddr3", "1920x1080", grid=2),
    Video("default", "ddr3", "1920x1080", grid=4),
    Video("default", "ddr3", "1920x1080", grid=1),
    Video("small", "sdram", "640x480", grid=2, streamed=True),
    Video("small", "sdram", "640x480", grid=1),
    Video("default", "ideal", "1920x1080", grid=1),
    Video("default", "ideal", "3840x2160", grid=2),
)
GRIDS = {"default": (1, 2, 4), "quality": (1,), "small": (1, 2), "chip": (1,)}
CLEANINGS: dict[Cleaning, str] = {False: "none", "fast": "fast", True: "full"}
PEER_FRAMES = ((640, 480), (1920, 1080))


def rate_rows() -> Iterator[Row]:
    for video in VIDEOS:
        options = f"--preset {video.preset} --memory {video.memory} --size {video.size} --grid {video.grid}"
        command = [*SEAMFLOW, "rate", "--json", *options.split(), *["--stream"] * video.streamed]
        # The command fails unless every result equals the model's.
        rate = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
        yield (
            f"`{video.preset}`",
            f"`{video.memory}`",
            f"{rate['mhz']:g}",
            video.size,
            video.grid,
            "streamed" if video.streamed else "in memory",
            f"**{rate['frames_per_second']:.1f}**",
            f"{rate['cycles_per_pixel']:.3f}",
            f"{rate['bytes_per_pixel']:.2f}",
            f"{rate['share_of_peak']:.0%}",
        )


def scores(method: Method) -> list[str]:
    return [f"{score(errors(method, name), name):.3f}" for name in SETS]


def our_flow(first: NDArray, second: NDArray, **options: Any) -> NDArray:
    return seamflow.estimate(first, second, **options).flow


def error_rows() -> Iterator[Row]:
    for clean, cleaning in CLEANINGS.items():
        for preset, grids in GRIDS.items():
            for grid in grids:
                if preset == "default" or not clean:
                    method = partial(our_flow, preset=preset, grid=grid, clean=clean)
                    yield (f"`{preset}`", grid, cleaning, *scores(method))
    for name, peer in PEERS.items():
        yield (name, "", "", *scores(peer))


def peer_rows() -> Iterator[Row]:
    pairs = [seamflow.scenes.movers(*size, length=2).frames for size in PEER_FRAMES]
    for name, method in PEERS.items():
        yield (name, *(f"{1 / seconds(partial(method, *pair)):.1f}" for pair in pairs))


def build(target: str) -> Report:
    with tempfile.TemporaryDirectory() as folder:
        # Missed timing ends the command with an error, but leaves a report to publish.
        subprocess.run([*SEAMFLOW, "build", target, "-o", folder], check=False)
        return read_report(Path(folder))


def read_report(folder: Path) -> Report:
    report = json.loads((folder / "report.json").read_text())
    target = TARGETS[report["target"]]
    narrowers = {ECPIX5.name: udp_protocol.narrow, **{board.name: board.narrow for board in BOARDS}}
    preset = Config.preset(target.preset)
    as_built = narrowers[target.name](preset) if target.name in narrowers else preset
    if report["top"] != "core" or Config.model_validate(report["config"]) != as_built:
        sys.exit(f"{folder} is not a build of the whole core in its target's preset.")
    return report


def build_rows(folders: Sequence[Path]) -> Iterator[Row]:
    reports = [read_report(folder) for folder in folders] or [build(target) for target in TARGETS]
    for report in sorted(reports, key=lambda report: list(TARGETS).index(report["target"])):
        target, cells = TARGETS[report["target"]], report["cells"]
        yield (
            f"`{target.name}`",
            f"`{target.preset}`",
            f"{report['fmax_mhz']:.1f}",
            f"{report['target_mhz']:g}, {'met' if report['meets_timing'] else 'missed'}",
            *(f"{cells[kind]:,} ({cells[kind] / target.room[kind]:.0%})" for kind in ("luts", "flip_flops")),
            *(f"{cells[kind]} of {target.room[kind]}" for kind in ("multipliers", "block_rams")),
            report["seed"],
        )


def with_rows(page: str, heading: str, rows: Iterable[Row]) -> str:
    """Replace the body of the first table under a heading. The table's own head stays."""
    table = re.search(rf"^## {heading}\n.*?^\|[-:| ]+\n((?:\|[^\n]*\n)*)", page, re.MULTILINE | re.DOTALL)
    if not table:
        sys.exit(f"{PAGE} has no table under the heading {heading!r}.")
    body = "".join(f"| {' | '.join(map(str, row))} |\n" for row in rows)
    return page[: table.start(1)] + body + page[table.end(1) :]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help="all of them by default")
    parser.add_argument("--reports", nargs="+", type=Path, default=[], metavar="DIR")
    arguments = parser.parse_args()
    tables: dict[str, tuple[str, Callable[[], Iterator[Row]]]] = {
        "rates": ("Frame rate", rate_rows),
        "errors": ("Error", error_rows),
        "peers": ("The speed of DIS", peer_rows),
        "builds": ("Clock and cells", partial(build_rows, arguments.reports)),
    }
    if unknown := set(arguments.parts) - set(tables):
        parser.error(f"there is no part {unknown.pop()!r}")
    for part in arguments.parts or tables:
        heading, measure = tables[part]
        rows = list(measure())
        PAGE.write_text(with_rows(PAGE.read_text(), heading, rows))
    print(PAGE)


if __name__ == "__main__":
    main()
