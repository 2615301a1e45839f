"""Rasters, and the two ways to see a beat's neighbours: `rows` above and below, `columns` to each side.

Each of the two starts a new raster that runs a row or a beat behind its input. Whoever feeds a chain of them
pushes the tail out with `raster.lag.rows` more rows and `raster.lag.beats` more beats of anything.
Rows are at least four beats long.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from amaranth.hdl import Cat, Module, Mux, Signal, Value
from amaranth.lib.memory import Memory
from amaranth.utils import ceil_log2

from .lateness import BLOCK_NS
from .pipeline import Cost, Pipeline, Timed, mux, pack, ready, unpack

READ_LATENCY = 2
"""Block RAM, and a register to hide its slow output."""
BLOCK_DEPTH, BLOCK_WIDTH = 512, 36
"""A block RAM at its widest."""

Patch = list[list[Timed]]
"""Three rows of four pixels: a pair, at [1][1] and [1][2], and everything that touches it."""


@dataclass(frozen=True)
class Lag:
    """How far a raster runs behind the first one of its chain."""

    rows: int = 0
    beats: int = 0
    clocks: int = 0


class Raster(Pipeline):
    """A pipeline whose beats come row by row, in a submodule of `parent`.

    `start` is a pulse before a picture's first beat, and is the only reset that a raster needs. With each beat,
    `last` marks the end of a row and `bottom` the picture's last row.
    """

    def __init__(
        self,
        parent: Module,
        name: str,
        *,
        start: Value,
        valid: Value,
        last: Value,
        bottom: Value,
        longest: int,
        interval: int = 1,
        lag: Lag | None = None,
        cost: Cost | None = None,
    ) -> None:
        parent.submodules[name] = m = Module()
        super().__init__(m, valid, interval, cost)
        self.parent = parent
        self.longest = longest
        self.lag = lag or Lag()
        self.start = Pipeline(m, start).valid
        self.last = self.tap(last)
        self.bottom = self.tap(bottom)

    def closing(self, time: int) -> int:
        """The last clock before the next beat can reach `time`. What changes on it stays right all through."""
        return time + self.interval - 1

    def state(self, name: str, time: int, initial: int, when: Value | int, value: Value) -> Signal:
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
        counter = self.state(name, time, 0, when, following)
        wraps = period == 1 << len(counter)
        self.m.d.comb += following.eq(counter + 1 if wraps else Mux(counter == period - 1, 0, counter + 1))
        return counter

    def column(self, time: int) -> Timed:
        """The beat's place in its row."""
        following = Signal(range(self.longest), name="next_column")
        counter = self.state("column", time, 0, 1, following)
        self.m.d.comb += following.eq(Mux(self.last.at(time).value, 0, counter + 1))
        return self.tap(counter, time)

    def first(self, time: int) -> Timed:
        """This beat starts a row."""
        end = self.closing(time)
        return self.tap(self.state("first", end, 1, 1, self.last.at(end).value), time, self.interval)

    def top(self, time: int) -> Timed:
        """This beat is in the first row."""
        end = self.closing(time)
        return self.tap(
            self.state("top", end, 1, self.last.at(end).value, Value.cast(0)), time, self.interval
        )

    def odd_row(self, time: int) -> Timed:
        end = self.closing(time)
        return self.tap(self.count("odd_row", end, 2, self.last.at(end).value), time, self.interval)

    def behind(
        self, name: str, time: int, flags: tuple[Value, Value, Value], rows: int, beats: int
    ) -> Raster:
        valid, last, bottom = flags
        lag = Lag(self.lag.rows + rows, self.lag.beats + beats, self.lag.clocks + time)
        return Raster(
            self.parent,
            name,
            start=self.start(time),
            valid=valid,
            last=last,
            bottom=bottom,
            longest=self.longest,
            interval=self.interval,
            lag=lag,
            cost=self.cost,
        )


def raster_of(value: Timed) -> Raster:
    assert isinstance(value.pipeline, Raster)
    return value.pipeline


