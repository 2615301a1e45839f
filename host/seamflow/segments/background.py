"""The background's motion: one FastVFC field, which covers a camera that pans, turns or zooms."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from seamflow.planes import Grey, Motion, Plane, f32
from seamflow.segments.cells import ROUNDING, Cells, Places
from seamflow.vfc.bases import BETA, Array, LowRankBasis, eigen_basis, square_lattice
from seamflow.vfc.em import Mixture, consensus
from seamflow.vfc.threads import one_blas_thread

SAMPLES = 32
"""Along each side of the frame."""
RANK = 10
"""About a cubic field: a plane in perspective, seen through a real lens."""
MIXTURE = Mixture(
    smoothness=0.01, share=0.5, outlier_volume=100.0, share_rule="mean", least_variance=0.1**2, steps=12
)
"""In pixels."""
GUESSES = 128
CLOSE, CLOSE_PER_SPEED = 0.5, 0.04
"""A vector is close to a field within this many pixels, plus this share of the typical vector's length."""
OUTER = 0.7
"""The outer part of the frame starts this far from its middle, where the edge is 1."""
CONFIRMED = 0.7
"""The agreement at which the frames confirm a vector."""
LEAST_CONFIRMED = 0.1
"""If a smaller share of the frame's outer part confirms the field, the field is in doubt."""
LEAST_TEXTURED = 0.2
"""If a smaller share of it has texture, too, we take the camera to be still."""
CUT = 0.55
"""Frames whose textured patches typically agree less than this, under their own flow, are unrelated."""
TEXTURED = 4.0
"""Squared grey levels above the noise: the variance from which a patch can tell one scene from another."""
KNOWN_OBJECT = 0.2
"""How much a sample counts if it lies on an object of the previous pair."""

_ALONG = (np.arange(SAMPLES) + 0.5) / SAMPLES
_POINTS = square_lattice(_ALONG)
_OUTWARD = abs(_POINTS).max(1) / _POINTS.max()


@dataclass(frozen=True)
class Background:
    motion: Motion
    """The field at every cell."""
    inliers: Places
    """The sampled cells that follow the field. There are none if the frames show no camera motion."""
    noise: float
    """Mismatch that proves nothing, in squared grey levels: that of a typical patch, and rounding."""
    scene_cut: bool
    """The two frames show different scenes."""

    @property
    def is_seen(self) -> bool:
        """The frames show the background's motion. If not, it is taken to be still."""
        return len(self.inliers[0]) > 0


def find_background(cells: Cells, on_object: Plane | None = None) -> Background:
    """Fit the field to a lattice of samples. `on_object` is 1 where an object is expected, and else 0.

    Samples count for more towards the edge of the frame, so that a large object in the middle is not taken
    for the background.
    """
    height, width = cells.shape
    rows, columns = np.meshgrid((_ALONG * height).astype(int), (_ALONG * width).astype(int), indexing="ij")
    places = rows.ravel(), columns.ravel()
    mismatch = cells.mismatch(places, cells.motion)
    agreement = cells.agreement(places, mismatch)
    noise = float(np.median(mismatch))

    trust = _OUTWARD**4 * (agreement + 0.01)
    if on_object is not None:
        trust *= 1 - (1 - KNOWN_OBJECT) * on_object[places]
    vectors = cells.motion[:, *places].astype(np.float64)
    close = CLOSE + CLOSE_PER_SPEED * float(np.median(np.hypot(*vectors)))
    start = _commonest_affine(vectors, trust, close)
    fit = consensus(_basis(), (vectors - start)[None], MIXTURE, trust[None], variance=close**2)
    field = start + fit.coefficients[0] @ _basis().sampled

    follows = fit.posterior[0] > MIXTURE.threshold
    above_noise = cells.texture[places] > 2 * noise  # flow that is fitted to mere noise matches quite well
    confirms = follows & above_noise & (agreement > CONFIRMED)
    outer = _OUTWARD > OUTER
    if confirms[outer].mean() < LEAST_CONFIRMED:
        textured = cells.texture[places] > TEXTURED + noise
        scene_cut = bool(textured.any() and np.median(agreement[textured]) < CUT)
        if scene_cut or textured[outer].mean() < LEAST_TEXTURED:
            nowhere = places[0][:0], places[1][:0]
            return Background(np.zeros_like(cells.motion), nowhere, noise + ROUNDING, scene_cut)
    inliers = places[0][confirms], places[1][confirms]
    return Background(_at_every_cell(field, cells.shape), inliers, noise + ROUNDING, False)


