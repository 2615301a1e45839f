"""Converts between the models' planes and the words that cross the hardware's ports."""

from collections.abc import Sequence

import numpy as np
from amaranth.hdl import Shape, ShapeLike
from amaranth.lib import data

from seamflow_golden.blocks.arithmetic import Plane
from seamflow_golden.spec.config import Config


def numbers(layout: ShapeLike, offset: int = 0) -> list[tuple[int, Shape]]:
    """The offset and shape of every number in a layout, in order."""
    if isinstance(layout, data.Layout):
        return [leaf for _, field in layout for leaf in numbers(field.shape, offset + field.offset)]
    shape = Shape.cast(layout)
    return [(offset, shape)] if shape.width else []


def to_words(layout: ShapeLike, planes: Sequence[Plane]) -> list[int]:
    """A word for each place in the planes, which give the layout's numbers in order."""
    words = sum(
        (plane.astype(object) & (1 << shape.width) - 1) << offset
        for plane, (offset, shape) in zip(planes, numbers(layout), strict=True)
    )
    return list(np.ravel(words))


def from_words(layout: ShapeLike, words: Sequence[int], height: int) -> list[Plane]:
    """A plane for each of the layout's numbers."""
    planes = []
    for offset, shape in numbers(layout):
        half = shape.signed << shape.width - 1
        codes = np.array(words, object).reshape(height, -1) >> offset
        planes.append(((codes + half) & (1 << shape.width) - 1) - half)
    return planes


def lanes(plane: Plane, count: int = 2, padding: int = 0) -> list[Plane]:
    """Split a picture's columns into the pixels of each beat."""
    padded = np.pad(plane, ((0, 0), (0, -plane.shape[1] % count)), constant_values=padding)
    return [padded[:, lane::count] for lane in range(count)]


def interleave(left: Plane, right: Plane) -> Plane:
    """Undo `lanes`. A row of odd width keeps its padding."""
    return np.stack([left, right], axis=-1).reshape(len(left), -1).astype(np.int64)


def pair_planes(planes: Plane, padding: int = 0) -> list[Plane]:
    """Each of several planes at the pairs' left pixels, and then each at their right pixels."""
    return [lanes(plane, padding=padding)[lane] for lane in range(2) for plane in planes]


def red_links(discounts: Plane) -> list[Plane]:
    """From each pixel's link to the right and below, to each red pixel's west, east, north and south."""
    right, below = discounts
    odd_row = np.arange(len(right))[:, None] % 2
    sides = np.roll(right, 1, axis=1), right, np.roll(below, 1, axis=0), below
    return [np.where(odd_row, *lanes(side)[::-1]) for side in sides]


def join_state(state: Plane, config: Config) -> Plane:
    """From the line units' state (H, 4, pairs), to one field (H, pairs) of a payload."""
    words = to_words(_state_layout(config), list(state.swapaxes(0, 1)))
    return np.array(words, object).reshape(len(state), -1)


def split_state(field: Plane, config: Config) -> Plane:
    """Undo `join_state`."""
    return np.stack(from_words(_state_layout(config), list(field.ravel()), len(field)), axis=1).astype(
        np.int32
    )


def _state_layout(config: Config) -> data.ArrayLayout:
    return data.ArrayLayout(Shape(config.formats.line.bits, signed=True), 4)
