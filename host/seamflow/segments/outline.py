"""Close the lines: the cheapest closed outlines around what moves."""

import cv2
import numpy as np

from seamflow.planes import Mask, Motion, Plane, compiled, f32

STEPS = 80
"""Enough for the outline to settle."""
TENSION_STEP, MEMBERSHIP_STEP = 1.0, 1 / 8
"""The steps converge if their product is at most 1/8."""


def enclose(gain: Plane, price: Motion) -> Mask:
    """The cells that maximise their total `gain`, less the `price` of the links that their outline cuts.

    `price` is (2, H, W), for the link to the right and the link below. The minimum cut is found as a
    total-variation problem, by A. Chambolle and T. Pock's primal-dual steps.
    """
    start = (cv2.blur(gain, (5, 5)) > 0).astype(f32)
    return _relaxed_cut(gain, price, start) > 0.5


@compiled
def _relaxed_cut(gain: Plane, price: Motion, inside: Plane) -> Plane:
    """Each cell's membership moves between 0 and 1, pulled by its gain and by the tension in its links."""
    height, width = gain.shape
    ahead = inside.copy()  # where the membership will be after one more step like the last
    across, down = np.zeros((height, width + 1), f32), np.zeros((height + 1, width), f32)
    for _ in range(STEPS):
        for y in range(height):
            for x in range(width - 1):
                tension = across[y, x + 1] + f32(TENSION_STEP) * (ahead[y, x + 1] - ahead[y, x])
                across[y, x + 1] = min(max(tension, -price[0, y, x]), price[0, y, x])
            if y < height - 1:
                for x in range(width):
                    tension = down[y + 1, x] + f32(TENSION_STEP) * (ahead[y + 1, x] - ahead[y, x])
                    down[y + 1, x] = min(max(tension, -price[1, y, x]), price[1, y, x])
            for x in range(width):
                force = gain[y, x] + across[y, x + 1] - across[y, x] + down[y + 1, x] - down[y, x]
                moved = min(max(inside[y, x] + f32(MEMBERSHIP_STEP) * force, f32(0)), f32(1))
                ahead[y, x] = f32(2) * moved - inside[y, x]
                inside[y, x] = moved
    return inside
