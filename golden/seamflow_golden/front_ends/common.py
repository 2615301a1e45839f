"""What the two front ends have in common."""

from dataclasses import dataclass

import numpy as np

from ..blocks.arithmetic import Plane, inline, magnitude
from ..blocks.array import Cells
from ..blocks.data_term import SHARE
from ..blocks.history import History
from ..spec.words import Words
from ..usage import Usage

PEAK, SATURATIONS, VALUES = range(3)
"""The places in a tally of slopes, which kernels fill."""


@dataclass(frozen=True)
class Prepared:
    """What a front end gives the engine."""

    cells: Cells
    doubts: Plane | None
    """(H, pairs): how poorly the frames support each pair's flow. Only a final pass needs them."""
    slopes: Usage
    """How much of their format the weighted slopes took."""
    trend: Plane | None = None
    """(2, H, W): the flow that has been taken off the cells, if any."""
    history: History | None = None
    """Only the pyramid model has one."""


def sums_row(flow: Plane) -> Plane:
    """Room for a row of the constraints' sums, in a type that holds the products of the model that `flow` is in."""
    return np.empty((5, flow.shape[2]), np.int64 if flow.dtype == np.int32 else np.float32)


@inline
def count_slopes(weighted: Plane, words: Words, tally: Plane) -> None:
    """Add a row of one weighted constraint to a tally."""
    slopes = weighted[:SHARE].reshape(-1)
    limit = (1 << (words.slope.bits - 1)) - 1
    peak, saturations = 0, 0
    for slope in slopes:
        peak = max(peak, int(magnitude(slope)))
        saturations += magnitude(slope) >= limit
    tally[PEAK] = max(tally[PEAK], peak)
    tally[SATURATIONS] += saturations
    tally[VALUES] += len(slopes)


def slope_usage(tally: Plane, words: Words) -> Usage:
    return Usage(words.slope.bits, int(tally[PEAK]), int(tally[SATURATIONS]), int(tally[VALUES]))
