"""The operations of `seamflow_golden.blocks.arithmetic`, as expressions for the accumulator."""

from .assembler import Expression, Number, Op, Routine, Step


def least(x: Number, y: Number) -> Expression:
    return Step(Op.LEAST, x, y)


def most(x: Number, y: Number) -> Expression:
    return Step(Op.MOST, x, y)


def magnitude(x: Expression) -> Expression:
    return Step(Op.MAGNITUDE, x)


def distance(x: Expression, y: Expression) -> Expression:
    return most(x - y, y - x)


def saturated(x: Expression, bits: int) -> Expression:
    return least(most(x, -(1 << bits - 1)), (1 << bits - 1) - 1)


def rounded(x: Expression, drop: int, nearest: int) -> Expression:
    return (x + (1 << drop - 1) if nearest and drop > 0 else x) >> drop


def ceiled(x: Expression, drop: int) -> Expression:
    return (x + ((1 << drop) - 1) if drop > 0 else x) >> drop


def shrunk(code: Routine, x: Expression, drop: int) -> Expression:
    x = code.let(x)
    return ((x < 0) * ((1 << drop) - 1) + x if drop > 0 else x) >> drop


def low_bits(code: Routine, x: Expression, bits: int) -> Expression:
    x = code.let(x)
    return (x >> bits) * -(1 << bits) + x


def reciprocal(code: Routine, x: Expression, fraction: int, bits: int) -> Expression:
    """1 / x just under the truth, to `bits` fraction bits, for an x of 1 or more."""
    divisor = code.let(x << bits - 1)
    work = Step(Op.DIVIDE, (1 << fraction + bits) - 1, divisor)
    for _ in range(bits - 1):
        work = Step(Op.DIVIDE, work, divisor)
    return low_bits(code, work, bits)


def quarter_octaves(code: Routine, x: Expression) -> Expression:
    """`logarithm(x, 2)`."""
    x = code.let(x)
    octave = code.let(Step(Op.OCTAVE, x))
    return (x << 2 >> octave) + (octave << 2) - 4
