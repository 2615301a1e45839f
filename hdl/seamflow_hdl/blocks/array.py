"""The systolic array: a chain of stages, each one red or black half sweep and one row behind the last.

Pixel (x, y) is red when x + y is even, so every pair has one of each colour and keeps a stage's one flow unit
busy. A link belongs to its red end, so red stages also hold four line units. The reference is
`seamflow_golden.blocks.array`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from amaranth.hdl import Value

from seamflow_golden.blocks.array import BLACK, EAST, NORTH, RED, SOUTH, WEST
from seamflow_golden.spec.words import Words

from ..lib.arithmetic import total
from ..lib.pipeline import Steady, Timed, mux, ready
from ..lib.window import Raster, carry, columns, follow, raster_of, rows
from .flow_unit import Link, Term, Vector, flow_unit, inflow
from .line_unit import line_unit, step_size


class Cells(NamedTuple):
    """What the array is given for each pair, with `flow` ready last.

    Lists of four go west, east, north and south of the red pixel.
    """

    flow: Sequence[Vector]
    terms: Sequence[Term]
    discounts: Sequence[Timed]
    state: Sequence[Timed] | None
    """The line units' starting state, or None to start each at its drive."""


class Relaxed(NamedTuple):
    """What the array gives. `state` and `roughness` come a row early, from the last red stage."""

    flow: Sequence[Vector]
    lines: Sequence[Sequence[Timed]]
    """For each pixel of the pair: the link to the right, and the link below, is cut."""
    state: Sequence[Timed]
    roughness: Timed
    odd: Value
    """The last stage's copy of `controls.odd`."""


@dataclass
class Neighbourhood:
    """The pixel that a stage updates, and the other colour around it."""

    raster: Raster
    lane: Timed
    own: Vector
    beside: Sequence[Timed]
    """The other pixel of the pair."""
    around: list[Sequence[Timed]]
    """West, east, north and south: each one's flow, then its four cuts if it is red."""
    absent: list[Timed]

    def steps(self) -> list[Vector]:
        return [Vector((u - self.own.u).reg("du"), (v - self.own.v).reg("dv")) for u, v, *_ in self.around]


def swap(lane: Timed, one: Sequence[Timed], other: Sequence[Timed]) -> tuple[list[Timed], list[Timed]]:
    """The two as they are where `lane` is 0, and exchanged where it is 1."""
    both = list(zip(one, other, strict=True))
    return [mux(lane, b, a).reg("swapped") for a, b in both], [
        mux(lane, a, b).reg("swapped") for a, b in both
    ]


def by_colour(left: Sequence[Timed], right: Sequence[Timed]) -> tuple[list[Timed], list[Timed]]:
    """The red pixel of a pair, and the black one."""
    return swap(raster_of(left[0]).odd_row(ready(*left, *right)), left, right)


def neighbourhood(
    name: str, colour: int, other: Sequence[Timed], own: Sequence[Timed], odd: Any, fresh: bool
) -> Neighbourhood:
    """`own` is the previous stage's north neighbour, which is a row behind already, unless it is `fresh`."""
    above, here, below = rows(f"{name}_rows", other)
    row = raster_of(here[0])
    own = carry(own, row) if fresh else [follow(part, row) for part in own]
    before, centre, after = columns(name, [*here, *above, *below, *own])
    raster, n = raster_of(centre[0]), len(other)

    lane = raster.odd_row(0) ^ colour
    west = [mux(lane, inner, outer) for inner, outer in zip(centre[:n], before[:n], strict=True)]
    east = [mux(lane, outer, inner) for inner, outer in zip(centre[:n], after[:n], strict=True)]
    beyond = raster.last & odd & lane
    edges = raster.first(0) & ~lane, raster.last & (lane | odd), raster.top(0), raster.bottom
    around: list[Sequence[Timed]] = [west, east, centre[n : 2 * n], centre[2 * n : 3 * n]]
    absent = [(edge | beyond).reg("absent") for edge in edges]
    return Neighbourhood(raster, lane, Vector(*centre[3 * n :]), centre[:n], around, absent)


def stages(cells: Cells, sweeps: int, controls: Any, words: Words) -> Relaxed:
    """`controls.odd` says that each row's last pair has only its left pixel."""
    own, other = by_colour(*cells.flow)
    terms = list(by_colour(*cells.terms))
    discounts, state = cells.discounts, cells.state

    for index in range(2 * sweeps):
        colour = index % 2
        source = raster_of(other[0])
        # A second copy on the way from the last stage lets this one's sit beside its loads.
        controls = Steady(source.m, controls if source.frugal else Steady(source.m, controls))
        here = neighbourhood(f"stage_{index}", colour, other, own, controls.odd, fresh=index == 0)
        steps = here.steps()

        if colour == RED:
            sizes = [step_size(step, words) for step in steps]
            carried = carry([*discounts, *(state or ())], here.raster, ready(*sizes) - 1)
            discounts = carried[:4]
            before: Sequence[Timed | None] = carried[4:] if state else [None] * 4
            state = [
                mux(gone, 0, line_unit(p, size, discount, controls, words)).reg("line")
                for p, size, discount, gone in zip(before, sizes, discounts, here.absent, strict=True)
            ]
            cuts = [(p > 0) & controls.lines for p in state]
            if index == 2 * sweeps - 2:
                seen = zip(here.absent, sizes, strict=True)
                roughness = total([mux(gone, 0, size) for gone, size in seen], "roughness")
        else:
            cuts = [here.around[side][2 + back] for side, back in enumerate((EAST, WEST, SOUTH, NORTH))]

        net = inflow([Link(*link) for link in zip(steps, cuts, here.absent, strict=True)], controls)
        terms[colour] = carry(terms[colour], here.raster, ready(*net))
        flow = flow_unit(here.own, net, Term(*terms[colour]), controls, words)
        other, own = [*flow, *(cuts if colour == RED else ())], list(here.around[NORTH][:2])

    assert state is not None and colour == BLACK
    black = [*flow, *(cuts[side] & ~here.absent[side] for side in (EAST, SOUTH))]
    red = [*here.beside[:2], here.beside[2 + EAST], here.beside[2 + SOUTH]]
    pair = swap(here.lane, black, red)
    return Relaxed(
        [Vector(*pixel[:2]) for pixel in pair], [pixel[2:] for pixel in pair], state, roughness, controls.odd
    )
