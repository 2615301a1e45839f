"""Takes the engine's output to memory, or to the result stream."""

from dataclasses import replace

from amaranth.hdl import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...engine.ports import result_layout
from ...lib.control import Counter, Settling, delayed
from ...lib.streams import Skid, Split, link
from ..bus.ports import result_signature
from ..bus.writer import Writer, write_signature
from ..sizing import BUFFER_WORDS, Sizing
from .rectangle import Rectangle
from .result_stream import ResultStream
from .task import task_layout


def writer_depths(sizing: Sizing) -> dict[str, int]:
    """The collector's writers, with their shares of the write buffer. The first has priority at its port."""
    marks = {} if sizing.record.holds_mark else {"marks": BUFFER_WORDS // 4}
    return marks | {"flow": BUFFER_WORDS // 2}


class Collector(wiring.Component):
    """Drops a strip's halos, and stores or streams the rest. It starts as `Feeder` does."""

    def __init__(self, sizing: Sizing) -> None:
        self.sizing = sizing
        super().__init__(
            {
                "task": In(task_layout(sizing)),
                "waiting": In(1),
                "settled": Out(1),
                "clear": In(1),
                "start": In(1),
                "result": In(stream.Signature(result_layout(sizing.config))),
                "writers": Out(write_signature(sizing)).array(len(writer_depths(sizing))),
                "running": In(1),
                "spoilt": In(1),
                "streamed": Out(result_signature(sizing)),
                # Nothing that the engine has given is still on its way to memory.
                "done": Out(1),
                # Vectors of the result, in this clock, that are at the limit of their format.
                "saturated": Out(2),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        sizing, task, strip = self.sizing, self.task, self.task.strip
        settle = Settling(m)
        m.submodules.skid = skid = Skid(result_layout(sizing.config).size, sizing.skid_places)
        link(m, self.result, skid.i)
        pair = result_layout(sizing.config)(skid.o.payload)

        # On a narrow bus, the records of a pair take several words, and so several clocks.
        records = self._as_records(m, pair)
        part_bits = min(records.shape().size, sizing.word_bits)
        m.submodules.parts = parts = Split(part_bits, records.shape().size // part_bits)
        link(m, skid.o, parts.i, records)
        m.d.comb += parts.clear.eq(self.clear)
        part_moves = parts.o.valid & parts.o.ready
        pair_moves = skid.o.valid & skid.o.ready

        ends_row = Counter(m, "pair", last=strip.span[1:], step=pair_moves, clear=self.clear).at_last
        kept = self._outside_halos(m, pair_moves, ends_row) if sizing.strips else Const(1)
        self._count_saturations(m, pair, pair_moves & kept & task.final)

        pitch = settle("pitch", task.last_column[sizing.word_shift :] + 1)
        marks = Rectangle(task.marks, pitch, strip.kept_origin[1:], strip.kept_span[1:], task.last_row)
        flow = replace(marks, plane=task.flow, pixel_bytes=sizing.record.size)
        writers = [self._write(m, settle, "flow", flow, parts.o.payload, part_moves & kept, task.stored)]
        if not sizing.record.holds_mark:
            stores_marks = settle("stores_marks", task.stored & task.final)
            writers.append(
                self._write(m, settle, "marks", marks, pair.marks.as_value(), pair_moves & kept, stores_marks)
            )
        m.d.comb += [writer.last.eq(ends_row) for writer in writers]

        m.submodules.stream = result_stream = ResultStream(sizing)
        wiring.connect(m, result_stream.o, wiring.flipped(self.streamed))
        m.d.comb += [
            result_stream.last_row.eq(task.last_row),
            result_stream.clear.eq(self.clear),
            result_stream.running.eq(self.running),
            result_stream.spoilt.eq(self.spoilt),
            result_stream.push.eq(pair_moves & task.streamed),
            result_stream.pair.eq(pair),
            result_stream.ends_row.eq(ends_row),
        ]

        room = Signal()
        m.d.sync += room.eq(
            Cat(writer.room for writer in writers).all() & (result_stream.room | ~task.streamed)
        )
        m.d.comb += [
            parts.o.ready.eq(room & Cat(writer.i.ready for writer in writers).all()),
            self.done.eq(Cat(writer.done for writer in writers).all() & ~skid.o.valid),
            self.settled.eq(settle.settled(self.waiting)),
        ]
        return m

    def _as_records(self, m: Module, pair: data.View) -> data.View:
        """A pair of the engine's output, as it lies in a flow plane."""
        records = Signal(data.ArrayLayout(self.sizing.record_layout, 2))
        for side, record in enumerate(records):
            m.d.comb += [
                record.u.eq(pair.flow[side].u),
                record.v.eq(pair.flow[side].v),
                record.mark.eq(pair.marks[side]),
                record.state.eq(pair.state.word_select(side, self.sizing.record.state_bits)),
            ]
        return records

    def _write(
        self,
        m: Module,
        settle: Settling,
        name: str,
        rectangle: Rectangle,
        item: Value,
        moves: Value,
        used: Value,
    ) -> Writer:
        """A writer that takes `item` whenever it `moves`, in the tasks in which the writer is `used`."""
        depths = writer_depths(self.sizing)
        # A word of marks is always finished together with a word of flow, which goes first. An engine that
        # gives a pair in every clock has no time to make up for that wait.
        patient = name == "marks" and self.sizing.config.hardware.clocks_per_pair == 1
        writer = Writer(self.sizing, rectangle.pixel_bytes, len(item), depths[name], patient)
        m.submodules[f"{name}_writer"] = writer
        wiring.connect(m, writer.bus, wiring.flipped(self.writers[list(depths).index(name)]))
        rectangle.place(m, settle, self.sizing, name, writer.region)
        m.d.comb += [writer.start.eq(self.start & used), writer.i.valid.eq(moves & used)]
        m.d.comb += writer.i.payload.eq(item)
        return writer

    def _outside_halos(self, m: Module, pair_moves: Value, ends_row: Value) -> Signal:
        """High on the pairs that the strip keeps."""
        strip, halo_pairs = self.task.strip, self.sizing.config.halo // 2
        kept = Signal()
        new_row = self.clear | (pair_moves & ends_row)
        halo = Counter(m, "halo_pair", first=1, last=halo_pairs, step=pair_moves & ~kept, clear=new_row)
        middle = Counter(m, "kept_pair", last=strip.kept_span[1:], step=pair_moves & kept, clear=new_row)
        with m.If(new_row):
            m.d.sync += kept.eq(strip.leftmost)
        with m.Elif(pair_moves):
            m.d.sync += kept.eq(Mux(kept, ~middle.at_last, halo.at_last))
        return kept

    def _count_saturations(self, m: Module, pair: data.View, counts: Value) -> None:
        def at_limit(component: Value) -> Value:
            sign, rest = component[-1], component[:-1]
            return Mux(sign, ~rest.any(), rest.all())

        counted = Signal()
        m.d.sync += counted.eq(counts)
        left, right = (
            delayed(m, f"at_limit{side}", Cat(at_limit(vector.u), at_limit(vector.v))).any()
            for side, vector in enumerate(pair.flow)
        )
        m.d.sync += self.saturated.eq(Mux(counted, left + right, 0))
