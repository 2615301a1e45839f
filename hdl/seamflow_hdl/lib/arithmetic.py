"""Arithmetic on pipelined values. `magnitude`, `logarithm` and `reciprocal` approximate, and the rest is exact."""

from collections.abc import Iterable, Sequence
from typing import Any

from amaranth.hdl import Cat, Const, Value

from . import device
from .casts import claimed, leaf_by_leaf, least_bit, wrapped
from .pipeline import Timed, logic, mux, widened
from .ranges import Range


def total(values: Iterable[Any], name: str) -> Any:
    """The sum of values or of records, from a tree of registered adders. Only the last is called `name`."""
    values = list(values)
    if len(values) == 1:
        return values[0]
    half = (len(values) + 1) // 2
    return (total(values[:half], f"{name}_a") + total(values[half:], f"{name}_b")).reg(name)


def times(value: Timed, factor: int, name: str) -> Timed:
    """A product with a positive whole constant, from shifts and adders, so that it takes no multiplier."""
    powers = [1 << place for place in range(factor.bit_length()) if factor >> place & 1]
    return total([value * power for power in powers], name)


def with_bit_below(value: Timed, bit: Timed | int) -> Timed:
    """value + bit * half of its least bit. That only appends a wire, where a sum would take an adder."""
    flag = bit if isinstance(bit, Timed) else value.pipeline.constant(bit)
    result = value.range + Range(flag.range.low, flag.range.high, value.fraction + 1)
    return logic(lambda code, last: Cat(last, code), value, flag, result=result)


def is_odd(value: Timed) -> Timed:
    assert value.fraction == 0
    return wrapped(value, 1)


@leaf_by_leaf
def magnitude(value: Timed) -> Timed:
    """|value| without a carry chain, which leaves a negative value one least bit too small."""
    if value.range.low >= 0:
        return value
    result = Range(0, max(value.range.high, -value.range.low - 1), value.fraction)
    return logic(lambda code: code ^ code[-1].replicate(len(code)), value, result=result, ns=device.GATE_NS)


@leaf_by_leaf
def absolute(value: Timed) -> Timed:
    """|value|, exactly."""
    result = Range(0, max(value.range.high, -value.range.low), value.fraction)
    return logic(abs, value, result=result, ns=device.ADDER_NS + device.LUT_NS)


def looked_up(index: Timed, table: Sequence[int], fraction: int) -> Timed:
    """The entry of a table of unsigned codes that the code of `index` picks."""
    assert index.range.low >= 0 and index.range.high < len(table)
    result = Range(min(table), max(table), fraction)
    width = result.shape.width
    entries = Const(sum(entry << place * width for place, entry in enumerate(table)), width * len(table))
    return logic(lambda code: entries.word_select(code, width), index, result=result, ns=2 * device.LUT_NS)


def logarithm(value: Timed, fraction: int, name: str) -> Timed:
    """log2 of a positive value, exact at the powers of two and a straight line between them.

    Its `fraction` fraction bits are the value's own, from just under the leading one.
    """
    assert value.range.low > 0, "the value's range must show that it is positive"
    places = range(value.range.low.bit_length() - 1, value.range.high.bit_length())
    octaves = [place - value.fraction for place in places]
    result = Range(octaves[0] << fraction, (octaves[-1] + 1 << fraction) - 1, fraction)

    def find_leading_one(code: Value) -> Value:
        return Cat(code[place] & ~code[place + 1 :].any() for place in places)

    def encode(one_hot: Value, code: Value) -> Value:
        padded = Cat(Const(0, fraction), code)[places[0] :]
        mantissa_masks = [padded[bit:] for bit in range(fraction)]
        octave_masks = [
            Const(sum((octave >> bit & 1) << index for index, octave in enumerate(octaves)), len(octaves))
            for bit in range(result.shape.width - fraction)
        ]
        return Cat((one_hot & mask).any() for mask in (*mantissa_masks, *octave_masks))

    one_hot = logic(find_leading_one, value, result=Range.of_shape(len(places)), ns=device.LUT_NS)
    one_hot = one_hot.reg(f"{name}_leading_one")
    return logic(encode, one_hot, value, result=result, ns=device.LUT_NS).reg(name)


def reciprocal(divisor: Timed, fraction: int, name: str) -> Timed:
    """The largest number with `fraction` fraction bits that is under 1 / divisor, for a divisor of 1 or more.

    This is long division of 0.111... in binary, and takes a clock for each bit.
    """
    assert divisor.range.low >= divisor.range.code(1), "the divisor's range must show that it is 1 or more"
    bit = least_bit(divisor.fraction)
    remainder = widened(divisor.pipeline.constant(1 - bit), divisor.fraction)
    quotient = None
    for place in range(1, fraction + 1):
        doubled = with_bit_below(remainder, 1) * 2
        rest = doubled - divisor
        fits = rest >= 0
        # A remainder is never negative, and always under the divisor.
        remainder = claimed(mux(fits, rest, doubled), 0, (divisor.range.high - 1) * bit)
        remainder = remainder.reg(f"{name}_remainder_{place}")
        quotient = fits / 2 if quotient is None else with_bit_below(quotient, fits)
        quotient = quotient.reg(f"{name}_quotient_{place}")
    assert quotient is not None
    return quotient
