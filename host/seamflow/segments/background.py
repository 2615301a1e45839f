"""The background's motion: one FastVFC field, which covers a camera that pans, turns, zooms or travels."""

import cv2
import numpy as np

from seamflow.planes import Motion, Plane, f32
from seamflow.vfc.bases import BETA, eigen_basis, square_lattice
from seamflow.vfc.em import Mixture, consensus

SAMPLES = 32
"""Along each side of the frame."""
RANK = 10
"""About a cubic field: a plane in perspective, and some relief."""
MIXTURE = Mixture(
    smoothness=0.001, share=0.5, outlier_volume=1000.0, share_rule="mean", least_variance=0.1**2, steps=20
)
"""In pixels."""


def background_motion(motion: Motion, confidence: Plane) -> tuple[Motion, float]:
    """The field at every cell, and the noise of the background's vectors about it, in pixels.

    Cells count for more towards the edge of the frame, so a large object in the middle is not taken
    for the background.
    """
    height, width = confidence.shape
    along = (np.arange(SAMPLES) + 0.5) / SAMPLES
    y, x = (axis.ravel() for axis in np.meshgrid(along, along, indexing="ij"))
    at = (y * height).astype(int), (x * width).astype(int)
    vectors = motion[:, *at].astype(np.float64)
    outward = 2 * np.maximum(abs(y - 0.5), abs(x - 0.5))
    trust = outward**2 * (confidence[at] + 0.1)

    basis = eigen_basis(square_lattice(along), BETA, RANK)
    centre = np.median(vectors[:, outward > 0.8], axis=1, keepdims=True)
    found = consensus(basis, (vectors - centre)[None], MIXTURE, trust[None])
    field = (found.coefficients[0] @ basis.sampled + centre).astype(f32).reshape(2, SAMPLES, SAMPLES)
    return np.stack([cv2.resize(plane, (width, height)) for plane in field]), float(
        np.sqrt(found.variance[0])
    )
