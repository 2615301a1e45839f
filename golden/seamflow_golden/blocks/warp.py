"""Look up the second image where the prior flow says that each pixel went."""

import numpy as np

from ..spec.words import Words
from .arithmetic import Plane, floored, kernel, rounded


@kernel
def warp(
    first: Plane, second: Plane, prior: Plane, reach_x: int, reach_y: int, words: Words
) -> tuple[Plane, Plane, Plane]:
    """The warped image, whether each pixel was seen, and the flow that it was warped by.

    Pixels 2k and 2k + 1 move by their mean vector, so that the hardware reads one patch for both. A pixel
    that lands past the reach or the frame is not seen, and keeps the first image's value.
    """
    height, width = first.shape
    warped, anchor = np.empty_like(prior[0]), np.empty_like(prior)
    seen = np.empty(first.shape, np.bool_)
    bits = words.subpixel
    one, pixel = 1 << bits, 0.5**bits
    for y in range(height):
        for left in range(0, width, 2):
            right = min(left + 1, width - 1)
            u = rounded(prior[0, y, left] + prior[0, y, right], words.flow + 1 - bits, words.nearest)
            v = rounded(prior[1, y, left] + prior[1, y, right], words.flow + 1 - bits, words.nearest)
            dx, dy = int(np.floor(u * pixel)), int(np.floor(v * pixel))
            across, down = u - dx * one, v - dy * one
            near = -reach_x <= dx < reach_x and -reach_y <= dy < reach_y and 0 <= y + dy < height - 1
            for x in range(left, right + 1):
                seen[y, x] = visible = near and 0 <= x + dx < width - 1
                if visible:
                    row, column = np.uint32(y + dy), np.uint32(x + dx)
                    west = second[row, column] * (one - down) + second[row + 1, column] * down
                    east = second[row, column + 1] * (one - down) + second[row + 1, column + 1] * down
                    grey = west * (one - across) + east * across
                    warped[y, x] = rounded(grey, 2 * bits - words.grey, words.nearest)
                else:
                    warped[y, x] = first[y, x] << words.grey
                anchor[0, y, x] = floored(u, bits - words.flow)
                anchor[1, y, x] = floored(v, bits - words.flow)
    return warped, seen, anchor
