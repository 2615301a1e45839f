"""One pair of frames on the coarse lattice of cells where objects are found."""

import cv2
import numpy as np
from numpy.typing import NDArray

from seamflow.planes import Grey, Mask, Motion, Plane, compiled, f32

Labels = NDArray[np.int32]
Places = tuple[NDArray[np.intp], ...]
"""The rows and the columns of some cells, as `np.nonzero` gives them."""

LARGEST_SIDE = 4
"""Pixels along the side of a cell."""
FEWEST_CELLS = 48
"""A small frame gets smaller cells, so that it is at least this many cells high and wide."""
FEWEST_PIXELS = 256
"""Frames are never reduced to fewer pixels than this along a side."""
PATCH = 6
"""Pixels along the side of the patch by which the frames are compared. On an odd cell it is one less."""
BLUR = 0.7
"""Pixels. It takes off noise and aliasing, which no motion can match."""
ROUNDING = 0.5
"""Squared grey levels. A patch with no more variance than this shows nothing."""


class Cells:
    """The frames and the flow of one pair, cell by cell.

    When the flow has only a vector for each `grid` pixels, large frames are reduced to match, which saves
    most of the work. Here and in the steps that follow, a pixel is a pixel of the reduced frames.
    """

    def __init__(self, first: Grey, second: Grey, flow: NDArray[np.float32], grid: int) -> None:
        self.reduction = min(grid, max(min(first.shape) // FEWEST_PIXELS, 1))
        """Pixels of the frame in a reduced pixel."""
        self.first = smoothed(first, self.reduction)
        self.second = smoothed(second, self.reduction)
        self.side = min(max(min(self.first.shape) // FEWEST_CELLS, 1), LARGEST_SIDE)
        """Of a cell, in reduced pixels."""
        self.pitch = self.side * self.reduction
        """The same in pixels of the frame."""
        self.shape = (self.first.shape[0] // self.side, self.first.shape[1] // self.side)

        rows, columns = (self.middles(np.arange(count)) // grid for count in self.shape)
        vectors = flow.take(rows, axis=0).take(columns, axis=1)
        self.motion: Motion = np.stack(cv2.split(vectors)) / f32(self.reduction)
        """The vector at the middle of each cell."""
        self.grey, self.texture = _moments(self.first, self.side)
        """The mean grey level of each cell, and the variance of its patch."""

    def middles(self, indices: NDArray[np.intp]) -> NDArray[np.intp]:
        """The frame's rows, or columns, that run through the middles of these rows or columns of cells."""
        return indices * self.pitch + self.pitch // 2

    def mismatch(self, places: Places, motion: Motion, other: Plane | None = None) -> NDArray[np.float32]:
        """How badly `motion` matches the patches at `places` to the second frame, or to an `other` one.

        It is the variance of their difference, which a change of brightness leaves alone.
        """
        rows, columns = places
        return _mismatch(
            self.first, self.second if other is None else other, motion, rows, columns, self.side
        )

    def agreement(self, places: Places, mismatch: NDArray[np.float32]) -> NDArray[np.float32]:
        """From 1, where a patch has texture that matches, to 0 where it is bare or matches by chance."""
        by_chance = 2 * self.texture[places]
        return (1 - (mismatch + ROUNDING) / (by_chance + ROUNDING)).clip(0, 1)

    def stays_in_view(self, motion: Motion) -> Mask:
        """The cells that `motion` does not take out of the frame."""
        height, width = self.shape
        x = motion[0] / f32(self.side) + np.arange(width, dtype=f32)
        y = motion[1] / f32(self.side) + np.arange(height, dtype=f32)[:, None]
        return (x > -0.5) & (x < width - 0.5) & (y > -0.5) & (y < height - 0.5)


def length(vectors: Motion) -> Plane:
    return cv2.magnitude(vectors[0], vectors[1])


def smoothed(frame: Grey, reduction: int = 1) -> Plane:
    """The frame as patches are compared in it: `reduction` times smaller, and a little blurred."""
    if reduction > 1:
        height, width = (side // reduction for side in frame.shape)
        whole = frame[: height * reduction, : width * reduction]
        frame = np.asarray(cv2.resize(whole, (width, height), interpolation=cv2.INTER_AREA), np.uint8)
    kernel = cv2.getGaussianKernel(3, BLUR)
    return cv2.sepFilter2D(frame, cv2.CV_32F, kernel, kernel)


@compiled
def _patch_side(side: int) -> int:
    """Odd if the cell's side is, so that the patch can be centred on it."""
    return PATCH - side % 2


@compiled
def _patch_start(cell: int, side: int, size: int) -> int:
    """The first row or column of a cell's patch. At the edge of the frame, the patch moves inwards."""
    patch = _patch_side(side)
    return min(max(cell * side + (side - patch) // 2, 0), size - patch)


@compiled
def _moments(frame: Plane, side: int) -> tuple[Plane, Plane]:
    height, width = frame.shape
    patch = _patch_side(side)
    means = np.empty((height // side, width // side), f32)
    variances = np.empty_like(means)
    # Sums down each column come first, because loops along a whole row vectorise.
    in_cell, in_patch, squares = np.empty((3, width), f32)
    for row in range(means.shape[0]):
        in_cell[:] = in_patch[:] = squares[:] = 0
        top = _patch_start(row, side, height)
        for y in range(top, top + patch):
            for x in range(width):
                grey = frame[y, x] - f32(128)  # small numbers keep their precision when squared
                in_patch[x] += grey
                squares[x] += grey * grey
        for y in range(row * side, (row + 1) * side):
            for x in range(width):
                in_cell[x] += frame[y, x]

        for column in range(means.shape[1]):
            left = _patch_start(column, side, width)
            cell_total = total = total_of_squares = f32(0)
            for x in range(patch):
                total += in_patch[left + x]
                total_of_squares += squares[left + x]
            for x in range(side):
                cell_total += in_cell[column * side + x]
            means[row, column] = cell_total / f32(side * side)
            variances[row, column] = _variance(total, total_of_squares, patch * patch)
    return means, variances


@compiled
def _mismatch(
    first: Plane, second: Plane, motion: Motion, rows: NDArray[np.intp], columns: NDArray[np.intp], side: int
) -> NDArray[np.float32]:
    height, width = first.shape
    patch = _patch_side(side)
    mismatch = np.empty(len(rows), f32)
    for n in range(len(rows)):
        top, left = _patch_start(rows[n], side, height), _patch_start(columns[n], side, width)
        end_x = min(max(left + motion[0, rows[n], columns[n]], 0.0), width - patch - 0.01)
        end_y = min(max(top + motion[1, rows[n], columns[n]], 0.0), height - patch - 0.01)
        end_left, end_top = int(end_x), int(end_y)
        across, down = f32(end_x - end_left), f32(end_y - end_top)

        total = total_of_squares = f32(0)
        for y in range(patch):
            here = first[top + y, left:]
            upper, lower = second[end_top + y, end_left:], second[end_top + y + 1, end_left:]
            for x in range(patch):
                above = upper[x] + across * (upper[x + 1] - upper[x])
                below = lower[x] + across * (lower[x + 1] - lower[x])
                difference = above + down * (below - above) - here[x]
                total += difference
                total_of_squares += difference * difference
        mismatch[n] = _variance(total, total_of_squares, patch * patch)
    return mismatch


@compiled
def _variance(total: f32, total_of_squares: f32, count: int) -> f32:
    mean = total / f32(count)
    return max(total_of_squares / f32(count) - mean * mean, f32(0))
