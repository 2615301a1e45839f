"""Seamflow in a LiteX system. This package needs the extra `litex`."""

from importlib.util import find_spec

from seamflow_golden.errors import SeamflowError

if not all(map(find_spec, ["migen", "litex", "litedram", "liteeth", "litex_boards"])):
    raise SeamflowError("this needs LiteX; in Seamflow's folder, run: pip install '.[litex]'")

from .core import Seamflow

__all__ = ["Seamflow"]
