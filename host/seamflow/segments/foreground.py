"""Which cells belong to objects: this pair's evidence, the earlier pairs' and a short outline together."""

import cv2
import numpy as np

from seamflow.planes import Mask, Motion, Plane, f32
from seamflow.segments.cells import Cells, length
from seamflow.segments.evidence import Evidence
from seamflow.segments.history import History, Looks, kinds_of
from seamflow.segments.outline import enclose

PERSISTENCE = 0.7
"""What a cell gains from staying what it was in the previous pair, object or background."""
LOOKS = 0.4
"""What it gains for each unit of log odds that its grey level and texture give."""
PRICE, LEAST_PRICE = 3.0, 0.1
"""Of an outline across one link, in the units of the gain: where it shows no boundary, and on any link."""
FULL_PRICE_CELLS = 120
"""In a frame with fewer cells across than this, outlines are cheaper in proportion, as things are smaller."""
GREY_STEP, MOTION_STEP = 8.0, 1.2
"""Either step across a link halves its price: in grey levels, and as a share of the speed nearby."""
FAINT_GAIN, FAINT_SHARE = 1.3, 0.15
"""A ripple or a shadow gains less than this a cell, and less than this share of the best patch in all."""
SOLID = 0.97
"""A patch whose own motion matches with this mean agreement is a solid thing, however slow and faint."""

_LINKS = ((np.s_[:, :-1], np.s_[:, 1:]), (np.s_[:-1, :], np.s_[1:, :]))
"""The cells at the two ends of the links to the right, and of the links below."""


def foreground(
    cells: Cells, background: Motion, evidence: Evidence, history: History | None, looks: Looks | None
) -> tuple[Mask, Looks]:
    """The cells that move on their own, and `looks` brought up to date with them."""
    gain = evidence.gain
    if history is not None:
        gain = gain + f32(PERSISTENCE) * history.reliability * (2 * history.on_object - 1)
    price = _price(cells, background, evidence)

    kinds = kinds_of(cells)
    if looks is None:
        looks = Looks.of(kinds, enclose(gain, price))
    gain = gain + f32(LOOKS) * looks.log_odds(kinds)
    moving = _without_faint_patches(enclose(gain, price), gain, evidence.agreement)
    return moving, Looks.of(kinds, moving, looks)


def _price(cells: Cells, background: Motion, evidence: Evidence) -> Motion:
    """For the link to the right and the link below. Motion boundaries and image edges are cheap to follow."""
    relative = cells.motion - background
    speed = np.maximum(length(relative), evidence.speed)
    speed_nearby = cv2.dilate(speed, np.ones((3, 3), np.uint8)) + f32(evidence.threshold)
    full_price = PRICE * min(min(cells.shape) / FULL_PRICE_CELLS, 1)

    price = np.zeros_like(relative)
    for link, (here, there) in enumerate(_LINKS):
        vector_step = length(relative[:, *there] - relative[:, *here])
        speed_step = abs(evidence.speed[there] - evidence.speed[here])  # it remembers a paused outline
        motion_step = np.maximum(vector_step, speed_step) / speed_nearby[here]
        grey_step = cells.grey[there] - cells.grey[here]
        boundary = (motion_step / MOTION_STEP) ** 2 + (grey_step / GREY_STEP) ** 2
        price[link][here] = LEAST_PRICE + full_price / (1 + boundary)
    return price


def _without_faint_patches(moving: Mask, gain: Plane, agreement: Plane) -> Mask:
    count, labels = cv2.connectedComponents(moving.view(np.uint8), connectivity=4)
    patches = np.asarray(labels, np.int32)
    members = patches[moving]
    area = np.bincount(members, minlength=count)
    total = np.bincount(members, gain[moving], minlength=count)
    matched = np.bincount(members, agreement[moving], minlength=count)
    clear = (total > FAINT_GAIN * area) | (total > FAINT_SHARE * total.max()) | (matched > SOLID * area)
    return clear.take(patches)
