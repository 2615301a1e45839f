"""Pipelines that count their own cycles.

A `Timed` value knows on which clock after its beat it is ready. Operators delay the earlier operand to meet
the later one, so a datapath is written as its equation, with `.reg()` wherever a register should cut it.
Pipelines never stall. One that takes a beat only every `interval` clocks holds values instead of shifting
them, and `fold` lets one copy of a circuit serve several uses in turn. The slowest are `frugal`: they are
meant for small parts and slower clocks, and leave out a cut that follows only a little logic.
"""

from __future__ import annotations

import math
import operator
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, Shape, Signal, Value
from amaranth.lib.memory import Memory

from seamflow_golden.spec.config import MULTIPLIER_BITS

from .lateness import lateness

FRUGAL_INTERVAL = 4
UNCUT_NS = 5.0
"""A frugal pipeline lets this much logic share a clock with whatever follows it."""
RING_DEPTH = 16
"""Words in a LUT RAM, which replaces a long, wide shift register."""


@dataclass
class Cost:
    """What a chain of pipelines has built, apart from logic and registers."""

    multipliers: int = 0
    """Of 18x18 bits; a wider product counts as several."""
    memory_bits: int = 0
    """That its buffers must hold, before they are rounded up to whole block RAMs."""


class Pipeline:
    """A stretch of logic in which every value is a fixed number of clocks behind `valid`."""

    def __init__(self, m: Module, valid: Value, interval: int = 1, cost: Cost | None = None) -> None:
        self.m = m
        self.cost = cost or Cost()
        self.interval = interval
        self.frugal = interval >= FRUGAL_INTERVAL
        self._valid = [valid]
        self._ring_addresses: dict[int, Signal] = {}

    def valid(self, time: int = 0) -> Value:
        """High `time` clocks after each beat. Not reset: it clears as the entrance's low level runs through."""
        while len(self._valid) <= time:
            later = Signal(name=f"valid_{len(self._valid)}", reset_less=True)
            self.m.d.sync += later.eq(self._valid[-1])
            self._valid.append(later)
        return self._valid[time]

    def tap(self, value: Value, time: int = 0, hold: int = 1, ns: float = 0) -> Timed:
        """A value that is right for `hold` clocks, from `time` clocks after its beat."""
        return Timed(self, Value.cast(value), time, time + hold - 1, ns)

    def steady(self, value: Value | int) -> Timed:
        """A value that is right on every clock."""
        return self.tap(Value.cast(value), hold=sys.maxsize)

    def ring_address(self, depth: int) -> Signal:
        """A counter that the delay lines of this depth share."""
        if depth not in self._ring_addresses:
            address = self._ring_addresses[depth] = Signal(range(depth), name=f"ring_{depth}")
            self.m.d.sync += address.eq(Mux(address == depth - 1, 0, address + 1))
        return self._ring_addresses[depth]


def _binary(function: Callable[[Any, Any], Any]) -> Callable[[Timed, Any], Timed]:
    return lambda self, other: apply(function, self, other)


