"""Fixed-point number formats, shared by the fixed model and the hardware."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class Section(BaseModel):
    """A part of the configuration: immutable, and strict about unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class Format(Section):
    """A two's-complement number. `integer` counts the sign bit: 8.8 holds -128 to just under 128."""

    integer: int = Field(ge=1, le=12)
    fraction: int = Field(ge=0, le=16)

    @property
    def bits(self) -> int:
        return self.integer + self.fraction

    @property
    def largest(self) -> int:
        """The largest code. The smallest is `-largest - 1`."""
        return (1 << self.bits - 1) - 1

    def encode(self, value: float) -> int:
        return round(value * (1 << self.fraction))

    def __str__(self) -> str:
        return f"{self.integer}.{self.fraction}"


class Formats(Section):
    """Built in: the word length of every signal. Integer bits include the sign."""

    flow: Format = Field(default=Format(integer=8, fraction=8), description="a flow component, in pixels")
    offset: Format = Field(
        default=Format(integer=7, fraction=9), description="the data term's vector c, in pixels"
    )
    slope: Format = Field(default=Format(integer=1, fraction=8), description="a weighted image derivative")
    line: Format = Field(default=Format(integer=1, fraction=6), description="a line unit's state, in pixels")
    gain: int = Field(
        default=10, ge=2, le=14, description="fraction bits of the data term's matrix, which is under 1"
    )
    subpixel: int = Field(default=8, ge=1, le=8, description="fraction bits of the warp's position")
    grey: int = Field(default=4, ge=0, le=4, description="fraction bits of a warped grey level")
    rounding: Literal["nearest", "truncate"] = Field(
        default="nearest", description="how low bits are dropped"
    )
