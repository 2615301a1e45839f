"""The flow unit: one over-relaxed step of a pixel towards its steady state.

    current = step on a whole link, leak * step on a cut one       (10)
    wbar    = w + (sum of the four currents) / 4                   (11)
    excess  = G wbar - (wbar - w + c)                              (12)
    w       = w - omega * excess                                   (13)

The numbers are those of docs/theory.md, whose section "Fixed point" explains the casts. A line's comment gives its
equation, and its result's format in the `default` preset: 9.8 has 9 integer bits with the sign and 8 fraction
bits, and u0.6 has no sign. The unit has four multipliers and no divider.
"""

from seamflow_golden.spec.config import LEAK_SHIFT
from seamflow_golden.spec.words import UPDATE_GUARD, Words

from ..lib.arithmetic import total
from ..lib.casts import claimed_within, floored, halved, saturated
from ..lib.pipeline import Timed, mux
from ..lib.records import Record
from ..lib.sharing import multiplied
from ..lib.steady import Steady
from .signals import Links, Term, Vector


class Link(Record):
    step: Vector
    """The neighbour's flow less this pixel's, as 9.8."""
    cut: Timed
    absent: Timed
    """The picture ends here, and `step` may be anything."""


def current(link: Link, controls: Steady, words: Words) -> Vector:
    """What flows in along one link. The flag `controls.leak` chooses between a leak of 1/16 and none."""
    whole = (~link.cut & ~link.absent).reg("whole")  # (10) u1.0
    leaks = (link.cut & ~link.absent & controls.leak).reg("leaks")  # (10) u1.0
    # The step waits for the line unit, in one delay that serves both of its uses.
    step = link.step.at(whole.time)  # (10) 9.8
    leaked = floored(step / 2**LEAK_SHIFT, words.flow.fraction)  # (10) 5.8
    return mux(whole, step, mux(leaks, leaked, 0)).reg("current")  # (10) 9.8


def inflow(links: Links[Link], controls: Steady, words: Words) -> Vector:
    """The sum of the four currents."""
    currents = links.map(lambda link: current(link, controls, words))  # (10), each 9.8
    return total(currents.values(), "inflow")  # (11) 11.8


def flow_unit(w: Vector, inflow: Vector, term: Term, controls: Steady, words: Words) -> Vector:
    """The pixel's new flow. w is 8.8, G is u0.10 on its diagonal and 0.10 off it, and c is 7.9."""
    # The excess has four fraction bits more than a flow. The damping is rounded down to that, and c is padded.
    fine = words.flow.fraction + UPDATE_GUARD
    towards_mean = inflow / 4  # (11) 9.10

    # wbar is a weighted mean of five flows, so it is no larger than a flow can be.
    wbar = claimed_within(w + towards_mean, words.flow).reg("wbar")  # (11) 8.10
    damping = multiplied(term.gain @ wbar.relayed(), "damping")  # (12) 9.20
    drive = (towards_mean + floored(term.offset, fine)).reg("drive")  # (12) 10.12
    excess = (floored(damping, fine) - drive).reg("excess")  # (12) 10.12

    # omega is 2 - 2^-`controls.relaxation`, for a register of 0 to 3.
    omega_excess = 2 * excess - halved(excess, times=controls.relaxation)  # (13) 12.12

    # To round to the nearest, the correction keeps one bit more than the flow. Rounding the difference down
    # then rounds the correction to the nearest, with no adder of its own.
    rounding_bits = 1 if words.nearest else 0
    correction = floored(omega_excess, words.flow.fraction + rounding_bits).reg("correction")  # (13) 12.9
    moved = floored(w - correction, words.flow.fraction).reg("moved")  # (13) 12.8
    return saturated(moved, words.flow).reg("new_w")  # (13) 8.8
