"""From a grid of vectors to the pixels of the frame. Vector (x, y) belongs to pixel (grid x, grid y)."""

import numpy as np
from numpy.typing import NDArray

from seamflow.cores import in_bands
from seamflow.planes import compiled, f32

Shape = tuple[int, ...]
"""(H, W) of the frame."""


def enlarge(values: NDArray[np.float32], grid: int, shape: Shape) -> NDArray[np.float32]:
    """Interpolate (h, w) or (h, w, 2) values, such as confidence or flow, to every pixel."""
    if grid == 1:
        return values
    enlarged = np.empty((*shape, *values.shape[2:]), f32)
    enlarge_into(enlarged, values, grid)
    return enlarged


def enlarge_into(enlarged: NDArray[np.float32], values: NDArray[np.float32], grid: int) -> None:
    """`enlarge`, into a contiguous array that the caller has made."""
    source = np.require(np.atleast_3d(values), f32, ["C", "WRITEABLE"])
    in_bands(_interpolate, enlarged.shape[:2], source, grid, enlarged.reshape(len(enlarged), -1))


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


@compiled
def _interpolate(top: int, bottom: int, values: NDArray, grid: int, enlarged: NDArray) -> None:
    """Stretch each row of `values` once, and blend the two stretched rows around each row of pixels."""
    rows, columns, channels = values.shape
    upper, lower = np.empty(columns * grid * channels, f32), np.empty(columns * grid * channels, f32)
    _stretch(values[top // grid], grid, lower)
    for y in range(top, bottom):
        if y == top or y % grid == 0:
            upper, lower = lower, upper
            _stretch(values[min(y // grid + 1, rows - 1)], grid, lower)
        share, out = f32(y % grid / grid), enlarged[y]
        for x in range(len(out)):
            out[x] = upper[x] + share * (lower[x] - upper[x])


@compiled
def _stretch(row: NDArray, grid: int, stretched: NDArray) -> None:
    columns, channels = row.shape
    for phase in range(grid):
        share = f32(phase / grid)
        for channel in range(channels):
            for column in range(columns):
                left, right = row[column, channel], row[np.uint64(min(column + 1, columns - 1)), channel]
                place = np.uint64((column * grid + phase) * channels + channel)
                stretched[place] = left + share * (right - left)
