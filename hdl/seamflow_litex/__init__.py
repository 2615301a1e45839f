"""Seamflow in a LiteX system. This package needs the extra `seamflow[litex]`."""

from importlib.util import find_spec

from seamflow_golden.errors import SeamflowError

if not all(map(find_spec, ["migen", "litex", "litedram", "liteeth", "litex_boards"])):
    raise SeamflowError("this needs LiteX; install it with: pip install 'seamflow[litex]'")

from .core import Seamflow

__all__ = ["Seamflow"]
