"""What Seamflow gives for one pair of frames."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from seamflow import cleanup
from seamflow.grid import enlarge, enlarge_lines
from seamflow.segments import MovingObject, Segmenter
from seamflow_golden.field import Field


class Result:
    """An engine's field and what the host makes of it.

    The flow is cleaned when the result is made. Everything else is worked out when it is first read.
    """

    def __init__(
        self,
        first: NDArray[np.uint8],
        second: NDArray[np.uint8],
        field: Field,
        clean: bool,
        segmenter: Segmenter,
        index: int,
    ) -> None:
        self.first, self.second = first, second
        """(H, W): the frames, as the engine saw them."""
        self.index = index
        """The pair's number in its clip, from 0."""
        self.grid = field.grid
        """Pixels between the engine's vectors."""
        self.grid_flow = field.flow
        """(ceil(H / grid), ceil(W / grid), 2): the engine's own vectors, in pixels of the frame."""
        self.cycles = field.cycles
        """Simulated clock cycles since the previous result, or the start. None unless the engine is rtl."""
        self._field, self._segmenter = field, segmenter
        self._cleaned = None
        if clean:
            # A coarse level's confidence misjudges fine patterns, which the frames themselves can settle.
            weights = field.confidence if field.grid == 1 else None
            self._cleaned = cleanup.clean(first, second, self.raw_flow, self.lines, weights)

    def __repr__(self) -> str:
        return f"<Result of pair {self.index}, {self.first.shape[1]}x{self.first.shape[0]}>"

    @property
    def flow(self) -> NDArray[np.float32]:
        """(H, W, 2) pixels, x right then y down, from the first frame to the second."""
        return self.raw_flow if self._cleaned is None else self._cleaned

    @cached_property
    def raw_flow(self) -> NDArray[np.float32]:
        """(H, W, 2): `flow` before cleaning."""
        return enlarge(self.grid_flow, self.grid, self.first.shape)

    @cached_property
    def lines(self) -> NDArray[np.bool_]:
        """(H, W, 2): the link to the right, and the link below, is cut."""
        return enlarge_lines(self._field.lines, self.grid, self.first.shape)

    @cached_property
    def raw_confidence(self) -> NDArray[np.float32]:
        """(H, W): the engine's own confidence in `raw_flow`."""
        return enlarge(self._field.confidence, self.grid, self.first.shape)

    @cached_property
    def confidence(self) -> NDArray[np.float32]:
        """(H, W), from 0 to 1: how far to trust `flow`."""
        if self._cleaned is None:
            return self.raw_confidence
        return cleanup.confidence(self.first, self.second, self.flow)

    @property
    def segments(self) -> NDArray[np.int32]:
        """(H, W): 0 is the background's motion, and 1.. are the ids of objects, which last through a clip."""
        return self._segmentation[0]

    @property
    def objects(self) -> list[MovingObject]:
        """A record for each moving segment."""
        return self._segmentation[1]

    @cached_property
    def _segmentation(self) -> tuple[NDArray[np.int32], list[MovingObject]]:
        return self._segmenter.step(
            self.first, self.second, self.flow, self.lines, self.confidence, self.index
        )
