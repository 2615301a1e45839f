"""Between levels: images go down, and flow comes back up."""

import cv2
import numpy as np
from numpy.typing import NDArray

from ..spec.words import Word
from .arithmetic import Plane, kernel, rounded, saturated


def pyramid(frame: NDArray[np.uint8], levels: int) -> list[NDArray[np.uint8]]:
    """Finest first. Each level is the last under a 5x5 binomial filter, at its even rows and columns."""
    images: list[Plane] = [np.ascontiguousarray(frame)]
    while len(images) < levels:
        images.append(cv2.pyrDown(images[-1], borderType=cv2.BORDER_REPLICATE))
    return images


@kernel
def upsample(coarse: Plane, height: int, width: int, word: Word) -> Plane:
    """Twice the flow, interpolated onto the next finer level."""
    fine = np.empty((2, height, width), coarse.dtype)
    last_row, last_column = coarse.shape[1] - 1, coarse.shape[2] - 1
    for part in range(2):
        for y in range(height):
            above, below, out = coarse[part, y >> 1], coarse[part, min((y + 1) >> 1, last_row)], fine[part, y]
            for x in range(width):
                left, right = np.uint32(x >> 1), np.uint32(min((x + 1) >> 1, last_column))
                # Twice the mean of four is half their sum, so the sum has one fraction bit too many.
                total = above[left] + above[right] + below[left] + below[right]
                out[x] = saturated(rounded(total, word.fraction + 1, word.fraction, 1), word)
    return fine
