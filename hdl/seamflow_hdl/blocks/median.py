"""A 3x3 median of each flow component, with the picture's edges repeated.

Once each column of three is sorted, the median of the nine is the middle one of three values: the highest of
the lows, the middle of the middles, and the lowest of the highs.
"""

from ..lib.casts import floored
from ..lib.pipeline import Timed, mux
from ..lib.records import Pair, Record, leaves, scope, with_leaves
from ..lib.sharing import fold
from ..lib.window import Span, replicated_columns, replicated_rows
from .confidence import binomial
from .signals import Vector


class Sorted(Record):
    low: Timed
    middle: Timed
    high: Timed


class Estimate(Record):
    """A pair's flow, and the confidence that its two pixels share."""

    flow: Pair[Vector]
    trust: Timed


class _Column(Record):
    """Three rows of a pixel, filtered downwards."""

    u: Sorted
    v: Sorted
    trust: Timed


def sort(a: Timed, b: Timed, c: Timed) -> Sorted:
    """Synthesis drops whichever of the three results are not used."""
    a_under_b = (a < b).reg("a_under_b")
    a_under_c = (a < c).reg("a_under_c")
    b_under_c = (b < c).reg("b_under_c")
    return Sorted(
        low=mux(a_under_b & a_under_c, a, mux(b_under_c, b, c)).reg("low"),
        middle=mux(a_under_b ^ a_under_c, a, mux(a_under_b ^ b_under_c, c, b)).reg("middle"),
        high=mux(a_under_b | a_under_c, mux(b_under_c, c, b), a).reg("high"),
    )


def _medians(span: Span[Sorted]) -> Pair[Timed]:
    """Each pixel's window has the pair's two columns and one outer column, so they share a comparison."""

    def median_with(outer: Sorted) -> Timed:
        ranks = span.left.map(sort, span.right, outer)
        with scope("median"):
            return sort(ranks.low.high, ranks.middle.middle, ranks.high.low).middle

    return Pair(span.west, span.east).map(median_with)


def median(estimate: Estimate, odd_width: Timed) -> Estimate:
    """The filtered flow. The confidence is smoothed over 3x3 pairs in the same window."""
    rows = replicated_rows("median_rows", estimate)
    components = fold(sort, *(leaves(row.flow) for row in rows.values()))
    ranked = with_leaves(estimate.flow, components.values())
    column_trust = binomial(rows.above.trust, rows.here.trust, rows.below.trust).reg("column_trust")

    span = replicated_columns(
        "median", ranked.map(lambda pixel: _Column(pixel.u, pixel.v, column_trust)), odd_width
    )
    medians = fold(_medians, {"u": span.map(lambda column: column.u), "v": span.map(lambda column: column.v)})
    trust = binomial(span.west.trust, span.left.trust, span.east.trust)
    return Estimate(medians["u"].map(Vector, medians["v"]), floored(trust, 0).reg("smooth_trust"))
