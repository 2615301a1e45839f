"""Look up the second image where the prior flow says that each pixel went.

A ring of 2 reach_y + 2 rows is kept in four banks, by the parity of the row and of the pair, so any patch of
3x2 pixels is one read of each. Five multipliers. The reference is `seamflow_golden.blocks.warp`.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from amaranth.hdl import Cat, Module, Mux, Shape, Signal, signed, unsigned
from amaranth.lib import stream
from amaranth.lib.memory import Memory

from seamflow_golden.spec.config import Config
from seamflow_golden.spec.words import Words

from ..engine.entrance import Countdown, Entrance
from ..engine.ports import second_columns, second_pixels
from ..lib.arithmetic import rounded, times
from ..lib.lateness import BLOCK_NS
from ..lib.pipeline import Pipeline, Timed, apply, multiply, mux, pack
from ..lib.window import raster_of
from .flow_unit import Vector


class Warped(NamedTuple):
    pixels: list[Timed]
    seen: list[Timed]
    anchor: Vector
    """The flow that the pair was warped by."""


class RowRing:
    """Keeps the second image `reach_y` rows ahead of the entrance. `ready` says that it is."""

    def __init__(
        self, m: Module, config: Config, entrance: Entrance, second: stream.Interface, job: Any
    ) -> None:
        self._m = m
        reach = config.hardware.reach_y
        self.pitch = second_columns(config) // second_pixels(config)
        self.row_pairs = reach + 1
        self.address = Shape.cast(range(self.pitch * self.row_pairs))

        beat = second.valid & second.ready
        row_end = beat & Countdown(m, "second_beat", job.second_beats, entrance.start, beat).last
        final = Countdown(m, "second_row", job.height, entrance.start, row_end).last
        ahead, loading, self.ready = Signal(range(reach + 3)), Signal(), Signal(name="rows_ready")
        with m.If(entrance.start):
            m.d.sync += [ahead.eq(0), loading.eq(1)]
        with m.Elif(loading):
            with m.If(row_end != entrance.row_end):
                m.d.sync += ahead.eq(Mux(row_end, ahead + 1, ahead - 1))
            with m.If(row_end & final):
                m.d.sync += loading.eq(0)
        enough = ~loading | (ahead > reach + 1) | ((ahead > reach) & ~entrance.row_end)
        m.d.sync += self.ready.eq(enough & ~entrance.start)
        m.d.sync += second.ready.eq(loading & ~row_end & (ahead <= reach + 1))

        self._writes = Pipeline(m, beat)
        self._pixels = self._writes.tap(second.payload).reg("second")
        written, ended = self._writes.valid(1), self._writes.tap(row_end).at(1).value
        base, word, odd = Signal(self.address), Signal(range(self.pitch)), Signal(name="odd_row")
        with m.If(entrance.start):
            m.d.sync += [base.eq(0), word.eq(0), odd.eq(0)]
        with m.Elif(ended):
            m.d.sync += [word.eq(0), odd.eq(~odd)]
            with m.If(odd):
                m.d.sync += base.eq(Mux(base == self.pitch * reach, 0, base + self.pitch))
        with m.Elif(written):
            m.d.sync += word.eq(word + 1)
        self._address = self._writes.tap(base + word, 1).fit(self.address).reg("write_address")
        self._odd = self._writes.tap(odd, 1)

    def read(self, row: int, pair: int, address: Timed) -> Timed:
        """Two pixels from the bank of this row parity and pair parity."""
        m, time = self._m, address.time
        bank = Memory(shape=16, depth=self.pitch * self.row_pairs, init=[], attrs={"no_rw_check": 1})
        m.submodules[f"bank_{row}_{pair}"] = bank
        address.pipeline.cost.memory_bits += 16 * bank.depth
        write, read = bank.write_port(), bank.read_port()
        # Writes wait as long as reads do, so the two keep the order in which they entered.
        m.d.comb += [
            write.addr.eq(self._address.at(time + 1).value),
            write.data.eq(self._pixels.at(time + 1).value.word_select(pair, 16)),
            write.en.eq(self._writes.valid(time + 1) & (self._odd.at(time + 1).value == row)),
            read.addr.eq(address.value),
        ]
        return address.pipeline.tap(read.data, time + 1, ns=BLOCK_NS).reg("fetched")


def warp(first: Sequence[Timed], prior: Sequence[Vector], ring: RowRing, job: Any, config: Config) -> Warped:
    words, hardware = Words.of(config), config.hardware
    raster, bits, nearest = raster_of(first[0]), words.subpixel, bool(words.nearest)

    # Where the pair goes.
    single = raster.last & job.odd
    u, v = (
        rounded((left + mux(single, left, right)).reg("twice"), words.flow + 1 - bits, nearest).reg("mean")
        for left, right in zip(*prior, strict=True)
    )
    dx, dy, across, down = u >> bits, v >> bits, u[:bits], v[:bits]
    time, last = u.time, raster.last.at(u.time).value
    x = raster.column(time) << 1
    y = raster.tap(raster.count("y", time, 1 << len(job.last_row), last), time)
    slot = raster.tap(raster.count("slot", time, 2 * ring.row_pairs, last), time)

    near = (
        (dx >= -hardware.reach_x)
        & (dx < hardware.reach_x)
        & (dy >= -hardware.reach_y)
        & (dy < hardware.reach_y)
    )
    moved, row = (x + dx).reg("moved"), (y + dy).reg("row")
    column = (moved + job.origin).reg("column")
    inside = (near.reg("near") & ~row[-1] & (row < job.last_row)).reg("inside")
    seen = [(inside & (column >= -lane) & (column + lane < job.last_column)).reg("seen") for lane in range(2)]

    # Its patch. Addresses are arbitrary where the pair is not seen.
    rows = 2 * ring.row_pairs
    upper = (slot + dy.fit(Shape.cast(range(-hardware.reach_y, hardware.reach_y)))).reg("upper")
    upper = (
        (upper + mux(upper[-1], rows, mux(upper >= rows, -rows, 0))).fit(Shape.cast(range(rows))).reg("upper")
    )
    row_pairs = mux(upper >= rows - 1, 0, (upper + 1) >> 1).fit(unsigned(len(upper) - 1)), upper >> 1
    bases = [times(row_pair.reg("row_pair"), ring.pitch).fit(ring.address) for row_pair in row_pairs]
    place = (moved + job.margin).reg("place")
    beats = ((place + 2) >> 2).reg("beat"), place >> 2
    ends = []
    for parity, base in enumerate(bases):
        addresses = [(base + beat).fit(ring.address).reg("address") for beat in beats]
        four = pack([ring.read(parity, pair, address) for pair, address in enumerate(addresses)])
        three = apply(
            lambda pixels, turn: Cat(pixels, pixels).bit_select(turn << 3, 24), four, place[:2]
        ).reg("three")
        ends.append([three[8 * n : 8 * n + 8] for n in range(3)])

    # Between the even and the odd row, then between the columns.
    weight = mux(upper[0], (down ^ -1) + (1 + (1 << bits)), down).fit(unsigned(bits + 1)).reg("weight")
    columns = _between(ends[0], ends[1], weight, bits)
    greys = [
        rounded(grey, 2 * bits - words.grey, nearest)
        for grey in _between(columns[:2], columns[1:], across, bits)
    ]
    pixels = [
        mux(visible, grey, own << words.grey).fit(unsigned(8 + words.grey)).reg("warped")
        for visible, grey, own in zip(seen, greys, first, strict=True)
    ]
    anchor = Vector(*((part >> bits - words.flow).fit(signed(words.flow_bits + 1)) for part in (u, v)))
    return Warped(pixels, seen, anchor)


def _between(starts: Sequence[Timed], ends: Sequence[Timed], weight: Timed, bits: int) -> list[Timed]:
    """start + weight (end - start), with the weight's `bits` fraction bits kept."""
    spans = [(end - start).reg("span") for start, end in zip(starts, ends, strict=True)]
    parts = multiply([(span, weight) for span in spans])
    return [
        ((start << bits) + part).fit(unsigned(len(start) + bits)).reg("between")
        for start, part in zip(starts, parts, strict=True)
    ]
