"""The one definition of the registers. The logic, the C header, the driver and the manual all read it."""

import enum
import zlib
from dataclasses import dataclass

from seamflow_golden.spec.config import Config
from seamflow_golden.spec.controls import encode_level, encode_shared, level_controls, shared_controls

from .layout import PAGE_BITS
from .sizing import Sizing

IDENTITY = int.from_bytes(b"SEAM")
VERSION = 1
OFFSET_BITS = 8
TIMEOUT_CLOCKS = 1 << 14

ERRORS = {
    "early_line_end": "tlast came before the end of a row",
    "late_line_end": "a row ended without tlast",
    "early_frame_start": "tuser came before the end of a frame",
    "late_frame_start": "pixels without tuser followed a whole frame",
    "overrun": "a frame was dropped",
    "bus": "the memory answered SLVERR or DECERR",
    "geometry": "the frame size or the grid is out of range, or memory_size is too small",
    "interrupted": "a reset came while a frame was arriving or being worked on",
    "bus_timeout": f"the memory owed an answer, and moved nothing for {TIMEOUT_CLOCKS} clocks",
    "stream_too_wide": "the grid is wider than one strip, so its results cannot be streamed",
}


class Access(enum.Enum):
    CONSTANT = "constant"
    STATUS = "read"
    COUNTER = "counter"
    SETTING = "read, write"
    COMMAND = "write 1 to act"
    STICKY = "write 1 to clear"


@dataclass(frozen=True)
class BitField:
    position: int
    bits: int
    meaning: str
    reset: int = 0
    signed: bool = False

    @property
    def mask(self) -> int:
        return (1 << self.bits) - 1 << self.position


@dataclass(frozen=True)
class Register:
    offset: int
    access: Access
    fields: dict[str, BitField]

    @property
    def reset(self) -> int:
        return self.encode()

    def encode(self, **values: int) -> int:
        """The word with these fields, and the others at their reset values."""
        values = {name: field.reset for name, field in self.fields.items()} | values
        return sum(
            value << self.fields[name].position & self.fields[name].mask for name, value in values.items()
        )

    def decode(self, word: int) -> dict[str, int]:
        """The fields of a word, as unsigned numbers."""
        return {name: (word & field.mask) >> field.position for name, field in self.fields.items()}


def build_checksum(config: Config) -> int:
    """Tells one build from another: a CRC of everything in the configuration that is not a register."""
    return zlib.crc32(config.model_dump_json(include={"hardware", "formats"}).encode())


def registers(config: Config, address_bits: int = 32) -> dict[str, Register]:
    """Every register, by name. Settings reset to the configuration's values."""
    return _operation(Sizing(config, address_bits)) | settings(config)


def settings(config: Config) -> dict[str, Register]:
    """The registers that the core copies before it starts on each result."""
    values = encode_shared(config)
    shared = {
        "levels": BitField(0, 4, "the most pyramid levels to use; 0 means 1", len(config.levels.passes))
    }
    if config.chip:
        meaning = "start from the previous result's flow and lines"
        shared = {"keep_state": BitField(0, 1, meaning, config.settings.keep_state)}
    for name, control in shared_controls(config).items():
        shared[name] = BitField(0, control.bits, control.meaning, values[name], control.signed)
    table = {
        name: Register(0x60 + 4 * index, Access.SETTING, {"value": field})
        for index, (name, field) in enumerate(shared.items())
    }
    for level in range(config.hardware.levels):
        values = encode_level(config, level)
        fields = {"passes": BitField(0, 8, "passes of the engine; 0 means 256", config.level(level).passes)}
        for name, control in level_controls(config).items():
            position = sum(field.bits for field in fields.values())
            fields[name] = BitField(position, control.bits, control.meaning, values[name], control.signed)
        table[f"level{level}"] = Register(0xC0 + 4 * level, Access.SETTING, fields)
    return table


