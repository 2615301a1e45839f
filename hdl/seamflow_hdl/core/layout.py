"""Where the core keeps things in memory, and how a result is packed. `Allocator` is the same in hardware."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from seamflow_golden.errors import InputError
from seamflow_golden.field import Field
from seamflow_golden.spec.config import CONFIDENCE_BITS, Config

PAGE_BITS = 12
PAGE = 1 << PAGE_BITS
IMAGE_SLOTS = 3
"""Pyramids that the core cannot do without: the two frames in use, and the frame that is arriving."""
SPARE_SLOTS = 2
"""More pyramids, which keep the engine busy while frames from a faster camera are being dropped."""
FULL_CONFIDENCE = (1 << CONFIDENCE_BITS) - 1

Bytes = NDArray[np.uint8]


def round_up(value: int, multiple: int) -> int:
    return -(-value // multiple) * multiple


@dataclass(frozen=True)
class Record:
    """A pixel of a flow plane: u and v, then its mark and line state if they are not kept elsewhere.

    A mark is the byte that holds a vector's two line bits and its confidence.
    """

    component_bytes: int
    state_bits: int

    @classmethod
    def of(cls, config: Config) -> Record:
        component_bytes = 2 if config.formats.flow.bits <= 16 else 3
        state_bits = 2 * config.formats.line.bits if config.chip else 0
        return cls(component_bytes, state_bits)

    @property
    def holds_mark(self) -> bool:
        """A bare 32-bit vector has no room for its mark, which then goes in a plane of its own."""
        return self.component_bytes > 2 or self.state_bits > 0

    @property
    def size(self) -> int:
        """Bytes: a power of two."""
        used = 2 * self.component_bytes + self.holds_mark + round_up(self.state_bits, 8) // 8
        return 1 << (used - 1).bit_length()

    @property
    def result_size(self) -> int:
        """Bytes for each vector of a result in memory."""
        return self.size if self.holds_mark else self.size + 1

    @property
    def streamed_size(self) -> int:
        """Bytes for each vector on the result stream: u, v and the mark."""
        return 2 * self.component_bytes + 1


@dataclass(frozen=True)
class Layout:
    """The core's memory for one frame size, at the configuration's grid.

    It holds, in order: two results, three pyramids, two spare pyramids, and a scratch plane of flow.
    """

    config: Config
    width: int
    height: int

    @cached_property
    def record(self) -> Record:
        return Record.of(self.config)

    @property
    def grid_width(self) -> int:
        return self.config.grid_size(self.width, self.height)[0]

    @property
    def grid_height(self) -> int:
        return self.config.grid_size(self.width, self.height)[1]

    @property
    def pitch(self) -> int:
        """Vectors from one row of a result to the next, which keeps the rows of every plane on bus words."""
        return round_up(self.grid_width, self.config.hardware.bus_bits // 8)

    @cached_property
    def level_pixels(self) -> list[int]:
        """The pixels, padding included, of each level that is stored: the grid's, and all the coarser ones.

        The core builds every level that it can, whatever the settings use.
        """
        hardware = self.config.hardware
        every_level = self.config.levels.model_copy(update={"passes": (1,) * hardware.levels})
        sizes = self.config.model_copy(update={"levels": every_level}).level_sizes(self.width, self.height)
        stored = sizes[self.config.finest_level :]
        return [round_up(width, hardware.bus_bits // 8) * height for width, height in stored]

    @property
    def result_bytes(self) -> int:
        return self.record.result_size * self.pitch * self.grid_height

    @property
    def results(self) -> tuple[int, int]:
        """Where the two results start."""
        return 0, self.result_bytes

    @property
    def size(self) -> int:
        """Bytes, in whole pages, for the configuration's settings and any camera."""
        return self.size_for(self._finest_passes)

    @property
    def least_size(self) -> int:
        """Bytes, in whole pages, without the spare pyramids. Only `control.drop` makes use of those."""
        return self.least_size_for(self._finest_passes)

    def size_for(self, finest_passes: int) -> int:
        spares = SPARE_SLOTS * sum(self.level_pixels)
        size = round_up(self._end_of_scratch(finest_passes) + spares, PAGE)
        # The core takes the larger scratch plane whenever that fits, and the spares must fit beside it.
        if size >= self._end_of_scratch(finest_passes=2):
            size = round_up(self._end_of_scratch(finest_passes=2) + spares, PAGE)
        return size

    def least_size_for(self, finest_passes: int) -> int:
        return round_up(self._end_of_scratch(finest_passes), PAGE)

    @property
    def beat_bytes(self) -> int:
        """The width of the result stream, which carries two vectors in a beat."""
        return 2 * self.record.streamed_size

    @property
    def stream_beats(self) -> int:
        """The beats of one result on the stream."""
        return round_up(self.grid_width, 2) // 2 * self.grid_height

    def check_stream(self) -> None:
        """Refuse to stream a result of several strips, as the engine does not give it in raster order."""
        strip = self.config.hardware.strip
        if self.grid_width > strip:
            raise InputError(
                f"a {self.width}x{self.height} frame has {self.grid_width} vectors in a row at grid "
                f"{self.config.settings.grid}, but results can be streamed only up to hardware.strip = {strip}; "
                "choose a coarser grid or a wider strip, or leave the results in memory"
            )

    def decode(self, result: bytes) -> Field:
        """A result as it lies in memory."""
        return self._field(*self._planes(np.frombuffer(result, np.uint8)))

    def decode_stream(self, beats: bytes) -> Field:
        """A result from the `tdata` of all its beats, each with its lowest byte first."""
        rows = np.frombuffer(beats, np.uint8).reshape(self.grid_height, -1, self.record.streamed_size)
        vectors = rows[:, : self.grid_width]
        components = vectors[..., :-1].reshape(self.grid_height, self.grid_width, 2, -1)
        return self._field(components, marks=vectors[..., -1])

    def encode(self, field: Field) -> tuple[bytes, bytes]:
        """The result that decodes to `field`, and a mask that is zero at bytes that could hold anything."""
        result, mask = np.zeros((2, self.result_bytes), np.uint8)
        components, marks = self._planes(result)
        codes = np.rint(field.flow / self._pixels_per_code).astype("<i4")
        components[:] = codes[..., None].view(np.uint8)[..., : self.record.component_bytes]
        confidence = np.rint(field.confidence * FULL_CONFIDENCE).astype(np.uint8)
        marks[:] = confidence << 2 | field.lines[..., 1] << 1 | field.lines[..., 0]
        for plane in self._planes(mask):
            plane[:] = 0xFF
        return result.tobytes(), mask.tobytes()

    @property
    def _finest_passes(self) -> int:
        return self.config.level(self.config.finest_level).passes

    @property
    def _pixels_per_code(self) -> float:
        """The frame's pixels in a component's least bit. The core counts in pixels of the grid's level."""
        return self.config.settings.grid / (1 << self.config.formats.flow.fraction)

    def _end_of_scratch(self, finest_passes: int) -> int:
        """Passes write to the result and the scratch plane in turn, so a lone finest pass needs less."""
        pixels = self.level_pixels
        scratch_pixels = pixels[0] if finest_passes > 1 else sum(pixels[1:2])
        return 2 * self.result_bytes + IMAGE_SLOTS * sum(pixels) + self.record.size * scratch_pixels

    def _field(self, components: Bytes, marks: Bytes) -> Field:
        codes = components[..., -2:].view("<i2")[..., 0]
        if self.record.component_bytes == 3:
            codes = codes.astype(np.int32) << 8 | components[..., 0]
        return Field(
            flow=codes.astype(np.float32) * np.float32(self._pixels_per_code),
            lines=np.stack([marks & 1, marks & 2], axis=-1).astype(bool),
            confidence=(marks >> 2).astype(np.float32) / np.float32(FULL_CONFIDENCE),
            grid=self.config.settings.grid,
        )

    def _planes(self, result: Bytes) -> tuple[Bytes, Bytes]:
        """Views of a result: (h, w, 2, bytes) flow components, and (h, w) marks."""
        record, shape = self.record, (self.grid_height, self.pitch)
        vector_bytes = 2 * record.component_bytes
        flow, rest = np.split(result, [record.size * self.pitch * self.grid_height])
        records = flow.reshape(*shape, record.size)
        components = records[..., :vector_bytes].reshape(*shape, 2, -1)
        marks = records[..., vector_bytes] if record.holds_mark else rest.reshape(shape)
        return components[:, : self.grid_width], marks[:, : self.grid_width]
