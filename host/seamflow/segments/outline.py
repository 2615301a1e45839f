"""Close the lines: the cheapest closed outlines around what moves."""

import numpy as np

from seamflow.planes import Mask, Motion, Plane, compiled, f32

STEPS = 150
"""Enough for the outline to settle: four times as many change it no more."""


def enclose(gain: Plane, price: Motion) -> Mask:
    """The cells that maximise their total `gain`, less the `price` of the links that their outline cuts.

    `price` is (2, H, W), for the link to the right and the link below. The minimum cut is found as a
    total-variation problem, by A. Chambolle and T. Pock's primal-dual steps.
    """
    return _relaxed_cut(gain, price) > 0.5


@compiled
def _relaxed_cut(gain: Plane, price: Motion) -> Plane:
    height, width = gain.shape
    inside, ahead = np.zeros((height, width), f32), np.zeros((height, width), f32)
    across, down = np.zeros((height, width + 1), f32), np.zeros((height + 1, width), f32)
    for _ in range(STEPS):
        for y in range(height):
            for x in range(width - 1):
                tension = across[y, x + 1] + f32(0.5) * (ahead[y, x + 1] - ahead[y, x])
                across[y, x + 1] = min(max(tension, -price[0, y, x]), price[0, y, x])
            if y < height - 1:
                for x in range(width):
                    tension = down[y + 1, x] + f32(0.5) * (ahead[y + 1, x] - ahead[y, x])
                    down[y + 1, x] = min(max(tension, -price[1, y, x]), price[1, y, x])
            for x in range(width):
                force = gain[y, x] + across[y, x + 1] - across[y, x] + down[y + 1, x] - down[y, x]
                moved = min(max(inside[y, x] + f32(0.25) * force, f32(0)), f32(1))
                ahead[y, x] = f32(2) * moved - inside[y, x]
                inside[y, x] = moved
    return inside
