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


def interleaved(motion: Motion, scale: float) -> NDArray[np.float32]:
    """(2, H, W) to (H, W, 2), times `scale`."""
    pairs = np.asarray(cv2.merge(list(motion)), f32)
    if scale != 1:
        pairs *= scale
    return pairs


@compiled
def repeat_edges(plane: Plane, margin: int) -> None:
    """Fill the outer `margin` rows and columns of a plane from the nearest pixels inside them."""
    height, width = plane.shape
    for y in range(margin, height - margin):
        for x in range(margin):
            plane[y, x], plane[y, width - 1 - x] = plane[y, margin], plane[y, width - 1 - margin]
    for y in range(margin):
        copy_row(plane[margin], plane[y])
        copy_row(plane[height - 1 - margin], plane[height - 1 - y])


@compiled
def copy_row(source: NDArray, target: NDArray) -> None:
    """Fill `target` from the start of `source`. Numba's own slice assignment is many times slower."""
    for x in range(len(target)):
        target[x] = source[x]


@compiled
def shifted_row(source: NDArray, start: int, target: NDArray) -> None:
    """Set target[x] to source[start + x], or to the nearer end of `source` where that is outside it."""
    first_inside = min(max(-start, 0), len(target))
    first_beyond = min(max(len(source) - start, first_inside), len(target))
    target[:first_inside] = source[0]
    copy_row(source[start + first_inside :], target[first_inside:first_beyond])
    target[first_beyond:] = source[-1]


@compiled
def box_mean(plane: Plane) -> Plane:
    """The mean over 3x3 pixels."""
    height, width = plane.shape
    means, columns = np.empty((height, width), f32), np.empty(width + 2, f32)
    for y in range(height):
        above, here, below, out = plane[max(y - 1, 0)], plane[y], plane[min(y + 1, height - 1)], means[y]
        for x in range(width):
            columns[x + 1] = above[x] + here[x] + below[x]
        columns[0], columns[width + 1] = columns[1], columns[width]
        for x in range(width):
            out[x] = (columns[x] + columns[x + 1] + columns[x + 2]) * f32(1 / 9)
    return means
