"""A weighted vector median, which moves motion boundaries onto image edges and fills occlusions."""

import numpy as np

from seamflow.planes import Motion, Plane, compiled, f32, padded

LIKENESS = 10.0
"""Grey levels: a neighbour that differs by this much has a quarter of the say."""


def weighted_median(motion: Motion, trust: Plane, guide: Plane, step: int) -> tuple[Motion, Plane]:
    """Each pixel takes the most central of nine vectors, `step` pixels apart.

    A vector's say is its trust times the likeness of its pixel. A hidden pixel has no trust, so it joins
    the visible surface that it looks like. Also returned is the trust in the chosen vectors.
    """
    return _median(padded(motion, step), padded(trust, step), padded(guide, step), step, f32(LIKENESS))


@compiled
def _median(motion: Motion, trust: Plane, guide: Plane, step: int, LIKENESS) -> tuple[Motion, Plane]:
    height, width = guide.shape[0] - 2 * step, guide.shape[1] - 2 * step
    chosen, support = np.empty((2, height, width), f32), np.zeros((height, width), f32)
    u, v, say = np.empty((9, width), f32), np.empty((9, width), f32), np.empty((9, width), f32)
    spread = np.empty((9, width), f32)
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
                u[n, x], v[n, x] = tap_u[x], tap_v[x]
        spread[:] = 0
        for n in range(9):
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
