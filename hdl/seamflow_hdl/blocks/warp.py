"""Look up the second image where the prior flow says that each pixel went.

The two pixels of a pair move by their mean vector, so that they read one patch. It takes five multipliers.
"""

from typing import Any

from seamflow_golden.spec.config import Hardware
from seamflow_golden.spec.words import Words

from ..lib.casts import claimed, floored, fraction_part, least_bit, rounded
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
    inside: Pair[Timed]
    """The pixel lands inside the frame."""
    seen: Pair[Timed]
    """It lands within the warp's reach as well."""


def weight(part: Timed, words: Words) -> Timed:
    """The interpolation's weight for a shift by `part` of a pixel.

    With the part itself as the weight, fine detail would stay too near the closest whole pixel, and slow motion
    would be overstated to make up for it. So the weight rises 5/4 as fast near 0 and 1, and 3/4 as fast between.
    """
    zigzag = mux(part < 0.25, part, mux(part >= 0.75, part - 1, 0.5 - part)).reg("zigzag")
    bent = part + rounded(zigzag / 4, words.subpixel, nearest=1).reg("bend")
    return claimed(bent, 0, 1 - least_bit(words.subpixel)).reg("weight")


def pair_shift(prior: Pair[Vector], odd_width: Timed, words: Words) -> Vector:
    """w0, the flow that a pair is warped by. It is the mean of its two pixels' flows, to the warp's precision."""
    right = mux(raster_of(prior).last & odd_width, prior.left, prior.right)
    exact_mean = ((prior.left + right) / 2).reg("exact_mean")
    return rounded(exact_mean, words.subpixel, words.nearest).reg("shift")


def warp(
    first: Pair[Timed], prior: Pair[Vector], ring: RowRing, strip: Steady, hardware: Hardware, words: Words
) -> Warped:
    """`strip` says where the strip lies in its level, and in the ring's rows."""
    raster = raster_of(first)
    shift = pair_shift(prior, strip.odd_width, words)
    whole, part = floored(shift, 0), fraction_part(shift)

    column = (2 * raster.beat(shift.time) + whole.u).reg("column_in_strip")
    inside = _inside(column, whole.v, strip, hardware)
    near = _near(whole, hardware)
    seen = inside.map(lambda inside: inside & near).reg("seen")
    patch = ring.patch((column + strip.margin).reg("column_in_ring"), whole.v)
    weights = part.map(lambda part: weight(part, words))
    grey = rounded(_interpolated(patch, weights), words.grey, words.nearest)
    pixels = seen.map(mux, grey, first).reg("warped")
    return Warped(pixels, inside, seen)


def _near(whole: Vector, hardware: Hardware) -> Timed:
    """Whether the ring reaches as far as this shift."""
    near_across = (whole.u >= -hardware.reach_x) & (whole.u < hardware.reach_x)
    near_down = (whole.v >= -hardware.reach_y) & (whole.v < hardware.reach_y)
    return (near_across & near_down).reg("near")


def _inside(column_in_strip: Timed, rows_down: Timed, strip: Steady, hardware: Hardware) -> Pair[Timed]:
    """Whether the four pixels around each landing place are in the frame."""
    own_row = raster_of(rows_down).row("y", rows_down.time, 1 << hardware.max_height.bit_length())
    row = (own_row + rows_down).reg("row")
    row_inside = ((row >= 0) & (row < strip.last_row)).reg("row_inside")

    column = (column_in_strip + strip.origin).reg("column")
    left = row_inside & (column >= 0) & (column < strip.last_column)
    right = row_inside & (column >= -1) & (column + 1 < strip.last_column)
    return Pair(left, right).reg("inside")


def _interpolated(patch: Patch, weights: Vector) -> Pair[Timed]:
    """The pair's two grey levels, exactly: first between the rows, and then between the columns."""
    odd_weight = mux(patch.odd_is_upper, 1 - weights.v, weights.v).reg("odd_row_weight")
    row = _between(patch.even_row, patch.odd_row, odd_weight, "down")
    return _between(Pair(row.left, row.middle), Pair(row.middle, row.right), weights.u, "across")


def _between(start: Any, end: Any, weight: Timed, name: str) -> Any:
    """start + weight (end - start), for a weight from 0 to 1. That lies between the two, so it is a grey level."""
    span = (end - start).reg(f"{name}_span")
    return claimed(start + multiplied(span * weight, f"{name}_part"), 0, WHITE).reg(name)
