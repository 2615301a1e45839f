"""The standalone core, and what software needs to know of it."""

from .core import Core
from .header import c_header
from .layout import Layout
from .registers import registers

__all__ = ["Core", "Layout", "c_header", "registers"]
