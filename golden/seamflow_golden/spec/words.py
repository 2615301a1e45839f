"""The word length of every signal, in a form that the compiled models and the hardware can both read."""

from typing import NamedTuple

from .config import Config
from .formats import Format

DERIVATIVE_GUARD = 3
"""Fraction bits beyond a warped grey level's, which keep the derivative filters exact."""
TENSOR_GUARD = 2
"""Fraction bits of J beyond those of G."""
UPDATE_GUARD = 4
"""Fraction bits inside a flow unit, beyond those of the flow."""
BRIGHTNESS_FLOOR = 8
"""Grey levels of noise that the brightness constraint ignores."""


class Word(NamedTuple):
    """A two's-complement number that saturates."""

    fraction: int
    bits: int
    """In all, with the sign."""

    @classmethod
    def of(cls, length: Format) -> Word:
        return cls(length.fraction, length.bits)


class Words(NamedTuple):
    """A signal that can overflow has a `Word`. For one that cannot, the number is its fraction bits."""

    flow: Word
    offset: Word
    slope: Word
    line: Word
    gain: Word
    """G's diagonal, which is under 1."""
    cross_gain: Word
    """G's other entry, which is within a half of zero."""
    subpixel: int
    grey: int
    derivative: int
    tensor: int
    """J and its determinant."""
    nearest: int
    """1 where low bits are rounded to the nearest, and 0 where they are rounded down."""

    @classmethod
    def of(cls, config: Config) -> Words:
        formats = config.formats
        return cls(
            flow=Word.of(formats.flow),
            offset=Word.of(formats.offset),
            slope=Word.of(formats.slope),
            line=Word.of(formats.line),
            gain=Word(formats.gain, formats.gain + 1),
            cross_gain=Word(formats.gain, formats.gain),
            subpixel=formats.subpixel,
            grey=formats.grey,
            derivative=formats.grey + DERIVATIVE_GUARD,
            tensor=formats.gain + TENSOR_GUARD,
            nearest=int(formats.rounding == "nearest"),
        )
