"""The last fraction of a pixel: the flow network once more, with robust weights and a cubic warp.

It lowers the sum of |gradient mismatch| over the visible pixels and of smoothness * |flow step| over the
links, by one round of reweighted least squares about the given flow. Steps are measured less the trend's,
so an even slope costs nothing.
"""

from typing import NamedTuple

import cv2
import numpy as np

from seamflow.cleanup.matching import Pair, spline_warp
from seamflow.cores import in_bands
from seamflow.planes import Mask, Motion, Plane, compiled, f32, repeat_edges

SMALL_MISMATCH = 0.1
"""Pixels. Below this the penalty on a mismatch is quadratic."""
LARGE_STEP = 0.5
"""Pixels. Above this the penalty on a step grows ever more slowly, which keeps boundaries sharp."""
EDGE = 10.0
"""Grey levels. A step of this size halves a link's strength."""
OMEGA = 1.8
BAND = 180
"""Rows. Shorter bands repeat more work in their halos, and taller ones fall out of the cache."""
ANCHOR = 1e-6
"""A pull towards the given vector, for a pixel that has neither texture nor links."""
BASELINE = 4
"""Pixels over which the flow's usual step is measured."""
SMALL_PER_USUAL, MOST_WIDENING = 1.5, 10.0
"""A network's small step widens to this multiple of the usual step, but by no more than this factor."""
STIFFENING = 0.3
"""That weakens the links, so the smoothness rises by this power of the same factor."""


class Network(NamedTuple):
    smoothness: float
    small_step: float
    """Pixels. Below this the penalty on a step is quadratic, so a smaller value makes flat areas stiffer."""
    texture: float
    """A constraint is divided by its gradient, and fades where that is below this multiple of the noise."""
    sweeps: int
    """An even number, so that the last sweep lands in the array that the first one read."""


def polish(pair: Pair, trend: Motion, detail: Motion, visible: Mask, network: Network) -> Motion:
    """The polished flow, with the trend added back."""
    network = _suited(network, detail)
    polished = np.empty_like(detail)
    in_bands(_polish, visible.shape, pair, trend, detail, visible, network, polished, most_rows=BAND)
    return polished


