"""Fold the image-edge term and gamma |dF| into two bits for each link.

The reference is `seamflow_golden.blocks.thresholds`.
"""

from typing import Any

from amaranth.hdl import unsigned

from seamflow_golden.blocks.thresholds import MOST_DISCOUNT, VIOLATION_LIMIT
from seamflow_golden.spec.words import Words

from ..lib.arithmetic import magnitude
from ..lib.pipeline import Timed, apply, fold, multiply, mux
from ..lib.window import Patch, raster_of
from .derivatives import Derivatives
from .flow_unit import Vector


def violation(e: Derivatives, flow: Vector, words: Words) -> Timed:
    """|Ex u + Ey v + Et| in grey levels, for the chip model, which has no warp to put the flow into Et."""
    across, down = multiply([(e.ex, flow.u), (e.ey, flow.v)])
    size = magnitude((e.et + ((across + down).reg("moved") >> words.flow)).reg("error")) >> words.derivative
    return mux(size > VIOLATION_LIMIT, VIOLATION_LIMIT, size).fit(unsigned(8)).reg("violation")


def discounts(grey: Patch, violation: Patch, controls: Any) -> list[Timed]:
    """Halves of alpha to take off the links west, east, north and south of the pair's red pixel."""
    lane = raster_of(grey[1][1]).odd_row(grey[1][1].time)

    def ends(patch: Patch) -> list[tuple[Timed, Timed]]:
        here, *around = (
            mux(lane, patch[y][x + 1], patch[y][x]).reg("pixel")
            for y, x in ((1, 1), (1, 0), (1, 2), (0, 1), (2, 1))
        )
        return [(here, there) for there in around]

    def discount(grey: Timed, other_grey: Timed, error: Timed, other_error: Timed) -> list[Timed]:
        edge, change = (
            apply(abs, (a - b).reg("step")).fit(unsigned(8)).reg("step")
            for a, b in ((grey, other_grey), (error, other_error))
        )
        step = controls.violation_step
        votes = edge > controls.image_edge, change >= step, change >= step << 1, change >= step + (step << 1)
        halves = apply(lambda *votes: sum(votes), *(vote.reg("vote") for vote in votes))
        return [mux(halves > MOST_DISCOUNT, MOST_DISCOUNT, halves).fit(unsigned(2)).reg("discount")]

    links = [(*a, *b) for a, b in zip(ends(grey), ends(violation), strict=True)]
    return [halves for (halves,) in fold(discount, links)]
