"""A rough guess at how long logic takes on the slowest ECP5, wires included, for choosing where to cut it."""

from collections.abc import Mapping

from amaranth.hdl import Const, Value
from amaranth.hdl._ast import Concat, Operator, Part, Slice, SwitchValue

LUT_NS = 1.4
ADDER_NS = 3.2
BLOCK_NS = 7.0
"""Through a multiplier, or out of a block RAM."""


def lateness(value: Value, known: Mapping[int, float]) -> float:
    """Nanoseconds after the clock. `known` holds some operands' by their `id`; other signals are registers."""
    found = dict(known)

    def of(node: Value) -> float:
        if id(node) not in found:
            operands, ns = _parts(node)
            found[id(node)] = ns + max(map(of, operands), default=0)
        return found[id(node)]

    return of(value)


def _parts(node: Value) -> tuple[tuple[Value, ...], float]:
    """A node's operands, and the time that it adds to them."""
    match node:
        case Slice():
            return (node.value,), 0
        case Concat():
            return tuple(node.parts), 0
        case SwitchValue():
            return (node.test, *(value for _, value in node.cases)), LUT_NS
        case Part():
            return (node.value, node.offset), 2 * LUT_NS
        case Operator(operator="s" | "u" | "~"):
            return tuple(node.operands), 0
        case Operator(operator="<<" | ">>", operands=[shifted, amount]):
            return (shifted, amount), 0 if isinstance(amount, Const) else LUT_NS * len(amount)
        case Operator(operator="*"):
            return tuple(node.operands), BLOCK_NS
        case Operator(operator="+" | "-" | "<" | "<=" | ">" | ">="):
            return tuple(node.operands), ADDER_NS
        case Operator():
            return tuple(node.operands), LUT_NS / 2
    return (), 0
