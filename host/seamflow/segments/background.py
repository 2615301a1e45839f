"""The background's motion: one FastVFC field, which covers a camera that pans, turns, zooms or travels."""

from functools import cache

import cv2
import numpy as np

from seamflow.planes import Motion, Plane, f32
from seamflow.vfc.bases import BETA, Array, LowRankBasis, eigen_basis, square_lattice
from seamflow.vfc.em import Mixture, consensus

SAMPLES = 32
"""Along each side of the frame."""
RANK = 10
"""About a cubic field: a plane in perspective, and some relief."""
MIXTURE = Mixture(
    smoothness=0.01, share=0.5, outlier_volume=100.0, share_rule="mean", least_variance=0.1**2, steps=12
)
"""In pixels."""
BARE = 0.1
"""With less confidence than this around its rim, a frame shows no camera motion: we take it as still."""
GUESSES = 128
CLOSE = 0.5
"""Pixels: a vector this far from a guess gives it half of its support."""
_ALONG = (np.arange(SAMPLES) + 0.5) / SAMPLES


def background_motion(motion: Motion, confidence: Plane) -> Motion:
    """The field at every cell.

    Cells count for more towards the edge of the frame, so that a large object in the middle is not taken
    for the background.
    """
    height, width = confidence.shape
    at = np.ix_((_ALONG * height).astype(int), (_ALONG * width).astype(int))
    vectors = np.array([plane[at].ravel() for plane in motion], np.float64)
    points = square_lattice(_ALONG)
    outward = abs(points).max(1) / points.max()
    if confidence[at].ravel()[outward > 0.75].mean() < BARE:
        return np.zeros_like(motion)
    trust = outward**4 * (confidence[at].ravel() + BARE)

    start = _commonest_affine(points, vectors, trust)
    basis = _basis()
    found = consensus(basis, (vectors - start)[None], MIXTURE, trust[None], variance=CLOSE**2)
    field = (start + found.coefficients[0] @ basis.sampled).astype(f32).reshape(2, SAMPLES, SAMPLES)
    return np.stack([cv2.resize(plane, (width, height)) for plane in field])


@cache
def _basis() -> LowRankBasis:
    return eigen_basis(square_lattice(_ALONG), BETA, RANK)


def _commonest_affine(points: Array, vectors: Array, trust: Array) -> Array:
    """Of the affine fields through random triples of samples, the one with most support.

    EM starts there. From a wide start, the field would bend to take in a large object.
    """
    design = np.column_stack([points, np.ones(len(points))])
    triples = np.random.default_rng(0).choice(len(points), (GUESSES, 3), p=trust / trust.sum())
    guesses = (np.linalg.pinv(design[triples]) @ vectors.T[triples]).mT @ design.T
    support = 1 / (1 + ((guesses - vectors) ** 2).sum(1) / CLOSE**2) @ trust
    return guesses[support.argmax()]
