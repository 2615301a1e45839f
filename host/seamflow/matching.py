"""How well a flow field explains two frames, pixel by pixel."""

import cv2
import numpy as np

from seamflow.planes import Grey, Motion, Plane, around, compiled, f32, gradient, padded

BLUR = 0.7
"""Pixels. It takes off noise and aliasing, which no flow can match."""
LEAST_TOLERANCE, TOLERANCE_PER_NOISE = 0.75, 1.5
"""Grey levels a pixel: the mismatch of gradients that counts as no match at all. Noisy frames get more."""
GREY_TOLERANCE = 3.0
"""The same for the grey levels themselves, as a multiple."""
GREY_SHARE = 0.3
"""The rest of the cost comes from the gradients, which a change of light leaves alone."""
FAINT = 0.5
"""Grey levels a pixel. Gradients this weak come from rounding."""


class Pair:
    """Two frames, made comparable. `motion` need only be right for most pixels."""

    def __init__(self, first: Grey, second: Grey, motion: Motion) -> None:
        self.first, self.second = (
            cv2.GaussianBlur(grey.astype(f32), (3, 3), BLUR) for grey in (first, second)
        )
        warped, some = self.warp(motion), np.s_[::5, ::5]
        exposure = np.median((self.first[some] + 1) / (warped[some] + 1))
        self.second = self.second * exposure
        d = padded(warped * exposure - self.first, 1)
        mismatch = abs(d[1:-1, 2:][some] - d[1:-1, :-2][some]) + abs(d[2:, 1:-1][some] - d[:-2, 1:-1][some])
        self.tolerance = f32(LEAST_TOLERANCE + TOLERANCE_PER_NOISE * np.median(mismatch) / 2)

    def warp(self, motion: Motion, interpolation: int = cv2.INTER_LINEAR) -> Plane:
        """The second frame, sampled where each vector ends."""
        mode = interpolation | cv2.WARP_RELATIVE_MAP
        return cv2.remap(self.second, motion[0], motion[1], mode, borderMode=cv2.BORDER_REPLICATE)

    def difference(self, motion: Motion) -> Plane:
        difference = self.warp(motion)
        difference -= self.first
        return difference

    def cost(self, motion: Motion, unseen: Plane) -> Plane:
        """From 0 for a perfect match to 1 for none; `unseen` where the vector leaves the frame."""
        return _cost(padded(self.difference(motion), 1), motion, unseen, self.tolerance)

    def agreement(self, motion: Motion) -> Plane:
        """The correlation of the two frames' gradients around each pixel, from 0 to 1.

        It is near 0 where they show different things, and also where they show only noise or nothing.
        """
        (ax, ay), (bx, by) = gradient(self.first), gradient(self.warp(motion))
        power = around(ax * ax + ay * ay + bx * bx + by * by) + f32(FAINT**2)
        return (2 * around(ax * bx + ay * by) / power).clip(0, 1)


@compiled
def _cost(difference: Plane, motion: Motion, unseen: Plane, tolerance: f32) -> Plane:
    _, height, width = motion.shape
    cost = np.empty((height, width), f32)
    right, bottom, half = f32(width - 0.5), f32(height - 0.5), f32(0.5)
    for y in range(height):
        above, here, below = difference[y], difference[y + 1], difference[y + 2]
        for x in range(width):
            slope = half * (abs(here[x + 2] - here[x]) + abs(below[x + 1] - above[x + 1]))
            seen = f32(GREY_SHARE) * min(abs(here[x + 1]) / (f32(GREY_TOLERANCE) * tolerance), f32(1))
            seen += f32(1 - GREY_SHARE) * min(slope / tolerance, f32(1))
            tx, ty, other = motion[0, y, x] + f32(np.int32(x)), motion[1, y, x] + f32(y), unseen[y, x]
            cost[y, x] = seen if (tx > -half) & (tx < right) & (ty > -half) & (ty < bottom) else other
    return cost
