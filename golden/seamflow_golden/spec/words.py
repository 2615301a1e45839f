"""The word lengths and settings of one level, in a form that compiled kernels and the hardware can read."""

from typing import Any, NamedTuple

from ..blocks.arithmetic import SQUARE_BITS
from .config import MULTIPLIER_BITS, Config
from .controls import encode_level, encode_shared

DERIVATIVE_GUARD = 3
"""Extra fraction bits that keep the derivative filters exact."""
TENSOR_GUARD = 2
"""Extra fraction bits of the constraints' sums, beyond the gain's."""
UPDATE_GUARD = 4
"""Extra fraction bits inside a flow unit, beyond the flow's."""
BRIGHTNESS_FLOOR = 8
"""Grey levels of noise that the brightness constraint ignores."""


class Words(NamedTuple):
    """Fraction bits of each signal, and the total bits of those that saturate."""

    flow: int
    flow_bits: int
    offset: int
    offset_bits: int
    slope: int
    slope_bits: int
    line: int
    line_bits: int
    gain: int
    subpixel: int
    grey: int
    derivative: int
    product: int
    """Of two slopes times a share."""
    tensor: int
    mean: int
    """Of the neighbours' mean as it enters a multiplier: exact where that fits."""
    nearest: int

    @classmethod
    def of(cls, config: Config) -> "Words":
        f = config.formats
        return cls(
            flow=f.flow.fraction,
            flow_bits=f.flow.bits,
            offset=f.offset.fraction,
            offset_bits=f.offset.bits,
            slope=f.slope.fraction,
            slope_bits=f.slope.bits,
            line=f.line.fraction,
            line_bits=f.line.bits,
            gain=f.gain,
            subpixel=f.subpixel,
            grey=f.grey,
            derivative=f.grey + DERIVATIVE_GUARD,
            product=2 * f.slope.fraction + 1 + (0 if config.chip else SQUARE_BITS),
            tensor=f.gain + TENSOR_GUARD,
            mean=f.flow.fraction + min(2, MULTIPLIER_BITS - f.flow.bits),
            nearest=int(f.rounding == "nearest"),
        )


class Controls(NamedTuple):
    """The registers of `controls`, with the level that they are for."""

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

    @classmethod
    def of(cls, config: Config, level: int, exact: bool = True) -> "Controls":
        return cls(level, **encode_shared(config, round if exact else float), **encode_level(config, level))
