"""The trend: the flow that a zoom, a roll and a tilted plane give, which the links do not resist.

    z = zoom + tilt_x x + tilt_y y                                 (18)
    trend = (z x - roll y,  z y + roll x)                          (19)
    divergence = du/dx + dv/dy,   curl = dv/dx - du/dy             (20)
    coefficient += sum of votes / 2^octaves                        (21)

Pixels *vote* for a change to the four coefficients, each with the divergence and curl that the trend has left in
its flow. x and y count pixels from the level's centre. The terms that are linear in them come from adders, so the trend
takes four multipliers where it is taken off the flow, four where it is put back, and one to set up a strip.
"""

from seamflow_golden.blocks.trend import LOCAL_ZOOM, RATE, SIZE_FRACTION, TILT, longest_vote
from seamflow_golden.spec.words import Word, Words

from ..lib.arithmetic import logarithm
from ..lib.casts import clamped, floored, halved, least_bit, saturated
from ..lib.pipeline import Timed, mux
from ..lib.raster import Raster, raster_of
from ..lib.records import Pair, Record, Sides
from ..lib.sharing import fold, multiplied
from .signals import Vector

LATENCY = 7
"""About how many clocks `trend_flow` takes. Asking for it that much early saves delays, and changes no result."""


class Trend(Record):
    """The four coefficients, or the votes that will correct them."""

    zoom: Timed
    roll: Timed
    tilt_x: Timed
    tilt_y: Timed


class Place(Record):
    """A pixel, counted from the level's centre."""

    x: Timed
    y: Timed


class Linear(Record):
    """The terms of (18) and (19) that are a coefficient times x or y."""

    tilt_x_x: Timed
    tilt_y_y: Timed
    roll_x: Timed
    roll_y: Timed


class StripTrend(Record):
    """The trend, with what it takes to follow it from a strip's top left pixel. All of it is steady."""

    trend: Trend
    corner: Place
    at_corner: Linear


def linear_terms(trend: Trend, place: Place) -> Linear:
    products = Linear(
        trend.tilt_x * place.x, trend.tilt_y * place.y, trend.roll * place.x, trend.roll * place.y
    )
    return multiplied(products, "linear")


def place_of(raster: Raster, time: int, corner: Place) -> Place:
    """Of each pair's left pixel."""
    x = raster.across("x", time, corner.x, raster.constant(2))
    y = raster.down("y", time, corner.y, raster.constant(1))
    return Place(x, y)


def trend_flow(strip: StripTrend, raster: Raster, wanted: int, words: Words) -> Pair[Vector]:
    """The trend's flow at each pair of a raster, at about its clock `wanted`."""
    trend, first, time = strip.trend, strip.at_corner, max(wanted - LATENCY, 0)
    tilt_x_x = raster.across("tilt_x_x", time, first.tilt_x_x, 2 * trend.tilt_x)
    tilt_y_y = raster.down("tilt_y_y", time, first.tilt_y_y, trend.tilt_y)
    row_zoom = (tilt_y_y + trend.zoom).reg("row_zoom")  # (18) 8.20
    left_zoom = (row_zoom + tilt_x_x).reg("left_zoom")  # (18) 9.20
    exact_zoom = Pair(left_zoom, (left_zoom + trend.tilt_x).reg("right_zoom"))
    zoom = saturated(floored(exact_zoom, LOCAL_ZOOM.fraction), LOCAL_ZOOM).reg("local_zoom")  # (18) 1.17

    place = place_of(raster, zoom.time - 1, strip.corner)
    x = Pair(place.x, place.x + 1).reg("column")
    y = place.y.reg("row").relayed()
    products = zoom.relayed().map(lambda z, x: Vector(z * x, z * y), x.relayed())
    zoomed = multiplied(products, "zoomed")  # (19) 12.17

    roll_x = raster.across("roll_x", zoomed.time - 1, first.roll_x, 2 * trend.roll)
    roll_y = raster.down("roll_y", zoomed.time, first.roll_y, trend.roll)
    rolled = Pair(roll_x, roll_x + trend.roll).reg("rolled")  # (19) 11.12
    exact = zoomed.map(lambda zoomed, roll_x: Vector(zoomed.u - roll_y, zoomed.v + roll_x), rolled)
    return floored(exact, words.flow.fraction).reg("trend")  # (19) 12.8


def without_trend(flow: Pair[Vector], trend: Pair[Vector], words: Words) -> Pair[Vector]:
    return saturated((flow - trend).reg("wide_trendless"), words.flow).reg("trendless")


def with_trend(flow: Pair[Vector], trend: Pair[Vector], words: Words) -> Pair[Vector]:
    return saturated((flow + trend).reg("wide_whole_flow"), words.flow).reg("whole_flow")


def votes(steps: Sides[Vector], counts: Timed, corner: Place, words: Words) -> Trend:
    """A red pixel's votes, from the steps on its east and south links. They are zero unless it `counts`."""
    longest = longest_vote(words) * least_bit(words.flow.fraction)
    east = clamped(steps.east, -longest, longest).reg("east_vote")  # (20) -1.8
    south = clamped(steps.south, -longest, longest).reg("south_vote")  # (20) -1.8
    divergence = mux(counts, east.u + south.v, 0).reg("divergence")  # (20) 0.8
    curl = mux(counts, east.v - south.u, 0).reg("curl")  # (20) 0.8

    place = place_of(raster_of(steps), divergence.time, corner)
    tilt_x = mux(place.x < 0, -divergence, divergence)
    tilt_y = mux(place.y < 0, -divergence, divergence)
    return Trend(divergence, curl, tilt_x, tilt_y).reg("vote")


def corrected(trend: Trend, votes: Trend, is_finer: Timed, width: Timed, height: Timed) -> Trend:
    """The next pass's trend. A level that `is_finer` has pixels of half the size, so it halves the tilts."""
    log_width = logarithm(width, SIZE_FRACTION, "log_width")
    log_height = logarithm(height, SIZE_FRACTION, "log_height")
    log_area = (log_width + log_height).reg("log_area")
    logs = Trend(log_area + 1, log_area + 1, log_area + log_width - 0.5, log_area + log_height - 0.5)
    octaves = floored(logs, 0).reg("octaves")

    def mean(votes: Timed, octaves: Timed) -> Timed:
        return halved(floored(votes, TILT.fraction), octaves).reg("mean_vote")

    means = fold(mean, votes, octaves)
    return Trend(
        zoom=_corrected(trend.zoom, means.zoom, RATE, "zoom"),
        roll=_corrected(trend.roll, means.roll, RATE, "roll"),
        tilt_x=_corrected(halved(trend.tilt_x, is_finer), means.tilt_x, TILT, "tilt_x"),
        tilt_y=_corrected(halved(trend.tilt_y, is_finer), means.tilt_y, TILT, "tilt_y"),
    )


def _corrected(coefficient: Timed, mean_vote: Timed, word: Word, name: str) -> Timed:
    wide = (coefficient + floored(mean_vote, word.fraction)).reg(f"wide_{name}")  # (21)
    return saturated(wide, word).reg(f"corrected_{name}")
