"""The data term: folds a pixel's constraints and the bias into a gain G and an offset c.

    k = weight / (4 rho), times 2 / extent^2 if it is robust       (5)
    k g g' = share (g / 2^n) (g / 2^n)'                            (5a)
    J = sum of k g g'  +  s I,               s = sigma / (4 rho)   (6)
    b = sum of k g gt  +  s (w0 - w_ref)                           (7)
    G = (J + I det J) / (1 + trace J + det J)                      (8)
    c = G (w0 + b) - b                                             (9)

A constraint says that g' (w - w0) + gt = 0, where g = (gx, gy) and w0 is the flow that the second frame was
warped by. This block holds the engine's only division.

The numbers are those of docs/theory.md, whose section "Fixed point" explains the casts. A line's comment gives its
equation, and its result's format in the `default` preset: 9.8 has 9 integer bits with the sign and 8 fraction
bits, and u0.6 has no sign.
"""

import math
from collections.abc import Sequence

from seamflow_golden.blocks.arithmetic import MANTISSA_BITS, SQUARE_BITS, square_table
from seamflow_golden.spec.config import LEAST_FLOOR
from seamflow_golden.spec.controls import WEIGHT_BIAS
from seamflow_golden.spec.words import Word, Words

from ..lib.arithmetic import is_odd, logarithm, looked_up, magnitude, reciprocal, total
from ..lib.casts import ceiled, claimed, floored, fraction_part, halved, rounded, saturated, towards_zero
from ..lib.pipeline import Timed, mux
from ..lib.records import Record
from ..lib.sharing import multiplied
from ..lib.steady import Steady
from .signals import Matrix, Term, Vector

HEADROOM = 2
"""The heaviest weight makes floor(exponent / 2) as low as -HEADROOM."""
FLOOR_OCTAVES = -int(math.log2(LEAST_FLOOR))
"""The least extent of a robust constraint is 1/4, which lowers n by 2 more."""
INVERSE_SQUARES = [int(square_table(i)) for i in range(1 << MANTISSA_BITS)]
"""Entry i of 32 is 1 / (1 + (i + 1/2) / 32)^2, rounded to the nearest with 7 (SQUARE_BITS) fraction bits."""


class Constraint(Record):
    """gx (u - u0) + gy (v - v0) + gt = 0, in grey levels.

    gt is 9.7. gx and gy are 8.7, or 9.7 where one is Exx or Eyy. In `chip` they have 3 fraction bits, not 7.
    """

    gx: Timed
    gy: Timed
    gt: Timed


class Weight(Record):
    code: Timed
    """log2(4 rho / weight) + 2, as u5.0. The 2 is WEIGHT_BIAS, which keeps the register from going negative."""
    on: Timed
    """The weight is not zero, and the warp has seen this pixel. Otherwise k is 0."""


class Weighted(Record):
    """A constraint in the form of (5a), where k = share / 4^n for a whole n and a share of at most 1."""

    slopes: Constraint
    """(gx, gy, gt) / 2^n, as 1.8."""
    shared: Vector
    """share (gx, gy) / 2^n, as 1.16. One of these times a slope is a term of (6) or (7)."""


class Sums(Record):
    """What the constraints add to J and to b, as 3.24."""

    j: Matrix
    b: Vector


def slopes(constraint: Constraint, shift: Timed, headroom: int, words: Words) -> Constraint:
    """The constraint over 2^n, rounded and clipped to the slope format. `shift` is n + headroom, as u5.0.

    n may be negative, and a shifter only goes one way. So the constraint is first lifted by 2^headroom. The
    formats here are those of gt. In `chip`, `lifted` and `scaled` are 11.9, `limited` is 3.9 and the result 2.8.
    """
    kept = words.slope.fraction + (1 if words.nearest else 0)  # Rounding to the nearest needs one more bit.
    lifted = floored(constraint * 2**headroom, kept)  # (5a) 13.9
    scaled = halved(lifted, times=shift).reg("scaled")  # (5a) 13.9
    # A first, wider limit changes no result, and shortens the adder that rounds.
    wider = Word(fraction=kept, bits=words.slope.bits + 2)  # 11 bits in all, which is the format 2.9.
    limited = saturated(scaled, wider).reg("limited")  # (5a) 2.9
    near = rounded(limited, words.slope.fraction, words.nearest)  # (5a) 3.8
    return saturated(near, words.slope).reg("slope")  # (5a) 1.8


