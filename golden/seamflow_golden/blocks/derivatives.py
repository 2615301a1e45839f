"""Image derivatives from one 3x3 window, with the picture's edges repeated."""

import numpy as np

from .arithmetic import Plane, inline, kernel

EX, EY, ET, EXX, EXY, EYY, ETX, ETY = range(8)


@kernel
def blend(first: Plane, warped: Plane, grey: int) -> Plane:
    """The two images' sum and difference, with a repeated border one pixel wide."""
    height, width = first.shape
    both = np.empty((2, height + 2, width + 2), warped.dtype)
    for y in range(height + 2):
        a, b = first[min(max(y - 1, 0), height - 1)], warped[min(max(y - 1, 0), height - 1)]
        total, change = both[0, y], both[1, y]
        for x in range(width):
            total[x + 1], change[x + 1] = b[x] + (a[x] << grey), b[x] - (a[x] << grey)
        total[0], total[-1], change[0], change[-1] = total[1], total[-2], change[1], change[-2]
    return both


@inline
def derivatives(both: Plane, y: int, out: Plane) -> None:
    """Fill `out` (8, W) for one row, in eighths of a warped grey level.

    Exx and Eyy are half the plain second differences. That matches the gain of the central differences in Etx
    and Ety on fine texture, and scores as well as a 5x5 window does.
    """
    above, here, below = both[0, y], both[0, y + 1], both[0, y + 2]
    earlier, change, later = both[1, y], both[1, y + 1], both[1, y + 2]
    for x in range(out.shape[1]):
        out[EX, x] = 2 * (here[x + 2] - here[x])
        out[EY, x] = 2 * (below[x + 1] - above[x + 1])
        out[EXX, x] = 2 * (here[x + 2] + here[x] - 2 * here[x + 1])
        out[EYY, x] = 2 * (below[x + 1] + above[x + 1] - 2 * here[x + 1])
    for x in range(out.shape[1]):
        out[EXY, x] = below[x + 2] - below[x] - above[x + 2] + above[x]
        out[ET, x] = 8 * change[x + 1]
        out[ETX, x] = 4 * (change[x + 2] - change[x])
        out[ETY, x] = 4 * (later[x + 1] - earlier[x + 1])
