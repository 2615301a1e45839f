"""The only place where the fixed and float models differ.

Every kernel is compiled twice. On int32 arrays these operations round and saturate exactly as the hardware
does. On float32 arrays they only scale, so the float model holds the same quantities in the same units, the
formats' least significant bits, with nothing rounded and nothing clipped.
"""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numba import njit, types
from numba.extending import overload
from numpy.typing import NDArray

Number = Any
Plane = NDArray[Any]
"""int32 in the fixed model, float32 in the float model."""

MANTISSA_BITS = 5
SQUARE_BITS = 7

_SOURCE = zlib.crc32(b"".join(path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py"))))

inline = njit(forceinline=True, error_model="numpy")


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile and cache. Numba watches only a kernel's own file, so the name says what its helpers were."""
    function.__qualname__ += f"_{_SOURCE:08x}"
    return njit(cache=True, nogil=True, error_model="numpy")(function)


def _in_float(floating: Callable[..., Any]) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Compile the decorated function for an integer first argument, and `floating` otherwise."""

    def register(fixed: Callable[..., Any]) -> Callable[..., Any]:
        @overload(fixed, strict=False, jit_options={"forceinline": True, "error_model": "numpy"})
        def choose(*arguments: Any) -> Callable[..., Any]:
            return fixed if isinstance(arguments[0], types.Integer) else floating

        return fixed

    return register


@inline
def _scaled(x: Number, drop: int) -> Number:
    return x * np.int32((127 - drop) << 23).view(np.float32)  # 2^-drop, in a form that vectorises


@_in_float(lambda x, drop: _scaled(x, drop))
def floored(x: Number, drop: int) -> Number:
    """x / 2^drop, downwards. `drop` may be negative."""
    return (x << max(-drop, 0)) >> max(drop, 0)


@_in_float(lambda x, drop, nearest: _scaled(x, drop))
def rounded(x: Number, drop: int, nearest: int) -> Number:
    """x / 2^drop, to the nearest with halves going up, or else downwards."""
    return floored(x + ((nearest << max(drop, 0)) >> 1), drop)


@_in_float(lambda x, drop: _scaled(x, drop))
def ceiled(x: Number, drop: int) -> Number:
    return -floored(-x, drop)


@_in_float(lambda x, drop: _scaled(x, drop))
def shrunk(x: Number, drop: int) -> Number:
    """x / 2^drop, towards zero."""
    return ceiled(x, drop) if x < 0 else floored(x, drop)


@_in_float(lambda x, bits: x)
def saturated(x: Number, bits: int) -> Number:
    return min(max(x, -(1 << bits - 1)), (1 << bits - 1) - 1)


@_in_float(lambda x: abs(x))
def magnitude(x: Number) -> Number:
    """|x| without a carry chain: one too small for negative integers."""
    return ~x if x < 0 else x


@_in_float(lambda x: np.float32(0))
def least_bit(x: Number) -> Number:
    return 1


@_in_float(lambda x, bits: _scaled(np.float32(1) / x, -bits))
def reciprocal(x: Number, bits: int) -> Number:
    """The largest integer under 2^bits / x."""
    return np.int64(((1 << bits) - 1) / x)


@inline
def logarithm(x: Number, bits: int) -> Number:
    """log2(x) for x > 0, with `bits` fraction bits taken straight from below the leading one."""
    return (np.float32(x).view(np.int32) >> 23 - bits) - (127 << bits)


@_in_float(lambda x: _scaled(np.float32(1) / (x * x), -2 * logarithm(x, 0) - SQUARE_BITS))
def inverse_square(x: Number) -> Number:
    """1 / m^2 for the mantissa m of x, from 1 to 2, with SQUARE_BITS fraction bits."""
    return square_table(logarithm(x, MANTISSA_BITS) & (1 << MANTISSA_BITS) - 1)


@inline
def square_table(mantissa: int) -> Number:
    """An entry of the hardware's table: the value in the middle of the mantissa's interval."""
    middle = np.float32(2 * mantissa + (2 << MANTISSA_BITS) + 1)
    return np.int32(np.float32(4 << 2 * MANTISSA_BITS + SQUARE_BITS) / (middle * middle) + np.float32(0.5))
