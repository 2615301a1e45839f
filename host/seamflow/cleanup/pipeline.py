"""The steps of the clean-up, in order.

They run at each level of a pyramid, coarsest first. A coarse level is cheap and sees far, so it mends large
wrong areas. Each finer level starts from that, and lets the given flow win back what the coarse one blurred.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from seamflow.cleanup.checks import checked
from seamflow.cleanup.contest import Contest
from seamflow.cleanup.levels import levels, resample
from seamflow.cleanup.matching import Pair, compare, cost_of
from seamflow.cleanup.median import weighted_median
from seamflow.cleanup.polish import polish
from seamflow.cleanup.recipes import FAST, FULL, Effort, Recipe
from seamflow.cleanup.search import searched
from seamflow.cleanup.tiles import tile_fields
from seamflow.cleanup.trend import confirmation, trend_of
from seamflow.cleanup.trust import assess
from seamflow.cores import together
from seamflow.grid import enlarge
from seamflow.planes import Grey, Motion, f32
from seamflow.vfc.threads import one_blas_thread


class Estimate(NamedTuple):
    """The flow at one level, in that level's pixels."""

    motion: Motion
    trend: Motion


def clean(first: Grey, second: Grey, flow: NDArray[np.floating], grid: int = 1) -> NDArray[np.float32]:
    """More accurate flow (H, W, 2) between two grey frames (H, W), from `flow` at any grid."""
    return follow_recipe(first, second, flow, grid, FULL, finest_grid=1)


def clean_fast(first: Grey, second: Grey, flow: NDArray[np.floating], grid: int = 1) -> NDArray[np.float32]:
    """The same with fewer steps, and at the size of `flow`. Vectors are still in pixels of the frame."""
    return follow_recipe(first, second, flow, grid, FAST, finest_grid=grid)


@one_blas_thread()
def follow_recipe(
    first: Grey, second: Grey, flow: NDArray[np.floating], grid: int, recipe: Recipe, finest_grid: int
) -> NDArray[np.float32]:
    given = checked(first, second, flow, grid)
    pyramid = levels(first, second, finest_grid)
    above: Estimate | None = None
    for depth, level in reversed(list(enumerate(pyramid))):
        effort = recipe[min(depth, len(recipe) - 1)]
        own = resample(given, grid, level)
        if above is None:
            estimate, challenger = Estimate(own, np.zeros_like(own)), None
        else:
            estimate, challenger = Estimate(*(resample(field, 2 * level.grid, level) for field in above)), own
        pair = compare(level.first, level.second, estimate.motion, level.grid)
        estimate = _round(pair, estimate, effort, challenger, effort.search)
        for _ in range(1, effort.rounds):
            estimate = _round(pair, estimate, effort, challenger=None, search=False)
        above = estimate
    cleaned = np.asarray(cv2.merge(list(estimate.motion)), f32)
    cleaned *= finest_grid
    return cleaned


def _round(
    pair: Pair, estimate: Estimate, effort: Effort, challenger: Motion | None, search: bool
) -> Estimate:
    """Run each step once. They work on the detail, which is the flow less its trend."""
    motion, trend = estimate
    if effort.cell is not None:
        confirmed = confirmation(pair, motion, effort.cell)
        trend = trend_of(motion, confirmed, effort.cell)

    contest = Contest(pair, trend, motion - trend, cost_of(pair, motion))
    if challenger is not None:
        contest.offer(challenger - trend)
    proposers: list[Callable[[], Motion]] = []
    if effort.cell is not None:
        weights = enlarge(confirmed, effort.cell, pair.first.shape)
        proposers += [partial(tile_fields, contest.detail, weights, tiling) for tiling in effort.tilings]
    if search:
        proposers.append(lambda: searched(pair, contest.detail + trend) - trend)
    for candidate in together(proposers):
        contest.offer(candidate)
    for reach in effort.reaches:
        contest.offer_neighbours(reach)

    assessment = assess(pair, contest.detail + trend)
    detail = weighted_median(pair, trend, contest.detail, assessment, effort.median_steps)
    return Estimate(polish(pair, trend, detail, assessment.visible, effort.network), trend)
