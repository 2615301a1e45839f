"""The whole core in RTL simulation: is it the fixed model, what does a frame cost, and how long is a run?

SEAMFLOW_DATA=... python benchmarks/core.py [exact] [cost] [time] [--preset NAME]
"""

import argparse
import sys
from collections.abc import Iterator, Sequence

import numpy as np
from common import data_folder, samples, seconds
from numpy.typing import NDArray

from seamflow import scenes
from seamflow.io.frames import Clip
from seamflow_golden import schedule
from seamflow_golden.spec.config import Config
from seamflow_sim import rtl

Frames = Sequence[NDArray[np.uint8]]


def clips(config: Config) -> Iterator[tuple[str, Frames]]:
    for sample in samples("middlebury"):
        yield sample.name, [sample.first, sample.second]
    for sample in samples("mixed"):
        if sample.first.shape[1] == 1241:
            yield "KITTI", [sample.first, sample.second]
    yield "Hamburg taxi", list(Clip(data_folder() / "classic" / "hamburg_taxi", config, span=slice(20)))
    for width, height in [(17, 19), (1241, 376), (1920, 1080), (3840, 2160)]:
        if width <= config.hardware.max_width and height <= config.hardware.max_height:
            yield "generated", scenes.demo(width, height, length=2).frames


def differing_pixels(frames: Frames, config: Config) -> int:
    """Those whose flow, lines or confidence are not the model's."""
    count = 0
    for ours, model in zip(rtl.track(frames, config), schedule.track(frames, config), strict=True):
        parts = [ours.flow != model.flow, ours.lines != model.lines, ours.confidence != model.confidence]
        count += int(np.dstack(parts).any(axis=-1).sum())
    return count


def exact(config: Config) -> None:
    total = 0
    for name, frames in clips(config):
        height, width = frames[0].shape
        total += (count := differing_pixels(frames, config))
        print(f"{name:14} {width:4}x{height:<4} {len(frames):2} frames  {count} pixels differ", flush=True)
    if total:
        sys.exit("The RTL does not equal the fixed model.")


def cost(config: Config) -> None:
    for width, height in [(640, 480), (1920, 1080)]:
        if width <= config.hardware.max_width:
            rate = rtl.steady_state(config, width, height)
            print(
                f"{width}x{height}, {rtl.LATENCY} clocks of latency: {rate.cycles_per_pixel:.3f} clocks "
                f"and {rate.bytes_per_pixel:.2f} bytes a pixel",
                flush=True,
            )


def time(config: Config) -> None:
    frames = scenes.demo(640, 480, length=2).frames
    (field,) = rtl.track(frames, config)
    took = seconds(lambda: list(rtl.track(frames, config)), repeats=3)
    print(f"a warm 640x480 pair: {took:.2f} s for {field.cycles} clocks")


def main() -> None:
    parts = {part.__name__: part for part in (exact, cost, time)}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("parts", nargs="*", metavar="|".join(parts), help="all of them by default")
    parser.add_argument("--preset", default="default")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"there is no part {unknown.pop()!r}")
    for name in arguments.parts or parts:
        parts[name](Config.preset(arguments.preset))


if __name__ == "__main__":
    main()
