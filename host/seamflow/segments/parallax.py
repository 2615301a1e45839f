"""Tell parallax from motion.

Under a travelling camera, near things slide across far ones, so one smooth field does not describe the
background. Two facts still do. Every fixed point moves along its epipolar line, by an amount that its depth
sets. And a fixed thing stands on ground that leads, at much the same depth, to the rim of the frame.
"""

from typing import NamedTuple

import cv2
import numpy as np

from seamflow.planes import Mask, Motion, Plane, compiled, f32
from seamflow.segments.background import CLOSE, CONFIRMED, Background, plane_motion
from seamflow.segments.cells import Cells, Places, length
from seamflow.segments.history import History
from seamflow.vfc.bases import Array

STILL = 0.2
"""Pixels. A camera whose background moves less than this shows no parallax."""
RIM = 2
"""Cells: the width of the rim."""
LEAST_SHARE, LEAST_SPAN = 0.01, 0.6
"""Parallax must show on this share of the rim, in places that span this share of the frame's width or
height. Anything more compact is an object that lies across the rim."""
KEPT_SPAN = 0.3
"""The span that will do if the previous pair showed parallax too."""
FOLLOWED = 0.5
"""The camera follows what crosses the picture at less than this share of the background's speed."""
LEAST_FOLLOWED = 0.1
"""What it follows is taken for scenery only if it fills this share of the rim, as when it circles a rock."""
BETTER = 1.5
"""A vector has not just spilled from an object if the background's matches this many times worse."""
LINE_NOISE, LINE_SLANT = 0.3, 0.15
"""A fixed point may miss its epipolar line by this many pixels, plus this share of its parallax."""
OFF_LINE = 3.0
"""A miss of the epipolar line counts this many times, as it shows only one component of a motion."""
DEPTH_MARGIN = 1.5
"""Fixed things may show this many times the parallax that the rim does."""
SAMPLES, GUESSES, REFITS = 400, 64, 4


class OwnSpeed(NamedTuple):
    speed: Plane
    """Pixels."""
    travelling: bool
    """The rim of the frame shows parallax."""


class Epipolar(NamedTuple):
    """Each cell's motion against the background's main plane, in terms of its epipolar line. All are in pixels."""

    miss: Plane
    """How far from the line the vector ends."""
    along: Plane
    """The signed parallax along the line."""
    leverage: Plane
    """The parallax of a point at some one depth. It grows with the distance from the epipole."""


def own_speed(cells: Cells, background: Background, in_view: Mask, history: History | None) -> OwnSpeed:
    """How fast each cell moves against the background, leaving out what its depth can explain."""
    speed = length(cells.motion - background.motion)
    if np.median(length(background.motion[:, ::8, ::8].copy())) < STILL:
        return OwnSpeed(speed, False)

    rim = _border(in_view, RIM)
    known = np.zeros_like(rim) if history is None else history.on_object >= 0.5
    least_span = KEPT_SPAN if history is not None and history.travelling else LEAST_SPAN
    anchors = _confirmed(cells, rim & ~known)
    followed = length(cells.motion) < FOLLOWED * length(background.motion)
    anchors &= ~_spilled(cells, background, anchors & followed & (speed > CLOSE))
    if np.count_nonzero(anchors & followed) < LEAST_FOLLOWED * np.count_nonzero(rim):
        known |= followed
        anchors &= ~followed
    off_field = anchors & (speed > CLOSE)
    if not _is_widespread(off_field, rim, least_span):
        return OwnSpeed(speed, False)

    # Parallax is measured from a true plane, as the field may have bent towards near things.
    parallax = cells.motion - plane_motion(cells, background)
    lines = _epipolar(cells, parallax, _border(in_view, 4 * RIM) & ~known)
    anchors &= lines.miss < LINE_NOISE + LINE_SLANT * speed
    if not _is_widespread(anchors & off_field, rim, least_span):
        return OwnSpeed(speed, False)

    unexplained = np.minimum(_barrier(parallax, anchors), _beyond_rigid(lines, anchors))
    return OwnSpeed(np.minimum(speed, unexplained), True)


def _border(region: Mask, width: int) -> Mask:
    square = np.ones((2 * width + 1, 2 * width + 1), np.uint8)
    return region & (cv2.erode(region.view(np.uint8), square, borderValue=0) == 0)


def _confirmed(cells: Cells, region: Mask) -> Mask:
    """The cells of a region whose vectors the frames confirm, judged together with their neighbours'."""
    places = np.nonzero(region)
    agreement = np.zeros(cells.shape, f32)
    agreement[places] = cells.agreement(places, cells.mismatch(places, cells.motion))
    return region & (cv2.blur(agreement, (3, 3)) > CONFIRMED * cv2.blur(region.astype(f32), (3, 3)))


def _spilled(cells: Cells, background: Background, region: Mask) -> Mask:
    """The cells of a region that the background's motion matches nearly as well as their own does."""
    places = np.nonzero(region)
    as_moving = cells.mismatch(places, cells.motion) + background.noise
    as_background = cells.mismatch(places, background.motion) + background.noise
    spilled = np.zeros_like(region)
    spilled[places] = as_background < BETTER * as_moving
    return spilled