def _suited(network: Network, detail: Motion) -> Network:
    """Flow that changes everywhere, as a fluid's does, gets links that do not cut it into terraces."""
    height, width = detail.shape[1:]
    if min(height, width) <= BASELINE:
        return network
    stride = max(BASELINE, min(height, width) // 40)
    here = detail[:, :-BASELINE:stride, :-BASELINE:stride]
    right, below = (
        detail[:, :-BASELINE:stride, BASELINE::stride],
        detail[:, BASELINE::stride, :-BASELINE:stride],
    )
    usual_step = float(np.median((abs(right - here) + abs(below - here)).sum(0))) / BASELINE
    factor = min(max(SMALL_PER_USUAL * usual_step / network.small_step, 1), MOST_WIDENING)
    return network._replace(
        small_step=network.small_step * factor, smoothness=network.smoothness * factor**STIFFENING
    )


def _polish(
    top: int,
    bottom: int,
    pair: Pair,
    trend: Motion,
    detail: Motion,
    visible: Mask,
    network: Network,
    polished: Motion,
) -> None:
    height, width = visible.shape
    halo = network.sweeps + 2  # each sweep carries a change one row, and the derivatives reach two
    start, stop = max(top - halo, 0), min(bottom + halo, height)

    first, given = pair.first[start:stop], detail[:, start:stop]
    warped = spline_warp(pair, trend[:, start:stop] + given, start)
    flow = np.empty((2, stop - start + 2, width + 2), f32)
    for part in range(2):
        cv2.copyMakeBorder(given[part], 1, 1, 1, 1, cv2.BORDER_REPLICATE, flow[part])

    links = _links(flow, first, network.smoothness, network.small_step)
    units = _units(first, warped, visible[start:stop], f32(network.texture) * pair.noise, flow, links)
    _relax(flow, flow.copy(), links, units, network.sweeps, top - start, bottom - start)
    relaxed = flow[:, top - start + 1 : bottom - start + 1, 1:-1]
    np.add(relaxed, trend[:, top:bottom], out=polished[:, top:bottom])


@compiled
def _links(flow: Motion, grey: Plane, smoothness: float, small_step: float) -> Motion:
    """The strength of the link to the right of, and below, each pixel of the padded flow."""
    links = np.zeros(flow.shape, f32)
    height, width = grey.shape
    strength, floor = f32(smoothness), f32(small_step * small_step)
    for down in range(2):
        right = 1 - down
        for y in range(height - down):
            u, next_u = flow[0, y + 1, 1:], flow[0, y + 1 + down, 1 + right :]
            v, next_v = flow[1, y + 1, 1:], flow[1, y + 1 + down, 1 + right :]
            level, next_level, link = grey[y], grey[y + down, right:], links[down, y + 1, 1:]
            for x in range(width - right):
                step = np.sqrt((next_u[x] - u[x]) ** 2 + (next_v[x] - v[x]) ** 2 + floor)
                at_boundary = f32(1) + step / f32(LARGE_STEP)
                at_edge = f32(1) + abs(next_level[x] - level[x]) / f32(EDGE)
                link[x] = strength / (step * at_boundary * at_edge)
    return links


@compiled
def _units(
    first: Plane, warped: Plane, visible: Mask, texture: np.float32, flow: Motion, links: Motion
) -> np.ndarray:
    """(H, 5, W): the symmetric M, and c, such that a pixel's best vector is M sum(link * neighbour) + c.

    `warped` is padded by two pixels, and is overwritten.
    """
    height, width = visible.shape
    mean, change = warped, np.empty(warped.shape, f32)
    for y in range(height):
        before, middle, gap = first[y], mean[y + 2, 2:], change[y + 2, 2:]
        for x in range(width):
            gap[x] = middle[x] - before[x]
            middle[x] -= f32(0.5) * gap[x]
    repeat_edges(mean, 2)
    repeat_edges(change, 2)

    units, slopes, terms = (
        np.empty((height, 5, width), f32),
        np.empty((5, width), f32),
        np.empty((5, width), f32),
    )
    for y in range(height):
        _derivatives(mean[y : y + 5], change[y : y + 5], slopes)
        _data_term(slopes, visible[y], texture, terms)
        u, v, out = flow[0, y + 1], flow[1, y + 1], units[y]
        across, up, down = links[0, y + 1], links[1, y], links[1, y + 1]
        for x in range(width):
            juu, juv, jvv = terms[0, x], terms[1, x], terms[2, x]
            terms[3, x] += juu * u[x + 1] + juv * v[x + 1]
            terms[4, x] += juv * u[x + 1] + jvv * v[x + 1]
        total = slopes[0]
        for x in range(width):
            total[x] = across[x] + across[x + 1] + up[x + 1] + down[x + 1]
        for x in range(width):
            juu, juv, jvv = terms[0, x] + total[x], terms[1, x], terms[2, x] + total[x]
            inverse = f32(1) / max(juu * jvv - juv * juv, f32(1e-6) * juu * jvv)
            out[0, x], out[1, x], out[2, x] = jvv * inverse, -juv * inverse, juu * inverse
        for k in range(2):
            for x in range(width):
                out[3 + k, x] = out[k, x] * terms[3, x] + out[k + 1, x] * terms[4, x]
    return units


@compiled
def _derivatives(mean: Plane, change: Plane, out: Plane) -> None:
    """Exx, Exy, Eyy, Ext and Eyt along the middle one of five padded rows."""
    width = out.shape[1]
    ey = np.empty(width + 4, f32)
    for x in range(width + 4):
        ey[x] = _slope(mean[0, x], mean[1, x], mean[3, x], mean[4, x])
    for x in range(width):
        out[0, x] = mean[2, x + 1] - f32(2) * mean[2, x + 2] + mean[2, x + 3]
    for x in range(width):
        out[1, x] = _slope(ey[x], ey[x + 1], ey[x + 3], ey[x + 4])
    for x in range(width):
        out[2, x] = mean[1, x + 2] - f32(2) * mean[2, x + 2] + mean[3, x + 2]
    for x in range(width):
        out[3, x] = _slope(change[2, x], change[2, x + 1], change[2, x + 3], change[2, x + 4])
    for x in range(width):
        out[4, x] = _slope(change[0, x + 2], change[1, x + 2], change[3, x + 2], change[4, x + 2])


@compiled
def _slope(
    far_before: np.float32, before: np.float32, after: np.float32, far_after: np.float32
) -> np.float32:
    """The five-point derivative."""
    return (f32(8) * (after - before) - (far_after - far_before)) * f32(1 / 12)


@compiled
def _data_term(slopes: Plane, visible: np.ndarray, texture: np.float32, out: Plane) -> None:
    """Juu, Juv and Jvv, and the two components of the pull on a change of the vector, along a row."""
    for x in range(len(visible)):
        xx, xy, yy, xt, yt = slopes[0, x], slopes[1, x], slopes[2, x], slopes[3, x], slopes[4, x]
        kx = f32(1) / (xx * xx + xy * xy + texture * texture)
        ky = f32(1) / (xy * xy + yy * yy + texture * texture)
        robust = f32(visible[x]) / np.sqrt(kx * xt * xt + ky * yt * yt + f32(SMALL_MISMATCH**2))
        kx, ky = kx * robust, ky * robust
        out[0, x] = kx * xx * xx + ky * xy * xy + f32(ANCHOR)
        out[1, x] = kx * xx * xy + ky * xy * yy
        out[2, x] = kx * xy * xy + ky * yy * yy + f32(ANCHOR)
        out[3, x] = -(kx * xx * xt + ky * xy * yt)
        out[4, x] = -(kx * xy * xt + ky * yy * yt)


@compiled
def _relax(
    flow: Motion, twin: Motion, links: Motion, units: np.ndarray, sweeps: int, top: int, bottom: int
) -> None:
    """Over-relax the padded `flow` in place, as far as rows `top` to `bottom` need it.

    Sweeps alternate between it and its copy, `twin`. That is red-black relaxation of two chequerboards at once, with
    rows that vectorise. Each sweep follows a row behind the one before, while those rows are in the cache.
    """
    height, _, width = units.shape
    copies = (flow, twin)
    inflow = np.empty((2, width), f32)
    for front in range(height + sweeps):
        for sweep in range(max(0, front - height + 1), min(sweeps, front + 1)):
            y, remaining = front - sweep, sweeps - 1 - sweep
            if not top - remaining <= y < bottom + remaining:
                continue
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
