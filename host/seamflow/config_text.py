"""Values of the configuration as they are typed on a command line, for `--set` and `--vary`."""

import re
import tomllib
from collections.abc import Iterable
from typing import Any

from seamflow_golden.errors import InputError
from seamflow_golden.spec.config import Config

BARE_WORD = re.compile(r"(?<![\w.\"'])(?!true\b|false\b)([A-Za-z]\w*)")


def is_format(key: str, config: Config) -> bool:
    """Whether the key names a whole number format, such as `formats.flow`."""
    return f"{key}.fraction" in config.flat()


def parse_values(key: str, text: str, config: Config) -> list[Any]:
    """TOML values with commas between, in which words and formats need no quotes. Empty if that is not so."""
    if is_format(key, config):
        formats = [part.strip(" \"'") for part in text.split(",")]
        return formats if all(re.fullmatch(r"\d+\.\d+", part) for part in formats) else []
    quoted = BARE_WORD.sub(r'"\1"', text)
    try:
        values = tomllib.loads(f"values = [{quoted}]")["values"]
    except tomllib.TOMLDecodeError:
        return []
    if not all(isinstance(value, int | float | str | list) for value in values):
        return []
    return [tuple(value) if isinstance(value, list) else value for value in values]


def parse_changes(texts: Iterable[str], config: Config) -> dict[str, Any]:
    """Each text is KEY=VALUE. Several values, with commas between, are a list."""
    changes = {}
    for text in texts:
        key, _, written = (part.strip() for part in text.partition("="))
        values = parse_values(key, written, config)
        if not values:
            raise InputError(
                f"--set takes KEY=VALUE, as in formats.flow=8.6 or hardware.sweeps=4, not {text!r}"
            )
        changes[key] = values[0] if len(values) == 1 else tuple(values)
    return changes
