"""A 3x3 median of each flow component. The reference is `seamflow_golden.median`.

With each column sorted, the median is the middle one of: the largest low, the middle middle, the smallest high.
The two pixels of a pair share their two inner columns.
"""

from collections.abc import Sequence

from amaranth.hdl import Value

from seamflow_golden.config import CONFIDENCE_BITS

from .confidence import binomial
from .flow_unit import Vector
from .pipeline import Timed, fold, mux
from .window import replicated_columns, replicated_rows


def _ordered(a: Timed, b: Timed) -> tuple[Timed, Timed]:
    less = a < b
    return mux(less, a, b).reg("lower"), mux(less, b, a).reg("higher")


def _sorted(a: Timed, b: Timed, c: Timed) -> list[Timed]:
    a, b = _ordered(a, b)
    b, high = _ordered(b, c)
    return [*_ordered(a, b), high]


def _medians(*columns: Timed) -> list[Timed]:
    """From four lows, four middles and four highs."""
    lows, middles, highs = columns[:4], columns[4:8], columns[8:]
    low, high = _ordered(*lows[1:3])[1], _ordered(*highs[1:3])[0]
    under, over = _ordered(*middles[1:3])
    medians = []
    for outer in (0, 3):
        a, b = _ordered(_ordered(low, lows[outer])[1], _ordered(high, highs[outer])[0])
        middle = _ordered(under, _ordered(over, middles[outer])[0])[1]
        medians.append(_ordered(a, _ordered(b, middle)[0])[1])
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
