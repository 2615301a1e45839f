"""Smooth candidates for the flow: FastVFC fields, fitted tile by tile to the vectors that we trust."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from seamflow.planes import Motion, Plane, f32
from seamflow.vfc.bases import Array, LowRankBasis, eigen_basis
from seamflow.vfc.em import Mixture, consensus

SAMPLES = 12
"""Along a tile's side."""
RANK = 6
"""About a quadratic field."""
LAYERS = 2
"""Fields in a tile: one for each side of a motion boundary."""
MIXTURE = Mixture(
    smoothness=1.0, share=0.5, outlier_volume=100.0, share_rule="mean", least_variance=0.15**2, steps=6
)
"""In pixels. Each fit starts at a mode of the vectors, so a few steps are enough."""
BATCH = 256
"""Tiles fitted at once."""


def tile_fields(motion: Motion, trust: Plane, side: int, shift: tuple[int, int]) -> Iterator[Motion]:
    """One mosaic of fields for each layer. The grid of tiles starts `shift` above and left of the frame."""
    height, width = trust.shape
    basis, dense = _tile_basis(side)
    rows, columns = (_lattice(size, side, start) for size, start in zip(trust.shape, shift, strict=True))
    y, x = rows[:, None, :, None], columns[None, :, None, :]
    inside = (y >= 0) & (y < height) & (x >= 0) & (x < width)
    index = (y.clip(0, height - 1) * width + x.clip(0, width - 1)).reshape(-1, SAMPLES**2)
    vectors = np.stack([plane.take(index) for plane in motion], axis=1)
    weights = trust.take(index) * inside.reshape(index.shape)

    batches = [slice(start, start + BATCH) for start in range(0, len(index), BATCH)]
    for _ in range(LAYERS):
        fits = np.concatenate([_take_layer(basis, vectors[batch], weights[batch]) for batch in batches])
        tiles = (fits.reshape(-1, len(dense)) @ dense).reshape(len(rows), len(columns), 2, side, side)
        mosaic = tiles.transpose(2, 0, 3, 1, 4).reshape(2, len(rows) * side, len(columns) * side)
        yield np.ascontiguousarray(mosaic[:, shift[0] :, shift[1] :][:, :height, :width])


def _take_layer(basis: LowRankBasis, vectors: Array, weights: Array) -> Array:
    """Fit each tile's commonest motion, and take its inliers out of `weights`.

    The result is (tiles, 2, RANK + 1): the coefficients, then the constant about which they vary.
    """
    mode = _mode(vectors, weights)
    found = consensus(basis, vectors - mode, MIXTURE, weights, variance=1.0)
    weights *= 1 - found.posterior
    return np.concatenate([found.coefficients, mode], axis=2)


def _mode(vectors: Array, weights: Array) -> Array:
    """Of a few samples in each tile, the one with most weight within about a pixel of it."""
    proposals = vectors[:, :, :: SAMPLES - 1]
    distance = sum(abs(proposals[:, k, :, None] - vectors[:, k, None]) for k in (0, 1))
    support = np.vecdot(1 / (1 + distance**2), weights[:, None])
    return np.take_along_axis(proposals, support.argmax(1)[:, None, None], axis=2)


def _lattice(size: int, side: int, shift: int) -> np.ndarray:
    """(tiles, SAMPLES): where each tile is sampled along one axis."""
    return np.arange(-shift, size, side)[:, None] + _offsets(side)


def _offsets(side: int) -> np.ndarray:
    return (2 * np.arange(SAMPLES) + 1) * side // (2 * SAMPLES)


@cache
def _tile_basis(side: int) -> tuple[LowRankBasis, Array]:
    """All tiles are sampled alike, so they share one basis. Also: it and a constant, at every pixel."""

    def points(along: np.ndarray) -> Array:
        grid = np.stack(np.meshgrid(along, along, indexing="ij"), axis=-1).reshape(-1, 2)
        return (grid / side - 0.5) * np.sqrt(6)  # unit RMS radius, as VFC's beta assumes

    basis = eigen_basis(points(_offsets(side)), 0.1, RANK)
    dense = np.vstack([basis.at(points(np.arange(side))), np.ones(side**2)])
    return LowRankBasis(basis.centres, basis.beta, basis.mixing, basis.sampled.astype(f32)), dense.astype(f32)
