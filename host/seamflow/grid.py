"""From a grid of vectors to the pixels of the frame. Vector (x, y) belongs to pixel (grid x, grid y)."""

import cv2
import numpy as np
from numpy.typing import NDArray

Shape = tuple[int, ...]
"""(H, W) of the frame."""


def enlarge(values: NDArray[np.float32], grid: int, shape: Shape) -> NDArray[np.float32]:
    """Interpolate (h, w) or (h, w, 2) values, such as confidence or flow, to every pixel."""
    if grid == 1:
        return values
    height, width = shape
    pixel_to_grid = np.array([[1 / grid, 0, 0], [0, 1 / grid, 0]])
    mode = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    enlarged = cv2.warpAffine(
        values, pixel_to_grid, (width, height), flags=mode, borderMode=cv2.BORDER_REPLICATE
    )
    return np.asarray(enlarged, np.float32)


def enlarge_labels(labels: NDArray, grid: int, shape: Shape) -> NDArray:
    """Give each pixel the label of the nearest vector. This is for masks and ids, which cannot be mixed."""
    if grid == 1:
        return labels
    rows, columns = (_nearest_vectors(side, grid) for side in shape)
    return labels.take(columns, axis=1).take(rows, axis=0)


def enlarge_lines(lines: NDArray[np.bool_], grid: int, shape: Shape) -> NDArray[np.bool_]:
    """Draw each cut link along the border between its two vectors' pixels, so that outlines stay closed."""
    if grid == 1:
        return lines
    rows, columns = (_nearest_vectors(side, grid) for side in shape)
    enlarged = enlarge_labels(lines, grid, shape)
    enlarged[..., 0] &= np.diff(columns, append=columns[-1]) > 0
    enlarged[..., 1] &= np.diff(rows, append=rows[-1])[:, None] > 0
    return enlarged


def _nearest_vectors(side: int, grid: int) -> NDArray[np.intp]:
    """For each pixel along a side of the frame, the index of the nearest vector. A tie goes to the lower."""
    last = (side - 1) // grid
    return np.minimum((np.arange(side) + (grid - 1) // 2) // grid, last)
