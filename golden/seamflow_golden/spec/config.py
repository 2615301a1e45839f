"""The one configuration that the models, the hardware and the host all read."""

import difflib
import math
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, ValidationError, model_validator

from ..errors import InputError
from .formats import Formats, Section
from .presets import PRESETS

FILE_VERSION = 1
SMALLEST_FRAME = 8
"""The shortest side that the models and the pass engine take."""
LARGEST_FRAME = 8190
"""The longest side that the models take, and that any hardware can be built for."""
MOST_LEVELS = 8
SMALLEST_LEVEL = 8
"""Pyramid levels with a shorter side mislead more than they help, and are skipped."""
MOST_FLOW_BITS = 18
MOST_SLOPE_BITS = 17
"""The longest words that the models and the hardware are built for."""
LEAK_SHIFT = 4
CONFIDENCE_BITS = 6
LEAST_FLOOR = 0.25
"""The one gradient floor that is not a whole number of grey levels."""
OMEGAS = (1.0, 1.5, 1.75, 1.875)
LINE_RATES = (1.0, 0.5, 0.25, 0.125)


def _among(*choices: float) -> AfterValidator:
    def check(value: float) -> float:
        if value not in choices:
            listed = ", ".join(f"{choice:g}" for choice in choices)
            raise ValueError(f"must be one of {listed}, as the hardware shifts instead of multiplying")
        return value

    return AfterValidator(check)


Weight = Annotated[float, _among(0, *(2.0**k for k in range(-4, 3)))]


def _check_floor(value: float) -> float:
    if value != LEAST_FLOOR and value not in range(1, 16):
        raise ValueError(f"must be {LEAST_FLOOR}, or a whole number from 1 to 15")
    return value


Floor = Annotated[float, AfterValidator(_check_floor)]


class Hardware(Section):
    """Built in: changing any of these gives different Verilog."""

    model: Literal["pyramid", "chip"] = Field(
        default="pyramid",
        description="pyramid: warp, weights and gradient constraints; chip: the 2002 network on one scale",
    )
    clocks_per_pair: Literal[1, 2, 4, 8, 16, 32] = Field(
        default=1,
        description="clocks between pairs of pixels; a slower rate shares multipliers, with equal results",
    )
    sweeps: int = Field(
        default=8, ge=1, le=16, description="red-black sweeps in a pass; the array has two stages each"
    )
    median: bool = Field(default=True, description="a 3x3 median after every pass")
    trend: bool = Field(
        default=True,
        description="pyramid only: the links do not resist the slopes that a zoom, a roll or a tilted plane gives",
    )
    strip: int = Field(
        default=980,
        ge=16,
        le=4096,
        multiple_of=4,
        description="columns in the line buffers; wider frames go in strips",
    )
    reach_x: int = Field(
        default=64, ge=4, le=128, multiple_of=4, description="columns that the warp can look aside"
    )
    reach_y: int = Field(default=16, ge=1, le=64, description="rows that the warp can look up or down")
    levels: int = Field(default=7, ge=1, le=MOST_LEVELS, description="the most pyramid levels")
    max_width: int = Field(default=3840, ge=16, le=LARGEST_FRAME, description="the widest frame")
    max_height: int = Field(default=2160, ge=16, le=LARGEST_FRAME, description="the tallest frame")
    bus_bits: Literal[32, 64, 128] = Field(default=128, description="data width of the AXI4 master")


class Settings(Section):
    """Run time: registers that every level shares."""

    grid: Literal[1, 2, 4] = Field(
        default=1,
        description="pixels between the result's vectors: 2 stops at pyramid level 1, and 4 at level 2",
    )
    smoothness: Annotated[float, _among(*(2.0**k for k in range(-2, 14)))] = Field(
        default=2.0,
        description="rho, the conductance of a link: a power of two (for chip, in grey levels squared)",
    )
    bias: float = Field(
        default=0.0, ge=0, description="sigma, the pull towards the reference motion, in rho's units"
    )
    reference: tuple[float, float] = Field(default=(0.0, 0.0), description="w_ref, in pixels a frame")
    relaxation: Annotated[float, _among(*OMEGAS)] = Field(
        default=1.875, description="omega: 1, 1.5, 1.75 or 1.875"
    )
    line_threshold: float = Field(default=0.4375, gt=0, description="alpha, the price of cutting a link")
    flow_drive: float = Field(
        default=1.0, gt=0, description="beta: how a step in the flow drives a line unit"
    )
    violation_drive: float = Field(
        default=0.0,
        ge=0,
        description="gamma: how a step in the brightness error, in grey levels, drives a line unit",
    )
    line_rate: Annotated[float, _among(*LINE_RATES)] = Field(
        default=0.25,
        description="how far a line unit moves towards its drive in a sweep: 1, 0.5, 0.25 or 0.125",
    )
    leak: Annotated[float, _among(0, 2.0**-LEAK_SHIFT)] = Field(
        default=0.0625, description="the share of rho that a cut link keeps: 0 or 0.0625"
    )
    image_edge: int = Field(
        default=8, ge=0, le=255, description="a grey step above this halves alpha; 255 is never"
    )
    keep_state: bool = Field(
        default=False, description="chip only: start from the previous pair's flow and lines"
    )
    restart: bool = Field(
        default=True,
        description="pyramid only: start again from rest after a level that was too coarse to see the picture",
    )