class Timed:
    """A value that is right from clock `time` to clock `until` after its beat, about `ns` into each.

    Plain Amaranth values and integers mix in freely, and are taken to be steady.
    """

    def __init__(self, pipeline: Pipeline, value: Value, time: int, until: int, ns: float = 0) -> None:
        self.pipeline = pipeline
        self.value = value
        self.time = time
        self.until = until
        self.ns = ns
        self._copies = [self]

    def reg(self, name: str | None = None) -> Timed:
        """This value, registered."""
        if self.pipeline.frugal and self.ns <= UNCUT_NS:
            wire = Signal(self.value.shape(), name=name or "cut")
            self.pipeline.m.d.comb += wire.eq(self.value)
            return Timed(self.pipeline, wire, self.time, self.until, self.ns)
        return self._capture(self.time, name or "cut")

    def at(self, time: int) -> Timed:
        """This value at a later clock. Delays are shared between all who ask."""
        assert time >= self.time, "a value cannot be had before it is ready"
        copy = max((copy for copy in self._copies if copy.time <= time), key=lambda copy: copy.time)
        while copy.until < time:
            copy = copy._delay(time - copy.until)
            self._copies.append(copy)
        if copy.time == time:
            return copy
        later = Timed(self.pipeline, copy.value, time, copy.until, copy.ns)
        later._copies = self._copies
        return later

    def seen_from(self, pipeline: Pipeline, time: int) -> Timed:
        """The same signal, in a pipeline that counts its first clock as `time`."""
        return Timed(pipeline, self.value, time, time + self.until - self.time, self.ns)

    def _delay(self, clocks: int) -> Timed:
        """One step of a delay of `clocks`: a register, or a ring of LUT RAM when that is smaller."""
        pipeline, name = self.pipeline, getattr(self.value, "name", "value").removesuffix("_late") + "_late"
        if pipeline.interval > 1 or clocks < 5 or len(self) < 4:
            return self._capture(self.until, name)
        depth = min(clocks - 1, RING_DEPTH)
        ring = Memory(shape=self.value.shape(), depth=depth, init=[], attrs={"ram_style": "distributed"})
        write, read = ring.write_port(), ring.read_port(domain="comb")
        address = pipeline.ring_address(depth)
        pipeline.m.submodules += ring
        pipeline.m.d.comb += [write.addr.eq(address), write.data.eq(self.value), write.en.eq(1)]
        pipeline.m.d.comb += read.addr.eq(address)
        return pipeline.tap(read.data, self.time + depth).reg(name)

    def _capture(self, time: int, name: str) -> Timed:
        pipeline = self.pipeline
        register = Signal(self.value.shape(), name=name, reset_less=True)
        with pipeline.m.If(pipeline.valid(time) if pipeline.interval > 1 else 1):
            pipeline.m.d.sync += register.eq(self.value)
        return pipeline.tap(register, time + 1, pipeline.interval)

    def fit(self, shape: Shape) -> Timed:
        """The same number in another shape, where the caller knows that it fits."""
        return apply(lambda value: resize(value, shape), self)

    def __len__(self) -> int:
        return len(self.value)

    def __bool__(self) -> bool:
        raise TypeError("a hardware value is not true or false until it runs")

    def __getitem__(self, key: int | slice) -> Timed:
        return apply(lambda value: value[key], self)

    def __lshift__(self, amount: int) -> Timed:
        """Multiply by a power of two; a negative amount divides, and rounds down."""
        return apply(lambda value: value.shift_left(amount), self)

    def __rshift__(self, amount: int) -> Timed:
        return self << -amount

    def __invert__(self) -> Timed:
        return apply(operator.invert, self)

    __add__ = _binary(operator.add)
    __sub__ = _binary(operator.sub)
    __mul__ = _binary(operator.mul)
    __and__ = _binary(operator.and_)
    __or__ = _binary(operator.or_)
    __xor__ = _binary(operator.xor)
    __lt__ = _binary(operator.lt)
    __gt__ = _binary(operator.gt)
    __ge__ = _binary(operator.ge)


def resize(value: Value, shape: Shape) -> Value:
    """Cut or extend a value to a shape."""
    padding = value[-1] if value.shape().signed else Const(0, 1)
    bits = value[: shape.width]
    if len(bits) < shape.width:
        bits = Cat(bits, padding.replicate(shape.width - len(bits)))
    return bits.as_signed() if shape.signed else bits


def ready(*values: Timed) -> int:
    """The first clock on which all of these can be had."""
    return max(value.time for value in values)


