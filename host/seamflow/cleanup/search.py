"""A candidate for what a pyramid loses: small things that move farther than their own size."""

import cv2
import numpy as np

from seamflow.cleanup.matching import MARGIN, Pair, difference
from seamflow.cleanup.trust import assess
from seamflow.planes import Motion, Plane, compiled, f32

STRIDE, RADIUS = 4, 4
"""Pixels: the distance between patches, and half of a patch's side."""
REACH = 20
"""Pixels that the search looks aside from a patch's present vector."""
SHARE = 0.02
"""Of the patches, the most that are searched: those that match worst."""
POOR = 3.0
"""A patch is searched only if its mean difference is above this multiple of the noise."""
BETTER = 0.4
"""A match counts if its difference is below this share of the present one."""
CORNER = 0.15
"""A patch's gradients must have this share of their power in their weakest direction.

Stripes and edges match in many places, and one of those will be better than the right one by chance.
"""
NO_MATCH = 1e9


def searched(pair: Pair, motion: Motion) -> Motion:
    """`motion`, but with the best match nearby in the patches where that is far better."""
    differences = abs(difference(pair, motion, 0)[1:-1, 1:-1]) * assess(pair, motion).visible
    present = cv2.blur(differences, (2 * RADIUS, 2 * RADIUS))[::STRIDE, ::STRIDE].copy()
    worst = present > max(np.quantile(present, 1 - SHARE), POOR * pair.noise)
    found = motion.copy()
    _search(pair, motion, np.argwhere(worst) * STRIDE, BETTER * present[worst], found)
    return found


@compiled
def _search(pair: Pair, motion: Motion, centres: np.ndarray, to_beat: np.ndarray, found: Motion) -> None:
    height, width = pair.first.shape
    for n in range(len(centres)):
        y, x = centres[n, 0], centres[n, 1]
        left, top = max(x - RADIUS, 0), max(y - RADIUS, 0)
        right, bottom = min(x + RADIUS, width), min(y + RADIUS, height)
        patch = pair.first[top:bottom, left:right]
        if not _has_corner(patch):
            continue
        u, v = round(motion[0, y, x]), round(motion[1, y, x])
        differences = _differences(patch, pair.second, left + u + MARGIN, top + v + MARGIN)
        aside_x, aside_y, least = _lowest_point(differences)
        if least < to_beat[n]:
            found[0, top:bottom, left:right] = u + aside_x
            found[1, top:bottom, left:right] = v + aside_y


@compiled
def _has_corner(patch: Plane) -> bool:
    xx, xy, yy = 0.0, 0.0, 0.0
    for y in range(1, patch.shape[0] - 1):
        for x in range(1, patch.shape[1] - 1):
            along, down = patch[y, x + 1] - patch[y, x - 1], patch[y + 1, x] - patch[y - 1, x]
            xx, xy, yy = xx + along * along, xy + along * down, yy + down * down
    middle, half_gap = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
    return bool(middle - half_gap > CORNER * (middle + half_gap))


@compiled
def _differences(patch: Plane, image: Plane, left: int, top: int) -> Plane:
    """The mean difference with the patch at each place within REACH of (left, top). NO_MATCH is outside."""
    rows, columns = patch.shape
    means = np.full((2 * REACH + 1, 2 * REACH + 1), f32(NO_MATCH))
    first_x, last_x = max(left - REACH, 0), min(left + REACH, image.shape[1] - columns)
    first_y, last_y = max(top - REACH, 0), min(top + REACH, image.shape[0] - rows)
    sums = np.empty(max(last_x - first_x + 1, 0), f32)
    for place_y in range(first_y, last_y + 1):
        sums[:] = 0
        for y in range(rows):
            for x in range(columns):
                grey, start = patch[y, x], np.uint64(first_x + x)
                for n in range(len(sums)):
                    sums[n] += abs(image[np.uint64(place_y + y), start + np.uint64(n)] - grey)
        for n in range(len(sums)):
            means[place_y - top + REACH, first_x - left + REACH + n] = sums[n] / patch.size
    return means


@compiled
def _lowest_point(differences: Plane) -> tuple[float, float, float]:
    """Where the least difference lies from the middle, by a V through three values each way; and its value."""
    y, x = divmod(differences.argmin(), len(differences))
    if not (0 < x < 2 * REACH and 0 < y < 2 * REACH):
        return 0.0, 0.0, NO_MATCH
    here, west, east = differences[y, x], differences[y, x - 1], differences[y, x + 1]
    north, south = differences[y - 1, x], differences[y + 1, x]
    if min(west, east, north, south) == here or max(west, east, north, south) == NO_MATCH:
        return 0.0, 0.0, NO_MATCH
    across = (west - east) / (2 * (max(west, east) - here))
    down = (north - south) / (2 * (max(north, south) - here))
    return x - REACH + across, y - REACH + down, here
