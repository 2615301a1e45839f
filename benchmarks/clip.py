"""`seamflow run` on a generated video: its rate, how busy it keeps the cores, and its peak memory.

python benchmarks/clip.py [--size 1920x1080] [--frames 60] [--only REGEX]

The figures include starting up, and need a machine that is otherwise idle.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from seamflow import scenes
from seamflow.io.video_writer import VideoEncoder

VARIANTS = (
    "",
    "--grid 2",
    "--grid 2 --fast-clean",
    "--no-clean --save flow",
)
SCENE_FRAMES = 6
"""The video plays this many generated frames forwards and backwards."""
PEAK_MEMORY_UNIT = 1 if sys.platform == "darwin" else 1024
"""Bytes in the unit of `ru_maxrss`."""


def write_video(path: Path, width: int, height: int, length: int) -> None:
    frames = scenes.movers(width, height, ground=(1.5, -0.5), noise=2, seed=7, length=SCENE_FRAMES).frames
    there_and_back = [*frames, *frames[-2:0:-1]]
    encoder = VideoEncoder(width, height, rate=30)
    with path.open("wb") as file:
        for number in range(length):
            picture = cv2.cvtColor(there_and_back[number % len(there_and_back)], cv2.COLOR_GRAY2RGB)
            file.write(encoder.add(np.asarray(picture, np.uint8)))
        file.write(encoder.finish())


def run(video: Path, options: str) -> tuple[float, float, float]:
    """Seconds by the clock, seconds of processor time, and the peak memory in MB."""
    with tempfile.TemporaryDirectory() as out:
        start = time.perf_counter()
        words = [sys.executable, "-m", "seamflow", "run", str(video), "-o", out, *options.split()]
        process = subprocess.Popen(words, stdout=subprocess.DEVNULL)
        _, status, used = os.wait4(process.pid, 0)
        elapsed = time.perf_counter() - start
    if status:
        sys.exit(f"seamflow run {options} failed")
    return elapsed, used.ru_utime + used.ru_stime, used.ru_maxrss * PEAK_MEMORY_UNIT / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", default="1920x1080", metavar="WxH")
    parser.add_argument("--frames", type=int, default=60)
    parser.add_argument("--only", default="", metavar="REGEX", help="only the variants whose options match")
    arguments = parser.parse_args()
    width, height = map(int, arguments.size.split("x"))
    pairs, cores = arguments.frames - 1, os.process_cpu_count() or 1
    print(f"{'options':32}{'pairs/s':>9}{'CPU s a pair':>14}{f'{cores} cores busy':>15}{'peak MB':>9}")
    with tempfile.TemporaryDirectory() as scratch:
        video = Path(scratch, "clip.mp4")
        write_video(video, width, height, arguments.frames)
        for options in VARIANTS:
            if re.search(arguments.only, options):
                run(video, f"{options} --frames :3 --size 96x64")  # compiles whatever is not yet cached
                elapsed, processor, memory = run(video, options)
                print(
                    f"{options or 'none':32}{pairs / elapsed:9.2f}{processor / pairs:14.2f}"
                    f"{processor / elapsed / cores:15.0%}{memory:9.0f}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
