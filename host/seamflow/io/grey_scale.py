"""Bringing samples of any type to the eight bits that the core takes."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from seamflow_golden.errors import InputError

DEPTHS = (8, 10, 12, 14, 16)  # bits that cameras deliver
OVERSHOOT = 0.02  # of white: what resampling leaves beyond a float picture's range
DARKEST_PEAK = 16  # a float picture whose peak is between 1 and this could be on either scale
HOW = "say which value is white, with white= or --white"


def find_white(images: Iterable[NDArray]) -> float:
    """The value that stands for white in a sequence of images, all floats or all integers."""
    peak, floats = 0.0, False
    for image in images:
        peak, floats = max(peak, float(image.max())), image.dtype.kind == "f"
        if not floats and peak >= 2 ** DEPTHS[-2]:
            break
    if not floats:
        return next((2**bits - 1 for bits in DEPTHS if peak < 2**bits), 2 ** DEPTHS[-1] - 1)
    if 1 + OVERSHOOT < peak < DARKEST_PEAK:
        raise InputError(f"float frames that reach {peak:g} are ambiguous, neither 0..1 nor 0..255; {HOW}")
    return 1 if peak < DARKEST_PEAK else 255


def check_range(name: str, image: NDArray, white: float) -> None:
    """Refuse an image that a white from `find_white` would clip."""
    low, high = image.min(), image.max()
    slack = OVERSHOOT * white if image.dtype.kind == "f" else 0
    if low < -slack:
        raise InputError(f"{name} has values down to {low:g}; shift its range so that black is 0")
    if high > white + slack:
        raise InputError(f"{name} reaches {high:g}, beyond the range 0..{white:g} taken for this clip; {HOW}")


def to_bytes(image: NDArray, white: float) -> NDArray[np.uint8]:
    if image.dtype.kind == "f":
        scaled = np.rint(image.astype(np.float32) * np.float32(255 / white))
    else:
        # Dropping low bits undoes both ways of widening a sample: shifting it, and stretching it.
        scaled = image.astype(np.float32) * np.float32(256 / (white + 1))
    return scaled.clip(0, 255).astype(np.uint8, order="C")
