"""The flow unit: one over-relaxed step of a pixel towards its steady state.

    wbar = w + (sum of the links' currents) / 4
    w   += omega (M wbar + c - w),  with M = I - G

Four multipliers and no divider. The reference is `seamflow_golden.blocks.flow_unit`.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from amaranth.hdl import signed

from seamflow_golden.spec.config import LEAK_SHIFT
from seamflow_golden.spec.words import UPDATE_GUARD, Words

from ..lib.arithmetic import saturated, shifted, total
from ..lib.pipeline import Timed, multiply, mux


class Vector(NamedTuple):
    u: Timed
    v: Timed


class Term(NamedTuple):
    """A pixel's data term: the gain G and the offset c."""

    gxx: Timed
    gxy: Timed
    gyy: Timed
    cu: Timed
    cv: Timed


class Link(NamedTuple):
    step: Vector
    """The neighbour's flow less this pixel's."""
    cut: Timed
    absent: Timed
    """The picture ends here, and `step` is arbitrary."""


def inflow(links: Sequence[Link], controls: Any) -> Vector:
    """The sum of the currents. A cut link leaks a little, or carries nothing."""
    currents = []
    for step, cut, absent in links:
        whole, leaks = (~cut & ~absent).reg("whole"), (cut & ~absent & controls.leak).reg("leaks")
        currents.append([mux(whole, part, mux(leaks, part >> LEAK_SHIFT, 0)).reg("current") for part in step])
    return Vector(*(total(parts, "inflow") for parts in zip(*currents, strict=True)))


def flow_unit(flow: Vector, inflow: Vector, term: Term, controls: Any, words: Words) -> Vector:
    fine = words.flow + UPDATE_GUARD
    u, v = (
        (((w << 2) + i).fit(signed(words.flow_bits + 2)) >> words.flow + 2 - words.mean).reg("mean")
        for w, i in zip(flow, inflow, strict=True)
    )
    if not u.pipeline.frugal:  # The last register moves into the multiplier, which may be far from the adder.
        u, v = u.reg("mean"), v.reg("mean")
    xu, xv, yu, yv = multiply([(term.gxx, u), (term.gxy, v), (term.gxy, u), (term.gyy, v)])

    def relax(w: Timed, damping: Timed, inflow: Timed, c: Timed, name: str) -> Timed:
        drive = ((inflow << UPDATE_GUARD - 2) + (c >> words.offset - fine)).reg("drive")
        excess = ((damping.reg("damping") >> words.gain + words.mean - fine) - drive).reg("excess")
        relaxed = ((excess << 1) - shifted(excess, controls.relaxation)) >> UPDATE_GUARD - words.nearest
        # Half a bit is still there for rounding to the nearest, and the subtraction absorbs it.
        moved = ((w << words.nearest) - relaxed.reg("relaxed")) >> words.nearest
        return saturated(moved.reg("moved"), words.flow_bits).reg(name)

    return Vector(
        relax(flow.u, xu + xv, inflow.u, term.cu, "new_u"),
        relax(flow.v, yu + yv, inflow.v, term.cv, "new_v"),
    )
