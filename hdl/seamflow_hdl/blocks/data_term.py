"""The data term: folds a pixel's constraints and the bias into a gain G and an offset c.

    k = weight / (4 rho), times 2 / size^2 if it is robust         (5)
    J = sum of k g g'  +  s I,               s = sigma / (4 rho)   (6)
    b = sum of k g gt  +  s (w0 - w_ref)                           (7)
    G = (J + I det J) / (1 + trace J + det J)                      (8)
    c = G (w0 + b) - b                                             (9)

A constraint says that g' (w - w0) + gt = 0, where g = (gx, gy) and w0 is the flow that the second frame was
warped by. The numbers are those of docs/theory.md. A line's comment gives its equation, and the format of its
result in the `default` preset. This block holds the engine's only division.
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
"""Octaves by which the heaviest weight lifts a slope. Slopes are lifted first, so the shifter only goes down."""
FLOOR_OCTAVES = -int(math.log2(LEAST_FLOOR))
"""Octaves by which the least size lifts a robust constraint's slopes further."""
INVERSE_SQUARES = [int(square_table(mantissa)) for mantissa in range(1 << MANTISSA_BITS)]


class Constraint(Record):
    """gx (u - u0) + gy (v - v0) + gt = 0."""

    gx: Timed
    gy: Timed
    gt: Timed


class Weight(Record):
    code: Timed
    """log2(4 rho / weight) + WEIGHT_BIAS, as the register holds it."""
    on: Timed
    """The constraint counts at this pixel."""


class Weighted(Record):
    """A constraint with its weight k split in two: k = share / 4^n, for a whole n and a share up to 1."""

    slopes: Constraint
    """The constraint over 2^n."""
    shared: Vector
    """The slopes' gx and gy, times the share. One of these times a slope has the whole weight."""


class Sums(Record):
    """What the constraints add to J and to b."""

    j: Matrix
    b: Vector


def slopes(constraint: Constraint, octaves: Timed, headroom: int, words: Words) -> Constraint:
    """The constraint over 2^(octaves - headroom), in the slope format."""
    slope = words.slope
    lifted = floored(constraint * 2**headroom, slope.fraction + words.nearest)
    scaled = halved(lifted, octaves).reg("scaled")  # (5) 13.9
    # A first, wider limit changes no result, and shortens the adder that rounds.
    wider = Word(slope.fraction + words.nearest, slope.bits + 2)
    limited = saturated(scaled, wider).reg("limited")  # (5) 2.9
    return saturated(rounded(limited, slope.fraction, words.nearest), slope).reg("slope")  # (5) 1.8


def plain(constraint: Constraint, weight: Weight, words: Words) -> Weighted:
    """Weigh a constraint by k = 2^-exponent."""
    exponent = weight.code - WEIGHT_BIAS
    scaled = slopes(constraint, floored(exponent / 2, 0) + HEADROOM, HEADROOM, words)
    g = Vector(scaled.gx, scaled.gy)
    shared = mux(weight.on, mux(is_odd(exponent), g / 2, g), 0).reg("shared")
    return Weighted(scaled, shared)


def robust(constraint: Constraint, weight: Weight, floor: Timed, words: Words) -> Weighted:
    """Weigh a constraint by k = 2^-exponent / size^2, where size = |gx| + |gy| + |gt| + floor."""
    exponent = weight.code - (WEIGHT_BIAS + 1)
    magnitudes = magnitude(constraint).reg("magnitude")  # (5) u8.7
    size = total([*magnitudes.values(), floor], "size")  # (5) u10.7

    # With size = mantissa * 2^octave, the octave goes into the slopes and 1 / mantissa^2 into the share.
    headroom = HEADROOM + FLOOR_OCTAVES
    size_log = logarithm(size, MANTISSA_BITS, "size_log")  # (5) 5.5
    octaves = (floored(size_log, 0) + (floored(exponent / 2, 0) + headroom)).reg("octaves")  # (5) u5.0
    square = looked_up(fraction_part(size_log), INVERSE_SQUARES, SQUARE_BITS).reg("square")  # (5) u0.7
    share = mux(weight.on, mux(is_odd(exponent), square / 2, square), 0).reg("share")  # (5) u0.8

    scaled = slopes(constraint, octaves, headroom, words)
    shared = multiplied(Vector(scaled.gx, scaled.gy) * share, "shared")  # (5) 1.16
    return Weighted(scaled, shared.reg("shared_again"))


