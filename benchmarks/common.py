"""What the benchmarks share: the two sets of pairs with their scores, OpenCV's methods and a timer."""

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

from seamflow.datasets import endpoint_error, find_pairs
from seamflow.study.peers import dis_medium

Method = Callable[[NDArray[np.uint8], NDArray[np.uint8]], NDArray]
"""Two grey frames to flow."""

SETS = ("middlebury", "mixed")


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
    """Middlebury's training pairs, or "mixed": each Sintel scene's first pair, KITTI and FlyingChairs."""
    folders = {"middlebury": ["middlebury"], "mixed": ["sintel", "kitti", "flyingchairs"]}[set_name]
    pairs = [pair for folder in folders for pair in find_pairs(data_folder() / folder)]
    if not pairs:
        sys.exit(f"{data_folder()} has no data set in {', '.join(folders)}.")
    firsts = (next(scene) for _, scene in groupby(pairs, lambda pair: pair.name.partition("/")[0]))
    return [Sample(pair.name, *pair.load()) for pair in firsts]


def errors(method: Method, set_name: str) -> list[float]:
    """The mean endpoint error of each pair, in pixels."""
    return [endpoint_error(method(pair.first, pair.second), pair.truth) for pair in samples(set_name)]


def score(pair_errors: Sequence[float], set_name: str) -> float:
    """Middlebury's mean. The mixed pairs' errors differ tenfold, so theirs is the geometric mean."""
    return float(np.mean(pair_errors) if set_name == "middlebury" else np.exp(np.log(pair_errors).mean()))


def dis(preset: int) -> Method:
    return lambda first, second: cv2.DISOpticalFlow.create(preset).calc(first, second, None)  # type: ignore[call-overload]


PEERS: dict[str, Method] = {
    "DIS ultrafast": dis(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST),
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
