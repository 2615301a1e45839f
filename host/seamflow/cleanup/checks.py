"""What the clean-up asks of its input."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from seamflow.cores import together
from seamflow.planes import Grey, Motion, Plane, f32
from seamflow_golden.errors import InputError

LARGEST = 32_000
"""Pixels, for a frame's side and a vector's length. A pixel's flat index must fit 31 bits."""


def checked(first: Grey, second: Grey, flow: NDArray[np.floating], grid: int) -> Motion:
    """`flow` as planes, and in pixels of its grid, if it fits the frames."""
    size = first.shape
    if first.dtype != np.uint8 or second.dtype != np.uint8 or len(size) != 2:
        raise InputError("the frames must be grey: (H, W) arrays of uint8")
    height, width = size
    if not 1 <= min(size) <= max(size) <= LARGEST:
        raise InputError(f"a frame's sides must be from 1 to {LARGEST:,} pixels, not {width}x{height}")
    flow_shape = (-(-height // grid), -(-width // grid), 2)
    for name, array, shape in (("second frame", second, size), ("flow", flow, flow_shape)):
        if array.shape != shape:
            raise InputError(f"the {name} must have shape {shape} to fit the first frame, not {array.shape}")
    motion = np.empty((2, *flow_shape[:2]), f32)
    together([partial(_convert, flow[..., part], grid, motion[part]) for part in range(2)])
    return motion


def _convert(component: NDArray[np.floating], grid: int, plane: Plane) -> None:
    np.multiply(component, 1 / grid, out=plane, dtype=f32)
    lowest, highest = plane.min(), plane.max()
    if not (np.isfinite(lowest) and np.isfinite(highest)):
        raise InputError("the flow has NaN or infinite vectors")
    if max(-lowest, highest) > LARGEST:
        plane.clip(-LARGEST, LARGEST, out=plane)
