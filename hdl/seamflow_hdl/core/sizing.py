"""The widths and depths that follow from a configuration, so that no block is larger than it need be."""

from dataclasses import dataclass
from functools import cached_property

from amaranth.hdl import Shape, signed, unsigned
from amaranth.lib import data
from amaranth.utils import ceil_log2, exact_log2

from seamflow_golden.spec.config import Config

from .layout import IMAGE_SLOTS, PAGE_BITS, Layout, Record

PAIR_BITS = 16
"""Two grey pixels, or two marks."""


@dataclass(frozen=True)
class Sizing:
    """Extents are kept as the index of their last item, which halves from level to level by a shift."""

    config: Config
    address_bits: int = 32

    @property
    def skid_places(self) -> int:
        """Registers between the engine and each of its streams."""
        return 1 if self.config.hardware.clocks_per_pair >= 4 else 2

    @property
    def strips(self) -> bool:
        return self.config.hardware.max_width > self.config.hardware.strip

    @property
    def kept_columns(self) -> tuple[int, int]:
        """What the leftmost strip keeps, and what one with a halo on both sides does: whole bus words."""
        hardware, halo, word = self.config.hardware, self.config.halo, self.word_bits // 8
        return (hardware.strip - halo) // word * word, (hardware.strip - 2 * halo) // word * word

    @property
    def levels(self) -> int:
        return self.config.hardware.levels

    @property
    def word_bits(self) -> int:
        return self.config.hardware.bus_bits

    @property
    def word_shift(self) -> int:
        """log2 of the bytes in a bus word, which is also the grey pixels in one."""
        return exact_log2(self.word_bits // 8)

    @property
    def burst_words(self) -> int:
        """Bursts end on multiples of this, so none crosses 4 KB. AXI3 also takes 16."""
        return 16

    @property
    def record(self) -> Record:
        return Record.of(self.config)

    @property
    def record_layout(self) -> data.StructLayout:
        component = signed(8 * self.record.component_bytes)
        fields = {"u": component, "v": component, "mark": 8 * self.record.holds_mark}
        used = data.StructLayout(fields | {"state": self.record.state_bits})
        return data.StructLayout({**used.members, "padding": 8 * self.record.size - used.size})

    @cached_property
    def _largest(self) -> Layout:
        return Layout(self.config, self.config.hardware.max_width, self.config.hardware.max_height)

    @cached_property
    def offset(self) -> Shape:
        """Bus words from the start of the core's memory."""
        return unsigned(self._largest.size_for(finest_passes=2).bit_length() - self.word_shift)

    @cached_property
    def pyramid_offset(self) -> Shape:
        """Bus words from the start of a pyramid."""
        return unsigned(sum(self._largest.level_pixels).bit_length() - self.word_shift)

    @property
    def page(self) -> Shape:
        return unsigned(self.address_bits - PAGE_BITS)

    @property
    def column(self) -> Shape:
        return unsigned(ceil_log2(self.config.hardware.max_width))

    @property
    def strip_column(self) -> Shape:
        return unsigned(min(ceil_log2(self.config.hardware.strip), self.column.width))

    @property
    def row(self) -> Shape:
        return unsigned(ceil_log2(self.config.hardware.max_height))

    @property
    def plan_layout(self) -> data.StructLayout:
        """What is fixed while the core runs. Planes are given by their offsets."""
        return data.StructLayout(
            {
                "page": self.page,
                "last_column": self.column,
                "last_row": self.row,
                "coarsest": range(self.levels),
                "level": data.ArrayLayout(self.pyramid_offset, self.levels),
                "image": data.ArrayLayout(self.offset, IMAGE_SLOTS),
                "flow": data.ArrayLayout(self.offset, 2),
                "marks": data.ArrayLayout(self.offset, 2),
                "scratch": self.offset,
                # The scratch plane can hold the finest level.
                "roomy": 1,
            }
        )

    def region_layout(self, pixel_bytes: int) -> data.StructLayout:
        """A rectangle of bus words, in a plane with this many bytes for each pixel."""
        row_words = self._largest.pitch * pixel_bytes >> self.word_shift
        return data.StructLayout(
            {
                "offset": self.offset,
                "pitch": range(row_words + 1),
                "last_word": range(row_words),
                "last_row": self.row,
            }
        )
