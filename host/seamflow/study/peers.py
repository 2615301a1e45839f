"""OpenCV's dense methods, for scale."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Grey = NDArray[np.uint8]

SMALLEST_SIDE = 32
"""DIS refuses, or crashes on, some frames that are narrower."""
LINE_STEP = 0.15
"""Pixels: the step in a peer's flow that counts as a line. Near DIS's best on Middlebury, as its edges are soft."""


def dis_medium(first: Grey, second: Grey) -> Any:
    return cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM).calc(first, second, None)  # type: ignore[call-overload]


def farneback(first: Grey, second: Grey) -> Any:
    return cv2.FarnebackOpticalFlow.create().calc(first, second, None)  # type: ignore[call-overload]


PEERS: dict[str, Callable[[Grey, Grey], Any]] = {"DIS medium": dis_medium, "Farneback": farneback}
