"""A 3x3 median of each flow component. The reference is `seamflow_golden.blocks.median`.

With each column sorted, the median is the middle one of: the largest low, the middle middle, the smallest high.
"""

from collections.abc import Sequence

from amaranth.hdl import Value

from seamflow_golden.spec.config import CONFIDENCE_BITS

from ..lib.pipeline import Timed, fold, mux
from ..lib.window import replicated_columns, replicated_rows
from .confidence import binomial
from .flow_unit import Vector


def _sorted(a: Timed, b: Timed, c: Timed) -> list[Timed]:
    """Lowest first. Synthesis drops whichever of the three are not used."""
    ab, ac, bc = ((x < y).reg("less") for x, y in ((a, b), (a, c), (b, c)))
    return [
        mux(ab & ac, a, mux(bc, b, c)).reg("low"),
        mux(ab ^ ac, a, mux(ab ^ bc, c, b)).reg("middle"),
        mux(ab | ac, mux(bc, c, b), a).reg("high"),
    ]


def _medians(*columns: Timed) -> list[Timed]:
    """From four lows, four middles and four highs."""
    ranks = columns[:4], columns[4:8], columns[8:]
    medians = []
    for outer in (0, 3):
        lows, middles, highs = (_sorted(rank[1], rank[2], rank[outer]) for rank in ranks)
        medians.append(_sorted(lows[2], middles[1], highs[0])[1])
    return medians


def median(flow: Sequence[Vector], trust: Timed, odd: Value) -> tuple[list[Vector], Timed]:
    """The filtered pair, and its confidence, which is smoothed in the same window."""
    left, right = flow
    *parts, trusts = zip(
        *replicated_rows("median_rows", [left.u, right.u, left.v, right.v, trust]), strict=True
    )
    columns = fold(_sorted, parts)
    ranks = [pair for part in (0, 2) for pair in zip(columns[part], columns[part + 1], strict=True)]
    column_trust = binomial(*trusts)
    *wide, (before, here, _, after) = replicated_columns(
        "median", [*ranks, (column_trust, column_trust)], odd
    )
    us, vs = fold(_medians, [[pixel for rank in wide[part : part + 3] for pixel in rank] for part in (0, 3)])
    return [Vector(u, v) for u, v in zip(us, vs, strict=True)], binomial(before, here, after)[
        -CONFIDENCE_BITS:
    ]
