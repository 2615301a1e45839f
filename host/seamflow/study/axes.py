"""What a sweep varies: keys of the configuration, and the values to try for each."""

import re
from collections.abc import Sequence
from typing import Any

from seamflow.config_text import is_format, parse_values
from seamflow.study.signals import SIGNALS, length_keys
from seamflow_golden.errors import InputError
from seamflow_golden.spec.config import Config

Axes = dict[str, list[Any]]

MOST_POINTS = 4096
EXTRA_INTEGER_BITS, EXTRA_FRACTION_BITS = 2, 5
"""How far past the starting word lengths the usual axes go."""


def usual_axes(config: Config) -> Axes:
    """Every word length that works, from the shortest to a few bits past the start, and the rounding."""
    start, axes = config.flat(), {}
    for key in (key for signal in SIGNALS for key in length_keys(config.formats, signal)):
        extra = EXTRA_INTEGER_BITS if key.endswith("integer") else EXTRA_FRACTION_BITS
        axes[key] = list(range(start[key] + extra + 1))
    return {**axes, "formats.rounding": ["nearest", "truncate"]}


def parse_axes(texts: Sequence[str], config: Config) -> Axes:
    """Each text is KEY=4..10 or KEY=a,b,c, or just a key or table of `formats`, for its usual values."""
    axes: Axes = {}
    for text in texts:
        key, equals, values = (part.strip() for part in text.partition("="))
        usual = {name: axis for name, axis in usual_axes(config).items() if f"{name}.".startswith(f"{key}.")}
        if key not in config.flat() and not usual:
            config.replace({key: 0})  # refuses it, and names the nearest key
        if not equals:
            if not usual:
                raise InputError(f"--vary {key} needs values, as in {key}=1,2,4 or {key}=2..8")
            axes |= usual
        elif key in config.flat():
            axes[key] = _parse_values(key, values, config)
        elif is_format(key, config) and (formats := parse_values(key, values, config)):
            axes[key] = formats
        else:
            raise InputError(f"--vary {key} names several values; choose from {', '.join(usual)}")
    for key in axes:
        if (whole := key.rpartition(".")[0]) in axes:
            raise InputError(f"--vary has both {whole} and {key}; give one or the other")
    return axes


def value_of(config: Config, key: str) -> Any:
    """The configuration's value on an axis. A whole format is written as "8.6"."""
    values = config.flat()
    return values[key] if key in values else f"{values[f'{key}.integer']}.{values[f'{key}.fraction']}"


def _parse_values(key: str, text: str, config: Config) -> list[Any]:
    if span := re.fullmatch(r"(\d+)\s*\.\.\s*(\d+)", text):
        low, high = sorted(map(int, span.groups()))
        return list(range(low, high + 1)[: MOST_POINTS + 1])
    if values := parse_values(key, text, config):
        return values
    raise InputError(f"--vary {key}: write the values as 2..8, or with commas between, not as {text!r}")
