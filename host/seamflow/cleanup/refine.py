"""The last fraction of a pixel: the flow network once more, with robust terms and a cubic warp.

It minimises  sum |gradient mismatch| + BRIGHTNESS |grey mismatch|  over the visible pixels, plus
SMOOTHNESS |flow step| over the links, by reweighted least squares about the given flow.
"""

import cv2
import numpy as np

from seamflow.cleanup.matching import Pair
from seamflow.planes import Mask, Motion, Plane, compiled, f32, padded

SMOOTHNESS = 2.5
BRIGHTNESS = 0.1
BLUR = 0.5
"""Pixels. It takes off the aliasing and noise that second derivatives would amplify."""
TEXTURE = 3.0
"""Grey levels a pixel. A constraint is divided by its gradient, and fades where that is below this."""
SMALL_MISMATCH = 0.1
SMALL_STEP = 0.02
"""Pixels. Below these the two penalties are quadratic."""
EDGE = 30.0
"""Grey levels. A step of this size halves a link's strength."""
ROUNDS, SWEEPS, OMEGA = 2, 12, 1.7
DERIVATIVE = np.array([[1, -8, 0, 8, -1]], f32) / 12


def refine(pair: Pair, motion: Motion, visible: Mask) -> Motion:
    first, second = (cv2.GaussianBlur(frame, (3, 3), BLUR) for frame in (pair.first, pair.second))
    warped = pair.warp(second, motion, cv2.INTER_CUBIC)
    et = warped - first
    ex, ey = _gradient((first + warped) / 2)
    exx, exy = _gradient(ex)
    terms = np.stack([ex, ey, et, exx, exy, _gradient(ey)[1], *_gradient(et)])
    flow = padded(motion, 1)
    for _ in range(ROUNDS):
        links = _links(flow, padded(first, 1), f32(SMOOTHNESS), f32(SMALL_STEP), f32(EDGE))
        _relax(
            flow,
            links,
            _units(terms, visible, motion, flow, links, f32(BRIGHTNESS), f32(TEXTURE), f32(SMALL_MISMATCH)),
            SWEEPS,
            f32(OMEGA),
        )
    return np.ascontiguousarray(flow[:, 1:-1, 1:-1])


def _gradient(image: Plane) -> tuple[Plane, Plane]:
    along, down = (
        cv2.filter2D(image, -1, k, borderType=cv2.BORDER_REPLICATE) for k in (DERIVATIVE, DERIVATIVE.T)
    )
    return along, down


@compiled
def _links(flow: Motion, grey: Plane, SMOOTHNESS, SMALL_STEP, EDGE) -> Motion:
    """The strength of the link to the right of, and below, each padded pixel. Zero at the border."""
    links = np.zeros(flow.shape, f32)
    height, width = grey.shape
    for down in range(2):
        right = 1 - down
        for y in range(1, height - 1 - down):
            u, v, g, link = flow[0, y, 1:], flow[1, y, 1:], grey[y, 1:], links[down, y, 1:]
            u2, v2, g2 = (
                flow[0, y + down, 1 + right :],
                flow[1, y + down, 1 + right :],
                grey[y + down, 1 + right :],
            )
            for x in range(width - 2 - right):
                step = np.sqrt((u2[x] - u[x]) ** 2 + (v2[x] - v[x]) ** 2 + f32(SMALL_STEP**2))
                link[x] = f32(SMOOTHNESS) / (step * (f32(1) + abs(g2[x] - g[x]) / f32(EDGE)))
    return links


