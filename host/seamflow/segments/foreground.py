"""Which cells move on their own."""

import cv2
import numpy as np

from seamflow.matching import Pair
from seamflow.planes import Mask, Motion, Plane, f32, squared_gradient
from seamflow.segments.background import background_motion
from seamflow.segments.cells import Cells
from seamflow.segments.outline import enclose

LEAST_SPEED = 0.2
"""Pixels a frame, against the background."""
PARALLAX = 0.03
"""The share of the background's own speed that relief may add to it."""
RIM_QUANTILE, RIM_FACTOR = 0.8, 2.0
"""An object moves this many times faster than that much of the frame's rim, where water or leaves show."""
MOST_EVIDENCE, DOUBT, STILL = 2.0, 0.2, 1.5
"""A cell's gain from being in an object is its evidence less DOUBT, or -STILL if it does not move."""
PRICE = 2.5
"""Of an outline across one link that shows no boundary, in the units of the gain."""
LEAST_PRICE = 0.05
"""The share of that which any link costs."""
EDGE = 15.0
"""Grey levels. A step of this size halves the price."""
CC, CP, ME, LN, NF = 0.5, 1, 1.0, 1.0, 0.2


def foreground(pair: Pair, cells: Cells, motion: Motion, lines: Motion, confidence: Plane) -> Mask:
    """`lines` (2, H, W) and `confidence` are at full size like `motion`; the result is in cells."""
    own, confidence = cells.sample(motion), cells.mean(confidence)
    background, _ = background_motion(own, confidence)
    relative = own - background
    speed = np.hypot(*relative)
    threshold = LEAST_SPEED + PARALLAX * np.hypot(*background) + RIM_FACTOR * _rim_speed(speed)
    moving = 1 - 1 / (1 + (speed / threshold) ** 4)
    evidence = _evidence(pair, cells, motion, background) * cv2.dilate(confidence, None) ** CC
    gain = moving * (evidence - DOUBT) - (1 - moving) * STILL

    grey, nearby = cells.mean(pair.first), cv2.dilate(speed, None) + threshold
    price = np.empty_like(own)
    for link, axis in enumerate((-1, -2)):
        boundary = (_step(grey, axis) / EDGE) ** 2 + (np.hypot(*_step(relative, axis)) / nearby / ME) ** 2
        price[link] = PRICE * (LEAST_PRICE + 1 / (1 + boundary + LN * cells.crossing(lines[link], axis)))
    return enclose(gain.astype(f32), price)


def _rim_speed(speed: Plane) -> float:
    rim = np.ones(speed.shape, bool)
    width = max(min(speed.shape) // 24, 1)
    rim[width:-width, width:-width] = False
    return float(np.quantile(speed[rim], RIM_QUANTILE))


def _evidence(pair: Pair, cells: Cells, motion: Motion, background: Motion) -> Plane:
    """The log of how much better the frames match under a cell's own motion than under the background's.

    Flow that has spilled from an object onto bare ground matches no better, and so has no evidence.
    """

    def mismatch(field: Motion) -> Plane:
        difference = pair.difference(field)
        return cells.mean(squared_gradient(difference) + f32(0.03) * difference**2)

    dense = np.stack([cv2.resize(plane, pair.first.shape[::-1]) for plane in background])
    own, other = mismatch(motion), mismatch(dense)
    noise = NF * np.median(own) + 0.05
    ratio = np.log((other + noise) / (own + noise)).clip(-MOST_EVIDENCE, MOST_EVIDENCE)
    return ratio * cells.mean(pair.agreement(motion)) ** CP


def _step(planes: np.ndarray, axis: int) -> np.ndarray:
    return np.diff(planes, axis=axis, append=planes.take([-1], axis))
