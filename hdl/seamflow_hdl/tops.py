"""The blocks that can be exported or built alone."""

from amaranth.lib import wiring

from seamflow_golden.errors import InputError
from seamflow_golden.spec.config import Config

from .array import Array
from .core import Core
from .engine import Engine

TOPS = {"core": Core, "engine": Engine, "array": Array}


def top(name: str, config: Config) -> wiring.Component:
    if name not in TOPS:
        raise InputError(f"there is no top {name!r}; choose from {', '.join(TOPS)}")
    return TOPS[name](config)
