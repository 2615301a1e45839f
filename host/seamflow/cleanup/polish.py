"""The last fraction of a pixel: the flow network once more, with robust weights and a cubic warp.

It lowers the sum of |gradient mismatch| over the visible pixels and SMOOTHNESS |flow step| over the
links, by one round of reweighted least squares about the given flow.
"""

import cv2
import numpy as np

from seamflow.matching import Pair
from seamflow.planes import Mask, Motion, Plane, compiled, f32, padded

SMOOTHNESS = 1.5
TEXTURE = 3.0
"""A constraint is divided by its gradient, and fades where that is below this many grey levels."""
SMALL_MISMATCH, SMALL_STEP = 0.1, 0.02
"""Pixels. Below these the two penalties are quadratic."""
EDGE = 30.0
"""Grey levels. A step of this size halves a link's strength."""
CUT = 0.2
"""The share of its strength that a link keeps if the engine cut it."""
OMEGA = 1.8
SWEEPS = 24
"""An even number, so that the last sweep lands in the array that the first one read."""
DERIVATIVE = np.array([[1, -8, 0, 8, -1]], f32) / 12


def polish(pair: Pair, motion: Motion, visible: Mask, lines: Mask | None) -> Motion:
    warped = pair.warp(motion, cv2.INTER_CUBIC)
    ex, ey = (_derivative((pair.first + warped) / 2, axis) for axis in "xy")
    et = warped - pair.first
    curvature = _derivative(ex, "x"), _derivative(ex, "y"), _derivative(ey, "y")
    flow = padded(motion, 1)
    links = _links(flow, padded(pair.first, 1))
    if lines is not None:
        np.multiply(links[:, 1:-1, 1:-1], CUT, out=links[:, 1:-1, 1:-1], where=lines)
    units = _units(*curvature, _derivative(et, "x"), _derivative(et, "y"), visible, motion, links)
    _relax(flow, links, units)
    return flow[:, 1:-1, 1:-1]


def _derivative(image: Plane, axis: str) -> Plane:
    kernel = DERIVATIVE if axis == "x" else DERIVATIVE.T
    return cv2.filter2D(image, -1, kernel, borderType=cv2.BORDER_REPLICATE)


@compiled
def _links(flow: Motion, grey: Plane) -> Motion:
    """The strength of the link to the right of, and below, each padded pixel. Zero at the border."""
    links = np.zeros(flow.shape, f32)
    height, width = grey.shape
    for down in range(2):
        right = 1 - down
        for y in range(1, height - 1 - down):
            u, next_u = flow[0, y, 1:], flow[0, y + down, 1 + right :]
            v, next_v = flow[1, y, 1:], flow[1, y + down, 1 + right :]
            level, next_level, link = grey[y, 1:], grey[y + down, 1 + right :], links[down, y, 1:]
            for x in range(width - 2 - right):
                step = np.sqrt((next_u[x] - u[x]) ** 2 + (next_v[x] - v[x]) ** 2 + f32(SMALL_STEP**2))
                link[x] = f32(SMOOTHNESS) / (step * (f32(1) + abs(next_level[x] - level[x]) / f32(EDGE)))
    return links


@compiled
def _units(
    exx: Plane, exy: Plane, eyy: Plane, ext: Plane, eyt: Plane, visible: Mask, start: Motion, links: Motion
) -> np.ndarray:
    """(H, 5, W): the symmetric M, and c, such that a pixel's best vector is M sum(link * neighbour) + c."""
    height, width = visible.shape
    units = np.empty((height, 5, width), f32)
    anchor = f32(1e-6)  # holds a pixel that has neither texture nor links
    for y in range(height):
        for x in range(width):
            xx, xy, yy, xt, yt = exx[y, x], exy[y, x], eyy[y, x], ext[y, x], eyt[y, x]
            kx = f32(1) / (xx * xx + xy * xy + f32(TEXTURE**2))
            ky = f32(1) / (xy * xy + yy * yy + f32(TEXTURE**2))
            robust = f32(visible[y, x]) / np.sqrt(kx * xt * xt + ky * yt * yt + f32(SMALL_MISMATCH**2))
            kx, ky = kx * robust, ky * robust

            juu = kx * xx * xx + ky * xy * xy + anchor
            juv = kx * xx * xy + ky * xy * yy
            jvv = kx * xy * xy + ky * yy * yy + anchor
            u, v = start[0, y, x], start[1, y, x]
            pull_u = juu * u + juv * v - kx * xx * xt - ky * xy * yt
            pull_v = juv * u + jvv * v - kx * xy * xt - ky * yy * yt

            total = links[0, y + 1, x] + links[0, y + 1, x + 1] + links[1, y, x + 1] + links[1, y + 1, x + 1]
            inverse = f32(1) / ((juu + total) * (jvv + total) - juv * juv)
            muu, muv, mvv = (jvv + total) * inverse, -juv * inverse, (juu + total) * inverse
            units[y, 0, x], units[y, 1, x], units[y, 2, x] = muu, muv, mvv
            units[y, 3, x], units[y, 4, x] = muu * pull_u + muv * pull_v, muv * pull_u + mvv * pull_v
    return units


@compiled
def _relax(flow: Motion, links: Motion, units: np.ndarray) -> None:
    """Over-relax the padded `flow` in place.

    Sweeps alternate between two copies. That is red-black relaxation of two chequerboards at once, with
    rows that vectorise. Each sweep follows a row behind the one before, while those rows are in the cache.
    """
    height, _, width = units.shape
    copies = (flow, flow.copy())
    inflow = np.empty((2, width), f32)
    for front in range(height + SWEEPS):
        for sweep in range(max(0, front - height + 1), min(SWEEPS, front + 1)):
            y = front - sweep
            old, new = copies[sweep % 2], copies[1 - sweep % 2]
            omega = f32(OMEGA) if sweep else f32(1)
            across, up, down = links[0, y + 1], links[1, y], links[1, y + 1]
            for k in range(2):
                for x in range(width):
                    beside = across[x] * old[k, y + 1, x] + across[x + 1] * old[k, y + 1, x + 2]
                    inflow[k, x] = beside + up[x + 1] * old[k, y, x + 1] + down[x + 1] * old[k, y + 2, x + 1]
            for k in range(2):
                from_u, from_v, constant = units[y, k], units[y, k + 1], units[y, k + 3]
                for x in range(width):
                    best = from_u[x] * inflow[0, x] + from_v[x] * inflow[1, x] + constant[x]
                    new[k, y + 1, x + 1] += omega * (best - new[k, y + 1, x + 1])
