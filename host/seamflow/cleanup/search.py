"""A candidate for what a pyramid loses: small things that move farther than their own size."""

import cv2
import numpy as np

from seamflow.matching import Pair
from seamflow.planes import Mask, Motion, Plane, compiled, f32

STRIDE, RADIUS = 6, 6
"""Pixels: the distance between patches, and half of a patch's side."""
REACH = 32
"""Pixels that the search looks aside from a patch's present vector."""
SHARE = 0.03
"""Of the patches, the most that are searched: those that match worst."""
BETTER = 0.4
"""A match counts if its difference is below this share of the present one."""
NO_MATCH = 1e9


def searched(pair: Pair, motion: Motion, visible: Mask) -> Motion:
    """`motion`, but with the best match nearby in the patches where that is far better."""
    centres = np.s_[::STRIDE, ::STRIDE]
    present = cv2.blur(abs(pair.difference(motion)) * visible, (2 * RADIUS, 2 * RADIUS))[centres]
    worst = present > max(np.quantile(present, 1 - SHARE), 2 * pair.tolerance)
    halves = cv2.pyrDown(pair.first), cv2.pyrDown(pair.second)
    found = motion.copy()
    for y, x in (np.argwhere(worst) * STRIDE).tolist():
        u, v, difference = _find(pair.first, pair.second, *halves, x, y, *motion[:, y, x].tolist())
        if difference < BETTER * present[y // STRIDE, x // STRIDE]:
            patch = np.s_[max(y - RADIUS, 0) : y + RADIUS, max(x - RADIUS, 0) : x + RADIUS]
            found[0][patch], found[1][patch] = u, v
    return found


@compiled
def _find(
    first: Plane, second: Plane, half_first: Plane, half_second: Plane, x: int, y: int, u: float, v: float
) -> tuple[float, float, float]:
    """Search at half size, then at full size, then fit a V through three differences each way."""
    radius, reach, one, none = np.array([RADIUS, REACH, 1, 0])  # as literals, each would compile a copy
    du, dv, _ = _best_match(
        half_first, half_second, x // 2, y // 2, round(u / 2), round(v / 2), radius // 2, reach // 2
    )
    du, dv, here = _best_match(first, second, x, y, 2 * du, 2 * dv, radius, one)
    left, right, up, down = [
        _best_match(first, second, x, y, du + i, dv + j, radius, none)[2]
        for i, j in ((-1, 0), (1, 0), (0, -1), (0, 1))
    ]
    if not here < min(left, right, up, down) <= max(left, right, up, down) < NO_MATCH:
        return u, v, NO_MATCH
    return (
        du + (left - right) / (2 * (max(left, right) - here)),
        dv + (up - down) / (2 * (max(up, down) - here)),
        here,
    )


@compiled
def _best_match(
    first: Plane, second: Plane, x: int, y: int, u: int, v: int, radius: int, reach: int
) -> tuple[int, int, float]:
    """The whole-pixel vector within `reach` of (u, v) that best matches a patch, and its mean difference."""
    height, width = first.shape
    left, right = max(x - radius, 0), min(x + radius, width)
    top, bottom = max(y - radius, 0), min(y + radius, height)
    lowest, highest = max(u - reach, -left), min(u + reach, width - right)
    area = (right - left) * (bottom - top)
    best = (u, v, NO_MATCH)
    sums = np.empty(max(highest - lowest + 1, 0), f32)
    for dv in range(max(v - reach, -top), min(v + reach, height - bottom) + 1):
        sums[:] = 0
        for py in range(top, bottom):
            for px in range(left, right):
                grey, row = first[py, px], second[py + dv, px + lowest :]
                for n in range(len(sums)):
                    sums[n] += abs(row[n] - grey)
        for n in range(len(sums)):
            if sums[n] / area < best[2]:
                best = (lowest + n, dv, sums[n] / area)
    return best