def constraint_sums(constraints: Sequence[Weighted]) -> Sums:
    """The sums over a pixel's constraints of k g g' and of k g gt."""

    def products(weighted: Weighted) -> Sums:
        g, kg = weighted.slopes, weighted.shared
        j = Matrix(xx=kg.u * g.gx, xy=kg.u * g.gy, yy=kg.v * g.gy)
        return Sums(j, b=kg * g.gt)

    first, *others = map(products, constraints)
    return multiplied(sum(others, first), "sum")  # (6, 7) 3.24


def bias_pull(w0: Vector, controls: Steady) -> Vector:
    """s (w0 - w_ref), which the two pixels of a pair share."""
    distance = (w0 - Vector(controls.reference_u, controls.reference_v)).reg("distance")  # (7) 9.8
    return multiplied(distance.relayed() * controls.bias, "bias_pull")  # (7) 9.18


def gain(sums: Matrix, controls: Steady, words: Words) -> Matrix:
    """G. Diagonals round up and the rest towards zero, so that no eigenvalue of J or of G is ever negative."""
    jxx = (ceiled(claimed(sums.xx, low=0), words.tensor) + controls.bias).reg("j_xx")  # (6) u2.12
    jyy = (ceiled(claimed(sums.yy, low=0), words.tensor) + controls.bias).reg("j_yy")  # (6) u2.12
    jxy = towards_zero(sums.xy, words.tensor).reg("j_xy")  # (6) 3.12

    j = Matrix(jxx, jxy, jyy).relayed()
    exact_det = multiplied(j.xx * j.yy - j.xy * j.xy, "exact_det")  # (8) 5.24
    det = floored(claimed(exact_det, low=0), words.tensor).named("det")  # (8) u4.12
    trace_and_one = (jxx + jyy + 1).reg("trace_and_one")  # (8) u4.12
    denominator = (trace_and_one + det).reg("denominator")  # (8) u5.12
    scale = reciprocal(denominator, words.gain.fraction + 1, "scale")  # (8) u0.11

    nxx = (jxx + det).reg("numerator_xx")  # (8) u5.12
    nyy = (jyy + det).reg("numerator_yy")  # (8) u5.12
    exact = multiplied(Matrix(nxx, jxy, nyy) * scale.relayed(), "exact_gain")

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
    """c. The pull b keeps all the fraction bits of G times a flow, so that c is rounded only once."""
    b = (floored(sums, words.gain.fraction + words.flow.fraction) + bias_pull).reg("b")  # (7) 10.18
    # b is ready long before G. One delay to two clocks before G serves both of its uses.
    b = b.at(max(b.time, gain.time - 2))
    wide = (w0 + floored(b, words.flow.fraction)).reg("wide_pulled")  # (9) 10.8
    pulled = saturated(wide, words.flow).reg("pulled")  # (9) 8.8

    # G is symmetric, so three products do for G times a vector: with t = Gxy (u + v), it is
    # (t + (Gxx - Gxy) u, t + (Gyy - Gxy) v).
    cross = gain.xy.reg("cross").relayed()
    both = (pulled.u + pulled.v).reg("pulled_sum").relayed()
    diagonal = (Vector(gain.xx, gain.yy) - gain.xy).reg("diagonal").relayed()
    own = pulled.reg("pulled_again").relayed()
    gain_pulled = multiplied(diagonal * own + cross * both, "gain_pulled")  # (9) 10.18

    exact = (gain_pulled - b).reg("exact_c")  # (9) 11.18
    near = rounded(exact, words.offset.fraction, words.nearest).reg("rounded_c")  # (9) 11.9
    return saturated(near, words.offset).reg("c")  # (9) 7.9


def solve(sums: Sums, bias_pull: Vector, w0: Vector, controls: Steady, words: Words) -> Term:
    """A pixel's G and c."""
    g = gain(sums.j, controls, words)
    return Term(g, offset(g, sums.b, bias_pull, w0, words))
