"""What every engine gives for one pair of frames."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Field:
    flow: NDArray[np.float32]
    """(H, W, 2) pixels, x right then y down, from the first frame to the second."""
    lines: NDArray[np.bool_]
    """(H, W, 2): the link to the right, and the link below, is cut. False where there is no link."""
    confidence: NDArray[np.float32]
    """(H, W), from 0 to 1."""
    cycles: int | None = None
    """Simulated clock cycles since the previous field, or the start."""