class Levels(Section):
    """Run time: an entry for each pyramid level, finest first. A list shorter than passes repeats its last."""

    passes: tuple[Annotated[int, Field(ge=1, le=255)], ...] = Field(
        default=(1, 1, 2, 6, 12, 12, 12),
        min_length=1,
        description="passes of the engine; a list's length is the number of levels, and a number is for all",
    )
    lines: tuple[bool, ...] = Field(
        default=(True, True, True, True, False), min_length=1, description="whether line units may cut links"
    )
    brightness: tuple[Weight, ...] = Field(
        default=(0.5, 0.5, 0.0),
        min_length=1,
        description="weight of the brightness constraint: 0 or a power of two",
    )
    gradient: tuple[Weight, ...] = Field(
        default=(1.0, 2.0, 1.0, 1.0, 0.5),
        min_length=1,
        description="weight of the gradient constraints: 0 or a power of two",
    )
    gradient_floor: tuple[Floor, ...] = Field(
        default=(1, 1, LEAST_FLOOR),
        min_length=1,
        description="grey levels of noise that the gradient constraints ignore: 0.25, or 1 to 15",
    )


@dataclass(frozen=True)
class Level:
    """One level's column of `Levels`."""

    passes: int
    lines: bool
    brightness: float
    gradient: float
    gradient_floor: float


