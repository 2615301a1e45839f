"""A contest between flow fields: each pixel keeps the one that matches best around it."""

import cv2
import numpy as np

from seamflow.matching import Pair
from seamflow.planes import Motion, Plane, compiled, f32, padded

WINDOW = 3
"""The side of the guided filter's window, in blocks of 2x2 pixels."""
EDGE = 5.0
"""Grey levels. The filter averages across smaller steps, and stops at larger ones."""
UNSEEN = 0.5
"""The cost of a pixel whose own vector leaves the frame."""
MARGIN, FAR = 0.15, 4.0
"""A very different vector must cost less by this share, and one FAR pixels away by half of it.

Among many candidates one will match by chance, and the damage grows with its distance.
"""


class Contest:
    """Holds the best field so far. Costs are gathered by a guided filter, which keeps to image edges.

    The filter is K. He and J. Sun's fast form: its linear model is fitted at half resolution.
    """

    def __init__(self, pair: Pair, motion: Motion) -> None:
        self.motion = motion.copy()
        self._pair = pair
        self._guide = pair.first - f32(128)  # centred, so that its variance survives 32-bit rounding
        self._mean = _gather(self._guide)
        self._gain = 1 / (_gather(self._guide**2) - self._mean**2 + f32(EDGE**2))
        self._own_cost = pair.cost(motion, np.full_like(self._guide, UNSEEN))
        slope, offset = self._filter(self._own_cost)
        self._best = slope * self._guide + offset

    def offer(self, candidate: Motion) -> None:
        """Let a field take the pixels where it matches best so far. Leaving the frame wins it nothing."""
        slope, offset = self._filter(self._pair.cost(candidate, self._own_cost))
        _keep_better(self.motion, self._best, candidate, slope, offset, self._guide)

    def offer_neighbours(self, reach: int) -> None:
        """Offer each pixel the vectors that lie `reach` pixels above, below and to either side."""
        height, width = self._best.shape
        larger = padded(self.motion, reach)
        for y, x in ((0, reach), (2 * reach, reach), (reach, 0), (reach, 2 * reach)):
            self.offer(larger[:, y : y + height, x : x + width].copy())

    def _filter(self, cost: Plane) -> tuple[Plane, Plane]:
        """The filtered cost is slope * guide + offset."""
        mean = _gather(cost)
        slope = (_gather(cost * self._guide) - mean * self._mean) * self._gain
        offset = mean - slope * self._mean
        size = cost.shape[::-1]
        return cv2.resize(_box(slope), size), cv2.resize(_box(offset), size)


def _box(plane: Plane) -> Plane:
    return cv2.blur(plane, (WINDOW, WINDOW))


def _gather(plane: Plane) -> Plane:
    height, width = plane.shape
    return _box(cv2.resize(plane, ((width + 1) // 2, (height + 1) // 2)))


@compiled
def _keep_better(
    motion: Motion, best: Plane, candidate: Motion, slope: Plane, offset: Plane, guide: Plane
) -> None:
    height, width = best.shape
    for y in range(height):
        for x in range(width):
            cost = slope[y, x] * guide[y, x] + offset[y, x]
            u, v = candidate[0, y, x], candidate[1, y, x]
            jump = abs(u - motion[0, y, x]) + abs(v - motion[1, y, x])
            if cost + abs(cost) * f32(MARGIN) * jump / (jump + f32(FAR)) < best[y, x]:
                best[y, x], motion[0, y, x], motion[1, y, x] = cost, u, v
