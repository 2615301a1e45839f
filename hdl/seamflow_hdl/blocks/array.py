"""The systolic array: a chain of stages, each one red or black half sweep and one row behind the last.

Pixel (x, y) is red when x + y is even, as on a chessboard. Every pair has one pixel of each colour, so it keeps
a stage's one flow unit busy. Each link has one red end and belongs to it, so red stages also hold four line units.

The array's inputs and results name a pixel's links by their `Sides`. Its stages name them as `Links`, because the
inner neighbour is then always the other pixel of the pair, and takes no multiplexer to choose.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from seamflow_golden.blocks.array import BLACK, RED
from seamflow_golden.spec.words import Words

from ..lib.arithmetic import total
from ..lib.line_buffer import carry, follow
from ..lib.pipeline import Timed, mux
from ..lib.raster import Raster, raster_of
from ..lib.records import Pair, Record, Sides
from ..lib.steady import Steady
from ..lib.window import Rows, columns, rows
from .flow_unit import Link, flow_unit, inflow
from .line_unit import fresh_line_unit, is_cut, line_unit, step_size, threshold
from .signals import Links, Term, Vector, red_is_right


class Colours[T](Record):
    red: T
    black: T


class LineUnits(Record):
    """The line units on the four links of a pair's red pixel."""

    discounts: Sides[Timed]
    state: Sides[Timed] | None
    """p, which units that start afresh do not have yet."""


class Cells(Record):
    """What a front end gives the array for each pair. `flow` must be the last to be ready."""

    flow: Pair[Vector]
    terms: Pair[Term]
    lines: LineUnits


class Cuts(Record):
    """Whether a pixel's link to the right, and its link below, is cut."""

    right: Timed
    below: Timed


@dataclass(frozen=True)
class Relaxed:
    """What the array gives for each pair. `state` and `roughness` come a row early, from the last red stage."""

    flow: Pair[Vector]
    cuts: Pair[Cuts]
    state: Sides[Timed]
    roughness: Timed
    """The sum of the step sizes on the red pixel's links."""
    first_steps: Sides[Vector]
    """The steps on the red pixel's links before any sweep, in the first stage's raster."""
    controls: Steady
    """The last stage's copy, which is the nearest to whatever follows."""


class _Lines(Record):
    """`LineUnits`, as they pass from one red stage to the next."""

    discounts: Links[Timed]
    state: Links[Timed] | None


class _Pixel(Record):
    """What a stage leaves for the next one, which sees it as a neighbour."""

    flow: Vector
    cuts: Links[Timed] | None = None
    """Only a red pixel has them."""


class _Column(Record):
    """A pair's own pixel, and the pixels of the other colour in that pair and in those above and below it."""

    own: Vector
    others: Rows[_Pixel]


@dataclass(frozen=True)
class _Stage:
    """The pixel that a stage updates, and the pixels of the other colour around it."""

    raster: Raster
    controls: Steady
    is_right: Timed
    """The pixel is the right one of its pair."""
    flow: Vector
    neighbours: Links[_Pixel]
    steps: Links[Vector]
    absent: Links[Timed]

    def updated(self, cuts: Links[Timed], term: Term, words: Words) -> tuple[Vector, Term]:
        """The stage's flow unit. Gives the new flow, and the data term as it has arrived here."""
        net = inflow(self.steps.map(Link, cuts, self.absent), self.controls, words)
        term = carry("term", term, self.raster, net.time)
        return flow_unit(self.flow, net, term, self.controls, words), term


def array(cells: Cells, sweeps: int, controls: Steady, words: Words) -> Relaxed:
    """`controls.odd_width` says that the last pair of each row has only its left pixel."""
    start, terms = _by_colour(cells.flow), _by_colour(cells.terms)
    red_term, black_term = terms.red, terms.black
    given = cells.lines
    lines = _Lines(
        discounts=_as_links(given.discounts, "discount"),
        state=None if given.state is None else _as_links(given.state, "given_p"),
    )
    red_flow, black_pixel = start.red, _Pixel(start.black)
    # The first stage must buffer its own pixels for a row. Each later one takes the north neighbours of the
    # stage before, which are a row behind already.
    line_up: Callable[[Vector, Raster], Vector] = partial(carry, "own")

    for sweep in range(sweeps):
        red = _stage(f"sweep_{sweep}_red", RED, red_flow, black_pixel, line_up, controls)
        if sweep == 0:
            first_steps = _as_sides(red.steps, "first_step")
        sizes = red.steps.map(lambda step: step_size(step, words))
        lines = _step_lines(carry("lines", lines, red.raster, sizes.time - 1), sizes, red, words)
        assert lines.state is not None
        red_cuts = lines.state.map(partial(is_cut, controls=red.controls))
        red_flow, red_term = red.updated(red_cuts, red_term, words)

        line_up = follow
        red_pixel = _Pixel(red_flow, red_cuts)
        black = _stage(
            f"sweep_{sweep}_black", BLACK, red.neighbours.north.flow, red_pixel, line_up, red.controls
        )
        black_cuts = _facing_cuts(black.neighbours)
        black_flow, black_term = black.updated(black_cuts, black_term, words)
        red_flow, black_pixel, controls = black.neighbours.north.flow, _Pixel(black_flow), black.controls

    partner = black.neighbours.inner
    assert lines.state is not None and partner.cuts is not None
    roughness = total(red.absent.map(lambda absent, size: mux(absent, 0, size), sizes).values(), "roughness")
    own_cuts = black_cuts.map(lambda cut, absent: cut & ~absent, black.absent)
    cuts = _by_lane(black.is_right, own_cuts, partner.cuts)
    left_cuts = Cuts(right=cuts.left.inner, below=cuts.left.south)
    right_cuts = Cuts(right=cuts.right.outer, below=cuts.right.south)
    return Relaxed(
        flow=_by_lane(black.is_right, black_flow, partner.flow).reg("flow"),
        cuts=Pair(left_cuts, right_cuts).reg("cuts"),
        state=_as_sides(lines.state, "last_p"),
        roughness=roughness,
        first_steps=first_steps,
        controls=controls,
    )