def apply(function: Callable[..., Any], *arguments: Any) -> Timed:
    """Combinational logic on values that are first brought to the same clock."""
    timed = [argument for argument in arguments if isinstance(argument, Timed)]
    pipeline, time = timed[0].pipeline, ready(*timed)
    assert all(value.pipeline is pipeline for value in timed), "these values belong to different pipelines"
    aligned = [argument.at(time) if isinstance(argument, Timed) else argument for argument in arguments]
    result = function(*(argument.value if isinstance(argument, Timed) else argument for argument in aligned))
    until = min(argument.until for argument in aligned if isinstance(argument, Timed))
    known = {id(argument.value): argument.ns for argument in aligned if isinstance(argument, Timed)}
    return Timed(pipeline, Value.cast(result), time, until, lateness(Value.cast(result), known))


def mux(select: Any, when_set: Any, otherwise: Any) -> Timed:
    return apply(Mux, select, when_set, otherwise)


def pack(values: Sequence[Timed]) -> Timed:
    return apply(Cat, *values)


def unpack(word: Timed, like: Sequence[Timed]) -> list[Timed]:
    """Split what `pack(like)` joined."""
    parts, start = [], 0
    for value in like:
        parts.append(word[start : start + len(value)].fit(value.value.shape()))
        start += len(value)
    return parts


def fold(function: Callable[..., Sequence[Timed]], uses: Sequence[Sequence[Timed]]) -> list[Sequence[Timed]]:
    """`[function(*use) for use in uses]`, from as few copies of the circuit as the rate allows."""
    pipeline = uses[0][0].pipeline
    copies = -(-len(uses) // pipeline.interval)
    turns = -(-len(uses) // copies)
    groups = [uses[start : start + turns] for start in range(0, len(uses), turns)]
    return [result for group in groups for result in _in_turn(function, group)]


def _in_turn(
    function: Callable[..., Sequence[Timed]], uses: Sequence[Sequence[Timed]]
) -> list[Sequence[Timed]]:
    if len(uses) == 1:
        return [function(*uses[0])]
    outer = uses[0][0].pipeline
    m, spacing = outer.m, outer.interval // len(uses)
    start = max(ready(*use) - turn * spacing for turn, use in enumerate(uses))
    times = [start + turn * spacing for turn in range(len(uses))]

    busy = Signal(reset_less=True)
    m.d.sync += busy.eq(Cat(outer.valid(time) for time in times).any())
    inner = Pipeline(m, busy, spacing, outer.cost)
    inner.frugal = outer.frugal
    operands = []
    for choices in zip(*uses, strict=True):
        values = [choice.at(time).value for choice, time in zip(choices, times, strict=True)]
        turns = [Mux(outer.valid(time), value, 0) for value, time in zip(values, times, strict=True)]
        shape = Shape.cast(reduce(operator.or_, values).shape())
        operand = Signal(shape, reset_less=True)
        with m.If(Cat(outer.valid(time) for time in times).any() if spacing > 1 else 1):
            m.d.sync += operand.eq(reduce(operator.or_, turns))
        operands.append(inner.tap(operand, hold=spacing))

    results = function(*operands)
    return [[r.seen_from(outer, time + 1 + r.time) for r in results] for time in times]


def multiply(factors: Sequence[tuple[Timed, Timed]], name: str = "product") -> list[Timed]:
    """Registered products, on multipliers that are shared at the lower rates."""

    def multiplier(a: Timed, b: Timed) -> list[Timed]:
        a.pipeline.cost.multipliers += math.ceil(len(a) / MULTIPLIER_BITS) * math.ceil(
            len(b) / MULTIPLIER_BITS
        )
        return [(a * b).reg(name)]

    products = fold(multiplier, factors)
    return [
        product.fit((a.value * b.value).shape()) for (product,), (a, b) in zip(products, factors, strict=True)
    ]


class Steady:
    """Values that do not change during a job. Each block takes its own registered copy, so that no net has to
    cross the chip in one clock. A copy is made only of what is read.
    """

    def __init__(self, m: Module, source: Any) -> None:
        self._m, self._source = m, source

    def __getattr__(self, name: str) -> Signal:
        value = Value.cast(getattr(self._source, name))
        copy = Signal(value.shape(), name=name, reset_less=True)
        self._m.d.sync += copy.eq(value)
        setattr(self, name, copy)
        return copy