def plain(constraint: Constraint, weight: Weight, words: Words) -> Weighted:
    """The chip model's weight, k = 2^-exponent."""
    exponent = weight.code - WEIGHT_BIAS  # (5) 6.0 in chip
    n = floored(exponent / 2, 0)  # (5a) 5.0 in chip
    scaled = slopes(constraint, n + HEADROOM, HEADROOM, words)  # (5a), three slopes of 2.8 in chip
    slope = Vector(scaled.gx, scaled.gy)  # (5a), two slopes of 2.8 in chip
    # The share is 1/2 if the exponent is odd, and 1 if it is even.
    shared = mux(is_odd(exponent), slope / 2, slope)  # (5a) 2.9 in chip
    shared = mux(weight.on, shared, 0).reg("shared")  # (5a) 2.9 in chip
    return Weighted(scaled, shared)


def robust(constraint: Constraint, weight: Weight, floor: Timed, words: Words) -> Weighted:
    """The pyramid model's weight, k = 2^-exponent / extent^2. `floor` is in grey levels, as u4.2."""
    # 2^-exponent is 2 weight / (4 rho). The 1 is the logarithm of that 2.
    exponent = weight.code - (WEIGHT_BIAS + 1)  # (5) 6.0
    # The magnitude of an 8.7 is only u7.7.
    magnitudes = magnitude(constraint).reg("magnitude")  # (5) u8.7
    extent = total([*magnitudes.values(), floor], "extent")  # (5) u10.7

    # extent = mantissa * 2^octave. `logarithm` gives the octave, with mantissa - 1 as its fraction.
    extent_log = logarithm(extent, MANTISSA_BITS, "extent_log")  # (5a) 5.5
    octave = floored(extent_log, 0)  # (5a) 5.0

    # n = octave + floor(exponent / 2), and the headroom is 4.
    headroom = HEADROOM + FLOOR_OCTAVES
    shift = (octave + (floored(exponent / 2, 0) + headroom)).reg("shift")  # (5a) u5.0

    # share = 1 / mantissa^2, or half of that if the exponent is odd. The table has the middle of each of the
    # mantissa's 32 steps, so it never reaches 1.
    index = fraction_part(extent_log)  # (5a) u0.5
    inverse_square = looked_up(index, INVERSE_SQUARES, SQUARE_BITS).reg("inverse_square")  # (5a) u0.7
    share = mux(is_odd(exponent), inverse_square / 2, inverse_square)  # (5a) u0.8
    share = mux(weight.on, share, 0).reg("share")  # (5a) u0.8

    scaled = slopes(constraint, shift, headroom, words)  # (5a), three slopes of 1.8
    shared = multiplied(Vector(scaled.gx, scaled.gy).relayed() * share, "shared")  # (5a) 1.16
    return Weighted(scaled, shared.reg("shared_again").relayed())


def constraint_sums(constraints: Sequence[Weighted]) -> Sums:
    """The sums over a pixel's constraints of k g g' and of k g gt. They are exact."""

    def products(weighted: Weighted) -> Sums:
        slope, shared = weighted.slopes, weighted.shared
        j = Matrix(xx=shared.u * slope.gx, xy=shared.u * slope.gy, yy=shared.v * slope.gy)  # (6), each 1.24
        b = shared * slope.gt  # (7), each 1.24
        return Sums(j, b)

    first, *others = map(products, constraints)
    return multiplied(sum(others, first), "sum")  # (6, 7) 3.24


def bias_pull(w0: Vector, controls: Steady) -> Vector:
    """s (w0 - w_ref), which the two pixels of a pair share.

    s is `controls.bias`, as u0.10. Flows are 8.8, and here `w0` includes the trend.
    """
    distance = (w0 - Vector(controls.reference_u, controls.reference_v)).reg("distance")  # (7) 9.8
    return multiplied(distance.relayed() * controls.bias, "bias_pull")  # (7) 9.18


