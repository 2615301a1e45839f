"""From labelled cells back to the pixels of the frame."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from seamflow.planes import Grey, Motion, Plane, compiled, f32
from seamflow.segments.cells import Cells, Labels

GREY_STEP = 10.0
"""Grey levels that set a pixel apart from a cell as much as lying a cell away does."""
MOTION_STEP = 0.25
"""The same for motion, as a share of the range of motion among the cells around the pixel."""


@dataclass(frozen=True)
class MovingObject:
    id: int
    """Its label in the segments, from 1."""
    box: tuple[int, int, int, int]
    """Left, top, width and height, in pixels of the first frame."""
    area: int
    """Pixels."""
    motion: tuple[float, float]
    """Its mean flow in pixels, x right then y down. The camera's motion is part of it."""


def label_pixels(ids: Labels, cells: Cells, frame: Grey, flow: NDArray[np.float32], grid: int) -> Labels:
    """Between cells that disagree, a pixel joins the one that is most like it in motion, grey and place."""
    motion = cells.motion * f32(cells.reduction)
    steps = np.arange(max(frame.shape)) // grid
    labels = np.zeros(frame.shape, np.int32)
    _spread(ids, motion, cells.grey, cells.pitch, frame, flow, steps, labels)
    return labels


def describe(labels: Labels, ids: Labels, flow: NDArray[np.float32], grid: int) -> list[MovingObject]:
    """A record for each object, in order of id. `ids` are the cells' labels."""
    present = np.unique(ids[ids > 0])
    steps = np.arange(max(labels.shape)) // grid
    areas, corners, totals = _measure(labels, present, flow, steps)
    objects = []
    for label, area, corner, total in zip(present.tolist(), areas.tolist(), corners, totals, strict=True):
        if area:
            left, top, right, bottom = corner.tolist()
            u, v = (total / area).tolist()
            objects.append(MovingObject(label, (left, top, right - left, bottom - top), area, (u, v)))
    return objects


@compiled
def _spread(
    ids: Labels,
    motion: Motion,
    grey: Plane,
    pitch: int,
    frame: Grey,
    flow: NDArray[np.float32],
    steps: NDArray[np.intp],
    labels: Labels,
) -> None:
    """Fill each square of `labels` that has the middles of four cells for its corners.

    `steps` gives the row or column of `flow` for each of the frame's.
    """
    height, width = frame.shape
    rows, columns = ids.shape
    middle = pitch // 2
    for row in range(-1, rows + 1):
        top, bottom = min(max(row, 0), rows - 1), min(row + 1, rows - 1)
        ys = range(max(row * pitch + middle, 0), min((row + 1) * pitch + middle, height))
        for column in range(-1, columns + 1):
            left, right = min(max(column, 0), columns - 1), min(column + 1, columns - 1)
            xs = range(max(column * pitch + middle, 0), min((column + 1) * pitch + middle, width))
            if ids[top, left] == ids[top, right] == ids[bottom, left] == ids[bottom, right]:
                if ids[top, left]:
                    for y in ys:
                        for x in xs:
                            labels[y, x] = ids[top, left]
                continue

            corners = (top, left), (top, right), (bottom, left), (bottom, right)
            motion_range = 0.5
            for r, c in corners:
                apart = _apart(motion[0, top, left], motion[1, top, left], motion, r, c)
                motion_range = max(motion_range, apart)
            for y in ys:
                for x in xs:
                    u, v = flow[steps[y], steps[x], 0], flow[steps[y], steps[x], 1]
                    least = 1e30
                    for r, c in corners:
                        distance = abs(y + 0.5 - (r + 0.5) * pitch) + abs(x + 0.5 - (c + 0.5) * pitch)
                        unlike = distance / pitch + abs(frame[y, x] - grey[r, c]) / GREY_STEP
                        unlike += _apart(u, v, motion, r, c) / (MOTION_STEP * motion_range)
                        if unlike < least:
                            least = unlike
                            labels[y, x] = ids[r, c]


@compiled
def _apart(u: float, v: float, motion: Motion, row: int, column: int) -> float:
    """How far a vector is from a cell's."""
    return float(abs(u - motion[0, row, column]) + abs(v - motion[1, row, column]))


@compiled
def _measure(
    labels: Labels, present: Labels, flow: NDArray[np.float32], steps: NDArray[np.intp]
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.float64]]:
    """For each of the sorted labels `present`: its area, its box's corners, and the sum of its flow."""
    height, width = labels.shape
    areas = np.zeros(len(present), np.int64)
    corners = np.zeros((len(present), 4), np.int64)
    corners[:, 0], corners[:, 1] = width, height
    totals = np.zeros((len(present), 2))
    for y in range(height):
        x = 0
        while x < width:
            start, label = x, labels[y, x]
            while x < width and labels[y, x] == label:
                x += 1
            if not label:
                continue
            n = np.searchsorted(present, label)
            areas[n] += x - start
            corners[n, 0], corners[n, 1] = min(corners[n, 0], start), min(corners[n, 1], y)
            corners[n, 2], corners[n, 3] = max(corners[n, 2], x), y + 1
            for step in steps[start:x]:
                totals[n, 0] += flow[steps[y], step, 0]
                totals[n, 1] += flow[steps[y], step, 1]
    return areas, corners, totals