@compiled
def _units(
    terms: np.ndarray,
    visible: Mask,
    start: Motion,
    flow: Motion,
    links: Motion,
    BRIGHTNESS,
    TEXTURE,
    SMALL_MISMATCH,
) -> np.ndarray:
    """(H, 5, W): M and c such that a pixel's best vector is M (sum of link * neighbour) + c."""
    height, width = visible.shape
    units = np.empty((height, 5, width), f32)
    texture, small = f32(TEXTURE**2), f32(SMALL_MISMATCH**2)
    for y in range(height):
        for x in range(width):
            ex, ey, et = terms[0, y, x], terms[1, y, x], terms[2, y, x]
            exx, exy, eyy = terms[3, y, x], terms[4, y, x], terms[5, y, x]
            ext, eyt = terms[6, y, x], terms[7, y, x]
            u, v = start[0, y, x], start[1, y, x]
            du, dv = flow[0, y + 1, x + 1] - u, flow[1, y + 1, x + 1] - v

            k = f32(1) / (ex * ex + ey * ey + texture)
            kx = f32(1) / (exx * exx + exy * exy + texture)
            ky = f32(1) / (exy * exy + eyy * eyy + texture)
            grey = k * (ex * du + ey * dv + et) ** 2
            gradient = kx * (exx * du + exy * dv + ext) ** 2 + ky * (exy * du + eyy * dv + eyt) ** 2
            seen = f32(1) if visible[y, x] else f32(0)
            k *= seen * f32(BRIGHTNESS) / np.sqrt(grey + small)
            robust = seen / np.sqrt(gradient + small)
            kx, ky = kx * robust, ky * robust

            juu = k * ex * ex + kx * exx * exx + ky * exy * exy + f32(1e-6)
            juv = k * ex * ey + kx * exx * exy + ky * exy * eyy
            jvv = k * ey * ey + kx * exy * exy + ky * eyy * eyy + f32(1e-6)
            pull_u = juu * u + juv * v - (k * ex * et + kx * exx * ext + ky * exy * eyt)
            pull_v = juv * u + jvv * v - (k * ey * et + kx * exy * ext + ky * eyy * eyt)
            total = links[0, y + 1, x] + links[0, y + 1, x + 1] + links[1, y, x + 1] + links[1, y + 1, x + 1]
            inverse = f32(1) / ((juu + total) * (jvv + total) - juv * juv)
            muu, muv, mvv = (jvv + total) * inverse, -juv * inverse, (juu + total) * inverse
            units[y, 0, x], units[y, 1, x], units[y, 2, x] = muu, muv, mvv
            units[y, 3, x], units[y, 4, x] = muu * pull_u + muv * pull_v, muv * pull_u + mvv * pull_v
    return units


@compiled
def _relax(flow: Motion, links: Motion, units: np.ndarray, SWEEPS, OMEGA) -> None:
    """Over-relax `flow` in place.

    Sweeps alternate between two copies. That is red-black relaxation of two chequerboards at once, with
    rows that vectorise. Each sweep follows a row behind the one before, while those rows are in the cache.
    """
    height, _, width = units.shape
    copies = (flow, flow.copy())
    for front in range(height + SWEEPS):
        for sweep in range(max(0, front - height + 1), min(SWEEPS, front + 1)):
            y = front - sweep
            old, new = copies[sweep % 2], copies[1 - sweep % 2]
            omega = f32(OMEGA) if sweep else f32(1)
            for x in range(width):
                left, right = links[0, y + 1, x], links[0, y + 1, x + 1]
                up, down = links[1, y, x + 1], links[1, y + 1, x + 1]
                u = (
                    left * old[0, y + 1, x]
                    + right * old[0, y + 1, x + 2]
                    + up * old[0, y, x + 1]
                    + down * old[0, y + 2, x + 1]
                )
                v = (
                    left * old[1, y + 1, x]
                    + right * old[1, y + 1, x + 2]
                    + up * old[1, y, x + 1]
                    + down * old[1, y + 2, x + 1]
                )
                best_u = units[y, 0, x] * u + units[y, 1, x] * v + units[y, 3, x]
                best_v = units[y, 1, x] * u + units[y, 2, x] * v + units[y, 4, x]
                new[0, y + 1, x + 1] += omega * (best_u - new[0, y + 1, x + 1])
                new[1, y + 1, x + 1] += omega * (best_v - new[1, y + 1, x + 1])
