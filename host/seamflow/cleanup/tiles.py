"""Smooth candidates for the flow: FastVFC fields, fitted tile by tile to the vectors that we trust."""

from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from seamflow.planes import Motion, Plane, f32
from seamflow.vfc.bases import BETA, Array, LowRankBasis, eigen_basis, square_lattice
from seamflow.vfc.em import Mixture, consensus

SAMPLES = 12
"""Along a tile's side."""
RANK = 3
"""Nearly an affine field. A stiff field is the safer guess where its samples are hidden or wrong."""
MIXTURE = Mixture(
    smoothness=1.0, share=0.5, outlier_volume=100.0, share_rule="mean", least_variance=0.15**2, steps=6
)
"""In pixels. Each fit starts at a mode of the vectors, so a few steps are enough."""


class Tiling(NamedTuple):
    side: int
    """Pixels along a tile's side."""
    cell: int
    """Pixels between the values that say how far a vector is trusted."""


def tile_fields(motion: Motion, trust: Plane, tiling: Tiling) -> Motion:
    """A mosaic of each tile's commonest motion. `trust` has a value for each cell."""
    side, cell = tiling
    _, height, width = motion.shape
    rows, columns = (np.arange(0, size, side)[:, None] + _lattice(side) for size in (height, width))
    y, x = rows[:, None, :, None], columns[None, :, None, :]
    inside = ((y < height) & (x < width)).reshape(-1, SAMPLES**2)
    vectors = np.stack([_samples(plane, y, x) for plane in motion], axis=1)
    weights = _samples(trust, (y + cell // 2) // cell, (x + cell // 2) // cell) * inside

    basis, at_pixels = _tile_basis(side)
    mode = _mode(vectors, weights)
    coefficients = consensus(basis, vectors - mode, MIXTURE, weights, variance=1.0).coefficients
    tiles = (coefficients @ at_pixels + mode).reshape(len(rows), len(columns), 2, side, side)
    mosaic = tiles.transpose(2, 0, 3, 1, 4).reshape(2, len(rows) * side, len(columns) * side)
    return mosaic[:, :height, :width].copy()


def _samples(plane: Plane, y: np.ndarray, x: np.ndarray) -> Array:
    """A row of values for each tile. Places beyond the plane take its edge."""
    height, width = plane.shape
    index = np.minimum(y, height - 1) * width + np.minimum(x, width - 1)
    return plane.take(index).reshape(-1, SAMPLES**2)


def _mode(vectors: Array, weights: Array) -> Array:
    """Of a few samples in each tile, the one with most weight within about a pixel of it.

    EM starts there, so that a tile across a motion boundary settles on one side and not in between.
    """
    proposals = vectors[:, :, :: SAMPLES // 2 + 1]
    distance = sum(abs(proposals[:, k, :, None] - vectors[:, k, None]) for k in (0, 1))
    support = np.vecdot(1 / (1 + distance**2), weights[:, None])
    return np.take_along_axis(proposals, support.argmax(1)[:, None, None], axis=2)


def _lattice(side: int) -> np.ndarray:
    """Where a tile is sampled along each axis."""
    return (2 * np.arange(SAMPLES) + 1) * side // (2 * SAMPLES)


@cache
def _tile_basis(side: int) -> tuple[LowRankBasis, Array]:
    """All tiles are sampled alike, so they share one basis. Also: its functions at every pixel."""
    basis = eigen_basis(square_lattice(_lattice(side) / side), BETA, RANK)
    at_pixels = basis.at(square_lattice(np.arange(side) / side))
    return replace(basis, sampled=basis.sampled.astype(f32)), at_pixels.astype(f32)
