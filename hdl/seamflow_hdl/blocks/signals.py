"""The records that pass between the blocks. Their symbols are those of docs/theory.md."""

from ..lib.pipeline import Timed
from ..lib.raster import raster_of
from ..lib.records import Record


class Vector(Record):
    """A flow, or anything else with a part to the right and a part downwards."""

    u: Timed
    v: Timed


class Matrix(Record):
    """A symmetric 2x2 matrix."""

    xx: Timed
    xy: Timed
    yy: Timed

    def __matmul__(self, w: Vector) -> Vector:
        """The four products that make this matrix times `w`, for `multiplied` to build."""
        return Vector(u=self.xx * w.u + self.xy * w.v, v=self.xy * w.u + self.yy * w.v)


class Term(Record):
    """All that a flow unit knows of the frames."""

    gain: Matrix
    """G."""
    offset: Vector
    """c, in pixels."""


class Links[T](Record):
    """Something for each of a pixel's four links.

    The `inner` link joins the two pixels of a pair, and the `outer` one leads to the next pair in the row.
    """

    outer: T
    inner: T
    north: T
    south: T


def red_is_right(record: Record) -> Timed:
    """Whether the red pixel of this record's pair is the right one, as it is in odd rows."""
    return raster_of(record).odd_row(record.time)
