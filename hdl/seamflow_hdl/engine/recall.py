"""Holds what one pass tells the next, and works out from it how each job begins.

A pass's strips must come from left to right, and overlap by two halos. Each column is then counted once.
"""

from collections.abc import Callable
from dataclasses import replace

from amaranth.hdl import signed

from seamflow_golden.blocks.trend import RATE, TILT, longest_vote
from seamflow_golden.spec.config import SMALLEST_LEVEL, Config
from seamflow_golden.spec.words import Words

from ..blocks.history import History, Outset, outset
from ..blocks.signals import Vector
from ..blocks.trend import Place, StripTrend, Trend, linear_terms, votes
from ..lib.casts import claimed, floored
from ..lib.pipeline import Timed, mux
from ..lib.ranges import FLAG, Range
from ..lib.raster import raster_of
from ..lib.records import Record, Sides, each
from ..lib.setup import Setup
from ..lib.steady import Steady, copied

PEAK = Range.of_shape(10)
"""Whole grey levels of texture, which is under four times white."""


class _Strip(Record):
    """The beats of a row from `first_kept` up to `end_kept` are in no halo."""

    is_leftmost: Timed
    first_kept: Timed
    end_kept: Timed


class Recall:
    """The history's registers.

    Before each job, they give its `restarts` and `trend`, which then hold until the next. `observe` builds the
    logic that adds the job's own texture and votes to them.
    """

    def __init__(self, setup: Setup, controls: Steady, config: Config) -> None:
        self._words = Words.of(config)
        hardware = config.hardware
        width = claimed(setup.read(controls.width), SMALLEST_LEVEL, hardware.max_width)
        height = claimed(setup.read(controls.height), SMALLEST_LEVEL, hardware.max_height)
        names = ("origin", "columns", "level", "first_pass", "restart")
        job = Steady.of(
            {name: setup.read(getattr(controls, name)) for name in names} | {"width": width, "height": height}
        )

        strip = _strip(job, config.halo)
        self._history = history = _memories(setup, job.level.range, config)
        start = setup.stored(history.outset, outset(history, job), when=strip.is_leftmost)
        # The level is read for as long as the outset is being worked out, so it must change no sooner.
        setup.stored(history.level, job.level.at(start.time), when=strip.is_leftmost)

        self._strip = setup.kept(strip)
        self.restarts = setup.kept(start.restarts)
        self.trend: StripTrend | None = None
        if start.trend is not None:
            corner = _corner(job, config)
            at_corner = linear_terms(start.trend, corner).reg("corner")
            self.trend = setup.kept(StripTrend(start.trend, corner, at_corner))

    def observe(self, peak: Timed, steps: Sides[Vector]) -> None:
        """`peak` is each pair's texture, and `steps` are on its red pixel's links as the array starts."""
        counted = mux(self._is_kept(peak), peak, 0).reg("counted_peak")
        self._gather(self._history.peak, counted, lambda most, new: mux(new > most, new, most))
        if self.trend is None:
            return

        raster = raster_of(steps)
        has_both_links = ~raster.last & ~raster.bottom
        counts = (self._is_kept(steps.east.u) & has_both_links).reg("counts")
        cast = votes(steps, counts, copied(self.trend.corner, raster, "corner"), self._words)
        each(lambda total, vote: self._gather(total, vote, Timed.__add__), self._history.votes, cast)

    def _is_kept(self, value: Timed) -> Timed:
        """Whether this value's beat is in the picture, and in no halo."""
        raster = raster_of(value)
        strip, beat = copied(self._strip, raster, "strip"), raster.beat(value.time)
        is_between_halos = (beat >= strip.first_kept) & (beat < strip.end_kept)
        return (is_between_halos & raster.in_picture(value.time)).reg("is_kept")

    def _gather(self, memory: Timed, value: Timed, merged: Callable[[Timed, Timed], Timed]) -> None:
        """Merge every beat's value into a memory, which is cleared as a pass begins."""
        raster = raster_of(value)
        following = merged(replace(raster.steady(memory.value), range=memory.range), value)
        assert following.time == value.time and following.fraction == memory.fraction
        is_leftmost = copied(self._strip.is_leftmost, raster, "is_leftmost")
        clear, update = raster.start(value.time) & is_leftmost.value, raster.valid(value.time)
        with raster.m.If(clear):
            raster.m.d.sync += memory.value.eq(0)
        with raster.m.Elif(update):
            raster.m.d.sync += memory.value.eq(following.value)


def _strip(job: Steady, halo: int) -> _Strip:
    is_leftmost = (job.origin < 1).reg("is_leftmost")
    is_rightmost = ((job.origin + job.columns).reg("end_column") >= job.width).reg("is_rightmost")
    end_kept = floored((job.columns + mux(is_rightmost, 1, -halo)) / 2, 0).reg("end_kept")
    return _Strip(is_leftmost, mux(is_leftmost, 0, halo // 2).reg("first_kept"), end_kept)


def _corner(job: Steady, config: Config) -> Place:
    """The strip's top left pixel. Its range is that of any pixel of the level, and of one past the edge."""
    across, down = config.hardware.max_width // 2 + 2, config.hardware.max_height // 2 + 2
    x = (job.origin - floored(job.width / 2, 0)).reg("corner_x")
    y = (-floored(job.height / 2, 0)).reg("corner_y")
    return Place(_within(x, across), _within(y, down))


def _within(value: Timed, limit: int) -> Timed:
    """The same number, with the range -limit to limit. That may be wider or narrower than its own."""
    return claimed(value, -limit, limit).spanning(Range(-limit, limit))


def _memories(setup: Setup, level: Range, config: Config) -> History:
    trend, tallies = _trend_memories(setup, config) if config.hardware.trend else (None, None)
    start = Outset(
        restarts=setup.memory("pass_restarts", FLAG),
        from_rest=setup.memory("pass_from_rest", FLAG),
        opens_level=setup.memory("pass_opens_level", FLAG),
        earlier_peak=setup.memory("earlier_peak", PEAK),
        arose=setup.memory("pass_arose", FLAG),
        trend=trend,
    )
    return History(start, setup.memory("pass_level", level), setup.memory("peak", PEAK), tallies)


def _trend_memories(setup: Setup, config: Config) -> tuple[Trend, Trend]:
    """For the coefficients, and for the sums of their votes."""
    words, hardware = Words.of(config), config.hardware
    # Each pair casts one vote, of two steps.
    most = longest_vote(words) * hardware.max_width * hardware.max_height
    coefficients, tallies = [], []
    for name, word in {"zoom": RATE, "roll": RATE, "tilt_x": TILT, "tilt_y": TILT}.items():
        coefficients.append(setup.memory(name, Range.of_shape(signed(word.bits), word.fraction)))
        tallies.append(setup.memory(f"{name}_votes", Range(-most, most, words.flow.fraction)))
    return Trend(*coefficients), Trend(*tallies)
