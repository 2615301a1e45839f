"""What a sweep varies: keys of the configuration, and the values to try for each."""

import re
import tomllib
from collections.abc import Sequence
from typing import Any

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
        if key not in config.flat():
            if not usual:
                config.replace({key: 0})  # refuses it, and names the nearest key
            if equals:
                raise InputError(f"--vary {key} names several values; choose from {', '.join(usual)}")
        if not equals and not usual:
            raise InputError(f"--vary {key} needs values, as in {key}=1,2,4 or {key}=2..8")
        axes |= {key: _parse_values(key, values)} if equals else usual
    return axes


def _parse_values(key: str, text: str) -> list[Any]:
    if span := re.fullmatch(r"(\d+)\s*\.\.\s*(\d+)", text):
        low, high = sorted(map(int, span.groups()))
        values = list(range(low, high + 1)[: MOST_POINTS + 1])
    else:
        quoted = re.sub(r"(?<![\w.\"'])(?!true\b|false\b)([A-Za-z]\w*)", r'"\1"', text)
        try:
            values = tomllib.loads(f"values = [{quoted}]")["values"]
        except tomllib.TOMLDecodeError:
            values = []
    if not values or not all(isinstance(value, int | float | str | list) for value in values):
        raise InputError(f"--vary {key}: write the values as 2..8, or with commas between, not as {text!r}")
    return [tuple(value) if isinstance(value, list) else value for value in values]
