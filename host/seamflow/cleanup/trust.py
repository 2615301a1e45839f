"""Which vectors the frames contradict, and which pixels the second frame hides."""

from typing import NamedTuple

import numpy as np

from seamflow.cleanup.matching import Pair, cost_of, in_frame
from seamflow.cores import in_bands
from seamflow.planes import Mask, Motion, Plane, box_mean, compiled, f32

DOUBTFUL_COST = 0.3
"""The matching cost at which trust has fallen to 0.6."""
HIDDEN_TRUST = 0.02
"""What is left of the trust in a pixel that the second frame does not show."""
COLLISION = 0.5
"""Pixels. Two vectors that end on one pixel belong to different surfaces if they differ by more.

It is small, because a blurred motion boundary climbs in small steps.
"""
OUTSIDE = -1


class Assessment(NamedTuple):
    trust: Plane
    """From 0 to 1: the frames do not contradict the vector."""
    visible: Mask
    """False where a vector leaves the frame, or ends on a pixel that another surface explains better."""


def assess(pair: Pair, motion: Motion) -> Assessment:
    shape = pair.first.shape
    costs, targets = np.empty(shape, f32), np.empty(shape, np.int32)
    in_bands(_aim, shape, motion, cost_of(pair, motion), costs, targets, most_rows=64)
    owners = _owners(targets.ravel(), costs.ravel(), np.full(targets.size, OUTSIDE, np.int32))
    assessment = Assessment(np.empty(shape, f32), np.empty(shape, bool))
    in_bands(_judge, shape, motion, costs, targets, owners, assessment)
    return assessment


@compiled
def _aim(top: int, bottom: int, motion: Motion, pixel_costs: Plane, costs: Plane, targets: Plane) -> None:
    """Find each vector's mean cost over 3x3 pixels, and the flat index of the pixel that it ends on."""
    height, width = costs.shape
    start = max(top - 1, 0)
    means = box_mean(pixel_costs[start : bottom + 1])
    for y in range(top, bottom):
        for x in range(width):
            costs[y, x] = means[y - start, x]
        u, v, target = motion[0, y], motion[1, y], targets[y]
        for x in range(width):
            end_x, end_y = u[x] + f32(np.int32(x)), v[x] + f32(y)
            column, row = (
                min(np.int32(end_x + f32(0.5)), width - 1),
                min(np.int32(end_y + f32(0.5)), height - 1),
            )
            target[x] = row * width + column if in_frame(end_x, end_y, costs.shape) else OUTSIDE


@compiled
def _owners(targets: np.ndarray, costs: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """For each pixel of the second frame, the cheapest of the first frame's pixels that end on it."""
    for pixel in range(len(targets)):
        if targets[pixel] != OUTSIDE:
            target = np.uint32(targets[pixel])
            if owners[target] == OUTSIDE or costs[pixel] < costs[np.uint32(owners[target])]:
                owners[target] = pixel
    return owners


@compiled
def _judge(
    top: int,
    bottom: int,
    motion: Motion,
    costs: Plane,
    targets: Plane,
    owners: np.ndarray,
    out: Assessment,
) -> None:
    width = costs.shape[1]
    u, v = motion[0].ravel(), motion[1].ravel()
    for y in range(top, bottom):
        trust, visible, target = out.trust[y], out.visible[y], targets[y]
        for x in range(width):
            visible[x] = target[x] != OUTSIDE
            if visible[x]:
                pixel, owner = np.uint32(y * width + x), np.uint32(owners[np.uint32(target[x])])
                if owner != pixel:
                    visible[x] = abs(u[pixel] - u[owner]) + abs(v[pixel] - v[owner]) <= COLLISION
        for x in range(width):
            # This is close to a Gaussian of the cost, and far cheaper.
            root = f32(1) / (f32(1) + (costs[y, x] / f32(DOUBTFUL_COST)) ** 2 / f32(16))
            trust[x] = root**8 * (f32(1) if visible[x] else f32(HIDDEN_TRUST))
