"""Run-time settings as the integers that the hardware's registers hold and the fixed model reads."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from .config import LINE_RATES, OMEGAS, Config

WEIGHT_OFF = 31
"""The weight code of a constraint that is switched off."""
WEIGHT_BIAS = 2
"""Added to log2(4 rho / weight), so that weight codes are never negative."""
VIOLATION_BITS = 9


@dataclass(frozen=True)
class Control:
    """One register's field."""

    bits: int
    meaning: str
    signed: bool = False
    fraction: int = 0


class Controls(NamedTuple):
    """The value of every control at one pyramid level, as the compiled models read them."""

    level: int
    bias: Any
    reference_u: Any
    reference_v: Any
    relaxation: int
    line_threshold: Any
    violation_step: Any
    line_rate: int
    leak: int
    image_edge: int
    lines: int
    brightness: int
    gradient: int
    gradient_floor: int
    restart: int = 0
    """The chip model has no such control."""

    @classmethod
    def of(cls, config: Config, level: int, exact: bool = True) -> Controls:
        """Without `exact`, the values have the same units but are not rounded, for the float model."""
        return cls(level, **encode_shared(config, round if exact else float), **encode_level(config, level))


def shared_controls(config: Config) -> dict[str, Control]:
    """The controls that hold for every level."""
    gain, flow, line = config.formats.gain, config.formats.flow, config.formats.line
    controls = {
        "bias": Control(gain, f"sigma / (4 rho), with {gain} fraction bits", fraction=gain),
        "reference_u": Control(
            flow.bits, f"w_ref to the right, as {flow}", signed=True, fraction=flow.fraction
        ),
        "reference_v": Control(flow.bits, f"w_ref downwards, as {flow}", signed=True, fraction=flow.fraction),
        "relaxation": Control(2, "k in omega = 2 - 2^-k"),
        "line_threshold": Control(line.bits - 1, f"alpha / beta, as {line}", fraction=line.fraction),
        "violation_step": Control(VIOLATION_BITS, "alpha / (2 gamma) in grey levels; all ones for gamma = 0"),
        "line_rate": Control(2, "k in line rate = 2^-k"),
        "leak": Control(1, "cut links keep 1/16 of rho"),
        "image_edge": Control(8, "a grey step above this halves alpha"),
    }
    if not config.chip:
        controls["restart"] = Control(1, "start again from rest after a level that could not see the picture")
    return controls


def level_controls(config: Config) -> dict[str, Control]:
    """The controls that each pyramid level has its own copy of."""
    weight = f"log2(4 rho / weight) + {WEIGHT_BIAS} for the {{}}; {WEIGHT_OFF} is off"
    return {
        "lines": Control(1, "line units may cut links"),
        "brightness": Control(5, weight.format("brightness constraint")),
        "gradient": Control(5, weight.format("gradient constraints")),
        "gradient_floor": Control(
            4, "grey levels of noise that the gradient constraints ignore; 0 means 1/4"
        ),
    }


def encode_shared(config: Config, quantise: Callable[[float], Any] = round) -> dict[str, Any]:
    """The float model passes `float` as `quantise`, and gets the same units without the rounding."""
    formats, settings = config.formats, config.settings
    never = (1 << VIOLATION_BITS) - 1
    step = settings.line_threshold / (2 * settings.violation_drive) if settings.violation_drive else never
    codes = {
        "bias": quantise(
            min(settings.bias / (4 * settings.smoothness) * 2**formats.gain, 2**formats.gain - 1)
        ),
        "reference_u": quantise(settings.reference[0] * 2**formats.flow.fraction),
        "reference_v": quantise(settings.reference[1] * 2**formats.flow.fraction),
        "relaxation": OMEGAS.index(settings.relaxation),
        "line_threshold": quantise(settings.line_threshold / settings.flow_drive * 2**formats.line.fraction),
        "violation_step": quantise(max(1, min(step, never))),
        "line_rate": LINE_RATES.index(settings.line_rate),
        "leak": int(settings.leak > 0),
        "image_edge": settings.image_edge,
    }
    if not config.chip:
        codes["restart"] = int(settings.restart)
    return codes


def encode_level(config: Config, index: int) -> dict[str, int]:
    level = config.level(index)

    def code(weight: float) -> int:
        return (
            round(math.log2(4 * config.settings.smoothness / weight)) + WEIGHT_BIAS if weight else WEIGHT_OFF
        )

    return {
        "lines": int(level.lines),
        "brightness": code(level.brightness),
        "gradient": code(level.gradient),
        "gradient_floor": int(level.gradient_floor),
    }
