"""What every engine gives for one pair of frames."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Field:
    """Arrays of the grid's size: h = ceil(H / grid) rows and w = ceil(W / grid) columns for HxW frames."""

    flow: NDArray[np.float32]
    """(h, w, 2) pixels of the frame, x right then y down, from the first frame to the second."""
    lines: NDArray[np.bool_]
    """(h, w, 2): the link to the right, and the link below, is cut. False where there is no link."""
    confidence: NDArray[np.float32]
    """(h, w), from 0 to 1."""
    cycles: int | None = None
    """Simulated clock cycles since the previous field, or the start."""
    grid: int = 1
    """Pixels between vectors. Vector (x, y) belongs to the frame's pixel (grid x, grid y)."""
