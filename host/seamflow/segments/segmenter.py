"""From a flow field to labelled objects."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from seamflow.matching import Pair
from seamflow.planes import Grey, Mask, Motion, Plane, planar
from seamflow.segments.cells import Cells, Labels
from seamflow.segments.foreground import foreground
from seamflow.segments.identity import Identities
from seamflow.segments.regions import objects_in
from seamflow.vfc.threads import one_blas_thread


@dataclass(frozen=True)
class MovingObject:
    id: int
    """Its label in the segments, from 1."""
    box: tuple[int, int, int, int]
    """Left, top, width and height, in pixels of the first frame."""
    area: int
    """Pixels."""
    motion: tuple[float, float]
    """Its mean flow in pixels, x right then y down. The camera's motion is part of it."""


class Segmenter:
    """Segments the pairs of one clip. Only the ids depend on earlier pairs; the outlines never do."""

    def __init__(self) -> None:
        self._identities = Identities()
        self._index = -1

    @one_blas_thread()
    def step(
        self,
        first: Grey,
        second: Grey,
        flow: NDArray[np.float32],
        lines: Mask,
        confidence: Plane,
        index: int | None = None,
    ) -> tuple[Labels, list[MovingObject]]:
        """Labels (H, W), with 0 for the background, and the objects in order of id.

        `index` is the pair's number in the clip, by default the one after the last.
        """
        self._index = self._index + 1 if index is None else index
        motion, cells = planar(flow), Cells.of(first.shape)
        moving = foreground(Pair(first, second, motion), cells, motion, planar(lines), confidence)
        coarse = cells.sample(motion)
        ids = self._identities.assign(objects_in(moving, coarse), coarse / cells.side, self._index)
        labels = cells.spread(ids, motion)
        return labels, _describe(labels, motion)


def _describe(labels: Labels, motion: Motion) -> list[MovingObject]:
    pixels = np.flatnonzero(labels != 0)
    pixels = pixels[labels.take(pixels).argsort(kind="stable")]
    objects = []
    for own in np.split(pixels, np.flatnonzero(np.diff(labels.take(pixels), append=0)) + 1)[:-1]:
        y, x = np.divmod(own, labels.shape[1])
        left, top = int(x.min()), int(y.min())
        box = left, top, int(x.max()) - left + 1, int(y.max()) - top + 1
        u, v = (float(plane.take(own).mean()) for plane in motion)
        objects.append(MovingObject(int(labels.take(own[0])), box, len(own), (u, v)))
    return objects
