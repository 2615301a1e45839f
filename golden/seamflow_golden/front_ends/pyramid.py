"""The pyramid model's front end: a warp, three robust constraints, the trend, and line units that start afresh."""

import cv2
import numpy as np

from ..blocks.arithmetic import Plane, inline, kernel
from ..blocks.array import Cells
from ..blocks.data_term import constraint_sums, robust, solve
from ..blocks.derivatives import CHANGE, ET, ETX, ETY, EX, EXX, EXY, EY, EYY, blend, derivatives, texture
from ..blocks.history import MARGIN, History, outset
from ..blocks.support import Pooling, doubts
from ..blocks.thresholds import discounts, violation
from ..blocks.trend import longest_vote, trend_flow, votes, without_trend
from ..blocks.warp import warp
from ..spec.config import LEAST_FLOOR, Config
from ..spec.controls import WEIGHT_OFF, Controls
from ..spec.words import BRIGHTNESS_FLOOR, Words
from .common import Prepared, count_slopes, slope_usage, sums_row

_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


def prepare(
    first: Plane,
    second: Plane,
    prior: Plane,
    history: History | None,
    controls: Controls,
    config: Config,
    final: bool,
) -> Prepared:
    words, hardware = Words.of(config), config.hardware
    start = outset(history, prior, controls, words)
    if start.restarts:
        prior = np.zeros_like(prior)
    warped = warp(first, second, prior, hardware.reach_x, hardware.reach_y, words)
    both = blend(first, warped.pixels, words.grey)
    # A pixel has constraints if the warp has seen it and its four neighbours.
    usable = cv2.erode(warped.seen.view(np.uint8), _CROSS)

    trend, flow, trendless, cast = None, prior, warped.anchor, None
    if hardware.trend:
        trend = trend_flow(start.trend, prior, words)
        flow = without_trend(prior, trend, words)
        trendless = without_trend(warped.anchor, trend, words)
        cast = votes(flow, longest_vote(words))
    terms, peak, tally = _data_terms(both, usable, warped.anchor, trendless, controls, words, sums_row(prior))
    violations = _violations(both, words) if config.settings.violation_drive else None
    pooling = Pooling.of(hardware.sweeps)
    return Prepared(
        cells=Cells(flow, terms, discounts(first, violations, controls), state=None),
        doubts=doubts(both, usable, warped.inside, controls.level, pooling, words) if final else None,
        slopes=slope_usage(tally, words),
        trend=trend,
        history=History(start, controls.level, peak, cast),
    )


@kernel
def _data_terms(
    both: Plane, usable: Plane, anchor: Plane, trendless: Plane, controls: Controls, words: Words, sums: Plane
) -> tuple[Plane, int, Plane]:
    """G and c (H, 5, W), the strongest texture in whole grey levels, and a tally of the slopes."""
    height, width = usable.shape
    terms = np.empty((height, 5, width), both.dtype)
    e, weighted = np.empty((8, width), both.dtype), np.empty((4, width), both.dtype)
    peak, tally = 0, np.zeros(3, np.int64)
    brightness_floor = BRIGHTNESS_FLOOR << words.derivative
    gradient_floor = max(controls.gradient_floor << words.derivative, int(LEAST_FLOOR * 2**words.derivative))
    # The brightness is kept, and so is each part of its gradient.
    constraints = (
        (EX, EY, ET, controls.brightness, brightness_floor),
        (EXX, EXY, ETX, controls.gradient, gradient_floor),
        (EXY, EYY, ETY, controls.gradient, gradient_floor),
    )
    for y in range(height):
        derivatives(both, y, e)
        sums[:] = 0
        for gx, gy, gt, weight, floor in constraints:
            if weight != WEIGHT_OFF:
                robust(e[gx], e[gy], e[gt], weight, floor, words, weighted)
                constraint_sums(weighted, usable[y], sums)
                count_slopes(weighted, words, tally)
        solve(sums, anchor, trendless, y, controls, words, terms[y])
        if y >= MARGIN:
            peak = max(peak, _peak(e, usable[y], words))
    return terms, peak, tally


@inline
def _peak(e: Plane, usable: Plane, words: Words) -> int:
    """The strongest texture at the left pixels of a row's pairs."""
    peak = 0
    for pair in range(MARGIN // 2, (len(usable) + 1) // 2):
        x = np.uint32(2 * pair)
        peak = max(peak, int(texture(e, x)) * usable[x])
    return peak >> words.derivative


@kernel
def _violations(both: Plane, words: Words) -> Plane:
    """After the warp, the starting flow is already in the frames' difference."""
    change = both[CHANGE, 1:-1, 1:-1]
    out = np.empty(change.shape, both.dtype)
    for y, x in np.ndindex(change.shape):
        out[y, x] = violation(change[y, x], words.grey)
    return out
