"""Pipelined fixed-point values, which keep track of their own timing and format.

A `Timed` value knows on which clock after its beat it is ready, and which numbers it can hold. Operators delay
the earlier operand to meet the later one, line up the binary points, and give a result that is exact and just
wide enough. So a datapath is written as its equation, with `.reg()` wherever a register should cut the logic.
Bits are lost only in the casts of `casts.py`, and in the three approximations of `arithmetic.py`.

Pipelines never stall. One that takes a beat only every `interval` clocks holds its values, where a faster one
shifts them. The slowest pipelines are *frugal*: they are meant for small parts and slower clocks, and leave
out a register that follows only a little logic.
"""

import math
import operator
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any, overload

from amaranth.hdl import Array, Cat, Const, Module, Mux, Shape, Signal, Value
from amaranth.lib.memory import Memory

from . import device
from .control import delayed
from .ranges import FLAG, Range
from .records import each, scoped

FRUGAL_INTERVAL = 4
FOREVER = sys.maxsize


@dataclass
class Cost:
    """What a chain of pipelines has built, apart from logic and registers."""

    multipliers: int = 0
    """Multiplier blocks. A wide product takes several."""
    memory_bits: int = 0
    """Bits that its buffers must hold, before they are rounded up to whole block RAMs."""


class Pipeline:
    """A stretch of logic in which every value is a fixed number of clocks behind `valid`."""

    def __init__(self, m: Module, valid: Value, interval: int = 1, cost: Cost | None = None) -> None:
        self.m = m
        self.cost = cost or Cost()
        self.interval = interval
        self.frugal = interval >= FRUGAL_INTERVAL
        self._valid = [valid]
        self._valid_name = getattr(valid, "name", "valid")
        self._ring_addresses: dict[int, Signal] = {}

    def valid(self, time: int = 0) -> Value:
        """High `time` clocks after each beat. It has no reset, and clears as an idle input runs through."""
        while len(self._valid) <= time:
            self._valid.append(delayed(self.m, f"{self._valid_name}_d{len(self._valid)}", self._valid[-1]))
        return self._valid[time]

    def tap(self, value: Value, time: int = 0, *, fraction: int = 0, hold: int = 1, ns: float = 0) -> Timed:
        """A signal with `fraction` fraction bits that is right for `hold` clocks, from `time` after its beat."""
        value = Value.cast(value)
        held = Range.of_shape(value.shape(), fraction)
        return Timed(self, value, held, time, time + hold - 1, ns, getattr(value, "name", "input"))

    def steady(self, value: Value, fraction: int = 0) -> Timed:
        """A signal that is right on every clock, such as a setting. Any pipeline may use it."""
        return replace(self.tap(value, fraction=fraction), until=FOREVER, delays=[])

    def constant(self, number: float) -> Timed:
        exact = Range.of_constant(number)
        return Timed(self, Const(exact.low, exact.shape), exact, 0, FOREVER, 0, "constant")

    def ring_address(self, depth: int) -> Signal:
        """A counter that the delay lines of this depth share."""
        if depth not in self._ring_addresses:
            address = Signal(range(depth), name=f"ring_address_{depth}")
            self.m.d.sync += address.eq(Mux(address == depth - 1, 0, address + 1))
            self._ring_addresses[depth] = address
        return self._ring_addresses[depth]


