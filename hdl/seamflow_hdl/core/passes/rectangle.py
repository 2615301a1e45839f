"""Turns part of a plane from pixels into bus words."""

from dataclasses import dataclass

from amaranth.hdl import Cat, Const, Module, Value
from amaranth.lib import data
from amaranth.utils import exact_log2

from ...lib.control import Settling
from ..sizing import Sizing


@dataclass(frozen=True)
class Rectangle:
    """Rows 0 to `last_row` of a plane, and items `first` to `first + span` of each."""

    plane: Value
    image_pitch: Value
    """Words in a row of the level's image. Every other plane's pitch is a multiple of that."""
    first: Value
    span: Value
    last_row: Value
    pixel_bytes: int = 1
    item_pixels: int = 2

    def place(self, m: Module, settle: Settling, sizing: Sizing, name: str, region: data.View) -> Value:
        """Drive `region` with the words that cover the rectangle. Returns the items to skip in each row."""
        # log2 of the items in a word, which is negative where an item takes several words.
        shift = sizing.word_shift - exact_log2(self.pixel_bytes * self.item_pixels)
        skip = self.first[: max(shift, 0)]
        offset, last_item = self.plane, self.span
        if sizing.strips:
            offset = settle(f"{name}_offset", offset + self.first.shift_right(shift), sizing.offset)
            last_item = settle(f"{name}_last_item", skip + last_item)
        last_word = last_item[shift:] if shift >= 0 else Cat(Const(-1, -shift), last_item)
        m.d.comb += [
            region.offset.eq(offset),
            region.pitch.eq(self.image_pitch.shift_left(exact_log2(self.pixel_bytes))),
            region.last_word.eq(last_word),
            region.last_row.eq(self.last_row),
        ]
        return skip
