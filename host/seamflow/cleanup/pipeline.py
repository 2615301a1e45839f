"""The steps of the clean-up, in order."""

import numpy as np
from numpy.typing import NDArray

from seamflow.cleanup.contest import Contest
from seamflow.cleanup.median import weighted_median
from seamflow.cleanup.polish import polish
from seamflow.cleanup.search import searched
from seamflow.cleanup.tiles import tile_fields
from seamflow.cleanup.trust import assess, certainty
from seamflow.matching import Pair
from seamflow.planes import Grey, Mask, Motion, Plane, f32, planar
from seamflow_golden.errors import InputError

TILINGS = ((192, 0), (80, 40))
"""The side and shift of each grid of tiles, in pixels."""
REACHES = (32, 10, 3)
"""Pixels: how far away a pixel looks for a better vector, in turn."""
LARGEST = 32_000
"""Pixels, for a frame's side and a vector's length. OpenCV warps nothing larger."""


def clean(
    first: Grey,
    second: Grey,
    flow: NDArray[np.floating],
    lines: Mask | None = None,
    confidence: Plane | None = None,
) -> NDArray[np.float32]:
    """A more accurate `flow` (H, W, 2) between two grey frames (H, W).

    The engine's `confidence` (H, W) weighs the vectors that the VFC fields are fitted to, and its
    `lines` (H, W, 2) keep the last smoothing off motion boundaries. Flow from elsewhere needs neither.
    """
    motion = _checked(first, second, flow, lines, confidence)
    pair = Pair(first, second, motion)
    trust, visible = assess(pair, motion)
    if confidence is not None:
        trust *= confidence + 0.1  # where the engine is sure of nothing, the frames still decide

    contest = Contest(pair, motion)
    for side, shift in TILINGS:
        contest.offer(tile_fields(motion, trust, side, shift))
    contest.offer(searched(pair, contest.motion, visible))
    for reach in REACHES:
        contest.offer_neighbours(reach)

    trust, visible = assess(pair, contest.motion)
    motion = weighted_median(pair, contest.motion, trust, visible)
    return np.stack(tuple(polish(pair, motion, visible, None if lines is None else planar(lines))), axis=-1)


def confidence(first: Grey, second: Grey, flow: NDArray[np.floating]) -> NDArray[np.float32]:
    """(H, W), from 0 to 1: how far to trust each vector of any `flow`, judged from the frames."""
    motion = _checked(first, second, flow)
    return np.asarray(certainty(Pair(first, second, motion), motion), f32)


def _checked(
    first: Grey,
    second: Grey,
    flow: NDArray[np.floating],
    lines: Mask | None = None,
    confidence: Plane | None = None,
) -> Motion:
    size = first.shape
    if first.dtype != np.uint8 or second.dtype != np.uint8 or len(size) != 2:
        raise InputError("the frames must be grey: (H, W) arrays of uint8")
    if not 1 <= min(size) <= max(size) <= LARGEST:
        raise InputError(f"a frame's sides must be from 1 to {LARGEST:,} pixels, not {size[1]}x{size[0]}")
    for name, array, shape in (
        ("second frame", second, size),
        ("flow", flow, (*size, 2)),
        ("lines", lines, (*size, 2)),
        ("confidence", confidence, size),
    ):
        if array is not None and array.shape != shape:
            raise InputError(f"the {name} must have shape {shape} to fit the first frame, not {array.shape}")
    if not np.isfinite(flow).all():
        raise InputError("the flow has NaN or infinite vectors")
    return planar(flow).clip(-LARGEST, LARGEST).astype(f32, copy=False)
