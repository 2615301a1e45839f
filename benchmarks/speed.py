"""Warm times of the API calls and commands at three frame sizes, beside OpenCV's DIS medium.

python benchmarks/speed.py [--sizes 640x480 ...] [--only REGEX] [--cpu]
"""

import argparse
import re
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from common import dis_medium, seconds

import seamflow
from seamflow import scenes
from seamflow.io.images import encode_png

Case = tuple[str, Callable[[], object]]

SIZES = ("64x64", "640x480", "3840x2160")
PEER = "DIS medium"
VGA = 640 * 480  # pixels; the slowest cases stop here


def cpu_time() -> float:
    """Of this process and the commands that it has run, over all their threads."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def command(line: str, folder: Path) -> Case:
    writes = line.split()[0] not in ("--help", "config", "tools")
    words = [sys.executable, "-m", "seamflow", *line.split(), *["-o", "out"] * writes]

    def call() -> None:
        shutil.rmtree(folder / "out", ignore_errors=True)  # or a sweep would resume from its journal
        subprocess.run(words, cwd=folder, check=True, stdout=subprocess.DEVNULL)

    return f"seamflow {line}", call


def cases(width: int, height: int, folder: Path) -> Iterator[Case]:
    first, second = scenes.movers(width, height, ground=(1.5, -0.5), noise=2, seed=7).frames
    (folder / "a.png").write_bytes(encode_png(first))
    (folder / "b.png").write_bytes(encode_png(second))
    flow = dis_medium(first, second)
    seamflow.write_flow(folder / "dis.flo", flow)

    def raw(engine: str) -> Case:
        return f"estimate, {engine}, clean=False", lambda: seamflow.estimate(
            first, second, engine=engine, clean=False
        )

    yield PEER, lambda: dis_medium(first, second)
    yield raw("fixed")
    yield raw("float")
    yield "estimate", lambda: seamflow.estimate(first, second)
    yield "estimate, then segments", lambda: seamflow.estimate(first, second).segments
    yield "estimate, grid 2, fast", lambda: seamflow.estimate(first, second, grid=2, clean="fast")
    yield "clean_flow", lambda: seamflow.clean_flow(first, second, flow)
    yield command("run a.png b.png --no-clean --save flow", folder)
    yield command("run a.png b.png", folder)
    yield command("run a.png b.png --grid 2", folder)
    yield command("run a.png b.png --grid 2 --fast-clean", folder)
    yield command("clean a.png b.png dis.flo", folder)
    yield command("compare a.png b.png", folder)
    yield command("compare a.png b.png --grid 2", folder)
    yield command("sweep a.png b.png --vary formats.gain=8..11", folder)
    if width * height <= VGA:
        yield raw("rtl")
        yield command("run a.png b.png --engine rtl", folder)
        yield command("sweep a.png b.png", folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", default=SIZES, metavar="WxH")
    parser.add_argument("--only", default="", metavar="REGEX", help="only the cases whose names match")
    parser.add_argument("--cpu", action="store_true", help="processor time, for a machine that is busy")
    arguments = parser.parse_args()
    clock = cpu_time if arguments.cpu else time.perf_counter
    with tempfile.TemporaryDirectory() as scratch:
        for line in ("--help", "config", "tools", "verilog"):
            name, call = command(line, Path(scratch))
            if re.search(arguments.only, name):
                print(f"{name:56}{seconds(call, 3, clock):9.3f} s", flush=True)
        for size in arguments.sizes:
            width, height = map(int, size.split("x"))
            print(f"\n{size:56}{'':11}{'times DIS':>12}")
            times = {}
            for name, call in cases(width, height, Path(scratch)):
                if name == PEER or re.search(arguments.only, name):
                    quick = width * height <= VGA and not name.startswith("seamflow") and "rtl" not in name
                    times[name] = seconds(call, 9 if quick else 2, clock)
                    print(f"{name:56}{times[name]:9.4f} s{times[name] / times[PEER]:12.1f}", flush=True)


if __name__ == "__main__":
    main()
