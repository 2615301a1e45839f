"""The time of the full and the fast clean-up, and of what follows them, as multiples of DIS medium's."""

import time
from collections.abc import Callable, Iterator
from functools import partial

import cv2
import numpy as np
from common import dis_medium, samples
from numpy.typing import NDArray

from seamflow import Config, scenes
from seamflow.result import Cleaning, Result
from seamflow.segments import Segmenter
from seamflow_golden import schedule
from seamflow_golden.field import Field

OPTIONS: tuple[tuple[Cleaning, int], ...] = ((True, 1), (True, 2), ("fast", 1), ("fast", 2), ("fast", 4))
"""The kind of clean-up, and the grid."""
ATTRIBUTES = ("flow", "confidence", "segments", "hidden")
"""Read in this order. Each one's time includes those before it."""
REPEATS = 5


def pairs() -> Iterator[tuple[str, NDArray, NDArray]]:
    name, first, second, _ = samples("mixed")[0]
    yield name, first, second
    larger_first, larger_second = (cv2.resize(frame, (1920, 1080)) for frame in (first, second))
    yield f"{name}, enlarged", larger_first, larger_second
    for size in ((320, 240), (1920, 1080), (3840, 2160)):
        first, second = scenes.demo(*size).frames
        yield "generated", first, second


def lap_times(peer: Callable[[], object], result_of: Callable[[], Result]) -> list[float]:
    """The peer's seconds, and then ours up to each attribute. They take turns, so a busy spell slows both."""
    start = time.perf_counter()
    peer()
    times = [time.perf_counter() - start]
    start = time.perf_counter()
    result = result_of()
    for attribute in ATTRIBUTES:
        getattr(result, attribute)
        times.append(time.perf_counter() - start)
    return times


def engine_field(first: NDArray, second: NDArray, grid: int) -> Field:
    config = Config.preset("default").replace({"settings.grid": grid})
    return next(schedule.track([first, second], config, True))


def host_stage(first: NDArray, second: NDArray, field: Field, clean: Cleaning) -> Result:
    return Result(first, second, field, clean, Segmenter(), 0)


def main() -> None:
    print(f"OpenCV has {cv2.getNumThreads()} threads.")
    for title, first, second in pairs():
        print(f"\n{title}, {first.shape[1]}x{first.shape[0]}")
        print("clean  grid  DIS, ms  flow, ms" + "".join(f"{name:>12}" for name in ATTRIBUTES))
        fields = {grid: engine_field(first, second, grid) for grid in (1, 2, 4)}
        for clean, grid in OPTIONS:
            calls = (
                partial(dis_medium, first, second),
                partial(host_stage, first, second, fields[grid], clean),
            )
            peer, *ours = np.min([lap_times(*calls) for _ in range(REPEATS)], axis=0)
            ratios = "".join(f"{seconds / peer:12.2f}" for seconds in ours)
            print(f"{clean!s:6} {grid:4} {peer * 1e3:8.1f} {ours[0] * 1e3:9.1f}{ratios}", flush=True)


if __name__ == "__main__":
    main()
