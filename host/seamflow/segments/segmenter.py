"""The steps from a flow field to labelled objects, in order."""

import math
from numbers import Real

import numpy as np
from numpy.typing import NDArray

from seamflow.planes import Grey, f32
from seamflow.segments.background import find_background
from seamflow.segments.cells import Cells, Labels
from seamflow.segments.evidence import weigh
from seamflow.segments.foreground import foreground
from seamflow.segments.history import History, Looks
from seamflow.segments.identity import Identities
from seamflow.segments.pixels import MovingObject, describe, label_pixels
from seamflow.segments.regions import objects_in
from seamflow.vfc.threads import one_blas_thread
from seamflow_golden.errors import InputError


class Segmenter:
    """Segments the pairs of one clip, in any order. A pair gains from the one before, if that came last."""

    def __init__(self, least_area: float = 0) -> None:
        """Objects of fewer than `least_area` pixels are left in the background."""
        self._least_area = float(least_area) if isinstance(least_area, Real) else math.nan
        if not self._least_area >= 0:
            raise InputError(f"the least area must be a number of pixels, 0 or more, not {least_area!r}")
        self._identities = Identities()
        self._index = -1
        self._history: History | None = None
        self._looks: Looks | None = None

    @one_blas_thread()
    def step(
        self, first: Grey, second: Grey, flow: NDArray[np.float32], grid: int = 1, index: int | None = None
    ) -> tuple[Labels, list[MovingObject]]:
        """Labels of the frames' size, with 0 for the background, and the objects in order of id.

        `flow` is in pixels of the frame, with a vector for each `grid` of them. `index` is the pair's
        number in the clip, by default the one after the last.
        """
        cells = Cells(first, second, flow, grid)
        ids = self._label_cells(cells, self._index + 1 if index is None else index)
        labels = label_pixels(ids, cells, first, flow, grid)

        objects = []
        for found in describe(labels, ids, flow, grid):
            if found.area >= self._least_area:
                objects.append(found)
            else:
                left, top, width, height = found.box
                box = labels[top : top + height, left : left + width]
                box[box == found.id] = 0
        return labels, objects

    def _label_cells(self, cells: Cells, index: int) -> Labels:
        if index != self._index + 1:
            self._history = self._looks = None
        self._index = index
        history = self._history

        background = find_background(cells, None if history is None else history.on_object)
        if background.scene_cut:
            self._history = self._looks = None
            return np.zeros(cells.shape, np.int32)

        evidence = weigh(cells, background, history)
        moving, self._looks = foreground(cells, background.motion, evidence, history, self._looks)
        self._history = History.after(
            cells, background.motion, moving, evidence.speed, evidence.agreement, evidence.travelling
        )

        regions = objects_in(moving, cells.motion)
        velocity, ground = cells.motion / f32(cells.side), background.motion / f32(cells.side)
        return self._identities.assign(regions, velocity, ground, index, follows_on=history is not None)
