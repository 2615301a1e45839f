"""Each link's discount: how many halves of alpha an image edge and gamma |dF| take off its threshold."""

import numpy as np

from ..spec.controls import Controls
from .arithmetic import Number, Plane, floored, inline, kernel, magnitude

MOST_DISCOUNT = 3
VIOLATION_LIMIT = 255


@inline
def violation(residual: Number, fraction: int) -> Number:
    """The root of F in whole grey levels, from what is left of the brightness constraint at the starting flow."""
    return min(floored(magnitude(residual), fraction, 0), VIOLATION_LIMIT)


@kernel
def discounts(grey: Plane, violations: Plane | None, controls: Controls) -> Plane:
    """(2, H, W): the discount of the link to the right, and of the link below.

    It is one half for an image edge, and one for each `violation_step` by which the root of F differs. Where
    gamma is zero no difference is that large, and `violations` can be left out.
    """
    height, width = grey.shape
    out = np.zeros((2, height, width), np.int8)
    unit = controls.violation_step
    for axis in range(2):
        dx, dy = 1 - axis, axis
        for y in range(height - dy):
            here, there, discount = grey[y], grey[y + dy, dx:], out[axis, y]
            for x in range(width - dx):
                discount[x] = abs(np.int16(there[x]) - np.int16(here[x])) > controls.image_edge
            if violations is not None:
                for x in range(width - dx):
                    step = abs(violations[y + dy, x + dx] - violations[y, x])
                    halves = (step >= unit) + (step >= 2 * unit) + (step >= 3 * unit)
                    discount[x] = min(discount[x] + halves, MOST_DISCOUNT)
    return out
