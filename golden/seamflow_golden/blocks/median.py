"""A 3x3 median of each flow component, with the picture's edges repeated."""

import cv2
import numpy as np

from .arithmetic import Plane


def median(flow: Plane) -> Plane:
    # Every flow format fits float32's 24 bits, so this is exact for the fixed model too.
    parts = [cv2.medianBlur(part, 3) for part in flow.astype(np.float32, copy=False)]
    return np.array(parts, flow.dtype)
