"""The trend of a flow field: a smooth field with the same slopes, but none of its steps.

A camera that rolls, zooms or drives forward gives flow that changes steadily across the frame, and so does
a vortex. Taking a neighbour's vector, or a median, would flatten that. So the other steps work on the flow
less its trend, which is level on each surface. Where the frames confirm nothing, the trend carries on the
slopes from around, and so the flow is extended into bare areas and margins that leave the frame.
"""

from functools import lru_cache

import cv2
import numpy as np

from seamflow.cleanup.evidence import gradient_products
from seamflow.cleanup.matching import Pair
from seamflow.grid import enlarge_into
from seamflow.planes import Motion, Plane, f32

SPREAD = 10.0
"""Pixels: the standard deviation of the window that slopes are averaged over."""
TOLERANCE = 0.05
"""Pixels a pixel. A slope this far from the median of those around it has a quarter of the say."""
SPARSE = 0.003
"""Where the mean say in a window is below this, the mean of a wider window takes over."""
FAINT = 0.2
"""Gradients below this multiple of the noise confirm nothing."""


def confirmation(pair: Pair, motion: Motion, cell: int) -> Plane:
    """For each cell, from 0 to 1: the square of the correlation of the two frames' gradients around it.

    It is near 0 where they show different things, and also where they show only noise or nothing.
    """
    products = gradient_products(pair, motion, cell)
    shared, unshared = products.xx + products.yy, products.mismatch
    if cell < 8:
        shared, unshared = (cv2.GaussianBlur(plane, (3, 3), 2.5 / cell) for plane in (shared, unshared))
    shared = 2 * np.maximum(shared, 0)
    return (shared / (shared + unshared + (FAINT * pair.noise) ** 2)) ** 2


def trend_of(motion: Motion, confirmed: Plane, cell: int) -> Motion:
    """The trend at every pixel, from the vectors at the centres of cells and their `confirmation`."""
    if min(confirmed.shape) < 3:
        return np.zeros_like(motion)
    u, v = motion[:, ::cell, ::cell]
    steps = cv2.merge([_steps(u, 1), _steps(v, 1), _steps(u, 0), _steps(v, 0)])
    ends = cv2.erode(confirmed, np.array([[1, 1], [1, 0]], np.uint8), anchor=(0, 0))
    ends[-1], ends[:, -1] = 0, 0
    say = ends**2

    deviation = steps - cv2.medianBlur(steps, 5)
    unusual = np.einsum("yxk,yxk->yx", deviation, deviation) / f32(TOLERANCE * cell) ** 2
    weights = cv2.merge([say / (1 + unusual) ** 2] * 4)
    mean = _spread(steps * weights, weights, SPREAD / cell)

    trend = np.empty_like(motion)
    for part in range(2):
        surface = _integrate(mean[:, :-1, part], mean[:-1, :, 2 + part])
        # One more row and column carry the slope on to the pixels past the last cell's centre.
        surface = np.vstack([surface, 2 * surface[-1] - surface[-2]])
        surface = np.column_stack([surface, 2 * surface[:, -1] - surface[:, -2]])
        enlarge_into(trend[part], surface, cell)
    return trend


def _steps(plane: Plane, axis: int) -> Plane:
    """From each cell to the next along an axis. The last cell has none, and gets zero."""
    return np.diff(plane, axis=axis, append=plane.take([-1], axis))


def _spread(weighted: np.ndarray, weights: np.ndarray, sigma: float) -> np.ndarray:
    """The weighted mean in a Gaussian window. Ever wider windows fill in where the weights are small."""
    height, width, _ = weights.shape
    if max(height, width) <= 4:
        return np.full_like(weighted, weighted.sum((0, 1)) / (weights.sum((0, 1)) + f32(1e-4)))
    smaller = (width + 3) // 4, (height + 3) // 4
    sums = [
        cv2.GaussianBlur(plane, (0, 0), sigma, borderType=cv2.BORDER_CONSTANT)
        for plane in (weighted, weights)
    ]
    wider = _spread(cv2.resize(sums[0], smaller), cv2.resize(sums[1], smaller), sigma)
    wider = cv2.resize(wider, (width, height))
    return (sums[0] + f32(SPARSE) * wider) / (sums[1] + f32(SPARSE))


def _integrate(across: Plane, down: Plane) -> Plane:
    """The surface whose steps are nearest to these. That is Poisson's equation, which cosines solve."""
    divergence = np.zeros((across.shape[0], down.shape[1]), f32)
    divergence[:, :-1] += across
    divergence[:, 1:] -= across
    divergence[:-1] += down
    divergence[1:] -= down
    (rows, row_curvatures), (columns, column_curvatures) = map(_cosines, divergence.shape)
    curvatures = row_curvatures[:, None] + column_curvatures
    curvatures[0, 0] = np.inf  # steps say nothing of the mean, which is left at zero
    return rows.T @ (rows @ divergence @ columns.T / curvatures) @ columns


@lru_cache(maxsize=32)
def _cosines(length: int) -> tuple[Plane, np.ndarray]:
    """The orthonormal cosine basis, a function to a row, and the second difference's eigenvalue for each."""
    frequencies = np.pi * np.arange(length) / length
    basis = np.cos(frequencies[:, None] * (np.arange(length) + 0.5))
    basis /= np.linalg.norm(basis, axis=1, keepdims=True)
    return basis.astype(f32), (2 * np.cos(frequencies) - 2).astype(f32)
