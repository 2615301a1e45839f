"""Turns a component into Verilog that an engineer can read, and that is the same on every machine."""

from .design import ports, rtlil
from .verilog import check_name, verilog

__all__ = ["check_name", "ports", "rtlil", "verilog"]
