"""The signals that have a number format, and how much of it a run used."""

from collections.abc import Mapping
from typing import Any

from seamflow_golden.spec.formats import Format, Formats
from seamflow_golden.usage import Usage

SIGNALS = tuple(name for name in Formats.model_fields if name != "rounding")


def length_keys(formats: Formats, signal: str) -> list[str]:
    """The configuration's keys for this signal's word length."""
    parts = (".integer", ".fraction") if isinstance(getattr(formats, signal), Format) else ("",)
    return [f"formats.{signal}{part}" for part in parts]


def word_bits(formats: Formats) -> int:
    """The sum of every word length that can be chosen."""
    return sum(getattr(length, "bits", length) for length in (getattr(formats, name) for name in SIGNALS))


def usage_table(formats: Formats, usage: Mapping[str, Usage]) -> dict[str, dict[str, Any]]:
    """A row for each signal that can overflow. The warp's position and grey level cannot."""
    table = {}
    for signal in (name for name in SIGNALS if name in usage):
        length, used = getattr(formats, signal), usage[signal]
        number = length if isinstance(length, Format) else Format(integer=1, fraction=length)
        table[signal] = {
            "meaning": Formats.model_fields[signal].description,
            "format": str(number),
            "bits": used.bits,
            "fraction_bits": number.fraction,
            "bits_used": used.bits_used,
            "peak": used.peak / 2**number.fraction,
            "saturations": used.saturations,
            "values": used.values,
        }
    return table