@one_blas_thread()
def camera_motion(first: Grey, second: Grey, flow: NDArray[np.float32], grid: int = 1) -> NDArray[np.float64]:
    """The homography that takes the background's pixels (x, y, 1) from the first frame to the second.

    `flow` is in pixels of the frame, with a vector for each `grid` of them. If the frames show no camera
    motion, because they are bare or unrelated, the result is the identity.
    """
    cells = Cells(first, second, flow, grid)
    return _homography(cells, find_background(cells).inliers)


def plane_motion(cells: Cells, background: Background) -> Motion:
    """At every cell, the motion of the plane that most of the background lies on."""
    homography = _homography(cells, background.inliers).astype(f32)
    y, x = (cells.middles(np.arange(count)).astype(f32) for count in cells.shape)
    y = y[:, None]
    end_x, end_y, scale = (row[0] * x + (row[1] * y + row[2]) for row in homography)
    scale = scale.clip(min=0.1)  # beyond the plane's horizon, the motion need only be finite
    return np.stack([end_x / scale - x, end_y / scale - y]) / f32(cells.reduction)


def _homography(cells: Cells, places: Places) -> NDArray[np.float64]:
    """In pixels of the frame."""
    rows, columns = places
    if len(rows) < 8:
        return np.eye(3)
    starts = np.column_stack([cells.middles(columns), cells.middles(rows)]).astype(np.float64)
    ends = starts + cells.motion[:, rows, columns].T * cells.reduction
    homography, _ = cv2.findHomography(starts, ends, cv2.LMEDS)
    return np.eye(3) if homography is None else np.asarray(homography, np.float64)


@cache
def _basis() -> LowRankBasis:
    return eigen_basis(_POINTS, BETA, RANK)


def _commonest_affine(vectors: Array, trust: Array, close: float) -> Array:
    """Of the affine fields through random triples of samples, the one with most support.

    A vector that is `close` to a field, in pixels, gives it half of its support. EM starts from the winner.
    From a wide start, the field would bend to take in a large object.
    """
    design = np.column_stack([_POINTS, np.ones(len(_POINTS))])
    triples = np.random.default_rng(0).choice(len(_POINTS), (GUESSES, 3), p=trust / trust.sum())
    triples = triples[abs(np.linalg.det(design[triples])) > 1e-6]  # three samples in line fix no field
    guesses = np.linalg.solve(design[triples], vectors.T[triples]).mT.astype(f32) @ design.T.astype(f32)
    squared_misses = ((guesses - vectors.astype(f32)) ** 2).sum(1)
    support = 1 / (1 + squared_misses / close**2) @ trust.astype(f32)
    return guesses[support.argmax()]


def _at_every_cell(field: Array, shape: tuple[int, int]) -> Motion:
    """Interpolate the sampled field, and continue its slope over the cells outside the outermost samples."""
    lattice = field.astype(f32).reshape(2, SAMPLES, SAMPLES)
    lattice = np.pad(lattice, ((0, 0), (1, 1), (1, 1)), "reflect", reflect_type="odd")
    nodes = np.arange(SAMPLES + 2)
    # Row n of a matrix holds the weights with which linear interpolation makes cell n from the nodes.
    down, across = (
        (1 - abs(((np.arange(count) + 0.5) * SAMPLES / count + 0.5)[:, None] - nodes)).clip(0).astype(f32)
        for count in shape
    )
    return down @ lattice @ across.T
