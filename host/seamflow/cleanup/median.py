"""A weighted vector median, which moves motion boundaries onto image edges and fills occlusions."""

import cv2
import numpy as np

from seamflow.matching import Pair
from seamflow.planes import Mask, Motion, Plane, compiled, f32, padded

STEPS = (8, 3, 1)
"""Pixels between the taps of each 3x3 median. Together they reach 12 pixels each way."""
LIKENESS = 10.0
"""Grey levels: a neighbour that differs by this much has a quarter of the say."""
CHANGE = 0.2
"""Pixels. The median has overruled a vector that it moves by more."""
LEAST_AREA, WORSE = 8, 1.3
"""An overruled region is put back if it has this many pixels and now matches this many times worse."""


def weighted_median(pair: Pair, motion: Motion, trust: Plane, visible: Mask) -> Motion:
    """Each pixel takes the most central of the vectors around it.

    A vector's say is its trust times the likeness of its pixel. A hidden pixel has next to no trust, so
    it joins a visible surface that it looks like. Of two such it prefers the one behind, which we take
    to be the one that moves more like most of the frame.
    """
    usual_u, usual_v = (f32(np.median(plane[::8, ::8])) for plane in motion)
    voted = motion
    for step in STEPS:
        planes = padded(voted, step), padded(trust, step), padded(pair.first, step)
        voted, trust = _vote(*planes, visible, usual_u, usual_v)
    np.copyto(voted, motion, where=_wronged(pair, motion, voted, visible))
    return voted


def _wronged(pair: Pair, before: Motion, after: Motion, visible: Mask) -> Mask:
    """The regions that were outvoted but right: small objects. One pixel cannot show that; a region can."""
    overruled = visible & (abs(before - after).sum(0) > CHANGE)
    count, regions = cv2.connectedComponents(overruled.view(np.uint8), connectivity=4)
    pixels = np.flatnonzero(overruled)
    region = regions.take(pixels)
    was, now = (np.bincount(region, abs(pair.difference(m).take(pixels)), count) for m in (before, after))
    area = np.bincount(region, minlength=count)
    return ((area >= LEAST_AREA) & (now > WORSE * was + area * pair.tolerance / 10)).take(regions)


@compiled
def _vote(
    motion: Motion, trust: Plane, guide: Plane, visible: Mask, usual_u: f32, usual_v: f32
) -> tuple[Motion, Plane]:
    """One median of nine taps, as far apart as the planes are padded; and the mean say behind it."""
    height, width = visible.shape
    step = (len(guide) - height) // 2
    chosen, support = np.empty((2, height, width), f32), np.zeros((height, width), f32)
    u, v, say, spread = (
        np.empty((9, width), f32),
        np.empty((9, width), f32),
        np.empty((9, width), f32),
        np.empty((9, width), f32),
    )
    for y in range(height):
        own = guide[y + step, step:]
        for n in range(9):
            tap = (n + 4) % 9  # the centre comes first, and so wins a tie
            row, start = y + tap // 3 * step, tap % 3 * step
            grey, weight = guide[row, start:], trust[row, start:]
            tap_u, tap_v = motion[0, row, start:], motion[1, row, start:]
            for x in range(width):
                unlike = (grey[x] - own[x]) / f32(LIKENESS)
                say[n, x] = weight[x] / (f32(1) + unlike * unlike) ** 2
                support[y, x] += say[n, x] / f32(9)
            for x in range(width):
                unusual = abs(tap_u[x] - usual_u) + abs(tap_v[x] - usual_v)
                say[n, x] /= f32(1) if visible[y, x] else f32(1) + unusual
            for x in range(width):
                u[n, x], v[n, x], spread[n, x] = tap_u[x], tap_v[x], 0
            for other in range(n):
                for x in range(width):
                    distance = abs(u[n, x] - u[other, x]) + abs(v[n, x] - v[other, x])
                    spread[n, x] += say[other, x] * distance
                    spread[other, x] += say[n, x] * distance
        for n in range(1, 9):
            for x in range(width):
                if spread[n, x] < spread[0, x]:
                    spread[0, x], u[0, x], v[0, x] = spread[n, x], u[n, x], v[n, x]
        for x in range(width):
            chosen[0, y, x], chosen[1, y, x] = u[0, x], v[0, x]
    return chosen, support
