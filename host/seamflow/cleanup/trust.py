"""How far each vector can be believed."""

import cv2
import numpy as np

from seamflow.cleanup.matching import Pair, hidden
from seamflow.planes import Mask, Motion, Plane, f32, gradient, squared_gradient

TOLERANCE = 0.4
"""The matching cost at which trust has fallen to 0.6."""
HIDDEN = 0.02
"""What is left of the trust in a pixel that the second frame does not show."""
FAINT = 0.5
"""Grey levels a pixel. Gradients this weak come from rounding."""
STRAIN = 0.25
"""The flow's gradient, in pixels a pixel, that halves the confidence."""


def assess(pair: Pair, motion: Motion) -> tuple[Plane, Mask]:
    """The trust that the frames give each vector, from 0 to 1, and the pixels that both frames show."""
    cost = cv2.blur(pair.cost(motion, np.full_like(pair.first, TOLERANCE)), (3, 3))
    lost = hidden(motion, cost)
    trust = np.exp(cost**2 * f32(-0.5 / TOLERANCE**2))
    trust[lost] *= HIDDEN
    return trust, ~lost


def agreement(first: Plane, warped: Plane) -> Plane:
    """The correlation of two images' gradients around each pixel, from 0 to 1.

    It is near 0 where they show different things, and also where they show only noise or nothing.
    """
    (ax, ay), (bx, by) = gradient(first), gradient(warped)
    shared = _around(2 * (ax * bx + ay * by))
    return (shared / (_around(ax * ax + ay * ay + bx * bx + by * by) + f32(FAINT**2))).clip(0, 1)


def certainty(pair: Pair, motion: Motion) -> Plane:
    """From 0 to 1: high where the frames agree under the flow, and the flow nearby agrees with itself."""
    strain = _around(np.sqrt(squared_gradient(motion[0]) + squared_gradient(motion[1])))
    return agreement(pair.first, pair.warp(pair.second, motion)) / (1 + strain / f32(STRAIN))


def _around(plane: Plane) -> Plane:
    return cv2.GaussianBlur(plane, (11, 11), 2.5)
