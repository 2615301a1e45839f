"""What the frames say of a finished field: how far to trust each vector, and which pixels are hidden."""

from functools import partial

import cv2
import numpy as np
from numpy.typing import NDArray

from seamflow.cleanup.checks import checked
from seamflow.cleanup.evidence import Products, gradient_products
from seamflow.cleanup.levels import reduced
from seamflow.cleanup.matching import Pair, compare
from seamflow.cleanup.trust import assess
from seamflow.cores import together
from seamflow.grid import enlarge
from seamflow.planes import Grey, Mask, Motion, Plane, f32
from seamflow_golden.field import Field

CELL, LEAST_CELL = 4, 2
"""The clues are taken on cells of CELL pixels of the frame, but of no fewer than LEAST_CELL vectors."""
BEND_WINDOW, APERTURE_WINDOW, ENGINE_WINDOW, AGREEMENT_WINDOW = 1.0, 3.0, 4.0, 8.0
"""Cells: the standard deviation of the Gaussian window of each clue."""
ROUNDING = 0.15
"""Grey levels a pixel. Gradients this weak, in a full-size frame, may come from rounding."""
SLIGHT_BEND = 0.05
"""Pixels. A smaller second difference of the flow is as good as none."""

ODDS_BASE, PER_AGREEMENT, PER_ENGINE, PER_BEND, PER_GRID = -3.7, 3.3, 3.8, -0.9, -0.7
"""The log of the odds that a vector is right is this weighted sum of the clues."""
OVER_MISMATCH, OVER_STRONGEST = 0.12, 0.008
"""The texture in the weakest direction must exceed these shares of the mismatch and of the strongest
direction's texture. Noise reaches less than the one, and the pixel steps of a slanted edge than the other."""
WARNING = 0.2
"""An engine's confidence below this, over a wide area, is a warning that no other clue overrules."""


def confidence(
    first: Grey, second: Grey, flow: NDArray[np.floating], grid: int = 1, engine: Field | None = None
) -> Plane:
    """From 0 to 1, for each vector of `flow`. Over 0.5, it is seldom an outlier.

    `engine` is the field that `flow` was cleaned from, if that came with a confidence.
    """
    pair, motion = _prepared(first, second, flow, grid)
    cell = max(CELL // grid, LEAST_CELL)
    products = gradient_products(pair, motion, cell)
    products = products._replace(mismatch=products.mismatch + f32(ROUNDING / grid) ** 2)

    shared = np.maximum(products.xx + products.yy, 0)
    agreement = _mean(shared / (shared + products.mismatch), AGREEMENT_WINDOW)
    bend = _mean(_bend(motion[:, ::cell, ::cell] * f32(grid)), BEND_WINDOW)
    if engine is None:
        backing, heeded = agreement**3, np.ones_like(agreement)
    else:
        stride = cell * grid // engine.grid
        cells = cv2.blur(engine.confidence, (stride, stride))[::stride, ::stride]
        backing = _mean(cells, ENGINE_WINDOW)
        heeded = _gate(backing / WARNING)

    log_odds = ODDS_BASE + PER_GRID * (grid - 1) + PER_AGREEMENT * agreement + PER_ENGINE * backing
    log_odds += PER_BEND * np.log(bend + SLIGHT_BEND)
    likelihood = 1 / (1 + np.exp(-log_odds))
    return enlarge(likelihood * _fixes_both_components(products) * heeded, cell, pair.first.shape)


def hidden(first: Grey, second: Grey, flow: NDArray[np.floating], grid: int = 1) -> Mask:
    """For each vector of `flow`: it leaves the frame, or ends where another surface matches better."""
    return ~assess(*_prepared(first, second, flow, grid)).visible


def _prepared(first: Grey, second: Grey, flow: NDArray[np.floating], grid: int) -> tuple[Pair, Motion]:
    motion = checked(first, second, flow, grid)
    small_first, small_second = together([partial(reduced, frame, grid) for frame in (first, second)])
    return compare(small_first, small_second, motion, grid), motion


def _fixes_both_components(products: Products) -> Plane:
    """Near 0 on a straight edge or stripes, which show no motion along themselves, and on a bare wall."""
    pooled = products.pooled(APERTURE_WINDOW)
    weakest, strongest = pooled.extremes()
    return _gate(weakest / (OVER_MISMATCH * pooled.mismatch + OVER_STRONGEST * strongest))


def _bend(motion: Motion) -> Plane:
    """The size of the flow's Laplacian. It is large at motion boundaries, and zero in a roll or a zoom."""
    extended = np.pad(motion, ((0, 0), (1, 1), (1, 1)), "reflect", reflect_type="odd")
    of_u, of_v = (abs(cv2.Laplacian(plane, -1)[1:-1, 1:-1]) for plane in extended)
    return of_u + of_v


def _gate(ratio: Plane) -> Plane:
    """A soft step from 0 to 1, which is halfway where `ratio` is 1."""
    power = np.square(np.square(ratio))
    return power / (1 + power)


def _mean(plane: Plane, sigma: float) -> Plane:
    return cv2.GaussianBlur(plane, (0, 0), sigma)
