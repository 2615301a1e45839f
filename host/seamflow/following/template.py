"""Move one point from a frame to the next.

The flow carries the point, but its small errors would add up. So each point also
keeps a template, the patch around it in an earlier frame, and is moved to where an affine warp of that
template fits best, after J. Shi and C. Tomasi. The template is replaced only when it no longer fits.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seamflow.planes import Plane, compiled, f32

RADIUS = 7
"""Pixels from a template's middle to its edge."""
SIDE = 2 * RADIUS + 1
_SQUARED_DISTANCES = ((np.indices((SIDE, SIDE)) - RADIUS) ** 2).sum(0).astype(f32)
WIDE, NARROW = (np.exp(-_SQUARED_DISTANCES / (2 * sigma**2)) for sigma in (4, 2))
"""The Gaussian windows under which a template is fitted, and under which a point is recognised."""
SAME_SURFACE, STRAIN = 0.5, 0.1
"""The flow on a point's own surface differs from its own by this many pixels, plus this share of the distance."""
SHIFT_ERROR, WARP_ERROR = 0.3, 0.03
"""How far a fit is expected to move a point from where the flow puts it, in pixels, and to change its warp."""
ALIKE_PIXELS = 6.0
"""About this many neighbours share one error, so together they count as one measurement."""
STEPS = 3
CLEAR = 0.85
"""If a smaller share of a point's surface moves as one, an edge is coming over it."""
STALE, COVERED, UNRELATED = 0.1, 0.3, 0.8
"""The unlikeness at which a template is replaced, at which a point under an edge is lost, and at which any is."""

Array = NDArray[np.float64]


class Points(NamedTuple):
    """What is known of a point. For many points, each array has one more axis in front."""

    place: Array
    """x and y, or NaN once it is lost."""
    warp: Array
    """(2, 2): from steps in the template to steps in the frame. Zeros ask for a new template."""
    template: Plane
    """(SIDE, SIDE) grey levels."""
    surface: Plane
    """(SIDE, SIDE), from 0 to 1: this pixel of the template lies on the same surface as the point."""


@compiled
def move(
    first: Plane,
    second: Plane,
    visible: Plane,
    flow: NDArray[np.float32],
    grid: int,
    noise: float,
    point: Points,
) -> None:
    """Move one point to the second frame, or make it NaN if that frame does not show it.

    `visible` is 1 for the first frame's pixels that the second shows, and 0 for the rest.
    `noise` is the variance of the difference between patches that match, in squared grey levels.
    """
    place, warp, template, surface = point
    is_new = not warp.any()
    if is_new:
        warp[0, 0] = warp[1, 1] = 1
    u = _patch(flow[..., 0], place / grid, warp / grid)
    v = _patch(flow[..., 1], place / grid, warp / grid)
    if is_new:
        template[:] = _patch(first, place, warp)
        surface[:] = _moving_like(u, v, u[RADIUS, RADIUS], v[RADIUS, RADIUS]) * _in_view(first, place, warp)

    # The point goes with most of its surface, so an edge that comes to cover it does not drag it along.
    weights = known = WIDE * surface
    for _ in range(STEPS):
        weights = known * _moving_like(u, v, _mean(u, weights), _mean(v, weights))
    uncovered = _patch(visible, place, warp)
    for axis, component in enumerate((u, v)):
        place[axis] += _mean(component, weights)
        warp[axis, 0] += _mean(component[:, 1:] - component[:, :-1], weights[:, 1:] * weights[:, :-1])
        warp[axis, 1] += _mean(component[1:] - component[:-1], weights[1:] * weights[:-1])

    in_view = _in_view(second, place, warp)
    weights *= in_view * uncovered
    found = _fit(template, second, weights, noise, place, warp)
    is_clear = weights.sum() > CLEAR * known.sum()
    if _unlikeness(template, found, NARROW * surface * in_view, noise) > (UNRELATED if is_clear else COVERED):
        place[:] = np.nan
    elif is_clear and _unlikeness(template, found, weights, noise) > STALE:
        warp[:] = 0


@compiled
def _spot(place: Array, warp: Array, row: int, column: int) -> tuple[float, float]:
    """Where a pixel of the template lies in the frame, as x and y."""
    x, y = column - RADIUS, row - RADIUS
    return place[0] + warp[0, 0] * x + warp[0, 1] * y, place[1] + warp[1, 0] * x + warp[1, 1] * y


