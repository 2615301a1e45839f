"""The pyramid model's front end: a warp, three robust constraints, the trend, and line units that start afresh."""

from functools import partial

from seamflow_golden.blocks.history import MARGIN
from seamflow_golden.blocks.support import Pooling
from seamflow_golden.spec.config import LEAST_FLOOR, Config
from seamflow_golden.spec.controls import WEIGHT_OFF
from seamflow_golden.spec.words import BRIGHTNESS_FLOOR, Words

from ..blocks.array import Cells, LineUnits
from ..blocks.data_term import FLOOR_OCTAVES, Constraint, Sums, Weight, constraint_sums, robust
from ..blocks.derivatives import Blend, Derivatives, blend, derivatives, texture
from ..blocks.signals import Vector
from ..blocks.support import clues, doubts
from ..blocks.thresholds import Evidence, discounts, violation
from ..blocks.trend import StripTrend, trend_flow, without_trend
from ..blocks.warp import pair_shift, warp
from ..lib.casts import clamped, floored
from ..lib.line_buffer import carry
from ..lib.pipeline import Timed, mux
from ..lib.raster import raster_of
from ..lib.records import Pair, Record, scope
from ..lib.row_ring import RowRing
from ..lib.sharing import fold
from ..lib.steady import Steady, copied
from ..lib.window import Window, windows
from .common import Prepared, data_terms


class _Pixel(Record):
    blend: Blend
    grey: Timed
    inside: Timed
    seen: Timed


class _Constraints(Record):
    """Something for each constraint: that the brightness is kept, and that each part of its gradient is."""

    brightness: object
    gradient_x: object
    gradient_y: object


def prepare(
    first: Pair[Timed],
    prior: Pair[Vector],
    ring: RowRing,
    strip: StripTrend | None,
    controls: Steady,
    config: Config,
) -> Prepared:
    words = Words.of(config)
    warped = warp(first, prior, ring, controls, config.hardware, words)
    pixels = first.map(blend, warped.pixels).map(_Pixel, first, warped.inside, warped.seen)
    around = windows("data_term", pixels, controls.odd_width)
    raster = raster_of(around)
    controls = controls.copied_into(raster)

    e = around.map(lambda window: derivatives(window.of("blend"), words))
    usable = around.map(lambda window: _usable(window.of("seen")))
    sums = fold(lambda e, usable: _sums(e, usable, controls, words), e, usable)
    # Working the warp's shift out again takes less than a line buffer for it would.
    flow = carry("prior", prior, raster, sums.left.time - 4)
    anchor = floored(pair_shift(flow, controls.odd_width, words), words.flow.fraction)
    trendless = Pair(anchor, anchor)
    if strip is not None:
        trend = trend_flow(copied(strip, raster, "strip"), raster, anchor.time, words)
        flow = without_trend(flow, trend, words)
        with scope("anchor"):
            trendless = without_trend(trendless, trend, words)
    terms = data_terms(sums, anchor, trendless, controls, words)

    # After the warp, the starting flow is already in the frames' difference.
    evidence = around.map(lambda window: window.map(lambda p: Evidence(p.grey, violation(p.blend.change))))
    lines = LineUnits(discounts(evidence, controls), state=None)

    left, detail = around.left, texture(e.left)
    seen = clues(left.of("blend").of("mean"), e.left, detail, usable.left, left.here.inside)
    doubt = doubts(seen, controls.level, Pooling.of(config.hardware.sweeps))
    return Prepared(Cells(flow.at(terms.time), terms, lines), doubt, _peak(detail, usable.left))


def _usable(seen: Window[Timed]) -> Timed:
    """A pixel has constraints if the warp has seen it and its four neighbours."""
    return (seen.here & seen.west & seen.east & seen.north & seen.south).reg("usable")


def _sums(e: Derivatives, usable: Timed, controls: Steady, words: Words) -> Sums:
    brightness = Weight(controls.brightness, usable & (controls.brightness < WEIGHT_OFF))
    gradient = Weight(controls.gradient, usable & (controls.gradient < WEIGHT_OFF))
    brightness_floor = usable.pipeline.constant(BRIGHTNESS_FLOOR)
    gradient_floor = clamped(floored(controls.gradient_floor, FLOOR_OCTAVES), low=LEAST_FLOOR)
    constraints = _Constraints(
        brightness=Constraint(e.ex, e.ey, e.et),
        gradient_x=Constraint(e.exx, e.exy, e.etx),
        gradient_y=Constraint(e.exy, e.eyy, e.ety),
    )
    weights = _Constraints(brightness, gradient, gradient)
    floors = _Constraints(brightness_floor, gradient_floor, gradient_floor)
    weighted = fold(partial(robust, words=words), constraints, weights, floors)
    return constraint_sums(weighted.values())


def _peak(texture: Timed, usable: Timed) -> Timed:
    raster = raster_of(texture)
    assert MARGIN == 2, "the margin is the first pair of each row"
    counts = usable & ~raster.first(texture.time) & raster.past_rows(MARGIN, texture.time)
    return mux(counts, floored(texture, 0), 0).reg("peak")