def gain(sums: Matrix, controls: Steady, words: Words) -> Matrix:
    """G, from the sums of (6) as 3.24.

    Diagonals round up and the rest towards zero, so that no eigenvalue of J or of G is ever negative.
    """
    # Formats follow from ranges. Three constraints sum to under 3, and s is under 1, so J's diagonal is under 4.
    jxx = (ceiled(claimed(sums.xx, low=0), words.tensor) + controls.bias).reg("j_xx")  # (6) u2.12
    jyy = (ceiled(claimed(sums.yy, low=0), words.tensor) + controls.bias).reg("j_yy")  # (6) u2.12
    jxy = towards_zero(sums.xy, words.tensor).reg("j_xy")  # (6) 3.12

    j = Matrix(jxx, jxy, jyy).relayed()  # (6), in the three formats above
    exact_det = multiplied(j.xx * j.yy - j.xy * j.xy, "exact_det")  # (8) 5.24
    det = floored(claimed(exact_det, low=0), words.tensor).named("det")  # (8) u4.12
    trace_and_one = (jxx + jyy + 1).reg("trace_and_one")  # (8) u4.12
    denominator = (trace_and_one + det).reg("denominator")  # (8) u5.12
    # The scale is the largest number under 1 / denominator, so it never reaches 1.
    scale = reciprocal(denominator, words.gain.fraction + 1, "scale")  # (8) u0.11

    nxx = (jxx + det).reg("numerator_xx")  # (8) u5.12
    nyy = (jyy + det).reg("numerator_yy")  # (8) u5.12
    # Off the diagonal this product has a sign, and is 3.23.
    exact = multiplied(Matrix(nxx, jxy, nyy) * scale.relayed(), "exact_gain")  # (8) u5.23

    # A numerator is under the denominator, so only the rounding can bring a diagonal to 1.
    gxx = claimed(ceiled(exact.xx, words.gain.fraction), high=1).reg("rounded_gain_xx")  # (8) u1.10
    gyy = claimed(ceiled(exact.yy, words.gain.fraction), high=1).reg("rounded_gain_yy")  # (8) u1.10
    gxy = towards_zero(exact.xy, words.gain.fraction).reg("rounded_gain_xy")  # (8) 3.10
    return Matrix(
        xx=saturated(gxx, words.gain).reg("gain_xx"),  # (8) u0.10
        xy=saturated(gxy, words.cross_gain).reg("gain_xy"),  # (8) 0.10
        yy=saturated(gyy, words.gain).reg("gain_yy"),  # (8) u0.10
    )


def offset(gain: Matrix, sums: Vector, bias_pull: Vector, w0: Vector, words: Words) -> Vector:
    """c, from the sums of (7) as 3.24. Here `w0` has had the trend taken off, if there is one.

    The b that G multiplies is rounded down to a flow's 8 fraction bits. The b that is subtracted keeps 18.
    """
    b = (floored(sums, words.gain.fraction + words.flow.fraction) + bias_pull).reg("b")  # (7) 10.18
    # b is ready long before G. One delay to two clocks before G serves both of its uses.
    b = b.at(max(b.time, gain.time - 2))
    wide = (w0 + floored(b, words.flow.fraction)).reg("wide_pulled")  # (9) 10.8
    pulled = saturated(wide, words.flow).reg("pulled")  # (9) 8.8

    # G is symmetric, so three products do for G times `pulled` = (u, v). With t = Gxy (u + v), which is
    # `cross` times `both`, it is (t + (Gxx - Gxy) u, t + (Gyy - Gxy) v), or t + `diagonal` times `own`.
    cross = gain.xy.reg("cross").relayed()  # (9) 0.10
    both = (pulled.u + pulled.v).reg("pulled_sum").relayed()  # (9) 9.8
    diagonal = (Vector(gain.xx, gain.yy) - gain.xy).reg("diagonal").relayed()  # (9) 2.10
    own = pulled.reg("pulled_again").relayed()  # (9) 8.8
    gain_pulled = multiplied(diagonal * own + cross * both, "gain_pulled")  # (9) 10.18

    exact = (gain_pulled - b).reg("exact_c")  # (9) 11.18
    near = rounded(exact, words.offset.fraction, words.nearest).reg("rounded_c")  # (9) 11.9
    return saturated(near, words.offset).reg("c")  # (9) 7.9


def solve(sums: Sums, bias_pull: Vector, w0: Vector, controls: Steady, words: Words) -> Term:
    """A pixel's G and c. Its `w0` is that of (9), without the trend."""
    matrix = gain(sums.j, controls, words)
    return Term(matrix, offset(matrix, sums.b, bias_pull, w0, words))
