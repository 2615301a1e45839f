"""The flow unit: one over-relaxed step of a pixel towards its steady state.

The numbers in the comments are those of the equations in docs/theory.md.
"""

from ..spec.config import LEAK_SHIFT
from ..spec.controls import Controls
from ..spec.words import UPDATE_GUARD, Words
from .arithmetic import Number, floored, halved, inline, saturated
from .signals import Term, Vector

WHOLE, CUT, ABSENT = range(3)
"""The kinds of link. It is absent where the picture ends."""


@inline
def current(step: Number, link: int, controls: Controls) -> Number:
    """What flows in along one link, given the neighbour's flow less this pixel's."""
    leaks = (link == CUT) & controls.leak
    return step if link == WHOLE else halved(step, LEAK_SHIFT) * leaks  # (10)


@inline
def inflow(own: Number, neighbours: tuple, links: tuple, controls: Controls) -> Number:
    """The sum of the four currents, for one component of the flow."""
    west, east, north, south = neighbours
    to_west, to_east, to_north, to_south = links
    across = current(west - own, to_west, controls) + current(east - own, to_east, controls)
    down = current(north - own, to_north, controls) + current(south - own, to_south, controls)
    return across + down


@inline
def flow_unit(w: Vector, inflow: Vector, term: Term, controls: Controls, words: Words) -> Vector:
    """The pixel's new flow."""
    gain = term.gain
    # Read with two more fraction bits, the inflow's code is that of inflow / 4.
    wbar = Vector(4 * w.u + inflow.u, 4 * w.v + inflow.v)  # (11)
    damping = Vector(gain.xx * wbar.u + gain.xy * wbar.v, gain.xy * wbar.u + gain.yy * wbar.v)  # (12)
    return Vector(
        _moved(w.u, damping.u, inflow.u, term.offset.u, controls, words),
        _moved(w.v, damping.v, inflow.v, term.offset.v, controls, words),
    )


@inline
def _moved(
    w: Number, damping: Number, towards_mean: Number, c: Number, controls: Controls, words: Words
) -> Number:
    """The rest of the flow unit, for one component."""
    flow = words.flow.fraction
    mean, fine = flow + 2, flow + UPDATE_GUARD
    drive = floored(towards_mean, mean, fine) + floored(c, words.offset.fraction, fine)  # (12)
    excess = floored(damping, words.gain.fraction + mean, fine) - drive  # (12)

    # When rounding to the nearest, the correction keeps one bit more than the flow. Rounding the difference
    # down then rounds the correction to the nearest.
    kept = flow + words.nearest
    omega_excess = 2 * excess - halved(excess, controls.relaxation)
    correction = floored(omega_excess, fine, kept)  # (13)
    moved = floored(floored(w, flow, kept) - correction, kept, flow)  # (13)
    return saturated(moved, words.flow)