class Config(Section):
    """An immutable configuration. Start from `preset` or `load`, and make changed copies with `replace`."""

    hardware: Hardware = Hardware()
    formats: Formats = Formats()
    settings: Settings = Settings()
    levels: Levels = Levels()

    @classmethod
    def preset(cls, name: str = "default") -> Config:
        if not isinstance(name, str) or name not in PRESETS:
            raise InputError(f"there is no preset {name!r}; choose from {', '.join(PRESETS)}")
        return cls().replace(PRESETS[name])

    @classmethod
    def load(cls, path: str | PathLike[str], preset: str | None = None) -> Config:
        """Read a TOML file. Keys that it leaves out come from `preset`, or else the preset that it names."""
        try:
            text = Path(path).read_text(encoding="utf-8-sig")
            if not text.strip():
                raise InputError("the file is empty")
            table = tomllib.loads(text)
            if (version := table.pop("version", FILE_VERSION)) != FILE_VERSION:
                raise InputError(
                    f"version {version!r} is unknown; this Seamflow reads version {FILE_VERSION}"
                )
            named = table.pop("preset", None) or cls._preset_with(table.get("hardware"))
            return cls.preset(preset or named).replace(table)
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from error
        except UnicodeDecodeError as error:
            raise InputError(f"{path}: a TOML file must be saved as UTF-8") from error
        except tomllib.TOMLDecodeError as error:
            # Quoting the line shows what an editor hides, such as a no-break space.
            quoted = [
                repr(text.split("\n")[int(line) - 1]) for line in re.findall(r"at line (\d+)", str(error))
            ]
            raise InputError(": ".join([str(path), str(error), *quoted])) from error
        except InputError as error:
            raise InputError(f"{path}: {error}") from error

    @classmethod
    def _preset_with(cls, hardware: object) -> str:
        """Version 0.1.0 wrote no `hardware.trend`. Its files take that from the preset whose hardware they list."""
        listed = {name: cls.preset(name).hardware.model_dump(exclude={"trend"}) for name in PRESETS}
        return next((name for name in PRESETS if listed[name] == hardware), "default")

    def replace(self, changes: Mapping[str, Any]) -> Config:
        """A validated copy. Keys are dotted, as in `{"formats.flow.fraction": 6}`, or nested as in a file.

        A format may be written whole, as in `{"formats.flow": "8.6"}`. A single value in `levels` is for
        every level.
        """
        values = self.flat()
        changes = _split_formats(_flatten(changes), values)
        if isinstance(passes := changes.get("levels.passes"), int | float):
            changes["levels.passes"] = (passes,) * self._level_count(changes)
        for key, value in changes.items():
            if key not in values:
                raise InputError(f"unknown key {key!r}; did you mean {_nearest(key, list(values))!r}?")
            single = isinstance(values[key], tuple) and isinstance(value, int | float)
            values[key] = (value,) if single else value
        try:
            return Config.model_validate(_nest(values))
        except ValidationError as error:
            first = error.errors()[0]
            reason = first["msg"].removeprefix("Value error, ")
            where = ".".join(map(str, first["loc"]))
            raise InputError(f"{where} = {first['input']!r}: {reason}" if where else reason) from None

    def _level_count(self, changes: Mapping[str, Any]) -> int:
        """How many pyramid levels there are once the changes are made, if they do not list the passes."""
        built = changes.get("hardware.levels", self.hardware.levels)
        if built != self.hardware.levels and built in range(1, MOST_LEVELS + 1):
            return int(built)
        return len(self.levels.passes)

    def flat(self) -> dict[str, Any]:
        """Every value, under the dotted key that `replace` takes."""
        return _flatten(self.model_dump())

    def to_toml(self) -> str:
        """The whole configuration as a commented file that `load` reads back."""
        import tomlkit

        lines = ["# A Seamflow configuration.", f"version = {FILE_VERSION}"]
        for name, section in self:
            lines += ["", f"# {type(section).__doc__}", f"[{name}]"]
            for key, value in section.model_dump(mode="json").items():
                if isinstance(value, dict):
                    value, table = tomlkit.inline_table(), value
                    value.update(table)
                lines += [f"# {type(section).model_fields[key].description}"]
                lines += [f"{key} = {tomlkit.item(value).as_string()}"]
        return "\n".join(lines) + "\n"

    @property
    def chip(self) -> bool:
        return self.hardware.model == "chip"

    @property
    def halo(self) -> int:
        """Columns beside a strip's inner edge whose results differ from the whole frame's. Even."""
        return 2 * self.hardware.sweeps + 4

    @property
    def finest_level(self) -> int:
        """The last pyramid level that runs. Its flow, lines and confidence are the result."""
        return self.settings.grid.bit_length() - 1

    def grid_size(self, width: int, height: int) -> tuple[int, int]:
        """(width, height) of the result for a frame of this size, in vectors."""
        return math.ceil(width / self.settings.grid), math.ceil(height / self.settings.grid)

    def level(self, index: int) -> Level:
        return Level(**{name: values[min(index, len(values) - 1)] for name, values in self.levels})

    def level_sizes(self, width: int, height: int) -> list[tuple[int, int]]:
        """(width, height) of each pyramid level of a frame of this size, from level 0 at any grid."""
        sizes = [(width, height)]
        while len(sizes) < len(self.levels.passes) and min(sizes[-1]) >= 2 * SMALLEST_LEVEL - 1:
            width, height = math.ceil(width / 2), math.ceil(height / 2)
            sizes.append((width, height))
        return sizes

    def check_size(self, width: int, height: int) -> None:
        """Refuse a frame that the hardware cannot take."""
        limit = self.hardware.max_width, self.hardware.max_height
        if width > limit[0] or height > limit[1]:
            raise InputError(
                f"a {width}x{height} frame is past this configuration's limit of {limit[0]}x{limit[1]}; "
                "scale it down, or raise hardware.max_width and hardware.max_height"
            )
        self.check_model_size(width, height)

    def check_model_size(self, width: int, height: int) -> None:
        """Refuse a frame that the models cannot take. They are not bound by the hardware's largest frame."""
        if min(width, height) < SMALLEST_FRAME:
            raise InputError(
                f"a {width}x{height} frame is too small: each side needs {SMALLEST_FRAME} pixels"
            )
        if min(self.grid_size(width, height)) < SMALLEST_LEVEL:
            grid = self.settings.grid
            raise InputError(
                f"a {width}x{height} frame is too small for a grid of {grid}: each side needs "
                f"{(SMALLEST_LEVEL - 1) * grid + 1} pixels; choose a finer grid"
            )
        if max(width, height) > LARGEST_FRAME:
            raise InputError(
                f"a {width}x{height} frame is past the limit of {LARGEST_FRAME} pixels a side; scale it down"
            )

    @model_validator(mode="after")
    def _workable(self) -> Self:
        hardware, formats, settings = self.hardware, self.formats, self.settings
        threshold = settings.line_threshold / settings.flow_drive
        rules = [
            (
                len(self.levels.passes) <= hardware.levels,
                f"levels.passes has {len(self.levels.passes)} entries, but hardware.levels is {hardware.levels}",
            ),
            (
                not self.chip or hardware.levels == 1,
                "the chip model has one scale: hardware.levels must be 1",
            ),
            (not self.chip or settings.grid == 1, "the chip model has one scale: settings.grid must be 1"),
            (
                self.finest_level < len(self.levels.passes),
                f"a grid of {settings.grid} needs {self.finest_level + 1} pyramid levels or more, "
                f"but levels.passes has {len(self.levels.passes)}",
            ),
            (self.chip or not settings.keep_state, "settings.keep_state needs the chip model"),
            (
                hardware.strip >= 2 * self.halo + 16 or hardware.strip >= hardware.max_width,
                f"hardware.strip must be at least {2 * self.halo + 16}, to leave columns between its halos",
            ),
            (
                formats.flow.bits <= MOST_FLOW_BITS,
                f"formats.flow has {formats.flow.bits} bits, but the most is {MOST_FLOW_BITS}",
            ),
            (
                formats.slope.bits <= MOST_SLOPE_BITS,
                f"formats.slope has {formats.slope.bits} bits, but the most is {MOST_SLOPE_BITS}",
            ),
            (
                formats.slope.fraction >= 2,
                "formats.slope needs 2 fraction bits, as slopes are mostly under 1",
            ),
            (formats.flow.integer >= 2, "formats.flow needs 2 integer bits to hold a pixel of motion"),
            (
                formats.slope.integer <= 4,
                "formats.slope has over 4 integer bits, which would make the data term's determinant too wide",
            ),
            (
                formats.line.bits <= 16,
                "formats.line has over 16 bits, but four states must share a 64-bit word",
            ),
            (
                2 <= formats.line.encode(threshold) <= formats.line.largest,
                f"formats.line ({formats.line}) cannot hold line_threshold / flow_drive = {threshold:g} "
                "and its half",
            ),
            (
                all(abs(formats.flow.encode(part)) <= formats.flow.largest for part in settings.reference),
                f"formats.flow ({formats.flow}) cannot hold settings.reference",
            ),
            (
                settings.bias < 4 * settings.smoothness,
                "settings.bias must be under 4 times settings.smoothness",
            ),
            (
                settings.bias == 0 or settings.bias / (4 * settings.smoothness) >= 2.0**-formats.gain,
                f"settings.bias / (4 smoothness) is lost in formats.gain's {formats.gain} fraction bits",
            ),
        ]
        for holds, reason in rules:
            if not holds:
                raise ValueError(reason)
        return self