def _operation(sizing: Sizing) -> dict[str, Register]:
    hardware, pages = sizing.config.hardware, sizing.page.width

    def word(meaning: str, value: int = 0, bits: int = 32) -> dict[str, BitField]:
        return {"value": BitField(0, bits, meaning, value)}

    def flags(**meanings: str) -> dict[str, BitField]:
        return {name: BitField(bit, 1, meaning) for bit, (name, meaning) in enumerate(meanings.items())}

    def counter(meaning: str) -> tuple[Access, dict[str, BitField]]:
        return Access.COUNTER, word(meaning)

    control = {
        "enable": BitField(
            0, 1, "run; stream, the frame size, the grid and the memory are read when this rises"
        ),
        "drop": BitField(1, 1, "never stall the video: drop a frame that cannot be kept"),
        "freeze": BitField(2, 1, "keep the settings in use, so that several can change together"),
        "result_interrupt": BitField(3, 1, "raise irq while a result waits", reset=1),
        "error_interrupt": BitField(4, 1, "raise irq while an error is set"),
        "stream": BitField(5, 1, "send results out on m_axis, and not to memory"),
    }
    limits = {
        "width": BitField(0, 16, "the widest frame", hardware.max_width),
        "height": BitField(16, 16, "the tallest frame", hardware.max_height),
    }
    size = {"width": BitField(0, 16, "of a frame, in pixels"), "height": BitField(16, 16, "of a frame")}
    table = {
        "identity": (Access.CONSTANT, word("SEAM in ASCII", IDENTITY)),
        "version": (Access.CONSTANT, word("of this register map and the memory layout", VERSION)),
        "build": (Access.CONSTANT, word("a CRC of the hardware and formats", build_checksum(sizing.config))),
        "limits": (Access.CONSTANT, limits),
        "control": (Access.SETTING, control),
        "command": (Access.COMMAND, flags(release="hand back the oldest result", clear="zero the counters")),
        "status": (
            Access.STATUS,
            flags(
                running="the core is taking video",
                stopped="the core is disabled, and has finished with the memory",
                result="a result waits at result_address",
                bus_stalled="the memory has timed out, and has not moved since",
            ),
        ),
        "errors": (Access.STICKY, flags(**ERRORS)),
        "frame_size": (Access.SETTING, size),
        "memory_address": (
            Access.SETTING,
            {"page": BitField(PAGE_BITS, pages, "where the core's memory starts: a multiple of 4096")},
        ),
        "memory_size": (
            Access.SETTING,
            {"pages": BitField(PAGE_BITS, min(pages + 1, 20), "bytes that it may use: a multiple of 4096")},
        ),
        "result_address": (
            Access.STATUS,
            word("the oldest result not yet released", bits=sizing.address_bits),
        ),
        "cycles": counter("clocks spent working on results"),
        "frames": counter("whole frames taken"),
        "results": counter("results finished"),
        "dropped": counter("frames dropped because they could not be kept"),
        "saturations": counter("vectors in results with a component at the limit of its format"),
        "grid": (
            Access.SETTING,
            word("pixels between vectors: 1, 2 or 4", sizing.config.settings.grid, bits=3),
        ),
    }
    return {name: Register(4 * index, *entry) for index, (name, entry) in enumerate(table.items())}


def markdown_table(config: Config) -> str:
    """The register map as the manual shows it. The levels are alike, so only the finest is listed."""
    rows = ["| Offset | Register | Access | Bits | Field | Meaning |", "|---|---|---|---|---|---|"]
    for name, register in registers(config).items():
        if register.offset > settings(config)["level0"].offset:
            break
        heading = f"0x{register.offset:02X} | `{name}` | {register.access.value}"
        for label, field in register.fields.items():
            top = f"{field.position + field.bits - 1}:" if field.bits > 1 else ""
            shown = "" if label == "value" else f"`{label}`"
            rows.append(f"| {heading} | {top}{field.position} | {shown} | {field.meaning} |")
            heading = " | | "
    return "\n".join(rows)