def _as_links[T](sides: Sides[T], name: str) -> Links[T]:
    """What a red pixel has on each side, by its outer and inner links."""
    is_right = red_is_right(sides)
    outer = mux(is_right, sides.east, sides.west)
    inner = mux(is_right, sides.west, sides.east)
    return Links(outer, inner, sides.north, sides.south).reg(name)


def _as_sides[T](links: Links[T], name: str) -> Sides[T]:
    """What a red pixel has on each link, by its west and east sides."""
    is_right = red_is_right(links)
    west = mux(is_right, links.inner, links.outer)
    east = mux(is_right, links.outer, links.inner)
    return Sides(west, east, links.north, links.south).reg(name)


def _by_colour[T](pair: Pair[T]) -> Colours[T]:
    is_right = red_is_right(pair)
    red = mux(is_right, pair.right, pair.left)
    black = mux(is_right, pair.left, pair.right)
    return Colours(red, black).reg("start")


def _by_lane[T](own_is_right: Timed, own: T, partner: T) -> Pair[T]:
    return Pair(mux(own_is_right, partner, own), mux(own_is_right, own, partner))


def _stage(
    name: str,
    colour: int,
    flow: Vector,
    other: _Pixel,
    line_up: Callable[[Vector, Raster], Vector],
    controls: Steady,
) -> _Stage:
    """Put each pixel of `flow` beside its four neighbours in `other`, one row and one beat behind `other`."""
    source = raster_of(other)
    if not source.frugal:
        # A copy on the way from the stage before lets this stage's own copy sit beside the logic that reads it.
        controls = controls.copied_into(source)
    controls = controls.copied_into(source)

    three = rows(f"{name}_rows", other)
    around = columns(name, _Column(line_up(flow, raster_of(three)), three))
    before, here, after = around.before.others, around.here.others, around.after.others
    own = around.here.own.named("w")
    raster = raster_of(own)

    is_right = raster.odd_row(0) if colour == RED else ~raster.odd_row(0)
    neighbours = Links(
        outer=mux(is_right, after.here, before.here),
        inner=here.here,
        north=here.above,
        south=here.below,
    )
    steps = neighbours.map(lambda neighbour: (neighbour.flow - own).reg("step"))

    past_the_edge = raster.last & controls.odd_width & is_right
    edges = Links(
        outer=mux(is_right, raster.last, raster.first(0)),
        inner=raster.last & controls.odd_width,
        north=raster.top(0),
        south=raster.bottom,
    )
    absent = edges.map(lambda edge: (edge | past_the_edge).reg("absent"))
    return _Stage(raster, controls, is_right, own, neighbours, steps, absent)


def _step_lines(lines: _Lines, sizes: Links[Timed], stage: _Stage, words: Words) -> _Lines:
    """A red stage's four line units. Where there is no link, the state is zero."""
    controls = stage.controls
    thresholds = lines.discounts.map(lambda discount: threshold(discount, controls, words))
    if lines.state is None:
        state = sizes.map(lambda size, limit: fresh_line_unit(size, limit, words), thresholds)
    else:
        state = lines.state.map(
            lambda p, size, limit: line_unit(p, size, limit, controls, words), sizes, thresholds
        )
    return _Lines(lines.discounts, stage.absent.map(lambda absent, p: mux(absent, 0, p).reg("p"), state))


def _facing_cuts(neighbours: Links[Any]) -> Links[Timed]:
    """A black pixel's links, each of which belongs to the red pixel at its other end."""
    return Links(
        outer=neighbours.outer.cuts.outer,
        inner=neighbours.inner.cuts.inner,
        north=neighbours.north.cuts.south,
        south=neighbours.south.cuts.north,
    )
