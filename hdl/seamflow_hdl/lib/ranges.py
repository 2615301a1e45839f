"""The set of fixed-point numbers that a signal can hold, and what arithmetic makes of such sets."""

from dataclasses import dataclass

from amaranth.hdl import Shape, ShapeLike, signed, unsigned


@dataclass(frozen=True)
class Range:
    """The numbers `code / 2**fraction`, for every whole `code` from `low` to `high`.

    A signal carries the code. `fraction` is negative for multiples of two, four and so on.
    """

    low: int
    high: int
    fraction: int = 0

    @classmethod
    def of_shape(cls, shape: ShapeLike, fraction: int = 0) -> Range:
        """Everything that a signal of this shape can hold."""
        shape = Shape.cast(shape)
        if shape.signed:
            half = 1 << (shape.width - 1)
            return cls(-half, half - 1, fraction)
        return cls(0, (1 << shape.width) - 1, fraction)

    @classmethod
    def of_constant(cls, number: float) -> Range:
        """Just this number, with as few fraction bits as hold it exactly."""
        code, denominator = number.as_integer_ratio()
        return cls(code, code, denominator.bit_length() - 1)

    @property
    def shape(self) -> Shape:
        """The narrowest shape that holds every code."""
        if self.low >= 0:
            return unsigned(max(self.high.bit_length(), 1))
        return signed(1 + max(self.high, -self.low - 1).bit_length())

    def floored(self, fraction: int) -> Range:
        """The same numbers with `fraction` fraction bits. They are rounded down if that is fewer."""
        gained = fraction - self.fraction
        if gained >= 0:
            return Range(self.low << gained, self.high << gained, fraction)
        return Range(self.low >> -gained, self.high >> -gained, fraction)

    def code(self, number: float) -> int:
        """The code that stands for `number`, which this many fraction bits must hold exactly."""
        code = number * 2.0**self.fraction
        if not code.is_integer():
            raise ValueError(f"{self.fraction} fraction bits cannot hold {number}")
        return int(code)

    def __add__(self, other: Range) -> Range:
        left, right = _aligned(self, other)
        return Range(left.low + right.low, left.high + right.high, left.fraction)

    def __neg__(self) -> Range:
        return Range(-self.high, -self.low, self.fraction)

    def __sub__(self, other: Range) -> Range:
        return self + -other

    def __mul__(self, other: Range) -> Range:
        corners = [left * right for left in (self.low, self.high) for right in (other.low, other.high)]
        return Range(min(corners), max(corners), self.fraction + other.fraction)

    def __or__(self, other: Range) -> Range:
        """The smallest range that holds both."""
        left, right = _aligned(self, other)
        return Range(min(left.low, right.low), max(left.high, right.high), left.fraction)

    def __str__(self) -> str:
        """The format: "8.6" has 8 integer bits with the sign, and 6 fraction bits. "u0.10" has no sign."""
        sign = "" if self.shape.signed else "u"
        return f"{sign}{self.shape.width - self.fraction}.{self.fraction}"


FLAG = Range(0, 1)


def _aligned(left: Range, right: Range) -> tuple[Range, Range]:
    fraction = max(left.fraction, right.fraction)
    return left.floored(fraction), right.floored(fraction)
