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
MOST_EVIDENCE, DOUBT, AT_REST = 3.0, 0.1, -2.0
"""What a cell gains from being in an object: its evidence less DOUBT if it moves, and AT_REST if not."""
PRICE, LEAST_PRICE = 2.5, 0.125
"""Of an outline across one link, in the units of the gain: where it shows no boundary, and on any link."""
EDGE = 15.0
"""Grey levels. A step of this size halves the price."""
FAINT_GAIN, FAINT_SHARE = 1.0, 0.03
"""A ripple or a shadow gains less than this a cell, and less than this share of the best patch in all."""


def foreground(pair: Pair, cells: Cells, motion: Motion, lines: Mask, confidence: Plane) -> Mask:
    """The result is in cells. `motion`, `lines` (2, H, W) and `confidence` are in pixels."""
    confidence = cells.mean(confidence)
    background = background_motion(cells.sample(motion), confidence)
    relative = cells.sample(motion) - background
    speed = np.hypot(*relative)
    # Confidence dips along every boundary, so a cell borrows its best neighbour's.
    evidence = _evidence(pair, cells, motion, background) * _highest_nearby(confidence) ** 0.25
    threshold = LEAST_SPEED + PARALLAX * np.hypot(*background) + _unrest(speed, evidence)
    at_rest = 1 / (1 + (speed / threshold) ** 4)
    gain = ((1 - at_rest) * (evidence - DOUBT) + at_rest * AT_REST).astype(f32)

    grey, full_jump = cells.mean(pair.first), _highest_nearby(speed) + threshold
    price = np.empty_like(relative)
    for link, axis in enumerate((-1, -2)):
        jump = (np.hypot(*_step(relative, axis)) / full_jump) ** 2 * (1 + cells.crossing(lines[link], axis))
        price[link] = LEAST_PRICE + PRICE / (1 + jump + (_step(grey, axis) / EDGE) ** 2)
    return _without_faint_patches(enclose(gain, price), gain)


def _evidence(pair: Pair, cells: Cells, motion: Motion, background: Motion) -> Plane:
    """The log of how much better the frames match under a cell's own motion than under the background's.

    Flow that has spilled from an object onto bare ground matches no better, and so has no evidence.
    Across a scene cut it does match a little better, but the frames do not agree.
    """

    def mismatch(field: Motion) -> Plane:
        difference = pair.difference(field)
        return cells.mean(squared_gradient(difference) + f32(0.03) * difference**2)

    dense = np.stack([cv2.resize(plane, pair.first.shape[::-1]) for plane in background])
    own, other = mismatch(motion), mismatch(dense)
    noise = 0.2 * np.median(own) + 0.05  # squared grey levels; the last is about what rounding leaves
    ratio = np.log((other + noise) / (own + noise)).clip(-MOST_EVIDENCE, MOST_EVIDENCE)
    return ratio * cells.mean(pair.agreement(motion))


def _unrest(speed: Plane, evidence: Plane) -> float:
    """The speed that water, leaves and parallax reach in this scene, judged by the rim of the frame.

    It stays below the speed of the clearest mover, which may itself lie across the rim.
    """
    rim = np.ones(speed.shape, bool)
    width = max(min(speed.shape) // 24, 1)
    rim[width:-width, width:-width] = False
    clear = evidence >= min(DOUBT, evidence.max())
    fastest = np.quantile(speed[clear], 0.9, weights=evidence[clear].clip(DOUBT), method="inverted_cdf")
    return float(min(2 * np.quantile(speed[rim], 0.8), 0.75 * fastest))


def _without_faint_patches(moving: Mask, gain: Plane) -> Mask:
    _, patches = cv2.connectedComponents(moving.view(np.uint8), connectivity=4)
    area, total = np.bincount(patches.ravel()), np.bincount(patches.ravel(), (gain * moving).ravel())
    return moving & ((total > FAINT_GAIN * area) | (total > FAINT_SHARE * total.max()))[patches]


def _highest_nearby(plane: Plane) -> Plane:
    return cv2.dilate(plane, np.ones((3, 3), np.uint8))


def _step(planes: np.ndarray, axis: int) -> np.ndarray:
    return np.diff(planes, axis=axis, append=planes.take([-1], axis))
