"""How well the frames around each pair support its flow. The pyramid model's confidence starts from this.

Five measures of the frames, the *clues*, are taken at each pair's left pixel. A clue's *pool* is its weighted sum
over about ten columns and fifteen rows. The numbers in the comments are those of the equations in docs/theory.md.
"""

from typing import NamedTuple

import numpy as np

from ..spec.words import Word, Words
from .arithmetic import Number, Plane, floored, halved, inline, kernel, logarithm, magnitude, saturated
from .confidence import MOST_DOUBT, QUARTERS
from .derivatives import ETX, ETY, MEAN, derivatives, texture

RISING, FALLING, IMBALANCE, MISMATCH, TEXTURE = range(5)
"""The clues. With (gx, gy) for the picture's gradient, the first three are |gx + gy|, |gx - gy| and |gx| - |gy|."""
GRADIENT = Word(fraction=4, bits=10)
CLUE = Word(fraction=4, bits=11)
"""In grey levels."""
ASSUMED_MISMATCH, ASSUMED_TEXTURE = 0.75, 0.5625
"""Grey levels that stand in past the warp's reach. They make a match that only very smooth flow is sure with."""
DECAY = 3
"""With each row, the pool loses 2^-DECAY of what it holds."""
POOL_FLOOR = 0.25
"""What is added to a pool, which is about nine times its clue's mean, before the logarithm is taken."""
LOG_FRACTION = 4
FRAME_SPREAD, FILTERED_SPREAD = -1.875, -1.125
"""log2 of the spread over the mismatch that noise seldom reaches: in a frame, and at the smoother levels above it."""
LEAST_NOISE = 4
"""The mismatch pool that rounding to whole grey levels gives. The spread must clear it even in frames with no noise."""
SPREAD_GAIN = 8
"""The spread soon stops limiting the support, once it is clear of the noise."""
NEEDED_SUPPORT = 0.5
"""The support at which there is no doubt."""
LEAST_DOUBT = -16
"""Strong support makes up for some roughness."""


class Pooling(NamedTuple):
    """How far the pool may reach. An array of few sweeps has a narrow halo, and few rows of delay."""

    rounds: int
    """How many times each pair is summed with its two neighbours."""
    lead: int
    """The pool trails behind the rows that fill it, so a pair takes that of this many rows further down."""

    @classmethod
    def of(cls, sweeps: int) -> Pooling:
        return cls(rounds=min(sweeps, 2), lead=min(2 * sweeps - 2, 4))


@inline
def clues(both: Plane, y: int, e: Plane, usable: Plane, inside: Plane, words: Words, out: Plane) -> None:
    """Fill `out` (5, pairs) for row y, whose derivatives are `e`."""
    north, mean, south = both[MEAN, y], both[MEAN, y + 1], both[MEAN, y + 2]
    sobel = words.grey + 4  # the mean's fraction bits, and three more for the filter's division by 8
    assumed_mismatch = int(ASSUMED_MISMATCH * (1 << CLUE.fraction))
    assumed_texture = int(ASSUMED_TEXTURE * (1 << CLUE.fraction))
    for pair in range(out.shape[1]):
        x = np.uint32(2 * pair)
        across = (north[x + 2] - north[x]) + 2 * (mean[x + 2] - mean[x]) + (south[x + 2] - south[x])
        down = (south[x] - north[x]) + 2 * (south[x + 1] - north[x + 1]) + (south[x + 2] - north[x + 2])
        gx = saturated(floored(across, sobel, GRADIENT.fraction), GRADIENT)
        gy = saturated(floored(down, sobel, GRADIENT.fraction), GRADIENT)
        out[RISING, pair] = magnitude(gx + gy)
        out[FALLING, pair] = magnitude(gx - gy)
        out[IMBALANCE, pair] = magnitude(gx) - magnitude(gy)

        mismatch = _clue(magnitude(e[ETX, x]) + magnitude(e[ETY, x]), words)
        detail = _clue(texture(e, x), words)
        # Where a pixel has left the frame, none of its detail is matched.
        out[MISMATCH, pair] = mismatch if usable[x] else assumed_mismatch if inside[x] else detail
        out[TEXTURE, pair] = detail if usable[x] else assumed_texture if inside[x] else 0


@inline
def _clue(value: Number, words: Words) -> Number:
    return saturated(floored(value, words.derivative, CLUE.fraction), CLUE)


@inline
def pool_row(clues: Plane, rounds: int, pools: Plane) -> None:
    """Add a row of clues to the pools, which decay. There are no clues past the picture's edges."""
    for clue in range(len(clues)):
        row, pool = clues[clue], pools[clue]
        for _ in range(rounds):
            before = 0 * row[0]
            for pair in range(len(row)):
                here = row[pair]
                row[pair] = before + here + (row[pair + 1] if pair + 1 < len(row) else 0)
                before = here
        for pair in range(len(row)):
            pool[pair] += halved(row[pair], DECAY) - halved(pool[pair], DECAY)


@inline
def doubt(pools: Plane, pair: int, level: int) -> int:
    """How far the support is under NEEDED_SUPPORT, in quarters. It is negative where the support is strong."""
    spread = min(pools[RISING, pair], pools[FALLING, pair]) - magnitude(pools[IMBALANCE, pair])  # (22)
    log_spread = _log(max(spread, 0))
    log_mismatch = _log(pools[MISMATCH, pair])
    log_texture = _log(pools[TEXTURE, pair])
    noise = int((FILTERED_SPREAD if level else FRAME_SPREAD) * (1 << LOG_FRACTION))
    log_noise = max(log_mismatch, logarithm(LEAST_NOISE << CLUE.fraction, LOG_FRACTION))
    support = min(log_texture - log_mismatch, SPREAD_GAIN * (log_spread - log_noise - noise))  # (23)
    shortfall = int(NEEDED_SUPPORT * (1 << LOG_FRACTION)) - support
    return min(max(floored(shortfall, LOG_FRACTION, QUARTERS), LEAST_DOUBT), MOST_DOUBT)


@inline
def _log(pool: Number) -> int:
    return logarithm(pool + int(POOL_FLOOR * (1 << CLUE.fraction)), LOG_FRACTION)


@kernel
def doubts(both: Plane, usable: Plane, inside: Plane, level: int, pooling: Pooling, words: Words) -> Plane:
    """(H, pairs)."""
    height, width = usable.shape
    pairs = (width + 1) // 2
    out, e = np.empty((height, pairs), np.int32), np.empty((8, width), both.dtype)
    row, pools = np.empty((5, pairs), both.dtype), np.zeros((5, pairs), both.dtype)
    for y in range(height + pooling.lead):
        if y < height:
            derivatives(both, y, e)
            clues(both, y, e, usable[y], inside[y], words, row)
        else:
            row[:] = 0
        pool_row(row, pooling.rounds, pools)
        if y >= pooling.lead:
            for pair in range(pairs):
                out[y - pooling.lead, pair] = doubt(pools, pair, level)
    return out
