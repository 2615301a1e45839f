"""Reads the ports' payloads as records of fixed-point values."""

from typing import Any

from amaranth.hdl import Value
from amaranth.lib import data

from seamflow_golden.spec.config import Config
from seamflow_golden.spec.controls import level_controls, shared_controls
from seamflow_golden.spec.words import Words

from ..blocks.signals import Matrix, Term, Vector
from ..lib.pipeline import Timed, mux
from ..lib.raster import raster_of
from ..lib.records import Pair, Sides
from .entrance import Entrance

LANES = Pair(0, 1)
SIDES = Sides(0, 1, 2, 3)
"""The order in which a payload holds a pair's pixels, and a red pixel's links."""


def steady_controls(entrance: Entrance, fields: data.View, config: Config) -> dict[str, Timed]:
    """Those of the run-time settings that are among `fields`, each with its binary point."""
    controls = shared_controls(config) | level_controls(config)
    given = [name for name in fields.shape().members if name in controls]
    return {name: entrance.raster.steady(fields[name], controls[name].fraction) for name in given}


def take_pixels(entrance: Entrance, pixels: data.View, name: str) -> Pair[Timed]:
    return LANES.map(lambda lane: entrance.take(pixels[lane], name))


def take_vector(entrance: Entrance, u: Value, v: Value, name: str, fraction: int) -> Vector:
    return Vector(entrance.take(u, f"{name}_u", fraction), entrance.take(v, f"{name}_v", fraction))


def take_flow(entrance: Entrance, flow: data.View, words: Words) -> Pair[Vector]:
    return LANES.map(
        lambda lane: take_vector(entrance, flow[lane].u, flow[lane].v, "prior", words.flow.fraction)
    )


def take_state(entrance: Entrance, state: Value, words: Words) -> Sides[Timed]:
    line = words.line
    return SIDES.map(
        lambda side: entrance.take(state.word_select(side, line.bits).as_signed(), "p", line.fraction)
    )


def take_terms(entrance: Entrance, terms: data.View, words: Words) -> Pair[Term]:
    def take_term(term: data.View) -> Term:
        entries = (entrance.take(term[name], name, words.gain.fraction) for name in ("gxx", "gxy", "gyy"))
        return Term(Matrix(*entries), take_vector(entrance, term.cu, term.cv, "c", words.offset.fraction))

    return LANES.map(lambda lane: take_term(terms[lane]))


def take_discounts(entrance: Entrance, discounts: data.View) -> Sides[Timed]:
    return SIDES.map(lambda side: entrance.take(discounts[side], "discount"))


def blank_past_edge(pair: Pair[Any], odd_width: Timed) -> Pair[Any]:
    """Make the right pixel zero where it lies past the end of a row."""
    past_the_edge = raster_of(pair).last & odd_width
    return Pair(pair.left, mux(past_the_edge, 0, pair.right))
