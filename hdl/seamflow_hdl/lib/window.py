"""The two ways to see a beat's neighbours: `rows` above and below it, and `columns` to each side.

Each starts a new raster that runs a row or a beat behind its input. Whoever feeds a chain of them pushes the
tail out with `raster.lag.rows` more rows and `raster.lag.beats` more beats, which may hold anything.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from amaranth.hdl import Const, Signal

from .control import delayed
from .line_buffer import READ_LATENCY, follow, line_buffer
from .packing import pack, unpack
from .pipeline import Timed, mux
from .raster import Framing, Lag, Raster, raster_of
from .records import Pair, Record, Sides, each, leaves


class Rows[T](Record):
    above: T
    here: T
    below: T


class Columns[T](Record):
    before: T
    here: T
    after: T


class Span[T](Record):
    """Four pixels of a row: a pair, and the pixel on each side of it."""

    west: T
    left: T
    right: T
    east: T


class Window[T](Record):
    """A pixel and the eight around it."""

    north_west: T
    north: T
    north_east: T
    west: T
    here: T
    east: T
    south_west: T
    south: T
    south_east: T

    @property
    def sides(self) -> Sides[T]:
        return Sides(self.west, self.east, self.north, self.south)

    def of(self, field: str) -> Window[Any]:
        """The window of one field, where each pixel is a record."""
        return self.map(lambda pixel: pixel[field])


def rows[T](name: str, record: T) -> Rows[T]:
    """The values above, at and below each beat. Those past the picture's edge are arbitrary."""
    word = pack(record)
    source, time = raster_of(word), word.time
    last = source.last.at(time).value
    in_first_row = source.state("in_first_row", time, 1, Const(0), when=last)
    bottom = source.state("past_bottom", time, 0, source.bottom.at(time).value, when=last)
    framing = Framing(source.valid(time) & ~in_first_row, last, bottom)
    raster = source.behind(name, framing, Lag(rows=1, clocks=time))

    # One buffer serves both rows. What it gives as "here" is written back, and comes out a row later as "above".
    fed_back = Signal(len(word.value), name="fed_back")
    written: dict[str, Any] = {
        "here": record,
        "above": source.tap(fed_back, time + READ_LATENCY, hold=1 + source.frugal),
    }
    read = unpack(line_buffer("rows", pack(written), raster, READ_LATENCY, source.longest + 1), written)
    raster.m.d.comb += fed_back.eq(pack(read["here"]).value)
    return Rows(unpack(read["above"], record), read["here"], follow(record, raster))


def rows_later(name: str, value: Timed, count: int) -> Timed:
    """Each beat's value, as that of the beat `count` rows above it. The new raster does not know its bottom."""
    if count == 0:
        return value
    return value.seen_from(_without_top(raster_of(value), name, count, value.time), 0)


def _without_top(source: Raster, name: str, count: int, time: int) -> Raster:
    """The raster that has all the beats of `source` from its clock `time`, but for the first `count` rows."""
    valid = source.valid(time) & source.past_rows(count, time).value
    framing = Framing(valid, source.last.at(time).value, bottom=Const(0))
    return source.behind(name, framing, Lag(rows=count, clocks=time))


def running_down[T](name: str, like: T, update: Callable[[T, Timed], T]) -> T:
    """A record that each beat makes from that of the beat above it, with the formats and the clock of `like`.

    `update` gets the record from above, and a flag for the first row, where that is arbitrary. It must give
    the new one within a clock, which is all the time that the shortest row leaves.
    """
    source = raster_of(like)
    time = max(pack(like).time, READ_LATENCY)
    reader = _without_top(source, name, 1, time - READ_LATENCY)
    fed_back = Signal(len(pack(like).value), name=f"{name}_fed_back")
    written = source.tap(fed_back, time + 1, hold=1 + source.frugal)
    read = line_buffer(name, written, reader, READ_LATENCY, source.longest + 1)
    here = update(unpack(read.seen_from(source, read.time + time - READ_LATENCY), like), source.top(time))
    source.m.d.comb += fed_back.eq(pack(here).at(time + 1).value)
    return here


def columns[T](name: str, record: T) -> Columns[T]:
    """The values of the beats before, at and after each beat. Those past the row's ends are arbitrary."""
    source = raster_of(record)
    time = max(value.time for value in leaves(record).values())

    def previous(value: Timed) -> Timed:
        """The value of the beat before. Its register is updated on the last clock that has this beat's value."""
        now = value.at(time)
        end = min(now.until, source.closing(time))
        register = delayed(source.m, f"{value.name}_previous", now.value, enable=source.valid(end))
        return replace(now, value=register, until=end, ns=0, name=register.name, delays=[])

    begun = source.state("begun", time, 0, Const(1))
    framing = Framing(source.valid(time) & begun, previous(source.last).value, previous(source.bottom).value)
    raster = source.behind(name, framing, Lag(beats=1, clocks=time))
    after = each(lambda value: value.at(time), record)
    here = each(previous, after)
    before = each(previous, here)
    return each(lambda value: value.seen_from(raster, 0), Columns(before, here, after))


def replicated_rows[T](name: str, record: T) -> Rows[T]:
    """As `rows`, with the picture's first and last rows repeated past its edges."""
    around = rows(name, record)
    raster = raster_of(around)
    above = mux(raster.top(READ_LATENCY), around.here, around.above).reg("above")
    below = mux(raster.bottom, around.here, around.below).reg("below")
    return Rows(above, around.here, below)


def replicated_columns[T](name: str, pair: Pair[T], odd_width: Timed) -> Span[T]:
    """Each pair with its neighbours, where the first and last columns are repeated past the picture's edges.

    With `odd_width`, the last pair of each row has only its left pixel.
    """
    around = columns(name, pair)
    raster = raster_of(around)
    left = around.here.left
    right = mux(raster.last & odd_width, left, around.here.right)
    west = mux(raster.first(0), left, around.before.right)
    east = mux(raster.last, right, around.after.left)
    return Span(west, left, right, east).reg("span")


def windows[T](name: str, pair: Pair[T], odd_width: Timed) -> Pair[Window[T]]:
    """The 3x3 window of each pixel of a pair, with the picture's edges repeated."""
    three = replicated_rows(f"{name}_rows", pair)
    stacks = Pair(three.map(lambda row: row.left), three.map(lambda row: row.right))
    span = replicated_columns(name, stacks, odd_width)

    def window(west: Rows[T], centre: Rows[T], east: Rows[T]) -> Window[T]:
        return Window(
            *(west.above, centre.above, east.above),
            *(west.here, centre.here, east.here),
            *(west.below, centre.below, east.below),
        )

    return Pair(window(span.west, span.left, span.right), window(span.left, span.right, span.east))
