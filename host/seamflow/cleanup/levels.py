"""The pyramid that the clean-up climbs down: the frames and the given flow at each size."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from seamflow.cores import together
from seamflow.grid import enlarge_into
from seamflow.planes import Grey, Motion, Plane, f32

SMALLEST_SIDE = 28
"""Pixels. A level with a shorter side is too small for the steps' windows."""
FRACTIONS = 256
"""Reduced frames keep this many steps to a grey level. Whole levels would lose faint texture."""


@dataclass(frozen=True)
class Level:
    grid: int
    """This level's pixel (x, y) is the frame's pixel (grid x, grid y)."""
    first: Plane
    second: Plane


def levels(first: Grey, second: Grey, finest_grid: int) -> list[Level]:
    """The frames at `finest_grid` and at each coarser level, finest first."""
    firsts, seconds = together([partial(_pyramid, frame, finest_grid) for frame in (first, second)])
    return [
        Level(finest_grid << depth, *frames) for depth, frames in enumerate(zip(firsts, seconds, strict=True))
    ]


def resample(motion: Motion, grid: int, level: Level) -> Motion:
    """A field on one grid and in that grid's pixels, as a field at `level` and in its pixels.

    If the two are the same, it is not copied.
    """
    if grid == level.grid:
        return motion
    scale = f32(grid / level.grid)
    if grid < level.grid:
        stride = level.grid // grid
        return np.multiply(motion[:, ::stride, ::stride], scale, order="C")
    enlarged = np.empty((2, *level.first.shape), f32)
    for part in range(2):
        enlarge_into(enlarged[part], motion[part] * scale, grid // level.grid)
    return enlarged


def reduced(frame: Grey, grid: int) -> Plane:
    """A frame at one level."""
    return next(_reductions(frame, grid))


def _pyramid(frame: Grey, finest_grid: int) -> list[Plane]:
    planes = []
    for plane in _reductions(frame, finest_grid):
        planes.append(plane)
        if min(plane.shape) < 2 * SMALLEST_SIDE:
            break
    return planes


def _reductions(frame: Grey, finest_grid: int) -> Iterator[Plane]:
    """The frame at `finest_grid`, and then ever smaller, under the engine's own 5x5 binomial filter."""
    image, grid = np.multiply(frame, FRACTIONS, dtype=np.uint16, order="C"), 1
    while True:
        if grid >= finest_grid:
            yield np.multiply(image, f32(1 / FRACTIONS), dtype=f32)
        image, grid = cv2.pyrDown(image, borderType=cv2.BORDER_REPLICATE), 2 * grid
