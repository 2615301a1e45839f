"""How far each vector can be believed."""

import cv2
import numpy as np

from seamflow.cleanup.matching import Pair, hidden
from seamflow.cleanup.planes import Mask, Motion, Plane, f32

TOLERANCE = 0.4
"""The matching cost at which trust has fallen to 0.6."""
HIDDEN = 0.02
"""What is left of the trust in a pixel that the second frame does not show."""


def assess(pair: Pair, motion: Motion) -> tuple[Plane, Mask]:
    """The trust that the frames give each vector, from 0 to 1, and the pixels that both frames show."""
    cost = cv2.blur(pair.cost(motion, np.full_like(pair.first, TOLERANCE)), (3, 3))
    lost = hidden(motion, cost)
    trust = np.exp(cost**2 * f32(-0.5 / TOLERANCE**2))
    trust[lost] *= HIDDEN
    return trust, ~lost
