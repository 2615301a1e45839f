"""Look up the second image where the prior flow says that each pixel went.

The two pixels of a pair move by their mean vector, so that they read one patch. It takes five multipliers.
"""

from typing import Any

from seamflow_golden.spec.config import Hardware
from seamflow_golden.spec.words import Words

from ..lib.casts import claimed, floored, fraction_part, rounded
from ..lib.pipeline import Timed, mux
from ..lib.raster import raster_of
from ..lib.records import Pair, Record
from ..lib.row_ring import Patch, RowRing
from ..lib.sharing import multiplied
from ..lib.steady import Steady
from .signals import Vector

WHITE = 255


class Warped(Record):
    pixels: Pair[Timed]
    """The second image. Where it is not `seen`, the first image stands in."""
    seen: Pair[Timed]
    """The pixel lands inside the frame, and within the warp's reach."""
    anchor: Vector
    """w0, the flow that the pair was warped by."""


def warp(
    first: Pair[Timed], prior: Pair[Vector], ring: RowRing, strip: Steady, hardware: Hardware, words: Words
) -> Warped:
    """`strip` says where the strip lies in its level, and in the ring's rows."""
    raster = raster_of(first)
    right = mux(raster.last & strip.odd_width, prior.left, prior.right)
    exact_mean = ((prior.left + right) / 2).reg("exact_mean")
    shift = rounded(exact_mean, words.subpixel, words.nearest).reg("shift")
    whole, part = floored(shift, 0), fraction_part(shift)

    column = (2 * raster.beat(shift.time) + whole.u).reg("column_in_strip")
    seen = _seen(column, whole, strip, hardware)
    patch = ring.patch((column + strip.margin).reg("column_in_ring"), whole.v)
    grey = rounded(_interpolated(patch, part), words.grey, words.nearest)
    pixels = seen.map(mux, grey, first).reg("warped")
    return Warped(pixels, seen, anchor=floored(shift, words.flow.fraction))


def _seen(column_in_strip: Timed, whole: Vector, strip: Steady, hardware: Hardware) -> Pair[Timed]:
    """Whether the four pixels around each landing place are in the frame and in the ring."""
    near_across = (whole.u >= -hardware.reach_x) & (whole.u < hardware.reach_x)
    near_down = (whole.v >= -hardware.reach_y) & (whole.v < hardware.reach_y)
    near = (near_across & near_down).reg("near")

    own_row = raster_of(whole).row("y", whole.time, 1 << hardware.max_height.bit_length())
    row = (own_row + whole.v).reg("row")
    row_seen = (near & (row >= 0) & (row < strip.last_row)).reg("row_seen")

    column = (column_in_strip + strip.origin).reg("column")
    left = row_seen & (column >= 0) & (column < strip.last_column)
    right = row_seen & (column >= -1) & (column + 1 < strip.last_column)
    return Pair(left, right).reg("seen")


def _interpolated(patch: Patch, part: Vector) -> Pair[Timed]:
    """The pair's two grey levels, exactly: first between the rows, and then between the columns."""
    odd_weight = mux(patch.odd_is_upper, 1 - part.v, part.v).reg("odd_row_weight")
    row = _between(patch.even_row, patch.odd_row, odd_weight, "down")
    return _between(Pair(row.left, row.middle), Pair(row.middle, row.right), part.u, "across")


def _between(start: Any, end: Any, weight: Timed, name: str) -> Any:
    """start + weight (end - start), for a weight from 0 to 1. That lies between the two, so it is a grey level."""
    span = (end - start).reg(f"{name}_span")
    return claimed(start + multiplied(span * weight, f"{name}_part"), 0, WHITE).reg(name)
