"""What the benchmarks share: the sets of pairs with their scores, OpenCV's methods and a timer."""

import os
import sys
import time
from collections.abc import Callable, Sequence
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from seamflow.datasets import Pair, endpoint_error, find_pairs
from seamflow.io.images import decode_image, to_grey
from seamflow.study.peers import dis_medium

Method = Callable[[NDArray[np.uint8], NDArray[np.uint8]], NDArray]
"""Two grey frames to flow."""

FOLDERS = {
    "middlebury": ["middlebury"],
    "mixed": ["sintel", "kitti", "flyingchairs"],
    "travel": ["pairs/travel"],
    "fast": ["pairs/fast"],
    "particles": ["pairs/particles"],
}
"""Where each set's pairs are, in the data folder. A scene with several pairs gives only its first."""
SETS = (*FOLDERS, "yosemite")


class Sample(NamedTuple):
    name: str
    first: NDArray[np.uint8]
    second: NDArray[np.uint8]
    truth: NDArray[np.float32]


def data_folder() -> Path:
    if not os.environ.get("SEAMFLOW_DATA"):
        sys.exit("Set SEAMFLOW_DATA to the folder that holds the data sets.")
    return Path(os.environ["SEAMFLOW_DATA"])


@cache
def samples(set_name: str) -> list[Sample]:
    if set_name == "yosemite":
        return [_yosemite()]
    folders = FOLDERS[set_name]
    pairs = [pair for folder in folders for pair in find_pairs(data_folder() / folder)]
    if not pairs:
        sys.exit(f"{data_folder()} has no data set in {', '.join(folders)}.")
    firsts = (next(scene) for _, scene in groupby(pairs, lambda pair: pair.name.partition("/")[0]))
    return [Sample(pair.name, *pair.load()) for pair in firsts]


def _yosemite() -> Sample:
    """Frames 9 and 10, without the sky."""
    folder = data_folder() / "classic" / "yosemite"
    pair = Pair("Yosemite", "yosemite", folder / "frame09.png", folder / "frame10.png", folder / "flow09.flo")
    first, second, truth = pair.load()
    truth[to_grey(decode_image(folder / "nonsky_mask09.png")) == 0] = np.nan
    return Sample(pair.name, first, second, truth)


def errors(method: Method, set_name: str) -> list[float]:
    """The mean endpoint error of each pair, in pixels."""
    return [endpoint_error(method(pair.first, pair.second), pair.truth) for pair in samples(set_name)]


def score(pair_errors: Sequence[float], set_name: str) -> float:
    """Middlebury's mean. In the other sets errors differ tenfold, so theirs is the geometric mean."""
    return float(np.mean(pair_errors) if set_name == "middlebury" else np.exp(np.log(pair_errors).mean()))


def dis(preset: int) -> Method:
    return lambda first, second: cv2.DISOpticalFlow.create(preset).calc(first, second, None)  # type: ignore[call-overload]


PEERS: dict[str, Method] = {
    "DIS ultrafast": dis(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST),
    "DIS fast": dis(cv2.DISOPTICAL_FLOW_PRESET_FAST),
    "DIS medium": dis_medium,
}


def seconds(
    call: Callable[[], object], repeats: int = 5, clock: Callable[[], float] = time.perf_counter
) -> float:
    """The shortest of several calls, after one that warms the caches."""
    call()
    times = []
    for _ in range(repeats):
        start = clock()
        call()
        times.append(clock() - start)
    return min(times)
