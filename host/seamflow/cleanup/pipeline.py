"""The steps of the clean-up, in order.

They run at each level of a pyramid, coarsest first. A coarse level is cheap and sees far, so it mends large
wrong areas. Each finer level starts from that, and lets the given flow win back what the coarse one blurred.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from seamflow.cleanup.checks import checked
from seamflow.cleanup.contest import Contest
from seamflow.cleanup.evidence import textured
from seamflow.cleanup.levels import Level, levels, resample
from seamflow.cleanup.matching import Pair, compare, cost_of
from seamflow.cleanup.median import weighted_median
from seamflow.cleanup.polish import polish
from seamflow.cleanup.proof import prove, restore
from seamflow.cleanup.recipes import FAST, FAST_AT_GRID_4, FULL, Effort, Recipe
from seamflow.cleanup.search import paste_matches
from seamflow.cleanup.tiles import tile_fields
from seamflow.cleanup.trend import confirmation, trend_of
from seamflow.cleanup.trust import assess
from seamflow.cores import together
from seamflow.grid import enlarge_labels
from seamflow.planes import Grey, Mask, Motion, interleaved
from seamflow.vfc.threads import one_blas_thread


class Estimate(NamedTuple):
    """The flow at one level, in that level's pixels."""

    motion: Motion
    trend: Motion
    visible: Mask

    @classmethod
    def start(cls, given: Motion) -> Estimate:
        return cls(given.copy(), np.zeros_like(given), np.ones(given.shape[1:], bool))

    def enlarged(self, level: Level) -> Estimate:
        """As the start of the next finer level."""
        motion, trend = (resample(field, 2 * level.grid, level) for field in (self.motion, self.trend))
        return Estimate(motion, trend, enlarge_labels(self.visible, 2, level.first.shape))


def clean(first: Grey, second: Grey, flow: NDArray[np.floating], grid: int = 1) -> NDArray[np.float32]:
    """More accurate flow (H, W, 2) between two grey frames (H, W), from `flow` at any grid."""
    return follow_recipe(first, second, flow, grid, FULL, finest_grid=1)


def clean_fast(first: Grey, second: Grey, flow: NDArray[np.floating], grid: int = 1) -> NDArray[np.float32]:
    """The same with fewer steps, and at the size of `flow`. Vectors are still in pixels of the frame."""
    return follow_recipe(first, second, flow, grid, FAST_AT_GRID_4 if grid == 4 else FAST, finest_grid=grid)


@one_blas_thread()
def follow_recipe(
    first: Grey, second: Grey, flow: NDArray[np.floating], grid: int, recipe: Recipe, finest_grid: int
) -> NDArray[np.float32]:
    given = checked(first, second, flow, grid)
    pyramid = levels(first, second, finest_grid)
    givens = together([partial(resample, given, grid, level) for level in pyramid])
    finest_pair = compare(pyramid[0].first, pyramid[0].second, givens[0], finest_grid)
    proof = prove(finest_pair, givens[0], finest_grid)

    estimate = Estimate.start(givens[-1])
    for depth, level in reversed(list(enumerate(pyramid))):
        own = givens[depth]
        if level is not pyramid[-1]:
            estimate = estimate.enlarged(level)
            restore(estimate.motion, own, level.grid, proof)
        pair = compare(level.first, level.second, estimate.motion, level.grid) if depth else finest_pair
        estimate = _clean_level(pair, level, estimate, own, recipe[min(depth, len(recipe) - 1)])
    return interleaved(estimate.motion, finest_grid)


def _clean_level(pair: Pair, level: Level, estimate: Estimate, given: Motion, effort: Effort) -> Estimate:
    """`given` challenges the estimate, and is overwritten."""
    if effort.search:
        paste_matches(pair, estimate.motion, estimate.visible, given, effort.search)
    # At the frame's size, noise moves the flow by too little to matter.
    worth_polishing = textured(pair) if level.grid > 1 else None
    estimate = _round(pair, estimate, effort, worth_polishing, challengers=[given])
    for _ in range(1, effort.rounds):
        estimate = _round(pair, estimate, effort, worth_polishing, challengers=[])
    return estimate


def _round(
    pair: Pair, estimate: Estimate, effort: Effort, worth_polishing: Mask | None, challengers: list[Motion]
) -> Estimate:
    """Run each step once. They work on the detail, which is the flow less its trend.

    The estimate and the challengers are overwritten.
    """
    motion, trend, _ = estimate
    if effort.tiles is not None:
        confirmed = confirmation(pair, motion, effort.tiles.cell)
        trend = trend_of(motion, confirmed, effort.tiles.cell)

    opening_cost = cost_of(pair, motion)
    together([partial(np.subtract, field, trend, out=field) for field in (motion, *challengers)])
    contest = Contest(pair, trend, motion, opening_cost)
    for challenger in challengers:
        contest.offer(challenger)
    ask_neighbours = partial(contest.offer_neighbours, effort.reaches)
    if effort.tiles is None:
        ask_neighbours()
    else:
        fit_tiles = partial(tile_fields, contest.detail, confirmed, effort.tiles)
        tasks: list[Callable[[], Any]] = [fit_tiles, ask_neighbours]
        fields, _ = together(tasks)
        contest.offer(fields)

    assessment = assess(pair, contest.detail + trend)
    detail = weighted_median(pair, trend, contest.detail, assessment, effort.median_steps)
    measured = assessment.visible if worth_polishing is None else assessment.visible & worth_polishing
    return Estimate(polish(pair, trend, detail, measured, effort.network), trend, assessment.visible)
