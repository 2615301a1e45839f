"""Image derivatives from one 3x3 window, with the picture's edges repeated."""

import numpy as np

from .arithmetic import Number, Plane, inline, kernel, magnitude

MEAN, CHANGE = range(2)
"""The planes of a blend."""
EX, EY, ET, EXX, EXY, EYY, ETX, ETY = range(8)
"""The rows of the derivatives. Those in space alone are of the two frames' mean."""


@kernel
def blend(first: Plane, second: Plane, grey: int) -> Plane:
    """(2, H + 2, W + 2): the two frames' mean, and the second less the first, with a repeated border.

    `second` and the change have `grey` fraction bits. The mean has one more, so its code is the frames' sum.
    """
    height, width = first.shape
    both = np.empty((2, height + 2, width + 2), second.dtype)
    for y in range(height + 2):
        row = min(max(y - 1, 0), height - 1)
        before, after = first[row], second[row]
        mean, change = both[MEAN, y], both[CHANGE, y]
        for x in range(width):
            mean[x + 1] = after[x] + (before[x] << grey)
            change[x + 1] = after[x] - (before[x] << grey)
        mean[0], mean[-1] = mean[1], mean[-2]
        change[0], change[-1] = change[1], change[-2]
    return both


@inline
def derivatives(both: Plane, y: int, out: Plane) -> None:
    """Fill `out` (8, W) for one row. All have the fraction bits of Exy, which the whole factors make up.

    These are central differences. Exx and Eyy are half the plain second differences. That matches the gain of
    Etx and Ety on fine texture, and scores as well as a 5x5 window does.
    """
    north, mean, south = both[MEAN, y], both[MEAN, y + 1], both[MEAN, y + 2]
    change_north, change, change_south = both[CHANGE, y], both[CHANGE, y + 1], both[CHANGE, y + 2]
    # Two loops, as the compiler vectorises only one that writes to few rows.
    for x in range(out.shape[1]):
        out[EX, x] = 2 * (mean[x + 2] - mean[x])
        out[EY, x] = 2 * (south[x + 1] - north[x + 1])
        out[EXX, x] = 2 * (mean[x + 2] + mean[x] - 2 * mean[x + 1])
        out[EYY, x] = 2 * (south[x + 1] + north[x + 1] - 2 * mean[x + 1])
    for x in range(out.shape[1]):
        out[EXY, x] = south[x + 2] - south[x] - north[x + 2] + north[x]
        out[ET, x] = 8 * change[x + 1]
        out[ETX, x] = 4 * (change[x + 2] - change[x])
        out[ETY, x] = 4 * (change_south[x + 1] - change_north[x + 1])


@inline
def texture(e: Plane, x: Number) -> Number:
    """The size of the second derivatives at column x of a row. It is all that the gradient constraints can see."""
    return magnitude(e[EXX, x]) + magnitude(e[EYY, x]) + 2 * magnitude(e[EXY, x])
