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
LUT_RAM_DEPTH, LUT_RAM_WIDTH = 16, 4
"""The shape of a LUT RAM."""
LUT_RAM_LEAST_REGISTERS = 5
"""A delay that takes fewer registers in a row is smaller in flip-flops."""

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


def ring_bits(bits: int, registers: int) -> int:
    """How many of a delay's bits are smaller in LUT RAMs than in flip-flops. One bit is not worth a RAM."""
    if registers < LUT_RAM_LEAST_REGISTERS or bits < LUT_RAM_WIDTH:
        return 0
    return bits - 1 if bits % LUT_RAM_WIDTH == 1 else bits
