"""How well a flow field explains two frames, pixel by pixel."""

import cv2
import numpy as np

from seamflow.planes import Grey, Mask, Motion, Plane, compiled, f32

GREY_LIMIT = 12.0
"""Grey levels. A larger difference costs no more: it is simply a mismatch."""
GRADIENT_LIMIT = 4.0
"""The same for the gradient, in grey levels a pixel."""
GREY_SHARE = 0.3
"""The rest of the cost comes from the gradient, which a change of light leaves alone."""
UNSEEN = -1.0
"""The cost of a vector that leaves the frame, where there is nothing to compare."""
COLLISION = 1.5
"""Pixels. Two vectors that end on one pixel belong to different surfaces if they differ by more."""


class Pair:
    """Two frames, and the comparisons between them."""

    def __init__(self, first: Grey, second: Grey) -> None:
        self.grey = np.ascontiguousarray(first)
        self.first, self.second = first.astype(f32, order="C"), second.astype(f32, order="C")
        self._targets = np.empty((2, *first.shape), f32)

    def warp(self, image: Plane, motion: Motion, interpolation: int = cv2.INTER_LINEAR) -> Plane:
        """An image of the second frame, sampled where each vector ends."""
        _find_targets(motion, self._targets)
        x, y = self._targets
        return cv2.remap(image, x, y, interpolation, borderMode=cv2.BORDER_REPLICATE)

    def cost(self, motion: Motion, unseen: Plane) -> Plane:
        """From 0 for a perfect match to 1 for none; `unseen` where the vector leaves the frame."""
        difference = self.warp(self.second, motion)
        difference -= self.first
        difference = cv2.copyMakeBorder(difference, 1, 1, 1, 1, cv2.BORDER_REPLICATE)
        return _cost(difference, self._targets, unseen, f32(GREY_SHARE), f32(GREY_LIMIT), f32(GRADIENT_LIMIT))


@compiled
def _find_targets(motion: Motion, targets: Motion) -> None:
    _, height, width = motion.shape
    for y in range(height):
        for x in range(width):
            targets[0, y, x] = motion[0, y, x] + f32(np.int32(x))
        for x in range(width):
            targets[1, y, x] = motion[1, y, x] + f32(y)


@compiled
def _cost(difference: Plane, targets: Motion, unseen: Plane, GREY_SHARE, GREY_LIMIT, GRADIENT_LIMIT) -> Plane:
    _, height, width = targets.shape
    cost = np.empty((height, width), f32)
    right, bottom, half = f32(width - 0.5), f32(height - 0.5), f32(0.5)
    for y in range(height):
        above, here, below = difference[y], difference[y + 1], difference[y + 2]
        for x in range(width):
            gradient = half * (abs(here[x + 2] - here[x]) + abs(below[x + 1] - above[x + 1]))
            seen = f32(GREY_SHARE) * min(abs(here[x + 1]) / f32(GREY_LIMIT), f32(1))
            seen += f32(1 - GREY_SHARE) * min(gradient / f32(GRADIENT_LIMIT), f32(1))
            tx, ty, other = targets[0, y, x], targets[1, y, x], unseen[y, x]
            cost[y, x] = seen if (tx > -half) & (tx < right) & (ty > -half) & (ty < bottom) else other
    return cost


@compiled
def hidden(motion: Motion, cost: Plane) -> Mask:
    """The pixels that the second frame does not show.

    They leave the frame, or end on a pixel that another surface explains at a lower cost.
    """
    height, width = cost.shape
    u, v, costs = motion[0].ravel(), motion[1].ravel(), cost.ravel()
    target = np.full(cost.size, -1, np.int32)
    owner = np.full(cost.size, -1, np.int32)
    for y in range(height):
        for x in range(width):
            n = y * width + x
            tx, ty = u[n] + f32(x) + f32(0.5), v[n] + f32(y) + f32(0.5)
            if 0 <= tx < width and 0 <= ty < height:
                end = target[n] = int(ty) * width + int(tx)
                if owner[end] < 0 or costs[n] < costs[owner[end]]:
                    owner[end] = n
    lost = np.ones(cost.size, np.bool_)
    for n in range(cost.size):
        if target[n] >= 0:
            rival = owner[target[n]]
            lost[n] = abs(u[n] - u[rival]) + abs(v[n] - v[rival]) > COLLISION
    return lost.reshape(height, width)
