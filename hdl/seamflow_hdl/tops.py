"""The blocks that can be exported or built alone."""

from importlib import import_module

from amaranth.lib import wiring

from seamflow_golden.errors import InputError
from seamflow_golden.spec.config import Config

TOPS = ("core", "engine", "array")


def top(name: str, config: Config) -> wiring.Component:
    if name not in TOPS:
        raise InputError(f"there is no top {name!r}; choose from {', '.join(TOPS)}")
    return getattr(import_module(f".{name}", __package__), name.title())(config)
