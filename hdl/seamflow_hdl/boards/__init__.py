"""Whole designs for two small boards, which a host drives over a serial link."""

from .top import BOARDS, Board, BoardTop

__all__ = ["BOARDS", "Board", "BoardTop"]
