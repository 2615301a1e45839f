"""What one pair tells the next: where the objects were, how fast they moved, and what they look like."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from seamflow.planes import Mask, Motion, Plane, compiled, f32
from seamflow.segments.cells import Cells

GREY_BINS, TEXTURE_BINS = 16, 4
RARE = 0.002
"""Added to the share of every kind of cell, so that no kind is ruled out."""
LOOKS_KEPT = 0.7
"""The weight that earlier pairs keep in the histograms when another is added."""


@dataclass(frozen=True)
class History:
    """The previous pair's findings, moved along its flow onto the cells of this one."""

    on_object: Plane
    """From 0 to 1: the cell was part of an object."""
    speed: Plane
    """The own speed that it had there, or 0."""
    reliability: Plane
    """From 0 to 1: the frames confirmed the vector that brought the cell here."""
    travelling: bool
    """The previous pair showed parallax."""
    frame: Plane
    """The previous pair's first frame."""
    background_back: Motion
    """The background's motion from this pair's first frame back to that one."""

    @classmethod
    def after(
        cls, cells: Cells, background: Motion, moving: Mask, speed: Plane, agreement: Plane, travelling: bool
    ) -> History:
        """Carry a pair's findings on to its second frame. `agreement` rates the cells' vectors."""
        back, reached = _reversed(cells.motion / f32(cells.side), agreement)

        def carried(plane: Plane, uncovered: float) -> Plane:
            return np.where(reached, _looked_up(plane, back), f32(uncovered))

        # The field is smooth, so one step of fixed-point iteration inverts it.
        rough_back = background / f32(-cells.side)
        background_back = -np.stack([_looked_up(plane, rough_back) for plane in background])
        # What has just come into view was behind an object, so it is surely background.
        return cls(
            on_object=carried(moving.astype(f32), 0),
            speed=carried(speed * moving, 0),
            reliability=carried(agreement, 1),
            travelling=travelling,
            frame=cells.first,
            background_back=background_back,
        )


@dataclass(frozen=True)
class Looks:
    """How common each kind of cell is on the objects and off them. A kind is a grey level and a texture."""

    counts: NDArray[np.floating]
    """(2, kinds): on the background, then on the objects."""

    @classmethod
    def of(cls, kinds: NDArray[np.uint8], moving: Mask, earlier: Looks | None = None) -> Looks:
        count = GREY_BINS * TEXTURE_BINS
        counts = np.bincount((kinds + np.uint8(count) * moving).ravel(), minlength=2 * count).reshape(2, -1)
        return cls(counts + (0.0 if earlier is None else LOOKS_KEPT * earlier.counts))

    def log_odds(self, kinds: NDArray[np.uint8]) -> Plane:
        """For each cell, the log of how much commoner its kind is on the objects than on the background."""
        totals = self.counts.sum(1, keepdims=True)
        if totals.min() < 1:
            return np.zeros(kinds.shape, f32)
        background, objects = self.counts / totals + RARE
        return np.log(objects / background).astype(f32).take(kinds)


def kinds_of(cells: Cells) -> NDArray[np.uint8]:
    grey = (cells.grey * f32(GREY_BINS / 256)).astype(np.uint8)
    texture = (np.log2(2 * cells.texture + 1) / 2.5).clip(max=TEXTURE_BINS - 1).astype(np.uint8)
    return grey * np.uint8(TEXTURE_BINS) + texture


def _looked_up(plane: Plane, offsets: Motion) -> Plane:
    mode = cv2.INTER_LINEAR | cv2.WARP_RELATIVE_MAP
    return cv2.remap(plane, offsets[0], offsets[1], mode, borderMode=cv2.BORDER_REPLICATE)


@compiled
def _reversed(steps: Motion, priority: Plane) -> tuple[Motion, Mask]:
    """The way back along `steps`, which are in cells, and the cells that any step reaches.

    Where two steps end on one cell, the higher priority wins. A step that ends near the border between
    two cells reaches both, so that a surface that grows has no holes.
    """
    height, width = priority.shape
    best = np.full((height, width), -1, f32)
    back = np.zeros_like(steps)
    for y in range(height):
        for x in range(width):
            end_x, end_y = x + steps[0, y, x], y + steps[1, y, x]
            if not (-0.25 <= end_x < width - 0.75 and -0.25 <= end_y < height - 0.75):
                continue
            for row in range(int(end_y + 0.25), int(end_y + 0.75) + 1):
                for column in range(int(end_x + 0.25), int(end_x + 0.75) + 1):
                    if priority[y, x] > best[row, column]:
                        best[row, column] = priority[y, x]
                        back[0, row, column] = -steps[0, y, x]
                        back[1, row, column] = -steps[1, y, x]
    return back, best >= 0
