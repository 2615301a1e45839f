"""A ring of image rows, from which any patch of 3x2 pixels can be read in every clock.

The rows are kept in four banks, by the parity of the row and the parity of the pair. A patch touches two rows
and two pairs, so it takes one read from each bank.
"""

from amaranth.hdl import Cat, Module, Mux, Signal, Value
from amaranth.lib import stream

from . import device
from .arithmetic import is_odd, times
from .casts import floored, wrapped
from .control import Counter
from .deep_ram import DeepRam
from .packing import pack
from .pipeline import Pipeline, Timed, logic, mux
from .ranges import Range
from .raster import raster_of
from .records import Record, scope

PIXEL_BITS = 8
BEAT_PIXELS = 4
"""Pixels in a beat of the stream that fills the ring: an even pair and an odd pair."""


class Three[T](Record):
    """Three pixels in a row."""

    left: T
    middle: T
    right: T


class Patch(Record):
    """Two rows of three pixels, as the banks give them."""

    even_row: Three[Timed]
    odd_row: Three[Timed]
    odd_is_upper: Timed


class RowRing:
    """Takes an image's rows from `pixels`, and keeps them `reach` rows ahead of a reader.

    The image has `height` rows of `beats` beats, and at most `most_beats`. `start` is a pulse before it, and
    `row_read` is high as the reader finishes a row. The reader may go on while `ready` is high.
    """

    def __init__(
        self,
        m: Module,
        pixels: stream.Interface,
        *,
        reach: int,
        most_beats: int,
        beats: Value,
        height: Value,
        start: Value,
        row_read: Value,
    ) -> None:
        self._m = m
        self._reach = reach
        self._pitch = most_beats
        self._rows = 2 * reach + 2
        self._bank_depth = most_beats * self._rows // 2
        self._address_bits = (self._bank_depth - 1).bit_length()

        arrives = Signal()
        m.d.comb += arrives.eq(pixels.valid & pixels.ready)
        row_written = Signal()
        beat = Counter(m, "ring_beat", first=1, last=beats, step=arrives, clear=start)
        m.d.comb += row_written.eq(arrives & beat.at_last)
        row = Counter(m, "ring_row", first=1, last=height, step=row_written, clear=start)

        rows_ahead = Signal(range(reach + 3))
        loading = Signal()
        with m.If(start):
            m.d.sync += [rows_ahead.eq(0), loading.eq(1)]
        with m.Elif(loading):
            with m.If(row_written != row_read):
                m.d.sync += rows_ahead.eq(Mux(row_written, rows_ahead + 1, rows_ahead - 1))
            with m.If(row_written & row.at_last):
                m.d.sync += loading.eq(0)
        stays_ahead = (rows_ahead > reach + 1) | ((rows_ahead > reach) & ~row_read)
        self.ready = Signal(name="rows_ready")
        m.d.sync += self.ready.eq((~loading | stays_ahead) & ~start)
        m.d.sync += pixels.ready.eq(loading & ~row_written & (rows_ahead <= reach + 1))

        self._writes = Pipeline(m, arrives)
        self._pixels = self._writes.tap(pixels.payload).reg("arriving_pixels")
        self._find_write_address(start, self._writes.tap(row_written).at(1).value)

    def _find_write_address(self, start: Value, row_ends: Value) -> None:
        m, written = self._m, self._writes.valid(1)
        row_address = Signal(self._address_bits)
        beat_in_row = Signal(range(self._pitch))
        writing_odd_row = Signal()
        with m.If(start):
            m.d.sync += [row_address.eq(0), beat_in_row.eq(0), writing_odd_row.eq(0)]
        with m.Elif(row_ends):
            m.d.sync += [beat_in_row.eq(0), writing_odd_row.eq(~writing_odd_row)]
            with m.If(writing_odd_row):
                following = row_address + self._pitch
                m.d.sync += row_address.eq(Mux(row_address == self._bank_depth - self._pitch, 0, following))
        with m.Elif(written):
            m.d.sync += beat_in_row.eq(beat_in_row + 1)
        address = self._writes.tap(row_address, 1) + self._writes.tap(beat_in_row, 1)
        self._write_address = wrapped(address, self._address_bits).reg("write_address")
        self._writing_odd_row = self._writes.tap(writing_odd_row, 1)

    def patch(self, column: Timed, rows_down: Timed) -> Patch:
        """The patch whose top left pixel is in `column` of the row `rows_down` under the reader's own.

        It holds anything if that is past the reach, or outside what was written.
        """
        raster = raster_of(rows_down)
        rows = self._rows
        unwound = (raster.row("slot", rows_down.time, rows) + rows_down).reg("unwound_slot")
        # Only the low bits matter, as the true slot is within one turn of the ring.
        turn = mux(unwound < 0, rows, mux(unwound >= rows, -rows, 0))
        upper = wrapped(unwound + turn, (rows - 1).bit_length()).reg("upper_slot")
        lower = mux(upper >= rows - 1, 0, upper + 1)

        # Halving a slot gives its row within its bank. If the upper slot is odd, the lower one is the even row.
        # If it is even, both slots halve to the same row. So the even bank takes `lower`, and the odd one `upper`.
        with scope("even_row"):
            even_row = self._three(0, floored(lower / 2, 0), column)
        with scope("odd_row"):
            odd_row = self._three(1, floored(upper / 2, 0), column)
        return Patch(even_row, odd_row, odd_is_upper=is_odd(upper))

    def _three(self, row_parity: int, bank_row: Timed, column: Timed) -> Three[Timed]:
        bank_row = wrapped(bank_row, (self._rows // 2 - 1).bit_length()).reg("bank_row")
        row_address = wrapped(times(bank_row, self._pitch, "row_address"), self._address_bits)
        # From the middle of a beat on, the even pair that the patch needs is that of the next beat.
        beats = {
            "even_pair": floored((column + 2) / BEAT_PIXELS, 0).reg("next_beat"),
            "odd_pair": floored(column / BEAT_PIXELS, 0),
        }
        pairs = {}
        for pair_parity, (name, beat) in enumerate(beats.items()):
            address = wrapped(row_address + beat, self._address_bits).reg(f"{name}_address")
            pairs[name] = self._read(row_parity, pair_parity, address).reg(name)

        four, place = pack(pairs), wrapped(column, 2)

        def pixel(offset: int) -> Timed:
            def pick(pixels: Value, start: Value) -> Value:
                return Cat(pixels, pixels)[offset * PIXEL_BITS :].word_select(start, PIXEL_BITS)

            return logic(pick, four, place, result=Range.of_shape(PIXEL_BITS), ns=2 * device.LUT_NS)

        return Three(pixel(0), pixel(1), pixel(2)).reg("pixel")

    def _read(self, row_parity: int, pair_parity: int, address: Timed) -> Timed:
        """Build one bank, and read a pair of pixels from it."""
        m, time = self._m, address.time
        address.pipeline.cost.memory_bits += 2 * PIXEL_BITS * self._bank_depth
        # Writes wait as long as reads do, so the two keep the order in which they entered.
        is_ours = self._writing_odd_row.at(time + 1).value == row_parity
        bank = DeepRam(2 * PIXEL_BITS, self._bank_depth)
        m.submodules[f"bank_{row_parity}_{pair_parity}"] = bank
        m.d.comb += [
            bank.write_address.eq(self._write_address.at(time + 1).value),
            bank.written.eq(self._pixels.at(time + 1).value.word_select(pair_parity, 2 * PIXEL_BITS)),
            bank.write.eq(self._writes.valid(time + 1) & is_ours),
            bank.read_address.eq(address.value),
        ]
        return address.pipeline.tap(bank.read, time + 1, ns=device.BLOCK_NS)
