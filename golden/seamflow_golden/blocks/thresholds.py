"""Fold the image-edge term and gamma |dF| into two bits for each link."""

import numpy as np

from ..spec.words import Controls, Words
from .arithmetic import Plane, floored, kernel, magnitude
from .derivatives import ET, EX, EY, derivatives

MOST_DISCOUNT = 3
VIOLATION_LIMIT = 255


@kernel
def violation(both: Plane, flow: Plane, chip: bool, words: Words) -> Plane:
    """The root of F, |Ex u + Ey v + Et|, in grey levels at the starting flow.

    After a warp the starting flow is already in Et.
    """
    height, width = flow.shape[1:]
    out, e = np.empty_like(flow[0]), np.empty((8, width), both.dtype)
    for y in range(height):
        derivatives(both, y, e)
        for x in range(width):
            moved = floored(e[EX, x] * flow[0, y, x] + e[EY, x] * flow[1, y, x], words.flow) if chip else 0
            out[y, x] = min(floored(magnitude(e[ET, x] + moved), words.derivative), VIOLATION_LIMIT)
    return out


@kernel
def discounts(grey: Plane, violation: Plane | None, controls: Controls) -> Plane:
    """(2, H, W): halves of alpha taken off the threshold of the link to the right, and of the link below."""
    height, width = grey.shape
    out = np.zeros((2, height, width), np.int8)
    step = controls.violation_step
    for axis in range(2):
        dx, dy = 1 - axis, axis
        for y in range(height - dy):
            here, there, discount = grey[y], grey[y + dy, dx:], out[axis, y]
            for x in range(width - dx):
                discount[x] = abs(np.int16(there[x]) - np.int16(here[x])) > controls.image_edge
            if violation is not None:
                for x in range(width - dx):
                    change = abs(violation[y + dy, x + dx] - violation[y, x])
                    halves = (change >= step) + (change >= 2 * step) + (change >= 3 * step)
                    discount[x] = min(discount[x] + halves, MOST_DISCOUNT)
    return out
