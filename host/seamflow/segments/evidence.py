"""How strongly one pair says that each cell moves on its own."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from seamflow.planes import Mask, Plane, f32
from seamflow.segments.background import OUTER, Background
from seamflow.segments.cells import Cells, Places
from seamflow.segments.history import History
from seamflow.segments.parallax import own_speed

LEAST_SPEED = 0.2
"""Pixels a frame, against the background."""
UNREST_QUANTILE = 0.7
"""The scene's unrest is the own speed that this share of the frame's outer part stays below."""
ABOVE_UNREST, BELOW_MOVERS = 3.0, 0.75
"""The threshold of speed is the geometric mean of the unrest and the main movers' speed.
It is kept this many times above the first, and this far below the second."""
SPEED_KEPT = 0.6
"""A part of an object that slows down is still credited with this share of its previous speed."""
GOOD_MATCH = 0.2
"""The mismatch that the right vector leaves on a thing that bends or blurs, as a share of its variance."""
FAILING = 7.0
"""From this many times the unrest, a poor match is put down more and more to a failure of the flow."""
SEEN = 0.9
"""A cell whose own vector has this agreement is in both frames."""
SURE_OF_OBJECT = 0.85
"""A cell that an object brought here with this agreement is not background about to be covered."""
HIDDEN_HANDICAP = 2.0
"""A match with the earlier frame counts as this many times worse, as a limb that was at rest has one too."""
MOST_EVIDENCE, AT_REST = 2.5, 1.5
"""A cell that moves gains its evidence, up to the most, less the doubt. A cell at rest loses `AT_REST`."""
BARE_REST = 0.3
"""The share of that which a bare cell loses, as it would look at rest however it moved."""
LEAST_DOUBT, DOUBT_QUANTILE = 0.25, 0.8
"""Ripples have some evidence too. The doubt grows by what this share of the frame's outer part stays below."""


class Evidence(NamedTuple):
    gain: Plane
    """What each cell gains from being in an object. It is negative for the background."""
    speed: Plane
    """Each cell's own speed, in pixels."""
    threshold: float
    """The own speed from which a cell is more likely to move than to rest."""
    agreement: Plane
    """From 0 to 1: the frames confirm the vectors around each cell. It is `SEEN` where nothing moves."""
    travelling: bool
    """The pair shows parallax."""


def weigh(cells: Cells, background: Background, history: History | None) -> Evidence:
    """A cell must both move against the background and match the frames better for it.

    Flow that has spilled from an object onto bare ground does the first, but not the second.
    """
    in_view = cells.stays_in_view(cells.motion) & cells.stays_in_view(background.motion)
    speed, travelling = own_speed(cells, background, in_view, history)
    scenery = _outer_scenery(in_view, history)
    # Where the rim is bare, its flow has only spilled from the objects.
    unrest = _quantile(speed[scenery], UNREST_QUANTILE) if background.is_seen else 0.0
    if history is not None:
        speed = np.maximum(speed, speed + f32(SPEED_KEPT) * (history.speed - speed))

    # Most cells are plainly at rest, so the frames are compared only at the others.
    suspects = np.nonzero(speed > (LEAST_SPEED + unrest) / 2)
    speeds = speed[suspects]
    as_moving = cells.mismatch(suspects, cells.motion)
    as_background = cells.mismatch(suspects, background.motion)
    agreement = np.full(cells.shape, SEEN, f32)
    agreement[suspects] = cells.agreement(suspects, as_moving)
    agreement = cv2.blur(agreement, (3, 3))
    if history is not None:
        as_background = np.minimum(as_background, _as_hidden_background(cells, suspects, history, agreement))

    # Flow often fails on a fast object. Far above the unrest, it is enough that the background fails too.
    texture = cells.texture[suspects]
    worst_match = np.maximum(GOOD_MATCH, FAILING * (LEAST_SPEED + unrest) / speeds)
    as_moving = np.minimum(as_moving, worst_match * texture)

    noise = f32(background.noise)
    log_ratio = np.log((as_background + noise) / (as_moving + noise))
    evidence = np.zeros(cells.shape, f32)
    evidence[suspects] = log_ratio.clip(-MOST_EVIDENCE, MOST_EVIDENCE)
    evidence *= in_view
    doubt = min(LEAST_DOUBT + max(_quantile(evidence[scenery], DOUBT_QUANTILE), 0), AT_REST)

    threshold = _threshold(speeds, evidence[suspects], unrest)
    at_rest = 1 / (1 + np.square(np.square(speed / f32(threshold))))
    shows_rest = (cells.texture + f32(BARE_REST) * noise) / (cells.texture + noise)
    gain_at_rest = -np.where(in_view, f32(AT_REST), f32(doubt)) * shows_rest
    gain = at_rest * gain_at_rest + (1 - at_rest) * (evidence - f32(doubt))
    return Evidence(gain, speed, threshold, agreement, travelling)


def _outer_scenery(in_view: Mask, history: History | None) -> Places:
    """A sample of the frame's outer part, without the objects that are known. It shows the scene's unrest."""
    height, width = in_view.shape
    stride = max(min(height, width) // 60, 1)
    sample = np.s_[::stride, ::stride]
    down, across = (abs(np.linspace(-1, 1, count)[::stride]) > OUTER for count in (height, width))
    scenery = in_view[sample] & (down[:, None] | across)
    if history is not None:
        scenery &= history.on_object[sample] < 0.5
    return tuple(stride * axis for axis in np.nonzero(scenery))


def _quantile(values: NDArray[np.float32], share: float) -> float:
    return float(np.quantile(values, share)) if values.size else 0.0


def _as_hidden_background(
    cells: Cells, places: Places, history: History, agreement: Plane
) -> NDArray[np.float32]:
    """The mismatch of cells if they are background that an object is about to cover.

    No vector matches those in the second frame, but the frame before the first still shows them.
    It also shows an object that has paused, so cells that surely were an object's are left out.
    """
    was_object = (history.on_object > 0.5) & (history.reliability >= SURE_OF_OBJECT)
    may_be_hidden = (agreement < SEEN) & ~was_object & cells.stays_in_view(history.background_back)
    mismatch = HIDDEN_HANDICAP * cells.mismatch(places, history.background_back, history.frame)
    return np.where(may_be_hidden[places], mismatch, np.inf)


def _threshold(speeds: NDArray[np.float32], evidence: NDArray[np.float32], unrest: float) -> float:
    """A speed between the scene's unrest and the speed of its main movers."""
    weights = evidence.clip(0) * speeds * (speeds > LEAST_SPEED + unrest)
    least = LEAST_SPEED + ABOVE_UNREST * unrest
    if not weights.any():
        return least
    movers = float(np.quantile(speeds, 0.5, weights=weights, method="inverted_cdf"))
    midway = (unrest * movers) ** 0.5
    return max(min(max(least, midway), BELOW_MOVERS * movers), LEAST_SPEED + unrest)