@compiled
def _patch(plane: Plane, place: Array, warp: Array) -> Plane:
    """The plane's values under a template, by linear interpolation."""
    height, width = plane.shape
    patch = np.empty((SIDE, SIDE), f32)
    for row, column in np.ndindex(SIDE, SIDE):
        x, y = _spot(place, warp, row, column)
        x, y = min(max(x, 0.0), width - 1.001), min(max(y, 0.0), height - 1.001)
        left, top = int(x), int(y)
        above = plane[top, left] + (x - left) * (plane[top, left + 1] - plane[top, left])
        below = plane[top + 1, left] + (x - left) * (plane[top + 1, left + 1] - plane[top + 1, left])
        patch[row, column] = above + (y - top) * (below - above)
    return patch


@compiled
def _in_view(frame: Plane, place: Array, warp: Array) -> Plane:
    """1 for the pixels of a template that lie in the frame, and 0 for the rest."""
    height, width = frame.shape
    inside = np.empty((SIDE, SIDE), f32)
    for row, column in np.ndindex(SIDE, SIDE):
        x, y = _spot(place, warp, row, column)
        inside[row, column] = 0 <= x <= width - 1 and 0 <= y <= height - 1
    return inside


@compiled
def _moving_like(u: Plane, v: Plane, own_u: f32, own_v: f32) -> Plane:
    """From 1, for the pixels of a template whose flow is the point's own, to 0 across a motion boundary."""
    weights = np.empty((SIDE, SIDE), f32)
    for row, column in np.ndindex(SIDE, SIDE):
        apart = (u[row, column] - own_u) ** 2 + (v[row, column] - own_v) ** 2
        allowed = SAME_SURFACE + STRAIN * max(abs(row - RADIUS), abs(column - RADIUS))
        weights[row, column] = 1 / (1 + (apart / allowed**2) ** 2)
    return weights


@compiled
def _mean(values: Plane, weights: Plane) -> f32:
    total, weight = f32(0), f32(1e-6)
    for index in np.ndindex(values.shape):
        total += weights[index] * values[index]
        weight += weights[index]
    return total / weight


@compiled
def _variance(values: Plane, weights: Plane) -> f32:
    return _mean((values - _mean(values, weights)) ** 2, weights)


@compiled
def _unlikeness(template: Plane, found: Plane, weights: Plane, noise: float) -> float:
    """0 for patches that differ only by noise and brightness, and about 1 for unrelated ones."""
    by_chance = _variance(template, weights) + _variance(found, weights)
    return float((_variance(found - template, weights) - 2 * noise) / (by_chance + 2 * noise))


@compiled
def _without_outliers(misses: Plane, weights: Plane, noise: float) -> tuple[Plane, float]:
    """Weights that leave out the pixels that miss by far more than the rest, and the variance of the rest."""
    trusted, spread = weights, noise
    for _ in range(STEPS):
        spread = noise + float(_variance(misses, trusted))
        trusted = weights / (f32(1) + (misses - _mean(misses, trusted)) ** 2 / f32(4 * spread)) ** 2
    return trusted, spread


@compiled
def _fit(template: Plane, frame: Plane, weights: Plane, noise: float, place: Array, warp: Array) -> Plane:
    """Adjust `place` and `warp` by Gauss-Newton steps, and return the frame's patch there.

    The unknowns are a shift, four changes of the warp, and the patch's gain and brightness. Where the
    template fixes one poorly, as on bare ground or along an edge, it stays as the flow left it.
    """
    slopes = np.zeros((8, SIDE, SIDE), f32)  # how each unknown changes the patch
    grey = _mean(template, weights)
    for row in range(1, SIDE - 1):
        for column in range(1, SIDE - 1):
            x, y = column - RADIUS, row - RADIUS
            across = (template[row, column + 1] - template[row, column - 1]) / 2
            down = (template[row + 1, column] - template[row - 1, column]) / 2
            slopes[0, row, column], slopes[1, row, column] = across, down
            slopes[2, row, column], slopes[3, row, column] = across * x, across * y
            slopes[4, row, column], slopes[5, row, column] = down * x, down * y
            slopes[6, row, column], slopes[7, row, column] = template[row, column] - grey, 1
    rows = slopes.reshape(8, -1)

    expected = np.array([SHIFT_ERROR] * 2 + [WARP_ERROR] * 4 + [1.0, 255.0])
    changed = np.zeros(8)
    found = _patch(frame, place, warp)
    for _ in range(STEPS):
        misses = template - found
        trusted, spread = _without_outliers(misses, weights, noise)
        weighted = rows * trusted.ravel()
        stiffness = ALIKE_PIXELS * spread / expected**2
        pull = weighted @ misses.ravel() - stiffness * changed
        step = np.linalg.solve(weighted @ rows.T + np.diag(stiffness), pull)
        changed[:6] += step[:6]
        place += warp @ step[:2]
        warp += warp @ step[2:6].reshape(2, 2)
        found = _patch(frame, place, warp)
    return found