def _flatten(table: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in table.items():
        flat |= _flatten(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {prefix + key: value}
    return flat


def _split_formats(changes: Mapping[str, Any], keys: Mapping[str, Any]) -> dict[str, Any]:
    """Turn each format that is written whole, as "8.6", into its integer and fraction bits."""
    split: dict[str, Any] = {}
    for key, value in changes.items():
        if f"{key}.fraction" not in keys:
            split[key] = value
        elif isinstance(value, str) and (match := re.fullmatch(r"(\d{1,3})\.(\d{1,3})", value)):
            split |= {f"{key}.integer": int(match[1]), f"{key}.fraction": int(match[2])}
        else:
            # As a number, 8.10 could not be told from 8.1.
            raise InputError(f'{key} = {value!r}: write integer and fraction bits in quotes, as in "8.6"')
    return split


def _nest(flat: Mapping[str, Any]) -> dict[str, Any]:
    root: dict[str, Any] = {}
    for key, value in flat.items():
        *path, leaf = key.split(".")
        table = root
        for name in path:
            table = table.setdefault(name, {})
        table[leaf] = value
    return root


_SYMBOLS = {
    "rho": "smoothness",
    "sigma": "bias",
    "omega": "relaxation",
    "alpha": "line_threshold",
    "beta": "flow_drive",
    "gamma": "violation_drive",
}


def _nearest(key: str, keys: list[str]) -> str:
    """The valid key most like this one, which may be in the wrong table or be the paper's symbol."""
    leaf = key.rpartition(".")[2].lower()
    leaf = _SYMBOLS.get(leaf, leaf)

    def likeness(valid: str) -> float:
        pairs = (key.lower(), valid), (leaf, valid.rpartition(".")[2])
        return sum(difflib.SequenceMatcher(None, *pair).ratio() for pair in pairs)

    return max(keys, key=likeness)
