"""The arrays that the host stage works on, and how its loops are compiled."""

import cv2
import numba
import numpy as np
from numpy.typing import NDArray

Grey = NDArray[np.uint8]
"""(H, W)."""
Mask = NDArray[np.bool_]
Plane = NDArray
"""(H, W) float32."""
Motion = NDArray
"""(2, H, W) float32: a flow field with u and v in separate planes, so that loops along a row vectorise."""

f32 = np.float32
"""Constants in compiled loops are wrapped in this, or they would widen the arithmetic to 64 bits."""

compiled = numba.njit(cache=True, fastmath=True, error_model="numpy", nogil=True)


def planar(pairs: NDArray) -> NDArray:
    """(H, W, 2) to (2, H, W)."""
    return np.ascontiguousarray(pairs.transpose(2, 0, 1))


def padded(planes: NDArray, margin: int) -> NDArray:
    """A plane, or a stack of them, with the outermost rows and columns repeated `margin` times."""
    *stack, height, width = planes.shape
    larger = np.empty((*stack, height + 2 * margin, width + 2 * margin), planes.dtype)
    for plane in np.ndindex(*stack):
        cv2.copyMakeBorder(planes[plane], margin, margin, margin, margin, cv2.BORDER_REPLICATE, larger[plane])
    return larger


def around(plane: Plane) -> Plane:
    """The mean over a few pixels each way."""
    return cv2.GaussianBlur(plane, (9, 9), 2.5)


def gradient(plane: Plane) -> tuple[Plane, Plane]:
    """Along x and along y."""
    return cv2.Sobel(plane, -1, 1, 0, ksize=1, scale=0.5), cv2.Sobel(plane, -1, 0, 1, ksize=1, scale=0.5)


def squared_gradient(plane: Plane) -> Plane:
    along, down = gradient(plane)
    along *= along
    along += down * down
    return along
