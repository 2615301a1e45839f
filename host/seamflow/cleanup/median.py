"""A weighted vector median, which moves motion boundaries onto image edges and fills occlusions."""

from collections.abc import Sequence
from functools import partial

import cv2
import numpy as np

from seamflow.cleanup.matching import Pair, difference
from seamflow.cleanup.trust import Assessment
from seamflow.cores import in_bands, together
from seamflow.planes import Mask, Motion, Plane, compiled, f32, shifted_row

LIKENESS = 10.0
"""Grey levels: a neighbour that differs by this much has a quarter of the say."""
CHANGE = 0.2
"""Pixels. The median has overruled a vector that it moves by more."""
LEAST_AREA, WORSE, SLACK = 8, 1.3, 0.15
"""An overruled region is put back if it has LEAST_AREA pixels, and its grey levels now differ WORSE times
as much as they did, plus SLACK times the noise."""
STRIP = 128
"""Rows. Regions are found in strips, which threads can share. The strips do not depend on the threads."""
TAPS = 9
RUN = 64
"""Pixels that are voted on at a time. All their taps fit the first-level cache."""
CACHE_LINE = 16
"""In 32-bit values."""


def weighted_median(
    pair: Pair, trend: Motion, detail: Motion, assessment: Assessment, steps: Sequence[int]
) -> Motion:
    """Each pixel takes the most central of the 3x3 vectors around it, for each spacing in `steps`.

    A vector's say is its trust times the likeness of its pixel. A hidden pixel has next to no trust, so
    it joins a visible surface that it looks like. Of two such it prefers the one behind, which we take
    to be the one that moves more like most of the frame.
    """
    trust, visible = assessment
    stride = max(1, min(visible.shape) // 20)
    usual = np.median(detail[:, ::stride, ::stride].reshape(2, -1), axis=1)
    voted = detail
    for step in steps:
        chosen, support = np.empty_like(voted), np.empty_like(trust)
        in_bands(_vote, trust.shape, voted, trust, pair.first, visible, usual, step, chosen, support)
        voted, trust = chosen, support

    # A small object is outvoted although it is right. One pixel cannot show that, but a region can.
    height = len(visible)
    strips = (range(top, min(top + STRIP, height)) for top in range(0, height, STRIP))
    together([partial(_review, rows, pair, trend, detail, voted, visible) for rows in strips])
    return voted


def _review(rows: range, pair: Pair, trend: Motion, before: Motion, after: Motion, visible: Mask) -> None:
    """Undo the median, in `after`, in each region of these rows that it made worse."""
    band = np.s_[:, rows.start : rows.stop]
    was, now = (difference(pair, trend[band] + detail[band], rows.start) for detail in (before, after))
    overruled, loss = _find_overruled(rows.start, rows.stop, was, now, pair.noise, before, after, visible)
    count, regions = cv2.connectedComponents(overruled, connectivity=4)
    _put_back(rows.start, regions, count, loss, before, after)


@compiled
def _vote(
    top: int,
    bottom: int,
    detail: Motion,
    trust: Plane,
    first: Plane,
    visible: Mask,
    usual: np.ndarray,
    step: int,
    chosen: Motion,
    support: Plane,
) -> None:
    """One median of nine taps. `support` is the mean say behind it, which is the next median's trust."""
    height, width = visible.shape
    # Rows hold whole runs. With one more cache line, they do not all compete for one part of the cache.
    taps = np.zeros((4, TAPS, -(-width // RUN) * RUN + CACHE_LINE), f32)
    u, v, say, spread = taps[0], taps[1], taps[2], taps[3]
    grey = np.empty(width, f32)
    usual_u, usual_v = usual[0], usual[1]
    for y in range(top, bottom):
        own_grey, seen, total = first[y], visible[y], support[y]
        total[:] = 0
        for n in range(TAPS):
            tap = (n + 4) % TAPS  # the centre comes first, and so wins a tie
            row, right = min(max(y + (tap // 3 - 1) * step, 0), height - 1), (tap % 3 - 1) * step
            tap_u, tap_v, tap_say = u[n, :width], v[n, :width], say[n, :width]
            shifted_row(detail[0, row], right, tap_u)
            shifted_row(detail[1, row], right, tap_v)
            shifted_row(trust[row], right, tap_say)
            shifted_row(first[row], right, grey)
            for x in range(width):
                unlike = (grey[x] - own_grey[x]) / f32(LIKENESS)
                weight = tap_say[x] / (f32(1) + unlike * unlike) ** 2
                total[x] += weight / f32(TAPS)
                unusual = abs(tap_u[x] - usual_u) + abs(tap_v[x] - usual_v)
                tap_say[x] = weight / (f32(1) + f32(not seen[x]) * unusual)
        _spreads(u, v, say, width, spread)
        _least(u, spread, chosen[0, y])
        _least(v, spread, chosen[1, y])


@compiled
def _spreads(u: Plane, v: Plane, say: Plane, width: int, spread: Plane) -> None:
    """A tap's spread is the sum of its distances to the others, each weighted by the other's say."""
    for left in range(0, width, RUN):
        for n in range(TAPS):
            for offset in range(RUN):
                x, total = np.uint64(left + offset), f32(0)
                for other in range(TAPS):
                    total += say[other, x] * (abs(u[n, x] - u[other, x]) + abs(v[n, x] - v[other, x]))
                spread[n, x] = total


@compiled
def _least(taps: Plane, spread: Plane, out: np.ndarray) -> None:
    """For each pixel of a row, the value of the tap with the least spread."""
    for x in range(len(out)):
        best, least = taps[0, x], spread[0, x]
        for n in range(1, TAPS):
            value, its_spread = taps[n, x], spread[n, x]
            best = value if its_spread < least else best
            least = min(its_spread, least)
        out[x] = best


@compiled
def _find_overruled(
    top: int,
    bottom: int,
    was: Plane,
    now: Plane,
    noise: np.float32,
    before: Motion,
    after: Motion,
    visible: Mask,
) -> tuple[np.ndarray, Plane]:
    """A band's visible vectors that the median changed, and a loss that is positive where they got worse.

    `was` and `now` are the band's differences between the frames, under `before` and under `after`.
    """
    width = visible.shape[1]
    overruled, loss = np.empty((bottom - top, width), np.uint8), np.empty((bottom - top, width), f32)
    for y in range(top, bottom):
        marks = overruled[y - top]
        for x in range(width):
            change = abs(after[0, y, x] - before[0, y, x]) + abs(after[1, y, x] - before[1, y, x])
            marks[x] = visible[y, x] & (change > f32(CHANGE))
        old, new, out = was[y - top + 1, 1:], now[y - top + 1, 1:], loss[y - top]
        for x in range(width):
            out[x] = abs(new[x]) - f32(WORSE) * abs(old[x]) - f32(SLACK) * noise
    return overruled, loss


@compiled
def _put_back(top: int, regions: np.ndarray, count: int, loss: Plane, before: Motion, after: Motion) -> None:
    """`regions` numbers a band's regions from 1. Those that are large enough, and lost, go back to `before`."""
    rows, width = regions.shape
    areas, losses = np.zeros(count, np.int32), np.zeros(count, f32)
    for y in range(rows):
        for x in range(width):
            region = np.uint32(regions[y, x])
            if region > 0:
                areas[region] += 1
                losses[region] += loss[y, x]
    for y in range(rows):
        for x in range(width):
            region = np.uint32(regions[y, x])
            if (areas[region] >= LEAST_AREA) & (losses[region] > 0):
                after[0, top + y, x], after[1, top + y, x] = before[0, top + y, x], before[1, top + y, x]
