"""The line unit: a leaky integrator whose sign cuts a link. Everything is in units of beta, so in pixels.

    size      = |du| + |dv|                                        (14)
    threshold = (alpha / beta) * (1 - discount / 2)                (15)
    p         = p + rate * (size - threshold - p),   rate = 2^-k   (16)
    the link is cut while p > 0                                    (17)

The numbers are those of docs/theory.md. A line's comment gives its equation, and the format of its result in the
`default` preset. The unit has no multipliers.
"""

from seamflow_golden.spec.words import Words

from ..lib.arithmetic import magnitude, with_bit_below
from ..lib.casts import floored, halved, least_bit, saturated
from ..lib.pipeline import Timed, choose
from ..lib.steady import Steady
from .signals import Vector


def step_size(step: Vector, words: Words) -> Timed:
    """How far the flow differs across the link."""
    line = words.line
    parts = saturated(floored(magnitude(step), line.fraction), line).reg("step_part")  # (14) u0.6
    # Each part has lost half a least bit on average, so a whole one goes back on.
    return (parts.u + parts.v + least_bit(line.fraction)).reg("size")  # (14) u1.6


def threshold(discount: Timed, controls: Steady, words: Words) -> Timed:
    """The size at which the link is cut. `discount` is 0, 1, 2 or 3."""
    whole = controls.line_threshold
    half = floored(whole / 2, words.line.fraction)
    minus_half = floored(-whole / 2, words.line.fraction)
    return choose(discount, [whole, half, 0, minus_half]).named("threshold")  # (15) 1.6


def line_unit(p: Timed, size: Timed, threshold: Timed, controls: Steady, words: Words) -> Timed:
    """The unit's new state."""
    line = words.line
    balance = (threshold + p).reg("balance")  # (16) 2.6
    gap = (size - balance).reg("gap")  # (16) 3.6
    move = halved(floored(gap, line.fraction + 1), controls.line_rate).named("move")  # (16) 3.7
    # Half a least bit on p makes the rounding down a rounding to the nearest.
    moved = floored(with_bit_below(p, 1) + move, line.fraction).reg("moved_p")  # (16) 4.6
    return saturated(moved, line).named("new_p")  # (16) 1.6


def fresh_line_unit(size: Timed, threshold: Timed, words: Words) -> Timed:
    """The state of a unit that has none yet. It starts where it would come to rest: (16) at a rate of 1."""
    drive = (size - threshold.reg("fresh_threshold")).reg("drive")  # (16) 3.6
    return saturated(drive, words.line).named("new_p")  # (16) 1.6


def is_cut(p: Timed, controls: Steady) -> Timed:
    return ((p > 0) & controls.lines).named("cut")  # (17) u1.0
