"""How fast a clip moves, from a quick look at small copies of its frames, before the real work starts."""

from collections.abc import Iterable
from statistics import median_low
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from seamflow.io.origin import Frame
from seamflow.overlap import overlapped, usual_threads
from seamflow_golden import schedule
from seamflow_golden.spec.config import Config

MOST_PAIRS = 128
"""How many pairs, spread over a clip, are worth a look."""
PIXELS = 320 * 180
SHORTEST_SIDE = 32
LEAST_CONFIDENCE = 0.25
"""Vectors under this are doubtful. Those of a scene cut must not pass for the fastest motion."""


class TopSpeed(NamedTuple):
    """The speeds, in the frames' own pixels, that 99% of one pair stays under."""

    trusted: float
    of_all: float


def top_speeds(pairs: Iterable[tuple[Frame, Frame]]) -> list[float]:
    """Each pair's top speed. Doubtful vectors count only up to what is usual in the clip."""
    speeds = list(overlapped(_top_speed, pairs, usual_threads()))
    usual = median_low(speed.of_all for speed in speeds)
    return [max(speed.trusted, min(speed.of_all, usual)) for speed in speeds]


def _top_speed(pair: tuple[Frame, Frame]) -> TopSpeed:
    first, second = (_shrunk(frame.image) for frame in pair)
    (field,) = schedule.track([first, second], Config())
    enlargement = np.divide(pair[0].image.shape, first.shape)[::-1]
    speeds = np.linalg.norm(field.flow * enlargement, axis=-1)
    trusted = field.confidence >= LEAST_CONFIDENCE
    return TopSpeed(float(np.percentile(speeds * trusted, 99)), float(np.percentile(speeds, 99)))


def _shrunk(image: NDArray[np.uint8]) -> NDArray:
    factor = max((PIXELS / image.size) ** 0.5, SHORTEST_SIDE / min(image.shape))
    return (
        cv2.resize(image, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA) if factor < 1 else image
    )
