"""What one pass tells the next, besides the flow: the trend, and whether to start again from rest.

A level that is too coarse to show the picture still finds motion, in rounding noise or in the aliases of a fine
pattern, and no finer level could undo it. So a pass starts again from rest if the pass before it began at rest and
saw no texture, or if it saw far more texture than the levels before it had.
"""

from typing import NamedTuple

from ..spec.controls import Controls
from ..spec.words import Words
from .arithmetic import Number, Plane
from .trend import Trend, corrected, flat

COARSE_LEVEL = 3
"""From this level up, the pyramid has averaged a sensor's noise away, and only its own rounding is left."""
COARSE_TEXTURE, FINE_TEXTURE = 2, 4
"""Grey levels of texture that noise does not reach, at those levels and at the finer ones."""
SUDDEN = 8
"""A picture's texture changes less than this many times from one level to the next, unless it is one fine pattern."""
ARISING, SUDDEN_AFTER_ARISING = 6, 2
"""Texture that grows this many times from bare levels is a pattern. If it then doubles, it was the pattern's alias."""
MARGIN = 2
"""Texture in this many rows at the top, and columns at the left, may come from the pyramid's repeated edges."""


class Outset(NamedTuple):
    """How a pass begins."""

    restarts: bool
    """The pass ignores its prior."""
    from_rest: bool
    """The pass restarts, or is the first for its pair of frames."""
    opens_level: bool
    """It is the first pass at its level."""
    earlier_peak: Number
    """The strongest texture of the levels so far, in whole grey levels. Each level's first pass measures it."""
    arose: bool
    """At the last level that opened, strong texture arose where the levels before had been bare."""
    trend: Trend


class History(NamedTuple):
    """How a pass began, and what it saw."""

    outset: Outset
    level: int
    peak: Number
    votes: Trend | None
    """None where the hardware has no trend."""


def outset(history: History | None, prior: Plane, controls: Controls, words: Words) -> Outset:
    """The first pass for a pair of frames has no `history`."""
    if history is None:
        return Outset(
            restarts=False, from_rest=True, opens_level=True, earlier_peak=0, arose=False, trend=flat(prior)
        )

    before = history.outset
    was_bare = history.peak < (COARSE_TEXTURE if history.level >= COARSE_LEVEL else FINE_TEXTURE)
    was_sudden = history.peak >= (SUDDEN_AFTER_ARISING if before.arose else SUDDEN) * before.earlier_peak
    restarts = bool(controls.restart and (was_bare if before.from_rest else was_sudden))

    opens_level = controls.level < history.level
    earlier_peak, arose = before.earlier_peak, before.arose
    if before.opens_level:
        arose = before.restarts and history.peak >= ARISING * max(earlier_peak, 1)
        earlier_peak = max(earlier_peak, history.peak)

    trend = flat(prior)
    if history.votes is not None and not restarts:
        _, height, width = prior.shape
        trend = corrected(before.trend, history.votes, opens_level, width, height, words)
    return Outset(restarts, restarts, opens_level, earlier_peak, arose, trend)
