"""The pass engine, which joins the blocks into one stream."""

from .engine import Engine

__all__ = ["Engine"]
