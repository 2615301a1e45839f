"""What the frames say of a finished field: how far to trust each vector, and which pixels are hidden."""

import cv2
import numpy as np
from numpy.typing import NDArray

from seamflow.cleanup.checks import checked
from seamflow.cleanup.evidence import gradient_products
from seamflow.cleanup.levels import reduced
from seamflow.cleanup.matching import Pair, compare
from seamflow.cleanup.trust import assess
from seamflow.grid import enlarge
from seamflow.planes import Grey, Mask, Motion, Plane, f32

CELL = 2


def confidence(first: Grey, second: Grey, flow: NDArray[np.floating], grid: int = 1) -> Plane:
    """From 0 to 1, for each vector of `flow`: the frames confirm it."""
    pair, motion = _prepared(first, second, flow, grid)
    products = cv2.GaussianBlur(gradient_products(pair, motion, CELL), (0, 0), 2.0)
    xx, xy, yy = products[..., 0], products[..., 1], products[..., 2]
    weakest = np.maximum((xx + yy) / 2 - np.hypot((xx - yy) / 2, xy), 0)
    mismatch = products[..., 3] + products[..., 5]
    return enlarge(weakest / (weakest + mismatch + f32(0.1)), CELL, pair.first.shape)


def hidden(first: Grey, second: Grey, flow: NDArray[np.floating], grid: int = 1) -> Mask:
    """For each vector of `flow`: it leaves the frame, or ends where another surface matches better."""
    return ~assess(*_prepared(first, second, flow, grid)).visible


def _prepared(first: Grey, second: Grey, flow: NDArray[np.floating], grid: int) -> tuple[Pair, Motion]:
    motion = checked(first, second, flow, grid)
    return compare(reduced(first, grid), reduced(second, grid), motion, grid), motion
