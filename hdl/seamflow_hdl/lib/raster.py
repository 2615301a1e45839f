"""Pipelines whose beats are the pairs of a picture, row by row."""

from dataclasses import dataclass, replace
from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, Signal, Value

from .pipeline import Cost, Pipeline, Timed, widened
from .records import leaves


@dataclass(frozen=True)
class Lag:
    """How far a raster runs behind the first one of its chain."""

    rows: int = 0
    beats: int = 0
    clocks: int = 0

    def __add__(self, other: Lag) -> Lag:
        return Lag(self.rows + other.rows, self.beats + other.beats, self.clocks + other.clocks)


@dataclass(frozen=True)
class Framing:
    """The flags that say where a raster is in its picture."""

    valid: Value
    """There is a beat in this clock."""
    last: Value
    """The beat ends a row."""
    bottom: Value
    """The beat is in the picture's last row."""


class Raster(Pipeline):
    """A pipeline that knows its place in a picture. It is a submodule of `parent`.

    `start` is a pulse before a picture's first beat, and is the only reset that a raster needs. A row has from
    four to `longest` beats.
    """

    def __init__(
        self,
        parent: Module,
        name: str,
        start: Value,
        framing: Framing,
        *,
        longest: int,
        interval: int = 1,
        lag: Lag | None = None,
        cost: Cost | None = None,
    ) -> None:
        parent.submodules[name] = m = Module()

        def wire(name: str, flag: Value) -> Signal:
            signal = Signal(name=name)
            m.d.comb += signal.eq(flag)
            return signal

        super().__init__(m, wire("valid", framing.valid), interval, cost)
        self.parent = parent
        self.longest = longest
        self.lag = lag or Lag()
        self.start = Pipeline(m, wire("start", start)).valid
        self.last = self.tap(wire("last", framing.last))
        self.bottom = self.tap(wire("bottom", framing.bottom))

    def behind(self, name: str, framing: Framing, lag: Lag) -> Raster:
        """A new raster that runs `lag` behind this one. Its `framing` is that of this one's clock `lag.clocks`."""
        return Raster(
            self.parent,
            name,
            self.start(lag.clocks),
            framing,
            longest=self.longest,
            interval=self.interval,
            lag=self.lag + lag,
            cost=self.cost,
        )

    def closing(self, time: int) -> int:
        """The last clock before the next beat can reach `time`.

        A register that is updated on this clock keeps its value from `time` until then, so it needs no delays.
        """
        return time + self.interval - 1

    def state(
        self, name: str, time: int, initial: Value | int, value: Value, when: Value | int = 1
    ) -> Signal:
        """A register that is `initial` at the start, and takes `value` on the beats where `when` holds."""
        register = Signal(value.shape(), name=name, reset_less=True)
        start, update = self.start(time), self.valid(time) & when
        with self.m.If(start):
            self.m.d.sync += register.eq(initial)
        with self.m.Elif(update):
            self.m.d.sync += register.eq(value)
        return register

    def count(self, name: str, time: int, period: int, when: Value | int = 1) -> Signal:
        """How many beats on which `when` holds came before this one, modulo `period`."""
        following = Signal(range(period), name=f"next_{name}")
        counter = self.state(name, time, 0, following, when)
        wraps_by_itself = period == 1 << len(counter)
        self.m.d.comb += following.eq(
            counter + 1 if wraps_by_itself else Mux(counter == period - 1, 0, counter + 1)
        )
        return counter

    def beat(self, time: int) -> Timed:
        """The beat's place in its row."""
        following = Signal(range(self.longest), name="next_beat")
        counter = self.state("beat", time, 0, following)
        self.m.d.comb += following.eq(Mux(self.last.at(time).value, 0, counter + 1))
        return self.tap(counter, time)

    def row(self, name: str, time: int, period: int) -> Timed:
        """The number of the beat's row, modulo `period`."""
        end = self.closing(time)
        return self.tap(self.count(name, end, period, self.last.at(end).value), time, hold=self.interval)

    def odd_row(self, time: int) -> Timed:
        return self.row("odd_row", time, 2)

    def first(self, time: int) -> Timed:
        """The beat starts a row."""
        end = self.closing(time)
        return self.tap(self.state("first", end, 1, self.last.at(end).value), time, hold=self.interval)

    def in_picture(self, time: int) -> Timed:
        """The beat is not one of those that push the tail out after the last row."""
        end = self.closing(time)
        ends = self.last.at(end).value & self.bottom.at(end).value
        return self.tap(self.state("in_picture", end, 1, Const(0), ends), time, hold=self.interval)

    def past_rows(self, count: int, time: int) -> Timed:
        """The beat is not in the first `count` rows."""
        end, following = self.closing(time), Signal(count, name="next_rows_passed")
        passed = self.state("rows_passed", end, 0, following, self.last.at(end).value)
        self.m.d.comb += following.eq(Cat(1, passed))
        return self.tap(passed[-1], time, hold=self.interval)

    def across(self, name: str, time: int, first: Timed, step: Timed) -> Timed:
        """A value that is `first` at the start of each row, and grows by `step` with each beat.

        Both are steady, and the range of `first` must hold every value that is used.
        """
        return self._ramp(name, time, first, step, by_rows=False)

    def down(self, name: str, time: int, first: Timed, step: Timed) -> Timed:
        """As `across`, for a value that is `first` in the first row and grows with each row."""
        return self._ramp(name, time, first, step, by_rows=True)

    def _ramp(self, name: str, time: int, first: Timed, step: Timed, by_rows: bool) -> Timed:
        end, following = self.closing(time), Signal(first.range.shape, name=f"next_{name}")
        last = self.last.at(end).value
        ramp = self.state(name, end, first.value, following, last if by_rows else 1)
        grown = ramp + widened(step, first.fraction).value
        self.m.d.comb += following.eq(grown if by_rows else Mux(last, first.value, grown))
        return replace(self.tap(ramp, time, hold=self.interval), range=first.range)

    def top(self, time: int) -> Timed:
        """The beat is in the first row."""
        end = self.closing(time)
        return self.tap(
            self.state("top", end, 1, Const(0), self.last.at(end).value), time, hold=self.interval
        )


def raster_of(value: Any) -> Raster:
    """The raster that a value, or a record's first leaf, belongs to."""
    pipeline = next(iter(leaves(value).values())).pipeline
    assert isinstance(pipeline, Raster)
    return pipeline
