"""How much of each number format a run has used."""

from dataclasses import dataclass

import numpy as np

from .blocks.arithmetic import Plane


@dataclass
class Usage:
    """One signal, over every pass. The array's flow and line state are sampled as each pass ends."""

    bits: int
    peak: int = 0
    """The largest magnitude, in least significant bits."""
    saturations: int = 0
    """Values at the format's limit."""
    values: int = 0

    @property
    def bits_used(self) -> int:
        """With the sign."""
        return self.peak.bit_length() + 1

    def add(self, peak: int, saturations: int, values: int) -> None:
        self.peak = max(self.peak, peak)
        self.saturations += saturations
        self.values += values

    def observe(self, codes: Plane) -> None:
        size = np.maximum(codes, -1 - codes)
        self.add(int(size.max()), int(np.count_nonzero(size >= (1 << self.bits - 1) - 1)), codes.size)
