"""The casts, which drop bits. Each is named for what it does, and works on a value or a record.

| Cast                              | What it drops | What happens then                                 |
|-----------------------------------|---------------|---------------------------------------------------|
| `floored`, `halved`               | low bits      | the value is rounded down                         |
| `ceiled`                          | low bits      | it is rounded up                                  |
| `towards_zero`                    | low bits      | it is rounded towards zero                        |
| `rounded`                         | low bits      | it is rounded as `formats.rounding` says          |
| `saturated`, `clamped`            | high bits     | it stops at the limit                             |
| `wrapped`, `fraction_part`        | high bits     | it wraps around, on purpose                       |
| `claimed`, `claimed_within`       | high bits     | nothing, which a simulation asserts on every beat |
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any

from amaranth.hdl import Assert, Format, Mux, Signal, Value, unsigned

from seamflow_golden.spec.words import Word

from . import device
from .pipeline import Timed, logic, mux
from .ranges import Range
from .records import each

_checking = ContextVar("checking", default=False)


@contextmanager
def claims_checked() -> Iterator[None]:
    """A design that is elaborated in this block asserts its claims. It is for simulation, not synthesis."""
    token = _checking.set(True)
    try:
        yield
    finally:
        _checking.reset(token)


def leaf_by_leaf(function: Callable[..., Timed]) -> Callable[..., Any]:
    """Let a function of one value take a record in that value's place."""

    @wraps(function)
    def apply(value: Any, *arguments: Any, **options: Any) -> Any:
        return each(lambda leaf: function(leaf, *arguments, **options), value)

    return apply


def least_bit(fraction: int) -> float:
    return 2.0**-fraction


@leaf_by_leaf
def floored(value: Timed, fraction: int) -> Timed:
    """Rounded down to `fraction` fraction bits. If that is more than it has, nothing is lost."""
    if fraction == value.fraction:
        return value
    dropped = value.fraction - fraction
    return logic(lambda code: code.shift_right(dropped), value, result=value.range.floored(fraction))


@leaf_by_leaf
def ceiled(value: Timed, fraction: int) -> Timed:
    """Rounded up to `fraction` fraction bits."""
    if fraction < value.fraction:
        value += least_bit(fraction) - least_bit(value.fraction)
    return floored(value, fraction)


@leaf_by_leaf
def towards_zero(value: Timed, fraction: int) -> Timed:
    """Rounded towards zero, to `fraction` fraction bits."""
    if fraction >= value.fraction:
        return floored(value, fraction)
    almost_a_bit = least_bit(fraction) - least_bit(value.fraction)
    result = floored(value + mux(value < 0, almost_a_bit, 0), fraction)
    # Only negative values were raised, so the highest result is that of rounding down.
    highest = max(value.range.floored(fraction).high, 0)
    return _narrowed(result, Range(result.range.low, highest, fraction))


@leaf_by_leaf
def rounded(value: Timed, fraction: int, nearest: int) -> Timed:
    """Rounded to `fraction` fraction bits: to the `nearest`, with halves going up, or else downwards."""
    if nearest and fraction < value.fraction:
        value = floored(value, fraction + 1) + least_bit(fraction + 1)
    return floored(value, fraction)


@leaf_by_leaf
def halved(value: Timed, times: Timed) -> Timed:
    """value / 2^times on a barrel shifter, rounded down to the fraction bits that the value has."""
    assert times.fraction == 0 and times.range.low >= 0
    low, high = value.range.low, value.range.high
    ends = [code >> shift for code in (low, high) for shift in (times.range.low, times.range.high)]
    result = Range(min(ends), max(ends), value.fraction)
    return logic(
        lambda code, shift: code >> shift, value, times, result=result, ns=device.LUT_NS * len(times.value)
    )


@leaf_by_leaf
def clamped(value: Timed, low: float | None = None, high: float | None = None) -> Timed:
    """The nearest number from `low` to `high`. A limit that the value cannot pass takes no logic."""
    given = value.range
    limits = _between(given, low, high)
    if limits == given:
        return value

    def clamp(code: Value) -> Value:
        result = code
        if limits.low > given.low:
            result = Mux(_is_under(code, limits.low), limits.low, result)
        if limits.high < given.high:
            result = Mux(_is_over(code, limits.high), limits.high, result)
        return result

    return logic(clamp, value, result=limits, ns=2 * device.LUT_NS)


@leaf_by_leaf
def saturated(value: Timed, word: Word) -> Timed:
    """The nearest number that `word` holds. The value must have been rounded to its fraction bits already."""
    assert value.fraction == word.fraction, "saturation does not round"
    return clamped(value, *_limits(word, value.fraction))


@leaf_by_leaf
def wrapped(value: Timed, bits: int) -> Timed:
    """The lowest `bits` bits, with no sign. It is for an address, which may be anything while it is unused."""
    return _narrowed(value, Range.of_shape(unsigned(bits), value.fraction))


@leaf_by_leaf
def fraction_part(value: Timed) -> Timed:
    """value - floored(value, 0)."""
    return wrapped(value, value.fraction)


@leaf_by_leaf
def claimed(value: Timed, low: float | None = None, high: float | None = None) -> Timed:
    """The same number, which the caller knows to be from `low` to `high`, though its range does not show it."""
    limits = _between(value.range, low, high)
    if _checking.get():
        m, code, valid = value.pipeline.m, value.value, value.pipeline.valid(value.time)
        message = Format("a claim about {} is broken: its code is {}", value.name, code)
        # A reset moves the addresses of the delay rings, which garbles the beats that it abandons.
        since_reset = Signal(range(value.time + 1), name=f"{value.name}_since_reset")
        with m.If(since_reset < value.time):
            m.d.sync += since_reset.eq(since_reset + 1)
        with m.Elif(valid):
            m.d.sync += Assert((code >= limits.low) & (code <= limits.high), message)
    return _narrowed(value, limits)


@leaf_by_leaf
def claimed_within(value: Timed, word: Word) -> Timed:
    """The same number, which the caller knows to need no more integer bits than `word` has."""
    return claimed(value, *_limits(word, value.fraction))


def _limits(word: Word, fraction: int) -> tuple[float, float]:
    """The lowest and highest numbers with this word's integer bits, and with `fraction` fraction bits."""
    limit = 2.0 ** (word.bits - word.fraction - 1)
    return -limit, limit - least_bit(fraction)


def _narrowed(value: Timed, to: Range) -> Timed:
    return logic(lambda code: code, value, result=to)


def _between(given: Range, low: float | None, high: float | None) -> Range:
    """The part of a range that lies between two numbers."""
    lowest = given.low if low is None else given.code(low)
    highest = given.high if high is None else given.code(high)
    return Range(min(max(given.low, lowest), highest), max(min(given.high, highest), lowest), given.fraction)


def _is_under(code: Value, limit: int) -> Value:
    """code < limit. For zero or minus a power of two, the high bits tell without a carry chain."""
    if limit == 0:
        return code[-1]
    if limit < 0 and (-limit).bit_count() == 1:
        return code[-1] & ~code[(-limit).bit_length() - 1 : -1].all()
    return code < limit


def _is_over(code: Value, limit: int) -> Value:
    """code > limit. For one under a power of two, the high bits tell without a carry chain."""
    if limit < 0 or (limit + 1).bit_count() != 1:
        return code > limit
    if code.shape().signed:
        return ~code[-1] & code[limit.bit_length() : -1].any()
    return code[limit.bit_length() :].any()
