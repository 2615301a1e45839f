"""The line unit: a leaky integrator whose sign cuts a link."""

from ..spec.words import Controls, Words
from .arithmetic import Number, floored, inline, least_bit, magnitude, rounded, saturated


@inline
def step_size(du: Number, dv: Number, words: Words) -> Number:
    """|du| + |dv| in the line format. Each part is rounded down, so a least bit goes back on."""
    drop = words.flow - words.line
    across = saturated(floored(magnitude(du), drop), words.line_bits)
    down = saturated(floored(magnitude(dv), drop), words.line_bits)
    return across + down + least_bit(across)


@inline
def line_unit(
    state: Number, size: Number, discount: int, fresh: bool, controls: Controls, words: Words
) -> Number:
    """p += rate (|dw| - threshold - p), in units of beta. A fresh unit starts at its drive."""
    threshold = floored(controls.line_threshold * (2 - discount), 1)
    drive = size - threshold
    return saturated(state + rounded(drive - state, 0 if fresh else controls.line_rate, 1), words.line_bits)
