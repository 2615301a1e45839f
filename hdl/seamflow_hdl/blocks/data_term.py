"""Fold every constraint and the bias into a gain G and an offset c for each pixel.

    J = sum of weight g g' + sigma      pull = sum of weight g gt + sigma (w0 - w_ref)      all over 4 rho
    G = (J + det J) / det(I + J)        c = G (w0 + pull) - pull

A register that feeds a multiplier moves into it, far from the logic, so some operands are registered twice.
This holds the engine's only division. The reference is `seamflow_golden.blocks.data_term`.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

from amaranth.hdl import Const, Mux, Shape, signed, unsigned

from seamflow_golden.blocks.arithmetic import MANTISSA_BITS, SQUARE_BITS, square_table
from seamflow_golden.spec.controls import WEIGHT_BIAS, WEIGHT_OFF
from seamflow_golden.spec.words import BRIGHTNESS_FLOOR, Words

from ..lib.arithmetic import (
    ceiled,
    logarithm,
    magnitude,
    reciprocal,
    rounded,
    saturated,
    shifted,
    shrunk,
    total,
)
from ..lib.pipeline import Timed, apply, fold, multiply, mux
from .derivatives import Derivatives
from .flow_unit import Term, Vector

_MOST_GAIN = 2
"""Octaves by which the heaviest weight lifts a slope."""


def _slopes(constraint: Sequence[Timed], amount: Timed, words: Words) -> list[Timed]:
    """The derivatives times 2^(_MOST_GAIN - amount), in the slope format."""
    lift = words.slope + words.nearest + _MOST_GAIN - words.derivative
    scaled = [saturated(shifted(g << lift, amount).reg("scaled"), words.slope_bits + 2) for g in constraint]
    return [saturated(rounded(g.reg("scaled"), words.nearest), words.slope_bits).reg("slope") for g in scaled]


def _robust(
    gx: Timed, gy: Timed, gt: Timed, weight: Timed, floor: Timed, on: Timed, words: Words
) -> list[Timed]:
    """Slopes x, y and t, then x and y again times the share, for a weight that falls as 2 / size^2."""
    exponent = weight + (2 * _MOST_GAIN - WEIGHT_BIAS - 1)
    parts = [magnitude(g).reg("magnitude") for g in (gx, gy, gt)]
    # Where there is a floor, no bit under a whole grey level can lead.
    size = total([*parts, floor << words.derivative], "size") >> words.derivative - MANTISSA_BITS
    size_log = logarithm(size, MANTISSA_BITS)
    amount = (size_log[MANTISSA_BITS:] + (exponent >> 1) - MANTISSA_BITS).fit(unsigned(5)).reg("amount")
    table = Const(sum(int(square_table(n)) << n * SQUARE_BITS for n in range(1 << MANTISSA_BITS)))
    square = apply(lambda index: table.word_select(index, SQUARE_BITS), size_log[:MANTISSA_BITS]).reg(
        "square"
    )
    share = mux(on, mux(exponent[0], square, square << 1), 0).reg("share")
    x, y, t = _slopes((gx, gy, gt), amount, words)
    shared = multiply([(x, share), (y, share)], "shared")
    return [x, y, t, *(value.reg("shared") for value in shared)]


def _plain(gx: Timed, gy: Timed, gt: Timed, weight: Timed, on: Timed, words: Words) -> list[Timed]:
    """As `_robust`, for a weight that is a power of two."""
    exponent = weight + (2 * _MOST_GAIN - WEIGHT_BIAS)
    x, y, t = _slopes((gx, gy, gt), exponent >> 1, words)
    return [x, y, t, *(mux(on, mux(exponent[0], g, g << 1), 0).reg("shared") for g in (x, y))]


def constraint_sums(e: Derivatives, usable: Timed | None, controls: Any, words: Words) -> list[Timed]:
    """Jxx, Jxy, Jyy and the pull's two parts, without the bias. The chip model, which has no `usable`
    flag as it has no warp, takes only the brightness constraint, unweighted.
    """
    steady = e.ex.pipeline.steady
    brightness, gradient = steady(controls.brightness), steady(controls.gradient)
    if usable is None:
        weighed: Sequence[Sequence[Timed]]
        weighed = [_plain(e.ex, e.ey, e.et, brightness, brightness < WEIGHT_OFF, words)]
    else:
        floor = steady(controls.gradient_floor)
        constraints = [
            (e.ex, e.ey, e.et, brightness, steady(BRIGHTNESS_FLOOR), usable & (brightness < WEIGHT_OFF)),
            (e.exx, e.exy, e.etx, gradient, floor, usable & (gradient < WEIGHT_OFF)),
            (e.exy, e.eyy, e.ety, gradient, floor, usable & (gradient < WEIGHT_OFF)),
        ]
        weighed = fold(partial(_robust, words=words), constraints)
    products = multiply(
        [pair for x, y, t, sx, sy in weighed for pair in ((sx, x), (sx, y), (sy, y), (sx, t), (sy, t))]
    )
    return [total(products[part::5], "constraints") for part in range(5)]


def bias_pull(anchor: Vector, controls: Any) -> list[Timed]:
    """sigma (w0 - w_ref) / (4 rho), which the two pixels of a pair share."""
    pipeline = anchor.u.pipeline
    reference = controls.reference_u, controls.reference_v
    distances = [
        (w - part).reg("distance").reg("distance") for w, part in zip(anchor, reference, strict=True)
    ]
    return multiply([(distance, pipeline.steady(controls.bias)) for distance in distances], "bias_pull")


def _gain(sums: Sequence[Timed], constraints: int, controls: Any, words: Words) -> list[Timed]:
    """The diagonal rounds up and the rest towards zero, so that G's eigenvalues are never negative."""
    bits, one = words.tensor, 1 << words.tensor
    # Bounds that keep the multipliers narrow. One constraint has rank one, so only the bias gives det J a size.
    entry = (constraints << 2 * (words.slope_bits - words.slope - 1) + bits) + one - 1
    most_minor = entry * entry >> bits if constraints > 1 else 2 * entry + 8 * (entry >> bits) + 8

    def within(value: Timed, most: int) -> Timed:
        return value.fit(Shape.cast(range(most + 1)))

    drop, bias = words.product - bits, controls.bias.shift_left(bits - words.gain)
    jxx, jyy = (within(ceiled(j, drop) + bias, entry).reg("j") for j in (sums[0], sums[2]))
    jxy = shrunk(sums[1], drop).fit(signed(len(jxx) + 1)).reg("j")
    diagonal, cross = multiply([(a.reg("j"), b.reg("j")) for a, b in ((jxx, jyy), (jxy, jxy))])
    minor = within((diagonal - cross) >> bits, most_minor).reg("minor")
    determinant = within((jxx + jyy + one).reg("trace") + minor, one + 2 * entry + most_minor).reg(
        "determinant"
    )
    scale = reciprocal(determinant, bits, words.gain + 1).reg("scale")
    nxx, nyy = (within(j + minor, entry + most_minor).reg("numerator") for j in (jxx, jyy))
    xx, xy, yy = multiply([(numerator, scale) for numerator in (nxx, jxy, nyy)])
    gxx, gyy = (ceiled(g, bits + 1).fit(unsigned(words.gain + 1)).reg("gain") for g in (xx, yy))
    gxx, gyy = (apply(lambda g: Mux(g[-1], (1 << words.gain) - 1, g[:-1]), g).reg("gain") for g in (gxx, gyy))
    return [gxx, saturated(shrunk(xy, bits + 1).reg("gain"), words.gain).reg("gain"), gyy]


