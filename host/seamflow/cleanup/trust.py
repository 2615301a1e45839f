"""How far each vector can be believed."""

from typing import NamedTuple

import cv2
import numpy as np

from seamflow.matching import Pair
from seamflow.planes import Mask, Motion, Plane, around, compiled, f32, squared_gradient

DOUBTFUL_COST = 0.3
"""The matching cost at which trust has fallen to 0.6."""
HIDDEN_TRUST = 0.02
"""What is left of the trust in a pixel that the second frame does not show."""
COLLISION = 1.5
"""Pixels. Two vectors that end on one pixel belong to different surfaces if they differ by more."""
STRAIN = 0.1
"""The gradient of the flow, in pixels a pixel, that halves the confidence."""


class Assessment(NamedTuple):
    trust: Plane
    """From 0 to 1: the frames do not contradict the vector."""
    visible: Mask
    """The second frame shows the pixel too."""


def assess(pair: Pair, motion: Motion) -> Assessment:
    cost = cv2.blur(pair.cost(motion, np.full_like(pair.first, DOUBTFUL_COST)), (3, 3))
    visible = _visible(motion, cost)
    trust = np.exp(cost**2 * f32(-0.5 / DOUBTFUL_COST**2))
    trust[~visible] *= HIDDEN_TRUST
    return Assessment(trust, visible)


def certainty(pair: Pair, motion: Motion) -> Plane:
    """From 0 to 1: the frames confirm the vector, and the vectors nearby agree with it.

    This asks more than trust does. A bare wall contradicts no vector, but confirms none.
    """
    strain = around(np.sqrt(squared_gradient(motion[0]) + squared_gradient(motion[1])))
    return pair.agreement(motion) / (1 + strain / f32(STRAIN))


@compiled
def _visible(motion: Motion, cost: Plane) -> Mask:
    """False where a vector leaves the frame, or ends on a pixel that another surface explains better."""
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
    visible = np.zeros(cost.size, np.bool_)
    for n in range(cost.size):
        if target[n] >= 0:
            rival = owner[target[n]]
            visible[n] = abs(u[n] - u[rival]) + abs(v[n] - v[rival]) <= COLLISION
    return visible.reshape(height, width)
