"""A candidate for what a pyramid loses: small things that move farther than their own size."""

from functools import partial

import cv2
import numpy as np

from seamflow.cleanup.matching import MARGIN, Pair, difference
from seamflow.cores import in_bands, together
from seamflow.planes import Mask, Motion, Plane, compiled, f32

CELL = 4
"""Pixels. A patch is 2x2 cells, and there is one at each cell."""
PATCH = 2 * CELL
SHARE, FEW = 0.015, 24
"""The patches that match worst are searched: this share of them, and FEW more."""
BATCH = 64
"""Patches that a thread searches at a time."""
POOR = 3.0
"""A patch is searched only if its mean difference is above this multiple of the noise."""
BETTER = 0.4
"""A match counts if its difference is below this share of the present one."""
CORNER = 0.15
"""A patch's gradients must have this share of their power in their weakest direction.

Stripes and edges match in many places, and one of those will be better than the right one by chance.
"""
NO_MATCH = 1e9


def paste_matches(pair: Pair, motion: Motion, visible: Mask, canvas: Motion, reach: int) -> None:
    """Search `reach` pixels aside from `motion` where it matches worst. Write far better matches on `canvas`."""
    height, width = visible.shape
    if min(height, width) < PATCH:
        return
    cells = np.zeros((height // CELL, width // CELL), f32)
    in_bands(_sum_differences, (len(cells), width * CELL), pair, motion, visible, cells, most_rows=16)
    present = (cells[:-1, :-1] + cells[:-1, 1:] + cells[1:, :-1] + cells[1:, 1:]) / PATCH**2
    share = min(SHARE + FEW / present.size, 1)
    worst = present > max(np.quantile(present, 1 - share), POOR * pair.noise)
    corners, to_beat = np.argwhere(worst) * CELL, BETTER * present[worst]

    matches = np.empty((len(corners), 3), f32)
    batches = (np.s_[start : start + BATCH] for start in range(0, len(corners), BATCH))
    together([partial(_search, pair, motion, corners[batch], reach, matches[batch]) for batch in batches])
    better = matches[:, 2] < to_beat
    for (top, left), match in zip(corners[better], matches[better], strict=True):
        canvas[:, top : top + PATCH, left : left + PATCH] = match[:2, None, None]


def _sum_differences(top: int, bottom: int, pair: Pair, motion: Motion, visible: Mask, cells: Plane) -> None:
    """Add up the differences of each cell's visible pixels. A hidden pixel has no match to find."""
    start, stop = top * CELL, bottom * CELL
    differences = abs(difference(pair, motion[:, start:stop].copy(), start)[1:-1, 1:-1])
    differences *= visible[start:stop]
    columns = cells.shape[1]
    means = cv2.resize(
        differences[:, : columns * CELL], (columns, bottom - top), interpolation=cv2.INTER_AREA
    )
    cells[top:bottom] = means * CELL**2


@compiled
def _search(pair: Pair, motion: Motion, corners: np.ndarray, reach: int, matches: Plane) -> None:
    """Fill a row of `matches` for each patch: the best u and v, and the mean difference there."""
    for n in range(len(corners)):
        top, left = corners[n, 0], corners[n, 1]
        patch = pair.first[top : top + PATCH, left : left + PATCH]
        matches[n, 2] = NO_MATCH
        if _has_corner(patch):
            u, v = round(motion[0, top + CELL, left + CELL]), round(motion[1, top + CELL, left + CELL])
            differences = _differences(patch, pair.second, left + u + MARGIN, top + v + MARGIN, reach)
            aside_x, aside_y, least = _lowest_point(differences)
            matches[n, 0], matches[n, 1], matches[n, 2] = u + aside_x, v + aside_y, least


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
def _differences(patch: Plane, image: Plane, left: int, top: int, reach: int) -> Plane:
    """The mean difference with the patch at each place within `reach` of (left, top). NO_MATCH is outside."""
    means = np.full((2 * reach, 2 * reach), f32(NO_MATCH))
    first_x, end_x = max(left - reach, 0), min(left + reach, image.shape[1] - PATCH + 1)
    first_y, end_y = max(top - reach, 0), min(top + reach, image.shape[0] - PATCH + 1)
    if first_x >= end_x:
        return means
    for place_y in range(first_y, end_y):
        sums = means[place_y - top + reach, first_x - left + reach : end_x - left + reach]
        sums[:] = 0
        for y in range(PATCH):
            greys, row = patch[y], image[place_y + y, first_x:]
            for n in range(len(sums)):
                total = f32(0)
                for x in range(PATCH):
                    total += abs(row[np.uint64(n + x)] - greys[x])
                sums[n] += total / f32(PATCH**2)
    return means


@compiled
def _lowest_point(differences: Plane) -> tuple[float, float, float]:
    """Where the least difference lies from the middle, by a V through three values each way; and its value."""
    side = len(differences)
    x, y, here = 0, 0, f32(NO_MATCH)
    for row in range(side):
        for column in range(side):
            if differences[row, column] < here:
                x, y, here = column, row, differences[row, column]
    if not (0 < x < side - 1 and 0 < y < side - 1):
        return 0.0, 0.0, NO_MATCH
    west, east = differences[y, x - 1], differences[y, x + 1]
    north, south = differences[y - 1, x], differences[y + 1, x]
    if min(west, east, north, south) == here or max(west, east, north, south) == NO_MATCH:
        return 0.0, 0.0, NO_MATCH
    across = (west - east) / (2 * (max(west, east) - here))
    down = (north - south) / (2 * (max(north, south) - here))
    return x - side // 2 + across, y - side // 2 + down, np.float64(here)
