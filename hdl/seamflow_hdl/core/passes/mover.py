"""Carries out a task: feeds the engine from memory, and stores what it gives."""

from dataclasses import dataclass

from amaranth.hdl import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ...engine.ports import engine_signature, prior_layout, result_layout, second_pixels
from ...lib.control import Counter, Settling, delayed
from ...lib.streams import Skid, Split, link
from ..bus.dma import Reader, Writer, read_signature, write_signature
from ..control.sequencer import task_layout
from ..sizing import Sizing
from .upsample import Upsample

IMAGE_DEPTH = 64
FLOW_DEPTH = 256
"""Words of buffer. Reads run this far ahead, which hides several hundred clocks of latency."""
MARKS_DEPTH = 32


@dataclass(frozen=True)
class Window:
    """Rows 0 to `last_row` of a plane, and items `first` to `first + span` of each."""

    plane: Value
    image_pitch: Value
    """Words in a row of the level's image, of which every other plane's is a multiple."""
    first: Value
    span: Value
    last_row: Value


class Mover(wiring.Component):
    """Accepts a task once the memory has answered its last write."""

    def __init__(self, sizing: Sizing) -> None:
        self.sizing = sizing
        super().__init__(
            {
                "task": In(stream.Signature(task_layout(sizing))),
                "engine": In(engine_signature(sizing.config)),
                "readers": Out(read_signature(sizing)).array(3),
                "writers": Out(write_signature(sizing)).array(1 if sizing.record.holds_mark else 2),
                # Vectors of the result, in this clock, that are at the limit of their format.
                "saturated": Out(2),
            }
        )
        self._clear, self._start = Signal(name="clear"), Signal(name="start")

    def elaborate(self, platform: object) -> Module:
        m = Module()
        sizing, task, job = self.sizing, self.task.payload, self.engine.job
        settle = Settling(m)
        pitch = settle("pitch", task.last_column[sizing.word_shift :] + 1)
        pairs = task.origin[1:], task.span[1:]

        first = self._read(m, settle, 0, "first", Window(task.first, pitch, *pairs, task.last_row), 1, 2)
        self._feed(m, "first", first)
        beats = pairs if sizing.config.chip else self._second_columns(m, settle)
        window = Window(task.second, pitch, *beats, task.last_row)
        self._feed(m, "second", self._read(m, settle, 1, "second", window, 1, second_pixels(sizing.config)))
        self._feed(m, "prior", self._prior(m, settle, Window(task.prior, pitch, *pairs, task.last_row)))
        stored = self._store(m, settle, pitch)

        m.d.comb += [
            job.payload.width.eq(settle("width", task.last_column + 1)),
            job.payload.height.eq(settle("height", task.last_row + 1)),
            job.payload.origin.eq(task.origin),
            job.payload.columns.eq(settle("columns", task.span + 1)),
            job.payload.second_origin.eq(beats[0].shift_left(exact_log2(second_pixels(sizing.config)))),
            job.payload.second_beats.eq(settle("second_beats", beats[1] + 1)),
            job.payload.level.eq(task.level),
            job.payload.controls.eq(task.controls),
        ]

        waiting = Signal()
        settled = settle.settled(waiting)
        m.d.sync += [self._start.eq(0), self.task.ready.eq(0)]
        with m.FSM(name="mover"):
            with m.State("PREPARE"):
                m.d.comb += waiting.eq(self.task.valid)
                m.d.sync += self._clear.eq(~settled)
                with m.If(settled):
                    m.d.sync += [self._start.eq(1), job.valid.eq(1)]
                    m.next = "RUN"
            with m.State("RUN"), m.If(job.ready):
                m.d.sync += job.valid.eq(0)
                m.next = "STORE"
            with m.State("STORE"), m.If(stored):
                m.d.sync += self.task.ready.eq(1)
                m.next = "DONE"
            with m.State("DONE"):
                m.next = "PREPARE"
        return m

    def _second_columns(self, m: Module, settle: Settling) -> tuple[Value, Value]:
        """The first and the span of the beats that cover the strip and the warp's reach."""
        sizing, task, reach = self.sizing, self.task.payload, self.sizing.config.hardware.reach_x
        if not sizing.strips:
            return Const(0), task.last_column[2:]
        left = settle("left", task.origin - reach)
        first = settle("second_first", Mux(left[-1], 0, left[2:]), sizing.column.width - 2)
        right = settle("right", settle("strip_end", task.origin + task.span) + reach)
        last = settle("second_last", Mux(settle("beyond", right > task.last_column), task.last_column, right))
        return first, settle("second_span", last[2:] - first, sizing.column.width - 2)

    def _place(
        self, m: Module, settle: Settling, name: str, region: data.View, window: Window, size: tuple[int, int]
    ) -> Value:
        """Turn a window of items of `size` (bytes a pixel, pixels) into words. Returns the items to skip."""
        pixel_bytes, item_pixels = size
        shift = self.sizing.word_shift - exact_log2(pixel_bytes * item_pixels)
        skip = window.first[: max(shift, 0)]
        offset, last_item = window.plane, window.span
        if self.sizing.strips:
            offset = settle(f"{name}_offset", offset + window.first.shift_right(shift), self.sizing.offset)
            last_item = settle(f"{name}_last", skip + last_item)
        m.d.comb += [
            region.offset.eq(offset),
            region.pitch.eq(window.image_pitch.shift_left(exact_log2(pixel_bytes))),
            region.last_word.eq(last_item[shift:] if shift >= 0 else Cat(Const(-1, -shift), last_item)),
            region.last_row.eq(window.last_row),
        ]
        return skip

    def _read(
        self, m: Module, settle: Settling, index: int, name: str, window: Window, *size: int
    ) -> stream.Interface:
        pixel_bytes, item_pixels = size
        depth = IMAGE_DEPTH if pixel_bytes == 1 else FLOW_DEPTH
        m.submodules[f"{name}_reader"] = reader = Reader(self.sizing, pixel_bytes, item_pixels, depth)
        wiring.connect(m, reader.bus, wiring.flipped(self.readers[index]))
        skip = self._place(m, settle, name, reader.region, window, (pixel_bytes, item_pixels))
        m.d.comb += [reader.skip.eq(skip), reader.last_item.eq(window.span)]
        m.d.comb += [reader.clear.eq(self._clear), reader.start.eq(self._start)]
        return reader.o

    def _feed(self, m: Module, name: str, source: stream.Interface) -> None:
        m.submodules[f"{name}_skid"] = skid = Skid(len(source.payload), self.sizing.skid_places)
        link(m, source, skid.i)
        link(m, skid.o, getattr(self.engine, name))

    def _prior(self, m: Module, settle: Settling, window: Window) -> stream.Interface:
        """The flow that the pass starts from: zero, or the last pass's, which may be a level coarser."""
        sizing, task = self.sizing, self.task.payload
        if sizing.levels > 1:
            vectors = settle("coarse_vectors", task.span[1:] + ~task.rightmost)
            coarse = {
                "image_pitch": settle("coarse_pitch", task.last_column[sizing.word_shift + 1 :] + 1),
                "first": task.origin[2:],
                "span": settle("coarse_span", (vectors + task.origin[1])[1:]),
                "last_row": task.last_row[1:],
            }
            chosen = {
                name: settle(f"prior_{name}", Mux(task.from_coarser, value, getattr(window, name)))
                for name, value in coarse.items()
            }
            window = Window(window.plane, **chosen)
        stored = self._read(m, settle, 2, "prior", window, sizing.record.size, 2)

        records = data.ArrayLayout(sizing.record_layout, 2)(stored.payload)
        unpacked = Signal(prior_layout(sizing.config))
        m.d.comb += [unpacked.flow[side][name].eq(records[side][name]) for side in (0, 1) for name in "uv"]
        m.d.comb += unpacked.state.eq(Cat(records[0].state, records[1].state))
        prior = stream.Signature(unpacked.shape().size).create(path=("prior",))
        if sizing.levels == 1:
            link(m, stored, prior, Mux(task.from_rest, 0, unpacked))
            return prior

        m.submodules.stored_skid = skid = Skid(len(prior.payload), sizing.skid_places)
        m.submodules.upsample = upsample = Upsample(sizing)
        link(m, stored, skid.i, unpacked)
        m.d.comb += [
            upsample.last_pair.eq(task.span[1:]),
            upsample.last_row.eq(task.last_row),
            upsample.skip.eq(task.origin[1]),
            upsample.at_edge.eq(task.rightmost),
            upsample.clear.eq(self._clear),
            upsample.start.eq(self._start & task.from_coarser),
            upsample.i.valid.eq(skid.o.valid),
            upsample.i.payload.eq(skid.o.payload),
            upsample.o.ready.eq(prior.ready),
            skid.o.ready.eq(Mux(task.from_coarser, upsample.i.ready, prior.ready)),
            prior.valid.eq(Mux(task.from_coarser, upsample.o.valid, skid.o.valid)),
            prior.payload.eq(
                Mux(task.from_coarser, upsample.o.payload, Mux(task.from_rest, 0, skid.o.payload))
            ),
        ]
        return prior

    def _store(self, m: Module, settle: Settling, pitch: Value) -> Value:
        """Write the columns that the strip keeps. Returns high when nothing is left to write."""
        sizing, task = self.sizing, self.task.payload
        m.submodules.result_skid = skid = Skid(result_layout(sizing.config).size, sizing.skid_places)
        link(m, self.engine.result, skid.i)
        result = result_layout(sizing.config)(skid.o.payload)
        records = Signal(data.ArrayLayout(sizing.record_layout, 2))
        for side in (0, 1):
            m.d.comb += [records[side][name].eq(result.flow[side][name]) for name in "uv"]
            m.d.comb += records[side].mark.eq(result.marks[side])
            m.d.comb += records[side].state.eq(result.state.word_select(side, sizing.record.state_bits))
        part_bits = min(records.shape().size, sizing.word_bits)
        m.submodules.parts = parts = Split(part_bits, records.shape().size // part_bits)
        link(m, skid.o, parts.i, records)
        m.d.comb += parts.clear.eq(self._clear)

        step = skid.o.valid & skid.o.ready
        ends_row = Counter(m, "column", last=task.span[1:], step=step, clear=self._clear).at_last
        keep = self._crop(m, step, ends_row) if sizing.strips else Const(1)
        self._count_saturations(m, result, step & keep & task.final)

        def writer(index: int, name: str, pixel_bytes: int, item: Value, depth: int) -> Writer:
            m.submodules[f"{name}_writer"] = writer = Writer(sizing, pixel_bytes, len(item), depth)
            wiring.connect(m, writer.bus, wiring.flipped(self.writers[index]))
            window = Window(task[name], pitch, task.kept_origin[1:], task.kept_span[1:], task.last_row)
            self._place(m, settle, name, writer.region, window, (pixel_bytes, 2))
            m.d.comb += [writer.item.eq(item), writer.last.eq(ends_row)]
            return writer

        flow = writer(0, "flow", sizing.record.size, parts.o.payload, FLOW_DEPTH)
        m.d.comb += [flow.start.eq(self._start), flow.push.eq(parts.o.valid & parts.o.ready & keep)]
        room, done = flow.room, flow.done
        if not sizing.record.holds_mark:
            marks = writer(1, "marks", 1, Value.cast(result.marks), MARKS_DEPTH)
            m.d.comb += [marks.start.eq(self._start & task.final), marks.push.eq(step & keep & task.final)]
            room, done = room & marks.room, done & marks.done
        m.d.sync += parts.o.ready.eq(room)
        return done & ~skid.o.valid

    def _crop(self, m: Module, step: Value, ends_row: Value) -> Signal:
        """High on the pairs outside the halos."""
        task, halo = self.task.payload, self.sizing.config.halo // 2
        keep = Signal()
        restart = self._clear | step & ends_row
        ends_halo = Counter(m, "ends_halo", last=Const(halo - 1), step=step & ~keep, clear=restart).at_last
        ends_kept = Counter(m, "ends_kept", last=task.kept_span[1:], step=step & keep, clear=restart).at_last
        with m.If(restart):
            m.d.sync += keep.eq(task.leftmost)
        with m.Elif(step):
            m.d.sync += keep.eq(Mux(keep, ~ends_kept, ends_halo))
        return keep

    def _count_saturations(self, m: Module, result: data.View, counts: Value) -> None:
        def at_limit(component: Value) -> Value:
            return Mux(component[-1], ~component[:-1].any(), component[:-1].all())

        counted = Signal()
        m.d.sync += counted.eq(counts)
        found = [
            delayed(m, f"at_limit{side}", Cat(at_limit(result.flow[side][name]) for name in "uv")).any()
            for side in (0, 1)
        ]
        m.d.sync += self.saturated.eq(Mux(counted, found[0] + found[1], 0))
