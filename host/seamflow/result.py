"""What Seamflow gives for one pair of frames."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from seamflow import cleanup
from seamflow.segments import MovingObject, Segmenter
from seamflow_golden.field import Field


class Result:
    """An engine's field and what the host makes of it. Confidence and segments wait until they are read."""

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
        self.raw_flow = field.flow
        """`flow` before cleaning."""
        self.lines = field.lines
        """(H, W, 2): the link to the right, and the link below, is cut."""
        self.raw_confidence = field.confidence
        """The engine's own confidence in `raw_flow`."""
        self.cycles = field.cycles
        """Simulated clock cycles since the previous result, or the start. None unless the engine is rtl."""
        self.flow = (
            cleanup.clean(first, second, field.flow, field.lines, field.confidence) if clean else field.flow
        )
        """(H, W, 2) pixels, x right then y down, from the first frame to the second."""
        self._cleaned, self._segmenter = clean, segmenter

    def __repr__(self) -> str:
        return f"<Result of pair {self.index}, {self.first.shape[1]}x{self.first.shape[0]}>"

    @cached_property
    def confidence(self) -> NDArray[np.float32]:
        """(H, W), from 0 to 1: how far to trust `flow`."""
        if not self._cleaned:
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