@dataclass(eq=False)
class Timed:
    """A fixed-point number in a pipeline. Python numbers mix in freely, and mean what they say."""

    pipeline: Pipeline
    value: Value
    """The signal that carries the code."""
    range: Range
    time: int
    until: int
    """The value is right from clock `time` to clock `until` after its beat."""
    ns: float
    """Roughly how long after the clock's edge it has settled."""
    name: str
    """What its delay registers are named after."""
    delays: list[Timed] = field(default_factory=list)
    """The later copies that have been built so far. Every view of the same signal shares them."""

    @property
    def fraction(self) -> int:
        return self.range.fraction

    @property
    def is_steady(self) -> bool:
        return self.until == FOREVER

    def reg(self, name: str) -> Timed:
        """This value, registered. After little logic, a frugal pipeline gives a named wire instead."""
        if self.pipeline.frugal and self.ns <= device.UNCUT_NS:
            return self.named(name)
        return self._captured(self.time, scoped(name))

    def relayed(self) -> Timed:
        """One more register, for an operand of a multiplier.

        The build moves the last register before a multiplier into its block, which may be far from the logic.
        A frugal pipeline has no need of it.
        """
        return self if self.pipeline.frugal else self._captured(self.time, f"{self.name}_relayed")

    def named(self, name: str) -> Timed:
        """This value, on a wire that has a name in waveforms."""
        wire = Signal(self.value.shape(), name=scoped(name), attrs={"format": str(self.range)})
        self.pipeline.m.d.comb += wire.eq(self.value)
        return replace(self, value=wire, name=wire.name, delays=[])

    def at(self, time: int) -> Timed:
        """This value at a later clock. All who ask share the same delay registers."""
        assert time >= self.time, "a value cannot be had before it is ready"
        built = [copy for copy in (self, *self.delays) if copy.time <= time]
        copy = max(built, key=lambda copy: copy.until)
        while copy.until < time:
            copy = copy._delayed(time - copy.until)
            self.delays.append(copy)
        return replace(copy, range=self.range, time=time, delays=self.delays)

    def spanning(self, wider: Range) -> Timed:
        """The same number in a wider format, for a register that starts from it and then moves further."""
        assert self.range | wider == wider and self.fraction == wider.fraction
        return logic(lambda code: code, self, result=wider)

    def seen_from(self, pipeline: Pipeline, time: int) -> Timed:
        """The same signal in another pipeline, which counts this value's first clock as `time`."""
        return replace(self, pipeline=pipeline, time=time, until=time + self.until - self.time, delays=[])

    def _delayed(self, clocks: int) -> Timed:
        """One step of a delay of `clocks`: a register, or a ring of LUT RAM where that is smaller."""
        pipeline = self.pipeline
        # A register holds its value for a whole beat, while a ring turns on every clock.
        depth = min(clocks - 1, device.LUT_RAM_DEPTH)
        ring_bits = device.ring_bits(len(self.value), registers=depth // pipeline.interval + 1)
        if pipeline.interval >= FRUGAL_INTERVAL or ring_bits == 0:
            later = self._captured(self.until, f"{self.name}_at{self.until + 1}")
            return replace(later, name=self.name)

        ring = Memory(shape=ring_bits, depth=depth, init=[], attrs={"ram_style": "distributed"})
        add_submodule(pipeline.m, f"{self.name}_ring", ring)
        write = ring.write_port()
        read = ring.read_port(domain="comb")
        address = pipeline.ring_address(depth)
        pipeline.m.d.comb += [write.addr.eq(address), write.data.eq(self.value), write.en.eq(1)]
        pipeline.m.d.comb += read.addr.eq(address)
        bits: Value = read.data
        if ring_bits < len(self.value):
            bits = Cat(bits, delayed(pipeline.m, f"{self.name}_top_bit", self.value[ring_bits:], depth))
        code = resize(bits, self.value.shape())
        read_time = self.until + depth
        return replace(self, value=code, time=read_time, until=read_time)._delayed(1)

    def _captured(self, time: int, name: str) -> Timed:
        pipeline = self.pipeline
        enable = pipeline.valid(time) if pipeline.interval > 1 else None
        register = delayed(pipeline.m, name, self.value, enable=enable)
        register.attrs["format"] = str(self.range)
        return Timed(pipeline, register, self.range, time + 1, time + pipeline.interval, 0, name)

    def __add__(self, other: Operand) -> Timed:
        left, right = aligned(self, other)
        return logic(operator.add, left, right, result=left.range + right.range, ns=device.ADDER_NS)

    def __sub__(self, other: Operand) -> Timed:
        left, right = aligned(self, other)
        return logic(operator.sub, left, right, result=left.range - right.range, ns=device.ADDER_NS)

    def __rsub__(self, other: float) -> Timed:
        return self.pipeline.constant(other) - self

    def __neg__(self) -> Timed:
        return 0 - self

    @overload
    def __mul__(self, other: float) -> Timed: ...
    @overload
    def __mul__(self, other: Timed) -> Any: ...
    def __mul__(self, other: Operand) -> Any:
        """A power of two only moves the binary point. Another value gives `Products`, which are not built yet."""
        if isinstance(other, Timed):
            return Products(added=(Factors(self, other),))
        mantissa, exponent = math.frexp(other)
        if mantissa != 0.5:
            raise TypeError(f"{other} is not a power of two; `times` multiplies by other constants")
        return replace(self, range=replace(self.range, fraction=self.fraction - (exponent - 1)))

    def __truediv__(self, power_of_two: float) -> Timed:
        return self * (1 / power_of_two)

    def __lt__(self, other: Operand) -> Timed:
        if other == 0 and self.range.low < 0:
            return logic(lambda code: code[-1], self, result=FLAG)
        return logic(operator.lt, *aligned(self, other), result=FLAG, ns=device.ADDER_NS)

    def __gt__(self, other: Operand) -> Timed:
        return logic(operator.gt, *aligned(self, other), result=FLAG, ns=device.ADDER_NS)

    def __ge__(self, other: Operand) -> Timed:
        return ~(self < other)

    def __invert__(self) -> Timed:
        return _gate(operator.invert, self, ns=0)

    def __and__(self, other: Timed) -> Timed:
        return _gate(operator.and_, self, other)

    def __or__(self, other: Timed) -> Timed:
        return _gate(operator.or_, self, other)

    def __xor__(self, other: Timed) -> Timed:
        return _gate(operator.xor, self, other)

    def __bool__(self) -> bool:
        raise TypeError("a hardware value is not true or false until it runs")

    __radd__ = __add__
    __rmul__ = __mul__


Operand = Timed | float


@dataclass(frozen=True, eq=False)
class Factors:
    left: Timed
    right: Timed


@dataclass(frozen=True)
class Products:
    """A sum of products. `sharing.multiplied` builds it, once it knows which products can share a multiplier."""

    added: tuple[Factors, ...]
    subtracted: tuple[Factors, ...] = ()

    def __add__(self, other: Products) -> Products:
        return Products(self.added + other.added, self.subtracted + other.subtracted)

    def __sub__(self, other: Products) -> Products:
        return self + Products(other.subtracted, other.added)


def add_submodule(m: Module, name: str, submodule: Any) -> None:
    """Add a submodule under `name`, with a number behind it if that name is taken."""
    unique, count = name, 1
    while hasattr(m.submodules, unique):
        count += 1
        unique = f"{name}_{count}"
    m.submodules[unique] = submodule


def resize(value: Value, shape: Shape) -> Value:
    """Cut or extend a plain Amaranth value to a shape."""
    if value.shape() == shape:
        return value
    if len(value) >= shape.width:
        bits = value[: shape.width]
    else:
        padding = value[-1] if value.shape().signed else Const(0, 1)
        bits = Cat(value, padding.replicate(shape.width - len(value)))
    return bits.as_signed() if shape.signed else bits


def logic(function: Callable[..., Value], *operands: Timed, result: Range, ns: float = 0) -> Timed:
    """Combinational logic on the operands' codes, which are first brought to the same clock.

    Every operator and cast is built on this. `result` is the range that it derived for the function's code,
    and `ns` the time that the logic takes.
    """
    moving = [operand for operand in operands if not operand.is_steady] or operands[:1]
    pipeline = moving[0].pipeline
    assert all(operand.pipeline is pipeline for operand in moving), "these values are in different pipelines"
    time = max(operand.time for operand in moving)
    present = [operand if operand.is_steady else operand.at(time) for operand in operands]
    code = Value.cast(function(*(operand.value for operand in present)))
    until = min(operand.until for operand in present)
    settled = ns + max(operand.ns for operand in present)
    return Timed(pipeline, resize(code, result.shape), result, time, until, settled, moving[0].name)


def aligned(*operands: Operand) -> list[Timed]:
    """The operands on one clock and with one binary point, which loses nothing. One must be `Timed`."""
    pipeline = next(operand.pipeline for operand in operands if isinstance(operand, Timed))
    values = [operand if isinstance(operand, Timed) else pipeline.constant(operand) for operand in operands]
    time = max(value.time for value in values)
    fraction = max(value.fraction for value in values)
    # Delays come first, so that no register holds the padding.
    return [widened(value if value.is_steady else value.at(time), fraction) for value in values]


def widened(value: Timed, fraction: int) -> Timed:
    """The same number with more fraction bits, which are zero."""
    gained = fraction - value.fraction
    assert gained >= 0, "only a cast may drop fraction bits"
    if gained == 0:
        return value
    return logic(lambda code: code.shift_left(gained), value, result=value.range.floored(fraction))


def choose(index: Timed, options: Sequence[Operand]) -> Timed:
    """`options[index]`."""
    assert index.fraction == 0 and index.range.low >= 0 and index.range.high < len(options)
    _, *values = aligned(index, *options)
    union = reduce(operator.or_, (value.range for value in values))

    def select(code: Value, *codes: Value) -> Value:
        return Mux(code, codes[1], codes[0]) if len(codes) == 2 else Value.cast(Array(codes)[code])

    chosen = logic(select, index, *values, result=union, ns=device.LUT_NS)
    return replace(chosen, name=next((value.name for value in values if not value.is_steady), index.name))


def mux(select: Timed, when_set: Any, otherwise: Any) -> Any:
    """One of two values, or of two records."""
    return each(lambda one, zero: choose(select, [zero, one]), when_set, otherwise)


def _gate(function: Callable[..., Value], *flags: Timed, ns: float = device.GATE_NS) -> Timed:
    if any(flag.range | FLAG != FLAG for flag in flags):
        raise TypeError("&, |, ^ and ~ are for flags, which are 0 or 1")
    return logic(function, *flags, result=FLAG, ns=ns)