def solve(
    sums: Sequence[Timed],
    anchor: Sequence[Timed],
    bias: Sequence[Timed],
    constraints: int,
    controls: Any,
    words: Words,
) -> Term:
    gxx, gxy, gyy = _gain(sums[:3], constraints, controls, words)
    fine = words.gain + words.flow
    pulls = [
        ((data >> words.product - fine) + own).reg("pull") for data, own in zip(sums[3:], bias, strict=True)
    ]
    # One long delay of each pull serves both of its uses.
    pulls = [pull.at(max(pull.time, gxx.time - 2)) for pull in pulls]
    u, v = (
        saturated((w + (pull >> words.gain)).reg("pulled"), words.flow_bits).reg("pulled")
        for w, pull in zip(anchor, pulls, strict=True)
    )
    # G is symmetric, so three multipliers do.
    factors = [(gxy, u + v), (gxx - gxy, u), (gyy - gxy, v)]
    both, *own = multiply(
        [(g.reg("factor").reg("factor"), w.reg("factor").reg("factor")) for g, w in factors]
    )
    offsets = [
        ((both + part).reg("offset") - pull).reg("offset") for part, pull in zip(own, pulls, strict=True)
    ]
    cu, cv = (rounded(c, fine - words.offset, bool(words.nearest)).reg("offset") for c in offsets)
    return Term(gxx, gxy, gyy, *(saturated(c, words.offset_bits).reg("offset") for c in (cu, cv)))