def _is_widespread(part: Mask, rim: Mask, least_span: float) -> bool:
    places = np.argwhere(part)
    if len(places) <= LEAST_SHARE * np.count_nonzero(rim):
        return False
    low, high = np.quantile(places / part.shape, [0.05, 0.95], axis=0)
    return bool((high - low).max() > least_span)


def _epipolar(cells: Cells, parallax: Motion, region: Mask) -> Epipolar:
    """Fit the camera's rigid motion to a region, and measure every cell against it."""
    height, width = cells.shape
    unit = cells.side * width / 2  # pixels; coordinates near 1 keep the fit well conditioned
    x = np.linspace(-1, 1, width, endpoint=False, dtype=f32)
    y = (np.arange(height, dtype=f32)[:, None] - height / 2) * f32(cells.side / unit)

    rows, columns = _sample(cells, region)
    starts = np.stack([x[columns], y[rows, 0], np.ones(SAMPLES)])
    ends = starts.copy()
    ends[:2] += cells.motion[:, rows, columns] / unit
    fundamental = _fundamental_matrix(starts, ends, LINE_NOISE / unit).astype(f32)

    # Each cell's line holds the points where a x + b y + c = 0.
    a, b, c = (row[0] * x + (row[1] * y + row[2]) for row in fundamental)
    leverage = cv2.magnitude(a, b) + f32(1e-9)
    miss = abs(unit * (a * x + b * y + c) + a * cells.motion[0] + b * cells.motion[1]) / leverage
    along = (b * parallax[0] - a * parallax[1]) / leverage
    return Epipolar(miss, along, leverage)


def _sample(cells: Cells, region: Mask) -> Places:
    """Random cells of a region, mostly those whose vectors the frames confirm."""
    random = np.random.default_rng(0)
    places = tuple(random.choice(np.argwhere(region), 4 * SAMPLES).T)
    weights = cells.agreement(places, cells.mismatch(places, cells.motion)).astype(np.float64) ** 2 + 1e-6
    chosen = random.choice(len(weights), SAMPLES, p=weights / weights.sum())
    return tuple(axis[chosen] for axis in places)


def _fundamental_matrix(starts: Array, ends: Array, tolerance: float) -> Array:
    """The matrix F for which most pairs of points (3, N) have `end @ F @ start = 0`.

    OpenCV's estimators stop early, or raise an error, when most points lie on one plane. Here they often do.
    """
    equations = (ends[:, None] * starts).reshape(9, -1).T

    def solve(some: Array) -> Array:
        _, eigenvectors = np.linalg.eigh(some.mT @ some)
        return eigenvectors[..., 0].reshape(*some.shape[:-2], 3, 3)

    def support(matrices: Array) -> Array:
        lines = matrices @ starts
        squared_miss = (lines * ends).sum(-2) ** 2 / ((lines[..., :2, :] ** 2).sum(-2) + 1e-18)
        return 1 / (1 + squared_miss / tolerance**2)

    guesses = solve(np.random.default_rng(0).choice(equations, (GUESSES, 9)))
    best = guesses[support(guesses).sum(1).argmax()]
    for _ in range(REFITS):
        best = solve(equations * support(best)[:, None])
    return best


def _beyond_rigid(lines: Epipolar, anchors: Mask) -> Plane:
    """The part of each cell's motion that no fixed point could show, at the depths seen on the rim."""
    nearness = lines.along[anchors] / lines.leverage[anchors]
    low, high = DEPTH_MARGIN * np.quantile(nearness, [0.02, 0.98])
    possible = lines.along.clip(f32(min(low, 0)) * lines.leverage, f32(max(high, 0)) * lines.leverage)
    return cv2.magnitude(f32(OFF_LINE) * lines.miss, lines.along - possible)


@compiled
def _barrier(motion: Motion, anchors: Mask) -> Plane:
    """For each cell, the least range of motion that a path from an anchor to that cell must pass through.

    This is the minimum barrier distance of R. Strand and others. A sweep from each corner of the frame
    comes close to it: every cell extends the best path of the two neighbours that the sweep has just left.
    """
    height, width = anchors.shape
    squared = np.where(anchors, f32(0), f32(1e30))
    low, high = motion.copy(), motion.copy()
    for down, right in ((1, 1), (-1, -1), (1, -1), (-1, 1)):
        for i in range(height):
            y = i if down > 0 else height - 1 - i
            for j in range(width):
                x = j if right > 0 else width - 1 - j
                u, v = motion[0, y, x], motion[1, y, x]
                for from_y, from_x in ((y - down * (i > 0), x), (y, x - right * (j > 0))):
                    if squared[from_y, from_x] >= squared[y, x]:
                        continue
                    low_u, high_u = min(low[0, from_y, from_x], u), max(high[0, from_y, from_x], u)
                    low_v, high_v = min(low[1, from_y, from_x], v), max(high[1, from_y, from_x], v)
                    extended = (high_u - low_u) ** 2 + (high_v - low_v) ** 2
                    if extended < squared[y, x]:
                        squared[y, x] = extended
                        low[0, y, x], high[0, y, x] = low_u, high_u
                        low[1, y, x], high[1, y, x] = low_v, high_v
    return np.sqrt(squared)
