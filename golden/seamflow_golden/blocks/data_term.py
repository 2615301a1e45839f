"""The data term: folds a pixel's constraints and the bias into a gain G and an offset c.

The numbers in the comments are those of the equations in docs/theory.md. The kernels work on a row at a time.
"""

from ..spec.controls import WEIGHT_BIAS, Controls
from ..spec.words import Words
from .arithmetic import (
    SQUARE_BITS,
    Number,
    Plane,
    ceiled,
    floored,
    halved,
    inline,
    inverse_square,
    kernel,
    logarithm,
    magnitude,
    reciprocal,
    rounded,
    saturated,
    towards_zero,
)
from .signals import CU, CV, GXX, GXY, GYY, Matrix, Vector

GX, GY, GT, SHARE = range(4)
"""The rows of a weighted constraint. Its weight k is split as share / 4^n, and the slopes are g / 2^n."""
JXX, JXY, JYY, BU, BV = range(5)
"""The rows of the constraints' sums."""
SHARE_BITS = SQUARE_BITS + 1
"""Fraction bits of a share, which is at most 1."""


@inline
def slope(derivative: Number, octaves: int, words: Words) -> Number:
    """A derivative over 2^octaves, in the slope format."""
    scaled = rounded(derivative, words.derivative + octaves, words.slope.fraction, words.nearest)
    return saturated(scaled, words.slope)  # (5a)


@kernel
def plain(gx: Plane, gy: Plane, gt: Plane, weight: int, words: Words, weighted: Plane) -> None:
    """Weigh a constraint by k = 2^-exponent."""
    octaves, is_odd = divmod(weight - WEIGHT_BIAS, 2)
    for x in range(len(gx)):
        weighted[GX, x] = slope(gx[x], octaves, words)
        weighted[GY, x] = slope(gy[x], octaves, words)
        weighted[GT, x] = slope(gt[x], octaves, words)
        weighted[SHARE, x] = 1 << (SHARE_BITS - is_odd)


@kernel
def robust(gx: Plane, gy: Plane, gt: Plane, weight: int, floor: int, words: Words, weighted: Plane) -> None:
    """Weigh a constraint by k = 2^-exponent / extent^2, where extent = |gx| + |gy| + |gt| + floor.

    `floor` has the derivatives' fraction bits.

    With extent = mantissa * 2^octave, the octave goes into the slopes and 1 / mantissa^2 into the share. Leaving
    the mantissa out would score the same, but doubles the distance between the fixed and float models.
    """
    half_exponent, is_odd = divmod(weight - (WEIGHT_BIAS + 1), 2)
    for x in range(len(gx)):
        extent = magnitude(gx[x]) + magnitude(gy[x]) + magnitude(gt[x]) + floor
        octaves = logarithm(extent, 0) - words.derivative + half_exponent
        weighted[GX, x] = slope(gx[x], octaves, words)
        weighted[GY, x] = slope(gy[x], octaves, words)
        weighted[GT, x] = slope(gt[x], octaves, words)
        weighted[SHARE, x] = inverse_square(extent) * (2 - is_odd)


@kernel
def constraint_sums(weighted: Plane, usable: Plane, sums: Plane) -> None:
    """Add one constraint's k g g' and k g gt to `sums`, at the pixels where it is `usable`."""
    for x in range(len(usable)):
        gx, gy, gt = weighted[GX, x], weighted[GY, x], weighted[GT, x]
        share = weighted[SHARE, x] * usable[x]
        sums[JXX, x] += share * gx * gx  # (6)
        sums[JXY, x] += share * gx * gy
        sums[JYY, x] += share * gy * gy
        sums[BU, x] += share * gx * gt  # (7)
        sums[BV, x] += share * gy * gt


@inline
def _sum_fraction(words: Words) -> int:
    """Fraction bits of a share times two slopes."""
    return SHARE_BITS + 2 * words.slope.fraction


@inline
def bias_pull(w0: Vector, controls: Controls) -> Vector:
    """s (w0 - w_ref). The reference is given in pixels of the frame, so each level halves it."""
    reference = Vector(
        halved(controls.reference_u, controls.level), halved(controls.reference_v, controls.level)
    )
    return Vector(controls.bias * (w0.u - reference.u), controls.bias * (w0.v - reference.v))  # (7)


@inline
def gain(sums: Matrix, controls: Controls, words: Words) -> Matrix:
    """G. Diagonals round up and the rest towards zero, so that no eigenvalue of J or of G is ever negative."""
    summed, tensor, fraction = _sum_fraction(words), words.tensor, words.gain.fraction
    bias = floored(controls.bias, fraction, tensor)
    jxx = ceiled(sums.xx, summed, tensor) + bias  # (6)
    jyy = ceiled(sums.yy, summed, tensor) + bias
    jxy = towards_zero(sums.xy, summed, tensor)

    det = floored(jxx * jyy - jxy * jxy, 2 * tensor, tensor)  # (8)
    denominator = (1 << tensor) + jxx + jyy + det
    exact = tensor + fraction + 1
    scale = reciprocal(denominator, exact)
    return Matrix(
        saturated(ceiled((jxx + det) * scale, exact, fraction), words.gain),
        saturated(towards_zero(jxy * scale, exact, fraction), words.cross_gain),
        saturated(ceiled((jyy + det) * scale, exact, fraction), words.gain),
    )


@inline
def offset(gain: Matrix, sums: Vector, bias_pull: Vector, w0: Vector, words: Words) -> Vector:
    """c. The b that G multiplies is rounded down to a flow's format. The b that is subtracted keeps more bits."""
    summed, flow = _sum_fraction(words), words.flow.fraction
    fine = words.gain.fraction + flow
    b = Vector(
        floored(sums.u, summed, fine) + bias_pull.u, floored(sums.v, summed, fine) + bias_pull.v
    )  # (7)
    pulled = Vector(
        saturated(w0.u + floored(b.u, fine, flow), words.flow),
        saturated(w0.v + floored(b.v, fine, flow), words.flow),
    )
    exact = Vector(  # (9)
        gain.xx * pulled.u + gain.xy * pulled.v - b.u,
        gain.xy * pulled.u + gain.yy * pulled.v - b.v,
    )
    return Vector(
        saturated(rounded(exact.u, fine, words.offset.fraction, words.nearest), words.offset),
        saturated(rounded(exact.v, fine, words.offset.fraction, words.nearest), words.offset),
    )


@kernel
def solve(
    sums: Plane, anchor: Plane, trendless: Plane, y: int, controls: Controls, words: Words, terms: Plane
) -> None:
    """Fill `terms` with G and c, for row y of frames that were linearised at the flow `anchor`.

    The bias acts on that flow. The array works without the trend, so c is made from the `trendless` anchor.
    """
    true_u, true_v, u0, v0 = anchor[0, y], anchor[1, y], trendless[0, y], trendless[1, y]
    for x in range(len(u0)):
        pull = bias_pull(Vector(true_u[x], true_v[x]), controls)
        g = gain(Matrix(sums[JXX, x], sums[JXY, x], sums[JYY, x]), controls, words)
        c = offset(g, Vector(sums[BU, x], sums[BV, x]), pull, Vector(u0[x], v0[x]), words)
        terms[GXX, x], terms[GXY, x], terms[GYY, x] = g.xx, g.xy, g.yy
        terms[CU, x], terms[CV, x] = c.u, c.v
