"""The records that pass between the blocks, for one pixel. Their symbols are those of docs/theory.md."""

from typing import NamedTuple

from .arithmetic import Number

GXX, GXY, GYY, CU, CV = range(5)
"""Where an array of data terms keeps each number."""


class Vector(NamedTuple):
    """A flow, or anything else with a part to the right and a part downwards."""

    u: Number
    v: Number


class Matrix(NamedTuple):
    """A symmetric 2x2 matrix."""

    xx: Number
    xy: Number
    yy: Number


class Term(NamedTuple):
    """All that a flow unit knows of the frames."""

    gain: Matrix
    """G."""
    offset: Vector
    """c, in pixels."""
