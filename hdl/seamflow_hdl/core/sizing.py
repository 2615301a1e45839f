"""The widths and depths that follow from a configuration, so that no block is larger than it need be."""

from dataclasses import dataclass
from functools import cached_property

from amaranth.hdl import Shape, signed, unsigned
from amaranth.lib import data
from amaranth.utils import ceil_log2, exact_log2

from seamflow_golden.spec.config import Config

from .layout import PAGE_BITS, Layout, Record

PAIR = data.ArrayLayout(8, 2)
"""Two grey pixels side by side: a beat of the video port."""
QUAD = data.ArrayLayout(8, 4)
"""Four grey pixels side by side: what the pyramid handles in a clock."""
BURST_WORDS = 16
"""The longest burst, which AXI3 takes too. Bursts end on multiples of it, so none crosses 4 KB."""
BUFFER_WORDS = 512
"""The depth of a block RAM at its widest. A shallower buffer of bus words would take as many RAMs."""


@dataclass(frozen=True)
class Sizing:
    """Extents are kept as the index of their last item, which halves from level to level by a shift."""

    config: Config
    address_bits: int = 32

    @property
    def skid_places(self) -> int:
        """Registers between the engine and each of its streams. One is enough for a slow engine."""
        return 1 if self.config.hardware.clocks_per_pair >= 4 else 2

    @property
    def strips(self) -> bool:
        """Whether any frame is too wide for one strip."""
        return self.config.hardware.max_width > self.config.hardware.strip

    @property
    def kept_columns(self) -> tuple[int, int]:
        """What the leftmost strip keeps, and what one with a halo on both sides does: whole bus words."""
        strip, halo, word = self.config.hardware.strip, self.config.halo, self.word_bits // 8
        return (strip - halo) // word * word, (strip - 2 * halo) // word * word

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
    def record(self) -> Record:
        return Record.of(self.config)

    @property
    def record_layout(self) -> data.StructLayout:
        """A pixel of a flow plane."""
        component = signed(8 * self.record.component_bytes)
        mark_bits = 8 if self.record.holds_mark else 0
        used = {"u": component, "v": component, "mark": mark_bits, "state": self.record.state_bits}
        return data.StructLayout(used | {"padding": 8 * self.record.size - data.StructLayout(used).size})

    @property
    def streamed_layout(self) -> data.ArrayLayout:
        """A beat of the result stream."""
        component = signed(8 * self.record.component_bytes)
        return data.ArrayLayout(data.StructLayout({"u": component, "v": component, "mark": 8}), 2)

    @cached_property
    def _largest(self) -> Layout:
        hardware = self.config.hardware
        return Layout(self.config.replace({"settings.grid": 1}), hardware.max_width, hardware.max_height)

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
    def geometry_layout(self) -> data.StructLayout:
        """What is fixed while the core runs: the frame's size, its levels, and where each plane starts."""
        return data.StructLayout(
            {
                "page": self.page,
                "last_column": self.column,
                "last_row": self.row,
                # The grid's level, which is the finest that is stored; and the smallest level that exists.
                "finest": range(self.levels),
                "coarsest": range(self.levels),
                # Results leave on the stream, and not through memory.
                "streamed": 1,
                "flow": data.ArrayLayout(self.offset, 2),
                "marks": data.ArrayLayout(self.offset, 2),
                "images": self.offset,
                "pyramid_words": self.pyramid_offset,
                "level_starts": data.ArrayLayout(self.pyramid_offset, self.levels),
                "scratch": self.offset,
                "scratch_holds_finest": 1,
                "has_spares": 1,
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
