"""Everything that the datapath assumes about the FPGA, which is an ECP5.

These figures decide how many blocks a circuit takes and where its registers go. They never change a result.
"""

import math

MULTIPLIER_BITS = 18
"""The width of each operand of a multiplier block."""
BLOCK_RAM_DEPTH, BLOCK_RAM_WIDTH = 512, 36
"""The shape of a block RAM at its widest."""
BLOCK_RAM_LATENCY = 2
"""Clocks to read a block RAM: its own, and a register that hides its slow output."""
LUT_RAM_DEPTH = 16
"""Words in a LUT RAM."""
LUT_RAM_LEAST_CLOCKS, LUT_RAM_LEAST_BITS = 5, 4
"""A delay that is at least this long and this wide is smaller in a LUT RAM than in flip-flops."""

# Rough delays at the slowest speed grade, wires included.
LUT_NS = 1.4
GATE_NS = LUT_NS / 2
"""Two small gates usually share a LUT."""
ADDER_NS = 3.2
BLOCK_NS = 7.0
"""Through a multiplier, or out of a block RAM."""
UNCUT_NS = 5.0
"""A frugal pipeline lets this much logic share a clock with whatever follows it."""


def multiplier_blocks(left_bits: int, right_bits: int) -> int:
    """How many blocks a product of operands this wide takes."""
    return math.ceil(left_bits / MULTIPLIER_BITS) * math.ceil(right_bits / MULTIPLIER_BITS)
