"""How well the frames around each pair support its flow. The pyramid model's confidence starts from this.

    spread  = min(rising, falling) - |imbalance|                                              (22)
    support = min(log2(texture / mismatch), 8 (log2(spread / max(mismatch, 4)) - noise))      (23)

Five measures of the frames, the *clues*, are taken at each pair's left pixel. A clue's *pool* is its weighted sum
over about ten columns and fifteen rows, and the equations are in terms of the pools. Each row adds its clues to
7/8 of the pools of the row above, so one line buffer holds them.
"""

import math

from seamflow_golden.blocks.confidence import QUARTERS
from seamflow_golden.blocks.support import (
    ASSUMED_MISMATCH,
    ASSUMED_TEXTURE,
    CLUE,
    DECAY,
    FILTERED_SPREAD,
    FRAME_SPREAD,
    GRADIENT,
    LEAST_DOUBT,
    LEAST_NOISE,
    LOG_FRACTION,
    MOST_DOUBT,
    NEEDED_SUPPORT,
    POOL_FLOOR,
    SPREAD_GAIN,
    Pooling,
)

from ..lib.arithmetic import logarithm, magnitude, total
from ..lib.casts import claimed, clamped, floored, least_bit, saturated
from ..lib.pipeline import Timed, mux
from ..lib.ranges import Range
from ..lib.raster import raster_of
from ..lib.records import Record, each
from ..lib.sharing import fold
from ..lib.window import Window, columns, rows_later, running_down
from .derivatives import Derivatives


class Clues(Record):
    """In grey levels. With (gx, gy) for the picture's gradient, the first three say which ways its edges run."""

    rising: Timed
    """|gx + gy|."""
    falling: Timed
    """|gx - gy|."""
    imbalance: Timed
    """|gx| - |gy|."""
    mismatch: Timed
    texture: Timed


def clues(mean: Window[Timed], e: Derivatives, texture: Timed, usable: Timed, inside: Timed) -> Clues:
    """A pixel's clues, from its window of the frames' mean."""
    gx = _sobel(
        mean.north_east - mean.north_west, mean.east - mean.west, mean.south_east - mean.south_west, "gx"
    )
    gy = _sobel(
        mean.south_west - mean.north_west, mean.south - mean.north, mean.south_east - mean.north_east, "gy"
    )
    mismatch = _clue((magnitude(e.etx) + magnitude(e.ety)).reg("wide_mismatch")).reg("mismatch")
    detail = _clue(texture).reg("detail")
    return Clues(
        rising=magnitude(gx + gy),
        falling=magnitude(gx - gy),
        imbalance=magnitude(gx) - magnitude(gy),
        # Where a pixel has left the frame, none of its detail is matched.
        mismatch=mux(usable, mismatch, mux(inside, ASSUMED_MISMATCH, detail)),
        texture=mux(usable, detail, mux(inside, ASSUMED_TEXTURE, 0)),
    ).reg("clue")


def _sobel(before: Timed, middle: Timed, after: Timed, name: str) -> Timed:
    """One part of the gradient, from three differences side by side."""
    parts = [before.reg(f"{name}_before"), after.reg(f"{name}_after"), 2 * middle.reg(f"{name}_middle")]
    exact = total(parts, f"exact_{name}") / 8
    return saturated(floored(exact, GRADIENT.fraction), GRADIENT).reg(name)


def _clue(value: Timed) -> Timed:
    return saturated(floored(value, CLUE.fraction), CLUE)


def pooled(clues: Clues, rounds: int) -> Clues:
    """The pools, once each row's clues have been added. There are no clues past the picture's edges."""
    row = mux(raster_of(clues).in_picture(clues.time), clues, 0).reg("shown")
    for number in range(rounds):
        around = columns(f"support_columns_{number}", row)
        raster = raster_of(around)
        beside = mux(raster.first(0), 0, around.before) + mux(raster.last, 0, around.after)
        row = (beside.reg("beside") + around.here).reg("row")

    share = floored(row / 2**DECAY, CLUE.fraction)
    return running_down(
        "pools", each(_room_for_pool, share), lambda above, is_top: _added(share, above, is_top)
    )


def _room_for_pool(share: Timed) -> Timed:
    """A value with a pool's range. A pool stops growing when it loses as much in a row as it gains."""
    limits = share.range.floored(CLUE.fraction + DECAY)
    return share.spanning(Range(limits.low, limits.high + (1 << DECAY) - 1, CLUE.fraction))


def _added(share: Clues, above: Clues, is_top: Timed) -> Clues:
    def added(share: Timed, above: Timed) -> Timed:
        left = above - floored(above / 2**DECAY, CLUE.fraction)
        bit = least_bit(CLUE.fraction)
        return claimed(mux(is_top, share, left + share), above.range.low * bit, above.range.high * bit)

    return each(added, share, above).reg("pool")


def doubt(pools: Clues, level: Timed) -> Timed:
    """How far the support is under NEEDED_SUPPORT, in quarters. It is negative where the support is strong."""
    weaker = _least(pools.rising, pools.falling, "weaker_diagonal")
    spread = (weaker - magnitude(pools.imbalance)).reg("spread")  # (22) 11.4
    sums = {"spread": clamped(spread, low=0), "mismatch": pools.mismatch, "texture": pools.texture}
    logs = fold(lambda pool: logarithm((pool + POOL_FLOOR).reg("raised"), LOG_FRACTION, "log"), sums)

    noise = mux(level > 0, FILTERED_SPREAD, FRAME_SPREAD)
    matched = (logs["texture"] - logs["mismatch"]).reg("matched")  # (23) 5.4
    log_noise = clamped(logs["mismatch"], low=math.log2(LEAST_NOISE)).reg("log_noise")  # (23) u4.4
    spread_ratio = (logs["spread"] - log_noise).reg("spread_ratio")  # (23) 5.4
    spread_out = (spread_ratio - noise).reg("spread_out")  # (23) 5.4
    support = _least(matched, SPREAD_GAIN * spread_out, "support")
    shortfall = floored(NEEDED_SUPPORT - support, QUARTERS).reg("shortfall")
    return clamped(2**QUARTERS * shortfall, LEAST_DOUBT, MOST_DOUBT).reg("doubt")


def _least(one: Timed, other: Timed, name: str) -> Timed:
    return mux((one < other).reg(f"{name}_is_first"), one, other).reg(name)


def doubts(clues: Clues, level: Timed, pooling: Pooling) -> Timed:
    """Each pair's doubt, in a raster that is `pooling.lead` rows behind that of the pools."""
    return rows_later("support_lead", doubt(pooled(clues, pooling.rounds), level), pooling.lead)
