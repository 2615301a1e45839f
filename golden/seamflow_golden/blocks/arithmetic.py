"""The only place where the fixed and float models differ.

A number is held as its *code*: its value times 2 to the power of its fraction bits. The casts below are told how
many fraction bits a code has, and how many it should have. They match those of `seamflow_hdl.lib.casts`.

Every kernel is compiled twice. On int32 arrays these operations round and saturate exactly as the hardware
does. On float32 arrays they only scale, so the float model holds the same codes, with nothing rounded and nothing
clipped.
"""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numba import njit, types
from numba.extending import overload
from numpy.typing import NDArray

from ..spec.words import Word

Number = Any
Plane = NDArray[Any]
"""int32 in the fixed model, float32 in the float model."""

MANTISSA_BITS = 5
SQUARE_BITS = 7

_SOURCE = zlib.crc32(b"".join(path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py"))))

inline = njit(forceinline=True, error_model="numpy")


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile and cache. Numba watches only a kernel's own file, so its name gets a checksum of all the others."""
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


@_in_float(lambda x, have, want: _scaled(x, have - want))
def floored(x: Number, have: int, want: int) -> Number:
    """A code with `have` fraction bits, rounded down to `want` of them. With more, nothing is lost."""
    return (x << max(want - have, 0)) >> max(have - want, 0)


@_in_float(lambda x, have, want, nearest: _scaled(x, have - want))
def rounded(x: Number, have: int, want: int, nearest: int) -> Number:
    """Rounded to the `nearest`, with halves going up, or else downwards."""
    half = (nearest << max(have - want, 0)) >> 1
    return floored(x + half, have, want)


@_in_float(lambda x, have, want: _scaled(x, have - want))
def ceiled(x: Number, have: int, want: int) -> Number:
    return -floored(-x, have, want)


@_in_float(lambda x, have, want: _scaled(x, have - want))
def towards_zero(x: Number, have: int, want: int) -> Number:
    return ceiled(x, have, want) if x < 0 else floored(x, have, want)


@_in_float(lambda x, times: _scaled(x, times))
def halved(x: Number, times: int) -> Number:
    """x / 2^times, rounded down to the fraction bits that x has."""
    return x >> times


@_in_float(lambda x, word: x)
def saturated(x: Number, word: Word) -> Number:
    """The nearest code that `word` holds."""
    limit = 1 << (word.bits - 1)
    return min(max(x, -limit), limit - 1)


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
