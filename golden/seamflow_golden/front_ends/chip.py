"""The chip model's front end: the brightness constraint alone, with no warp, and line units that keep their state."""

import numpy as np

from ..blocks.arithmetic import Plane, floored, inline, kernel, magnitude
from ..blocks.array import Cells
from ..blocks.confidence import doubt
from ..blocks.data_term import constraint_sums, plain, solve
from ..blocks.derivatives import ET, EX, EY, blend, derivatives
from ..blocks.thresholds import discounts, violation
from ..spec.config import Config
from ..spec.controls import WEIGHT_OFF, Controls
from ..spec.words import Words
from .common import Prepared, count_slopes, slope_usage, sums_row


def prepare(
    first: Plane, second: Plane, prior: Plane, state: Plane | None, controls: Controls, config: Config
) -> Prepared:
    """With no `state` yet, every line unit starts from zero."""
    words = Words.of(config)
    both = blend(first, second.astype(prior.dtype) * (1 << words.grey), words.grey)
    terms, doubts, tally = _data_terms(both, controls, words, sums_row(prior))
    violations = _violations(both, prior, words) if config.settings.violation_drive else None
    if state is None:
        state = np.zeros((len(first), 4, doubts.shape[1]), prior.dtype)
    cells = Cells(prior, terms, discounts(first, violations, controls), state)
    return Prepared(cells, doubts, slope_usage(tally, words))


@kernel
def _data_terms(both: Plane, controls: Controls, words: Words, sums: Plane) -> tuple[Plane, Plane, Plane]:
    """G and c (H, 5, W), the doubts (H, pairs), and a tally of the slopes."""
    height, width = both.shape[1] - 2, both.shape[2] - 2
    terms, doubts = np.empty((height, 5, width), both.dtype), np.empty((height, (width + 1) // 2), np.int32)
    e, weighted = np.empty((8, width), both.dtype), np.empty((4, width), both.dtype)
    at_rest, everywhere = np.zeros((2, 1, width), both.dtype), np.ones(width, np.uint8)
    tally = np.zeros(3, np.int64)
    for y in range(height):
        derivatives(both, y, e)
        sums[:] = 0
        if controls.brightness != WEIGHT_OFF:
            plain(e[EX], e[EY], e[ET], controls.brightness, words, weighted)
            constraint_sums(weighted, everywhere, sums)
            count_slopes(weighted, words, tally)
        solve(sums, at_rest, at_rest, 0, controls, words, terms[y])
        _doubts(e, words, doubts[y])
    return terms, doubts, tally


@inline
def _doubts(e: Plane, words: Words, out: Plane) -> None:
    for k in range(len(out)):
        x = np.uint32(2 * k)
        out[k] = doubt(magnitude(e[ET, x]), magnitude(e[EX, x]) + magnitude(e[EY, x]), words)


@kernel
def _violations(both: Plane, flow: Plane, words: Words) -> Plane:
    """|Ex u + Ey v + Et| at the starting flow."""
    _, height, width = flow.shape
    out, e = np.empty_like(flow[0]), np.empty((8, width), both.dtype)
    for y in range(height):
        derivatives(both, y, e)
        for x in range(width):
            moved = e[EX, x] * flow[0, y, x] + e[EY, x] * flow[1, y, x]
            residual = floored(moved, words.derivative + words.flow.fraction, words.derivative) + e[ET, x]
            out[y, x] = violation(residual, words.derivative)
    return out
