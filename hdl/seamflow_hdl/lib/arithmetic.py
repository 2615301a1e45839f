"""Rounding, saturation and the other operations of the fixed model, on `Timed` values."""

from collections.abc import Sequence

from amaranth.hdl import Cat, Mux, Value, signed, unsigned

from .pipeline import Timed, apply, mux, pack, resize


def total(values: Sequence[Timed], name: str = "sum") -> Timed:
    """A sum, as a tree of registered adders."""
    if len(values) == 1:
        return values[0]
    half = (len(values) + 1) // 2
    return (total(values[:half], name) + total(values[half:], name)).reg(name)


def rounded(value: Timed, drop: int, nearest: bool = True) -> Timed:
    """Drop low bits: to the nearest, with halves going up, or else downwards. A negative count adds zeros."""
    return ((value >> drop - 1) + 1) >> 1 if nearest and drop > 0 else value >> drop


def saturated(value: Timed, bits: int) -> Timed:
    """The nearest signed number of this many bits."""

    def clamp(wide: Value) -> Value:
        wide = resize(wide, signed(max(len(wide) + (not wide.shape().signed), bits)))
        sign, spare = wide[-1], wide[bits - 1 :]
        limit = Mux(sign, 1 << bits - 1, (1 << bits - 1) - 1)
        return Mux(spare.all() | ~spare.any(), wide[:bits], limit).as_signed()

    return apply(clamp, value)


def magnitude(value: Timed) -> Timed:
    """|value| without a carry chain: one too small for negative values."""
    return apply(lambda v: v[:-1] ^ v[-1].replicate(len(v) - 1), value)


def ceiled(value: Timed, drop: int) -> Timed:
    return (value + ((1 << max(drop, 0)) - 1)) >> drop


def shrunk(value: Timed, drop: int) -> Timed:
    """Drop low bits, towards zero."""
    return (value + mux(value[-1], (1 << drop) - 1, 0) if drop > 0 else value) >> drop


def shifted(value: Timed, amount: Timed | Value) -> Timed:
    """value / 2^amount, downwards, on a barrel shifter."""
    return apply(lambda v, n: v >> n, value, amount)


def logarithm(value: Timed, bits: int) -> Timed:
    """log2 of a positive value, with `bits` fraction bits taken straight from below the leading one."""
    places = range(len(value))
    leading = apply(lambda v: Cat(v[n] & ~v[n + 1 :].any() for n in places), value).reg("leading_one")

    def select(one: Value, padded: Value) -> Value:
        digits = [sum((n >> bit & 1) << n for n in places) for bit in range(places[-1].bit_length())]
        return Cat((one & mask).any() for mask in (*(padded[bit:] for bit in range(bits)), *digits))

    return apply(select, leading, value << bits).reg("logarithm")


def reciprocal(value: Timed, fraction: int, bits: int) -> Timed:
    """1 / value just under the truth, to `bits` fraction bits, for a value of 1 or more. A bit a clock."""
    remainder = value.pipeline.steady((1 << fraction) - 1)
    quotient: list[Timed] = []
    for _ in range(bits):
        doubled = apply(lambda r: Cat(1, r), remainder)
        rest = doubled - value
        remainder = mux(rest[-1], doubled, rest).fit(unsigned(min(len(doubled), len(value)))).reg("remainder")
        quotient = [pack([~rest[-1], *quotient]).reg("quotient")]
    return quotient[0]


def times(value: Timed, factor: int) -> Timed:
    """A product with a positive constant, from shifts and adders, so that it takes no multiplier."""
    return total([value << place for place in range(factor.bit_length()) if factor >> place & 1], "multiple")
