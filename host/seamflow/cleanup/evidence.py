"""What the two frames' gradients say about a flow field, summed over square cells of pixels."""

from typing import NamedTuple

import cv2
import numpy as np

from seamflow.cleanup.matching import Pair, difference, in_frame
from seamflow.cores import in_bands
from seamflow.grid import enlarge_labels
from seamflow.planes import Mask, Motion, Plane, compiled, f32, shifted_row

BARE = 0.95
"""The mean curvature of the grey levels, as a multiple of the noise, that noise alone stays below."""
BARE_CELL, BARE_SPREAD = 4, 3.0
"""Curvature is averaged in cells of this side, and then in a Gaussian window of this many cells."""
RIM = 2
"""Pixels at a reduced frame's edge, which the pyramid's filter has bent."""


class Products(NamedTuple):
    """Means over each cell, in squared grey levels a pixel.

    The first three are products of the first frame's gradient with the warped second's. Noise differs
    between the frames and cancels in them, so they measure the texture that the frames share.
    """

    xx: Plane
    xy: Plane
    yy: Plane
    mismatch: Plane
    """The square of the difference between the two gradients."""

    def pooled(self, sigma: float) -> Products:
        """The means in a Gaussian window, whose standard deviation is in cells."""
        return Products(*(cv2.GaussianBlur(plane, (0, 0), sigma) for plane in self))

    def extremes(self) -> tuple[Plane, Plane]:
        """The shared texture in its weakest and in its strongest direction."""
        middle = (self.xx + self.yy) / 2
        half_gap = np.sqrt(((self.xx - self.yy) / 2) ** 2 + self.xy**2)
        return np.maximum(middle - half_gap, 0), np.maximum(middle + half_gap, 0)


def textured(pair: Pair) -> Mask:
    """False in wide areas where the first frame shows only noise and even shading."""
    if min(pair.first.shape) <= 2 * RIM:
        return np.ones(pair.first.shape, bool)
    inner = abs(cv2.Laplacian(pair.first, -1)[RIM:-RIM, RIM:-RIM])
    curvature = cv2.copyMakeBorder(inner, RIM, RIM, RIM, RIM, cv2.BORDER_REFLECT)
    cells = cv2.blur(curvature, (BARE_CELL, BARE_CELL))[::BARE_CELL, ::BARE_CELL]
    around = cv2.GaussianBlur(cells, (0, 0), BARE_SPREAD)
    return enlarge_labels(around > BARE * pair.noise, BARE_CELL, pair.first.shape)


def gradient_products(pair: Pair, motion: Motion, cell: int) -> Products:
    """Cell (x, y) is centred near pixel (cell x, cell y). A vector that leaves the frame shares nothing."""
    height, width = pair.first.shape
    rows, columns = -(-height // cell), -(-width // cell)
    products = np.empty((4, rows, columns), f32)
    in_bands(_products, (rows, width * cell), pair, motion, cell, products, most_rows=64 // cell)
    return Products(*products)


def _products(top: int, bottom: int, pair: Pair, motion: Motion, cell: int, products: np.ndarray) -> None:
    start, stop = max(top * cell - cell // 2 - 1, 0), bottom * cell - cell // 2 + 1
    differences = difference(pair, motion[:, start:stop].copy(), start)
    _sum_products(top, bottom, pair.first, differences, start, motion, cell, products)


@compiled
def _sum_products(
    top: int,
    bottom: int,
    first: Plane,
    differences: Plane,
    start: int,
    motion: Motion,
    cell: int,
    products: np.ndarray,
) -> None:
    """Fill rows `top` to `bottom` of the cells. `differences` begins at the frame's row `start`."""
    height, width = first.shape
    sums, slopes, here = np.empty((4, width), f32), np.empty((4, width), f32), np.empty(width + 2, f32)
    ax, ay, dx, dy = slopes[0], slopes[1], slopes[2], slopes[3]
    for row in range(top, bottom):
        sums[:] = 0
        for y in range(max(row * cell - cell // 2, 0), min((row + 1) * cell - cell // 2, height)):
            above, below = first[max(y - 1, 0)], first[min(y + 1, height - 1)]
            shifted_row(first[y], -1, here)
            for x in range(width):
                ax[x], ay[x] = f32(0.5) * (here[x + 2] - here[x]), f32(0.5) * (below[x] - above[x])
            window, u, v = differences[y - start :], motion[0, y], motion[1, y]
            for x in range(width):
                seen = f32(in_frame(u[x] + f32(np.int32(x)), v[x] + f32(y), first.shape))
                dx[x] = seen * f32(0.5) * (window[1, x + 2] - window[1, x]) - (f32(1) - seen) * ax[x]
                dy[x] = seen * f32(0.5) * (window[2, x + 1] - window[0, x + 1]) - (f32(1) - seen) * ay[x]
            for entry, (i, j) in enumerate(((0, 0), (0, 1), (1, 1))):
                a_i, a_j, d_i, d_j = slopes[i], slopes[j], slopes[2 + i], slopes[2 + j]
                shared = sums[entry]
                for x in range(width):
                    shared[x] += a_i[x] * a_j[x] + f32(0.5) * (a_i[x] * d_j[x] + a_j[x] * d_i[x])
            for x in range(width):
                sums[3, x] += dx[x] * dx[x] + dy[x] * dy[x]
        for entry in range(4):
            for column in range(products.shape[2]):
                total = f32(0)
                for x in range(
                    max(column * cell - cell // 2, 0), min((column + 1) * cell - cell // 2, width)
                ):
                    total += sums[entry, np.uint64(x)]
                products[entry, row, column] = total / f32(cell * cell)
