"""Where the core keeps things in memory, and how a result is packed. `Planner` is the same in hardware."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from seamflow_golden.field import Field
from seamflow_golden.spec.config import CONFIDENCE_BITS, Config

PAGE_BITS = 12
PAGE = 1 << PAGE_BITS
IMAGE_SLOTS = 3
"""The two frames of the pair being worked on, and the frame that is arriving."""
FULL_CONFIDENCE = (1 << CONFIDENCE_BITS) - 1


def round_up(value: int, multiple: int) -> int:
    return -(-value // multiple) * multiple


@dataclass(frozen=True)
class Record:
    """A pixel of a flow plane: u and v, then its mark and line state if they are not kept elsewhere."""

    component_bytes: int
    state_bits: int

    @classmethod
    def of(cls, config: Config) -> "Record":
        return cls(2 if config.formats.flow.bits <= 16 else 3, 2 * config.formats.line.bits * config.chip)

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
        """Bytes of a result for each pixel."""
        return self.size + (not self.holds_mark)


@dataclass(frozen=True)
class Layout:
    """The core's memory for one frame size: two results, three pyramids, then a scratch plane of flow."""

    config: Config
    width: int
    height: int

    @cached_property
    def record(self) -> Record:
        return Record.of(self.config)

    @property
    def pitch(self) -> int:
        """Pixels from one row to the next, which keeps the rows of every plane on bus words."""
        return round_up(self.width, self.config.hardware.bus_bits // 8)

    @cached_property
    def level_pixels(self) -> list[int]:
        """Of each level, padding included. The core builds all that it can, whatever the settings use."""
        hardware = self.config.hardware
        levels = self.config.levels.model_copy(update={"passes": (1,) * hardware.levels})
        sizes = self.config.model_copy(update={"levels": levels}).level_sizes(self.width, self.height)
        return [round_up(width, hardware.bus_bits // 8) * height for width, height in sizes]

    @property
    def result_bytes(self) -> int:
        return self.record.result_size * self.level_pixels[0]

    @property
    def results(self) -> tuple[int, int]:
        return 0, self.result_bytes

    @property
    def size(self) -> int:
        """Bytes that the configuration's settings need, in whole pages."""
        return self.size_for(self.config.levels.passes[0])

    def size_for(self, finest_passes: int) -> int:
        """Passes write to the result and the scratch plane in turn, so a lone finest pass needs less."""
        pixels = self.level_pixels
        scratch = pixels[0] if finest_passes > 1 else sum(pixels[1:2])
        return round_up(2 * self.result_bytes + IMAGE_SLOTS * sum(pixels) + self.record.size * scratch, PAGE)

    def decode(self, result: bytes) -> Field:
        components, marks = self._planes(np.frombuffer(result, np.uint8))
        codes = components[..., -1].view(np.int8).astype(np.int32)
        for byte in reversed(range(self.record.component_bytes - 1)):
            codes = codes << 8 | components[..., byte]
        return Field(
            flow=codes.astype(np.float32) / np.float32(1 << self.config.formats.flow.fraction),
            lines=np.stack([marks & 1, marks & 2], axis=-1).astype(bool),
            confidence=(marks >> 2).astype(np.float32) / np.float32(FULL_CONFIDENCE),
        )

    def encode(self, field: Field) -> tuple[bytes, bytes]:
        """The result that decodes to `field`, and a mask that is zero at bytes that could hold anything."""
        result, mask = np.zeros((2, self.result_bytes), np.uint8)
        components, marks = self._planes(result)
        codes = np.rint(field.flow * (1 << self.config.formats.flow.fraction)).astype("<i4")
        components[:] = codes[..., None].view(np.uint8)[..., : self.record.component_bytes]
        confidence = np.rint(field.confidence * FULL_CONFIDENCE).astype(np.uint8)
        marks[:] = confidence << 2 | field.lines[..., 1] << 1 | field.lines[..., 0]
        for plane in self._planes(mask):
            plane[:] = 0xFF
        return result.tobytes(), mask.tobytes()

    def _planes(self, result: NDArray[np.uint8]) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
        """Views of a result: (H, W, 2, bytes) flow components, and (H, W) marks."""
        record, vector_bytes = self.record, 2 * self.record.component_bytes
        flow, rest = np.split(result, [record.size * self.level_pixels[0]])
        records = flow.reshape(self.height, self.pitch, record.size)
        components = records[..., :vector_bytes].reshape(self.height, self.pitch, 2, -1)
        marks = records[..., vector_bytes] if record.holds_mark else rest.reshape(self.height, self.pitch)
        return components[:, : self.width], marks[:, : self.width]
