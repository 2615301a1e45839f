"""The arrays that the host stage works on, and how its loops are compiled."""

import cv2
import numba
import numpy as np
from numpy.typing import NDArray

Grey = NDArray[np.uint8]
"""(H, W)."""
Mask = NDArray[np.bool_]
Plane = NDArray[np.float32]
"""(H, W)."""
Motion = NDArray[np.float32]
"""(2, H, W): a flow field with u and v in separate planes, so that loops along a row vectorise."""

f32 = np.float32
"""Constants in compiled loops are wrapped in this, or they would widen the arithmetic to 64 bits."""

compiled = numba.njit(cache=True, fastmath=True, error_model="numpy", nogil=True)


def planar(flow: NDArray[np.floating]) -> Motion:
    return np.ascontiguousarray(flow.transpose(2, 0, 1), f32)


def interleaved(motion: Motion) -> NDArray[np.float32]:
    return np.stack(tuple(motion), axis=-1)


def padded(planes: NDArray, margin: int) -> NDArray:
    """With the outermost rows and columns repeated `margin` times."""
    return np.pad(planes, [(0, 0)] * (planes.ndim - 2) + [(margin, margin)] * 2, "edge")


def gradient(plane: Plane) -> tuple[Plane, Plane]:
    """Along x and along y, lightly smoothed."""
    return cv2.Sobel(plane, -1, 1, 0, scale=1 / 8), cv2.Sobel(plane, -1, 0, 1, scale=1 / 8)


def squared_gradient(plane: Plane) -> Plane:
    along, down = gradient(plane)
    return along * along + down * down
