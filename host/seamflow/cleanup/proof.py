"""Keep the given flow where the frames prove it right.

A coarse level sees a fence or a mesh as a false pattern, and may move its flow by whole periods. That matches
as well as the true motion does, so no finer level would undo it.
"""

from typing import NamedTuple

from seamflow.cleanup.evidence import gradient_products
from seamflow.cleanup.matching import Pair
from seamflow.cores import in_bands
from seamflow.planes import Mask, Motion, compiled, f32

CELL, WINDOW = 4, 2.0
"""The frames are compared on cells of this many pixels, in a Gaussian window of this many cells."""
FAINT = 0.3
"""Grey levels a pixel, in a full-size frame. Weaker texture proves nothing."""
FAR = 4.0
"""Pixels of the frame. A vector that has moved this far from the given one has found another match."""


class Proof(NamedTuple):
    cells: Mask
    """True where the texture that the frames share under the given flow exceeds their mismatch, both ways."""
    spacing: int
    """Pixels of the frame between cells."""


def prove(pair: Pair, given: Motion, grid: int) -> Proof:
    products = gradient_products(pair, given, CELL).pooled(WINDOW)
    weakest, _ = products.extremes()
    return Proof(weakest > products.mismatch + (FAINT / grid) ** 2, CELL * grid)


def restore(motion: Motion, given: Motion, grid: int, proof: Proof) -> None:
    """Put the given vectors back into `motion` where they are proven, and it has strayed far from them."""
    in_bands(_restore, motion.shape[1:], motion, given, grid, proof)


@compiled
def _restore(top: int, bottom: int, motion: Motion, given: Motion, grid: int, proof: Proof) -> None:
    far, spacing = f32(FAR / grid), proof.spacing
    rows, columns = proof.cells.shape
    for y in range(top, bottom):
        proven = proof.cells[min((y * grid + spacing // 2) // spacing, rows - 1)]
        u, v, given_u, given_v = motion[0, y], motion[1, y], given[0, y], given[1, y]
        for x in range(len(u)):
            strayed = abs(u[x] - given_u[x]) + abs(v[x] - given_v[x]) > far
            if strayed and proven[min((x * grid + spacing // 2) // spacing, columns - 1)]:
                u[x], v[x] = given_u[x], given_v[x]
