"""The line unit: a leaky integrator whose sign cuts a link. Everything is in units of beta, so in pixels.

    size      = |du| + |dv|                                        (14)
    threshold = (alpha / beta) * (1 - discount / 2)                (15)
    p         = p + rate * (size - threshold - p)                  (16)
    the link is cut while p > 0                                    (17)

The numbers are those of docs/theory.md, whose section "Fixed point" explains the casts. A line's comment gives its
equation, and its result's format in the `default` preset: 9.8 has 9 integer bits with the sign and 8 fraction
bits, and u0.6 has no sign. The unit has no multipliers.
"""

from seamflow_golden.spec.words import Words

from ..lib.arithmetic import magnitude, with_bit_below
from ..lib.casts import floored, halved, least_bit, saturated
from ..lib.pipeline import Timed, choose
from ..lib.steady import Steady
from .signals import Vector


def step_size(step: Vector, words: Words) -> Timed:
    """How far the flow differs across the link. `step` is (du, dv), as 9.8."""
    line = words.line
    # `magnitude` inverts a negative number's bits, which leaves it one least bit short of its absolute value.
    lengths = magnitude(step)  # (14) u8.8
    # Each part is rounded down to the format of p, and stops at the most that p can hold.
    parts = saturated(floored(lengths, line.fraction), line).reg("step_part")  # (14) u0.6
    # Each part has lost half a least bit on average, so a whole one goes back on.
    return (parts.u + parts.v + least_bit(line.fraction)).reg("size")  # (14) u1.6


def threshold(discount: Timed, controls: Steady, words: Words) -> Timed:
    """The size at which the link is cut. `discount` is 0, 1, 2 or 3."""
    whole = controls.line_threshold  # (15), alpha / beta as u0.6
    half = floored(whole / 2, words.line.fraction)  # (15) u-1.6
    minus_half = floored(-whole / 2, words.line.fraction)  # (15) 0.6
    return choose(discount, [whole, half, 0, minus_half]).named("threshold")  # (15) 1.6


def line_unit(p: Timed, size: Timed, threshold: Timed, controls: Steady, words: Words) -> Timed:
    """The unit's new state. p is 1.6, and the rate is 2^-`controls.line_rate`, for a register of 0 to 3."""
    line = words.line
    balance = (threshold + p).reg("balance")  # (16) 2.6
    gap = (size - balance).reg("gap")  # (16) 3.6
    # The gap is padded with one more fraction bit, which the move keeps for the rounding.
    move = halved(floored(gap, line.fraction + 1), times=controls.line_rate).named("move")  # (16) 3.7
    # Adding half a least bit to p makes the rounding down a rounding to the nearest.
    raised = with_bit_below(p, 1)  # (16) 1.7
    moved = floored(raised + move, line.fraction).reg("moved_p")  # (16) 4.6
    return saturated(moved, line).named("new_p")  # (16) 1.6


def fresh_line_unit(size: Timed, threshold: Timed, words: Words) -> Timed:
    """The state of a unit that has none yet. It starts where it would come to rest: (16) at a rate of 1."""
    at_rest = (size - threshold.reg("fresh_threshold")).reg("at_rest")  # (16) 3.6
    return saturated(at_rest, words.line).named("new_p")  # (16) 1.6


def is_cut(p: Timed, controls: Steady) -> Timed:
    """`controls.lines` is off at the levels where no link may be cut."""
    return ((p > 0) & controls.lines).named("cut")  # (17) u1.0
