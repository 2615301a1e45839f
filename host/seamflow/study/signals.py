"""The signals that have a number format, and how much of it a run used."""

from collections.abc import Mapping
from typing import Any

from seamflow_golden.spec.formats import Format, Formats
from seamflow_golden.usage import Usage

SIGNALS = tuple(name for name in Formats.model_fields if name != "rounding")


def integer_key(formats: Formats, signal: str) -> str | None:
    """The configuration's key for this signal's integer bits. None if its range is fixed."""
    return f"formats.{signal}.integer" if isinstance(getattr(formats, signal), Format) else None


def fraction_key(formats: Formats, signal: str) -> str:
    return f"formats.{signal}.fraction" if integer_key(formats, signal) else f"formats.{signal}"


def length_keys(formats: Formats, signal: str) -> list[str]:
    return [key for key in (integer_key(formats, signal), fraction_key(formats, signal)) if key]


def word_bits(formats: Formats) -> int:
    """The sum of every word length that can be chosen."""
    return sum(getattr(length, "bits", length) for length in (getattr(formats, name) for name in SIGNALS))


def usage_table(
    formats: Formats, fixed: Mapping[str, Usage], floating: Mapping[str, Usage]
) -> dict[str, dict[str, Any]]:
    """A row for each signal that can overflow. The warp's position and grey level cannot.

    Where the fixed model clipped a signal, its true peak comes from the float model, which clips nothing.
    """
    table = {}
    for signal in (name for name in SIGNALS if name in fixed):
        length, used = getattr(formats, signal), fixed[signal]
        number = length if isinstance(length, Format) else Format(integer=1, fraction=length)
        clipped = used.saturations and integer_key(formats, signal)
        peak = max(used.peak, floating[signal].peak) if clipped else used.peak
        table[signal] = {
            "meaning": Formats.model_fields[signal].description,
            "format": str(number),
            "bits": used.bits,
            "fraction_bits": number.fraction,
            "bits_used": used.bits_used,
            "peak": peak / 2**number.fraction,
            "integer_bits_needed": 1 + (peak >> number.fraction).bit_length(),
            "saturations": used.saturations,
            "values": used.values,
        }
    return table
