"""The flow unit: one over-relaxed step of a pixel towards its steady state."""

from ..spec.config import LEAK_SHIFT
from ..spec.words import UPDATE_GUARD, Controls, Words
from .arithmetic import Number, floored, inline, rounded, saturated

WHOLE, CUT, ABSENT = range(3)


@inline
def current(step: Number, link: int, controls: Controls) -> Number:
    """What flows in along a link, given the neighbour's flow less this pixel's."""
    leaked = floored(step, LEAK_SHIFT) * ((link == CUT) & controls.leak)
    return step if link == WHOLE else leaked


@inline
def flow_unit(
    u: Number, v: Number, inflow_u: Number, inflow_v: Number, term: tuple, controls: Controls, words: Words
) -> tuple[Number, Number]:
    """w += omega (M wbar + c - w), with wbar = w + inflow / 4 and M = I - G."""
    gxx, gxy, gyy, cu, cv = term
    mean_u = floored(4 * u + inflow_u, words.flow + 2 - words.mean)
    mean_v = floored(4 * v + inflow_v, words.flow + 2 - words.mean)
    return (
        _relax(u, gxx * mean_u + gxy * mean_v, inflow_u, cu, controls, words),
        _relax(v, gxy * mean_u + gyy * mean_v, inflow_v, cv, controls, words),
    )


@inline
def _relax(w: Number, damping: Number, inflow: Number, c: Number, controls: Controls, words: Words) -> Number:
    fine = words.flow + UPDATE_GUARD
    drive = floored(inflow, 2 - UPDATE_GUARD) + floored(c, words.offset - fine)
    excess = floored(damping, words.gain + words.mean - fine) - drive
    relaxed = 2 * excess - floored(excess, controls.relaxation)
    return saturated(w - rounded(relaxed, UPDATE_GUARD, words.nearest), words.flow_bits)
