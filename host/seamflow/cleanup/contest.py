"""A contest between flow fields: each pixel keeps the one that matches best around it."""

import cv2
import numpy as np

from seamflow.cleanup.matching import Pair
from seamflow.planes import Motion, Plane, compiled, f32

WINDOW = 5
"""The side of the guided filter's window, in 2x2 blocks."""
EDGE = 5.0
"""Grey levels. The filter averages across smaller steps, and stops at larger ones."""
UNSEEN = 0.5
"""What a vector costs if it leaves the frame."""


class Contest:
    """Holds the best field so far. Costs are gathered by a guided filter, which keeps to image edges.

    The filter is K. He and J. Sun's fast form: its linear model is fitted at half resolution.
    """

    def __init__(self, pair: Pair, motion: Motion) -> None:
        self.pair = pair
        self.motion = motion.copy()
        self._guide = pair.first - f32(128)
        self._mean = _gather(self._guide)
        self._gain = 1 / (_gather(self._guide**2) - self._mean**2 + f32(EDGE**2))
        self.restart()

    def restart(self) -> None:
        self._cost = self.pair.cost(self.motion, np.full_like(self._guide, UNSEEN))
        slope, offset = self._model(self._cost)
        self._best = slope * self._guide + offset

    def offer(self, candidate: Motion, advantage: float = 0.0) -> None:
        """Let a field take the pixels where its cost, less `advantage`, is the lowest so far."""
        slope, offset = self._model(self.pair.cost(candidate, self._cost))
        _keep_better(self.motion, self._best, candidate, slope, offset, self._guide, f32(advantage))

    def _model(self, cost: Plane) -> tuple[Plane, Plane]:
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
    motion: Motion, best: Plane, candidate: Motion, slope: Plane, offset: Plane, guide: Plane, advantage: f32
) -> None:
    height, width = best.shape
    for y in range(height):
        for x in range(width):
            cost = slope[y, x] * guide[y, x] + offset[y, x] - advantage
            if cost < best[y, x]:
                best[y, x] = cost
                motion[0, y, x] = candidate[0, y, x]
                motion[1, y, x] = candidate[1, y, x]
