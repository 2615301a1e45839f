"""The pyramid model's front end: a warp, three robust constraints, and line units that start afresh."""

import cv2
import numpy as np

from ..blocks.arithmetic import Plane, inline, kernel, magnitude
from ..blocks.array import Cells
from ..blocks.confidence import MOST_DOUBT, doubt
from ..blocks.data_term import constraint_sums, robust, solve
from ..blocks.derivatives import CHANGE, ET, ETX, ETY, EX, EXX, EXY, EY, EYY, blend, derivatives
from ..blocks.thresholds import discounts, violation
from ..blocks.warp import warp
from ..spec.config import Config
from ..spec.controls import WEIGHT_OFF, Controls
from ..spec.words import BRIGHTNESS_FLOOR, Words
from .common import Prepared, count_slopes, slope_usage, sums_row

_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


def prepare(first: Plane, second: Plane, prior: Plane, controls: Controls, config: Config) -> Prepared:
    words, hardware = Words.of(config), config.hardware
    warped = warp(first, second, prior, hardware.reach_x, hardware.reach_y, words)
    both = blend(first, warped.pixels, words.grey)
    # A pixel has constraints if the warp has seen it and its four neighbours.
    usable = cv2.erode(warped.seen.view(np.uint8), _CROSS)
    terms, doubts, tally = _data_terms(both, usable, warped.anchor, controls, words, sums_row(prior))
    violations = _violations(both, words) if config.settings.violation_drive else None
    cells = Cells(prior, terms, discounts(first, violations, controls), state=None)
    return Prepared(cells, doubts, slope_usage(tally, words))


@kernel
def _data_terms(
    both: Plane, usable: Plane, anchor: Plane, controls: Controls, words: Words, sums: Plane
) -> tuple[Plane, Plane, Plane]:
    """G and c (H, 5, W), the doubts (H, pairs), and a tally of the slopes."""
    height, width = usable.shape
    terms, doubts = np.empty((height, 5, width), both.dtype), np.empty((height, (width + 1) // 2), np.int32)
    e, weighted = np.empty((8, width), both.dtype), np.empty((4, width), both.dtype)
    tally = np.zeros(3, np.int64)
    # The brightness is kept, and so is each part of its gradient.
    constraints = (
        (EX, EY, ET, controls.brightness, BRIGHTNESS_FLOOR),
        (EXX, EXY, ETX, controls.gradient, controls.gradient_floor),
        (EXY, EYY, ETY, controls.gradient, controls.gradient_floor),
    )
    for y in range(height):
        derivatives(both, y, e)
        sums[:] = 0
        for gx, gy, gt, weight, floor in constraints:
            if weight != WEIGHT_OFF:
                robust(e[gx], e[gy], e[gt], weight, floor, words, weighted)
                constraint_sums(weighted, usable[y], sums)
                count_slopes(weighted, words, tally)
        solve(sums, anchor[0, y], anchor[1, y], controls, words, terms[y])
        _doubts(e, usable[y], words, doubts[y])
    return terms, doubts, tally


@inline
def _doubts(e: Plane, usable: Plane, words: Words, out: Plane) -> None:
    """Judged by the gradient constraints, which a change of light leaves alone."""
    for k in range(len(out)):
        x = np.uint32(2 * k)
        mismatch = magnitude(e[ETX, x]) + magnitude(e[ETY, x])
        texture = magnitude(e[EXX, x]) + magnitude(e[EYY, x]) + 2 * magnitude(e[EXY, x])
        out[k] = doubt(mismatch, texture, words) if usable[x] else MOST_DOUBT


@kernel
def _violations(both: Plane, words: Words) -> Plane:
    """After the warp, the starting flow is already in the frames' difference."""
    change = both[CHANGE, 1:-1, 1:-1]
    out = np.empty(change.shape, both.dtype)
    for y, x in np.ndindex(change.shape):
        out[y, x] = violation(change[y, x], words.grey)
    return out
