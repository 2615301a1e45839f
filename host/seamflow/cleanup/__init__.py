"""The dense clean-up: a better flow field from any flow field and its two frames."""

import numpy as np
from numpy.typing import NDArray

from seamflow.cleanup.contest import Contest
from seamflow.cleanup.matching import Pair
from seamflow.cleanup.median import weighted_median
from seamflow.planes import Grey, Mask, Plane, interleaved, padded, planar
from seamflow.cleanup.refine import refine
from seamflow.cleanup.tiles import tile_fields
from seamflow.cleanup.trust import assess, certainty

TILINGS = ((96, (0, 0)), (96, (48, 48)))
REACHES = (16, 5)
STEPS = (4, 2, 1)
ADVANTAGE = 0.01


def clean(
    first: Grey,
    second: Grey,
    flow: NDArray[np.float32],
    lines: Mask | None = None,
    confidence: Plane | None = None,
) -> NDArray[np.float32]:
    pair, motion = Pair(first, second), planar(flow)
    height, width = first.shape
    trust, _ = assess(pair, motion)
    contest = Contest(pair, motion)
    for side, shift in TILINGS:
        for field in tile_fields(motion, trust, side, shift):
            contest.offer(field, ADVANTAGE)
    for reach in REACHES:
        around = padded(contest.motion, reach)
        for y, x in ((0, reach), (2 * reach, reach), (reach, 0), (reach, 2 * reach)):
            contest.offer(around[:, y : y + height, x : x + width].copy())
    motion = contest.motion
    trust, visible = assess(pair, motion)
    for step in STEPS:
        motion, trust = weighted_median(motion, trust, pair.first, step)
    return interleaved(refine(pair, motion, visible))


def confidence(first: Grey, second: Grey, flow: NDArray[np.float32], prior: Plane | None = None) -> Plane:
    return certainty(Pair(first, second), planar(flow))
