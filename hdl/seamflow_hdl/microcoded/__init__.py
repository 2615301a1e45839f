"""The chip model's pass on one arithmetic unit, for parts too small for even the slowest array."""

from .machine import MicrocodedEngine

__all__ = ["MicrocodedEngine"]
