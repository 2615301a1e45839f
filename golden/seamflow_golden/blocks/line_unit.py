"""The line unit: a leaky integrator whose sign cuts a link. Everything is in units of beta, so in pixels.

The numbers in the comments are those of the equations in docs/theory.md.
"""

from ..spec.controls import Controls
from ..spec.words import Words
from .arithmetic import Number, floored, halved, inline, least_bit, magnitude, saturated
from .signals import Vector


@inline
def step_size(step: Vector, words: Words) -> Number:
    """How far the flow differs across the link."""
    flow, line = words.flow, words.line
    across = saturated(floored(magnitude(step.u), flow.fraction, line.fraction), line)
    down = saturated(floored(magnitude(step.v), flow.fraction, line.fraction), line)
    # Each part has lost half a least bit on average, so a whole one goes back on.
    return across + down + least_bit(across)  # (14)


@inline
def threshold(discount: int, controls: Controls) -> Number:
    """The size at which the link is cut. `discount` is 0, 1, 2 or 3."""
    return halved(controls.line_threshold * (2 - discount), 1)  # (15)


@inline
def line_unit(p: Number, size: Number, threshold: Number, controls: Controls, words: Words) -> Number:
    """The unit's new state."""
    line = words.line.fraction
    gap = size - (threshold + p)  # (16)
    move = halved(2 * gap, controls.line_rate)  # (16), with one more fraction bit
    # Half a least bit on p makes the rounding down a rounding to the nearest.
    moved = floored(2 * p + least_bit(p) + move, line + 1, line)  # (16)
    return saturated(moved, words.line)


@inline
def fresh_line_unit(size: Number, threshold: Number, words: Words) -> Number:
    """The state of a unit that has none yet. It starts where it would come to rest: (16) at a rate of 1."""
    return saturated(size - threshold, words.line)


@inline
def is_cut(p: Number, controls: Controls) -> int:
    return (p > 0) & controls.lines  # (17)
