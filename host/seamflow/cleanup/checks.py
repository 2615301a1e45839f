"""What the clean-up asks of its input."""

import numpy as np
from numpy.typing import NDArray

from seamflow.planes import Grey, Motion, f32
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
    lowest, highest = flow.min(), flow.max()
    if not (np.isfinite(lowest) and np.isfinite(highest)):
        raise InputError("the flow has NaN or infinite vectors")
    if max(-lowest, highest) > LARGEST:
        flow = flow.clip(-LARGEST, LARGEST)
    return np.multiply(flow.transpose(2, 0, 1), 1 / grid, dtype=f32, order="C")
