"""The three bases that a field is written in. Each solves the M step in its own way.

Points are (N, D). Vectors are (T, D, N): T independent fields on the same points, fitted at once.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from seamflow_golden.errors import InputError

Array = NDArray[np.floating]

BETA = 0.1
"""The authors' kernel, for points of unit RMS radius."""
FULL_LIMIT = 10_000
"""Most points for the full kernel. It and its working copies then take 2.4 GB."""
RESIDUAL = 1e-9
"""The largest error left in any entry of the kernel by its Cholesky factor."""
BLOCK = 2048
"""Samples handled at once, so that the work stays in the cache."""


def kernel(centres: Array, points: Array, beta: float) -> Array:
    """exp(-beta |centre - point|^2), with a row for each centre."""
    squared = sum((c[:, None] - p) ** 2 for c, p in zip(centres.T, points.T, strict=True))
    return np.exp(-beta * squared)


def square_lattice(along: Array) -> Array:
    """The points of a square grid, row by row. `along` runs from 0 to 1, which becomes unit RMS radius."""
    grid = np.stack(np.meshgrid(along, along, indexing="ij"), axis=-1).reshape(-1, 2)
    return (grid - 0.5) * np.sqrt(6)


class Basis(Protocol):
    def solve(self, weights: Array, vectors: Array, ridge: Array) -> tuple[Array, Array, Array]:
        """Minimise sum weight |vector - f|^2 + ridge |f|^2 for each field f.

        Returns the coefficients, f at the samples, and the squared norm |f|^2 = tr(C' K C).
        """

    def at(self, points: Array) -> Array:
        """The basis functions, one a row, so that a field there is `coefficients @ at(points)`."""


class FullBasis:
    """VFC: a kernel on every sample, and an N x N system in every step."""

    def __init__(self, points: Array, beta: float) -> None:
        if len(points) > FULL_LIMIT:
            raise InputError(
                f"method='full' takes at most {FULL_LIMIT:,} points: {len(points):,} would need "
                f"{24 * len(points) ** 2 / 1e9:,.1f} GB of memory. Use method='fast'."
            )
        self.points, self.beta = points, beta
        self.gram = self.at(points)

    def solve(self, weights: Array, vectors: Array, ridge: Array) -> tuple[Array, Array, Array]:
        system = np.repeat(self.gram[None], len(weights), axis=0)
        np.einsum("tnn->tn", system)[:] += ridge[:, None] / weights
        coefficients = np.linalg.solve(system, vectors.mT).mT
        values = coefficients @ self.gram
        return coefficients, values, (coefficients * values).sum((1, 2))

    def at(self, points: Array) -> Array:
        return kernel(self.points, points, self.beta)


@dataclass(frozen=True)
class LowRankBasis:
    """M mixtures of kernels, orthonormal in the kernel's norm, so that K ~ B B' and |f|^2 = |z|^2."""

    centres: Array
    beta: float
    mixing: Array
    """(M, centres): how much of each kernel goes into each function."""
    sampled: Array
    """(M, N): the functions at the samples, B'."""

    def solve(self, weights: Array, vectors: Array, ridge: Array) -> tuple[Array, Array, Array]:
        rank, count = self.sampled.shape
        normal = ridge[:, None, None].astype(np.float64) * np.eye(rank)
        for start in range(0, count, BLOCK):
            block = self.sampled[:, start : start + BLOCK]
            normal += (block * weights[:, None, start : start + BLOCK]) @ block.T
        moments = (vectors * weights[:, None]) @ self.sampled.T
        coefficients = np.linalg.solve(normal, moments.mT).mT.astype(vectors.dtype)
        return coefficients, coefficients @ self.sampled, (coefficients**2).sum((1, 2))

    def at(self, points: Array) -> Array:
        return self.mixing @ kernel(self.centres, points, self.beta)


def eigen_basis(points: Array, beta: float, rank: int) -> LowRankBasis:
    """FastVFC: the kernel's leading eigenvectors, B = Q sqrt(S), found without forming the kernel.

    With K ~ L L', the small matrix L' L has K's eigenvalues, and L maps its eigenvectors to B.
    """
    # A narrow kernel has no short factor. Columns far past the rank hardly move the leading pairs.
    factor, pivots = _pivoted_cholesky(points, beta, min(len(points), max(2 * rank, 256)))
    leading = np.linalg.eigh(factor @ factor.T).eigenvectors[:, ::-1][:, :rank]
    mixing = np.linalg.solve(factor[:, pivots], leading).T
    return LowRankBasis(points[pivots], beta, mixing, leading.T @ factor)


def sparse_basis(points: Array, beta: float, rank: int, seed: int) -> LowRankBasis:
    """SparseVFC: kernels on `rank` distinct samples, chosen at random."""
    centres = np.random.default_rng(seed).permutation(np.unique(points, axis=0))[:rank]
    values, directions = np.linalg.eigh(kernel(centres, centres, beta))
    independent = values > RESIDUAL
    mixing = (directions[:, independent] / np.sqrt(values[independent])).T
    return LowRankBasis(centres, beta, mixing, mixing @ kernel(centres, points, beta))


def _pivoted_cholesky(points: Array, beta: float, most: int) -> tuple[Array, list[int]]:
    """L', of at most `most` rows, and the samples whose kernels it is made of."""
    factor = np.empty((0, len(points)))
    residual = np.ones(len(points))
    pivots: list[int] = []
    for row in range(most):
        pivot = int(residual.argmax())
        if residual[pivot] <= RESIDUAL:
            break
        if row == len(factor):  # 48 rows are enough in 2-D at the usual beta
            factor = np.concatenate([factor, np.empty((max(row, 48), len(points)))])
        column = kernel(points[[pivot]], points, beta)[0] - factor[:row, pivot] @ factor[:row]
        factor[row] = column / np.sqrt(residual[pivot])
        residual -= factor[row] ** 2
        pivots.append(pivot)
    return factor[: len(pivots)], pivots
