"""The line unit: a leaky integrator whose sign cuts a link.

    p += rate (|du| + |dv| - threshold - p),  in units of beta

No multipliers. The reference is `seamflow_golden.blocks.line_unit`.
"""

from typing import Any

from amaranth.hdl import Array, Mux, Value, signed, unsigned

from seamflow_golden.spec.words import Words

from ..lib.arithmetic import magnitude, saturated, shifted
from ..lib.pipeline import Timed, apply, resize
from .flow_unit import Vector


def step_size(step: Vector, words: Words) -> Timed:
    """|du| + |dv| in the line format. Each part is rounded down, so a least bit goes back on."""
    bits = words.line_bits - 1

    def capped(size: Value) -> Value:
        return Mux(size[bits:].any(), (1 << bits) - 1, resize(size, unsigned(bits)))

    across, down = (apply(capped, magnitude(part) >> words.flow - words.line).reg("part") for part in step)
    return (across + down + 1).fit(unsigned(bits + 1)).reg("size")


def line_unit(state: Timed | None, size: Timed, discount: Timed, controls: Any, words: Words) -> Timed:
    """The new state, before it is registered. A fresh unit, which has no state, starts at its drive."""
    alpha = controls.line_threshold
    threshold = apply(lambda halves: Array([alpha, alpha >> 1, 0, -alpha >> 1])[halves], discount)
    threshold = threshold.fit(signed(words.line_bits))
    if state is None:
        return saturated((size - threshold.reg("threshold")).reg("drive"), words.line_bits)
    gap = (size - (threshold + state).reg("balance")).reg("gap")
    # Twice the move, plus one, rounds it to the nearest.
    moved = (apply(lambda p: (p << 1) | 1, state) + shifted(gap << 1, controls.line_rate)) >> 1
    return saturated(moved.reg("moved"), words.line_bits)