def _buffer(word: Timed, reader: Raster, time: int, depth: int) -> Timed:
    """The line buffer: the n-th beat of `reader` gets the n-th `word`."""
    reader.cost.memory_bits += len(word) * depth
    writer, depth = raster_of(word), 1 << ceil_log2(depth)
    # A frugal pipeline has time to move a word in halves, where that trades width for a block's spare depth.
    parts = 2 if reader.frugal and 2 * depth <= BLOCK_DEPTH and len(word) > BLOCK_WIDTH else 1
    width = -(-len(word) // parts)
    # A word is never read on the clock that writes it, so synthesis need not guard against that.
    memory = Memory(shape=width, depth=parts * depth, init=[], attrs={"no_rw_check": 1})
    write, read = memory.write_port(), memory.read_port()
    reader.m.submodules += memory
    first_read = time - (parts if reader.frugal else READ_LATENCY)
    writes = [writer.valid(word.time + part) for part in range(parts)]
    reads = [reader.valid(first_read + part) for part in range(parts)]
    reader.m.d.comb += [
        write.addr.eq(Cat(writes[1:], writer.count("write_address", word.time, depth))),
        write.data.eq(
            Mux(writes[1], word.at(word.time + 1).value[width:], word.value) if parts > 1 else word.value
        ),
        write.en.eq(Cat(writes).any()),
        read.addr.eq(Cat(reads[1:], reader.count("read_address", first_read, depth))),
    ]
    if not reader.frugal:
        return reader.tap(read.data, time - 1).reg("buffered")

    # The RAM's own output holds the last part until the next beat's first read.
    reader.m.d.comb += read.en.eq(Cat(reads).any())
    earlier = [reader.tap(read.data, time - 1).at(time) for _ in range(parts - 1)]
    return pack([*earlier, reader.tap(read.data, time, reader.interval - parts + 1, BLOCK_NS)])[: len(word)]


def carry(values: Sequence[Timed], to: Raster, time: int = READ_LATENCY) -> list[Timed]:
    """Bring values from earlier rasters to the same place in the picture of a later one."""
    groups = [list(group) for _, group in groupby(values, raster_of)]
    return [value for group in groups for value in _carry(group, to, time)]


def _carry(values: Sequence[Timed], to: Raster, time: int) -> list[Timed]:
    word = pack(values)
    lag, time = raster_of(word).lag, max(time, READ_LATENCY)
    clocks = to.lag.clocks + time - READ_LATENCY - lag.clocks - word.time
    beats = (to.lag.rows - lag.rows) * to.longest + to.lag.beats - lag.beats
    assert to.lag.rows > lag.rows and clocks > -4, "the shortest row must give the write time to land"
    return unpack(_buffer(word, to, time, beats + max(clocks, 0) // to.interval + 2), values)


def follow(value: Timed, to: Raster) -> Timed:
    """A value of the raster that `rows` made `to` from, unbuffered: it belongs to the row below."""
    time = to.lag.clocks - raster_of(value).lag.clocks + READ_LATENCY
    return value.at(time).seen_from(to, READ_LATENCY)


def rows(name: str, values: Sequence[Timed]) -> tuple[list[Timed], list[Timed], list[Timed]]:
    """Values above, at and below each beat. Those past the picture's edge are arbitrary."""
    word = pack(values)
    source, time = raster_of(word), word.time
    last = source.last.at(time).value
    valid = source.valid(time) & ~source.state("top", time, 1, last, Value.cast(0))
    bottom = source.state("bottom", time, 0, last, source.bottom.at(time).value)
    raster = source.behind(name, time, (valid, last, bottom), rows=1, beats=0)

    # Each word in the buffer is a row and the one above it, so what is read goes back in half a word along.
    middle = Signal(len(word), name="middle")
    pair = pack([*values, source.tap(middle, time + READ_LATENCY, hold=1 + source.frugal)])
    here, above = unpack(_buffer(pair, raster, READ_LATENCY, source.longest + 1), [word, word])
    raster.m.d.comb += middle.eq(here.value)
    return unpack(above, values), unpack(here, values), [follow(value, raster) for value in values]


def columns(name: str, values: Sequence[Timed]) -> tuple[list[Timed], list[Timed], list[Timed]]:
    """Values of the beats before, at and after each beat. Those past the row's ends are arbitrary."""
    source, time = raster_of(values[0]), ready(*values)

    def previous(value: Timed) -> Timed:
        """It moves on as late as it can, to stay right for as long."""
        now, end = value.at(time), min(value.at(time).until, source.closing(time))
        register = Signal(now.value.shape(), name="previous", reset_less=True)
        with source.m.If(source.valid(end)):
            source.m.d.sync += register.eq(now.value)
        return Timed(source, register, time, end)

    valid = source.valid(time) & source.state("begun", time, 0, 1, Value.cast(1))
    flags = valid, previous(source.last).value, previous(source.bottom).value
    raster = source.behind(name, time, flags, rows=0, beats=1)
    after = [value.at(time) for value in values]
    here = [previous(value) for value in after]
    before = [previous(value) for value in here]
    before, here, after = ([value.seen_from(raster, 0) for value in beat] for beat in (before, here, after))
    return before, here, after


def replicated_rows(name: str, values: Sequence[Timed]) -> tuple[list[Timed], list[Timed], list[Timed]]:
    """As `rows`, with the picture's first and last rows repeated past its edges."""
    above, here, below = rows(name, values)
    raster = raster_of(here[0])
    top = raster.top(READ_LATENCY)
    return (
        [mux(top, own, other).reg("above") for own, other in zip(here, above, strict=True)],
        here,
        [mux(raster.bottom, own, other).reg("below") for own, other in zip(here, below, strict=True)],
    )


def replicated_columns(name: str, pairs: Sequence[Sequence[Timed]], odd: Value) -> list[list[Timed]]:
    """Widen each pair of pixels to four, with the first and last columns repeated past the picture's edges.

    With `odd` set, each row's last pair has only its left pixel.
    """
    before, here, after = columns(name, [pixel for pair in pairs for pixel in pair])
    raster = raster_of(here[0])
    first, last = raster.first(0), raster.last
    widened = []
    for left in range(0, len(here), 2):
        right = mux(last & odd, here[left], here[left + 1])
        outer = mux(first, here[left], before[left + 1]), mux(last, right, after[left])
        widened.append([pixel.reg("column") for pixel in (outer[0], here[left], right, outer[1])])
    return widened


def patches(name: str, pairs: Sequence[Sequence[Timed]], odd: Value) -> list[Patch]:
    """The neighbourhood of a pair of pixels, in each of several planes."""
    three = replicated_rows(f"{name}_rows", [pixel for pair in pairs for pixel in pair])
    lines = [row[2 * plane : 2 * plane + 2] for plane in range(len(pairs)) for row in three]
    wide = replicated_columns(name, lines, odd)
    return [wide[start : start + 3] for start in range(0, len(wide), 3)]
