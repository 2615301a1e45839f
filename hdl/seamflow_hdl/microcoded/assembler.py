"""Turns arithmetic, written as Python expressions, into instructions for an accumulator."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import IntEnum, auto

from seamflow_golden.blocks import array


class Op(IntEnum):
    """What becomes of the accumulator, a, given the operand, x."""

    LOAD = 0
    STORE = auto()
    ADD = auto()
    SUBTRACT = auto()
    MULTIPLY = auto()
    SHIFT = auto()
    """a / 2^x, downwards."""
    LEAST = auto()
    MOST = auto()
    EXCEEDS = auto()
    """1 if a > x, and otherwise 0."""
    MAGNITUDE = auto()
    """a, or ~a if it is negative."""
    OCTAVE = auto()
    """The place of a's leading one."""
    DIVIDE = auto()
    """A step of long division: 2 (a - x) + 1 if that is positive, and otherwise 2 a."""


class Side(IntEnum):
    """A pixel, from the one being worked on. Past the picture's edge is that pixel itself."""

    WEST = array.WEST
    EAST = array.EAST
    NORTH = array.NORTH
    SOUTH = array.SOUTH
    HERE = auto()


class Lane(IntEnum):
    """A pixel of a pair."""

    LEFT = 0
    RIGHT = auto()
    SAME = auto()


def _binary(op: Op) -> Callable[[Expression, Number], Expression]:
    return lambda a, x: Step(op, a, x)


class Expression:
    __add__ = __radd__ = _binary(Op.ADD)
    __sub__ = _binary(Op.SUBTRACT)
    __mul__ = __rmul__ = _binary(Op.MULTIPLY)
    __gt__ = _binary(Op.EXCEEDS)

    def __rsub__(self, other: int) -> Expression:
        return Step(Op.SUBTRACT, other, self)

    def __lt__(self, other: Number) -> Expression:
        return Step(Op.EXCEEDS, other, self)

    def __rshift__(self, amount: Number) -> Expression:
        """A constant amount may be negative."""
        if isinstance(amount, int) and amount <= 0:
            return self * (1 << -amount) if amount else self
        return Step(Op.SHIFT, self, amount)

    def __lshift__(self, amount: int) -> Expression:
        return self >> -amount


@dataclass(frozen=True)
class Step(Expression):
    op: Op
    accumulator: Number
    operand: Number = 0


@dataclass(frozen=True)
class Port(Expression):
    """A signal outside the machine, by its name."""

    name: str


@dataclass(frozen=True)
class Word(Expression):
    """One of the words of RAM that each pixel has."""

    index: int
    side: Side = Side.HERE
    lane: Lane = Lane.SAME

    def at(self, side: int) -> Word:
        return Word(self.index, Side(side), self.lane)

    def of(self, lane: int) -> Word:
        return Word(self.index, self.side, Lane(lane))


Number = Expression | int
Instruction = tuple[Op, Word | Port | int]


class Routine:
    """Straight code for one pixel. Words from `scratch` up are its own."""

    def __init__(self, scratch: int) -> None:
        self.instructions: list[Instruction] = []
        self._free = scratch

    def __setitem__(self, place: Word | Port, value: Number) -> None:
        with self.scope():
            self._compute(value)
        self.instructions.append((Op.STORE, place))

    def let(self, value: Number) -> Word:
        """Compute now a value that is used later, or more than once."""
        word = Word(self._free)
        self._free += 1
        self[word] = value
        return word

    @contextmanager
    def scope(self) -> Iterator[None]:
        """Words that `let` gives out inside are free again afterwards."""
        free = self._free
        yield
        self._free = free

    def _compute(self, value: Number) -> None:
        if isinstance(value, Step):
            first, operand = value.accumulator, value.operand
            if (
                isinstance(operand, Step)
                and not isinstance(first, Step)
                and value.op in (Op.ADD, Op.MULTIPLY)
            ):
                first, operand = operand, first
            operand = self.let(operand) if isinstance(operand, Step) else operand
            self._compute(first)
            self._emit(value.op, operand)
        elif self.instructions[-1:] != [(Op.STORE, value)]:
            self._emit(Op.LOAD, value)

    def _emit(self, op: Op, operand: Number) -> None:
        assert isinstance(operand, Word | Port | int)
        self.instructions.append((op, operand))
