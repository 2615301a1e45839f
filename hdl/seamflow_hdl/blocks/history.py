"""What one pass tells the next, besides the flow: the trend, and whether to start again from rest.

A pass starts again from rest if the pass before it began at rest and saw no texture, or if it saw far more
texture than the levels before it had. `engine/recall.py` holds the history between passes.
"""

from seamflow_golden.blocks.history import (
    ARISING,
    COARSE_LEVEL,
    COARSE_TEXTURE,
    FINE_TEXTURE,
    SUDDEN,
    SUDDEN_AFTER_ARISING,
)

from ..lib.arithmetic import times
from ..lib.casts import clamped
from ..lib.pipeline import Timed, mux
from ..lib.records import Record
from ..lib.steady import Steady
from .trend import Trend, corrected


class Outset(Record):
    """How a pass begins."""

    restarts: Timed
    """The pass ignores its prior."""
    from_rest: Timed
    """The pass restarts, or is the first for its pair of frames."""
    opens_level: Timed
    """It is the first pass at its level."""
    earlier_peak: Timed
    """The strongest texture of the levels so far, in whole grey levels. Each level's first pass measures it."""
    arose: Timed
    """At the last level that opened, strong texture arose where the levels before had been bare."""
    trend: Trend | None
    """None where the hardware has no trend. So are the votes."""


class History(Record):
    """How a pass began, and what it saw."""

    outset: Outset
    level: Timed
    peak: Timed
    votes: Trend | None


def outset(history: History, job: Steady) -> Outset:
    """With `job.first_pass`, the history may hold anything."""
    before = history.outset
    least_texture = mux(history.level >= COARSE_LEVEL, COARSE_TEXTURE, FINE_TEXTURE)
    was_bare = (history.peak < least_texture).reg("was_bare")
    sudden_peak = mux(before.arose, SUDDEN_AFTER_ARISING * before.earlier_peak, SUDDEN * before.earlier_peak)
    was_sudden = (history.peak >= sudden_peak.reg("sudden_peak")).reg("was_sudden")
    was_blind = mux(before.from_rest, was_bare, was_sudden)
    restarts = (job.restart & ~job.first_pass & was_blind).reg("restarts")
    from_rest = (job.first_pass | restarts).reg("from_rest")

    opens_level = (job.first_pass | (job.level < history.level)).reg("opens_level")
    is_stronger = (before.opens_level & (history.peak > before.earlier_peak)).reg("is_stronger")
    earlier_peak = mux(job.first_pass, 0, mux(is_stronger, history.peak, before.earlier_peak))
    arising_peak = times(clamped(before.earlier_peak, low=1), ARISING, "arising_peak")
    arises = (before.restarts & (history.peak >= arising_peak)).reg("arises")
    arose = ~job.first_pass & mux(before.opens_level, arises, before.arose)

    trend = None
    if before.trend is not None and history.votes is not None:
        trend = mux(from_rest, 0, corrected(before.trend, history.votes, opens_level, job.width, job.height))
    return Outset(restarts, from_rest, opens_level, earlier_peak, arose, trend)
