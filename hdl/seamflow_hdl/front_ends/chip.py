"""The chip model's front end: the brightness constraint alone, with no warp, and line units that keep their state."""

from seamflow_golden.spec.controls import WEIGHT_OFF
from seamflow_golden.spec.words import Words

from ..blocks.array import Cells, LineUnits
from ..blocks.confidence import doubt
from ..blocks.data_term import Constraint, Sums, Weight, constraint_sums, plain
from ..blocks.derivatives import Derivatives, blend, derivatives
from ..blocks.signals import Vector
from ..blocks.thresholds import Evidence, discounts, violation
from ..lib.arithmetic import magnitude
from ..lib.casts import floored
from ..lib.line_buffer import carry
from ..lib.pipeline import Timed
from ..lib.raster import raster_of
from ..lib.records import Pair, Sides
from ..lib.sharing import fold, multiplied
from ..lib.steady import Steady
from ..lib.window import windows
from .common import Prepared, data_terms


def prepare(
    first: Pair[Timed],
    second: Pair[Timed],
    prior: Pair[Vector],
    state: Sides[Timed],
    controls: Steady,
    words: Words,
) -> Prepared:
    blends = first.map(blend, floored(second, words.grey))
    pixels = blends.map(lambda both, grey: {"blend": both, "grey": grey}, first)
    around = windows("data_term", pixels, controls.odd_width)
    raster = raster_of(around)

    e = around.map(lambda window: derivatives(window.of("blend"), words))
    sums = fold(lambda e: _sums(e, controls, words), e)
    at_rest = Vector(raster.constant(0), raster.constant(0))
    terms = data_terms(sums, at_rest, Pair(at_rest, at_rest), controls, words)

    # The violation depends on the flow here, so its differences need a window of their own.
    flow = carry("prior", prior, raster, e.time)
    violations = fold(lambda e, w: _violation(e, w, words), e, flow)
    violations = violations.at(max(violations.time, terms.time))
    evidence = around.map(lambda window, root_of_f: Evidence(window.here["grey"], root_of_f), violations)
    halves = discounts(windows("thresholds", evidence, controls.odd_width), controls)

    flow = carry("prior", flow, raster_of(halves), halves.time)
    return Prepared(Cells(flow, terms, LineUnits(halves, state)), _doubt(e.left, words))


def _sums(e: Derivatives, controls: Steady, words: Words) -> Sums:
    weight = Weight(controls.brightness, controls.brightness < WEIGHT_OFF)
    return constraint_sums([plain(Constraint(e.ex, e.ey, e.et), weight, words)])


def _violation(e: Derivatives, w: Vector, words: Words) -> Timed:
    """|Ex u + Ey v + Et| at the starting flow."""
    moved = multiplied(e.ex * w.u + e.ey * w.v, "moved")
    residual = (floored(moved, words.derivative) + e.et).reg("residual")
    return violation(residual).reg("violation")


def _doubt(e: Derivatives, words: Words) -> Timed:
    size = magnitude(e)
    return doubt([size.et], [size.ex, size.ey], words).reg("doubt")
