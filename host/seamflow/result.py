"""What Seamflow gives for one pair of frames."""

from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from seamflow import cleanup
from seamflow.grid import enlarge, enlarge_labels, enlarge_lines
from seamflow.segments import MovingObject, Segmenter, camera_motion
from seamflow_golden.field import Field

Cleaning = bool | Literal["fast"]
"""True cleans at the frame's size, "fast" at the grid's size and with fewer steps, and False not at all."""


class Result:
    """An engine's field and what the host makes of it.

    The flow is cleaned when the result is made. Everything else is worked out when it is first read.
    """

    def __init__(
        self,
        first: NDArray[np.uint8],
        second: NDArray[np.uint8],
        field: Field,
        clean: Cleaning,
        segmenter: Segmenter,
        index: int,
        foreign: bool = False,
    ) -> None:
        """A `foreign` field is not an engine's, and its confidence only says which vectors were given."""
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
        self.working_flow = field.flow
        """`flow` at the size at which it was cleaned, or not cleaned, and still in pixels of the frame."""
        self.working_grid = field.grid
        """Pixels between the vectors of `working_flow`: 1 after the full clean-up, and otherwise `grid`."""
        if clean == "fast":
            self.working_flow = cleanup.clean_fast(first, second, field.flow, field.grid)
        elif clean:
            self.working_flow, self.working_grid = cleanup.clean(first, second, field.flow, field.grid), 1
        self._field, self._cleaned, self._segmenter = field, bool(clean), segmenter
        self._foreign = foreign

    def __repr__(self) -> str:
        return f"<Result of pair {self.index}, {self.first.shape[1]}x{self.first.shape[0]}>"

    @cached_property
    def flow(self) -> NDArray[np.float32]:
        """(H, W, 2) pixels, x right then y down, from the first frame to the second."""
        return self._enlarged(self.working_flow) if self._cleaned else self.raw_flow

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
        if not self._cleaned:
            return self.raw_confidence
        engine = None if self._foreign else self._field
        return self._enlarged(
            cleanup.confidence(self.first, self.second, self.working_flow, self.working_grid, engine)
        )

    @cached_property
    def hidden(self) -> NDArray[np.bool_]:
        """(H, W): the second frame does not show this pixel, as it is covered or has left the frame."""
        hidden = cleanup.hidden(self.first, self.second, self.working_flow, self.working_grid)
        return enlarge_labels(hidden, self.working_grid, self.first.shape)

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
        return self._segmenter.step(self.first, self.second, self.working_flow, self.working_grid, self.index)

    @cached_property
    def camera(self) -> NDArray[np.float64]:
        """(3, 3): the homography that takes the background's pixels (x, y, 1) to the second frame."""
        return camera_motion(self.first, self.second, self.working_flow, self.working_grid)

    def _enlarged(self, values: NDArray[np.float32]) -> NDArray[np.float32]:
        return enlarge(values, self.working_grid, self.first.shape)
